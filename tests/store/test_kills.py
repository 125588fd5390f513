"""Real signals at random moments. HENAD_KILLS sets how many kills each test makes."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from tests.support import HENAD_CLI, ROOT, SMALL, cli, computed, manifest, tables, words
from tests.timing import patiently, wait_until_busy

KILLS = int(os.environ.get("HENAD_KILLS", "2"))
STUDY = f"{SMALL} --vary infection_rate=0.1:0.5:0.1 --steps 40 --series-every 20"
STUDY += " --no-default-reducers --reduce Infected:mean"


def start(*parts):
    return subprocess.Popen([*HENAD_CLI, *words(*parts)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_until(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.001)


def stamp(directory):
    path = directory / "manifest.json"
    return path.stat().st_mtime_ns if path.exists() else None


def write_for(seconds, directory, *parts):
    """Kill the command `seconds` after it starts to write. Returns how long it wrote, and whether it was killed."""
    before = stamp(directory)
    with start(*parts, "--out", directory) as process:
        wait_until(lambda: stamp(directory) != before, process)
        began = time.monotonic()
        wait_until(lambda: time.monotonic() - began > seconds or manifest(directory)["status"] != "running", process)
        process.kill()
    return time.monotonic() - began, manifest(directory)["status"] == "running"


def kill_repeatedly(tmp_path, prepare, command, finish):
    """Each directory is killed twice, the second time while it recovers from the first."""
    draw, kills = random.Random(1), 0
    prepare(tmp_path / "timed")
    seconds, _ = write_for(600, tmp_path / "timed", *command)
    for attempt in range(20 * KILLS):
        directory = tmp_path / str(attempt)
        prepare(directory)
        took, was_killed = write_for(draw.uniform(0, seconds), directory, *command)
        seconds = seconds if was_killed else min(seconds, took)  # the machine may have been busier when it was timed
        kills += was_killed + write_for(draw.uniform(0, seconds / 2), directory, *finish)[1]
        cli(*finish, "--out", directory)
        yield directory
        shutil.rmtree(directory)
        if kills >= KILLS:
            return
    pytest.fail("every command ended before it could be killed")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    directory = tmp_path_factory.mktemp("unbroken")
    cli(STUDY, "--reps 2000 --out", directory)
    return tables(directory)


RESUME = (STUDY, "--reps 2000 --resume")


def test_killed_sweeps(tmp_path, unbroken):
    for directory in kill_repeatedly(tmp_path, lambda directory: None, RESUME, RESUME):
        assert tables(directory) == unbroken
        assert sum(session["ran"] for session in manifest(directory)["sessions"]) == 10_000


def test_killed_resumes_that_add_replicates(tmp_path, unbroken):
    cli(STUDY, "--reps 1500 --out", tmp_path / "fewer")
    for directory in kill_repeatedly(tmp_path, lambda to: shutil.copytree(tmp_path / "fewer", to), RESUME, RESUME):
        assert tables(directory) == unbroken
        assert sum(session["ran"] for session in manifest(directory)["sessions"]) == 10_000


def test_killed_merges(tmp_path, unbroken):
    shards = [tmp_path / f"shard{index}" for index in range(3)]
    for index, shard in enumerate(shards):
        cli(STUDY, f"--reps 2000 --shard {index}/3 --out", shard)
    for directory in kill_repeatedly(
        tmp_path, lambda directory: None, ("--merge", *shards), (*RESUME, "--reuse", *shards)
    ):
        assert tables(directory) == unbroken


RECORDING = ("--models", ROOT / "tests/records/outbreak.py", "outbreak --set people=300 --vary chance=0.1,0.5,0.9")
RECORDING += ("--steps 20 --series-every 10 --log infections --log coughs --agents Person --agents-every 10",)


@pytest.mark.slow
@pytest.mark.parametrize("work", ["sweep", "more replicates", "merge"])
def test_killed_studies_with_logs_and_agents(tmp_path, work):
    def everything(directory):
        return tables(directory) | {path.name: path.read_bytes() for path in directory.glob("[la]*.*.*")}

    command = finish = (*RECORDING, "--reps 100 --resume")
    cli(*finish, "--out", tmp_path / "unbroken")
    (tmp_path / "before").mkdir()
    if work == "more replicates":
        cli(*RECORDING, "--reps 70 --out", tmp_path / "before")
    elif work == "merge":
        shards = [tmp_path / f"shard{index}" for index in range(3)]
        for index, shard in enumerate(shards):
            cli(*finish, f"--shard {index}/3 --out", shard)
        command, finish = ("--merge", *shards), (*finish, "--reuse", *shards)
    for directory in kill_repeatedly(tmp_path, lambda to: shutil.copytree(tmp_path / "before", to), command, finish):
        assert everything(directory) == everything(tmp_path / "unbroken")


@pytest.mark.slow
def test_killed_searches(tmp_path):
    search = ("--spec", ROOT / "specs/sir_search_genetic.toml", "--resume")
    cli(*search, "--out", tmp_path / "unbroken")
    for directory in kill_repeatedly(tmp_path, lambda directory: None, search, search):
        assert tables(directory) == tables(tmp_path / "unbroken")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@patiently(0.2, 20)
def test_a_signal_keeps_finished_runs_even_behind_an_endless_one(tmp_path, number, seconds):
    # Nobody recovers in run 1, so it never ends. The other lane goes on past it.
    study = f"{SMALL} --set initial_infected_pct=0.5 --vary recovery_rate=1,0,1,1 --steps {10**15} --series-every 0"
    study += " --stop 'Infected <= 0' --concurrent 2 --json"
    with subprocess.Popen([*HENAD_CLI, *words(study, "--out", tmp_path)], stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if '"explore_progress"' in line and '"done":1' in line)
        wait_until_busy(process, seconds)
        process.send_signal(number)
        assert '"end":"aborted"' in process.stdout.read()
    assert process.returncode == 128 + number
    assert (manifest(tmp_path)["status"], manifest(tmp_path)["results"]["rows"]) == ("aborted", 3)
    assert computed(cli(study, "--timeout 0 --resume --out", tmp_path, status=3)) == [1]
    assert [run["status"] for run in tables(tmp_path)["runs.csv"]] == ["ok", "timed_out", "ok", "ok"]


STUCK_MODEL = """
import henad

class Stuck(henad.GridModel):
    id = "stuck"
    chance = henad.Float(0.0, min=0, max=1)
    stats = {"Live": henad.count(1)}

    def init(self, rng):
        return 0

    def step(self, cell, neighbours, rng):
        while rng.random() < self.chance:
            cell = 1
        return cell
"""


def test_a_signal_ends_a_model_whose_step_never_returns(tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK_MODEL)
    model = ("--models", tmp_path / "stuck.py", "stuck --set grid_width=4 --set grid_height=4 --steps 1 --json")
    cli(*model)  # compiles

    def status_after_signal(ready, *flags):
        with subprocess.Popen([*HENAD_CLI, *words(*model, *flags)], stdout=subprocess.PIPE, text=True) as process:
            try:
                next(line for line in process.stdout if ready in line)
                wait_until_busy(process, 0.3)
                process.terminate()
                return process.wait(120)
            finally:
                process.kill()

    assert status_after_signal('"kind":"info"', "--set chance=1") == 143
    assert status_after_signal('"done":1', "--vary chance=0,1 --concurrent 2 --out", tmp_path / "out") == 143
    assert (manifest(tmp_path / "out")["status"], manifest(tmp_path / "out")["results"]["rows"]) == ("aborted", 1)
