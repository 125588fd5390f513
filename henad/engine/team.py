"""Several threads on one run. The run's own thread posts each parallel pass, and helpers take parts of it.

Handing a pass over through Python costs tens of microseconds, as much as a step of a large grid, so the helpers wait
in compiled code.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator

import numpy as np

from henad.compiler import signals
from henad.compiler.exports import Failed, compiled
from henad.compiler.library.primitives import c_function
from henad.compiler.marks import exported, outlined
from henad.compiler.structs import Ints, Struct, atomically
from henad.engine.routines import call

UNCHECKED = True
# The others wait while a pass's last part is done, so long passes get small parts. Each part costs a claim, though.
FEWEST_PARTS_PER_THREAD, MOST_PARTS, JOBS_PER_PART = 4, 64, 8
# Words of the board, each on a cache line of its own. Part `i` has the word `CLAIMS + i * LINE`.
LINE = 16
POSTED, DONE, DISMISSED, FAILED, CLAIMS = (index * LINE for index in range(5))
SPINS_BEFORE_YIELD, SPINS_BEFORE_SLEEP = 4000, 8000
SLEEP_MICROSECONDS, SLEEPS_BETWEEN_SIGNALS = 50, 256


class Team(Struct):
    board: Ints
    threads: int
    parts: int
    signal_handler: int  # 0 unless the run's own thread is the main one
    # The addresses of the kernel's routine and state.
    work: int
    state: int
    # The pass in hand.
    tick: int
    stage: int
    jobs: int


@contextlib.contextmanager
def helpers(team: Team, threads: int, jobs: int, stop_kernel: Callable[[], None]) -> Iterator[None]:
    """Let `threads - 1` helpers share the passes that are made inside, of up to `jobs` jobs.

    After a failure, `stop_kernel` has to end the parts that are still under way.
    """
    serve_compiled = compiled(serve)

    def assist(member: int) -> None:
        try:
            serve_compiled(team, member)
        except Failed:
            team.board[FAILED] = 1

    team.parts = threads * max(FEWEST_PARTS_PER_THREAD, min(jobs // JOBS_PER_PART, MOST_PARTS) // threads)
    team.board = np.zeros(CLAIMS + team.parts * LINE, np.int64)
    team.signal_handler = signals.HANDLER if signals.is_main_thread() else 0
    assistants = []
    try:
        team.threads = threads
        for member in range(1, threads):
            (assistant := threading.Thread(target=assist, args=(member,), daemon=True)).start()
            assistants.append(assistant)
        yield
    except BaseException:
        stop_kernel()
        raise
    finally:
        team.board[DISMISSED] = 1
        for assistant in assistants:
            assistant.join()
        team.threads = 1


def run_pass(team: Team, tick: int, stage: int, jobs: int) -> None:
    if team.threads == 1 or jobs == 1:
        call(team.work, team.state, tick, stage, 0, jobs)
    else:
        share_pass(team, tick, stage, jobs)


@outlined
def share_pass(team: Team, tick: int, stage: int, jobs: int) -> None:
    team.tick, team.stage, team.jobs = tick, stage, jobs
    number = atomically("add", team.board, POSTED, 1) + 1
    take_parts(team, number, 0)
    spins = 0
    while atomically("load", team.board, DONE) < number * team.parts:
        if atomically("load", team.board, FAILED) or is_signalled(team, spins):
            raise Failed
        spins = pause(spins)


def is_signalled(team: Team, spins: int) -> bool:
    """A helper's part may never end, and only this thread can learn of Ctrl-C."""
    if spins <= SPINS_BEFORE_SLEEP or spins % SLEEPS_BETWEEN_SIGNALS or not team.signal_handler:
        return False
    return call(team.signal_handler, 0) != 0


@outlined
def take_parts(team: Team, number: int, member: int) -> None:
    """Do each part of pass `number` that nobody has claimed: first one's own, whose data is still in the cache."""
    board, parts = team.board, team.parts
    done, own = 0, member * parts // team.threads
    for offset in range(parts):
        part = own + offset if own + offset < parts else own + offset - parts
        claim = CLAIMS + part * LINE
        if atomically("load", board, claim) < number and atomically("max", board, claim, number) < number:
            first, stop = team.jobs * part // parts, team.jobs * (part + 1) // parts
            if first < stop:
                call(team.work, team.state, team.tick, team.stage, first, stop)
            done += 1
    if done:
        atomically("add", board, DONE, done)


def pause(spins: int) -> int:
    if spins > SPINS_BEFORE_SLEEP:
        c_function("usleep", None, SLEEP_MICROSECONDS)
    elif spins > SPINS_BEFORE_YIELD:
        c_function("sched_yield", None)
    return spins + 1


@exported
def serve(team: Team, member: int) -> None:
    served = spins = 0
    while not atomically("load", team.board, DISMISSED):
        number = atomically("load", team.board, POSTED)
        if number == served:
            spins = pause(spins)
        else:
            take_parts(team, number, member)
            served, spins = number, 0
