"""The functions whose every bit IEEE 754 lays down."""

import numpy as np

from henad.compiler.libm.floats import INFINITY, NAN, copysign, decomposed, scaled
from henad.compiler.libm.pairs import Pair, exact_product, exact_sum
from henad.compiler.library.primitives import cast, rarely, reinterpret, select

UNCHECKED = True

_LEAST = 5e-324


def fmod(x: float, y: float) -> float:
    if rarely(not (abs(x) < INFINITY and abs(y) > 0.0)):
        return NAN
    if abs(x) < abs(y):
        return x
    dividend, exponent = decomposed(x)
    divisor, least_exponent = decomposed(y)
    remainder = cast(dividend, np.uint64)
    while True:  # long division, by as many bits at a time as a word has to spare
        shift = min(exponent - least_exponent, 11)
        remainder, exponent = (remainder << shift) % cast(divisor, np.uint64), exponent - shift
        if exponent == least_exponent:
            return copysign(scaled(cast(cast(remainder, int), float), exponent), x)


def nextafter(x: float, y: float) -> float:
    if x != x or y != y:
        return NAN
    if x == y:
        return y
    if x == 0.0:
        return copysign(_LEAST, y)
    return reinterpret(reinterpret(x, int) + select((y > x) == (x > 0.0), 1, -1), float)


def _mantissa_and_exponent(x: float) -> tuple[float, int]:
    """The mantissa is from 1 to 2, with x's sign."""
    integer, exponent = decomposed(x)
    return copysign(cast(integer, float) * 2.0**-52, x), exponent + 52


def _rounded_to_odd(x: Pair) -> float:
    """The last bit then tells that more were dropped, so that a later rounding sees no false tie."""
    bits = reinterpret(x.rounded, int)
    if x.rest == 0.0 or bits & 1:
        return x.rounded
    return reinterpret(bits + select((x.rest > 0.0) == (x.rounded > 0.0), 1, -1), float)


def fma(x: float, y: float, z: float) -> float:
    if rarely(not (0.0 < abs(x) < INFINITY and 0.0 < abs(y) < INFINITY)):
        return x * y + z
    if rarely(not 0.0 < abs(z) < INFINITY):
        return x * y if z == 0.0 else z
    one, one_exponent = _mantissa_and_exponent(x)
    other, other_exponent = _mantissa_and_exponent(y)
    added, added_exponent = _mantissa_and_exponent(z)
    exponent = one_exponent + other_exponent
    if added_exponent - exponent > 60:
        return z
    product = exact_product(one, other)
    # Far below the product's last bit, only z's sign counts.
    leading = exact_sum(product.rounded, scaled(added, max(added_exponent - exponent, -200)))
    total = exact_sum(leading.rounded, _rounded_to_odd(exact_sum(leading.rest, product.rest)))
    result = scaled(total.rounded, exponent)
    if rarely(exponent < -900):  # a subnormal was rounded twice, which is wrong if the first time made a tie
        lost = total.rounded - scaled(result, -exponent)
        if abs(lost) == scaled(1.0, -1075 - exponent) and lost * total.rest > 0.0:
            return result + copysign(_LEAST, lost)
    return result
