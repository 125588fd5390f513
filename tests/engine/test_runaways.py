"""No model can hang a study or take its process down."""

import re
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

import henad
from henad.compiler import execution
from henad.engine import runner, sizing
from henad.engine.lane import Lane
from henad.model.base import Build, schema_of
from tests.engine import runaways
from tests.support import HENAD_CLI, cli, rows, words
from tests.timing import ctrl_c_once_stuck, patiently, wait_until_busy

FILE = Path(runaways.__file__)
ENDLESS = ["init", "step", "pass", "last_part", "stat", "action"]


def is_at(note, place):
    """A loop may be stopped at its head or in its body."""
    lines = FILE.read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if place in text.partition("  # ")[2].split(", "))
    return int(re.search(r"runaways\.py:(\d+)", note)[1]) in (line, line + 1)


def sweep(out, model, places, flags):
    """The runs at `places`. Each is followed on its lane by a sound run, which has to equal one that came first."""
    (design := out.with_suffix(".csv")).write_text("\nnowhere\n".join(["where", *places, ""]))
    cli("--models", FILE, model, "--design", design, "--steps 3 --concurrent 1", flags, "--out", out, status=3)
    runs = rows(out / "runs.csv")
    assert {(run["status"], run["Beat:final"]) for run in runs[::2]} == {("ok", runs[0]["Beat:final"])}
    return runs[1::2]


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 2])
@patiently(0.4, 3, 15)
def test_a_timeout_ends_an_endless_loop_and_gives_its_line(tmp_path, threads, seconds):
    runs = sweep(tmp_path / "out", "runaway", ENDLESS, f"--act poke@1 --timeout {seconds} --threads {threads}")
    for place, run in zip(ENDLESS, runs, strict=True):
        assert run["status"] == "timed_out"
        assert is_at(run["note"], place), run["note"]


@pytest.mark.parametrize("flags", ["", "--no-jit"])
@patiently(0.1, 10)
def test_a_timeout_ends_a_plain_model(tmp_path, flags, seconds):
    for run in sweep(tmp_path / "out", "plain_runaway", ["init", "step", "stat"], f"--timeout {seconds} {flags}"):
        assert run["status"] == "timed_out"
        assert is_at(run["note"], "plain"), run["note"]


def test_the_time_to_get_a_runs_code_ready_does_not_end_it(tmp_path, monkeypatch):
    share_among, looks = Lane._share_among, []

    def slowly(lane, threads):
        if lane.is_overdue and not isinstance(lane, sizing._TrialLane):
            time.sleep(0.02)
            looks.append(lane.is_overdue())
        return share_among(lane, threads)

    monkeypatch.setattr(runner, "_OVERTIME_NS", 0)
    monkeypatch.setattr(Lane, "_share_among", slowly)
    cli("--models", FILE, "runaway --steps 1 --timeout 0.01 --out", tmp_path, status=None)
    assert looks == [False]


@pytest.mark.parametrize("model", ["runaway", "runaway --no-jit", "plain_runaway", "plain_runaway --no-jit"])
def test_planning_does_not_wait_for_an_endless_init(monkeypatch, model):
    monkeypatch.setattr(sizing, "_TRIAL_S", 0.2)
    assert "1 config" in cli("--models", FILE, model, "--set where=init --dry-run").out


@patiently(0.2, 10)
def test_an_init_that_is_stuck_in_c_holds_up_neither_planning_nor_the_study(tmp_path, seconds):
    study = f"plain_runaway --vary where=sleep,nowhere --steps 1 --timeout {seconds}"
    cli("--models", FILE, study, "--out", tmp_path, status=3)
    stuck, sound = rows(tmp_path / "runs.csv")
    assert (stuck["status"], sound["status"]) == ("timed_out", "ok")
    assert stuck["note"].startswith("init did not return")
    assert is_at(stuck["note"], "sleep")


@pytest.mark.parametrize("threads", [1, 2])
def test_runaway_recursion_or_allocation_fails_that_run_alone(tmp_path, monkeypatch, threads):
    monkeypatch.setattr(execution, "usable_memory", lambda: 32 << 20)
    errors = {"recursion": "RecursionError", "list": "MemoryError", "births": "MemoryError"}
    runs = sweep(tmp_path / "out", "runaway", errors, f"--threads {threads}")
    for (place, error), run in zip(errors.items(), runs, strict=True):
        assert run["status"] == "panicked"
        assert error in run["note"]
        assert is_at(run["note"], place), run["note"]


def test_runaway_recursion_fails_one_run_of_a_plain_model(tmp_path):
    (run,) = sweep(tmp_path / "out", "plain_runaway", ["recursion"], "")
    assert "RecursionError" in run["note"]


def test_a_smaller_run_holds_less(monkeypatch):
    monkeypatch.setattr(execution, "usable_memory", lambda: 32 << 20)
    lane, schema = Lane(runaways.Runaway, Build(), ()), schema_of(runaways.Runaway)
    lane.build(schema.values({"where": "list"}), 1, ())
    fresh = lane.heap_bytes()
    with pytest.raises(henad.HenadError, match="MemoryError"):
        lane.advance(1)
    assert lane.heap_bytes() > fresh + (8 << 20)
    lane.build(schema.values({}), 1, ())
    assert lane.heap_bytes() == fresh


@pytest.mark.parametrize(("place", "threads"), [*((place, 1) for place in ENDLESS), ("pass", 2), ("last_part", 3)])
def test_ctrl_c_ends_a_simulation(place, threads):
    henad.Simulation(runaways.Runaway, actions=[("poke", 1)], threads=threads).step(1)  # compiles
    before = set(threading.enumerate())
    with ctrl_c_once_stuck(), pytest.raises(KeyboardInterrupt):
        list(henad.Simulation(runaways.Runaway, {"where": place}, actions=[("poke", 1)], threads=threads).samples(3))
    assert {thread.name for thread in set(threading.enumerate()) - before} <= {"watchdog"}


@pytest.mark.parametrize(
    ("place", "mode"), [("step", ""), ("last_part", ""), ("last_part", "--out out"), ("step", "--no-jit --out out")]
)
def test_ctrl_c_ends_the_command(tmp_path, place, mode):
    command = [*HENAD_CLI, *words("--models", FILE, f"runaway --set where={place} --threads 2", mode)]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stderr if line.startswith(("benchmarking", "sweep of")))
            wait_until_busy(process, 1)
            assert process.poll() is None
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        finally:
            process.kill()
