"""Reads and assigns items. Numbers and slices give a view. Masks and arrays of indices pick items one by one."""

from typing import Any

import numpy as np

from henad.compiler.ir import Limit
from henad.compiler.library.arrays.array import (
    Array,
    axis_numbers,
    copied,
    filled_from,
    indices,
    item_or_view,
    new_array,
    provides,
)
from henad.compiler.library.arrays.broadcasting import apart_from, fitted, item_of, shares_buffer
from henad.compiler.library.arrays.conversion import as_array
from henad.compiler.library.arrays.dtypes import is_integer_class, is_number, recast, stored
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import (
    each_type,
    is_fixed_tuple,
    map_tuple,
    mismatch,
    rarely,
    refuse,
    will_change,
)
from henad.compiler.marks import expanded, outlined, static

UNCHECKED = True
_TOO_FEW = Limit(
    "a tuple whose length is not known while compiling has to index all of an array's axes; "
    "write its items out, as in array[place[0], place[1]]"
)


@provides(method="__getitem__")
def _get(array: Any, key: Any) -> Any:
    parts = _parts(key, array.ndim)
    if _picks_items(parts):
        return _gathered(array, parts)
    offset, shape, strides, _ = _selected(parts, array._offset, array.shape, array._strides)
    return item_or_view(array._data, offset, shape, strides)


@provides(method="__setitem__")
def _set(array: Any, key: Any, value: Any) -> None:
    will_change(array._data)
    parts = _parts(key, array.ndim)
    if _picks_items(parts):
        return _scatter(array, parts, _assigned(value, array._class))
    offset, shape, strides, _ = _selected(parts, array._offset, array.shape, array._strides)
    if shape:
        return assign(Array(array._data, offset, shape, strides), _assigned(value, array._class))
    array._data[offset] = stored(value._as_number() if isinstance(value, Array) else value, array._class)
    return None


@expanded
def _assigned(value: Any, cls: Any) -> Any:
    return (
        value
        if isinstance(value, Array)
        else stored(value, cls)
        if is_number(value) or value is None
        else as_array(value, cls)
    )


@outlined
def assign(target: Any, operand: Any) -> None:
    source = fitted(apart_from(operand, target), target.shape)
    for index in indices(target.shape):
        target._data[target._place(index)] = recast(item_of(source, index), target._class)


@provides(method="fill")
def _fill(array: Any, value: Any) -> None:
    will_change(array._data)
    assign(array, stored(value, array._class))


@expanded
def _parts(key: Any, ndim: int) -> Any:
    if not isinstance(key, tuple):
        return (_part(key),)
    if is_fixed_tuple(key):
        return map_tuple(lambda part: each_type(_part, part), key)
    if rarely(len(key) < ndim):
        raise IndexError(_TOO_FEW)
    if rarely(len(key) > ndim):
        raise IndexError("too many indices for this array")
    return _parts(key._fixed(axis_numbers(ndim)), ndim)


@expanded
def _part(part: Any) -> Any:
    if isinstance(part, bool | np.bool_):
        mismatch("numpy does not take a bool as the index 0 or 1; write int(...)", IndexError)
    if not isinstance(part, list | tuple | range | np.ndarray):
        return part
    array = as_array(part)
    if array._class is not np.bool_ and not is_integer_class(array._class):
        if isinstance(part, Array):
            mismatch("an array of indices holds whole numbers or bools; use .astype(int)", IndexError)
        if array.size:
            raise IndexError("a list of indices holds whole numbers or bools")
        return copied(array, np.int64)
    return array if array.shape else _part(array._at(()))


@expanded
def _picks_items(parts: Any) -> bool:
    return bool(parts) and (isinstance(parts[0], Array) or _picks_items(parts[1:]))


@expanded
def _axes_used(parts: Any) -> int:
    if not parts:
        return 0
    if parts[0] is ...:
        refuse("an index can have only one ...")
    is_mask = isinstance(parts[0], Array) and parts[0]._class is np.bool_
    return (parts[0].ndim if is_mask else 0 if parts[0] is None else 1) + _axes_used(parts[1:])


def _checked_index(index: Any, side: int) -> int:
    place = each_type(whole, index, "an index")
    if rarely(not -side <= place < side):
        raise IndexError(f"index {place} is out of bounds for an axis of size {side}")
    return place + side if place < 0 else place


def _selected(parts: Any, offset: int, shape: Any, strides: Any) -> Any:
    """The view's offset, shape and strides. Last, for each array among the parts, how far its items lie from there."""
    if not parts:
        return offset, shape, strides, ()
    part = parts[0]
    if part is None:
        return _with_axis(_selected(parts[1:], offset, shape, strides), 1, 0)
    if part is ...:
        if len(shape) <= _axes_used(parts[1:]):
            return _selected(parts[1:], offset, shape, strides)
        return _with_axis(_selected(parts, offset, shape[1:], strides[1:]), shape[0], strides[0])
    if len(shape) < _axes_used(parts[:1]):
        mismatch("too many indices for this array", IndexError)
    if isinstance(part, slice):
        places = range(*part.indices(shape[0]))
        start = offset + places.start * strides[0] if places else offset
        return _with_axis(_selected(parts[1:], start, shape[1:], strides[1:]), len(places), places.step * strides[0])
    if isinstance(part, Array):
        used = _axes_used(parts[:1])
        rest = _selected(parts[1:], offset, shape[used:], strides[used:])
        return *rest[:3], (_distances(part, shape[:used], strides[:used]), *rest[3])
    return _selected(parts[1:], offset + _checked_index(part, shape[0]) * strides[0], shape[1:], strides[1:])


@expanded
def _with_axis(selected: Any, side: int, stride: int) -> Any:
    return selected[0], (side, *selected[1]), (stride, *selected[2]), selected[3]


def _distances(part: Any, shape: Any, strides: Any) -> Any:
    if part._class is not np.bool_:
        return filled_from(
            (_checked_index(each, shape[0]) * strides[0] for each in part._items()), part.shape, np.int64
        )
    if rarely(part.shape != shape and part.size > 0):
        raise IndexError(f"a mask of shape {part.shape} does not match the array's {shape}")
    masked = Array(part._data, 0, shape, strides)
    chosen = (masked._place(index) for index in indices(part.shape) if part._at(index))
    return filled_from(chosen, (np.count_nonzero(part).item(),), np.int64)


@expanded
def _kind(part: Any) -> str:
    return "..." if part is ... else "kept" if part is None or isinstance(part, slice) else "picked"


@static
def _axes_before_picks(kinds: tuple[str, ...], kept: int) -> int:
    """The picked axes stay where they were if they are neighbours, and else go first."""
    picks = [place for place, kind in enumerate(kinds) if kind == "picked"]
    if picks[-1] - picks[0] >= len(picks):
        return 0
    return kept - kinds[picks[-1] :].count("kept") if "..." in kinds[: picks[0]] else picks[0]


def _picked(array: Any, parts: Any) -> Any:
    """Two views of the result's shape. An item's place is its place in the first, plus its item in the second."""
    offset, sides, strides, each_distances = _selected(parts, array._offset, array.shape, array._strides)
    distances, first = _added(each_distances), _axes_before_picks(map_tuple(_kind, parts), len(sides))
    shape = (*sides[:first], *distances.shape, *sides[first:])
    return (
        Array(array._data, offset, shape, (*strides[:first], *(0,) * distances.ndim, *strides[first:])),
        Array(distances._data, 0, shape, (*(0,) * first, *distances._strides, *(0,) * (len(sides) - first))),
    )


def _added(arrays: Any) -> Any:
    if len(arrays) == 1:
        return arrays[0]
    try:
        return arrays[0] + _added(arrays[1:])
    except ValueError:
        raise IndexError("these arrays of indices could not be broadcast together") from None


@outlined
def _gathered(array: Any, parts: Any) -> Any:
    view, distances = _picked(array, parts)
    items = (view._data[view._place(index) + distances._at(index)] for index in indices(view.shape))
    return filled_from(items, view.shape, array._class)


@outlined
def _scatter(array: Any, parts: Any, operand: Any) -> None:
    view, distances = _picked(array, parts)
    source = fitted(copied(operand, operand._class) if shares_buffer(operand, array) else operand, view.shape)
    for index in indices(view.shape):
        view._data[view._place(index) + distances._at(index)] = recast(item_of(source, index), array._class)


@provides(np.take, method="take")
@expanded
def _take(a: Any, indices: Any, axis: Any = None) -> Any:
    array = as_array(a)
    places = indices if is_number(indices) else _part(indices)
    if isinstance(places, Array) and places._class is np.bool_:
        places = places.astype(int)
    if axis is None:
        return array.ravel()[places]
    taken = array[(*(slice(None),) * _known_axis(axis, array.ndim), places)]
    return taken.copy() if isinstance(taken, Array) and is_number(places) else taken


@static
def _known_axis(axis: int, ndim: int) -> int:
    if not -ndim <= axis < ndim:
        raise TypeError(f"axis {axis} is out of bounds for an array of {ndim} axes")
    return axis % ndim


@provides(np.nonzero, method="nonzero")
@outlined
def _nonzero(a: Any) -> Any:
    array = as_array(a)
    if not array.shape:
        mismatch("nonzero() needs an array, not a number", ValueError)
    count = np.count_nonzero(array).item()
    found, place = map_tuple(lambda _: new_array((count,), np.int64), array.shape), 0
    for index in indices(array.shape):
        if array._at(index):
            for axis in axis_numbers(array.ndim):
                found[axis]._data[place] = index[axis]
            place += 1
    return found


@provides(np.flatnonzero)
def _flatnonzero(a: Any) -> Any:
    return np.nonzero(np.ravel(a))[0]


@provides(np.argwhere)
def _argwhere(a: Any) -> Any:
    return np.stack(np.nonzero(a), 1)
