"""Several threads on one run. The run's own thread posts each parallel pass, and helpers take parts of it.

Each thread has a share of the jobs, the same in every tick, so its rows stay in its cache. It takes its share in parts
that shrink, and then what is left of the others'. Handing a pass over through Python costs as much as a step of a
large grid, so the helpers wait in compiled code.
"""

import contextlib
import threading
import weakref
from collections.abc import Iterator

import numpy as np

from henad.compiler import signals
from henad.compiler.exports import Failed, compiled
from henad.compiler.library.primitives import c_function
from henad.compiler.marks import exported, outlined
from henad.compiler.runtime.layout import FAILED, MOST_THREADS
from henad.compiler.structs import Ints, Struct, atomically
from henad.engine.routines import call

UNCHECKED = True
# With fewer jobs each, threads cost more than they save.
JOBS_PER_THREAD = 2
MOST_PARTS = 16  # of a share
# Words of the board, each on a cache line of its own. Thread `i` has the word `PARTS_LEFT + i * LINE`.
LINE = 16
PARTS_DONE, HAS_FAILED, THREADS, PARTS_LEFT = (index * LINE for index in range(4))
SPINS_BEFORE_YIELD, SPINS_BEFORE_SLEEP = 4000, 8000
SLEEP_MICROSECONDS, SLEEPS_BETWEEN_SIGNALS = 50, 256
# Starting a thread takes as long as a tick, so a helper waits about a tenth of a second for the next call.
SPINS_BEFORE_LEAVING = SPINS_BEFORE_SLEEP + 1000
DISMISSED = -1  # in place of the number of threads


class Team(Struct):
    board: Ints
    threads: int
    signal_handler: int  # 0 unless the run's own thread is the main one
    state: int
    # The pass in hand: the address of a routine like `work`, and what it takes.
    routine: int
    tick: int
    stage: int
    jobs: int
    shares: int
    parts: int  # of each share


class Helpers:
    """The threads that serve one team."""

    def __init__(self, team: Team) -> None:
        team.board = np.zeros(PARTS_LEFT + MOST_THREADS * LINE, np.int64)
        self._team, self._threads, self._lock = team, dict[int, threading.Thread](), threading.Lock()
        weakref.finalize(self, team.board.__setitem__, THREADS, DISMISSED)

    @property
    def have_failed(self) -> bool:
        """The kernel then has to be stopped, since a pass ends only once all its parts have."""
        return bool(self._team.board[HAS_FAILED])

    @contextlib.contextmanager
    def at_work(self, threads: int) -> Iterator[None]:
        """Let `threads - 1` helpers share the passes that are made inside."""
        team = self._team
        team.signal_handler = signals.HANDLER if signals.is_main_thread() else 0
        try:
            with self._lock:
                team.threads = team.board[THREADS] = threads
                for member in range(1, threads):
                    if member not in self._threads or not self._threads[member].is_alive():
                        self._start(member)
            yield
            team.board[THREADS] = 1
        except BaseException:
            team.board[THREADS] = DISMISSED
            for thread in list(self._threads.values()):
                thread.join()
            raise
        finally:
            team.threads, team.board[HAS_FAILED] = 1, 0

    def _start(self, member: int) -> None:
        team, threads, lock, serve_compiled = self._team, self._threads, self._lock, compiled(serve)

        def assist() -> None:
            while True:
                serve_compiled(team, member)
                with lock:
                    if member >= team.board[THREADS]:
                        del threads[member]
                        return

        threads[member] = threading.Thread(target=assist, name="helper", daemon=True)
        try:
            threads[member].start()
        except RuntimeError:  # the process may have no more. The others take this one's share
            del threads[member]


def run_pass(team: Team, routine: int, tick: int, stage: int, jobs: int) -> None:
    if team.threads == 1 or jobs < 2 * JOBS_PER_THREAD:
        call(routine, team.state, tick, stage, 0, jobs, 0)
    else:
        share_pass(team, routine, tick, stage, jobs)


@exported
def fork(team: Team, routine: int, argument: int, jobs: int) -> None:
    """What a kernel calls to have a pass made in the middle of one of its routines.

    The routine gets the argument in place of a stage.
    """
    run_pass(team, routine, 0, argument, jobs)


@outlined
def share_pass(team: Team, routine: int, tick: int, stage: int, jobs: int) -> None:
    board, shares = team.board, min(team.threads, jobs // JOBS_PER_THREAD)
    parts = min(MOST_PARTS, jobs // shares)
    team.routine, team.tick, team.stage, team.jobs, team.shares, team.parts = routine, tick, stage, jobs, shares, parts
    atomically("store", board, PARTS_DONE, 0)
    for member in range(shares):
        atomically("store", board, PARTS_LEFT + member * LINE, parts)
    take_parts(team, 0)
    spins = 0
    while atomically("load", board, PARTS_DONE) < shares * parts:
        if is_signalled(team, spins):
            atomically("store", board, HAS_FAILED, 1)
        spins = pause(spins)
    if atomically("load", board, HAS_FAILED):
        raise Failed


def is_signalled(team: Team, spins: int) -> bool:
    """A helper's part may never end, and only this thread can learn of Ctrl-C."""
    if spins <= SPINS_BEFORE_SLEEP or spins % SLEEPS_BETWEEN_SIGNALS or not team.signal_handler:
        return False
    return call(team.signal_handler, 0) != 0


@outlined
def take_parts(team: Team, member: int) -> None:
    """A thread may come so late that the next pass is posted. So it reads what to do only once it has a part."""
    board, shares, done = team.board, team.shares, 0
    for offset in range(shares):
        owner = (member + offset) % shares
        while atomically("load", board, PARTS_LEFT + owner * LINE) > 0:
            left = atomically("add", board, PARTS_LEFT + owner * LINE, -1)
            if left > 0:
                do_part(team, member, boundary(team, owner, left), boundary(team, owner, left - 1))
                done += 1
    if done:
        atomically("add", board, PARTS_DONE, done)


def boundary(team: Team, owner: int, parts_left: int) -> int:
    """The first job of a share's last parts. All wait for the very last, so those are the shortest."""
    first, stop = team.jobs * owner // team.shares, team.jobs * (owner + 1) // team.shares
    return stop - parts_left - (stop - first - team.parts) * parts_left * parts_left // (team.parts * team.parts)


def do_part(team: Team, member: int, first: int, stop: int) -> None:
    if atomically("load", team.board, HAS_FAILED):
        return
    if c_function("", int, team.routine, team.state, team.tick, team.stage, first, stop, member) == FAILED:
        atomically("store", team.board, HAS_FAILED, 1)


def pause(spins: int) -> int:
    if spins > SPINS_BEFORE_SLEEP:
        c_function("usleep", None, SLEEP_MICROSECONDS)
    elif spins > SPINS_BEFORE_YIELD:
        c_function("sched_yield", None)
    return spins + 1


@exported
def serve(team: Team, member: int) -> None:
    board, spins = team.board, 0
    while (threads := atomically("load", board, THREADS)) != DISMISSED:
        if atomically("load", board, PARTS_LEFT + member * LINE) > 0:
            take_parts(team, member)
            spins = 0
        elif member >= threads and spins > SPINS_BEFORE_LEAVING:
            return
        else:
            spins = pause(spins)
