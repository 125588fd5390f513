"""A value in the front end: a type, and the operands that hold its scalars."""

from collections.abc import Iterable, Sequence
from typing import Any

from henad.compiler import ir
from henad.compiler.types import (
    BOOL,
    INT,
    NONE,
    EnumType,
    NumberType,
    RecordType,
    StaticType,
    Type,
    UnionType,
    record_type,
    static_type,
)


class Value:
    """`origin` is the same value before a test narrowed its type."""

    __slots__ = ("origin", "parts", "type")

    def __init__(self, type: Type, parts: Sequence[ir.Operand] = (), origin: "Value | None" = None) -> None:
        self.type: Any = type
        self.parts, self.origin = parts, origin

    @property
    def operand(self) -> ir.Operand:
        return self.parts[0]


class Marker:
    def __init__(self, type_name: str) -> None:
        self._type_name_ = type_name


def static(value: Any) -> Value:
    return Value(static_type(value))


NONE_VALUE = Value(NONE)
UNBOUND = static(Marker("no value"))  # a variable that has not been assigned
REFUSED = static(Marker("an error"))  # a variable whose assignment could not be compiled
UNKNOWN: Any = Marker("unknown")


def boolean(truth: bool | ir.Operand) -> Value:
    return Value(BOOL, (ir.Literal("bool", truth) if isinstance(truth, bool) else truth,))


def integer(number: int | ir.Operand) -> Value:
    return Value(INT, (ir.word(number) if isinstance(number, int) else number,))


def zero(scalar: ir.Scalar) -> ir.Literal:
    return ir.Literal(scalar, False if scalar == "bool" else 0)


def record(cls: Any, items: Sequence[Value], names: Sequence[str] = ()) -> Value:
    return Value(
        record_type(cls, [item.type for item in items], names), [part for item in items for part in item.parts]
    )


def tuple_of(items: Iterable[Value]) -> Value:
    return record(tuple, list(items))


def items_of(value: Value) -> list[Value]:
    """Of a record."""
    items, start, parts = [], 0, value.parts
    if value.type.constants:
        parts = [literal or part for literal, part in zip(value.type.constants, parts, strict=True)]
    for type in value.type.items:
        stop = start + len(type.layout)
        items.append(Value(type, parts[start:stop]))
        start = stop
    return items


def fields_of(value: Value) -> dict[str, Value]:
    return dict(zip(value.type.names, items_of(value), strict=True))


def is_tuple(value: Value) -> bool:
    """Whether it is one of known length."""
    return isinstance(value.type, RecordType) and value.type.is_tuple


def member(value: Value, index: int) -> Value:
    """A union's value, given that it is of that member."""
    type, start = value.type.members[index], value.type.start(index)
    return Value(type, value.parts[start : start + len(type.layout)], value.origin or value)


def tag_literal(union: UnionType, index: int) -> ir.Literal:
    return ir.Literal(union.tag, bool(index) if union.tag == "bool" else index)


def as_member(union: UnionType, index: int, value: Value) -> Value:
    parts: list[ir.Operand] = [tag_literal(union, index), *map(zero, union.layout[1:])]
    parts[union.start(index) : union.start(index) + len(value.parts)] = value.parts
    return Value(union, parts)


def known(value: Value) -> Any:
    """The Python object, if the value is a constant. Else `UNKNOWN`."""
    type = value.type
    if isinstance(type, StaticType):
        return type.value
    if isinstance(type, RecordType) and type.is_tuple:
        items = [known(item) for item in items_of(value)]
        if any(item is UNKNOWN for item in items):
            return UNKNOWN
        return tuple(items) if type.cls is tuple else type.cls(*items)
    first = value.parts[0] if value.parts else None
    if isinstance(first, ir.Data):
        return first.constant.value if first.constant.type is type and is_whole(value) else UNKNOWN
    if isinstance(first, ir.Literal):
        if isinstance(type, NumberType):
            return type.python(first.value)
        if isinstance(type, EnumType):
            return type.member(first.value)
    return UNKNOWN


def is_whole(value: Value) -> bool:
    """Whether all its scalars are those of one constant. A slice of a constant array has only some."""
    return all(isinstance(part, ir.Data) and part.part == index for index, part in enumerate(value.parts))
