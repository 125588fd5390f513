"""What one thread would be slow to do in a large run is shared, or done by the host, with the CPU's result."""

from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import henad
from tests.engine.gpu.models import large
from tests.engine.gpu.support import needs_gpu
from tests.support import cli, tables

pytestmark = needs_gpu
MODELS = "--models", Path(large.__file__)
shares = st.floats(0, 1)


@pytest.mark.parametrize("model", [large.Ramblers, large.Grazers])
@settings(max_examples=3, deadline=None, derandomize=True)
@given(gathering=st.sampled_from([0, 0.02]), restlessness=shares, mortality=shares, seed=st.integers(0, 99))
@example(gathering=0.2, restlessness=0.9, mortality=0.1, seed=1)
@example(gathering=0.02, restlessness=1.0, mortality=0.0, seed=2)
def test_moves_and_deaths_leave_the_lists_in_the_cpus_order(model, seed, **params):
    on_cpu, on_gpu = (henad.Simulation(model, params, seed=seed, device=each) for each in ("cpu", "gpu"))
    assert list(on_gpu.samples(4)) == list(on_cpu.samples(4))


def test_only_a_total_that_each_turn_adds_one_to_is_the_number_of_turns():
    on_cpu, on_gpu = (henad.Simulation(large.Tallied, seed=1, device=each) for each in ("cpu", "gpu"))
    assert list(on_gpu.samples(4)) == list(on_cpu.samples(4))


def test_threads_that_allocate_have_no_turn_once_all_have_died(tmp_path):
    for device in ("cpu", "gpu"):
        cli(f"mayflies --steps 4 --series-every 1 --timeout 60 --device {device}", *MODELS, "--out", tmp_path / device)
    assert tables(tmp_path / "gpu") == tables(tmp_path / "cpu")


@pytest.mark.parametrize(
    ("study", "on_host"),
    [
        ("savers", True),
        ("savers --reps 100", False),
        ("counted", False),
        ("inexact", False),
    ],
)
def test_the_plan_says_where_the_stats_are(study, on_host):
    plan = cli(f"{study} --steps 1 --device gpu --dry-run", *MODELS)
    assert ("on the host:  init, stats" in plan.out + plan.err) == on_host


def test_stats_on_the_host_give_the_cpus_tables_through_failures_stops_and_growth(tmp_path):
    study = "savers --vary luck=1.2,1.9 --vary fails_at=-1,2 --act immigrate@3 --steps 8 --series-every 1"
    for device in ("cpu", "gpu"):
        cli(f"{study} --device {device} --stop Richest>15", *MODELS, "--out", tmp_path / device, status=3)
    found = tables(tmp_path / "gpu")
    assert found == tables(tmp_path / "cpu")
    assert {row["stop_reason"] for row in found["runs.csv"]} >= {"steps", "condition"}
    assert sum("no census at tick 2" in row["note"] for row in found["runs.csv"]) == 2


def test_a_stat_that_never_ends_on_the_host_times_out_alone(tmp_path):
    cli("savers --vary hangs_at=-1,1 --steps 2 --timeout 5 --device gpu", *MODELS, "--out", tmp_path / "out", status=3)
    assert [row["status"] for row in tables(tmp_path / "out")["runs.csv"]] == ["ok", "timed_out"]


def test_the_host_sees_a_simulations_edits():
    def course(device):
        simulation = henad.Simulation(large.Savers, seed=1, device=device)
        simulation.step(2)
        simulation.set("luck", 1.8)
        simulation.act("immigrate")
        return list(simulation.samples(2)), simulation.population

    assert course("gpu") == course("cpu")
