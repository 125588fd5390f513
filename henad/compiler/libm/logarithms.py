"""Logarithms, from x = 2**k m with m between √½ and √2, and log(m) = 2 atanh(s) with s = (m - 1) / (m + 1)."""

from fractions import Fraction

from henad.compiler.libm.constants import LOG_2, as_pair, economised, logarithm, pieces
from henad.compiler.libm.floats import INFINITY, NAN, decomposed, polynomial, scaled, upper_half
from henad.compiler.libm.pairs import Pair, ordered_sum, plus_small
from henad.compiler.library.primitives import cast, rarely, select

UNCHECKED = True

_LOG_2_PIECES, _INVERSE_LOG_2, _INVERSE_LOG_10 = pieces(LOG_2, 42), as_pair(1 / LOG_2), as_pair(1 / logarithm(10))
_ROOT_2 = int(2**52.5)
# 2 atanh(s) is 2s + 2s³/3 + 2s⁵/5 and so on. These are in s², from the second term and from the fourth.
_FROM_SECOND = economised((Fraction(2, 2 * n + 3) for n in range(14)), 0.0, 0.0295, 8)
_FROM_FOURTH = economised((Fraction(2, 2 * n + 7) for n in range(14)), 0.0, 0.0295, 8)
_TWO_THIRDS, _TWO_FIFTHS = as_pair(Fraction(2, 3)), as_pair(Fraction(2, 5))


def _reduced(x: float) -> tuple[int, float]:
    """k and m - 1."""
    integer, exponent = decomposed(x)
    is_high = integer > _ROOT_2
    return exponent + select(is_high, 53, 52), cast(integer, float) * select(is_high, 2.0**-53, 2.0**-52) - 1.0


def _reduced_pair(x: Pair) -> tuple[int, Pair]:
    k, excess = _reduced(x.rounded)
    return k, ordered_sum(excess, scaled(x.rest, -k))


def _ratio(excess: Pair) -> Pair:
    """s from m - 1, to 76 bits. The first guess is short, so that its remainder takes fewer products."""
    inverse, upper = 1.0 / (2.0 + excess.rounded), upper_half(excess.rounded)
    guess = upper_half(excess.rounded * inverse)
    remainder = excess.rounded - 2.0 * guess - guess * upper - guess * (excess.rounded - upper)
    return ordered_sum(guess, (remainder + excess.rest * (1.0 - guess)) * inverse)


def _plus_doublings(k: int, logarithm: Pair) -> Pair:
    leading = ordered_sum(cast(k, float) * _LOG_2_PIECES[0], logarithm.rounded)
    return plus_small(leading, logarithm.rest + cast(k, float) * _LOG_2_PIECES[1])


def _log_of_parts(k: int, excess: Pair) -> Pair:
    s, rest = _ratio(excess)
    return _plus_doublings(k, Pair(2.0 * s, 2.0 * rest + s * (s * s) * polynomial(s * s, _FROM_SECOND)))


def log_of_pair(x: Pair, doublings: int = 0) -> Pair:
    """Of `x * 2**doublings`, to 57 bits. x is above zero."""
    k, excess = _reduced_pair(x)
    return _log_of_parts(k + doublings, excess)


def log_of_float(x: float) -> Pair:
    """To 57 bits. x is finite and above zero."""
    k, excess = _reduced(x)
    return _log_of_parts(k, Pair(excess))


def long_log(x: Pair) -> Pair:
    """To 68 bits, for a logarithm that goes into an exponential, which magnifies its error up to 745 times."""
    k, excess = _reduced_pair(x)
    s = _ratio(excess)
    square = s * s
    series = plus_small(_TWO_FIFTHS, square.rounded * polynomial(square.rounded, _FROM_FOURTH))
    return _plus_doublings(k, s.times_exactly(2.0) + s * square * (_TWO_THIRDS + square * series))


def _out_of_range(x: float) -> float:
    return -INFINITY if x == 0.0 else INFINITY if x > 0.0 else NAN


def log(x: float) -> float:
    if rarely(not 0.0 < x < INFINITY):
        return _out_of_range(x)
    return log_of_float(x).rounded


def log2(x: float) -> float:
    return (log_of_float(x) * _INVERSE_LOG_2).rounded if 0.0 < x < INFINITY else _out_of_range(x)


def log10(x: float) -> float:
    return (log_of_float(x) * _INVERSE_LOG_10).rounded if 0.0 < x < INFINITY else _out_of_range(x)


def log1p(x: float) -> float:
    if not -1.0 < x < INFINITY:
        return _out_of_range(1.0 + x)
    return x if abs(x) < 2.0**-54 else log_of_pair(ordered_sum(max(x, 1.0), min(x, 1.0))).rounded
