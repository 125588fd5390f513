"""The published results that docs/gallery.md claims for the examples, and its commands."""

import re
import shutil

import numpy as np
import pytest
from scipy import ndimage

import henad
from tests.support import ROOT, cli

PAGE = (ROOT / "docs/gallery.md").read_text()


def example(name):
    (model,) = henad.load_models(ROOT / f"examples/{name}.py").values()
    return model


def after(ticks, model, seed, **params):
    simulation = henad.Simulation(model, params, seed=seed, threads=1)
    simulation.step(ticks)
    return simulation


def series(simulation, ticks, every=1):
    return np.array([list(stats.values()) for _, stats in simulation.samples(ticks, every)], float).T


def test_every_example_has_a_command_that_works(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    commands = dict(re.findall(r"^henad-cli --models (\S+) (.*)", PAGE, re.MULTILINE))
    assert set(commands) == {"town/town.py", *(path.name for path in (ROOT / "examples").glob("*.py"))}
    del commands["gpu_forest_fire.py"]  # which tests/model/test_gpu_grid.py runs, where there is an adapter
    for file, arguments in commands.items():
        cli("--models", file, arguments)
        assert set(henad.load(arguments.split()[-1]).runs["status"]) == {"ok"}


def test_half_of_the_fires_cross_the_forest_at_the_percolation_threshold():
    fire, ash = example("forest_fire"), 3
    below, at, above = (
        np.mean([ash in after(1000, fire, seed, density=density).view().grid[:, -1] for seed in range(200)])
        for density in (0.57, 0.5927, 0.615)
    )
    assert below < 0.15 and 0.4 < at < 0.6 and above > 0.85


def test_a_mild_preference_segregates_the_households():
    def share_alike(ticks):
        arrays = after(ticks, example("schelling"), 1, grid_width=50, grid_height=50, homophily=0.4).view().arrays
        places = tuple(arrays[f"Household.{name}"].astype(int) for name in ("group", "y", "x"))
        (groups := np.zeros((2, 50, 50)))[places] = 1
        around = ndimage.convolve(groups, [[[1, 1, 1], [1, 0, 1], [1, 1, 1]]], mode="constant")
        return around[places].sum() / around.sum(axis=0)[places[1:]].sum()

    assert (share_alike(0), share_alike(50)) == pytest.approx((0.5, 0.8), abs=0.04)


@pytest.mark.parametrize(("rewiring", "least", "most"), [(0.01, 0.95, 1), (0.2, 0.5, 0.7)])
def test_slow_rewiring_ends_in_consensus_and_fast_rewiring_in_camps(rewiring, least, most):
    model = example("opinions")
    for seed in range(5):
        stats = after(20_000, model, seed, people=200, rewiring=rewiring).sample()
        majority = max(stats["In Favour"], 200 - stats["In Favour"])
        assert stats["Disagreements"] == 0 and least <= majority / 200 <= most
        assert stats["Largest Group"] == pytest.approx(majority, abs=10)


def test_the_queue_obeys_littles_law():
    customers, stay = series(after(1000, example("queue_mm1"), 1, arrival_rate=0.8), 200_000, every=20)
    assert customers.mean() == pytest.approx(0.8 * stay[-1], rel=0.02)


def test_random_exchange_gives_a_nearly_exponential_distribution_of_wealth():
    gini, broke = series(after(30, example("wrapped_mesa"), 1, people=500), 50)
    assert (gini.mean(), broke.mean() / 500) == pytest.approx((2 / 3, 1 / 2), abs=0.06)
