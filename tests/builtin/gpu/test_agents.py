import numpy as np
import pytest

from henad import Simulation
from henad.builtin.ants import Ants
from henad.builtin.boids import Boids
from henad.builtin.gpu import GpuAnts, GpuBoids, boids
from henad.plan.measure import Protocol
from tests.engine.gpu.support import assert_same, compute, every_fold, needs_gpu

pytestmark = needs_gpu


def world(agents, width, height, **more):
    return {"num_agents": agents, "world_width": width, "world_height": height, **more}


@pytest.mark.parametrize(
    "params",
    [
        world(300, 37.5, 41),
        world(257, 70, 33, update_cutdown=0.77, reward=3.3, momentum=0.4, random_action=0.5, evaporation=0.9),
        world(20, 9, 5, update_cutdown=1, momentum=1, random_action=1, evaporation=1),
        world(3, 1, 1),
    ],
)
def test_ants_and_their_trails_are_the_twins(params):
    ours, theirs = (Simulation(model, params, seed=5, actions=[("reset_colony", 150)]) for model in (GpuAnts, Ants))
    for tick in (1, 149, 150, 600):
        ours.run_to(tick)
        theirs.run_to(tick)
        assert ours.sample() == pytest.approx(theirs.sample(), rel=1e-6)
        view, expected = ours.view(), theirs.view()
        np.testing.assert_array_equal(view.points, expected.points)
        np.testing.assert_array_equal(view.grid, expected.grid)
        assert {"Ant.carrying", "Patch.to_food", "Patch.to_home"} <= set(view.arrays)
        for name in view.arrays:
            np.testing.assert_array_equal(view.arrays[name], expected.arrays[name])


def test_a_sweep_of_ants_is_the_twins_and_the_same_at_any_batch_size():
    configs = [world(100, 30 + run % 2, 30, update_cutdown=0.6 + run / 20, reward=1 + run) for run in range(7)]
    protocol, ticks = Protocol(steps=200, stats_every=10, series_every=10, actions=(0,)), [[30 * k] for k in range(7)]
    together = compute(GpuAnts, configs, protocol, ticks)
    assert together.series_values[:, 1].max() > 0
    assert_same(together, compute(Ants, configs, protocol, ticks), rtol=1e-5)
    assert_same(together, compute(GpuAnts, configs, protocol, ticks, concurrent=1))


@pytest.mark.parametrize(
    "params",
    [
        world(9000, 700, 500, min_speed=2.2, max_speed=12.4),
        world(700, 90, 2000, visual_range=40, protected_range=50),
        world(300, 7, 11, visual_range=5, protected_range=1, separation=1),
        world(20_000, 300, 300, visual_range=2, protected_range=0.5, min_speed=20, max_speed=4),
        world(1, 50, 50),
    ],
)
def test_boids_are_the_twins_after_one_step(params):
    ours, theirs = (
        Simulation(model, params, seed=9, actions=[("randomise_headings", 0)]) for model in (GpuBoids, Boids)
    )
    for _ in range(2):
        # A mean velocity is near zero, so its error is measured against the speeds that cancel in it.
        assert ours.sample() == pytest.approx(theirs.sample(), rel=1e-5, abs=1e-6)
        view, expected = ours.view(), theirs.view()
        np.testing.assert_allclose(view.points, expected.points, atol=1e-5 * max(expected.extent))
        for name in ("Boid.vx", "Boid.vy"):
            np.testing.assert_allclose(view.arrays[name], expected.arrays[name], atol=3e-4)
        ours.step()
        theirs.step()


def test_boids_are_the_twins_in_distribution():
    configs, protocol = [world(150, 200, 200)] * 60, Protocol(warmup=40, series_every=1)
    ours, theirs = (compute(model, configs, protocol).series_values for model in (GpuBoids, Boids))
    error = np.sqrt((ours.var(axis=0) + theirs.var(axis=0)) / len(configs))
    assert (np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) < 3 * error).all()


def test_boids_replay_exactly_at_any_batch_size(monkeypatch):
    configs = [world(600, 150 + 20 * run, 120, visual_range=10 + 9 * run) for run in range(5)]
    protocol = Protocol(steps=40, stats_every=4, series_every=4, reducers=every_fold(Boids), actions=(0,))
    ticks = [[4 * run] for run in range(5)]
    together = compute(GpuBoids, configs, protocol, ticks)
    assert_same(together, compute(GpuBoids, configs, protocol, ticks, concurrent=1))
    monkeypatch.setattr(boids, "_PAIRS_PER_DISPATCH", 600 * 128 * 5 * 2)
    assert_same(together, compute(GpuBoids, configs, protocol, ticks, concurrent=5))
