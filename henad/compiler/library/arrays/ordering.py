"""Sorting, searching and counting. A sort is stable, and NaN comes last."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from henad.compiler.library.arrays.array import checked_axis, copied, filled_from, lanes, provides
from henad.compiler.library.arrays.broadcasting import class_of, mapped, operands_of
from henad.compiler.library.arrays.conversion import as_array
from henad.compiler.library.arrays.dtypes import is_float, promoted
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import is_known, mismatch, refuse, will_change
from henad.compiler.library.sorting import stable_order
from henad.compiler.marks import by_value, expanded, outlined

UNCHECKED = True


def _is_before(one: Any, other: Any) -> bool:
    if isinstance(one, complex | np.complex64):
        return _is_before(one.real, other.real) or (one.real == other.real and _is_before(one.imag, other.imag))
    return bool(one < other or (other != other and one == one))


@by_value
class _Key:
    value: Any

    def __lt__(self, other: Any) -> bool:
        return _is_before(self.value, other.value)


@by_value
class _Keys:
    """An array of one axis, as `stable_order` takes it."""

    _lane: Any

    def __len__(self) -> int:
        return len(self._lane)

    def __iter__(self) -> Iterator[Any]:
        for value in self._lane:
            yield _Key(value)

    def _item(self, place: Any) -> Any:
        return _Key(self._lane._at((whole(place),)))


def _order_of(lane: Any) -> Any:
    if len(lane) >= 2**31:
        raise MemoryError("the array is too long to sort")
    return stable_order(_Keys(lane), False)


@provides(np.argsort, method="argsort")
def _argsort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    return _orders(np.ravel(a), 0) if axis is None else _orders(as_array(a), axis)


@outlined
def _orders(array: Any, axis: Any) -> Any:
    source = array.swapaxes(axis, -1)
    orders = (
        order[place]
        for lane in lanes(source, array.ndim - 1)
        for order in (_order_of(lane),)
        for place in range(len(lane))
    )
    return filled_from(orders, source.shape, np.int64).swapaxes(axis, -1)


@provides(method="sort")
@outlined
def _sort_in_place(array: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> None:
    will_change(array._data)
    for lane in lanes(array, checked_axis(axis, array.ndim)):
        items = copied(lane, lane._class)
        order = _order_of(items)
        for place in range(len(lane)):
            lane._data[lane._place((place,))] = items._data[order[place]]


@provides(np.sort)
def _sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    made = as_array(a).flatten() if axis is None else np.array(a)
    made.sort(0 if axis is None else axis)
    return made


@provides(np.searchsorted, method="searchsorted")
@expanded
def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    if side != "left" and side != "right":
        raise ValueError(f"search side must be 'left' or 'right' (got {side!r})")
    return _places_among(operands_of(v), as_array(a), side == "right")


def _places_among(operands: Any, ordered: Any, is_right: bool) -> Any:
    if ordered.ndim != 1:
        mismatch("this searches an array of one axis", ValueError)
    cls = promoted(ordered._class, promoted(class_of(operands[0])))

    def place_of(value: Any) -> int:
        low, high = 0, len(ordered)
        while low < high:
            middle = (low + high) >> 1
            item = ordered._at((middle,))
            if not _is_before(value, item) if is_right else _is_before(item, value):
                low = middle + 1
            else:
                high = middle
        return low

    return mapped(place_of, operands, (cls, np.int64))


@provides(np.digitize)
def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    edges = as_array(bins)
    if np.all(edges[:-1] <= edges[1:]):
        return _places_among(operands_of(x), edges, not right)
    if not np.all(edges[:-1] >= edges[1:]):
        raise ValueError("bins must be monotonically increasing or decreasing")
    return len(edges) - _places_among(operands_of(x), edges[::-1], not right)


@provides(np.bincount)
@outlined
def _bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    numbers = as_array(x)
    if numbers.ndim != 1 or is_float(numbers._class()):
        mismatch("bincount() counts whole numbers, in one row")
    if minlength < 0 or np.any(numbers < 0):
        raise ValueError("bincount() takes no negative numbers")
    shares = None if weights is None else as_array(weights, float)
    if shares is not None and shares.shape != numbers.shape:
        raise ValueError("The weights and list don't have the same length.")
    length = min(int(numbers.max()), 2**62) + 1 if len(numbers) else 0
    counts = np.zeros(max(length, minlength), int if shares is None else float)
    for place, number in enumerate(numbers):
        counts[int(number)] += 1 if shares is None else shares[place]
    return counts


@provides(np.unique)
@expanded
def _unique(ar: Any, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False) -> Any:
    if not (is_known(return_index) and is_known(return_inverse) and is_known(return_counts)):
        refuse("these options decide what unique() gives, so write them out as True or False")
    array = as_array(ar)
    values, order, starts = _runs(array.ravel())
    found: Any = (values,)
    if return_index:
        found = (*found, order[starts])
    if return_inverse:
        found = (*found, np.searchsorted(values, array))
    if return_counts:
        found = (*found, np.diff(np.append(starts, array.size)))
    return found if len(found) > 1 else values


@outlined
def _runs(items: Any) -> Any:
    """The distinct items, the order of all, and where in that order each run of equal ones starts."""
    order = np.argsort(items)
    places = [
        place for place in range(len(order)) if not place or _is_before(items[order[place - 1]], items[order[place]])
    ]
    starts = as_array(places, int)
    return items[order[starts]], order, starts


@provides(np.isin)
def _isin(element: Any, test_elements: Any) -> Any:
    ordered = np.sort(test_elements, None)
    return (np.searchsorted(ordered, element, "right") > np.searchsorted(ordered, element)) & ~np.isnan(element)


@provides(np.interp)
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    knots, values = as_array(xp, float), as_array(fp)
    if len(knots) != len(values) or not len(knots):
        raise ValueError("xp and fp need the same length, of at least 1")
    cls = promoted(values._class, np.float64)

    def value_at(at: Any) -> Any:
        if at != at:
            return cls(at)
        if at < knots[0]:
            return cls(values[0] if left is None else left)
        if at > knots[-1]:
            return cls(values[-1] if right is None else right)
        place = np.searchsorted(knots, at, "right") - 1
        if place == len(knots) - 1 or knots[place] == at:
            return cls(values[place])
        low, high = cls(values[place]), cls(values[place + 1])
        slope = (high - low) / (knots[place + 1] - knots[place])
        found = slope * (at - knots[place]) + low
        if found != found:
            found = slope * (at - knots[place + 1]) + high
        return low if found != found and low == high else found

    return mapped(value_at, operands_of(x), (np.float64, cls))
