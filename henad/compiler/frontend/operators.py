"""Python's operators on values of any type. Numbers are done here, and the rest by their classes' special methods."""

import enum
import operator
from types import MethodType
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import Mismatch, Refusal, WrongInPython
from henad.compiler.frontend import control, memory, numbers
from henad.compiler.frontend.attributes import by_class, special_method
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.constants import constant
from henad.compiler.frontend.convert import cast, convert
from henad.compiler.frontend.numbers import MIRRORED, OPERATORS, as_number
from henad.compiler.frontend.values import (
    NONE_VALUE,
    UNKNOWN,
    Value,
    boolean,
    fields_of,
    is_tuple,
    items_of,
    known,
    tuple_of,
)
from henad.compiler.library import builtins, enums
from henad.compiler.library.tuples import FixedTuple
from henad.compiler.state import Column
from henad.compiler.types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    BufferType,
    EnumType,
    NumberType,
    ObjectType,
    OptionType,
    RecordType,
    RowType,
    StaticType,
    UnionType,
    members_of,
    static_type,
)
from henad.errors import unknown

_SYMBOLS = {"neg": "-", "pos": "+", "invert": "~"}
_MOST_REPEATS = 1000  # of a text, while compiling
_DECLINED = static_type(NotImplemented)


def binary(code: Builder, name: str, left: Value, right: Value, *, in_place: bool = False) -> Value:
    """An arithmetic operator or a comparison, by the name of its special method."""
    if name in ("add", "sub", "mul", "truediv"):
        left, right = _as_float_beside(code, left, right), _as_float_beside(code, right, left)
    if isinstance(left.type, UnionType):
        return control.split(code, left, lambda one: binary(code, name, one, right, in_place=in_place))
    if isinstance(right.type, UnionType):
        return control.split(code, right, lambda one: binary(code, name, left, one, in_place=in_place))
    one, other = as_number(left), as_number(right)
    if one and other and not (name in ("and", "or", "xor") and (_is_flag(left) or _is_flag(right))):
        return (numbers.compare if name in MIRRORED else numbers.arithmetic)(code, name, one, other)
    if name in ("eq", "ne") and (same := _equal_options(code, left, right)):
        return boolean(same if name == "eq" else control.negated(code, same))
    return (
        _constant_result(code, name, left, right)
        or _of_tuples(code, name, left, right)
        or by_class(code, left, f"__{name}__", lambda each: _by_method(code, name, each, right, in_place))
    )


def _is_flag(value: Value) -> bool:
    return isinstance(value.type, EnumType) and value.type.is_flag


def _as_float_beside(code: Builder, value: Value, other: Value) -> Value:
    """Beside a float it does not matter whether a number is whole, which saves a branch."""
    is_mixed = isinstance(value.type, UnionType) and all(each in (BOOL, INT, FLOAT) for each in value.type.members)
    return convert(code, value, FLOAT) if is_mixed and other.type is FLOAT else value


def _equal_options(code: Builder, left: Value, right: Value) -> ir.Operand | None:
    for option, other in ((left, right), (right, left)):
        if isinstance(option.type, OptionType):
            options, text = option.type.options, known(other)
            if other.type.python is not str and other.type is not NONE:
                raise Refusal(f'a Choice is compared with the name of an option, such as "{options[0]}"')
            if isinstance(text, str):
                if text not in options:
                    raise Refusal(str(unknown("option", text, options)))
                return code.op("eq", "bool", left.operand, right.operand)
    return None


def _constant_result(code: Builder, name: str, left: Value, right: Value) -> Value | None:
    """Of text, classes and other things that cannot change."""
    if not all(isinstance(each.type, StaticType) or each.type.python in (str, int) for each in (left, right)):
        return None
    one, other = known(left), known(right)
    if (
        one is UNKNOWN
        or other is UNKNOWN
        or (special_method(left, f"__{name}__") and isinstance(left.type, StaticType))
    ):
        return None
    if name == "mul" and any(isinstance(each, int) and each > _MOST_REPEATS for each in (one, other)):
        return None
    try:
        return constant(code.inference, OPERATORS[name][2](one, other))
    except (TypeError, ValueError):
        return None


def _of_tuples(code: Builder, name: str, left: Value, right: Value) -> Value | None:
    if name == "add" and is_tuple(left) and is_tuple(right) and special_method(left, "__add__") is FixedTuple.__add__:
        return tuple_of([*items_of(left), *items_of(right)])
    if (
        name == "mul"
        and left.type.python is tuple
        and is_tuple(left)
        and right.type is INT
        and 0 <= getattr(right.operand, "value", -1) <= 16
    ):
        return tuple_of(items_of(code.with_state(left)) * known(right))
    return None


def _by_method(code: Builder, name: str, left: Value, right: Value, in_place: bool) -> Value:
    reflected = f"__{MIRRORED[name]}__" if name in MIRRORED else f"__r{name}__"
    attempts = [(f"__{name}__", left, right), (reflected, right, left)]
    theirs = right.type.python
    is_subclass = theirs is not left.type.python and issubclass(theirs, left.type.python)
    is_new = name in MIRRORED or special_method(right, reflected) is not special_method(left, reflected)
    if is_subclass and is_new and code.inference.is_authors(theirs):
        attempts.reverse()
    return _first_accepted(code, name, left, right, [(f"__i{name}__", left, right)] * in_place + attempts)


def _first_accepted(code: Builder, name: str, left: Value, right: Value, attempts: list[Any]) -> Value:
    """A method may give `NotImplemented`, and on some paths only."""
    if not attempts:
        if name == "ne":
            return boolean(control.negated(code, truth(code, binary(code, "eq", left, right))))
        if name == "eq":
            return boolean(identical(code, left, right))
        raise numbers.unsupported(name, left, right)

    def checked(result: Value) -> Value:
        return _first_accepted(code, name, left, right, attempts[1:]) if result.type is _DECLINED else result

    method, receiver, argument = attempts[0]
    function = special_method(receiver, method)
    result = code.call(function, receiver, _as_argument(code, function, argument)) if function else Value(_DECLINED)
    return control.split(code, result, checked) if _DECLINED in members_of(result.type) else result


def _as_argument(code: Builder, method: Any, operand: Value) -> Value:
    """An author's method would be refused for the None or the 0 that a vector only may be, so it gets the union."""
    whole, is_authors = operand.origin, code.inference.is_authors
    if not (whole and isinstance(whole.type, UnionType) and is_authors(method)) or is_authors(operand.type.python):
        return operand
    return whole if operand.type is NONE or any(is_authors(each.python) for each in whole.type.members) else operand


def refuse_identity_across_tables(left: Value, right: Value) -> None:
    """Python has an object for each way of seeing a row, so its `is` would say that one row is two."""
    mine, theirs = ({row.table for row in members_of(each.type) if isinstance(row, RowType)} for each in (left, right))
    if any(one is not other and one.rows is other.rows for one in mine for other in theirs):
        raise WrongInPython(
            "a parallel method sees the others as copies, so compare them to self with == and not with `is`"
        )


def identical(code: Builder, left: Value, right: Value) -> ir.Operand:
    """`is`."""
    for union, other in ((left, right), (right, left)):
        if isinstance(union.type, UnionType):
            if isinstance(other.type, StaticType):
                members = union.type.members
                return control.has_tag(code, union, members.index(other.type)) if other.type in members else ir.FALSE
            return control.split(code, union, lambda one: boolean(identical(code, one, other))).operand  # noqa: B023
    mine, theirs = left.type, right.type
    if isinstance(mine, StaticType) or isinstance(theirs, StaticType):
        return ir.Literal("bool", mine is theirs)
    if isinstance(mine, RowType) and isinstance(theirs, RowType):
        may_be_same = mine.table.rows is theirs.table.rows
    elif mine.python is not theirs.python:
        may_be_same = False
    elif mine.python in (bool, str) or isinstance(mine, EnumType | ObjectType | BufferType) or mine is INT:
        if mine.python is str:  # Python shares equal texts at its own whim, so either answer is one of its own
            return truth(code, binary(code, "eq", left, right))
        may_be_same = True
    elif same := special_method(left, "_is_"):
        return truth(code, code.call(same, left, right))
    elif mine.python.__eq__ is object.__eq__ or mine.python is MethodType:
        raise Refusal(f"compiled code cannot compare one {mine.python.__name__} with another; compare names for them")
    else:
        raise Refusal(f"compare one {mine.name(0)} with another by ==, and not by `is`")
    if may_be_same and isinstance(left.operand, ir.Literal) and isinstance(right.operand, ir.Literal):
        return ir.Literal("bool", left.operand == right.operand)
    return code.op("eq", "bool", left.operand, right.operand) if may_be_same else ir.FALSE


def truth(code: Builder, value: Value) -> ir.Operand:
    if value.type is BOOL:
        return value.operand
    return by_class(code, value, "__bool__", lambda one: boolean(_truth(code, one))).operand


def _truth(code: Builder, value: Value) -> ir.Operand:
    if number := as_number(value):
        return cast(code, number, BOOL).operand
    if (is_tuple(value) and not special_method(value, "__bool__")) or isinstance(known(value), str):
        return ir.Literal("bool", bool(value.type.items if is_tuple(value) else known(value)))
    for name in ("__bool__", "__len__"):
        if function := special_method(value, name):
            return truth(code, code.call(function, value))
    if isinstance(value.type, BufferType):
        return code.op("ne", "bool", value.operand, ir.Literal("ref", 0))
    return ir.Literal("bool", bool(value.type.value)) if isinstance(value.type, StaticType) else ir.TRUE


def unary(code: Builder, name: str, value: Value) -> Value:
    def of_one(one: Value) -> Value:
        if (number := as_number(one)) and not (name == "invert" and _is_flag(one)):
            return numbers.unary(code, name, number)
        if function := special_method(one, f"__{name}__"):
            return code.call(function, one)
        raise Mismatch(f"{_SYMBOLS[name]} does not work on {one.type}")

    return control.split(code, value, of_one)


def contains(code: Builder, container: Value, item: Value) -> Value:
    def of_one(one: Value) -> Value:
        if isinstance(item.type, OptionType) and is_tuple(one):
            for each in items_of(one):
                _equal_options(code, item, each)  # which refuses a misspelt option
        found = code.call(special_method(one, "__contains__") or builtins.is_among, one, item)
        return boolean(truth(code, found))

    return control.split(code, container, of_one)


def index(code: Builder, value: Value) -> ir.Operand:
    """Of a buffer or a column, in trusted code."""
    return (cast(code, value, INT) if isinstance(value.type, NumberType) else convert(code, value, INT)).operand


def column_of(value: Value) -> Column | None:
    return value.type.value if isinstance(value.type, StaticType) and isinstance(value.type.value, Column) else None


def subscript(code: Builder, container: Value, key: Value) -> Value:
    def of_one(one: Value) -> Value:
        if column := column_of(one):
            return memory.load_column(code, column, index(code, key))
        if isinstance(one.type, BufferType):
            return memory.load(code, code.read(one.type.item), one.operand, index(code, key), "item")
        if is_tuple(one) and (found := _of_fixed_tuple(one, key)):
            return found
        if isinstance(one.type, StaticType) and _is_annotation(one.type.value) and known(key) is not UNKNOWN:
            return _constant_item(code, known(one), known(key))
        if isinstance(known(one), enum.EnumMeta):
            return subscript(code, code.call(enums.members_by_name, one), key)
        if function := special_method(one, "__getitem__"):
            return control.split(code, key, lambda each: code.call(function, one, _as_argument(code, function, each)))
        advice = "; make a list of it first" * hasattr(one.type.python, "__iter__")
        raise Mismatch(f"{one.type} cannot be indexed{advice}")

    return control.split(code, container, of_one)


def _is_annotation(value: Any) -> bool:
    """Or an enum."""
    return isinstance(value, type) or type(value).__module__ == "typing"


def _constant_item(code: Builder, cls: Any, key: Any) -> Value:
    try:
        return constant(code.inference, operator.getitem(cls, key))
    except (KeyError, TypeError):
        raise Mismatch(f"{cls.__name__} has no item {key!r}", KeyError) from None


def _of_fixed_tuple(value: Value, key: Value) -> Value | None:
    items, place = items_of(value), known(key)
    if isinstance(place, int):
        if not -len(items) <= place < len(items):
            raise Mismatch(f"this tuple has {len(items)} items, so it has no index {place}", IndexError)
        return items[place]
    if isinstance(key.type, RecordType) and key.type.python is slice:
        bounds = [known(each) for each in fields_of(key).values()]
        if all(isinstance(each, int | None) for each in bounds) and bounds[2] != 0:
            return tuple_of(items[slice(*bounds)])
    return None


def assign_item(code: Builder, container: Value, key: Value, value: Value) -> None:
    def of_one(one: Value) -> Value:
        if column := column_of(one):
            memory.store_column(code, column, index(code, key), value)
        elif isinstance(one.type, BufferType):
            memory.store(code, memory.admitted(code, one.type.item, value), one.operand, index(code, key), "item")
        elif function := special_method(one, "__setitem__"):
            control.split(
                code, key, lambda x: code.call(function, one, _as_argument(code, function, x), value) and NONE_VALUE
            )
        else:
            raise Mismatch(f"the items of {one.type.name(0)} cannot be assigned")
        return NONE_VALUE

    control.split(code, container, of_one)


def delete_item(code: Builder, container: Value, key: Value) -> None:
    def of_one(one: Value) -> Value:
        if function := special_method(one, "__delitem__"):
            return code.call(function, one, key)
        raise Mismatch(f"the items of {one.type.name(0)} cannot be deleted")

    control.split(code, container, of_one)
