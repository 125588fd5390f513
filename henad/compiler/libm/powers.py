"""Powers and roots. A result that a double can hold comes out exactly."""

from henad.compiler.libm.exponentials import exp_of_pair
from henad.compiler.libm.floats import INFINITY, NAN, copysign, is_odd, moderating_factor, nearest_whole
from henad.compiler.libm.logarithms import log_of_float, long_log
from henad.compiler.libm.pairs import Pair, exact_product
from henad.compiler.library.primitives import rarely, select

UNCHECKED = True


def pow(x: float, y: float) -> float:
    size, sign = abs(x), select(is_odd(y), x, 1.0)
    if rarely(not (0.0 < size < INFINITY and abs(y) < 2.0**64)):
        return copysign(_extreme_power(x, y), sign)
    if rarely(x < 0.0 and nearest_whole(y) != y):
        return NAN
    return copysign(exp_of_pair(long_log(Pair(size)) * Pair(y)), sign)


def _extreme_power(x: float, y: float) -> float:
    """Its size, where x is zero or not finite, or y is so large that even the neighbours of 1 go out of range."""
    if y == 0.0 or x == 1.0 or (x == -1.0 and y == y):
        return 1.0
    if x != x or y != y:
        return NAN
    return INFINITY if (abs(x) > 1.0) == (y > 0.0) else 0.0


def cbrt(x: float) -> float:
    if not 0.0 < abs(x) < INFINITY:
        return x
    return copysign(exp_of_pair(log_of_float(abs(x)) / Pair(3.0)), x)


def hypot(x: float, y: float) -> float:
    x, y = abs(x), abs(y)
    if rarely(not (x < INFINITY and y < INFINITY)):
        return INFINITY if x == INFINITY or y == INFINITY else NAN
    factor = moderating_factor(max(x, y))
    x, y = x * factor, y * factor
    return (exact_product(x, x) + exact_product(y, y)).square_root().rounded / factor
