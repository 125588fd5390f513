"""Several threads on one run. The run's own thread posts each parallel pass, and helpers take parts of it.

Handing a pass over through Python costs tens of microseconds, as much as a step of a large grid, so the helpers wait
in compiled code.
"""

import contextlib
import threading
from collections.abc import Iterator

import numpy as np

from henad.jit import compiled
from henad.jit.helpers import helper, inlined
from henad.jit.record import Record
from henad.jit.routine import call, original_error
from henad.jit.system import atomic_add, atomic_load, atomic_max, sched_yield, usleep

# The others wait while a pass's last part is done, so long passes get small parts. Each part costs a claim, though.
FEWEST_PARTS_PER_THREAD, MOST_PARTS, JOBS_PER_PART = 4, 64, 8
# Words of the board, each on a cache line of its own. Part `i` has the word `CLAIMS + i * LINE`.
LINE = 16
POSTED, DONE, DISMISSED, FAILED, CLAIMS = (index * LINE for index in range(5))
SPINS_BEFORE_YIELD, SPINS_BEFORE_SLEEP = 4000, 8000


class HelperFailed(Exception):
    """A helper's part raised. The helper holds the exception."""


def new_team() -> Record:
    """`work` and `state` are the addresses of the kernel's routine and record."""
    return Record(board=np.zeros(CLAIMS, np.int64), threads=1, parts=0, work=0, state=0, tick=0, stage=0, jobs=0)


@contextlib.contextmanager
def helpers(team: Record, threads: int, jobs: int = 0) -> Iterator[None]:
    """Let `threads - 1` helpers share the passes that are made inside, of up to `jobs` jobs.

    Raises what the kernel raised.
    """
    errors: list[BaseException] = []

    def assist(member: int) -> None:
        try:
            serve(team, member)
        except Exception as error:
            errors.append(original_error(error))
            team.board[FAILED] = 1

    if threads > 1:
        team.parts = threads * max(FEWEST_PARTS_PER_THREAD, min(jobs // JOBS_PER_PART, MOST_PARTS) // threads)
        team.board = np.zeros(CLAIMS + team.parts * LINE, np.int64)
        team.board[DISMISSED] = 1
        serve(team, 0)  # returns at once, but has the code ready before a helper needs it
        team.board[DISMISSED] = 0
    team.threads = threads
    assistants = [threading.Thread(target=assist, args=(member,), daemon=True) for member in range(1, threads)]
    for assistant in assistants:
        assistant.start()
    try:
        yield
    except HelperFailed:
        raise errors[0] from None
    except Exception as error:
        raise original_error(error) from None
    finally:
        team.board[DISMISSED] = 1
        for assistant in assistants:
            assistant.join()


@inlined
def run_pass(team: Record, tick: int, stage: int, jobs: int) -> None:
    if team.threads == 1 or jobs == 1:
        call(team.work, (team.state, tick, stage, 0, jobs))
    else:
        share_pass(team, tick, stage, jobs)


@helper
def share_pass(team: Record, tick: int, stage: int, jobs: int) -> None:
    board = team.board
    team.tick, team.stage, team.jobs = tick, stage, jobs
    number = atomic_add(board, POSTED, 1) + 1
    take_parts(team, number, 0)
    spins = 0
    while atomic_load(board, DONE) < number * team.parts:
        if atomic_load(board, FAILED):
            raise HelperFailed
        spins = pause(spins)


@helper
def take_parts(team: Record, number: int, member: int) -> None:
    """Do each part of pass `number` that nobody has claimed: first one's own, whose data is still in the cache."""
    board, parts = team.board, team.parts
    done, own = 0, member * parts // team.threads
    for offset in range(parts):
        part = own + offset if own + offset < parts else own + offset - parts
        claim = CLAIMS + part * LINE
        if atomic_load(board, claim) < number and atomic_max(board, claim, number) < number:
            first, stop = team.jobs * part // parts, team.jobs * (part + 1) // parts
            if first < stop:
                call(team.work, (team.state, team.tick, team.stage, first, stop))
            done += 1
    if done:
        atomic_add(board, DONE, done)


@inlined
def pause(spins: int) -> int:
    if spins > SPINS_BEFORE_SLEEP:
        usleep(np.uint32(50))
    elif spins > SPINS_BEFORE_YIELD:
        sched_yield()
    return spins + 1


@compiled
def serve(team: Record, member: int) -> None:
    served = spins = 0
    while not atomic_load(team.board, DISMISSED):
        number = atomic_load(team.board, POSTED)
        if number == served:
            spins = pause(spins)
        else:
            take_parts(team, number, member)
            served, spins = number, 0
