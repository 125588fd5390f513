"""The parts of a double, and the operations that every file here needs.

Under `UNCHECKED`, `/` is the bare instruction, which does not look for zero.
"""

import math

from henad.compiler.library.primitives import operation, reinterpret, select
from henad.compiler.marks import expanded

UNCHECKED = True

INFINITY, NAN = math.inf, math.nan
LEAST_NORMAL = 2.0**-1022
FRACTION_MASK = 2**52 - 1
# Below this, x + c x³ rounds to x for any c up to 1/3.
LINEAR_BELOW = 2.0**-27


def copysign(size: float, sign: float) -> float:
    return operation("copysign", size, sign)


def nearest_whole(x: float) -> float:
    return operation("roundeven", x)


def is_odd(x: float) -> bool:
    return abs(x - 2.0 * nearest_whole(0.5 * x)) == 1.0


def upper_half(x: float) -> float:
    """Rounded to 26 bits. What is left fits in 26 too, so any product of two halves is exact."""
    return reinterpret(operation("add", reinterpret(x, int), 2**26) & -(2**27), float)


def scaled(x: float, exponent: int) -> float:
    """`x * 2**exponent`, for an exponent from -2044 to 2046. In two steps, since that power may not be a double."""
    half = exponent >> 1
    return x * reinterpret((half + 1023) << 52, float) * reinterpret((exponent - half + 1023) << 52, float)


def decomposed(x: float) -> tuple[int, int]:
    """For a finite x other than zero, an integer of just 53 bits and an exponent: |x| is `integer * 2**exponent`."""
    is_subnormal = abs(x) < LEAST_NORMAL
    bits = reinterpret(abs(x) * select(is_subnormal, 2.0**54, 1.0), int)
    return bits & FRACTION_MASK | 2**52, (bits >> 52) - select(is_subnormal, 1075 + 54, 1075)


def moderating_factor(size: float) -> float:
    """A power of two that brings `size` to where its exact square neither overflows nor underflows."""
    return select(size > 2.0**400, 2.0**-700, select(size < 2.0**-400, 2.0**700, 1.0))


@expanded
def polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    """The constant comes first. The loop is unrolled for up to 13 coefficients."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total
