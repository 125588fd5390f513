"""New arrays of a given shape: constant ones, ranges and diagonals."""

import math
from typing import Any

import numpy as np

from henad.compiler.library.arrays.array import Array, filled_from, provides, zeros_of
from henad.compiler.library.arrays.broadcasting import class_of, operands_of
from henad.compiler.library.arrays.conversion import as_array
from henad.compiler.library.arrays.dtypes import is_integer_class, is_number, promoted, recast, scalar_class, stored
from henad.compiler.library.arrays.records import is_structured, new_records
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import is_fixed_tuple, map_tuple, rarely, refuse
from henad.compiler.marks import expanded, outlined

UNCHECKED = True


@expanded
def as_tuple(numbers: Any) -> Any:
    """Of a shape or of axes, which can also be one number."""
    if is_fixed_tuple(numbers):
        return numbers[:]
    if hasattr(numbers, "__len__"):
        refuse("the number of axes has to be known while compiling; write this as a tuple, such as (rows, columns)")
    return (numbers,)


@expanded
def as_shape(shape: Any) -> Any:
    return map_tuple(_side, as_tuple(shape))


@expanded
def _side(length: Any) -> int:
    side = whole(length, "an array's shape")
    if rarely(side < 0):
        raise ValueError("negative dimensions are not allowed")
    return side


@provides(np.zeros, np.empty)
@expanded
def _zeros(shape: Any, dtype: Any = float) -> Any:
    if is_structured(dtype):
        return new_records(as_shape(shape), dtype)
    return zeros_of(as_shape(shape), scalar_class(dtype))


@provides(np.full)
@expanded
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return _filled(operands_of(fill_value), as_shape(shape), None if dtype is None else scalar_class(dtype))


@expanded
def _filled(operands: Any, shape: Any, cls: Any) -> Any:
    value = operands[0]
    made = zeros_of(shape, promoted(class_of(value)) if cls is None else cls)
    made[...] = value if isinstance(value, Array | int) else recast(value, made._class)
    return made


@provides(np.ones)
@expanded
def _ones(shape: Any, dtype: Any = float) -> Any:
    return _filled((True,), as_shape(shape), scalar_class(dtype))


@provides(np.zeros_like, np.empty_like)
@expanded
def _zeros_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    like = as_array(a)
    return np.zeros(like.shape if shape is None else shape, like._class if dtype is None else dtype)


@provides(np.full_like)
@expanded
def _full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    like = as_array(a)
    return np.full(like.shape if shape is None else shape, fill_value, like._class if dtype is None else dtype)


@provides(np.ones_like)
@expanded
def _ones_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return np.full_like(a, True, dtype, shape=shape)


@provides(np.arange)
@expanded
def _arange(start: Any = 0, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    bounds = (0, start, step) if stop is None else (start, stop, step)
    return _stepped(operands_of(*bounds), None if dtype is None else scalar_class(dtype))


@outlined
def _stepped(bounds: Any, wanted: Any) -> Any:
    """numpy takes the step from the first two items, once they have the array's type."""
    start, stop, step = bounds
    cls = promoted(np.int64, *map_tuple(class_of, bounds)) if wanted is None else wanted
    if step == 0:
        raise ZeroDivisionError("division by zero")
    count = max(0, math.ceil((stop - start) / step))
    first = stored(start, cls) if count else recast(0, cls)
    change = stored(start + step, cls) - first if count > 1 else first
    made = filled_from((first + recast(place, cls) * change for place in range(count)), (count,), cls)
    if count > 1:
        made._data[1] = stored(start + step, cls)
    return made


@provides(np.linspace)
@expanded
def _linspace(start: Any, stop: Any, num: Any = 50, endpoint: bool = True, *, dtype: Any = None) -> Any:
    spaced = _spaced(operands_of(start, stop), _side(num), endpoint)
    if dtype is None:
        return spaced
    return (np.floor(spaced) if is_integer_class(scalar_class(dtype)) else spaced).astype(dtype)


@outlined
def _spaced(ends: Any, count: int, endpoint: bool) -> Any:
    cls = promoted(float, *map_tuple(class_of, ends))
    start, stop = map_tuple(lambda end: recast(end, cls) if is_number(end) else end.astype(cls), ends)
    span, gaps = stop - start, max(1, count - 1 if endpoint else count)
    places = np.arange(count, dtype=cls).reshape(count, *(1,) * np.ndim(span))
    made = (places / gaps * span if np.any(span / gaps == 0) else places * (span / gaps)) + start
    if endpoint and count > 1:
        made[-1] = stop
    return made


@provides(np.eye)
@expanded
def _eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    made = np.zeros((N, N if M is None else M), dtype)
    made.diagonal(k).fill(1)
    return made


@provides(np.identity)
@expanded
def _identity(n: Any, dtype: Any = float) -> Any:
    return np.eye(n, dtype=dtype)
