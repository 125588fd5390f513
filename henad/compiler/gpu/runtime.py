"""What stands in on a GPU for the C library, and for some of `runtime/`. This code is only ever compiled.

`c_function` calls a function of `machine.wgsl` here.
"""

from typing import Any

import numpy as np

from henad.compiler.gpu import words
from henad.compiler.library.primitives import buffer_at, c_function, cast, machine, operation, peek, poke, select
from henad.compiler.marks import outlined, rare
from henad.compiler.runtime import calls, heap
from henad.compiler.runtime import layout as at

UNCHECKED = True
_SMALL_BITS = 9  # the collector keeps smaller objects on lists of its own, and never frees them
_WIDE_SIGN = -(2**127)
_CLASS_SHIFT, _CONTEXT_BITS = 32, 2**32 - 1


def block_class(size: int) -> int:
    """Two for each power of two. 0 is for a small block."""
    bits = (size - 1).bit_length()
    return 2 * (bits - _SMALL_BITS) - (size <= 3 << bits >> 2) if bits > _SMALL_BITS else 0


def block_bytes(size: int) -> int:
    kind = block_class(size)
    return (4 - (kind & 1)) << (_SMALL_BITS + (kind + 1 >> 1) - 2) if kind else size + 7 & -8


def block_header(size: int, context: int) -> int:
    """The word before a block."""
    return block_class(size) << _CLASS_SHIFT | context


@rare
def calloc(size: int, count: int) -> int:
    """Without room it ends the run, which the host then repeats with more. No `except` may see that."""
    state, context, kind = machine("state"), machine("context"), block_class(size)
    block = peek(context, words.FREE_BLOCKS + kind) if 0 < kind < words.BLOCK_CLASSES else 0
    if block:
        poke(context, words.FREE_BLOCKS + kind, peek(block, 0))
        memset(block, 0, size)
        return block
    needed, room = block_bytes(size) + 8, peek(state, at.HEAP_BYTES)
    taken = c_function("take_from_heap", int, needed) if needed <= room else room
    if taken + needed > room:
        c_function("halt", None, at.OUT_OF_MEMORY)
    block = peek(state, at.HEAP_START) + taken + 8
    poke(block, -1, block_header(size, context))
    return block


def free(block: int) -> None:
    """To the context that took it, which would otherwise take ever more."""
    header = peek(block, -1) if block else 0
    if kind := header >> _CLASS_SHIFT:
        poke(block, 0, peek(header & _CONTEXT_BITS, words.FREE_BLOCKS + kind))
        poke(header & _CONTEXT_BITS, words.FREE_BLOCKS + kind, block)


@rare
def realloc(block: int, size: int) -> int:
    """Only the collector's tables grow so, and each to more than twice its size."""
    larger = calloc(size, 1)
    if block:
        memcpy(larger, block, size >> 1 & -8)
    free(block)
    return larger


def memset(start: int, value: int, size: int) -> int:
    """Clears whole words, or halves of them."""
    for place in range(size + 3 >> 2):
        buffer_at(0, np.int32)[(start >> 2) + place] = np.int32(0)
    return start


def memcpy(target: int, source: int, size: int) -> int:
    for word in range(size + 7 >> 3):
        poke(target, word, peek(source, word))
    return target


def clear(start: int, size: int) -> None:
    memset(start, 0, size)


@outlined
def move(target: int, source: int, size: int) -> None:
    shift = 0 if (target | source | size) & 3 else 2
    for done in range(size >> shift):
        place = (done if target < source else (size >> shift) - 1 - done) << shift
        if shift:
            buffer_at(0, np.int32)[target + place >> 2] = buffer_at(0, np.int32)[source + place >> 2]
        else:
            buffer_at(0, np.int8)[target + place] = buffer_at(0, np.int8)[source + place]


@rare
def resize_columns(first: int, stop: int, rows: int) -> int:
    """A column never moves. It has its room in bytes in place of a stamp."""
    for column in range(first, stop):
        address = peek(machine("state"), at.COLUMNS + column)
        old_size, size = heap.size_of(address), min(rows, 2**32 - 1) * peek(address, at.NEXT)
        if size > peek(address, at.STAMP):
            c_function("set_mail", None, words.OUTGROWN, column + 1 << 32 | min(rows, 2**32 - 1))
            c_function("halt", None, at.OUT_OF_MEMORY)
        memset(address + old_size, 0, size - old_size)
        poke(address, at.SIZE, size)
    return 1


def call_interpreter(call: int, values: int) -> int:
    """It is as if Python had raised."""
    return 1


def must_stop() -> int:
    return 0


def fork(routine: int, argument: int, jobs: int, totals: int) -> int:
    """If a thread fails, so does the run."""
    c_function("start_threads", None, routine, argument, jobs)
    while c_function("threads_are_busy", int):
        pass
    for total in range(totals):
        poke(machine("context"), at.TOTALS + total, c_function("take_total", int, total))
    calls.after_parallel_calls()
    return 0


def room_for_terms(size: int) -> int:
    """It is kept for the next loop."""
    if size > c_function("mail", int, words.TERMS) >> 32:
        free(place_of_terms(0))
        c_function("set_mail", None, words.TERMS, block_bytes(size) << 32 | calloc(size, 1))
    return place_of_terms(0)


def place_of_terms(size: int) -> int:
    """In place of that, for the threads of a pass."""
    return int(c_function("mail", int, words.TERMS) & 2**32 - 1)


def pass_on_threads(jobs: int) -> None:
    calls.fork(0, 0, jobs, 0)


def pass_on_one_thread(jobs: int) -> None:
    c_function("switch_context", None, calls.enter(0))
    c_function("work", None, 0, 0, 0, jobs)
    calls.leave(0, 0, 0)
    c_function("switch_context", None, calls.sequential_context())


def take_jobs_in_turn() -> None:
    """For a thread of a pass. Its neighbours take the next rows, so they read memory together."""
    job, jobs = c_function("thread_number", int), c_function("job_count", int)
    argument, threads = c_function("forked_argument", int), c_function("thread_count", int)
    while job < jobs:
        c_function("begin_job", None, job)
        c_function("forked", None, 0, argument, job, job + 1)
        job += threads


def take_stretch_of_jobs() -> None:
    """In place of that, where the pass allocates. A thread's collector has to know the rows that it has assigned."""
    thread, jobs = c_function("thread_number", int), c_function("job_count", int)
    threads = c_function("thread_count", int)
    share = operation("udiv", jobs + threads - 1, threads)
    if thread * share < jobs:
        c_function("begin_job", None, thread)
        c_function("switch_context", None, calls.enter(thread))
        argument = c_function("forked_argument", int)
        c_function("forked", None, 0, argument, thread * share, min(jobs, (thread + 1) * share))
        calls.leave(0, 0, 0)


def tabulated(function: int, first: int, second: int) -> int:
    """The bits of a maths function's value, as the host works it out. The thread waits for any that it lacks."""
    mixed = (first * 0x2545F4914F6CDD1D + second + function) * 0x5851F42D4C957F2D
    entry = start = (mixed ^ mixed >> 32) * 0x2545F4914F6CDD1D >> 40 & words.TABLE_ENTRIES - 1
    while True:
        held = c_function("table_word", int, entry, 0)
        is_alike = (c_function("table_word", int, entry, 1) == first) & (
            c_function("table_word", int, entry, 2) == second
        )
        if (held == function) & is_alike:
            return int(c_function("table_word", int, entry, 3))
        if not held:
            c_function("ask_host", None, function, start, first, second)
        entry = entry + 1 & words.TABLE_ENTRIES - 1 if held else start


@rare
def udiv(low: int, high: int, divisor_low: int, divisor_high: int) -> Any:
    """The quotient and the remainder of 128 bits."""
    rest, divisor, quotient = _wide(low, high), _wide(divisor_low, divisor_high), cast(0, "wide")
    for shift in range(cast(operation("ctlz", divisor) - operation("ctlz", rest), int), -1, -1):
        fits = operation("lshr", rest, shift) ^ _WIDE_SIGN >= divisor ^ _WIDE_SIGN
        rest, quotient = rest - select(fits, operation("shl", divisor, shift), 0), operation("shl", quotient, 1) | fits
    return quotient, rest


def sdiv(low: int, high: int, divisor_low: int, divisor_high: int) -> Any:
    dividend, divisor = _wide(low, high), _wide(divisor_low, divisor_high)
    quotient, rest = udiv(*_halves(_negated(dividend, high < 0)), *_halves(_negated(divisor, divisor_high < 0)))
    return _negated(quotient, high ^ divisor_high < 0), _negated(rest, high < 0)


def _negated(number: Any, wanted: bool) -> Any:
    return select(wanted, operation("sub", cast(0, "wide"), number), number)


def _wide(low: int, high: int) -> Any:
    return operation("shl", cast(high, "wide"), 64) | cast(cast(low, np.uint64), "wide")


def _halves(number: Any) -> tuple[int, int]:
    return cast(number, int), cast(operation("lshr", number, 64), int)
