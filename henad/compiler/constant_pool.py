"""A program's constants. Each has a place, which unlike its address is the same in every process."""

import collections
import ctypes
from typing import Any

import numpy as np

from henad.compiler.marshal import Writer, allocate_constant
from henad.compiler.runtime import layout as at
from henad.compiler.types import Type

_SECTION_BITS = 48


class NotAConstant(Exception):
    pass


class ConstantPool:
    """A constant lies in the section that first wrote it, so loading other routines between moves nothing."""

    def __init__(self) -> None:
        self._memory: list[Any] = []
        self._blocks: list[tuple[int, int, int]] = []  # address, place, size
        self._sorted_so_far = _sorted_both_ways([])
        self._section, self._section_bytes = 0, collections.Counter[int]()
        self._writer = Writer(self._allocate)

    def write(self, type: Type, address: int, value: Any, section: int = 0) -> None:
        self._section = section
        self._writer.write(type, address, value)

    def _allocate(self, size: int, shape: int) -> int:
        address = allocate_constant(self._memory, size, shape)
        self._section_bytes[self._section] += at.HEADER_BYTES
        place = self._section << _SECTION_BITS | self._section_bytes[self._section]
        self._section_bytes[self._section] += size
        ctypes.c_int64.from_address(address + 8 * at.NEXT).value = place  # for a hash by identity
        self._blocks.append((address, place, size))
        return address

    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        """Another lane may be adding blocks meanwhile, as it loads a routine."""
        found = self._sorted_so_far
        if found[0].shape[1] <= len(self._blocks):
            found = self._sorted_so_far = _sorted_both_ways(self._blocks)
        return found

    def section_bytes(self, section: int) -> int:
        """Two pools have the same places if their routines, and these sizes, are the same."""
        return self._section_bytes[section]

    def block_of(self, address: int) -> tuple[int, int] | None:
        """The start and the size of the one that holds an address."""
        return next(((start, size) for start, _, size in self._blocks if start <= address <= start + size), None)

    def places_of(self, addresses: np.ndarray) -> np.ndarray:
        return _translated(addresses, *self._sorted()[0])

    def addresses_of(self, places: np.ndarray) -> np.ndarray:
        return _translated(places, *self._sorted()[1])


def _sorted_both_ways(blocks: list[tuple[int, int, int]]) -> tuple[np.ndarray, np.ndarray]:
    """Their columns by address, and by place with the first two swapped. An empty block comes first."""
    rows = np.array([(0, 0, -1), *blocks], np.int64)
    by_address, by_place = (each[each[:, 0].argsort()].T.copy() for each in (rows, rows[:, [1, 0, 2]]))
    return by_address, by_place


def _translated(given: np.ndarray, starts: np.ndarray, targets: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Constants that were laid out in bulk lie inside one block."""
    blocks = starts.searchsorted(given, "right") - 1
    offsets = given - starts[blocks]
    if (offsets > sizes[blocks]).any():
        raise NotAConstant
    return np.asarray(targets[blocks] + offsets)
