"""Where a run's state lies: named columns, in tables whose columns grow together."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from henad.compiler.runtime import layout as at
from henad.compiler.types import NUMBERS, Slot

SCALARS = "scalars"  # the table with one row
# A memoryview gives Python's own numbers. These have no like among them.
_KEPT_AS_NUMPY = (np.dtype(np.float32), np.dtype(np.uint64))


class Column:
    """As an attribute of a class whose instances have a `state`, it gives its items, or a scalar's value.

    Args:
        dtype: The type of its numbers. None for any other values, whose type is declared or inferred in `slot`.
        length: For a table of its own that never grows.
    """

    def __init__(self, dtype: Any, table: str, length: int = 0) -> None:
        self.dtype = None if dtype is None else np.dtype(dtype)
        self.table, self.length, self.name, self.word = table, length, "", 0
        self.is_scalar = table == SCALARS
        self.field = ""  # its name for an author, if it has one
        self.may_alias: Column = self  # the back end takes two that share this to overlap
        self.is_in_state = (self.is_scalar or bool(length)) and self.dtype is not None
        self.slot = Slot() if self.dtype is None else Slot(NUMBERS[_as_read(self.dtype)], "this")
        self.read_in = Slot()  # the modes
        self.is_padded = False
        # While a GPU's threads work, the first of these has its items in the order of the rows in the second.
        self.sorted_copy: tuple[Column, Column] | None = None

    def stride(self, item_bytes: int) -> int:
        return item_bytes + -item_bytes % 4 * self.is_padded

    def __get__(self, owner: Any, cls: type | None = None) -> Any:
        if owner is None:
            return self
        return owner.state.items(self)[0] if self.is_scalar else owner.state.items(self)

    def __set__(self, owner: Any, value: Any) -> None:
        owner.state.items(self)[0] = value


def _as_read(dtype: np.dtype) -> type:
    return {"b1": bool, "i8": int, "f8": float}.get(f"{dtype.kind}{dtype.itemsize}", dtype.type)


def python_items(array: np.ndarray) -> Any:
    """Indexing it gives the numbers that compiled code would."""
    return array if array.dtype in _KEPT_AS_NUMPY else array.data


class StateLayout:
    """Gives each column its place. The columns of a table lie side by side.

    A GPU stores whole words of four bytes. `for_gpu` pads the items to those, so that no two threads share one.
    """

    def __init__(self, columns: dict[str, Column], for_gpu: bool = False) -> None:
        self.columns, self.for_gpu = columns, for_gpu
        self.growing = sorted((each for each in columns.values() if not each.is_in_state), key=lambda each: each.table)
        self.words = at.COLUMNS
        for column in (*self.growing, *(each for each in columns.values() if each.is_in_state)):
            column.word = self.words
            self.words += max(1, column.length) if column.is_in_state else 1
        for name, column in columns.items():
            column.name, column.is_padded = name, for_gpu and not column.is_in_state

    def table(self, table: str) -> Sequence[Column]:
        return [column for column in self.growing if column.table == table]

    def span(self, table: str) -> tuple[int, int]:
        """Of the table's columns, among all that can grow."""
        places = [place for place, column in enumerate(self.growing) if column.table == table]
        return (places[0], places[-1] + 1) if places else (0, 0)


class PythonState:
    """The state of a program that runs in the interpreter."""

    def __init__(self, layout: StateLayout) -> None:
        self._layout = layout
        self._arrays: dict[Column, Any] = {}
        self._items: dict[Column, Any] = {}
        for column in layout.columns.values():
            self._arrays[column] = [] if column.dtype is None else np.zeros(0, column.dtype)
            self._resize(column, column.length or column.is_scalar)

    def items(self, column: Column) -> Any:
        return self._items[column]

    def array(self, column: Column) -> Any:
        return self._arrays[column]

    def _resize(self, column: Column, rows: int) -> None:
        kept = self._arrays[column][:rows]
        if column.dtype is None:
            self._arrays[column] = self._items[column] = kept + [None] * (rows - len(kept))
        elif rows != len(self._arrays[column]) or column not in self._items:
            self._arrays[column] = np.concatenate([kept, np.zeros(rows - len(kept), column.dtype)])
            self._items[column] = python_items(self._arrays[column])

    def resize(self, table: str, rows: int) -> None:
        for column in self._layout.table(table):
            self._resize(column, rows)

    def swap(self, one: Column, other: Column) -> None:
        for held in (self._arrays, self._items):
            held[one], held[other] = held[other], held[one]

    def heap_bytes(self) -> int:
        return sum(getattr(array, "nbytes", 8 * len(array)) for array in self._arrays.values())
