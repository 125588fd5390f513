"""Fields: how a value is checked, kept in a column and read back."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from henad.kernels.agents.handles import dispatch
from henad.kernels.agents.handles.classes import Attribute, Facet, HandleType, Operation, PythonHandle, handle_type
from henad.kernels.agents.handles.code import WORD, Code, Misuse, Value
from henad.kernels.agents.handles.columns import SCALARS, Column
from henad.kernels.agents.handles.operators import has_class, kind_in
from henad.kernels.agents.handles.primitives import Primitive

_ROW_BITS = 32
_ROW_MASK = 2**_ROW_BITS - 1


@dataclass(frozen=True)
class Field(Attribute):
    """A column's item in the handle's row, unchecked. `withheld` says why it cannot be assigned, if so."""

    name: str
    column: Column
    withheld: str = ""

    def _place(self, handle: Any) -> int:
        return 0 if self.column.table == SCALARS else int(handle._row)

    def read(self, handle: Any) -> Any:
        return handle._memory[self.column.name][self._place(handle)]

    def encoded(self, handle: Any, value: Any) -> Any:
        return value

    def descriptor(self) -> Any:
        def write(handle: Any, value: Any) -> None:
            self._check_writable()
            handle._memory[self.column.name][self._place(handle)] = self.encoded(handle, value)

        return property(self.read, write)

    def _check_writable(self) -> None:
        if self.withheld:
            raise Misuse(f"'{self.name}' cannot be assigned here: {self.withheld}")

    def check_value(self, value: Any) -> None:
        """Raises `Misuse` if no value of this type fits."""

    def emit_encoded(self, code: Code, value: Value) -> Value:
        return value

    def type_in(self, owner: HandleType) -> Any:
        return self.column.item_type

    def load(self, code: Code, this: Value) -> Value:
        return self.column.load(code, code.world(this), code.row(this))

    def check_store(self, name: str, owner: HandleType, value: Any) -> None:
        self._check_writable()
        self.check_value(value)

    def store(self, code: Code, this: Value, value: Value) -> None:
        self.column.store(code, code.world(this), code.row(this), self.emit_encoded(code, value))


@dataclass(frozen=True)
class NumberField(Field):
    """`options` are the members of its `IntEnum`. Python reads those, so that `is` works as it does when compiled."""

    options: tuple[int, ...] = ()

    def read(self, handle: Any) -> Any:
        number = super().read(handle)
        return self.options[self.options.index(number)] if number in self.options else number

    @property
    def _limits(self) -> tuple[int, int]:
        dtype = self.column.dtype
        return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))

    @property
    def _overflow(self) -> str:
        return f"the value does not fit '{self.name}', which is declared as {self.column.dtype}"

    def _check(self, is_number: bool, is_whole: bool, given: object) -> None:
        if not is_number:
            raise Misuse(f"'{self.name}' holds a number, not {given}")
        if not is_whole and self.column.dtype.kind != "f":
            holds = "a bool" if self.column.dtype.kind == "b" else "whole numbers"
            raise Misuse(f"'{self.name}' holds {holds}, not a float; declare it as float, or convert the value")

    def encoded(self, handle: Any, value: Any) -> Any:
        is_whole = isinstance(value, numbers.Integral | np.bool_)
        self._check(is_whole or isinstance(value, numbers.Real), is_whole, type(value).__name__)
        if self.column.dtype.kind != "f":
            if not self._limits[0] <= int(value) <= self._limits[1]:
                raise OverflowError(self._overflow)
            return int(value)
        if self.column.dtype == np.float32 and np.isinf(np.float32(value)) and not np.isinf(value):
            raise OverflowError(self._overflow)
        return float(value)

    def check_value(self, value: Any) -> None:
        given = value.type if isinstance(value, types.Optional) else value
        is_whole = isinstance(given, types.Integer | types.Boolean)
        self._check(is_whole or isinstance(given, types.Float), is_whole, given)

    def emit_encoded(self, code: Code, value: Value) -> Value:
        builder = code.builder
        value, present = code.unwrapped(value)
        if present is not cgutils.true_bit:
            code.fail_if(builder.not_(present), TypeError, f"'{self.name}' holds a number, not None")
        if self.column.dtype.kind != "f" and not isinstance(value.type, types.Boolean):
            value, unsigned = Value(types.int64, code.cast(value, types.int64)), value.type == types.uint64
            low, high = max(self._limits[0], 0) if unsigned else self._limits[0], self._limits[1]
            outside = builder.icmp_unsigned(">", builder.sub(value.llvm, WORD(low)), WORD(high - low))
            code.fail_if(outside, OverflowError, self._overflow)
        elif self.column.dtype == np.float32 and value.type == types.float64:
            narrow = code.cast(value, types.float32)
            overflowed = builder.and_(_is_finite(builder, value.llvm), builder.not_(_is_finite(builder, narrow)))
            code.fail_if(overflowed, OverflowError, self._overflow)
        return value


def _is_finite(builder: Any, number: Any) -> Any:
    return builder.fcmp_ordered("==", builder.fsub(number, number), number.type(0))


@dataclass(frozen=True, kw_only=True)
class ReferenceField(Field):
    """An agent or a cell, or None. It keeps the row plus one, and above it the row's generation.

    A death raises its row's generation. So the reference then reads as None, also once the row has a new agent.
    """

    target: HandleType
    generations: Column | None

    def read(self, handle: Any) -> Any:
        stored = super().read(handle)
        row = (stored & _ROW_MASK) - 1
        if row < 0 or (self.generations and handle._memory[self.generations.name][row] != stored >> _ROW_BITS):
            return None
        return self.target.facet.make(handle._memory, row)

    def _wrong(self, given: object) -> str:
        return f"'{self.name}' holds {self.target.noun} or None, not {given}"

    def _fits(self, given: HandleType) -> bool:
        return given.facet.family is self.target.facet.family and bool(given.mask & self.target.mask)

    def encoded(self, handle: Any, value: Any) -> Any:
        if value is None:
            return 0
        if not isinstance(value, PythonHandle) or not self._fits(HandleType([value._class])):
            raise TypeError(self._wrong(type(value).__name__))
        memory, row, alive = handle._memory, value._row, self.target.facet.alive
        if alive and not memory[alive.name][row]:
            return 0
        return (memory[self.generations.name][row] << _ROW_BITS if self.generations else 0) | row + 1

    def check_value(self, value: Any) -> None:
        if value != types.none and not ((given := handle_type(value)) and self._fits(given)):
            raise Misuse(self._wrong(value))

    def emit_encoded(self, code: Code, value: Value) -> Value:
        builder, alive = code.builder, self.target.facet.alive
        stored = cgutils.alloca_once_value(builder, WORD(0))
        if value.type != types.none:
            handle, present = code.unwrapped(value)
            with builder.if_then(present):
                other_kind = builder.not_(has_class(code, handle, self.target.mask))
                code.fail_if(other_kind, TypeError, self._wrong("this kind"))
                world, row = code.world(handle), code.row(handle)
                packed = builder.add(row, WORD(1))
                if self.generations:
                    generation = self.generations.load(code, world, row).llvm
                    packed = builder.or_(builder.shl(generation, WORD(_ROW_BITS)), packed)
                if alive:
                    packed = builder.select(alive.load(code, world, row).llvm, packed, WORD(0))
                builder.store(packed, stored)
        return Value(types.int64, builder.load(stored))

    def type_in(self, owner: HandleType) -> Any:
        return types.Optional(self.target)

    def load(self, code: Code, this: Value) -> Value:
        builder, stored = code.builder, super().load(code, this).llvm
        present = builder.icmp_signed("!=", stored, WORD(0))
        row = builder.select(present, builder.sub(builder.and_(stored, WORD(_ROW_MASK)), WORD(1)), WORD(0))
        if self.generations:
            generation = self.generations.load(code, code.world(this), row).llvm
            present = builder.and_(
                present, builder.icmp_signed("==", generation, builder.lshr(stored, WORD(_ROW_BITS)))
            )
        return code.optional(code.handle(self.target, this, row), present)


@dataclass(eq=False)
class Reset(Primitive):
    """`()`: gives the handle's fields their defaults."""

    defaults: list[tuple[Column, Any]]

    def run(self, handle: Any) -> Any:
        for column, default in self.defaults:
            handle._memory[column.name][handle._row] = default

    def emit(self, code: Code, this: Value) -> Any:
        for column, default in self.defaults:
            column.store(code, code.world(this), code.row(this), code.constant(default))


@dataclass(eq=False)
class Create(Operation):
    """Makes an agent or an edge, and assigns its fields from the keywords.

    Attributes:
        maker: The owner's method that gives the new row. It takes the kind's number, then the other arguments.
        usage: How to call this.
        positional: The number of those other arguments.
        usual: The number of the kind that is made if the first argument names none.
    """

    facet: Facet
    maker: str
    usage: str
    positional: int
    usual: int | None = None

    def _split(self, arguments: Sequence[Any], first: Any) -> tuple[HandleType, Sequence[Any]]:
        numbers = [each.number for each in self.facet.classes if each.base is first]
        number, rest = (numbers[0], arguments[1:]) if numbers else (self.usual, arguments)
        if isinstance(first, type) and not numbers:
            raise Misuse(f"{first.__name__} is not in the model's list of agents")
        if number is None or len(rest) != self.positional:
            raise Misuse(f"expected {self.usage}")
        return HandleType([self.facet.classes[number]]), rest

    def descriptor(self) -> Any:
        def create(handle: Any, /, *arguments: Any, **fields: Any) -> Any:
            kind, rest = self._split(arguments, arguments[0] if arguments else None)
            made = self.facet.make(handle._memory, getattr(handle, self.maker)(kind.classes[0].number, *rest))
            made._reset()
            for name, value in fields.items():
                setattr(made, name, value)
            return made

        return create

    def result(self, owner: HandleType, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        kind, rest = self._split(arguments, kind_in(arguments[0]) if arguments else None)
        dispatch.call_type(owner, self.maker, [types.int64, *rest])
        for name, value in keywords.items():
            dispatch.check_store(kind, name, value)
        return kind

    def call(self, code: Code, this: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        kind, rest = self._split(arguments, kind_in(arguments[0].type) if arguments else None)
        row = dispatch.call(code, this, self.maker, [code.constant(kind.classes[0].number), *rest])
        made = code.handle(kind, this, row.llvm)
        dispatch.call(code, made, "_reset", ())
        for name, value in keywords.items():
            dispatch.store(code, made, name, value)
        return made
