"""A stable sort."""

from typing import Any

import numpy as np

from henad.compiler.ir import Limit
from henad.compiler.library.builtins import is_same
from henad.compiler.library.primitives import for_gpu, new_buffer
from henad.compiler.marks import outlined

UNCHECKED = True
_RUN, _FEWEST_COUNTED = 8, 64
_SETS_HAVE_NO_ORDER = Limit("sets cannot be sorted, since < means a subset; give a key, such as key=len")


@outlined
def stable_order(keys: Any, reverse: bool) -> Any:
    """A buffer with the place of each item in turn: runs sorted by insertion, then merged."""
    count = len(keys)
    for key in keys:
        if isinstance(key, float | tuple | list):
            is_same(key, key)  # it fails at a NaN, whose place would depend on the way of sorting
        elif isinstance(key, set | frozenset):
            raise TypeError(_SETS_HAVE_NO_ORDER)
    order = new_buffer(np.int32, count)
    if not for_gpu() and count >= _FEWEST_COUNTED and _is_ordered_by_counting(keys, reverse, order):
        return order
    for start in range(0, count, _RUN):
        for unsorted in range(start, min(start + _RUN, count)):
            place = unsorted
            while place > start and _comes_first(keys, unsorted, order[place - 1], reverse):
                order[place] = order[place - 1]
                place -= 1
            order[place] = unsorted
    merged, width = new_buffer(np.int32, count) if count > _RUN else order, _RUN
    while width < count:
        for start in range(0, count, 2 * width):
            middle, stop = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for place in range(start, stop):
                takes_right = left == middle or (
                    right < stop and _comes_first(keys, order[right], order[left], reverse)
                )
                merged[place] = order[right if takes_right else left]
                left, right = left + (not takes_right), right + takes_right
        order, merged, width = merged, order, 2 * width
    return order


def _is_ordered_by_counting(keys: Any, reverse: bool, order: Any) -> bool:
    """Fills `order` if the keys are whole numbers of a narrow range, such as ages."""
    low, high = 2**63 - 1, -(2**63)
    for key in keys:
        if type(key) is not int:
            return False
        low, high = min(low, key), max(high, key)
    if (high >> 1) - (low >> 1) >= len(keys):  # halved, so that the difference fits
        return False
    starts = new_buffer(np.int32, high - low + 2)
    for key in keys:
        if type(key) is int:
            starts[(high - key if reverse else key - low) + 1] += 1
    for rank in range(high - low):
        starts[rank + 1] += starts[rank]
    for place, key in enumerate(keys):
        if type(key) is int:
            rank = high - key if reverse else key - low
            order[starts[rank]] = place
            starts[rank] += 1
    return True


def _comes_first(keys: Any, later: Any, earlier: Any, reverse: bool) -> bool:
    one, other = (earlier, later) if reverse else (later, earlier)
    return bool(keys._item(one) < keys._item(other))
