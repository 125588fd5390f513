import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from henad import Simulation
from henad.builtin.game_of_life import GameOfLife
from henad.builtin.gpu import GpuGameOfLife, GpuSir
from henad.builtin.sir import Sir
from henad.compiler.execution import CompiledState
from henad.engine.gpu.rules import spot_check
from henad.plan.conditions import Test
from henad.plan.folds import Comparison
from henad.plan.measure import Protocol, Stop
from tests.compiler.gpu.support import forget_verdicts
from tests.engine.gpu.support import assert_same, compute, every_fold, needs_gpu
from tests.support import ROOT, cli, computed, subcommand, tables

pytestmark = needs_gpu
twins = pytest.mark.parametrize(("gpu", "cpu"), [(GpuSir, Sir), (GpuGameOfLife, GameOfLife)])


def assert_same_course(gpu, cpu, params, seed, strides):
    first_action = gpu.schema().actions[0].id
    actions = [(first_action, 3), (first_action, 3), (first_action, 11)]
    ours = Simulation(gpu, params, seed=seed, actions=actions)
    theirs = Simulation(cpu, params, seed=seed, actions=actions)
    for ticks in (0, *strides):
        ours.step(ticks)
        theirs.step(ticks)
        np.testing.assert_array_equal(ours.view().grid, theirs.view().grid)
        assert ours.sample() == theirs.sample()


@twins
@pytest.mark.parametrize(
    ("width", "height"),
    [(1, 1), (2, 3), (32, 32), (65, 301), (1, 5000), (1024, 131), (1025, 2), (1055, 150), (2950, 99)],
)
def test_the_state_is_the_twins(gpu, cpu, width, height):
    assert_same_course(gpu, cpu, {"grid_width": width, "grid_height": height}, 2**64 - 1, (1, 30))


@settings(max_examples=25)
@given(
    width=st.integers(33, 96),
    height=st.integers(11, 21),
    rates=st.tuples(*[st.sampled_from([0.0, 1.0]) | st.floats(0, 1, width=32)] * 3),
    seed=st.none() | st.integers(0, 2**64 - 1),
)
def test_any_epidemic_is_the_twins(width, height, rates, seed):
    params = dict(zip(("infection_rate", "recovery_rate", "initial_infected_pct"), rates, strict=True))
    assert_same_course(GpuSir, Sir, {"grid_width": width, "grid_height": height, **params}, seed, (2, 12))


@twins
@pytest.mark.parametrize("resources", [{}, {"concurrent": 1}, {"concurrent": 7}, {"gpu_memory": 9000}])
def test_a_sweep_of_mixed_sizes_with_actions_and_stops_is_the_twins(gpu, cpu, resources):
    varied = "recovery_rate" if cpu is Sir else "density"
    sizes = [(31, 17), (9, 30), (31, 17), (70, 19)]
    configs = [
        {"grid_width": sizes[run % 4][0], "grid_height": sizes[run % 4][1], varied: 0.02 + run / 50}
        for run in range(30)
    ]
    last_action = len(cpu.schema().actions) - 1
    protocol = Protocol(
        warmup=3,
        steps=157,
        stats_every=2,
        series_every=6,
        stop=Stop((Test(1 if cpu is Sir else 0, Comparison("<", 2)),), 8),
        reducers=every_fold(cpu),
        actions=(0, last_action, 0),
    )
    ticks = [[run % 7, 20 + 9 * run, 2**64 - 1 if run % 5 == 0 else 5] for run in range(30)]
    theirs = compute(cpu, configs, protocol, ticks)
    assert len(set(theirs.stop_reason.tolist())) == 2
    assert_same(compute(gpu, configs, protocol, ticks, **resources), theirs)


def test_the_largest_grid_fits_and_steps_and_is_never_built_on_the_host(monkeypatch):
    forget_verdicts(monkeypatch)
    monkeypatch.setattr(spot_check, "_checked", {})
    sizes, resize = [], CompiledState.resize
    monkeypatch.setattr(CompiledState, "resize", lambda *given: (sizes.append(given[-1]), resize(*given)))
    life = Simulation(GpuGameOfLife, {"grid_width": 16384, "grid_height": 16384, "density": 1})
    assert life.sample()["Alive"] > 16384**2 - 10
    life.step()
    assert life.sample()["Alive"] == 0
    assert 0 < max(sizes) < 16384**2 / 50


@pytest.mark.parametrize("id", ["gpu_sir", "gpu_game_of_life"])
def test_a_directory_of_the_hand_written_shader_verifies_and_resumes(tmp_path, id):
    stored = ROOT / "tests/stored/0.2.0-gpu" / id
    copy = shutil.copytree(stored, tmp_path / "copy")
    assert "4 runs computed again" in subcommand("verify --all", copy).out
    lines = (copy / "runs.csv").read_bytes().splitlines(keepends=True)
    (copy / "runs.csv").write_bytes(b"".join(lines[:-2]))
    assert computed(cli("--json --resume --spec", stored.with_suffix(".toml"), "--out", copy)) == [2, 3]
    assert tables(copy) == tables(stored)
