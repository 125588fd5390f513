"""The arithmetic that takes more than one instruction, and the builtins for numbers."""

import enum
import operator
from typing import Any

import numpy as np

from henad.compiler.ir import Limit
from henad.compiler.library import replaces
from henad.compiler.library.enums import plain_text
from henad.compiler.library.primitives import (
    c_function,
    called_by_author,
    cast,
    fall_back,
    in_interpreter,
    is_known,
    is_wide,
    mismatch,
    operation,
    rarely,
    select,
    type_name,
)
from henad.compiler.marks import expanded, rare, static

UNCHECKED = True
INFINITY = float("inf")
TOO_LARGE = Limit("the result does not fit the 64 bits of a compiled integer")
_SIGN_OF_NAN = Limit("NaN has no sign to go by; test for it with math.isnan first")
_IS_COMPLEX = Limit("a negative number to a fractional power is complex; write complex(x) ** y if that is meant")
_EXACT = 2**53  # up to here a float holds every whole number


class Number:
    @property
    def real(self) -> Any:
        return +self

    @property
    def imag(self) -> Any:
        return cast(0, type(self.real))

    def conjugate(self) -> Any:
        return self.real

    def item(self) -> Any:
        return (
            float(self)
            if isinstance(self, float | np.floating)
            else bool(self)
            if isinstance(self, np.bool_)
            else int(self)
        )

    def is_integer(self) -> bool:
        value = cast(self, float)
        return bool(operation("floor", value) == value and operation("fabs", value) != INFINITY)

    def bit_length(self) -> int:
        return 128 - cast(
            operation("ctlz", abs(cast(operator.index(self) if not is_wide(self) else self, "wide"))), int
        )

    def bit_count(self) -> int:
        return cast(operation("ctpop", abs(cast(operator.index(self) if not is_wide(self) else self, "wide"))), int)


@expanded
def whole(value: Any, purpose: str = "") -> int:
    """As an int of 64 bits, for an index or a count."""
    if not isinstance(value, int | np.integer):
        advice = "; use int(), round() or //" if isinstance(value, float | np.floating) else ""
        mismatch(f"{purpose or 'this'} needs a whole number, not {type_name(value)}{advice}")
    return _narrowed(value) if is_wide(value) else cast(value, int)


replaces(operator.index)(whole)


def _narrowed(value: int) -> int:
    if rarely(cast(value, int) != value):
        raise OverflowError(TOO_LARGE)
    return cast(value, int)


def int_floordiv(left: Any, right: Any) -> Any:
    if rarely(right == 0):
        raise ZeroDivisionError("integer division or modulo by zero")
    if isinstance(left, np.unsignedinteger):
        return operation("udiv", left, right)
    if rarely(right == -1):
        if left < 0 and operation("sub", left ^ left, left) < 0 and not isinstance(left, np.integer):
            raise OverflowError(TOO_LARGE)
        return operation("sub", left ^ left, left)
    quotient = operation("sdiv", left, right)
    return select((quotient * right != left) & ((left ^ right) < 0), quotient - 1, quotient)


def int_mod(left: Any, right: Any) -> Any:
    if rarely(right == 0):
        raise ZeroDivisionError("integer modulo by zero")
    if isinstance(left, np.unsignedinteger):
        return operation("urem", left, right)
    if is_wide(left) and cast(left, int) == left and cast(right, int) == right:
        return cast(int_mod(cast(left, int), cast(right, int)), "wide")
    remainder = operation("srem", left, select(right == -1, right + 2, right))
    return select((remainder != 0) & ((remainder ^ right) < 0), remainder + right, remainder)


def int_truediv(left: int, right: int) -> float:
    if rarely(right == 0):
        raise ZeroDivisionError("division by zero")
    if rarely(not (-_EXACT <= left <= _EXACT and -_EXACT <= right <= _EXACT)):
        return _rounded_quotient(cast(left, "wide"), cast(right, "wide"))
    return cast(left, float) / cast(right, float)


@rare
def _rounded_quotient(left: int, right: int) -> float:
    """Long division to 63 bits and one more for the rest, so that it is rounded only once.

    The loop has no float, since a GPU takes any function of such a float for inexact.
    """
    size = abs(right)
    quotient, rest, unit = operation("udiv", abs(left), size), operation("urem", abs(left), size), cast(1, "wide")
    while rest and quotient >> 62 == 0:
        rest, quotient, unit = 2 * rest, 2 * quotient, 2 * unit
        if rest >= size:
            rest, quotient = rest - size, quotient + 1
    return cast(quotient | (rest != 0), float) / cast(unit if (left < 0) == (right < 0) else -unit, float)


def int_lshift(left: Any, count: Any) -> Any:
    if rarely(count < 0):
        raise ValueError("negative shift count")
    is_past_end = count >= _bits(left)
    result = select(is_past_end, left ^ left, left << select(is_past_end, count ^ count, count))
    if isinstance(left, int) and rarely(left != 0 and (is_past_end or result >> count != left)):
        raise OverflowError(TOO_LARGE)
    return result


def wrapping_lshift(left: int, count: int) -> int:
    if rarely(count < 0):
        raise ValueError("negative shift count")
    return left << count if count < 64 else 0


def int_rshift(left: Any, count: Any) -> Any:
    if rarely(count < 0):
        raise ValueError("negative shift count")
    return left >> count if count < _bits(left) else left >> (_bits(left) - 1) >> 1


@expanded
def _bits(value: Any) -> int:
    return 128 if is_wide(value) else 64 if isinstance(value, int) else _bits_of(type(value))


@static
def _bits_of(cls: Any) -> int:
    return 8 * np.dtype(cls).itemsize


def int_pow(base: int, exponent: int) -> Any:
    return float_pow(cast(base, float), cast(exponent, float)) if exponent < 0 else int_natural_pow(base, exponent)


def int_natural_pow(base: Any, exponent: Any) -> Any:
    if exponent < 0:
        raise ValueError("Integers to negative integer powers are not allowed.")
    result = base ^ base | 1
    while True:
        if exponent & 1:
            result = operator.mul(result, base)
        exponent >>= 1
        if not exponent:
            return result
        base = operator.mul(base, base)


def float_pow(base: Any, exponent: Any) -> Any:
    if isinstance(base, np.float32):
        return c_function("powf", np.float32, base, exponent)
    result = c_function("pow", type(base), base, exponent)
    if not isinstance(base, np.floating) and rarely(not operation("fabs", result) < INFINITY):
        _check_power(base, exponent, result)
    return result


@rare
def _check_power(base: float, exponent: float, result: float) -> None:
    if abs(base) < INFINITY and abs(exponent) < INFINITY:
        if result != result:
            raise ValueError(_IS_COMPLEX)
        if base == 0:
            raise ZeroDivisionError("0.0 cannot be raised to a negative power")
        raise OverflowError(34, "Numerical result out of range")


def float_mod(left: Any, right: Any) -> Any:
    if not isinstance(left, np.floating) and rarely(right == 0):
        raise ZeroDivisionError("float modulo")
    if 0 < left < right:
        return left
    remainder = operation("frem", left, right)
    if remainder == 0:
        return operation("copysign", remainder, right)
    return remainder + right if (right < 0) != (remainder < 0) else remainder


def float_floordiv(left: Any, right: Any) -> Any:
    if rarely(right == 0):
        if isinstance(left, np.floating):
            return left / right
        raise ZeroDivisionError("float floor division by zero")
    remainder = operation("frem", left, right)
    quotient = (left - remainder) / right
    if remainder != 0 and (right < 0) != (remainder < 0):
        quotient -= 1.0
    if quotient == 0:
        return operation("copysign", quotient, left / right)
    floor = operation("floor", quotient)
    return floor + 1.0 if quotient - floor > 0.5 else floor


def exact_difference(whole: int, real: float) -> float:
    """It has the sign of `whole - real`, even where a float cannot hold `whole`."""
    rounded = cast(whole, float)
    if rarely(rounded == real and operation("fabs", real) >= 2.0**53):
        return cast(whole - cast(real, "wide"), float)
    return rounded - real


def truncated(value: Any) -> int:
    """Of a float."""
    if rarely(not -(2.0**63) <= value < 2.0**63):
        _refuse_as_int(cast(value, float))
    return cast(value, int)


@rare
def _refuse_as_int(value: float) -> None:
    if value != value:
        raise ValueError("cannot convert float NaN to integer")
    if abs(value) == INFINITY:
        raise OverflowError("cannot convert float infinity to integer")
    raise OverflowError(TOO_LARGE)


@replaces(int)
@expanded
def _int(value: Any = 0, base: Any = None) -> Any:
    if base is not None and not isinstance(value, str):
        mismatch(f"int() with a base needs text, not {type_name(value)}")
    if isinstance(value, float | np.floating):
        return truncated(value)
    if is_wide(value) or (isinstance(value, np.uint64) and called_by_author()):
        return cast(value, "wide")
    if isinstance(value, int | np.integer | np.bool_):
        return cast(value, int)
    if isinstance(value, str):
        return plain_text(value)._as_int(10 if base is None else whole(base, "a base"))
    if not hasattr(value, "__int__"):
        advice = "; write .value" if isinstance(value, enum.Enum) else ""
        mismatch(f"int() needs a number or text, not {type_name(value)}{advice}")
    return value.__int__()


@replaces(float)
@expanded
def _float(value: Any = 0.0, /) -> Any:
    if isinstance(value, float | int | np.number | np.bool_):
        return cast(value, float)
    if isinstance(value, str):
        return _parsed_now(value) if is_known(value) else in_interpreter(float, float, value)
    if not hasattr(value, "__float__"):
        mismatch(f"float() needs a number or text, not {type_name(value)}")
    return value.__float__()


@static
def _parsed_now(text: str) -> float:
    try:
        return float(text)
    except ValueError as error:
        raise TypeError(str(error)) from None


@replaces(bool)
@expanded
def _bool(value: Any = False, /) -> bool:
    return not not value  # noqa: SIM208


@replaces(abs)
@expanded
def _abs(value: Any, /) -> Any:
    if isinstance(value, float | np.floating):
        return operation("fabs", value)
    if isinstance(value, np.bool_):
        return value
    if isinstance(value, int | np.integer):
        return operator.neg(value) if value < 0 else +value
    if not hasattr(value, "__abs__"):
        mismatch(f"abs() needs a number, not {type_name(value)}")
    return value.__abs__()


@replaces(divmod)
def _divmod(left: Any, right: Any, /) -> Any:
    return left // right, left % right


@replaces(pow)
@expanded
def _pow(base: Any, exp: Any, mod: Any = None) -> Any:
    return (
        operator.pow(base, exp)
        if mod is None
        else _modular_power(cast(whole(base, "pow"), "wide"), whole(exp, "pow"), whole(mod, "pow"))
    )


def _modular_power(base: int, exponent: int, modulus: int) -> int:
    if exponent < 0 or modulus == 0:
        return fall_back(pow, int, base, exponent, modulus)
    result = 1 % modulus
    while exponent:
        base = cast(base % modulus, "wide")
        if exponent & 1:
            result = base * result % modulus
        base, exponent = base * base, exponent >> 1
    return result


@replaces(round)
@expanded
def _round(number: Any, ndigits: Any = None) -> Any:
    if not isinstance(number, float | np.floating | int | np.integer):
        mismatch(f"round() needs a number, not {type_name(number)}")
    if isinstance(number, int | np.integer):
        return +number if ndigits is None or whole(ndigits, "round") >= 0 else fall_back(round, int, number, ndigits)
    if ndigits is None:
        return truncated(operation("roundeven", number))
    return _rounded_to(number, whole(ndigits, "round"))


_POWERS_OF_TEN = tuple(10.0**digits for digits in range(16))


def _rounded_to(number: Any, digits: int) -> Any:
    if 0 <= digits < len(_POWERS_OF_TEN) and not isinstance(number, np.float32):
        scaled = number * _POWERS_OF_TEN[digits]
        nearest = operation("roundeven", scaled)
        if rarely(abs(scaled - nearest) == 0.5) and not isinstance(number, np.floating):
            # The scaling itself may have made the tie. What it rounded off says on which side the number lies.
            lost = c_function("fma", float, number, _POWERS_OF_TEN[digits], -scaled)
            nearest = with_sign_of(scaled + with_sign_of(0.5, lost), number) if lost else nearest
        if abs(scaled) < 2.0**50:
            return nearest / _POWERS_OF_TEN[digits]
    return fall_back(round, type(number), number, digits)


@expanded
def with_sign_of(size: Any, sign: Any) -> Any:
    """A NaN's sign depends on the order of an operation's operands, which LLVM and C compilers are free to choose."""
    if rarely(sign != sign):
        raise ValueError(_SIGN_OF_NAN)
    return operation("copysign", size, sign)
