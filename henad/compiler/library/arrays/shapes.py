"""The same items in another arrangement: views with other axes, and arrays that are joined, repeated or rolled."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from henad.compiler.library.arrays.array import (
    Array,
    axis_numbers,
    checked_axis,
    copied,
    filled_from,
    indices,
    inserted,
    is_packed,
    new_array,
    packed_strides,
    provides,
    size_of,
    split_axes,
    with_item,
    without,
)
from henad.compiler.library.arrays.broadcasting import fitted
from henad.compiler.library.arrays.conversion import as_array, packed
from henad.compiler.library.arrays.creation import as_shape, as_tuple
from henad.compiler.library.arrays.dtypes import is_number, promoted
from henad.compiler.library.arrays.indexing import assign
from henad.compiler.library.builtins import place_in
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import (
    each_type,
    is_fixed_tuple,
    leaves_of,
    map_tuple,
    mismatch,
    rarely,
    refuse,
    select,
)
from henad.compiler.marks import by_value, expanded, outlined, static

UNCHECKED = True

_UNEVEN = -(2**62)  # in place of a stride, for items that do not lie evenly apart


@provides(np.shape)
@expanded
def _shape(a: Any) -> Any:
    return () if is_number(a) else as_array(a).shape


@provides(np.ndim)
@expanded
def _ndim(a: Any) -> int:
    return len(np.shape(a))


@provides(np.size)
def _size(a: Any, axis: Any = None) -> Any:
    return size_of(np.shape(a)) if axis is None else np.shape(a)[axis]


@provides(np.reshape)
@expanded
def _reshape(a: Any, shape: Any) -> Any:
    return _reshaped(as_array(a), map_tuple(whole, as_tuple(shape)))


@provides(method="reshape")
@expanded
def _reshape_method(array: Any, first: Any, /, *others: Any) -> Any:
    return np.reshape(array, (first, *others) if others else first)


@outlined
def _reshaped(array: Any, sides: Any) -> Any:
    """A view wherever numpy's is one."""
    given, open_count = 1, 0
    for side in sides:
        given, open_count = operator.mul(given, select(side < 0, 1, side)), open_count + (side < 0)
    left_over = array.size // given if open_count and given else 1
    if rarely(open_count > min(given, 1) or given * left_over != array.size):
        raise ValueError(f"cannot reshape array of size {array.size} into shape {sides}")
    shape = map_tuple(lambda side: select(side < 0, left_over, side), sides)
    if array.size and not is_packed(array):
        strides = map_tuple(lambda side, inner: _stride_over(array, side, inner), shape, packed_strides(shape))
        if _UNEVEN not in strides:
            return Array(array._data, array._offset, shape, strides)
    source = packed(array)
    return Array(source._data, source._offset, shape, packed_strides(shape))


@outlined
def _stride_over(array: Any, side: int, inner: int) -> Any:
    """Of a new axis, which takes `side` steps of `inner` items."""
    if side == 1:
        return 0
    start, stride, count = 1, 0, 1  # of a run of the array's axes that is like one axis
    for axis in axis_numbers(array.ndim)[::-1]:
        if array.shape[axis] > 1:
            if count == 1 or array._strides[axis] != stride * (count // start):
                if count > inner:
                    break
                start, stride = count, array._strides[axis]
            count *= array.shape[axis]
    return stride * (inner // start) if inner % start == 0 and count % (inner * side) == 0 else _UNEVEN


@provides(np.ravel, method="ravel")
def _ravel(a: Any) -> Any:
    array = packed(a)
    return Array(array._data, array._offset, (array.size,), (1,))


@provides(method="flatten")
def _flatten(array: Any) -> Any:
    return _ravel(copied(array, array._class))


@provides(np.transpose)
def _transpose(a: Any, axes: Any = None) -> Any:
    array = as_array(a)
    if axes is None:
        return Array(array._data, array._offset, array.shape[::-1], array._strides[::-1])
    order = map_tuple(lambda axis: checked_axis(axis, array.ndim), as_tuple(axes))
    if len(order) != array.ndim:
        mismatch("axes don't match array", ValueError)
    if rarely(not all(axis in order for axis in axis_numbers(array.ndim))):
        raise ValueError("repeated axis in transpose")
    shape, strides = (
        map_tuple(lambda axis: array.shape[axis], order),
        map_tuple(lambda axis: array._strides[axis], order),
    )
    return Array(array._data, array._offset, shape, strides)


@provides(method="transpose")
def _transpose_method(array: Any, *axes: Any) -> Any:
    return _transpose(array, None if not axes else axes[0] if len(axes) == 1 else axes)


Array.T = property(_transpose)


@provides(np.swapaxes, method="swapaxes")
def _swapaxes(a: Any, axis1: Any, axis2: Any) -> Any:
    array = as_array(a)
    one, other = checked_axis(axis1, array.ndim), checked_axis(axis2, array.ndim)
    return Array(array._data, array._offset, _swapped(array.shape, one, other), _swapped(array._strides, one, other))


def _swapped(items: Any, one: int, other: int) -> Any:
    return with_item(with_item(items, one, items[other]), other, items[one])


@provides(np.expand_dims)
def _expand_dims(a: Any, axis: Any) -> Any:
    array = as_array(a)
    place = checked_axis(axis, array.ndim + 1)
    return Array(array._data, array._offset, inserted(array.shape, place, 1), inserted(array._strides, place, 0))


@provides(np.squeeze, method="squeeze")
def _squeeze(a: Any, axis: Any = None) -> Any:
    if axis is None:
        refuse("the number of axes has to be known while compiling; say which axis to squeeze out")
    return _squeezed(as_array(a), as_tuple(axis))


def _squeezed(array: Any, axes: Any) -> Any:
    numbers = map_tuple(lambda axis: checked_axis(axis, array.ndim), axes)
    view, sides, _ = split_axes(array, numbers)
    if size_of(sides) != 1:
        raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
    return view


@provides(np.atleast_1d)
def _atleast_1d(a: Any, /) -> Any:
    array = as_array(a)
    return array if array.shape else array[None]


@provides(np.atleast_2d)
def _atleast_2d(a: Any, /) -> Any:
    array = _atleast_1d(a)
    return array if array.ndim > 1 else array[None]


@provides(np.broadcast_to)
@expanded
def _broadcast_to(array: Any, shape: Any) -> Any:
    return fitted(as_array(array), as_shape(shape))


@provides(np.flip)
def _flip(m: Any, axis: Any = None) -> Any:
    array = as_array(m)
    for each in axis_numbers(array.ndim) if axis is None else as_tuple(axis):
        array = array.swapaxes(0, each)[::-1].swapaxes(0, each)
    return array


provides(np.flipud)(lambda m: np.flip(m, 0))
provides(np.fliplr)(lambda m: np.flip(m, 1))


@provides(np.diagonal, method="diagonal")
def _diagonal(a: Any, offset: Any = 0) -> Any:
    corner = as_array(a)[max(0, -offset) :, max(0, offset) :]
    shape, strides = corner.shape, corner._strides
    return Array(
        corner._data, corner._offset, (*shape[2:], min(shape[0], shape[1])), (*strides[2:], strides[0] + strides[1])
    )


@provides(np.diag)
def _diag(v: Any, k: Any = 0) -> Any:
    array = as_array(v)
    if array.ndim != 1:
        return _diagonal(array, k)
    made = new_array((len(array) + abs(k),) * 2, array._class)
    assign(_diagonal(made, k), array)
    return made


@by_value
class Flat:
    """`array.flat`."""

    _python_ = np.flatiter

    _array: Any

    def __len__(self) -> int:
        return size_of(self._array.shape)

    def __iter__(self) -> Iterator[Any]:
        yield from self._array._items()

    def _index(self, key: Any) -> Any:
        places = np.arange(len(self))[key] if not is_number(key) else place_in(key, len(self), "index is out of bounds")
        return np.unravel_index(places, self._array.shape)

    def __getitem__(self, key: Any) -> Any:
        return self._array[self._index(key)]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._array[self._index(key)] = value


Array.flat = property(lambda array: Flat(array))


@provides(np.ndindex)
def _ndindex(*shape: Any) -> Iterator[Any]:
    yield from indices(as_shape(shape[0] if len(shape) == 1 else shape))


@provides(np.ndenumerate)
def _ndenumerate(arr: Any) -> Iterator[Any]:
    array = as_array(arr)
    for index in indices(array.shape):
        yield index, array._at(index)


@provides(np.nditer)
def _nditer(op: Any) -> Iterator[Any]:
    """numpy goes in the order of memory, which is that of the indices only for a packed array."""
    array = as_array(op)
    if not is_packed(array):
        raise ValueError("nditer of a view goes in the order of its memory; loop over its .flat")
    for index in indices(array.shape):
        yield Array(array._data, array._place(index), (), ())


@provides(np.unravel_index)
def _unravel_index(indices: Any, shape: Any) -> Any:
    sides, places = as_shape(shape), np.int64(indices)
    if np.any((places < 0) | (places >= size_of(sides))):
        raise ValueError(f"an index is out of bounds for an array of size {size_of(sides)}")
    return map_tuple(lambda side, stride: places // stride % side, sides, packed_strides(sides))


# Joining


@static
def _joined_class(leaves: Any) -> Any:
    return promoted(*[promoted(cls) for _, cls in leaves if cls is not None] or [float])


@expanded
def _each_as(convert: Any, arrays: Any) -> Any:
    return map_tuple(convert, arrays) if is_fixed_tuple(arrays) else [convert(each) for each in arrays]


@provides(np.concatenate, np.concat)
@expanded
def _concatenate(arrays: Any, /, axis: Any = 0) -> Any:
    parts = _each_as(np.ravel if axis is None else as_array, arrays)
    return _joined(parts, 0 if axis is None else axis, _joined_class(leaves_of(parts)))


@outlined
def _joined(parts: Any, axis: Any, cls: Any) -> Any:
    if not parts:
        raise ValueError("need at least one array to concatenate")
    first = parts[0]
    if not first.shape:
        mismatch("numbers cannot be concatenated; put them in a list", ValueError)
    along, length = checked_axis(axis, first.ndim), 0
    for part in parts:
        if part.ndim != first.ndim:
            mismatch("arrays that are joined need the same number of axes", ValueError)
        if rarely(without(part.shape, along) != without(first.shape, along)):
            raise ValueError(f"arrays of shapes {first.shape} and {part.shape} cannot be joined along axis {along}")
        length += part.shape[along]
    made, offset = new_array(with_item(first.shape, along, length), cls), 0
    for part in parts:
        each_type(_copy_into, part, made, offset)
        offset += part.shape[along] * made._strides[along]
    return made


def _copy_into(part: Any, array: Any, offset: int) -> None:
    assign(Array(array._data, offset, part.shape, array._strides), part)


@provides(np.stack)
@expanded
def _stack(arrays: Any, axis: Any = 0) -> Any:
    return np.concatenate(_each_as(lambda each: np.expand_dims(each, axis), arrays), axis)


@provides(np.vstack)
def _vstack(tup: Any) -> Any:
    return np.concatenate(_each_as(np.atleast_2d, tup))


@provides(np.hstack)
def _hstack(tup: Any) -> Any:
    parts = _each_as(np.atleast_1d, tup)
    return np.concatenate(parts, 1 if parts and parts[0].ndim > 1 else 0)


@provides(np.column_stack)
def _column_stack(tup: Any) -> Any:
    return np.concatenate(_each_as(_as_columns, tup), 1)


def _as_columns(values: Any) -> Any:
    return np.atleast_2d(values).T if np.ndim(values) < 2 else as_array(values)


@provides(np.append)
def _append(arr: Any, values: Any, axis: Any = None) -> Any:
    return np.concatenate((arr, values), axis)


@provides(np.roll)
def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    array = as_array(a)
    if axis is None:
        return _rolled(array.ravel(), sum(as_tuple(shift)), 0).reshape(array.shape)
    shifts, axes = as_tuple(shift), as_tuple(axis)
    if len(shifts) != len(axes) and len(shifts) != 1 and len(axes) != 1:
        mismatch("roll() takes one shift for each axis", ValueError)
    for place in axis_numbers(max(len(shifts), len(axes))):
        array = _rolled(array, shifts[place % len(shifts)], axes[place % len(axes)])
    return array


@outlined
def _rolled(array: Any, shift: Any, axis: Any) -> Any:
    made = new_array(array.shape, array._class)
    target, source = made.swapaxes(0, axis), array.swapaxes(0, axis)
    moved = whole(shift, "roll") % max(1, len(source))
    assign(target[moved:], source[: len(source) - moved])
    assign(target[:moved], source[len(source) - moved :])
    return made


@provides(np.repeat, method="repeat")
@expanded
def _repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    array, along = (np.ravel(a), 0) if axis is None else (as_array(a), axis)
    return array.swapaxes(0, along)[_repeated_places(array.shape[along], as_array(repeats))].swapaxes(0, along)


@outlined
def _repeated_places(length: int, repeats: Any) -> Any:
    counts = fitted(repeats, (length,))
    if np.any(counts < 0):
        raise ValueError("repeats may not contain negative values.")
    places = (place for place in range(length) for _ in range(counts._at((place,))))
    return filled_from(places, (sum(whole(count, "repeat") for count in counts),), np.int64)


@provides(np.tile)
@expanded
def _tile(A: Any, reps: Any) -> Any:
    array, counts = as_array(A), as_shape(reps)
    array = array[(None,) * max(0, len(counts) - array.ndim) + (...,)] if len(counts) > array.ndim else array
    return _tiled(array, (*(1,) * (array.ndim - len(counts)), *counts))


@outlined
def _tiled(array: Any, counts: Any) -> Any:
    shape = map_tuple(operator.mul, array.shape, counts)
    items = (array._at(map_tuple(operator.mod, index, array.shape)) for index in indices(shape))
    return filled_from(items, shape, array._class)
