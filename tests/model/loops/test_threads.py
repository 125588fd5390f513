"""A loop that threads share gives what it would as written."""

from pathlib import Path

import pytest

import henad
from henad.compiler.strategies.loops import shared_loops
from henad.compiler.strategies.loops.threads import STRATEGY
from henad.engine.team import Helpers
from henad.kernels.agents import kernel
from tests.model.loops import crowd
from tests.model.loops.generated import HAZARDS, SEEDS, Writer, decisions, load, outcome
from tests.support import cli, rows
from tests.timing import ctrl_c_once_stuck, patiently


@pytest.fixture
def eager(monkeypatch):
    """Even a short loop is shared."""
    monkeypatch.setattr(shared_loops, "JOB_COST", 1)
    monkeypatch.setattr(shared_loops, "FEWEST_JOBS", 4)
    monkeypatch.setattr(kernel, "FEWEST_ROWS", 1)


def line_of(comment):
    text = Path(crowd.__file__).read_text()
    return 1 + text[: text.index(f"# {comment}")].count("\n")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_generated_loops_keep_their_values_and_failures(tmp_path, eager, seed):
    writer = Writer(seed)
    loops, obstacles = zip(*map(writer.changing_loop, range(4)), strict=True)
    text = writer.text([writer.stat() for _ in range(3)], loops)
    model = load(text, tmp_path)
    for ants, count in ((5, 2), (700, 3)):
        for hazard in HAZARDS:
            params = {"ants": ants, "grid_width": 30, "grid_height": 20, "hazard": hazard}
            assert outcome(model, params, threads=count) == outcome(model, params, threads=1, strategies=False)
    lines = text.splitlines()
    heads = [number for number, line in enumerate(lines, 1) if line.startswith("        for p in ")]
    shared = {each.place.line for each in decisions(henad.Simulation(model), STRATEGY) if not each.obstacle}
    assert [line in shared for line in heads] == [not obstacle for obstacle in obstacles]


def series(**how):
    simulation = henad.Simulation(crowd.Crowd, {"trouble": "caught"}, seed=1, actions=[("cull", 2)], **how)
    return list(simulation.samples(5)), simulation


def test_turns_that_make_objects_keep_them():
    (alone, _), (shared, simulation) = series(threads=1), series(threads=5)
    assert shared == alone
    assert simulation.heap_bytes < 50e6
    obstacles = {each.place.line: each.obstacle for each in decisions(simulation, STRATEGY)}
    assert (obstacles[line_of("shared")], obstacles[line_of("tried")]) == ("", "its loops are inside a `try`")


@pytest.mark.parametrize(
    ("trouble", "message"), [("failures", "person 19999"), ("stat", "person 19999"), ("both", None)]
)
def test_the_failure_is_the_first_in_the_loops_order(trouble, message):
    simulation = henad.Simulation(crowd.Crowd, seed=1, threads=3)
    simulation.step()
    if message:
        simulation.act("cull")
    simulation.set("trouble", trouble)
    with pytest.raises(henad.HenadError, match=message or "the first failure"):
        list(simulation.samples(1))


def test_ctrl_c_ends_a_shared_loop():
    simulation = henad.Simulation(crowd.Crowd, {"trouble": "endless"}, threads=3)
    with ctrl_c_once_stuck(), pytest.raises(KeyboardInterrupt):
        simulation.step()


@patiently(0.5, 20)
def test_a_timeout_ends_a_shared_loop_at_its_line(tmp_path, seconds):
    flags = f"crowd --vary trouble=none,endless,caught --steps 1 --timeout {seconds} --threads 2 --concurrent 1 --out"
    cli("--models", crowd.__file__, flags, tmp_path, status=3)
    runs = rows(tmp_path / "runs.csv")
    assert [run["status"] for run in runs] == ["ok", "timed_out", "ok"]
    assert any(f"crowd.py:{line_of('endless') + more}" in runs[1]["note"] for more in (0, 1))


def test_the_first_run_of_a_study_has_its_threads(tmp_path, monkeypatch):
    started, at_work = [], Helpers.at_work
    monkeypatch.setattr(Helpers, "at_work", lambda self, threads: started.append(threads) or at_work(self, threads))
    cli("--models", crowd.__file__, "crowd --steps 1 --threads 2 --out", tmp_path)
    assert started == [2]
