"""From all of an array's items, or from those along some axes, to one number. Sums run from left to right."""

import operator
from typing import Any

import numpy as np

from henad.compiler.library.arrays.array import (
    Array,
    axis_numbers,
    checked_axis,
    copied,
    filled_from,
    indices,
    lanes,
    provides,
    split_axes,
)
from henad.compiler.library.arrays.conversion import as_array
from henad.compiler.library.arrays.creation import as_tuple
from henad.compiler.library.arrays.dtypes import recast, result_class, scalar_class
from henad.compiler.library.arrays.ufuncs import maximum, minimum
from henad.compiler.library.primitives import is_known, map_tuple, mismatch, operation, rarely, refuse, select
from henad.compiler.marks import expanded, outlined

UNCHECKED = True


@expanded
def reduced(function: Any, array: Any, cls: Any, axis: Any, keepdims: Any, *arguments: Any) -> Any:
    """`function(part, cls, *arguments)` gives the number for each part of the array that runs along the axes."""
    if not is_known(keepdims):
        refuse("keepdims decides the number of axes, so write it out as True or False")
    if axis is None:
        result = _of_all(function, array, cls, arguments)
        return np.full((1,) * array.ndim, result) if keepdims else result
    if len(as_tuple(axis)) > array.ndim:
        mismatch("this array does not have so many axes", np.exceptions.AxisError)
    axes = map_tuple(checked_axis, as_tuple(axis), (array.ndim,) * len(as_tuple(axis)))
    result = _of_parts(function, array, cls, axes, arguments)
    return np.reshape(result, _kept_shape(array.shape, axes)) if keepdims else result


def _kept_shape(shape: Any, axes: Any) -> Any:
    return map_tuple(lambda axis, side: select(axis in axes, 1, side), axis_numbers(len(shape)), shape)


@outlined
def _of_all(function: Any, array: Any, cls: Any, arguments: Any) -> Any:
    return recast(function(array, cls, *arguments), cls)


@outlined
def _of_parts(function: Any, array: Any, cls: Any, axes: Any, arguments: Any) -> Any:
    starts, shape, strides = split_axes(array, axes)
    results = (
        function(Array(array._data, starts._place(index), shape, strides), cls, *arguments)
        for index in indices(starts.shape)
    )
    made = filled_from(results, starts.shape, cls)
    return made if made.shape else made._at(())


def total(items: Any, cls: Any) -> Any:
    result = recast(0, cls)
    for item in items:
        result = result + recast(item, cls)
    return result


def _sum(array: Any, cls: Any) -> Any:
    return total(array._items(), cls)


def _product(array: Any, cls: Any) -> Any:
    result = recast(1, cls)
    for item in array._items():
        result = result * recast(item, cls)
    return result


def _mean(array: Any, cls: Any) -> Any:
    return _sum(array, cls) / array.size


@expanded
def squared_size(number: Any) -> Any:
    return (
        number.real * number.real + number.imag * number.imag
        if isinstance(number, complex | np.complex64)
        else number * number
    )


def _variance(array: Any, cls: Any, ddof: Any) -> Any:
    mean = _mean(array, result_class(np.mean, array._class))
    return total((squared_size(item - mean) for item in array._items()), cls) / max(0, array.size - ddof)


def _deviation(array: Any, cls: Any, ddof: Any) -> Any:
    return operation("sqrt", _variance(array, cls, ddof))


def _first_item(array: Any) -> Any:
    if rarely(array.size == 0):
        raise ValueError("an empty array has no smallest or largest item")
    return array._data[array._offset]


def _extreme(choose: Any) -> Any:
    def extreme(array: Any, cls: Any) -> Any:
        best = _first_item(array)
        for item in array._items():
            best = choose(best, item)
        return best

    return extreme


def _place_of_extreme(is_better: Any) -> Any:
    def place_of_extreme(array: Any, cls: Any) -> int:
        best, found = _first_item(array), 0
        for place, item in enumerate(array._items()):
            if item != item:
                return place
            if is_better(item, best):
                best, found = item, place
        return found

    return place_of_extreme


_smallest, _largest = _extreme(minimum), _extreme(maximum)


def _median(array: Any, cls: Any) -> Any:
    ordered, middle = np.sort(array, None), array.size // 2
    if not array.size or ordered._data[array.size - 1] != ordered._data[array.size - 1]:
        return recast(np.nan, cls)
    upper = recast(ordered._data[middle], cls)
    return upper if array.size % 2 else (recast(ordered._data[middle - 1], cls) + upper) / 2


def _define(function: Any, *originals: Any, method: str = "") -> None:
    original = originals[0]

    @provides(*originals, method=method)
    @expanded
    def reduce(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        array = as_array(a)
        return reduced(function, array, result_class(original, array._class), axis, keepdims)


def _define_with_dtype(function: Any, original: Any) -> None:
    @provides(original, method=original.__name__)
    @expanded
    def reduce(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
        array = as_array(a)
        cls = result_class(original, array._class) if dtype is None else scalar_class(dtype)
        return reduced(function, array, cls, axis, keepdims)


def _define_spread(function: Any, original: Any) -> None:
    @provides(original, method=original.__name__)
    @expanded
    def reduce(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
        array = as_array(a)
        return reduced(function, array, result_class(original, array._class), axis, keepdims, ddof)


def _define_running(combine: Any, original: Any) -> None:
    @provides(original, method=original.__name__)
    @expanded
    def accumulate(a: Any, axis: Any = None, dtype: Any = None) -> Any:
        array: Any = np.ravel(a) if axis is None else as_array(a)
        cls = result_class(original, array._class) if dtype is None else scalar_class(dtype)
        return _accumulated(combine, copied(array, cls), checked_axis(0 if axis is None else axis, array.ndim))


@outlined
def _accumulated(combine: Any, array: Any, axis: int) -> Any:
    for lane in lanes(array, axis):
        for place in range(1, len(lane)):
            lane._data[lane._place((place,))] = combine(lane._at((place - 1,)), lane._at((place,)))
    return array


_define_with_dtype(_sum, np.sum)
_define_with_dtype(_product, np.prod)
_define_with_dtype(_mean, np.mean)
_define_spread(_variance, np.var)
_define_spread(_deviation, np.std)
_define(_smallest, np.min, np.amin, method="min")
_define(_largest, np.max, np.amax, method="max")
_define(lambda array, cls: _largest(array, cls) - _smallest(array, cls), np.ptp)
_define(_place_of_extreme(operator.lt), np.argmin, method="argmin")
_define(_place_of_extreme(operator.gt), np.argmax, method="argmax")
_define(lambda array, cls: any(array._items()), np.any, method="any")
_define(lambda array, cls: all(array._items()), np.all, method="all")
_define(_median, np.median)
_define_running(operator.add, np.cumsum)
_define_running(operator.mul, np.cumprod)


@provides(np.count_nonzero)
@expanded
def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return reduced(_nonzero_count, as_array(a), np.int64, axis, keepdims)


def _nonzero_count(array: Any, cls: Any) -> Any:
    return total((bool(item) for item in array._items()), cls)


@provides(method="__contains__")
def _contains(array: Any, value: Any) -> bool:
    return bool(np.any(array == value))


@provides(np.average)
@expanded
def _average(a: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return np.mean(a, axis)
    array, given = as_array(a), as_array(weights)
    shares = given * np.ones((), array._class) * 1.0
    if axis is not None and shares.ndim == 1:
        shares = shares.reshape(_only_along(array.shape, checked_axis(axis, array.ndim)))
    elif shares.ndim != array.ndim or shares.shape != array.shape:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    scale = shares.sum(axis)
    if np.any(scale == 0):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return (array * shares).sum(axis) / scale


def _only_along(shape: Any, axis: int) -> Any:
    return map_tuple(lambda number, side: select(number == axis, side, 1), axis_numbers(len(shape)), shape)


@provides(np.diff)
@expanded
def _diff(a: Any, n: Any = 1, axis: Any = -1) -> Any:
    return _differences(as_array(a), n, axis)


@outlined
def _differences(array: Any, times: int, axis: int) -> Any:
    if times < 0:
        raise ValueError(f"order must be non-negative but got {times}")
    array = array.swapaxes(0, axis)
    for _ in range(min(times, len(array))):
        array = array[1:] != array[:-1] if array._class is np.bool_ else array[1:] - array[:-1]
    return array.swapaxes(0, axis)
