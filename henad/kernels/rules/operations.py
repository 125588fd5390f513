"""What rewritten rules call in place of `**` and `sorted(key=)`, and numpy's summaries of a list."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from henad.jit.helpers import helper
from henad.jit.linked import INLINED, LINKED
from henad.kernels.rules.guards import NEGATIVE_POWER


@helper
def sorted_by(items: list[Any], keys: list[Any], reverse: bool) -> list[Any]:
    """A stable merge sort. numba's own takes the key as a function, and such code cannot be cached."""
    order, width = list(range(len(items))), 1
    while width < len(items):
        before = order.copy()
        for start in range(0, len(items), 2 * width):
            middle, stop = min(start + width, len(items)), min(start + 2 * width, len(items))
            left, right = start, middle
            for place in range(start, stop):
                takes_right = left == middle
                if left < middle and right < stop:
                    one, other = keys[before[left]], keys[before[right]]
                    takes_right = one < other if reverse else other < one
                order[place] = before[right if takes_right else left]
                left, right = left + (not takes_right), right + takes_right
        width *= 2
    return [items[index] for index in order]


def power(base: Any, exponent: Any) -> Any:
    """numba's `**` gives 0 for `2 ** -1`, and rounds `x ** 7` differently."""
    return base**exponent


def _whole_power(base: int, exponent: int) -> Any:
    if exponent < 0:
        raise ValueError(NEGATIVE_POWER)
    return base**exponent


def _float_power(base: float, exponent: int) -> Any:
    if base == 0 and exponent < 0:
        raise ZeroDivisionError("0.0 cannot be raised to a negative power")
    return base ** float(exponent)


@overload(power, strict=False, jit_options=INLINED)
def _compiled_power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, types.Integer) and isinstance(base, types.Integer):
        return _whole_power
    return _float_power if base == types.float64 and isinstance(exponent, types.Integer | types.Float) else power


def _take_lists(summary: Any) -> None:
    @overload(summary, strict=False, jit_options=LINKED)
    def of_list(items: Any) -> Any:
        if isinstance(items, types.List | types.UniTuple) and isinstance(items.dtype, types.Number | types.Boolean):
            return lambda items: summary(np.array(items))
        return None


for _summary in (np.mean, np.std, np.var, np.median, np.sum, np.argmax, np.argmin):
    _take_lists(_summary)
