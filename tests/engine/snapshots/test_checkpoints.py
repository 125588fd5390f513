"""A run that is stopped goes on from its checkpoint, and gives what the unbroken run gives."""

import logging
import threading

import numpy as np
import pytest

from henad.engine import batches, checkpoints, common_starts
from henad.engine.executor import Cancel, Checkpointing
from henad.plan.runs import Outcomes
from tests.engine.snapshots.support import comparable, compute, plan_of, runs_of


@pytest.fixture(autouse=True)
def however_short(monkeypatch):
    monkeypatch.setattr(common_starts, "BRANCHING_MS", 0)
    monkeypatch.setattr(checkpoints, "LEAST_NS", 0)
    monkeypatch.setattr(checkpoints, "_SHORTEST_WAIT_NS", 20 * 10**9)
    monkeypatch.setattr(batches, "_CANCEL_GRACE_S", 120)


@pytest.fixture
def job(tmp_path):
    """Computes runs as a process would that is stopped after some steps. Gives the outcomes and the ticks stepped."""

    def run(plan, runs, steps=None, *, identity="", every_s=1000):
        cancel, ticks = Cancel(), []

        def on_step(record):
            ticks.append(int(record.getMessage()))
            if len(ticks) == steps:
                cancel.set()
            threading.Event().wait(0.0002)  # so that the loop looks at the cancel after each step

        logging.getLogger("outbreak").filters = [on_step]
        checkpointing = Checkpointing(tmp_path / "checkpoints", identity, every_s)
        return compute(plan, runs, checkpointing=checkpointing, cancel=cancel, threads=1), ticks

    yield run
    logging.getLogger("outbreak").filters = []


def files(tmp_path):
    return sorted((tmp_path / "checkpoints").glob("*"))


@pytest.mark.parametrize("steps", [1, 3, 7])
@pytest.mark.parametrize("settings", [{}, {"run": {"warmup": 5}, "measure": {"stats_every": 2}}])
def test_no_tick_is_stepped_twice(job, tmp_path, steps, settings):
    plan = plan_of(is_counted=True, rate=0.8, **settings)
    runs, outcomes, ticks = runs_of(plan, [1], action_ticks=[(4, 9, 3)]), None, []
    while outcomes is None:
        assert len(files(tmp_path)) == bool(ticks)
        outcomes, stepped = job(plan, runs, steps)
        ticks += stepped
    assert ticks == list(range(plan.protocol.last_tick))
    assert not files(tmp_path)
    np.testing.assert_equal(comparable(outcomes), comparable(job(plan, runs)[0]))


def test_a_common_start_outlives_a_job(job, tmp_path):
    plan = plan_of(is_counted=True)
    runs, done, stepped = runs_of(plan, [1] * 3, action_ticks=[(tick, 1, 1) for tick in (15, 16, 16)]), [], []
    while (first := sum(map(len, done))) < 3:
        outcomes, ticks = job(plan, runs[first:], 6)
        done, stepped = [*done, *filter(None, [outcomes])], stepped + ticks
    assert stepped[:15] == list(range(15))
    np.testing.assert_equal(comparable(Outcomes.join(done)), comparable(job(plan, runs)[0]))


def test_the_timer_writes_them_too(job, tmp_path, monkeypatch):
    """The process is killed, as it were, since it can write nothing once it is stopped."""
    monkeypatch.setattr(checkpoints, "_WORK_PER_WRITE", 0)
    monkeypatch.setattr(checkpoints.Checkpoints, "forget", lambda *_: None)
    plan = plan_of(is_counted=True)
    first, _ = job(plan, runs := runs_of(plan, [1]), every_s=1e-9)
    again, ticks = job(plan, runs)
    assert ticks == [19]
    np.testing.assert_equal(comparable(again), comparable(first))


@pytest.mark.parametrize("fault", ["cut", "altered", "altered series", "other software", "other measures"])
def test_a_checkpoint_that_does_not_fit_is_not_used(job, tmp_path, caplog, fault):
    plan = plan_of(is_counted=True)
    job(plan, runs := runs_of(plan, [1]), 5)
    (file,) = files(tmp_path)
    content = file.read_bytes()
    if fault in ("cut", "altered"):
        file.write_bytes(content[:-20] if fault == "cut" else content[:500] + b"x" + content[501:])
    if fault == "altered series":
        file.write_bytes(content[:-1] + b"x")
    if fault == "other measures":
        plan = plan_of(is_counted=True, measure={"stats_every": 2})
    outcomes, ticks = job(plan, runs, identity=fault * (fault == "other software"))
    assert (ticks, len(outcomes), files(tmp_path)) == (list(range(20)), 1, [])
    assert "a run starts again" in caplog.text


def test_a_run_goes_on_where_nothing_can_be_written(job, tmp_path, caplog):
    (tmp_path / "checkpoints").write_text("mine")
    plan = plan_of(is_counted=True)
    assert len(job(plan, runs_of(plan, [1]), every_s=1e-9)[0]) == 1
    assert caplog.text.count("goes on without a checkpoint") == 1
    assert (tmp_path / "checkpoints").read_text() == "mine"
