"""An array is a buffer, and a description of where its items lie in it. The number of axes is part of its type.

So is the length of a short array: one that was made with a single axis, and a few items whose number was written out.
"""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from henad.compiler.library import implements, replaces
from henad.compiler.library.arrays.dtypes import recast, scalar_class
from henad.compiler.library.arrays.records import Records
from henad.compiler.library.arrays.texts import Texts
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import (
    Buffer,
    address_of,
    is_known,
    item_class,
    map_tuple,
    mismatch,
    new_buffer,
    rarely,
    refuse,
    select,
    with_constants,
)
from henad.compiler.marks import by_value, expanded, outlined, static

UNCHECKED = True

_MORE_THAN_MEMORY = 2**50
_LONGEST_SHORT = 8


@implements(np.ndarray, np.recarray)
@by_value
class Array:
    _is_data_ = True

    _data: Buffer[Any]
    _offset: int
    shape: tuple[int, ...]
    _strides: tuple[int, ...]  # in items

    @staticmethod
    def _class_for_(array: np.ndarray) -> Any:
        return Records if array.dtype.names else Texts if array.dtype.kind == "U" else Array

    @staticmethod
    def _fields_(array: np.ndarray) -> dict[str, Any]:
        strides = tuple(math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim))
        items = array.reshape(-1).astype(scalar_class(array.dtype), copy=False)
        return {"_data": items, "_offset": 0, "shape": array.shape, "_strides": strides}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> np.ndarray:
        items = fields["_data"].array()[fields["_offset"] :]
        strides = [each * items.itemsize for each in fields["_strides"]]
        return np.lib.stride_tricks.as_strided(items, fields["shape"], strides)

    def _is_(self, other: Any) -> bool:
        if not isinstance(other, Array) or other.ndim != self.ndim or other._class is not self._class:
            return False
        is_placed_alike = (self._offset, self.shape, self._strides) == (other._offset, other.shape, other._strides)
        return address_of(self._data) == address_of(other._data) and is_placed_alike

    @property
    @expanded
    def _class(self) -> Any:
        return item_class(self._data)

    @property
    @expanded
    def dtype(self) -> Any:
        return _dtype(self._class)

    @property
    @expanded
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return size_of(self.shape)

    @property
    @expanded
    def itemsize(self) -> Any:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> Any:
        return self.size * self.itemsize

    @property
    def strides(self) -> Any:
        refuse("an array's strides and flags can differ from numpy's in compiled code; use its shape")

    flags = strides

    @expanded
    def __len__(self) -> int:
        if not self.shape:
            mismatch("this array has no axes, so it has no len()")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        for place in range(len(self)):
            yield item_or_view(self._data, self._offset + place * self._strides[0], self.shape[1:], self._strides[1:])

    def _items(self) -> Iterator[Any]:
        for index in indices(self.shape):
            yield self._at(index)

    def _as_tuple(self) -> Any:
        """Of a short array."""
        return map_tuple(lambda place: self._data[place], axis_numbers(len(self)))

    def _place(self, index: Any) -> int:
        """In the buffer. `index` has a number in range for each axis."""
        return self._offset + _distance(index, self._strides)

    def _at(self, index: Any) -> Any:
        return self._data[self._place(index)]

    def _only_item(self, problem: str) -> Any:
        if rarely(self.size != 1):
            raise ValueError(problem)
        return self._data[self._offset]

    def __bool__(self) -> bool:
        return bool(self._only_item("the truth value of an array is ambiguous; use .any(), .all() or len()"))

    def _as_number(self) -> Any:
        if self.shape:
            mismatch("this needs a number, not an array; index it, or use .item()")
        return self._data[self._offset]

    def __int__(self) -> int:
        return int(self._as_number())

    def __float__(self) -> float:
        return float(self._as_number())

    def item(self, *index: Any) -> Any:
        if not index:
            return self._only_item("can only convert an array of size 1 to a Python scalar").item()
        array: Any = self
        return (array.ravel()[index[0]] if len(index) == 1 else array[index]).item()

    @expanded
    def tolist(self) -> Any:
        return [each.tolist() if self.ndim > 1 else each.item() for each in self] if self.shape else self.item()

    @expanded
    def astype(self, dtype: Any, *, copy: bool = True) -> Any:
        return self if scalar_class(dtype) is self._class and not copy else copied(self, scalar_class(dtype))


def provides(*originals: Any, method: str = "") -> Callable[[Any], Any]:
    """For numpy's functions, and for the `method` of an array that takes the same arguments."""

    def register(function: Any) -> Any:
        if method:
            setattr(Array, method, function)
        # For a call with arguments that it does not take.
        function.stands_for = originals[0] if originals else getattr(np.ndarray, method)
        function.shown_as = method or originals[0].__name__
        return replaces(*originals)(function) if originals else function

    return register


@static
def _dtype(cls: Any) -> Any:
    return np.dtype(cls)


@expanded
def item_or_view(data: Any, offset: int, shape: Any, strides: Any) -> Any:
    return Array(data, offset, shape, strides) if shape else data[offset]


@expanded
def _distance(index: Any, strides: Any) -> int:
    return index[0] * strides[0] + _distance(index[1:], strides[1:]) if index else 0


def indices(shape: Any) -> Iterator[Any]:
    """Each index of an array of this shape. The last axis changes fastest."""
    if not shape:
        yield ()
        return
    if is_short(shape):
        for place in axis_numbers(shape[0]):  # which is unrolled
            yield (place,)
        return
    for outer in indices(shape[:-1]):
        place = 0
        while place < shape[-1]:
            yield (*outer, place)
            place += 1


@expanded
def size_of(shape: Any) -> int:
    return shape[0] * size_of(shape[1:]) if shape else 1


def packed_strides(shape: Any) -> Any:
    return (size_of(shape[1:]), *packed_strides(shape[1:])) if shape else ()


def new_array(shape: Any, cls: Any) -> Any:
    """Of zeros. Its items lie in its buffer in order."""
    size = shape[0] if shape else 1
    for side in shape[1:]:
        size = operator.mul(size, side)
    return Array(new_buffer(cls, min(size, _MORE_THAN_MEMORY)), 0, shape, packed_strides(shape))


@expanded
def is_short(shape: Any) -> bool:
    """One of length 1 is not, since it stretches to fit any other."""
    return len(shape) == 1 and is_known(shape) and shape[0] > 1 and shape[0] <= _LONGEST_SHORT


@expanded
def zeros_of(shape: Any, cls: Any) -> Any:
    """`new_array`, where the shape may be a constant."""
    if is_short(shape):
        return with_constants(Array(new_buffer(cls, shape[0]), 0, shape, (1,)))
    return new_array(shape, cls)


def filled_from(items: Any, shape: Any, cls: Any) -> Any:
    """There is one of `items` for each index, in order."""
    return filled_in(new_array(shape, cls), items)


def filled_in(made: Any, items: Any) -> Any:
    """For a new array."""
    for place, item in enumerate(items):
        made._data[place] = recast(item, made._class)
    return made


@outlined
def copied(array: Any, cls: Any) -> Any:
    return filled_in(zeros_of(array.shape, cls), array._items())


def is_packed(array: Any) -> bool:
    """Whether its items lie side by side, in order."""
    return all(map_tuple(_steps_by, array.shape, array._strides, packed_strides(array.shape)))


def _steps_by(side: int, stride: int, wanted: int) -> bool:
    return side <= 1 or stride == wanted


# Axes. Their number is a constant, but which one is meant need not be.


@static
def axis_numbers(count: int) -> tuple[int, ...]:
    return tuple(range(count))


def checked_axis(axis: Any, count: int) -> int:
    number = whole(axis, "an axis")
    if rarely(not -count <= number < count):
        raise np.exceptions.AxisError(number, count)
    return number + count if number < 0 else number


def without(items: Any, axis: int) -> Any:
    numbers = axis_numbers(len(items) - 1)
    return map_tuple(
        lambda number, own, following: select(number < axis, own, following), numbers, items[:-1], items[1:]
    )


def with_item(items: Any, axis: int, item: int) -> Any:
    return map_tuple(lambda number, own: select(number == axis, item, own), axis_numbers(len(items)), items)


def inserted(items: Any, axis: int, item: int) -> Any:
    numbers = axis_numbers(len(items) + 1)
    moved = map_tuple(
        lambda number, own, earlier: select(number < axis, own, earlier), numbers, (*items, 0), (0, *items)
    )
    return with_item(moved, axis, item)


def split_axes(array: Any, axes: Any) -> Any:
    """A view without these axes, and their own shape and strides."""
    if not axes:
        return array, (), ()
    axis = axes[0]
    if rarely(axis in axes[1:]):
        raise ValueError("duplicate value in 'axis'")
    rest = Array(array._data, array._offset, without(array.shape, axis), without(array._strides, axis))
    starts, shape, strides = split_axes(rest, map_tuple(lambda later: later - (later > axis), axes[1:]))
    return starts, (array.shape[axis], *shape), (array._strides[axis], *strides)


def lanes(array: Any, axis: int) -> Iterator[Any]:
    """The views of one axis that run along `axis`."""
    starts, shape, strides = split_axes(array, (axis,))
    for index in indices(starts.shape):
        yield Array(array._data, starts._place(index), shape, strides)
