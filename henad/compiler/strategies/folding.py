"""What an operation gives for constants, and the range that it keeps to for ranges of integers.

An integer is held as its signed value, and a bool as 0 or 1.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from henad.compiler import ir

Range = tuple[int, int]
_ORDERS = ("lt", "le", "gt", "ge")
COMPARISONS = {"eq", "ne", *_ORDERS, *(f"u{order}" for order in _ORDERS)}
_ARITHMETIC = {name: getattr(operator, name) for name in ("add", "sub", "mul")}
_SIGNED: dict[str, Callable[..., Any]] = {
    **_ARITHMETIC,
    **{name: getattr(operator, name) for name in ("eq", "ne", "xor", *_ORDERS)},
    **{"and": operator.and_, "or": operator.or_, "smin": min, "smax": max, "trunc": int, "sext": int},
    "sdiv": lambda left, right: abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1),
    "srem": lambda left, right: abs(left) % abs(right) * (-1 if left < 0 else 1),
    "shl": lambda left, right: left << (right & 63),
    "ashr": lambda left, right: left >> (right & 63),
}
_UNSIGNED: dict[str, Callable[..., Any]] = {
    **{f"u{order}": getattr(operator, order) for order in _ORDERS},
    **{"udiv": operator.floordiv, "urem": operator.mod, "zext": int, "ctpop": int.bit_count},
    "lshr": lambda left, right: left >> (right & 63),
}
_FLOATING: dict[str, Callable[..., Any]] = {
    **{f"f{name}": getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "eq", "ne", *_ORDERS)},
    **{"fdiv": operator.truediv, "fpext": float, "fptrunc": float, "fptosi": int, "fptoui": int, "sqrt": math.sqrt},
    **{"floor": np.floor, "ceil": np.ceil, "roundeven": np.rint},
    "sitofp": lambda whole: float(whole) if abs(whole) <= 2**53 else math.nan,  # two roundings could differ from one
}


def bits_of(scalar: ir.Scalar) -> int:
    return 1 if scalar == "bool" else 8 * ir.BYTES[scalar]


LIMITS: dict[ir.Scalar, Range] = {
    scalar: (-(1 << bits_of(scalar) - 1), (1 << bits_of(scalar) - 1) - 1) for scalar in ir.BYTES if scalar[0] == "i"
}
LIMITS["bool"] = 0, 1


def as_held(value: Any, scalar: ir.Scalar) -> Any:
    if scalar in LIMITS:
        low, high = LIMITS[scalar]
        return (int(value) - low) % (high - low + 1) + low
    with np.errstate(over="ignore"):
        return float(np.float32(value) if scalar == "f32" else value)


def evaluator(name: str, scalar: ir.Scalar, taken: ir.Scalar) -> Callable[..., Any] | None:
    """For an operation that takes the type `taken`. The function gives None where only the machine knows."""
    if name.startswith("overflows_"):
        exact, (low, high) = _ARITHMETIC[name[-3:]], LIMITS[taken]
        return lambda left, right: int(not low <= exact(left, right) <= high)
    function, modulus = _SIGNED.get(name) or _UNSIGNED.get(name) or _FLOATING.get(name), 1 << bits_of(taken)
    if function is None or (name == "sext" and taken == "bool"):
        return None

    def evaluate(*values: Any) -> Any:
        try:
            result = function(*([value % modulus for value in values] if name in _UNSIGNED else values))
        except (ArithmeticError, ValueError):
            return None
        return as_held(result, scalar) if result == result else None

    return evaluate


def result_range(name: str, scalar: ir.Scalar, taken: ir.Scalar, ranges: Sequence[Range]) -> Range:
    found, (low, high) = _unwrapped(name, taken, ranges), LIMITS[scalar]
    return found if found and low <= found[0] and found[1] <= high else (low, high)


def _corners(function: Callable[[int, int], int], left: Range, right: Range) -> Range:
    corners = [int(function(one, other)) for one in left for other in right]
    return min(corners), max(corners)


def _unwrapped(name: str, taken: ir.Scalar, ranges: Sequence[Range]) -> Range | None:
    left, right = ranges[0], ranges[-1]
    are_natural = left[0] >= 0 and right[0] >= 0
    if name in ("add", "sub", "mul", "smin", "smax", *_ORDERS) or (name in ("shl", "ashr") and right[0] == right[1]):
        return _corners(_SIGNED[name], left, right)
    if name.startswith("overflows_"):
        low, high = _corners(_ARITHMETIC[name[-3:]], left, right)
        return (0, 0) if LIMITS[taken][0] <= low and high <= LIMITS[taken][1] else None
    if name in ("eq", "ne"):
        return (int(name == "ne"),) * 2 if left[1] < right[0] or right[1] < left[0] else None
    if name in COMPARISONS:
        return _corners(_UNSIGNED[name], left, right) if are_natural else None
    if name == "trunc" or (name == "sext" and taken != "bool"):
        return left
    unsigned = left if left[0] >= 0 else (0, (1 << bits_of(taken)) - 1)
    if name == "zext":
        return unsigned
    if name == "lshr" and right[0] == right[1]:
        return _corners(_UNSIGNED[name], unsigned, right)
    if name == "and" and (natural := [high for low, high in ranges if low >= 0]):
        return 0, min(natural)
    if name in ("or", "xor") and are_natural:
        return 0, (1 << max(left[1], right[1]).bit_length()) - 1
    if name in ("sdiv", "udiv") and right[0] > 0 and (name == "sdiv" or are_natural):
        return _corners(_SIGNED["sdiv"], left, right)
    if name in ("srem", "urem") and are_natural:
        return 0, min(left[1], max(right[1] - 1, 0))
    if name == "srem":
        largest = min(max(-left[0], left[1]), max(-right[0], right[1]) - 1)
        return (0 if left[0] >= 0 else -largest), largest
    return None
