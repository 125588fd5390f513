"""Where a run's state lies: named columns, grouped in tables that grow together."""

import ctypes
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.np.numpy_support import from_dtype

from henad.jit.record import Growable, Record, field_pointer, resize
from henad.kernels.agents.handles.code import WORD, Code, Value

_INT = ir.IntType(32)
SCALARS = "scalars"  # the table whose one row lies in the record itself
_DATA = 4  # the place of the data pointer in numba's array structure
# Read as they are stored. Other numbers widen to 64 bits.
_KEPT_NARROW = (np.dtype(np.float32), np.dtype(np.uint64))


class Layout:
    """The columns of one model. `values` and `stats` are the engine's, and keep their lengths."""

    def __init__(self, params: int, stats: int) -> None:
        self.fixed = {"values": params, "stats": stats}
        self.columns = {name: Column(self, name, np.dtype(float), "") for name in self.fixed}
        self.read: set[Column] = set()  # by the code compiled so far

    def column(self, name: str, dtype: Any, table: str) -> "Column":
        """The column of that name, which is added if it is new."""
        return self.add(Column(self, name, np.dtype(dtype), table))

    def add(self, column: "Column") -> "Column":
        return self.columns.setdefault(column.name, column)

    def table(self, table: str) -> list["Column"]:
        return [column for column in self.columns.values() if column.table == table]

    def new_state(self) -> Record:
        fields: dict[str, Any] = {column.name: 0 for column in self.table(SCALARS)}
        fields |= {name: np.zeros(length) for name, length in self.fixed.items()}
        by_table = sorted(self.columns.values(), key=lambda column: column.table)
        fields |= {column.name: Growable(column.dtype) for column in by_table if column.name not in fields}
        return Record(**fields)

    def promise_readable(self, world: Any) -> None:
        """Lets LLVM read from the record ahead of a loop or a test."""
        if isinstance(world, ir.Argument):
            world.attributes.dereferenceable, world.attributes.align = 8 * self.record_type.words, 8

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

    def array(self, state: Record) -> np.ndarray:
        """Valid until the column is resized, or `state` is freed."""
        if self.table != SCALARS:
            return np.asarray(getattr(state, self.name))
        word: Any = ctypes.c_int64.from_address(state.address + 8 * state._numba_type_.offsets[self.name])
        return np.frombuffer(word, self.dtype, 1)

    def pointer(self, code: Code, world: Any, row: Any) -> Any:
        builder, record = code.builder, self.layout.record_type
        self.layout.promise_readable(world)
        field = field_pointer(code.context, builder, record, world, self.name)
        if self.table == SCALARS:
            return builder.bitcast(field, code.context.get_data_type(from_dtype(self.dtype)).as_pointer())
        data = code.tagged(builder.load(builder.gep(field, [_INT(0), _INT(_DATA)])), "record")
        if self.table == "":  # it never moves, so LLVM may read it ahead of a loop or a test
            data.set_metadata("invariant.load", builder.module.add_metadata([]))
            data.set_metadata("align", builder.module.add_metadata([WORD(8)]))
            data.set_metadata("dereferenceable", builder.module.add_metadata([WORD(8 * self.layout.fixed[self.name])]))
        return builder.gep(data, [row], inbounds=True)

    def load(self, code: Code, world: Any, row: Any) -> Value:
        self.layout.read.add(self)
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

    def __init__(self, layout: Layout) -> None:
        self._layout, self.state = layout, layout.new_state()
        self.handles: dict[tuple[type, int], Any] = {}

    def array(self, name: str) -> np.ndarray:
        return self._layout.columns[name].array(self.state)

    def __missing__(self, name: str) -> Any:
        array: Any = self.array(name)
        # A memoryview's items are Python's own numbers.
        self[name] = items = array if array.dtype in _KEPT_NARROW else memoryview(array)
        return items

    def resize(self, name: str, length: int) -> None:
        self.pop(name, None)
        resize(self.state, name, length)
