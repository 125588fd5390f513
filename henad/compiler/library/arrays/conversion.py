"""From numbers, nested sequences and objects with `__array__`, to arrays and to numpy's own numbers."""

from types import GeneratorType
from typing import Any

import numpy as np

from henad.compiler.library import replaces
from henad.compiler.library.arrays.array import (
    Array,
    axis_numbers,
    copied,
    filled_in,
    is_packed,
    is_short,
    new_array,
    provides,
    zeros_of,
)
from henad.compiler.library.arrays.dtypes import CLASSES, is_number, recast, scalar_class, stored
from henad.compiler.library.primitives import (
    called_by_author,
    each_type,
    is_fixed_tuple,
    leaves_of,
    map_tuple,
    mismatch,
    rarely,
    type_name,
)
from henad.compiler.marks import expanded, outlined, static

UNCHECKED = True

_RAGGED = "these rows differ in length, so they do not make an array"


@provides(np.asarray, np.asanyarray)
@expanded
def as_array(a: Any, dtype: Any = None) -> Any:
    if isinstance(a, Array):
        return a if dtype is None else a.astype(dtype, copy=False)
    if is_number(a) or isinstance(a, list | tuple):
        axes, cls = _layout(leaves_of(a), dtype)
        if is_fixed_tuple(a) and len(axes) == 1 and is_short((len(a),)):
            return _short_array(a, cls)
        return _from_nested(a, axes, cls)
    if not is_array_like(a):
        has_items = isinstance(a, GeneratorType) or (hasattr(a, "__iter__") and not isinstance(a, np.ndarray | str))
        mismatch(f"numpy needs numbers here, not {type_name(a)}{'; make a list of it' if has_items else ''}")
    return as_array(a.__array__() if hasattr(a, "__array__") else list(a), dtype)


@expanded
def is_array_like(value: Any) -> bool:
    if isinstance(value, np.ndarray | str | dict | np.void):
        return isinstance(value, Array)
    return (
        is_number(value) or hasattr(value, "__array__") or (hasattr(value, "__len__") and hasattr(value, "__getitem__"))
    )


@static
def _layout(leaves: Any, dtype: Any) -> Any:
    """The axes and the class of an array with these leaves. One that may be None fails only if it is."""
    leaves = [(depth, cls) for depth, cls in leaves if cls is not type(None)] or leaves
    classes = [cls for _, cls in leaves if cls is not None]
    for cls in classes:
        if not issubclass(cls, int | float | complex | np.number | np.bool_):
            raise TypeError(f"an array in compiled code holds numbers, not {cls.__name__}; keep these in a list")
    if len({depth for depth, cls in leaves if cls is not None}) > 1:
        raise TypeError("these items are nested to different depths, so they do not make an array")
    found = np.result_type(*(int if issubclass(cls, int) and cls is not bool else cls for cls in classes or [float]))
    return axis_numbers(max(depth for depth, _ in leaves)), scalar_class(found if dtype is None else dtype)


def _short_array(numbers: Any, cls: Any) -> Any:
    return filled_in(zeros_of((len(numbers),), cls), map_tuple(stored, numbers, (cls,) * len(numbers)))


@outlined
def _from_nested(value: Any, axes: Any, cls: Any) -> Any:
    made = new_array(_sides(value, axes), cls)
    _pour(value, made._data, 0, made.shape, made._strides, cls)
    return made


def _sides(value: Any, axes: Any) -> Any:
    """An empty list of rows has one axis in numpy. Sides of 1 come closest to that, since they broadcast."""
    if not axes:
        return ()
    if isinstance(value, Array):
        return value.shape
    if len(axes) > 1:
        for first in value:
            return (len(value), *each_type(_sides, first, axes[1:]))
    return (len(value), *(1,) * (len(axes) - 1))


def _pour(value: Any, data: Any, place: int, shape: Any, strides: Any, cls: Any) -> None:
    if isinstance(value, Array):
        if rarely(value.shape != shape):
            raise ValueError(_RAGGED)
        for item in value._items():
            data[place] = recast(item, cls)
            place += 1
    elif not shape:
        data[place] = stored(value, cls)
    elif rarely(len(value) != shape[0]):
        raise ValueError(_RAGGED)
    else:
        for item in value:
            each_type(_pour, item, data, place, shape[1:], strides[1:], cls)
            place += strides[0]


@provides(np.array)
@expanded
def _array(object: Any, dtype: Any = None) -> Any:
    made = as_array(object, dtype)
    return made if isinstance(object, list | tuple | range) else copied(made, made._class)


@provides(np.copy, method="copy")
def _copy(a: Any) -> Any:
    return np.array(a)


@provides(np.ascontiguousarray)
@expanded
def packed(a: Any, dtype: Any = None) -> Any:
    array = as_array(a, dtype)
    if not array.shape:
        return Array(array._data, array._offset, (1,), (1,))
    return array if is_packed(array) else copied(array, array._class)


@provides(np.fromiter)
@expanded
def _fromiter(iter: Any, dtype: Any, count: int = -1) -> Any:
    items = list(iter) if count < 0 else [item for _, item in zip(range(count), iter)]  # noqa: B905
    if len(items) < count:
        raise ValueError("iterator too short")
    return as_array(items, scalar_class(dtype))


def _conversion(cls: Any) -> None:
    @replaces(cls)
    @expanded
    def convert(value: Any = 0, /) -> Any:
        if is_number(value):
            return recast(value, cls) if isinstance(value, np.integer) or not called_by_author() else stored(value, cls)
        if isinstance(value, str):
            return stored(float(value) if isinstance(cls(), np.inexact) else int(value), cls)
        array = as_array(value, cls)
        return array if array.shape else array._at(())


for _cls in CLASSES:
    _conversion(_cls)
