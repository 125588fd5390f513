"""Exponentials, from e**x = 2**k e**r with |r| at most log(2) / 2."""

import math
from fractions import Fraction

from henad.compiler.libm.constants import LOG_2, as_pair, economised, pieces
from henad.compiler.libm.floats import INFINITY, nearest_whole, polynomial, scaled, upper_half
from henad.compiler.libm.pairs import Pair, exact_sum, ordered_sum
from henad.compiler.library.primitives import cast, rarely

UNCHECKED = True

LARGEST_POWER = 1000.0  # past overflow and underflow, but within the reach of `scaled`
_LOG_2, _LOG_2_PIECES, _INVERSE_LOG_2 = as_pair(LOG_2), pieces(LOG_2, 42), float(1 / LOG_2)
# (e**r - 1 - r - r²/2) / r³
_SERIES = economised((Fraction(1, math.factorial(n)) for n in range(3, 17)), -0.347, 0.347, 10)


def _reduced(x: Pair) -> tuple[int, Pair]:
    """k and e**r - 1, to 57 bits. The latter's `rest` is up to 2% of it."""
    k = nearest_whole(x.rounded * _INVERSE_LOG_2)
    r, rest = exact_sum(x.rounded - k * _LOG_2_PIECES[0], x.rest - k * _LOG_2_PIECES[1])
    upper = upper_half(r)
    leading = ordered_sum(r, 0.5 * upper * upper)
    small = leading.rest + 0.5 * (r - upper) * (r + upper) + rest * (1.0 + leading.rounded)
    return cast(k, int), Pair(leading.rounded, small + r * r * r * polynomial(r, _SERIES))


def exp_parts(x: Pair) -> tuple[int, Pair]:
    """k and e**r, for |x| up to `LARGEST_POWER`."""
    k, excess = _reduced(x)
    leading = ordered_sum(1.0, excess.rounded)
    return k, ordered_sum(leading.rounded, leading.rest + excess.rest)


def expm1_parts(x: float) -> tuple[int, Pair]:
    """k and (e**x - 1) / 2**k, for x from -40 to `LARGEST_POWER`."""
    k, excess = _reduced(Pair(x))
    return k, exact_sum(1.0, -scaled(1.0, -k)) + excess


def _out_of_range(x: float) -> float:
    return 0.0 if x < 0.0 else x * INFINITY


def exp_of_pair(x: Pair) -> float:
    if rarely(not abs(x.rounded) < LARGEST_POWER):
        return _out_of_range(x.rounded)
    k, mantissa = exp_parts(x)
    return scaled(mantissa.rounded, k)


def exp(x: float) -> float:
    return exp_of_pair(Pair(x))


def exp2(x: float) -> float:
    return exp_of_pair(Pair(x) * _LOG_2) if abs(x) < 2.0 * LARGEST_POWER else _out_of_range(x)


def expm1(x: float) -> float:
    if not -40.0 < x < LARGEST_POWER:
        return _out_of_range(x) - 1.0
    k, mantissa = expm1_parts(x)
    return x if x == 0.0 else scaled(mantissa.rounded, k)
