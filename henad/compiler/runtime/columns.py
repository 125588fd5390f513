"""Copies a column, on all the run's threads if it is long. This code is only ever compiled."""

import numpy as np

from henad.compiler.library.primitives import address_of, buffer_at, c_function, machine, peek, poke, stack_buffer
from henad.compiler.marks import shared
from henad.compiler.runtime import layout as at

UNCHECKED = True
_ROWS_PER_JOB = 4096
_FEWEST_SHARED_BYTES = 128 * 1024
_TARGET, _SOURCE, _ROWS, _HAS_LOST = range(4)  # the words of a request


@shared
def copy_column(target: int, source: int, rows: int) -> int:
    """By their words in the state. Ints can be copied into bytes, and the result is then whether one did not fit."""
    state, request = machine("state"), address_of(stack_buffer(int, 4))
    for word, value in enumerate((peek(state, target), peek(state, source), rows, 0)):
        poke(request, word, value)
    jobs = (rows + _ROWS_PER_JOB - 1) // _ROWS_PER_JOB
    if peek(state, at.TEAM) and rows * _item_bytes(peek(state, source)) >= _FEWEST_SHARED_BYTES:
        c_function("", int, peek(state, at.FORK), peek(state, at.TEAM), peek(state, at.COPY_ROWS), request, jobs)
    else:
        copy_rows(request, 0, jobs)
    return peek(request, _HAS_LOST)


def _item_bytes(column: int) -> int:
    return peek(column, at.NEXT)


@shared
def copy_rows(request: int, first_job: int, stop_job: int) -> int:
    """A parallel routine, which needs no context."""
    target, source = peek(request, _TARGET), peek(request, _SOURCE)
    first, stop, size = (
        first_job * _ROWS_PER_JOB,
        min(stop_job * _ROWS_PER_JOB, peek(request, _ROWS)),
        _item_bytes(source),
    )
    if _item_bytes(target) == size:
        c_function("memcpy", int, target + first * size, source + first * size, (stop - first) * size)
        return 0
    narrow, wide, lost = buffer_at(target, np.int8), buffer_at(source, int), 0
    for row in range(first, stop):
        narrow[row] = np.int8(wide[row])
        lost |= int(narrow[row]) ^ wide[row]
    if lost:
        poke(request, _HAS_LOST, 1)
    return 0
