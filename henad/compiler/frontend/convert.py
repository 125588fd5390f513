"""A value as another type: a wider one where paths meet, or the one that a field was declared with."""

import operator
from typing import Any

import numpy as np

from henad.compiler import ir
from henad.compiler.errors import Mismatch
from henad.compiler.frontend import control
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.constants import number
from henad.compiler.frontend.values import Value, as_member, integer, items_of, known, static, tuple_of
from henad.compiler.library.numbers import TOO_LARGE
from henad.compiler.library.tuples import any_length
from henad.compiler.types import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    NUMBERS,
    WIDE,
    EnumType,
    NumberType,
    ObjectType,
    RecordType,
    RowType,
    Type,
    UnionType,
)
from henad.compiler.unify import are_alike, can_hold, join


def convert(code: Builder, value: Value, target: Any, holder: str = "this") -> Value:
    source = value.type
    if source is target:
        return value
    if isinstance(source, UnionType):
        if isinstance(target, NumberType) and all(_always_fits(each, target) for each in source.members):
            return control.split(code, value, lambda each: cast(code, each, target))
        if target is FLOAT or not isinstance(target, UnionType) or not _is_same_union(source, target):
            return control.split(code, value, lambda each: convert(code, each, target, holder))
        return Value(target, value.parts)
    if isinstance(target, UnionType):
        for matches in (are_alike, can_hold):
            for index, member in enumerate(target.members):
                if matches(member, source):
                    return as_member(target, index, convert(code, value, member, holder))
    elif can_hold(target, source):
        return _converted(code, value, target, holder)
    advice = "; declare it as float, or convert the value" if getattr(source, "kind", "") == "f" else ""
    raise Mismatch(f"{holder} holds {target}, not {source}{advice if isinstance(target, NumberType) else ''}")


def _always_fits(source: Type, target: NumberType) -> bool:
    return isinstance(source, NumberType) and target.scalar == "f64"


def _is_same_union(one: UnionType, other: UnionType) -> bool:
    pairs = zip(one.members, other.members, strict=False)
    return len(one.members) == len(other.members) and all(mine is theirs for mine, theirs in pairs)


def _converted(code: Builder, value: Value, target: Any, holder: str) -> Value:
    source = value.type
    if isinstance(target, NumberType | EnumType):
        wanted, given = (INT if isinstance(each, EnumType) else each for each in (target, source))
        return Value(target, fitted(code, Value(given, value.parts), wanted, holder).parts)
    if isinstance(target, RowType):
        if source.mask & ~target.mask:
            is_other = control.negated(code, is_among(code, value, target.mask))
            control.fail_if(code, is_other, TypeError, f"{holder} holds {target}, not this kind")
        return Value(target, value.parts)
    if issubclass(target.python, COMPLEX):
        return code.call(target.python, value)
    if isinstance(target, RecordType):
        if not isinstance(source, RecordType):  # of any length
            value = code.call_method(value, "_fixed", tuple_of(map(integer, range(len(target.items)))))
        if len(value.type.items) != len(target.items):
            raise Mismatch(f"{holder} holds {target}, not {source}")
        assert target.constants in ((), value.type.constants)
        items = (convert(code, item, type, holder) for item, type in zip(items_of(value), target.items, strict=True))
        return Value(target, [part for item in items for part in item.parts])
    if isinstance(target, ObjectType) and isinstance(source, RecordType):
        value = code.call(any_length, value)
    join(target, value.type)
    return Value(target, value.parts)


def is_among(code: Builder, row: Value, mask: int) -> ir.Operand:
    """Whether the row's class has a bit in `mask`."""
    if row.type.mask & mask in (0, row.type.mask):
        return ir.Literal("bool", bool(row.type.mask & mask))
    class_number = code.call(operator.getitem, static(row.type.table.rows.selector), integer(row.operand))
    return code.op("trunc", "bool", code.op("lshr", "i64", ir.word(mask), class_number.operand))


def fitted(code: Builder, value: Value, target: NumberType, holder: str = "") -> Value:
    """A number as another type. One that is out of its range fails, unless the code is trusted."""
    source, result = value.type, cast(code, value, target)
    message = TOO_LARGE if target is INT and holder in ("", "this") else f"the value does not fit {holder or target}"
    if holder not in ("", "this"):
        message += f", which holds {target}"
    if not code.frame.definition.is_checked and source is not WIDE:
        return result
    if target.kind != "f" and not (target.lowest <= source.lowest and source.highest <= target.highest):
        control.fail_if(code, _is_outside(code, value, target), OverflowError, message)
    elif holder and target.scalar == "f32" and source.scalar == "f64":
        is_infinite = [
            code.op(
                "feq", "bool", code.op("fabs", each.type.scalar, each.operand), ir.Literal(each.type.scalar, np.inf)
            )
            for each in (value, result)
        ]
        control.fail_if(code, code.op("ne", "bool", *is_infinite), OverflowError, message)
    return result


def _is_outside(code: Builder, value: Value, target: NumberType) -> ir.Operand:
    source = value.type
    low, high = max(source.lowest, target.lowest), min(source.highest, target.highest)
    if isinstance(value.operand, ir.Literal):
        return ir.Literal("bool", not low <= value.operand.value <= high)
    offset = code.op("sub", source.scalar, value.operand, ir.Literal(source.scalar, low))
    return code.op("ugt", "bool", offset, ir.Literal(source.scalar, high - low))


def cast(code: Builder, value: Value, target: NumberType) -> Value:
    """Without a check: a whole number wraps, and a float must be in range."""
    source = value.type
    if source.scalar == target.scalar and not isinstance(value.operand, ir.Literal):
        return Value(target, value.parts)
    if isinstance(value.operand, ir.Literal) and (
        source.kind != "f" or target.kind in "bf" or abs(known(value)) < 2**63
    ):
        return _cast_literal(value.operand.value, target)
    if target.kind == "b":
        name, nothing = "fne" if source.kind == "f" else "ne", ir.Literal(source.scalar, 0)
        return Value(target, (code.op(name, "bool", value.operand, nothing),))
    if source.kind == "f":
        name = ("fpext" if target.bits > source.bits else "fptrunc") if target.kind == "f" else "fptosi"
        name = "fptoui" if target is NUMBERS[np.uint64] else name
    elif target.kind == "f":
        name = "sitofp" if source.kind == "i" else "uitofp"
    else:
        name = "trunc" if target.bits < source.bits else "sext" if source.kind == "i" else "zext"
    return Value(target, (code.op(name, target.scalar, value.operand),))


def _cast_literal(value: Any, target: NumberType) -> Value:
    if target.kind in "iu":
        value = (int(value) - target.lowest) % 2**target.bits + target.lowest
    elif target.scalar == "f32":
        with np.errstate(over="ignore"):
            value = np.float32(value)
    return number(value, BOOL if target is BOOL else target)
