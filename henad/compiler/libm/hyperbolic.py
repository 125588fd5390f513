"""The hyperbolic functions and their inverses, by their definitions. Pairs have the bits to spare for what cancels."""

from henad.compiler.libm.exponentials import LARGEST_POWER, exp_parts, expm1_parts
from henad.compiler.libm.floats import INFINITY, LINEAR_BELOW, NAN, copysign, scaled
from henad.compiler.libm.logarithms import log_of_pair
from henad.compiler.libm.pairs import Pair, exact_product, ordered_sum

UNCHECKED = True


def _mean_of_exponentials(size: float, sign: float) -> float:
    """(e**size + sign * e**-size) / 2"""
    if not size < LARGEST_POWER:
        return size * INFINITY
    k, mantissa = exp_parts(Pair(size))
    return scaled((mantissa + Pair(scaled(sign, -2 * min(k, 64))) / mantissa).rounded, k - 1)


def sinh(x: float) -> float:
    return x if abs(x) < LINEAR_BELOW else copysign(_mean_of_exponentials(abs(x), -1.0), x)


def cosh(x: float) -> float:
    return _mean_of_exponentials(abs(x), 1.0)


def tanh(x: float) -> float:
    if not abs(x) >= LINEAR_BELOW:
        return x
    k, excess = expm1_parts(2.0 * min(abs(x), 20.0))
    return copysign((excess / (excess + Pair(scaled(2.0, -k)))).rounded, x)


def _inverse(size: float, sign: float) -> float:
    """log(size + √(size² + sign))"""
    if size == INFINITY:
        return size
    total, doublings = Pair(size), 1
    if size < 2.0**32:
        total, doublings = total + (exact_product(size, size) + Pair(sign)).square_root(), 0
    return log_of_pair(total, doublings).rounded


def asinh(x: float) -> float:
    return copysign(_inverse(abs(x), 1.0), x) if abs(x) >= LINEAR_BELOW else x


def acosh(x: float) -> float:
    return _inverse(x, -1.0) if x >= 1.0 else NAN


def atanh(x: float) -> float:
    size = abs(x)
    if not LINEAR_BELOW <= size < 1.0:
        return x if size < LINEAR_BELOW else x * INFINITY if size == 1.0 else NAN
    return copysign(0.5 * log_of_pair(ordered_sum(1.0, size) / ordered_sum(1.0, -size)).rounded, x)
