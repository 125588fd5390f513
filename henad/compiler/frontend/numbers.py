"""Arithmetic and comparisons of numbers, with Python's results and numpy's rules for its own types."""

import ast
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from henad.compiler import ir
from henad.compiler.errors import Mismatch
from henad.compiler.frontend import control
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.constants import number
from henad.compiler.frontend.convert import cast, fitted
from henad.compiler.frontend.values import UNKNOWN, Value, boolean, known
from henad.compiler.library import numbers as library
from henad.compiler.types import BOOL, FLOAT, INT, NUMBERS, WIDE, EnumType, NumberType

# By the name of the special method: the node, the symbol, and Python's function.
OPERATORS: dict[str, tuple[type, str, Callable[..., Any]]] = {
    "add": (ast.Add, "+", operator.add),
    "sub": (ast.Sub, "-", operator.sub),
    "mul": (ast.Mult, "*", operator.mul),
    "truediv": (ast.Div, "/", operator.truediv),
    "floordiv": (ast.FloorDiv, "//", operator.floordiv),
    "mod": (ast.Mod, "%", operator.mod),
    "pow": (ast.Pow, "**", operator.pow),
    "lshift": (ast.LShift, "<<", operator.lshift),
    "rshift": (ast.RShift, ">>", operator.rshift),
    "and": (ast.BitAnd, "&", operator.and_),
    "or": (ast.BitOr, "|", operator.or_),
    "xor": (ast.BitXor, "^", operator.xor),
    "matmul": (ast.MatMult, "@", operator.matmul),
    "eq": (ast.Eq, "==", operator.eq),
    "ne": (ast.NotEq, "!=", operator.ne),
    "lt": (ast.Lt, "<", operator.lt),
    "le": (ast.LtE, "<=", operator.le),
    "gt": (ast.Gt, ">", operator.gt),
    "ge": (ast.GtE, ">=", operator.ge),
}
NAME_OF = {node: name for name, (node, _, _) in OPERATORS.items()}
MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_BITWISE = ("and", "or", "xor")
_EXACT_IN_A_FLOAT = 2**53


def as_number(value: Value) -> Value | None:
    """A member of an `IntEnum` is its int."""
    if isinstance(value.type, NumberType):
        return value
    return Value(INT, value.parts) if isinstance(value.type, EnumType) and value.type.is_int else None


@functools.cache
def common_type(one: NumberType, other: NumberType) -> NumberType:
    if one.is_numpy or other.is_numpy:  # a Python number takes the precision of a numpy one
        return NUMBERS[
            np.result_type(*(each.python if each.is_numpy else each.python(0) for each in (one, other))).type
        ]
    return max(one, other, key=(BOOL, INT, WIDE, FLOAT).index)


def unsupported(name: str, left: Value, right: Value) -> Mismatch:
    has_no_order = name in MIRRORED and left.type is right.type and left.type.python.__module__ != "builtins"
    advice = "; compare one of their attributes, as key= does in sorted, min and max" * has_no_order
    return Mismatch(f"{OPERATORS[name][1]} does not work between {left.type} and {right.type}{advice}")


def _folded(name: str, left: Value, right: Value) -> Value | None:
    if not (isinstance(left.operand, ir.Literal) and isinstance(right.operand, ir.Literal)):
        return None
    one, other = known(left), known(right)
    if name in ("pow", "lshift") and (abs(other) > 1024 or np.float32 in (type(one), type(other))):
        return None
    try:
        with np.errstate(all="ignore"):
            result = OPERATORS[name][2](one, other)
    except (ArithmeticError, TypeError, ValueError):  # it will fail when it runs, if it does
        return None
    fits = type(result) in NUMBERS and not (type(result) is int and result.bit_length() > 127)
    return number(result) if fits else None


def arithmetic(code: Builder, name: str, left: Value, right: Value) -> Value:
    if folded := _folded(name, left, right):
        return folded
    type = common_type(left.type, right.type)
    if name == "matmul" or (type.kind == "f" and name in (*_BITWISE, "lshift", "rshift")):
        raise unsupported(name, left, right)
    if type.kind == "b" and name not in _BITWISE:
        if type.is_numpy and name in ("add", "mul"):
            name = "or" if name == "add" else "and"
        else:
            type = NUMBERS[np.int8] if type.is_numpy else INT
    if name == "truediv" and type.is_numpy and type.kind != "f":
        type = NUMBERS[np.float64]
    if name in ("pow", "lshift", "rshift") and not type.is_numpy and right.type is WIDE:
        right = fitted(code, right, INT)
    one, other = fitted(code, left, type), fitted(code, right, type)
    if name in ("add", "sub", "mul"):
        return _sum_or_product(code, name, one, other)
    if name in _BITWISE:
        result = Value(type, (code.op(name, type.scalar, one.operand, other.operand),))
        is_small = name == "and" and any(_is_within(each, 0, INT.highest) for each in (left, right))
        return cast(code, result, INT) if type is WIDE and is_small else result
    result = _partial_operation(code, name, one, other)
    is_small = (name == "mod" and right.type is not WIDE) or (name == "mod" and known(right) == 2**63)
    return cast(code, result, INT) if result.type is WIDE and is_small else result


def _is_within(value: Value, low: float, high: float) -> bool:
    return isinstance(value.operand, ir.Literal) and bool(low <= value.operand.value <= high)


def _sum_or_product(code: Builder, name: str, one: Value, other: Value) -> Value:
    type, operands = one.type, (one.operand, other.operand)
    if type.kind == "f" or type.is_numpy:
        return Value(type, (code.op("f" * (type.kind == "f") + name, type.scalar, *operands),))
    if not code.frame.definition.is_checked:
        return Value(type, (code.op(name, type.scalar, *operands, detail="nsw"),))
    result, overflowed = ir.Temp(type.scalar), ir.Temp("bool")
    code.body.append(ir.Op(f"checked_{name}", (result, overflowed), operands))
    control.fail_if(code, overflowed, OverflowError, library.TOO_LARGE)
    return Value(type, (result,))


def _partial_operation(code: Builder, name: str, one: Value, other: Value) -> Value:
    """These fail for some right operands. Most often that is a constant, and then one instruction does."""
    type, is_trusted = one.type, not code.frame.definition.is_checked

    def plain(instruction: str, right: ir.Operand = other.operand) -> Value:
        return Value(type, (code.op(instruction, type.scalar, one.operand, right),))

    if type.kind == "f":
        if name == "truediv":
            if not type.is_numpy and not is_trusted and not (_is_within(other, 1e-300, np.inf)):
                is_zero = code.op("feq", "bool", other.operand, ir.Literal(type.scalar, 0))
                control.fail_if(code, is_zero, ZeroDivisionError, "division by zero")
            return plain("fdiv")
        return code.call(getattr(library, f"float_{name}"), one, other)
    if name in ("lshift", "rshift") and (is_trusted or _is_within(other, 0, type.bits - 1)):
        if name == "rshift" or is_trusted or type.is_numpy:
            return plain("shl" if name == "lshift" else "ashr" if type.kind == "i" else "lshr")
    elif name in ("floordiv", "mod"):
        if type.kind == "u" and (is_trusted or _is_within(other, 1, np.inf)):
            return plain("udiv" if name == "floordiv" else "urem")
        if _is_within(other, 1, np.inf) and (divisor := int(known(other))).bit_count() == 1:
            if name == "mod":
                return plain("and", ir.Literal(type.scalar, divisor - 1))
            return plain("ashr", ir.Literal(type.scalar, divisor.bit_length() - 1))
    elif name == "pow" and (type.is_numpy or _is_within(other, 0, np.inf)):
        name = "natural_pow"
    return code.call(getattr(library, f"int_{name}"), one, other)


def wrapping(code: Builder, name: str, left: Value, right: Value) -> Value:
    """The low 64 bits of the result, for Python's ints under a mask."""
    one, other = cast(code, left, INT), cast(code, right, INT)
    if name == "lshift" and not _is_within(other, 0, 63):
        return code.call(library.wrapping_lshift, one, other)
    return Value(INT, (code.op("shl" if name == "lshift" else name, "i64", one.operand, other.operand),))


def compare(code: Builder, name: str, left: Value, right: Value) -> Value:
    """numpy's numbers give its own bool, for which `~` and `+` mean something else."""
    is_numpy = code.frame.is_authors and (left.type.is_numpy or right.type.is_numpy)
    return Value(NUMBERS[np.bool_] if is_numpy else BOOL, _compared(code, name, left, right).parts)


def _compared(code: Builder, name: str, left: Value, right: Value) -> Value:
    if folded := _folded(name, left, right):
        return boolean(bool(known(folded)))
    type = common_type(left.type, right.type)
    if "f" not in (left.type.kind, right.type.kind):
        type = _holding_both(left, right)
    elif type is FLOAT and left.type.kind != right.type.kind and _compares_exactly(code):
        whole, real, order = (left, right, name) if right.type is FLOAT else (right, left, MIRRORED[name])
        if whole.type is not BOOL and not any(
            _is_within(each, 1 - _EXACT_IN_A_FLOAT, _EXACT_IN_A_FLOAT - 1) for each in (whole, real)
        ):
            left, right, name = code.call(library.exact_difference, whole, real), number(0.0), order
    prefix = "f" if type.kind == "f" else "u" * (type.kind != "i" and name not in ("eq", "ne"))
    return boolean(code.op(prefix + name, "bool", cast(code, left, type).operand, cast(code, right, type).operand))


def _compares_exactly(code: Builder) -> bool:
    """The library is trusted with its own counts, but what it compares are an author's values."""
    definition = code.frame.definition
    return bool(definition.is_checked or definition.function.__module__.startswith("henad.compiler.library"))


def _holding_both(left: Value, right: Value) -> NumberType:
    for one, other in ((left, right), (right, left)):
        type: NumberType = one.type
        if (type.lowest <= other.type.lowest and other.type.highest <= type.highest) or _is_within(
            other, type.lowest, type.highest
        ):
            return type
    return INT if max(left.type.highest, right.type.highest) <= INT.highest else WIDE


def unary(code: Builder, name: str, value: Value) -> Value:
    """`name` is that of the special method: neg, pos or invert."""
    type = value.type
    if name == "invert" and type.kind == "f":
        raise Mismatch("~ does not work on a float")
    if (constant := known(value)) is not UNKNOWN and not type.is_numpy:
        return number(getattr(operator, name)(constant + 0 if type is BOOL else constant))
    if type is BOOL:
        value, type = cast(code, value, INT), INT
    if name == "pos":
        return value
    if name == "invert":
        return Value(
            type,
            (code.op("xor", type.scalar, value.operand, ir.Literal(type.scalar, True if type.kind == "b" else -1)),),
        )
    if type.kind == "f":
        return Value(type, (code.op("fneg", type.scalar, value.operand),))
    return _sum_or_product(code, "sub", number(0, type), value)
