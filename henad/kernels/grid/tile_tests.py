"""Makes the tests that a stage has left for the cells of a tile on bit planes.

Nearly all the time goes into the draws. So the cells that draw are listed first, and then draw with every lane in use.
"""

from typing import Any, NamedTuple

import numpy as np

from henad.compiler.library.primitives import address_of, buffer_at, call_generated, operation, stack_buffer
from henad.compiler.marks import outlined
from henad.kernels.grid.bit_lists import (
    ALL_BITS,
    CAPACITY,
    LIST_WORDS,
    WORD_BITS,
    append_bits,
    list_bits,
    low_bits,
    popcount,
)
from henad.kernels.grid.plane_codes import FIRST_MASK, OCCUPANCY, OUTCOMES, SLOT_WORDS

UNCHECKED = True
_DENSE = 40  # cells in each row, from where it costs less to test them all


class Tile(NamedTuple):
    top: int
    left: int
    rows: int


def _slot(scratch: int, number: int) -> Any:
    return buffer_at(scratch + 8 * SLOT_WORDS * number, int)


def make_tests(world: Any, group: Any, tile: Tile, scratch: int) -> bool:
    """Sets the outcome of each cell that passes. Returns whether any cell had a test to make."""
    cells, answers, has_tested = address_of(stack_buffer(int, LIST_WORDS)), stack_buffer(int, SLOT_WORDS), False
    for test in range(group.first, group.stop):
        occupied = _slot(scratch, OCCUPANCY)[test] & low_bits(tile.rows)
        if not occupied:
            continue
        mask, outcomes, has_tested = _slot(scratch, FIRST_MASK + test), _slot(scratch, OUTCOMES), True
        count = _list_if_sparse(cells, mask, occupied, tile.rows) if group.draws else 0
        listed = cells if count else address_of(ALL_BITS._data)
        call_generated(
            group.run,
            listed,
            listed + CAPACITY,
            address_of(answers),
            count or tile.rows * WORD_BITS,
            tile.top,
            tile.left,
            world.width,
            world.key,
            group.first_entry + (test - group.first) * group.entries,
        )
        _note_answers(outcomes, mask, tile.rows, answers, cells, count)
    return has_tested


@outlined
def _list_if_sparse(cells: int, mask: Any, occupied: int, rows: int) -> int:
    if occupied == low_bits(rows):
        count = 0
        for row in range(rows):
            count += popcount(mask[row])
        if count >= _DENSE * rows:
            return 0
    return list_bits(cells, mask, occupied)


@outlined
def _note_answers(outcomes: Any, mask: Any, rows: int, answers: Any, cells: int, count: int) -> None:
    """Without a `count`, the answers are for all the tile's cells. Otherwise only the rarer kind is handled singly."""
    if not count:
        for row in range(rows):
            outcomes[row] |= answers[row] & mask[row]
        return
    words, passes = (count + WORD_BITS - 1) >> 6, 0
    last = low_bits(count - (words - 1) * WORD_BITS)
    answers[words - 1] &= last
    for word in range(words):
        passes += popcount(answers[word])
    usual = -int(2 * passes > count)
    if usual:
        answers[words - 1] |= ~last
        for row in range(rows):
            outcomes[row] |= mask[row]
    rare, length = address_of(stack_buffer(int, LIST_WORDS)), 0
    for word in range(words):
        length = append_bits(rare, length, answers[word] ^ usual, word)
    for place in range(length):
        index = _byte(rare, place) * WORD_BITS + _byte(rare, CAPACITY + place)
        outcomes[_byte(cells, index)] ^= operation("shl", 1, _byte(cells, CAPACITY + index))


def _byte(address: int, index: int) -> int:
    return int(buffer_at(address, np.uint8)[index])
