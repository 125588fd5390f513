"""The members that the engine's own code is written with."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import register_model

from henad.jit.record import emit_resize
from henad.kernels.agents.handles import dispatch
from henad.kernels.agents.handles.classes import (
    Attribute,
    Facet,
    HandleModel,
    HandleType,
    Operation,
)
from henad.kernels.agents.handles.code import WORD, Code, Value
from henad.kernels.agents.handles.columns import Column, Layout
from henad.kernels.agents.handles.operators import builtin, kind_in
from henad.kernels.agents.handles.queries import PythonQuery, QueryType


class ColumnType(types.Type):
    def __init__(self, column: Column) -> None:
        self.column = column
        super().__init__(f"column({column.name})")

    @property
    def key(self) -> Any:
        return self.column


register_model(ColumnType)(HandleModel)


@builtin(operator.getitem, ColumnType, types.Integer, result=lambda items, row: items.column.item_type)
def _get_item(code: Code, items: Value, row: Value) -> Any:
    return items.type.column.load(code, code.world(items), code.cast(row, types.int64)).llvm


@builtin(operator.setitem, ColumnType, types.Integer, types.Any, result=lambda *_: types.none)
def _set_item(code: Code, items: Value, row: Value, value: Value) -> Any:
    items.type.column.store(code, code.world(items), code.cast(row, types.int64), value)
    return code.nothing().llvm


@dataclass(frozen=True)
class Items(Attribute):
    """A whole column, indexed by row. Compiled code does not check the index."""

    column: Column

    def descriptor(self) -> Any:
        name = self.column.name
        return property(lambda handle: handle._memory[name])

    def type_in(self, owner: HandleType) -> Any:
        return ColumnType(self.column)

    def load(self, code: Code, this: Value) -> Value:
        return Value(ColumnType(self.column), this.llvm)


class Row(Attribute):
    def descriptor(self) -> Any:
        return None  # each Python handle holds its own

    def type_in(self, owner: HandleType) -> Any:
        return types.int64

    def load(self, code: Code, this: Value) -> Value:
        return Value(types.int64, code.row(this))


@dataclass(frozen=True)
class Sole(Attribute):
    """The handle of something that a run has one of, such as the model."""

    facet: Facet

    def descriptor(self) -> Any:
        return property(lambda handle: self.facet.make(handle._memory, 0))

    def type_in(self, owner: HandleType) -> Any:
        return self.facet.type

    def load(self, code: Code, this: Value) -> Value:
        return code.handle(self.facet.type, this)


class Primitive(Operation):
    """An operation without keywords. `run` takes Python's values, `returns` their types and `emit` compiled ones."""

    def run(self, *arguments: Any, **_: Any) -> Any:
        raise NotImplementedError

    def returns(self, *arguments: Any, **_: Any) -> Any:
        return types.none

    def emit(self, *arguments: Any, **_: Any) -> Any:
        raise NotImplementedError

    def descriptor(self) -> Any:
        return lambda handle, *arguments: self.run(handle, *arguments)

    def result(self, owner: HandleType, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        return self.returns(*arguments)

    def call(self, code: Code, this: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        emitted = self.emit(code, this, *arguments)
        return code.nothing() if emitted is None else Value(self.returns(*(each.type for each in arguments)), emitted)


class Nothing(Primitive):
    """`(...)`: does nothing, and costs no compile."""

    def run(self, *arguments: Any) -> None: ...

    def emit(self, *arguments: Any) -> None: ...


@dataclass(frozen=True)
class Wrap(Primitive):
    """`(rows)` or `(rows, kind)`: turns a row into a handle, or a query of rows into a query of handles."""

    facet: Facet
    narrowed: HandleType | None = None  # all that the rows can be

    def run(self, handle: Any, rows: Any, kind: Any = None) -> Any:
        return rows.of(self.facet) if isinstance(rows, PythonQuery) else self.facet.make(handle._memory, rows)

    def returns(self, rows: Any, kind: Any = None) -> Any:
        item = self.facet.type_of(kind_in(kind)) if kind else self.narrowed or self.facet.type
        return rows.of(item) if isinstance(rows, QueryType) else item

    def emit(self, code: Code, this: Value, rows: Value, kind: Value | None = None) -> Any:
        if isinstance(rows.type, QueryType):
            return rows.llvm
        return code.handle(self.facet.type, this, code.cast(rows, types.int64)).llvm


@dataclass(frozen=True)
class KindMask(Primitive):
    """`(kind)`: a bit for each of the model's kinds that is this class or inherits from it."""

    facet: Facet

    def run(self, handle: Any, kind: Any) -> Any:
        return self.facet.type_of(kind).mask

    def returns(self, kind: Any) -> Any:
        self.facet.type_of(kind_in(kind))
        return types.int64

    def emit(self, code: Code, this: Value, kind: Value) -> Any:
        return WORD(self.facet.type_of(kind_in(kind.type)).mask)


@dataclass(frozen=True)
class Invoke(Primitive):
    """`(handle)`: the value of the handle's member `name`, which is called if it is a method."""

    name: str

    def run(self, handle: Any, subject: Any) -> Any:
        value = getattr(subject, self.name)
        return value() if isinstance(subject._class.members[self.name], Operation) else value

    def returns(self, subject: Any) -> Any:
        if dispatch.is_operation(subject, self.name):
            return dispatch.call_type(subject, self.name, ())
        return dispatch.attribute_type(subject, self.name)

    def emit(self, code: Code, this: Value, subject: Value) -> Any:
        if dispatch.is_operation(subject.type, self.name):
            return dispatch.call(code, subject, self.name, ()).llvm
        return dispatch.load(code, subject, self.name).llvm


@dataclass(frozen=True)
class Resize(Primitive):
    """`(length)`: resizes each column of a table. New items are zero."""

    layout: Layout
    table: str

    def run(self, handle: Any, length: int) -> Any:
        for column in self.layout.table(self.table):
            handle._memory.resize(column.name, length)

    def emit(self, code: Code, this: Value, length: Value) -> Any:
        record, items = self.layout.record_type, code.cast(length, types.int64)
        if not (columns := self.layout.table(self.table)):
            return
        # They lie side by side in the record. One loop over them compiles much sooner than code for each.
        first, last = (record.offsets[columns[place].name] for place in (0, -1))
        stride = WORD((last - first) // max(1, len(columns) - 1))
        with cgutils.for_range(code.builder, WORD(len(columns))) as loop:
            shifted = code.builder.gep(code.world(this), [code.builder.mul(loop.index, stride)])
            emit_resize(code.context, code.builder, record, shifted, columns[0].name, items)
