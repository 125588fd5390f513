import subprocess
import sys

import psutil
import pytest

from henad.app.study.jobs import Jobs
from henad.app.study.messages import Start
from henad.app.workspace import Workspace
from henad.errors import HenadError
from tests.app.studying import GATED, GATED_SWEEP, wait_for_a_run
from tests.support import cli, manifest, rows, tables, wait_until

SEARCH = """\
model = "gated"
models = ["gated.py"]
run = { steps = 4 }
report = { title = "Mine" }
[search]
algorithm = "random"
max_evaluations = 40
batch_size = 1
objective = { column = "Total:final", goal = "maximize" }
space = [{ param = "size", values = [1, 2, 3, 4, 5, 6, 7, 8] }]
"""


@pytest.fixture
def gate(tmp_path, monkeypatch):
    (tmp_path / "gated.py").write_text(GATED)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GATE", str(tmp_path / "gate"))
    return tmp_path / "gate"


@pytest.fixture
def jobs(tmp_path):
    jobs = Jobs(Workspace(tmp_path))
    yield jobs
    jobs.close()


def unbroken(folder, text):
    (folder / "a.toml").write_text(text)
    cli("--spec a.toml --out unbroken")
    return tables(folder / "unbroken")


def start(jobs, folder, text):
    return jobs.start(Start(path=str(folder / "a.toml"), text=text, out="out", threads=1), [str(folder / "gated.py")])


def settled(job):
    wait_until(lambda: not job.is_active)
    return job.state


def test_an_aborted_search_keeps_its_runs_and_resumes_with_the_model_that_it_began_with(jobs, gate, tmp_path):
    expected = unbroken(tmp_path, SEARCH)
    gate.touch()
    job = start(jobs, tmp_path, SEARCH)
    wait_for_a_run(job.directory)
    with pytest.raises(HenadError, match="a study is running in 'out'"):
        start(jobs, tmp_path, SEARCH)
    job.abort()
    assert settled(job) == "aborted" and 0 < len(rows("out/runs.csv")) == job.progress.finished < 40
    gate.unlink()
    (tmp_path / "gated.py").write_text(GATED.replace("self.size *", "2 *"))
    job.resume()
    assert settled(job) == "finished" and tables("out") == expected
    assert "40/40 evaluations, best candidate" in job.progress.standing
    assert manifest("out")["extensions"]["report"] == {"title": "Mine"}


def test_a_killed_app_leaves_no_process_and_loses_no_run(jobs, gate, tmp_path):
    expected = unbroken(tmp_path, GATED_SWEEP)
    gate.touch()
    script = (
        "import pathlib, sys; from henad.app.study.jobs import *;"
        "order = Start(path='a.toml', text=open('a.toml').read(), out='out', threads=1);"
        "Jobs(Workspace(pathlib.Path())).start(order, []); sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as app:
        wait_for_a_run(tmp_path / "out")
        family, finished = psutil.Process(app.pid).children(recursive=True), (tmp_path / "out/runs.csv").read_text()
        app.kill()

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, family)))
    assert manifest("out")["status"] == "aborted" and (tmp_path / "out/runs.csv").read_text().startswith(finished)

    gate.unlink()
    job = jobs.resume(tmp_path / "out", trust_stored_model=False)
    assert settled(job) == "failed" and "which is not installed" in job.message
    job = jobs.resume(tmp_path / "out", trust_stored_model=True)
    assert settled(job) == "finished" and tables("out") == expected and jobs.of(tmp_path / "out") is job


def test_a_shard_resumes_as_that_shard(jobs, gate, tmp_path):
    (tmp_path / "a.toml").write_text(GATED_SWEEP)
    cli("--spec a.toml --shard 1/2 --out out")
    expected, runs = tables("out"), tmp_path / "out/runs.csv"
    runs.write_text("".join(runs.read_text().splitlines(keepends=True)[:2]))
    assert settled(jobs.resume(tmp_path / "out", trust_stored_model=True)) == "finished" and tables("out") == expected


def test_failed_runs_are_counted_and_the_first_has_its_cause(jobs, gate, tmp_path):
    (tmp_path / "gated.py").write_text(GATED.replace("self.size * rng", "1 / (self.size - 2) * rng"))
    job = start(jobs, tmp_path, GATED_SWEEP)
    assert (settled(job), job.message, job.progress.failed) == ("finished", "6 ok, 0 non-finite, 2 failed", 2)
    [warning] = job.warnings
    assert warning.startswith("the first to fail was run 2 (config 1,") and "division by zero" in warning


def test_a_crash_is_told(jobs, gate, tmp_path):
    (tmp_path / "gated.py").write_text("import os, sys\nprint('last words', file=sys.stderr, flush=True)\nos._exit(9)")
    job = start(jobs, tmp_path, GATED_SWEEP)
    assert settled(job) == "failed" and job.message == "the process ended with the status 9\nlast words"


def test_nothing_outside_is_resumed(jobs, tmp_path):
    with pytest.raises(HenadError, match="is outside"):
        jobs.resume(tmp_path.parent, trust_stored_model=False)
