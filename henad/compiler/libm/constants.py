"""Derives constants and coefficients as fractions, at import. Nothing here is compiled."""

import decimal
import math
from collections.abc import Iterable
from fractions import Fraction

from henad.compiler.libm.pairs import Pair

_DIGITS = decimal.Context(prec=50)
_PI_BITS = 1300  # enough to reduce the largest double


def _arccot(n: int) -> Fraction:
    terms = ((-1) ** k * (2**_PI_BITS // (n ** (2 * k + 1) * (2 * k + 1))) for k in range(_PI_BITS // 4))
    return Fraction(sum(terms), 2**_PI_BITS)


def logarithm(x: Fraction | int) -> Fraction:
    return Fraction(_DIGITS.ln(_DIGITS.divide(x.numerator, x.denominator)))


def square_root(x: Fraction) -> Fraction:
    return Fraction(_DIGITS.sqrt(_DIGITS.divide(x.numerator, x.denominator)))


PI = 16 * _arccot(5) - 4 * _arccot(239)  # Machin's formula
LOG_2 = logarithm(2)


def as_pair(x: Fraction) -> Pair:
    return Pair(float(x), float(x - Fraction(float(x))))


def pieces(x: Fraction, *places: int) -> tuple[float, ...]:
    """Doubles that add up to x. All but the last end at these binary places, so their small multiples are exact."""
    found = []
    for place in places:
        found.append(round(x * 2**place) / 2**place)
        x -= Fraction(found[-1])
    return *found, float(x)


def economised(series: Iterable[Fraction], low: float, high: float, count: int) -> tuple[float, ...]:
    """`count` coefficients that stand for a longer power series from `low` to `high`, nearly as well as any can.

    Each top term is cancelled with a multiple of the interval's Chebyshev polynomial, which is the least that does so.
    """
    kept = list(series)
    start, end = math.floor(low * 1024), math.ceil(high * 1024)
    # In integers, which are much quicker: the nth is T_n times (end - start) ** n.
    chebyshev = [[1], [-start - end, 2048]]
    while len(chebyshev) < len(kept):
        terms = zip([0, *chebyshev[-1]], [*chebyshev[-1], 0], [*chebyshev[-2], 0, 0], strict=True)
        chebyshev.append([4096 * a - 2 * (start + end) * b - (end - start) ** 2 * c for a, b, c in terms])
    while len(kept) > count:
        *lower, top = chebyshev[len(kept) - 1]
        multiple = kept.pop() / top
        kept = [coefficient - multiple * each for coefficient, each in zip(kept, lower, strict=True)]
    return tuple(map(float, kept))
