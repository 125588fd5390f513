"""Loads and stores of whole values: in objects, in buffers, and in the columns of the state."""

from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.errors import Mismatch
from henad.compiler.frontend import control
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.convert import cast, convert
from henad.compiler.frontend.values import Value, integer, known
from henad.compiler.runtime import heap
from henad.compiler.runtime import layout as at
from henad.compiler.state import Column
from henad.compiler.types import INT, NEVER, BufferType, NumberType, ObjectType, Slot, Type, static_type, storage
from henad.compiler.unify import widen

_FIRST = ir.word(0)


class Room(NamedTuple):
    """The detail of the operation that `room_for` gives."""

    field: ir.Access
    item: Slot
    most: int


def _accesses(type: Type, region: str, offset: int, column: Column | None) -> list[ir.Access]:
    stored = storage(type.layout)
    stride = column.stride(stored.size) if column else stored.size
    is_padded = stride != stored.size and len(type.layout) == 1
    return [
        ir.Access(f"{region} {scalar}", stride, offset + place, is_padded=is_padded)
        for scalar, place in zip(type.layout, stored.offsets, strict=True)
    ]


def load(
    code: Builder,
    type: Type,
    base: ir.Operand,
    index: ir.Operand,
    region: str,
    offset: int = 0,
    column: Column | None = None,
) -> Value:
    if type is NEVER:
        raise code.unreachable()
    pairs = zip(type.layout, _accesses(type, region, offset, column), strict=True)
    return Value(type, [code.op("load", scalar, base, index, detail=access) for scalar, access in pairs])


def store(
    code: Builder,
    value: Value,
    base: ir.Operand,
    index: ir.Operand,
    region: str,
    offset: int = 0,
    column: Column | None = None,
) -> None:
    for part, access in zip(value.parts, _accesses(value.type, region, offset, column), strict=True):
        code.effect("store", base, index, part, detail=access)


def admitted(code: Builder, slot: Slot, value: Value) -> Value:
    """The value as the slot holds it, once that has widened to take it."""
    value = code.with_state(value)
    widen(slot, value.type)
    return convert(code, value, code.read(slot), slot.root().holder)


def register_word(code: Builder, register: str, word: int, scalar: ir.Scalar = "i64", **how: Any) -> ir.Temp:
    access = ir.Access(f"{register} {word}", 0, 8 * word, **how)
    return code.op("load", scalar, code.op(register, "ptr"), _FIRST, detail=access)


def allocate(code: Builder, size: ir.Operand, shape: int) -> ir.Temp:
    address = code.call(heap.allocate, integer(size), integer(shape)).operand
    reference = code.op("reference", "ref", address)
    with control.only_if(code, code.op("eq", "bool", address, _FIRST), is_rare=True):
        control.fail_with(code, code.op("status", "i64", detail=(at.OUT_OF_MEMORY, code.frame.place)))
    return reference


def _object_layout(code: Builder, type: ObjectType) -> tuple[ir.Scalar, ...]:
    return tuple(scalar for slot in type.fields.values() for scalar in code.read(slot).layout)


def new_object(code: Builder, type: ObjectType) -> Value:
    stored = storage(_object_layout(code, type))
    return Value(type, (allocate(code, ir.word(stored.size), stored.shape),))


def _field_accesses(code: Builder, type: ObjectType, name: str) -> list[ir.Access]:
    offsets = iter(storage(_object_layout(code, type)).offsets)
    for other, slot in type.fields.items():
        accesses = [ir.Access(f"{type.cls.__name__}.{name}", 0, next(offsets)) for _ in slot.read().layout]
        if other == name:
            return accesses
    raise KeyError(name)


def load_field(code: Builder, owner: Value, name: str) -> Value:
    type = code.read(owner.type.fields[name])
    if type is NEVER and not code.inference.is_authors(owner.type.cls):
        raise code.unreachable()  # its type was declared, but none is ever made
    if type is NEVER:
        raise Mismatch(f"nothing assigns '{name}' of {owner.type}", AttributeError)
    pairs = zip(type.layout, _field_accesses(code, owner.type, name), strict=True)
    return Value(type, [code.op("load", scalar, owner.operand, _FIRST, detail=access) for scalar, access in pairs])


def store_field(code: Builder, owner: Value, name: str, value: Value) -> None:
    value = admitted(code, owner.type.fields[name], value)
    for part, access in zip(value.parts, _field_accesses(code, owner.type, name), strict=True):
        code.effect("store", owner.operand, _FIRST, part, detail=access)


def room_for(code: Builder, owner: Value, name: Value, most: Value) -> Value:
    """It leaves the items' type unread, so that the function need not be translated again when that widens."""
    (field,), buffer = _field_accesses(code, owner.type, known(name)), owner.type.fields[known(name)].read()
    assert isinstance(buffer, BufferType)
    code.inference.room_fields.add(field.region)
    return integer(code.op("room", "i64", owner.operand, detail=Room(field, buffer.item, known(most))))


def require_writable(code: Builder, value: Value, why: Value | None = None) -> None:
    widen(value.type.changed_in, static_type(code.mode))
    noun = value.type.name(0) if isinstance(value.type, ObjectType) else "array"
    reason = getattr(code.mode, "frozen_because", "") or "it is a constant; change a copy of it"
    _fail_if_frozen(code, value, f"this {noun} cannot be changed here: {reason}" + (f". {known(why)}" if why else ""))


def require_made_here(code: Builder, value: Value, change: str) -> None:
    """For a generator's frame or a closure's variable, which a field may have kept from another mode."""
    if reason := getattr(code.mode, "frozen_because", ""):
        _fail_if_frozen(code, value, f"{change} here: {reason}")


def _fail_if_frozen(code: Builder, value: Value, message: str) -> None:
    stamp = code.op("load", "i64", value.operand, _FIRST, detail=ir.Access("stamp", 0, 8 * at.STAMP))
    is_frozen = code.op("lt", "bool", stamp, register_word(code, "context", at.WRITABLE_FROM))
    control.fail_if(code, is_frozen, TypeError, ir.Limit(message))


def item_address(code: Builder, column: Column) -> tuple[ir.Operand, int]:
    """The base of the column's items, and their offset from it."""
    if column.is_in_state:
        return code.op("state", "ptr"), 8 * column.word
    return register_word(code, "state", column.word, "ptr"), 0


def item_bytes(code: Builder, column: Column) -> int:
    return column.stride(storage(code.read(column.slot).layout).size)


def load_column(code: Builder, column: Column, row: ir.Operand) -> Value:
    base, offset = item_address(code, column)
    value = load(code, code.read(column.slot), base, row, column.may_alias.name, offset, column)
    widen(column.read_in, static_type(code.mode))
    is_narrow = isinstance(value.type, NumberType) and value.type.kind in "iu" and value.type.bits < 64
    return cast(code, value, INT) if is_narrow else value


def store_column(code: Builder, column: Column, row: ir.Operand, value: Value) -> None:
    value = admitted(code, column.slot, value)
    base, offset = item_address(code, column)
    store(code, value, base, row, column.may_alias.name, offset, column)
