"""numpy's arrays: a buffer, and a description of where the items lie in it. The number of axes is part of the type."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from henad.compiler.library import implements, replaces
from henad.compiler.library.builtins import place_in
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import Buffer, address_of, mismatch, new_buffer, will_change
from henad.compiler.marks import by_value, expanded, static

UNCHECKED = True


@implements(np.ndarray)
@by_value
class Array:
    _is_data_ = True
    _data: Buffer[Any]
    _offset: int
    shape: tuple[int, ...]
    _strides: tuple[int, ...]  # in items

    @staticmethod
    def _fields_(array: np.ndarray) -> dict[str, Any]:
        strides = tuple(int(np.prod(array.shape[axis + 1 :])) for axis in range(array.ndim))
        return {"_data": array.reshape(-1), "_offset": 0, "shape": array.shape, "_strides": strides}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> np.ndarray:
        items = fields["_data"].array()[fields["_offset"] :]
        return np.lib.stride_tricks.as_strided(
            items, fields["shape"], [each * items.itemsize for each in fields["_strides"]]
        )

    @expanded
    def _is_(self, other: Any) -> bool:
        return (
            address_of(self._data) == address_of(other._data)
            and self._offset == other._offset
            and self.shape == other.shape
        )

    @property
    @expanded
    def ndim(self) -> int:
        return len(self.shape)

    @expanded
    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        for place in range(len(self)):
            yield _item_or_view(self._data, self._offset + place * self._strides[0], self.shape[1:], self._strides[1:])

    def __getitem__(self, key: Any) -> Any:
        offset, shape, strides = _selected(
            key if isinstance(key, tuple) else (key,), self._offset, self.shape, self._strides
        )
        return _item_or_view(self._data, offset, shape, strides)

    def __setitem__(self, key: Any, value: Any) -> None:
        will_change(self._data)
        offset, shape, _ = _selected(key if isinstance(key, tuple) else (key,), self._offset, self.shape, self._strides)
        if shape:
            mismatch("assign one item at a time")
        self._data[offset] = value


@expanded
def _item_or_view(data: Any, offset: int, shape: Any, strides: Any) -> Any:
    return Array(data, offset, shape, strides) if shape else data[offset]


def _selected(key: Any, offset: int, shape: Any, strides: Any) -> Any:
    if not key:
        return offset, shape, strides
    if not shape:
        mismatch("too many indices for this array", IndexError)
    if isinstance(key[0], slice):
        places = range(*key[0].indices(shape[0]))
        start, sides, steps = _selected(key[1:], offset + places.start * strides[0], shape[1:], strides[1:])
        return start, (len(places), *sides), (places.step * strides[0], *steps)
    return _selected(
        key[1:], offset + place_in(key[0], shape[0], "index is out of bounds") * strides[0], shape[1:], strides[1:]
    )


def _packed_strides(shape: Any) -> Any:
    if len(shape) == 1:
        return (1,)
    inner = _packed_strides(shape[1:])
    return (inner[0] * shape[1], *inner)


@static
def _scalar_type(dtype: Any) -> Any:
    return np.dtype(dtype).type


@replaces(np.zeros, np.empty)
def _zeros(shape: Any, dtype: Any = float) -> Any:
    sides = shape if isinstance(shape, tuple) else (whole(shape),)
    strides = _packed_strides(sides)
    return Array(new_buffer(_scalar_type(dtype), sides[0] * strides[0]), 0, sides, strides)
