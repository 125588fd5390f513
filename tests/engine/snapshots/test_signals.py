"""Real signals to a study of long runs, with a log and a table of agents."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

import henad
from tests.engine.snapshots import outbreak
from tests.support import HENAD_CLI, cli, tables, words
from tests.timing import patiently

KILLS = int(os.environ.get("HENAD_KILLS", "2"))
STUDY = (
    "outbreak --set is_counted=true --set rate=0.6 --steps 60 --act seed_cases@0 --vary action.seed_cases=30,50",
    "--log infections --agents Person.state --agents-every 10 --resume --models",
    Path(outbreak.__file__),
)


def everything(directory):
    results = henad.load(directory)
    return tables(directory), results.logs["infections"].to_dict("list"), results.agents["Person"].to_dict("list")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    cli(*STUDY, "--out", directory := tmp_path_factory.mktemp("unbroken"))
    return everything(directory)


def stopped(directory, number, steps, *flags, step_s):
    """Signals the study once it has made some steps. Gives the ticks that it stepped."""
    command, environment = [*HENAD_CLI, *words(*STUDY, *flags, "--out", directory)], {"OUTBREAK_STEP_S": str(step_s)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        ticks = []
        for line in process.stderr:
            ticks += [int(line)] if line.strip().isdecimal() else []
            if len(ticks) == steps:
                time.sleep(random.Random(steps).uniform(0, step_s))
                process.send_signal(number)
    return ticks


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@patiently(0.1, 2)
def test_a_stopped_study_goes_on_where_it_was(tmp_path, unbroken, number, caplog, seconds):
    ticks = stopped(tmp_path, number, 22, step_s=seconds)
    assert [path.stem.rpartition("-")[2] for path in tmp_path.glob("checkpoints/*")] == [str(len(ticks))]
    caplog.clear()
    cli(*STUDY, "--out", tmp_path)
    assert next(each.message for each in caplog.records if each.name == "outbreak") == str(len(ticks))
    assert everything(tmp_path) == unbroken
    assert not (tmp_path / "checkpoints").exists()


@patiently(0.03, 1)
def test_a_killed_study_goes_on_from_the_timers_checkpoints(tmp_path, unbroken, seconds):
    draw = random.Random(1)
    for attempt in range(0, KILLS, 2):
        directory, flags = tmp_path / str(attempt), "--checkpoint-every 0.01"
        stopped(directory, signal.SIGKILL, draw.randrange(10, 25), flags, step_s=seconds)
        ticks = stopped(directory, signal.SIGKILL, draw.randrange(15, 50), flags, step_s=seconds)
        assert ticks and ticks[0] > 0
        cli(*STUDY, "--out", directory)
        assert everything(directory) == unbroken
        assert not (directory / "checkpoints").exists()
