"""How cells are stored, and the `grid` that an author reads and writes.

The array has a border one cell wide, which holds what lies beyond each edge. `load` and `store` count from inside it.
"""

import functools
import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from henad.errors import ModelError
from henad.kernels.rules.tuples import field_dtypes


@dataclass(frozen=True)
class CellFormat:
    """`fields` has each value that a cell holds. `named` is the author's `NamedTuple`, if there is one."""

    fields: tuple[tuple[str, np.dtype], ...]
    named: Any = None

    @functools.cached_property
    def dtype(self) -> np.dtype:
        return np.dtype(list(self.fields), align=True) if self.named else self.fields[0][1]

    def checked(self, value: Any) -> Any:
        """`value` as the array takes it. Raises if it does not fit."""
        if not self.named:
            return _fitting(value, self.dtype, "a cell")
        if not isinstance(value, self.named):
            raise TypeError(f"a cell is a {self.named.__name__}, not {value!r}")
        pairs = zip(value, self.fields, strict=True)
        return tuple(_fitting(item, dtype, f"the field '{name}'") for item, (name, dtype) in pairs)


def cell_format(declared: Any) -> CellFormat:
    declared = np.uint8 if declared is None else declared
    if isinstance(declared, type) and (dtypes := field_dtypes(declared)):
        found = CellFormat(tuple(dtypes.items()), declared)
    elif declared in (int, float, bool) or (isinstance(declared, type) and issubclass(declared, np.number | np.bool_)):
        found = CellFormat((("cells", np.dtype(declared)),))
    else:
        found = CellFormat(())
    if not found.fields or any(dtype.kind == "c" or dtype in (np.uint64, np.float16) for _, dtype in found.fields):
        raise ModelError(f"cell must be int, float, bool, a numpy type or a NamedTuple of those, not {declared!r}")
    return found


@functools.cache
def whole_range(dtype: np.dtype) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def _fitting(value: Any, dtype: np.dtype, holder: str) -> Any:
    if not isinstance(value, int | float | np.bool_ | numbers.Real):
        hint = "; does every path return a value?" if value is None else ""
        raise TypeError(f"{holder} holds a number, not {value!r}{hint}")
    number: Any = value
    if dtype.kind == "f":
        if dtype == np.float32 and float(np.finfo(dtype).max) < abs(number) < math.inf:
            raise ValueError(f"{value} does not fit {holder}, which holds a float32")
        return value
    low, high = whole_range(dtype)
    if not (low <= number <= high and number == int(number)):
        raise ValueError(f"{value} does not fit {holder}, which holds a whole number from {low} to {high}")
    return int(number)


class Grid:
    """The whole grid, indexed `[y, x]`. Compiled code runs the same methods."""

    def __init__(self, format: CellFormat, writable: bool, padded: np.ndarray) -> None:
        self._format, self._writable, self._padded = format, writable, padded
        self.height, self.width = padded.shape[0] - 2, padded.shape[1] - 2
        self.size = self.height * self.width

    def count(self, state: Any) -> int:
        """The number of cells in this state. Where cells have fields, the first is their state."""
        total = 0
        for y in range(self.height):
            for x in range(self.width):
                total += load_state(self, y, x) == state
        return total

    def __getitem__(self, place: tuple[int, int]) -> Any:
        return load(self, inside(place[0], self.height), inside(place[1], self.width))

    def __setitem__(self, place: tuple[Any, Any], value: Any) -> None:
        """Either index may be a slice. `value` is then one cell for all, or a two-dimensional array."""
        rows, columns = span(place[0], self.height), span(place[1], self.width)
        for row, y in enumerate(rows):
            for column, x in enumerate(columns):
                if not store(self, y, x, element(value, row, column, len(rows), len(columns))):
                    raise ValueError("a value does not fit its cell")


READ_ONLY = "the grid is read-only here; only an init or an action that takes the whole grid can write it"
RETURNS_NO_CELL = "a function of the whole grid assigns into it, as in grid[y, x] = value, and returns no cell or array"


def accepted(result: Any) -> bool:
    """What a function of the whole grid means by its result. It refuses with False."""
    if not (result is None or isinstance(result, bool | np.bool_)):
        raise TypeError(RETURNS_NO_CELL)
    return result is None or bool(result)


def as_grid(kind: Any, padded: np.ndarray) -> Grid:
    """`kind` is a `GridType` in compiled code, and its format and whether it is writable in Python."""
    return Grid(kind[0], kind[1], padded)


def load(grid: Grid, y: int, x: int) -> Any:
    value = grid._padded.item(y + 1, x + 1)
    return grid._format.named(*value) if grid._format.named else value


def load_state(grid: Grid, y: int, x: int) -> Any:
    value = grid._padded.item(y + 1, x + 1)
    return value[0] if grid._format.named else value


def store(grid: Grid, y: int, x: int, value: Any) -> bool:
    """Whether `value` fits. Python raises instead, with the details. Compiled code does not, so that it vectorises."""
    if not grid._writable:
        raise TypeError(READ_ONLY)
    grid._padded[y + 1, x + 1] = grid._format.checked(value)
    return True


def inside(index: int, size: int) -> int:
    if not -size <= index < size:
        raise IndexError("grid index out of range")
    return index + size if index < 0 else index


def span(index: Any, size: int) -> range:
    return slice_span(index, size) if isinstance(index, slice) else index_span(index, size)


def slice_span(index: slice, size: int) -> range:
    start, stop, step = index.indices(size)
    return range(start, stop, step)


def index_span(index: int, size: int) -> range:
    start = inside(index, size)
    return range(start, start + 1, 1)


def element(value: Any, row: int, column: int, rows: int, columns: int) -> Any:
    return array_element(value, row, column, rows, columns) if isinstance(value, np.ndarray) else value


def array_element(value: Any, row: int, column: int, rows: int, columns: int) -> Any:
    if value.shape != (rows, columns):
        raise ValueError("the array's shape is not that of the cells that it is assigned to")
    return value[row, column]
