"""What a cell holds, and the `grid` that an author reads and writes."""

import enum
import math
import operator
import typing
from typing import Any

import numpy as np

from henad.compiler.library.primitives import each_type, map_tuple, mismatch, refuse, type_name
from henad.compiler.marks import expanded
from henad.compiler.state import Column
from henad.compiler.types import NUMBERS
from henad.errors import ModelError
from henad.kernels.members import items
from henad.kernels.stats import REAL

UNCHECKED = True
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
READ_ONLY = "the grid is read-only here; only an init or an action that takes the whole grid can write it"


class CellField:
    """One number of each cell, in two columns: the grid as it is, and as the pass in hand leaves it.

    Each has a border one cell wide, which holds what lies beyond the edges.
    """

    def __init__(self, name: str, dtype: np.dtype, holder: str) -> None:
        self.name, self.dtype = name, dtype
        self.now, self.next = Column(dtype, "cells"), Column(dtype, "cells")
        # Otherwise LLVM carries each load over to the next cell, which in vectors is slower than loading again.
        self.next.may_alias = self.now
        self.type = {"b": bool, "f": float}.get(dtype.kind, int)
        self.scalar = NUMBERS[dtype.type].scalar
        self.is_whole, self.is_single = dtype.kind != "f", dtype == np.float32
        self.lowest, self.highest = (
            (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) if dtype.kind in "iu" else (0, 1)
        )
        holds = f"a whole number from {self.lowest} to {self.highest}" if self.is_whole else "a float32"
        self.holder, self.misfit = holder, f"does not fit {holder}, which holds {holds}"

    def load(self, world: Any, place: int) -> Any:
        return self.type(items(world, self.now)[place])

    def number(self, value: Any) -> Any:
        """`value` as an int or a float. Only an int's range is left to check, so that a loop of ints can vectorise."""
        return each_type(_number, value, self)

    def checked(self, value: Any) -> Any:
        number = self.number(value)
        if self.is_whole and not self.lowest <= number <= self.highest:
            raise ValueError(f"{number} {self.misfit}")
        return number


def _number(value: Any, field: CellField) -> Any:
    if not isinstance(value, REAL):
        hint = "; does every path return a value?" if value is None else ""
        mismatch(f"{field.holder} holds a number, not {type_name(value)}{hint}")
    if not field.is_whole:
        if field.is_single and _LARGEST_FLOAT32 < abs(value) < math.inf:
            raise ValueError(f"{value} {field.misfit}")
        return float(value)
    if isinstance(value, float | np.floating) and not (abs(float(value)) < 2.0**63 and value == int(value)):
        raise ValueError(f"{value} {field.misfit}")
    return operator.index(int(value))


class CellFormat:
    """`named` is the author's `NamedTuple`, if there is one."""

    def __init__(self, declared: Any) -> None:
        declared = np.uint8 if declared is None else declared
        self.named: Any = declared if isinstance(declared, type) and hasattr(declared, "_fields") else None
        hints = typing.get_type_hints(declared) if self.named else {"cells": declared}
        kinds: dict[str, Any] = {name: hints.get(name) for name in (declared._fields if self.named else hints)}
        if not kinds or not all(map(_is_storable, kinds.values())):
            raise ModelError(f"cell must be int, float, bool, a numpy type or a NamedTuple of those, not {declared!r}")
        self.fields = tuple(
            CellField(
                name,
                np.dtype(int if issubclass(kind, enum.IntEnum) else kind),
                f"the field '{name}'" if self.named else "a cell",
            )
            for name, kind in kinds.items()
        )
        self.cell_name = declared.__name__

    def load(self, world: Any, place: int) -> Any:
        if self.named is None:
            return self.fields[0].load(world, place)
        return self.named(*map_tuple(lambda field: field.load(world, place), self.fields))

    def parts(self, cell: Any) -> Any:
        """A value for each field."""
        return (cell,) if self.named is None else each_type(_named_parts, cell, self)


def _named_parts(cell: Any, format: CellFormat) -> Any:
    if not isinstance(cell, format.named):
        hint = "; does every path return a value?" if cell is None else ""
        mismatch(f"a cell is a {format.cell_name}, not {type_name(cell)}{hint}")
    return tuple(cell)


def _is_storable(kind: Any) -> bool:
    is_number = isinstance(kind, type) and issubclass(kind, int | float | np.integer | np.floating | np.bool_)
    return is_number and kind not in (np.uint64, np.float16)


class WholeGrid:
    """Supplies what `henad.Cells` declares."""

    _is_template_, _type_name_ = True, "the grid"
    _public_ = ("height", "width", "size", "count")

    def __init__(self, world: Any, writable: bool) -> None:
        self._world, self._writable = world, writable

    @property
    def width(self) -> int:
        return int(self._world.width)

    @property
    def height(self) -> int:
        return int(self._world.height)

    @property
    def size(self) -> int:
        return self.width * self.height

    def count(self, state: Any) -> int:
        world, total = self._world, 0
        if world.circuit is not None and world.has_planes and not self._writable:
            return int(world.count_in_planes(state))
        for y, x in world.each_cell():
            total += world.format.fields[0].load(world, world.place(y, x)) == state
        return total

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return self[:, :]

    def __getitem__(self, place: Any) -> Any:
        world, (row, column) = self._world, _pair(place)
        if not isinstance(row, slice) and not isinstance(column, slice):
            return world.format.load(world, world.place(_inside(row, world.height), _inside(column, world.width)))
        rows, columns, field = _span(row, world.height), _span(column, world.width), world.format.fields[0]
        states = np.empty((len(rows), len(columns)), field.type)
        for down, y in enumerate(rows):
            for across, x in enumerate(columns):
                states[down, across] = field.load(world, world.place(y, x))
        return states[slice(None) if isinstance(row, slice) else 0, slice(None) if isinstance(column, slice) else 0]

    def __setitem__(self, place: Any, value: Any) -> None:
        if not self._writable:
            refuse(READ_ONLY)
        world, (row, column) = self._world, _pair(place)
        rows, columns = _span(row, world.height), _span(column, world.width)
        for down, y in enumerate(rows):
            for across, x in enumerate(columns):
                world.store(world.place(y, x), _element(value, down, across, len(rows), len(columns)))


@expanded
def _pair(place: Any) -> Any:
    if not (isinstance(place, tuple) and len(place) == 2):
        mismatch("index the grid with two whole numbers, as in grid[y, x]")
    return place


def _inside(index: Any, size: int) -> int:
    place = each_type(_whole, index)
    if not -size <= place < size:
        raise IndexError("grid index out of range")
    return int(place + size if place < 0 else place)


def _whole(index: Any) -> int:
    if not isinstance(index, int | np.integer):
        mismatch("index the grid with two whole numbers, as in grid[y, x]")
    return operator.index(index)


@expanded
def _span(index: Any, size: int) -> range:
    if isinstance(index, slice):
        return range(*index.indices(size))
    start = _inside(index, size)
    return range(start, start + 1)


def _element(value: Any, row: int, column: int, rows: int, columns: int) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    if value.ndim == 1 and min(rows, columns) == 1 and len(value) == rows * columns:
        return value[row + column]
    if value.ndim == 2 and value.shape == (rows, columns):
        return value[row, column]
    raise ValueError("the array's shape is not that of the cells that it is assigned to")
