"""Where a run's state lies: named columns, grouped in tables that grow together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.np.numpy_support import from_dtype

from henad.jit.record import Growable, Record, field_pointer, resize
from henad.model.agents.handles.code import Code, Value

_INT = ir.IntType(32)
_DATA = 4  # the place of the data pointer in numba's array structure
# Read as they are stored. Other numbers widen to 64 bits.
_KEPT_NARROW = (np.dtype(np.float32), np.dtype(np.uint64))


class Layout:
    """The columns of one model. `values` and `stats` are the engine's, and keep their lengths."""

    def __init__(self, params: int, stats: int) -> None:
        self._fixed = {"values": params, "stats": stats}
        self.columns = {name: Column(self, name, np.dtype(float), "") for name in self._fixed}

    def column(self, name: str, dtype: Any, table: str) -> "Column":
        """The column of that name, which is added if it is new."""
        return self.columns.setdefault(name, Column(self, name, np.dtype(dtype), table))

    def table(self, table: str) -> list["Column"]:
        return [column for column in self.columns.values() if column.table == table]

    def new_state(self) -> Record:
        arrays: dict[str, Any] = {name: Growable(column.dtype) for name, column in self.columns.items()}
        state = Record(**arrays | {name: np.zeros(length) for name, length in self._fixed.items()})
        for column in self.table("scalars"):
            resize(state, column.name, 1)
        return state

    @cached_property
    def record_type(self) -> Any:
        return self.new_state()._numba_type_


@dataclass(frozen=True, eq=False)
class Column:
    layout: Layout
    name: str
    dtype: np.dtype
    table: str

    @property
    def item_type(self) -> Any:
        """The type of an item once it is read."""
        if self.dtype in _KEPT_NARROW or self.dtype.kind in "bf":
            return from_dtype(self.dtype)
        return types.int64

    def data(self, code: Code, world: Any) -> Any:
        array = field_pointer(code.context, code.builder, self.layout.record_type, world, self.name)
        return code.tagged(code.builder.load(code.builder.gep(array, [_INT(0), _INT(_DATA)])), "record")

    def pointer(self, code: Code, world: Any, row: Any) -> Any:
        return code.builder.gep(self.data(code, world), [row], inbounds=True)

    def load(self, code: Code, world: Any, row: Any) -> Value:
        stored = from_dtype(self.dtype)
        item = code.tagged(code.builder.load(self.pointer(code, world, row)), self.name)
        item = code.context.data_model_manager[stored].from_data(code.builder, item)
        return Value(self.item_type, code.cast(Value(stored, item), self.item_type))

    def store(self, code: Code, world: Any, row: Any, value: Value) -> None:
        stored = from_dtype(self.dtype)
        item = code.context.data_model_manager[stored].as_data(code.builder, code.cast(value, stored))
        code.tagged(code.builder.store(item, self.pointer(code, world, row)), self.name)


class Memory(dict[str, Any]):
    """A run's columns for Python, by name. `clear` it whenever compiled code may have moved them."""

    def __init__(self, state: Record) -> None:
        self.state = state
        self.handles: dict[tuple[type, int], Any] = {}

    def __missing__(self, name: str) -> Any:
        array = getattr(self.state, name)
        # A memoryview's items are Python's own numbers.
        self[name] = items = array if array.dtype in _KEPT_NARROW else memoryview(array)
        return items

    def resize(self, name: str, length: int) -> None:
        self.pop(name, None)
        resize(self.state, name, length)
