"""The processes of one lane of a `ProcessExecutor`: a worker that computes runs, and a supervisor that replaces it.

They are forked, so the worker runs the very model that was hashed, also one from a notebook. Only the supervisor is
forked from the main process, before any lane's thread starts. It has one thread, so it can safely fork again.
A worker that a run has changed retires, so that each run starts from the model as it was loaded.
"""

import faulthandler
import functools
import gc
import logging
import os
import select
import signal
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import NoReturn

import henad.kernels.plain  # noqa: F401 (or each worker would import it)
from henad.engine.batches import BATCH_LIMIT_S
from henad.engine.executor import Resources, Workload
from henad.engine.journal import IDLE, RETIRED, Journal
from henad.engine.runner import Runner
from henad.engine.sizing import cpu_layout, trial_seconds
from henad.errors import HenadError
from henad.kernels.shared_state import SharedState
from henad.kernels.table_piece import TablePiece
from henad.plan.records import Records
from henad.plan.runs import Outcomes, Runs
from henad.plan.series import Series

# Sending an outcome costs more than a trivial run, so short runs go in groups. A crash or a cancel loses the group in
# hand, which took at most this long, and has at most one run for so many that the worker has sent. A large batch
# is one group, since only a study whose runs have proved short gets one.
_GROUP_S, _SENT_PER_GROUPED, _LARGE_BATCH = 0.02, 16, 64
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


class Worker:
    """Made once for a lane. Each process that serves begins with a copy."""

    def __init__(self, workload: Workload, shared: SharedState, journal: Journal, connection: Connection) -> None:
        self.workload, self.shared, self.journal, self.connection = workload, shared, journal, connection
        model = journal.watching(workload.model, workload.protocol.timeout_s)
        self._runner = Runner(replace(workload, model=model), dropped=journal.dropped)
        self._first_run_s, self._sent, self._is_spent = 0.0, 0, False

    def serve(self) -> None:
        """Answers `Resources` with a layout, and a batch with its outcomes in turn. None ends the answers.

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
        deadline, done = time.monotonic() + BATCH_LIMIT_S, 0
        self.journal.process[0] = os.getpid()
        while done < len(runs):
            size = len(runs) if len(runs) >= _LARGE_BATCH else 1 + self._sent // _SENT_PER_GROUPED
            group = runs[done : done + (1 if self.workload.protocol.tables else size)]
            try:
                outcomes = self._runner.run(group, _GROUP_S, may_begin=functools.partial(self._begin_run, group, done))
            finally:
                self._end_run()
            if not len(outcomes):
                return False
            self._send(outcomes)
            self._sent, done = self._sent + len(outcomes), done + len(outcomes)
            if not self._is_fresh():
                return False
            if time.monotonic() > deadline:
                break
        return True

    def _begin_run(self, group: Runs, first: int, row: int) -> bool:
        if row:
            self._end_run()
            if not self._is_fresh():
                return False
        self.journal.begin(first + row)
        self.shared.generators.seed(int(group.seeds[row]))
        return True

    def _end_run(self) -> None:
        faulthandler.cancel_dump_traceback_later()
        self.journal.tick[0] = IDLE
        sys.stderr.flush()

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
        if self._is_spent or self.shared.look_s > self._first_run_s + _FORK_S:
            return False
        if name := self.shared.changed_variable():
            self.connection.send(Changed(name))
            self._is_spent = True
        return not self._is_spent


def supervise(new_worker: Callable[[], Worker], lifeline: int) -> NoReturn:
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
        worker = new_worker()  # here, so that the main process can fork the next lane meanwhile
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
