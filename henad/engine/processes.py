"""The executor for models that hold the GIL: each lane is a process, tended by a thread."""

import contextlib
import dataclasses
import functools
import logging
import os
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Pipe
from typing import Any

import numpy as np
import psutil

from henad.compiler.exports import compiled
from henad.compiler.marks import exported
from henad.compiler.structs import FloatRows, Ints, Struct
from henad.engine import loop
from henad.engine import tally as tallies
from henad.engine.batches import BatchScheduler
from henad.engine.budget import LanePool
from henad.engine.executor import Cancel, Executor, Layout, Resources, Workload
from henad.engine.faults import innermost_own, panic_note
from henad.engine.journal import BUILDING, IDLE, Journal
from henad.engine.sizing import memory_budget
from henad.engine.worker import Changed, Crash, RecordedRows, Retire, Worker, supervise
from henad.errors import HenadError
from henad.kernels.shared_state import SharedState
from henad.model.base import schema_of
from henad.plan.records import RunRecords
from henad.plan.runs import Outcomes, Runs, RunSource, Status
from henad.plan.series import MOST_HELD_CELLS, Piece, Series, SpilledPiece, SpillFile

_log = logging.getLogger("henad")
_POLL_S = 0.05
# A scheduler signals every process of a job at once. This is how long to wait for the main process's own signal.
_SIGNAL_GRACE_S = 0.5
# Counting a worker's private pages takes milliseconds for each GB, so it waits this many times as long as it took.
_PAUSE_PER_COUNT, _LONGEST_COUNT_PAUSE_S = 200, 2.0


class ProcessExecutor(Executor):
    def __init__(self, workload: Workload, resources: Resources, cancel: Cancel) -> None:
        self._workload, self._cancel, self._closing = workload, cancel, False
        self._shared, self._warned = SharedState(workload.model), False
        self._lanes: list[_ProcessLane] = []
        compiled(loop.run_batch)  # or each process would load it
        most = max(1, min(resources.concurrent or resources.workers, workload.runs))
        self._pool = ThreadPoolExecutor(most, thread_name_prefix="lane")
        try:
            # Sizing builds the model, which may crash. The runs will record that.
            sized = [answer for answer in self._answers(self._add_lane(), resources) if isinstance(answer, Layout)]
            self.layout = sized[0] if sized else Layout(cpu_lanes=most, threads_per_lane=1)
            while len(self._lanes) < self.layout.cpu_lanes:
                self._add_lane()
        except BaseException:
            self._end_lanes()
            raise
        budget = memory_budget(resources, in_processes=True)
        self._free = LanePool(self._lanes, budget, self.layout.projected_bytes)
        self._scheduler = BatchScheduler(
            lambda runs, _: self._pool.submit(self._compute, runs), len(self._lanes), cancel, budget
        )

    def _add_lane(self) -> "_ProcessLane":
        self._lanes.append(lane := _ProcessLane(self._workload, self._shared, self._lanes))
        return lane

    def _stopping(self) -> bool:
        return self._closing or bool(self._cancel)

    def _answers(self, lane: "_ProcessLane", request: Any) -> Iterator[Any]:
        """The worker's answers. They end with a `Crash`, if there is one, and early after a cancel."""
        try:
            if not self._stopping():
                lane.connection.send(request)
            while not self._stopping():
                if not lane.connection.poll(_POLL_S):
                    lane.require_supervisor()
                elif (answer := lane.connection.recv()) is None:
                    return
                elif isinstance(answer, HenadError | OSError):
                    break
                elif isinstance(answer, Changed):
                    self._warn_once(answer.name)
                else:
                    yield answer
                    if isinstance(answer, Crash):
                        return
            else:
                return
        except (EOFError, OSError):
            deadline = time.monotonic() + _SIGNAL_GRACE_S
            while not self._stopping():
                if time.monotonic() > deadline:
                    raise HenadError(
                        f"a worker process was ended by {lane.ending()}, as happens when memory runs out. "
                        "Its run has no row, so --resume computes it again; --concurrent lowers the memory in use"
                    ) from None
                time.sleep(_POLL_S)
        else:
            raise answer

    def _warn_once(self, name: str) -> None:
        if not self._warned:
            self._warned = True
            advice = "Keep a run's state in self, and what is dear to compute behind functools.cache"
            _log.warning("a run changed '%s', so the next needs a new process, which is slower. %s", name, advice)

    def _compute(self, runs: Runs) -> Outcomes:
        with self._free.borrow() as (lane, _):
            outcomes = self._outcomes(lane, runs)
        return Outcomes.join(outcomes) if outcomes else _no_outcomes(self._workload)

    def _outcomes(self, lane: "_ProcessLane", runs: Runs) -> list[Outcomes]:
        """Of the first runs."""
        file, spilled = _spill_file(self._workload), list[SpilledPiece]()
        records: RunRecords | None = None
        outcomes, began = list[Outcomes](), time.monotonic()
        for answer in self._answers(lane, runs):
            if isinstance(answer, Piece):
                spilled.append(file.add(answer))
            elif isinstance(answer, RecordedRows):
                records = records or RunRecords(len(self._workload.protocol.tables), self._workload.scratch)
                records.add(answer.table, answer.piece)
            elif isinstance(answer, Crash):
                row = int(lane.journal.row[0])
                crashed = _crashed_run(self._workload, lane.journal, answer, time.monotonic() - began)
                # The runs before it in its group were lost with it.
                while (done := sum(map(len, outcomes))) < row and (again := self._outcomes(lane, runs[done:row])):
                    outcomes += again
                return [*outcomes, crashed] if done == row else outcomes
            else:
                answer = dataclasses.replace(answer, records=records.records()) if records else answer
                outcomes.append(dataclasses.replace(answer, series=Series(spilled)) if spilled else answer)
                began, spilled, records = time.monotonic(), [], None
        return outcomes

    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        return self._scheduler.run(source)

    def close(self) -> None:
        self._closing = True
        self._free.close()
        self._end_lanes()

    def _end_lanes(self) -> None:
        for lane in self._lanes:
            lane.kill()
        self._pool.shutdown(cancel_futures=True)
        while self._lanes:
            self._lanes.pop().close()


class _ProcessLane:
    def __init__(self, workload: Workload, shared: SharedState, others: "list[_ProcessLane]") -> None:
        self.journal = Journal(len(schema_of(workload.model).stat_columns))
        self.connection, theirs = Pipe()
        watched, self._lifeline = os.pipe()
        self._code: int | None = None
        self._copied, self._counted_worker, self._next_count = 0, 0, 0.0
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of other threads, such as numpy's idle ones
            self._supervisor = os.fork()
        if self._supervisor == 0:
            for lane in (*others, self):
                lane.connection.close()
                os.close(lane._lifeline)
            supervise(functools.partial(Worker, workload, shared, self.journal, theirs), watched)
        os.setpgid(self._supervisor, self._supervisor)
        theirs.close()
        os.close(watched)

    def held_bytes(self) -> int:
        """What the worker has gained since it was forked. Walking a run's Python objects would take too long."""
        if not (worker := int(self.journal.process[0])):
            return 0
        try:
            return self._copied_bytes(worker) + self._gained_bytes(worker)
        except psutil.Error:
            return 0

    def _gained_bytes(self, worker: int) -> int:
        return max(0, _own_bytes(worker) - _own_bytes(self._supervisor))

    def _copied_bytes(self, worker: int) -> int:
        """Writing to inherited memory, even what malloc had free, copies it and leaves the resident size as it was."""
        if worker != self._counted_worker or time.monotonic() >= self._next_count:
            began, private = time.thread_time(), 0
            with contextlib.suppress(psutil.AccessDenied):  # as on macOS
                private = psutil.Process(worker).memory_full_info().uss
            self._copied, self._counted_worker = max(0, private - self._gained_bytes(worker)), worker
            self._next_count = time.monotonic() + min(
                _PAUSE_PER_COUNT * (time.thread_time() - began), _LONGEST_COUNT_PAUSE_S
            )
        return self._copied

    def drop_run(self) -> None:
        self.journal.dropped[0] = 1

    def release(self) -> None:
        self.journal.dropped[0] = self.journal.process[0] = 0
        with contextlib.suppress(OSError):  # the next batch reports a lane that has ended
            self.connection.send(Retire())

    def _wait(self, options: int = 0) -> None:
        if self._code is None:
            found, status = os.waitpid(self._supervisor, options)
            if found:
                self.kill()  # while the group's number cannot yet be another's
                self._code = os.waitstatus_to_exitcode(status)

    def require_supervisor(self) -> None:
        self._wait(os.WNOHANG)
        if self._code is not None:
            raise EOFError

    def ending(self) -> str:
        self._wait()
        return signal.Signals(abs(self._code or signal.SIGKILL)).name

    def kill(self) -> None:
        if self._code is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._supervisor, signal.SIGKILL)

    def close(self) -> None:
        self._wait()
        self.connection.close()
        self.journal.close()
        os.close(self._lifeline)


def _own_bytes(process: int) -> int:
    """Without the pages of libraries, which all processes share."""
    memory = psutil.Process(process).memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


def _spill_file(workload: Workload) -> SpillFile:
    return SpillFile(workload.scratch, len(schema_of(workload.model).stat_columns))


def _no_outcomes(workload: Workload) -> Outcomes:
    schema = schema_of(workload.model)
    return tallies.end_batch(tallies.new_tally(schema, workload.protocol), 0, schema, workload.protocol)


def _crashed_run(workload: Workload, journal: Journal, crash: Crash, seconds: float) -> Outcomes:
    """The row of a run that took its process with it, with the samples that it had given."""
    schema, tick = schema_of(workload.model), int(journal.tick[0])
    ending = signal.Signals(-crash.code).name if crash.code < 0 else f"exit status {crash.code}"
    if tick == IDLE:
        raise HenadError(f"a worker process ended with {ending} between two runs")
    tally = tallies.new_tally(schema, workload.protocol)
    tallies.begin_batch(tally, 1)
    spilled = _replay_samples(workload, journal, tally)
    timed_out, frames = journal.last_words()
    status = Status.TIMED_OUT if timed_out else Status.PANICKED
    tallies.make_room(tally, 1)
    compiled(loop.end_failed_run)(tally, 0, max(tick, 0), status)
    (tally.build_ms if tick == BUILDING else tally.wall_ms)[0] = seconds * 1e3
    journal.tick[0] = IDLE

    place = innermost_own(frames)
    note = panic_note(f"its process ended with {ending}", place, building=tick == BUILDING)
    if timed_out:
        note = f"{'init' if tick == BUILDING else 'a step'} did not return" + (f" ({place})" if place else "")
    return tallies.end_batch(tally, 1, schema, workload.protocol, {0: [note]}, spilled)


def _replay_samples(workload: Workload, journal: Journal, tally: tallies.Tally) -> list[SpilledPiece]:
    schema, file, spilled = schema_of(workload.model), _spill_file(workload), list[SpilledPiece]()
    rows = max(1, MOST_HELD_CELLS // (2 + len(schema.stat_columns)))
    tallies.begin_run(tally)
    for table in journal.samples():
        tallies.make_room(tally, len(table))
        samples = _Samples(
            ticks=table[:, 0].astype(np.int64), stats=table[:, 2:].copy(), derived=tallies.derived_columns(schema)
        )
        compiled(_tally_samples)(tally, samples)
        tally.population[0] = table[-1, 1]
        if tally.series_length >= rows:
            spilled.append(tallies.spill_series(tally, file))
    return spilled


class _Samples(Struct):
    ticks: Ints
    stats: FloatRows
    derived: tuple[tallies.Derived, ...]


@exported
def _tally_samples(tally: tallies.Tally, samples: _Samples) -> None:
    for row in range(len(samples.ticks)):
        tallies.derive(samples.stats[row], samples.derived)
        tallies.record_sample(tally, 0, samples.ticks[row], samples.stats[row])
