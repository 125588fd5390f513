"""`bisect`."""

import bisect
from typing import Any

from henad.compiler.library import replaces
from henad.compiler.library.numbers import whole

UNCHECKED = True


def _first_place(items: Any, lo: Any, hi: Any, key: Any, is_past: Any, wanted: Any) -> int:
    low = whole(lo, "lo")
    high = len(items) if hi is None or hi == -1 else whole(hi, "hi")
    if low < 0:
        raise ValueError("lo must be non-negative")
    while low < high:
        middle = low + (high - low) // 2
        if is_past(items[middle] if key is None else key(items[middle]), wanted):
            high = middle
        else:
            low = middle + 1
    return low


def _is_not_less(item: Any, wanted: Any) -> bool:
    return not item < wanted


def _is_greater(item: Any, wanted: Any) -> bool:
    return bool(wanted < item)


def _from_side(find: Any, insert: Any, is_past: Any) -> None:
    @replaces(find)
    def place_of(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> int:
        return _first_place(a, lo, hi, key, is_past, x)

    @replaces(insert)
    def insert_in_order(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> None:
        a.insert(_first_place(a, lo, hi, key, is_past, x if key is None else key(x)), x)


_from_side(bisect.bisect_left, bisect.insort_left, _is_not_less)
_from_side(bisect.bisect_right, bisect.insort_right, _is_greater)
