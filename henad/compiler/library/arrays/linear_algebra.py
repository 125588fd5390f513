"""Products of vectors and matrices, and their lengths."""

from typing import Any

import numpy as np

from henad.compiler.library.arrays.array import Array, filled_from, indices, provides
from henad.compiler.library.arrays.broadcasting import common_shape, stretched
from henad.compiler.library.arrays.conversion import as_array, is_array_like
from henad.compiler.library.arrays.dtypes import promoted, recast, result_class
from henad.compiler.library.arrays.reductions import reduced, squared_size, total
from henad.compiler.library.numbers import INFINITY
from henad.compiler.library.primitives import in_interpreter, mismatch, operation, rarely
from henad.compiler.marks import expanded, outlined

UNCHECKED = True


def _require_aligned(one: Any, other: Any, side: int) -> None:
    if rarely(one.shape[-1] != side):
        raise ValueError(f"shapes {one.shape} and {other.shape} are not aligned")


def _inner(one: Any, other: Any, cls: Any) -> Any:
    return total((recast(one._at(index), cls) * recast(other._at(index), cls) for index in indices(one.shape)), cls)


def _lane(array: Any, index: Any) -> Any:
    return Array(array._data, array._place((*index, 0)), array.shape[-1:], array._strides[-1:])


@outlined
def _products(rows: Any, columns: Any) -> Any:
    """The inner products along the last axis. The other axes broadcast."""
    shape, cls = common_shape((rows, columns)), promoted(rows._class, columns._class)
    one, other = stretched(rows, shape), stretched(columns, shape)
    return filled_from(_each_product(one, other, cls), shape[:-1], cls)


def _each_product(rows: Any, columns: Any, cls: Any) -> Any:
    for index in indices(rows.shape[:-1]):
        yield _inner(_lane(rows, index), _lane(columns, index), cls)


@provides(np.matmul)
def _matmul(x1: Any, x2: Any, /) -> Any:
    one, other = as_array(x1), as_array(x2)
    if not one.shape or not other.shape:
        mismatch("@ needs an array on each side; use * for a number", ValueError)
    _require_aligned(one, other, other.shape[-2:][0])
    if other.ndim == 1:
        return _inner(one, other, promoted(one._class, other._class)) if one.ndim == 1 else _products(one, other)
    columns = other.swapaxes(-1, -2)
    return _products(one, columns) if one.ndim == 1 else _products(one[..., None, :], columns[..., None, :, :])


@provides(method="__matmul__")
def _times(array: Any, other: Any) -> Any:
    return _matmul(array, other) if is_array_like(other) else NotImplemented


@provides(method="__rmatmul__")
def _reflected_times(array: Any, other: Any) -> Any:
    return _matmul(other, array) if is_array_like(other) else NotImplemented


@provides(method="__imatmul__")
def _times_in_place(array: Any, other: Any) -> Any:
    return np.positive(_matmul(array, other), array)


@provides(np.dot, method="dot")
def _dot(a: Any, b: Any) -> Any:
    one, other = as_array(a), as_array(b)
    if not one.shape or not other.shape:
        return one * other
    if other.ndim <= 2:
        return _matmul(one, other)
    _require_aligned(one, other, other.shape[-2])
    return _products(one[(..., *(None,) * (other.ndim - 1), slice(None))], other.swapaxes(-1, -2))


@provides(np.outer)
def _outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


@provides(np.trace, method="trace")
def _trace(a: Any, offset: Any = 0) -> Any:
    return np.diagonal(a, offset).sum(-1)


@provides(np.linalg.norm)
@expanded
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    array = as_array(x)
    cls = result_class(np.linalg.norm, array._class)
    if ord is None:
        return reduced(_length, array, cls, axis, keepdims)
    return reduced(_norm_of_order, array, cls, axis, keepdims, ord)


def _length(array: Any, cls: Any) -> Any:
    wide = promoted(array._class, cls)
    return operation("sqrt", total((squared_size(recast(item, wide)) for item in array._items()), cls))


def _norm_of_order(array: Any, cls: Any, order: Any) -> Any:
    if array.ndim != 1 or isinstance(order, str):
        return in_interpreter(np.linalg.norm, cls, array, order)
    if order == 2:
        return _length(array, cls)
    sizes = np.abs(array.astype(promoted(array._class, cls)))
    if abs(order) == INFINITY:
        return sizes.min() if order < 0 else sizes.max() if sizes.size else recast(0, cls)
    if order == 0:
        return recast(np.count_nonzero(sizes), cls)
    return sizes.sum() if order == 1 else recast((sizes ** recast(order, cls)).sum() ** recast(1 / order, cls), cls)
