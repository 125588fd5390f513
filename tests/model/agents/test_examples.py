"""The two examples, against Mesa's own."""

import inspect
from pathlib import Path

import numpy as np
import pytest

import henad
from examples.schelling import Schelling
from examples.wolves_and_sheep import WolvesAndSheep
from tests.model.agents.test_docs import blocks

mesa_schelling = pytest.importorskip("mesa.examples.basic.schelling.model")
mesa_wolves = pytest.importorskip("mesa.examples.advanced.wolf_sheep.model")


def outcomes(model, params, seeds, ticks):
    """The stats after each of `ticks`, as a row for each seed."""
    rows = []
    for seed in seeds:
        series = dict(henad.Simulation(model, params, seed=seed).samples(max(ticks)))
        rows.append([value for tick in ticks for value in series[tick].values()])
    return np.array(rows)


def assert_alike(ours, theirs):
    error = np.sqrt(ours.var(axis=0, ddof=1) / len(ours) + theirs.var(axis=0, ddof=1) / len(theirs))
    assert np.all(np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) < 3.5 * error)
    assert np.all(np.abs(np.log(ours.std(axis=0) / theirs.std(axis=0))) < 0.3)


def test_schelling_agrees_with_mesa():
    def theirs(seed):
        model = mesa_schelling.Schelling(height=12, width=12, homophily=0.5, seed=seed)
        for _ in range(5):
            model.step()
        series = model.datacollector.model_vars
        return [series[name][tick] for tick in (0, 1, 5) for name in ("happy", "population")]

    params = {"grid_width": 12, "grid_height": 12, "homophily": 0.5}
    assert_alike(outcomes(Schelling, params, range(120), (0, 1, 5)), np.array([theirs(seed) for seed in range(120)]))


@pytest.mark.slow
def test_wolves_and_sheep_agree_with_mesa():
    herd = {"initial_sheep": 60, "initial_wolves": 8}

    def theirs(seed):
        simulator = mesa_wolves.ABMSimulator()
        model = mesa_wolves.WolfSheep(12, 12, grass_regrowth_time=4, seed=seed, simulator=simulator, **herd)
        simulator.run_for(10)
        series = model.datacollector.model_vars
        return [series[name][tick] for tick in (2, 10) for name in ("Sheep", "Wolves", "Grass")]

    def ours(seed):
        params = {"grid_width": 12, "grid_height": 12, "regrowth_time": 4, **herd}
        simulation = henad.Simulation(WolvesAndSheep, params, seed=seed)
        for tick in (2, 10):
            simulation.run_to(tick)
            arrays = simulation.view().arrays
            # Mesa counts the grass before the regrowth for the next tick.
            yield from (len(arrays["Sheep.id"]), len(arrays["Wolf.id"]), np.sum(arrays["Patch.ripe_at"] < tick))

    assert_alike(np.array([list(ours(seed)) for seed in range(120)]), np.array([theirs(seed) for seed in range(120)]))


def test_common_seeds_cut_the_variance_of_a_difference_despite_births_and_deaths():
    def sheep(fertility):
        params = {"initial_sheep": 150, "initial_wolves": 15, "regrowth_time": 10, "sheep_reproduce": fertility}
        return outcomes(WolvesAndSheep, params, range(120), (10,))[:, 0]

    low, high = sheep(0.04), sheep(0.042)
    assert high.mean() > low.mean()
    assert low.var() + high.var() > 5 * (high - low).var()


@pytest.mark.parametrize(("ours", "theirs"), [(Schelling, mesa_schelling), (WolvesAndSheep, mesa_wolves)])
def test_an_example_is_shorter_than_mesas(ours, theirs):
    folder = Path(theirs.__file__).parent
    text = (folder / "model.py").read_text() + (folder / "agents.py").read_text()
    code = [part for part in text.split('"""')[::2] for part in part.splitlines() if part.partition("#")[0].strip()]
    assert len([line for line in Path(inspect.getfile(ours)).read_text().splitlines() if line]) <= len(code)


def test_the_two_models_of_the_guide_for_mesas_users_agree(tmp_path):
    in_mesa, in_henad, _ = blocks("from-mesa.md", "python")
    exec(in_mesa, names := {})
    (tmp_path / "flu.py").write_text(in_henad)

    def theirs(seed):
        model = names["Flu"](seed=seed)
        for _ in range(12):
            model.step()
        return [model.datacollector.model_vars["Sick"][tick] for tick in (3, 12)]

    ours = outcomes(henad.load_models(tmp_path / "flu.py")["flu"], {}, range(120), (3, 12))
    assert_alike(ours, np.array([theirs(seed) for seed in range(120)]))
