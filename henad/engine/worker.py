"""The processes of one lane of a `ProcessExecutor`: a worker that computes runs, and a supervisor that replaces it.

They are forked, so the worker runs the very model that was hashed, also one from a notebook. Only the supervisor is
forked from the main process, before any lane's thread starts. It has one thread, so it can safely fork again.
A worker that a run has changed retires, so that each run starts from the model as it was loaded.
"""

import faulthandler
import gc
import logging
import mmap
import os
import re
import select
import signal
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import IO, Any, NoReturn

import numpy as np

import henad.kernels.plain  # noqa: F401 (or each worker would import it)
from henad.compiler.exports import compiled
from henad.engine import loop
from henad.engine.batches import BATCH_LIMIT_S
from henad.engine.executor import Resources, Workload
from henad.engine.runner import Runner
from henad.engine.sizing import cpu_layout, trial_seconds
from henad.errors import HenadError
from henad.kernels.kernel import Kernel
from henad.kernels.opening import open_kernel
from henad.kernels.shared_state import SharedState
from henad.kernels.table_piece import TablePiece
from henad.model.base import Build, Model, schema_of
from henad.plan.records import Records
from henad.plan.runs import Outcomes, Runs
from henad.plan.series import Series

# The journal's tick while the model is being built, between runs, and when the worker asks to be replaced.
BUILDING, IDLE, RETIRED = -1, -2, -3
# The run loop sees a timeout only between steps. This much later, the worker is ended.
_OVERTIME_S = 1.0
_FORK_S = 0.01
# From outside, as when memory runs out. Any other end is the model's doing.
KILLS = (-signal.SIGKILL, -signal.SIGTERM)


@dataclass(frozen=True)
class Crash:
    """The worker has ended with this exit code, which is minus the signal if one ended it."""

    code: int


@dataclass(frozen=True)
class Changed:
    """The worker retires, because a run has changed this variable."""

    name: str


@dataclass(frozen=True)
class RecordedRows:
    """Some rows of a table, for the outcome that follows."""

    table: int
    piece: TablePiece


class Retire:
    """Asks the worker to make way for a new one, which frees its memory. There is no answer."""


class Journal:
    """What the run in hand has done so far, kept where it outlives the worker.

    Attributes:
        process: The worker's id, or 0 while it holds no run's memory.
        dropped: Set by the main process, to end the batch in hand.
    """

    def __init__(self) -> None:
        self.tick, self.process, self.dropped = (np.frombuffer(mmap.mmap(-1, 8), np.int64) for _ in range(3))
        self.tick[0] = IDLE
        files = (tempfile.TemporaryFile("w+b", buffering=0) for _ in range(3))  # noqa: SIM115
        # Python writes a stack to one of these as the worker ends, so the file tells the cause.
        self.samples, self.stack_at_crash, self.stack_at_timeout = files

    def begin(self) -> None:
        self.tick[0] = BUILDING
        _empty(self.samples)

    def close(self) -> None:
        for file in (self.samples, self.stack_at_crash, self.stack_at_timeout):
            file.close()

    def forget_last_words(self) -> None:
        """Only once the main process asks for more, since by then it has read them."""
        _empty(self.stack_at_crash)
        _empty(self.stack_at_timeout)

    def last_words(self) -> tuple[bool, list[tuple[str, int]]]:
        """Whether a worker that has ended ran out of time, and the files and lines of its run, outermost first."""
        is_overdue = self.stack_at_timeout.seek(0, os.SEEK_END) > 0
        file = self.stack_at_timeout if is_overdue else self.stack_at_crash
        file.seek(0)
        # The run's own thread comes last. From Python 3.14 on, the C stack follows.
        stack = (
            file.read().decode(errors="replace").partition("C stack trace")[0].rpartition("most recent call first")[2]
        )
        # The frames below the first of the engine's are those of the process forked.
        frames = re.findall(r'File "(.*)", line (\d+)', stack.split("/lane.py")[0])
        return is_overdue, [(name, int(line)) for name, line in reversed(frames)]

    def end_worker_after(self, seconds: float | None) -> None:
        """In place of any earlier limit. Its thread needs no GIL, so it also ends a model that is stuck in C."""
        if seconds is not None:
            faulthandler.dump_traceback_later(min(seconds + _OVERTIME_S, 1e9), file=self.stack_at_timeout, exit=True)

    def watching(self, model: type[Model], timeout_s: float | None) -> type[Model]:
        """`model`, writing its ticks and its samples here. A sample is its tick, the population and the stats."""

        def kernel(cls: type, values: np.ndarray, build: Build) -> Kernel:
            made = open_kernel(model, values, build)
            plain, stats = made.routines, made.stats

            def init(seed: int, seeded: int) -> None:
                self.end_worker_after(timeout_s)
                plain.init(seed, seeded)
                self.tick[0] = 0
                self.end_worker_after(timeout_s)

            def step(tick: int, stage: int) -> Any:
                jobs = plain.step(tick, stage)
                self.tick[0] = tick if jobs else tick + 1
                return jobs

            def sample(tick: int) -> Any:
                population = plain.sample(tick)
                self.samples.write(np.array([tick, population], np.float64).tobytes() + stats.tobytes())
                return population

            made.routines = plain._replace(init=init, step=step, sample=sample)
            return made

        members = {"_rule_kernel_": classmethod(kernel), "_schema_": schema_of(model), "size_params": model.size_params}
        return type("Watched", (Model,), {**members, "__module__": __name__})


def _empty(file: IO[bytes]) -> None:
    file.seek(0)
    file.truncate()


class Worker:
    """Made once for a lane. Each process that serves begins with a copy."""

    def __init__(self, workload: Workload, shared: SharedState, journal: Journal, connection: Connection) -> None:
        self.workload, self.shared, self.journal, self.connection = workload, shared, journal, connection
        model = journal.watching(workload.model, workload.protocol.timeout_s)
        self._runner = Runner(replace(workload, model=model), dropped=journal.dropped)
        compiled(loop.run_batch)  # or each process would load it
        self._first_run_s = 0.0

    def serve(self) -> None:
        """Answers `Resources` with a layout, and a batch with each run's outcome in turn. None ends the answers.

        A long series or log comes in pieces, ahead of its outcome.
        """
        faulthandler.enable(self.journal.stack_at_crash, all_threads=False)
        if self.workload.inputs:
            self.workload.inputs.listen()
        is_fresh = True
        while is_fresh:
            request: Runs | Resources | Retire = self.connection.recv()
            if isinstance(request, Retire):
                break
            self.journal.forget_last_words()
            try:
                is_fresh = self._size(request) if isinstance(request, Resources) else self._compute(request)
            except (HenadError, OSError) as error:
                self.connection.send(error)
            else:
                self.connection.send(None)
        self.journal.tick[0] = RETIRED

    def _size(self, resources: Resources) -> bool:
        self.journal.end_worker_after((len(self.workload.sizes) + 1) * trial_seconds(self.workload))
        try:
            layout = cpu_layout(self.workload, resources, in_processes=True)
        finally:
            faulthandler.cancel_dump_traceback_later()
        self.connection.send(layout)
        return self.shared.changed_variable() is None

    def _compute(self, runs: Runs) -> bool:
        deadline = time.monotonic() + BATCH_LIMIT_S
        self.journal.process[0] = os.getpid()
        for row in range(len(runs)):
            self.journal.begin()
            self.shared.seed(int(runs.seeds[row]))
            try:
                outcome = self._runner.run(runs[row : row + 1], BATCH_LIMIT_S)
            finally:
                faulthandler.cancel_dump_traceback_later()
            self.journal.tick[0] = IDLE
            sys.stderr.flush()
            if not len(outcome):
                return False
            self._send(outcome)
            if not self._is_fresh():
                return False
            if time.monotonic() > deadline:
                break
        return True

    def _send(self, outcome: Outcomes) -> None:
        if outcome.series.is_spilled:
            for piece in outcome.series.pieces():
                self.connection.send(piece)
            outcome = replace(outcome, series=Series([]))
        if outcome.records.is_spilled:
            for table, rows in enumerate(outcome.records.tables):
                for part in rows.pieces():
                    self.connection.send(RecordedRows(table, part))
            outcome = replace(outcome, records=Records.empty(1, len(outcome.records.tables)))
        self.connection.send(outcome)

    def _is_fresh(self) -> bool:
        """A look at large data can cost more than a new worker, which also repeats what a first run prepares."""
        self._first_run_s = self._first_run_s or time.process_time()  # which starts from 0 at a fork
        if self.shared.look_s > self._first_run_s + _FORK_S:
            return False
        if name := self.shared.changed_variable():
            self.connection.send(Changed(name))
        return name is None


def supervise(worker: Worker, lifeline: int) -> NoReturn:
    """`lifeline` becomes readable when the main process ends."""
    try:
        os.setpgid(0, 0)  # so that one signal ends the lane and whatever its model has started
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        # Standard output may be carrying JSON.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        logging.getLogger("henad").handlers.clear()  # another thread may have held their locks at the fork
        gc.freeze()  # or a worker's collections copy every page of this process
        while (code := _run_worker(worker, lifeline)) is not None:
            worker.journal.process[0] = 0
            if code in KILLS:
                os._exit(-code)  # a message may be half sent, so the main process is told by the exit status
            if worker.journal.tick[0] == RETIRED:
                worker.journal.tick[0] = IDLE
            else:
                worker.connection.send(Crash(code))
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)


def _run_worker(worker: Worker, lifeline: int) -> int | None:
    """The worker's exit code, or None if the main process ended first."""
    ended, alive = os.pipe()
    if (process := os.fork()) == 0:
        try:
            worker.serve()
        except (EOFError, ConnectionError):
            pass
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    os.close(alive)
    try:
        # The timeout is for a worker whose own children hold the pipe open.
        while lifeline not in select.select([lifeline, ended], [], [], 0.5)[0]:
            found, status = os.waitpid(process, os.WNOHANG)
            if found:
                return os.waitstatus_to_exitcode(status)
        return None
    finally:
        os.close(ended)
