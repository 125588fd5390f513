"""Sines, cosines and tangents, from Taylor's series within π/4 of zero."""

import math
from fractions import Fraction

from henad.compiler.libm.constants import as_pair, economised
from henad.compiler.libm.floats import INFINITY, LINEAR_BELOW, NAN, copysign, polynomial, upper_half
from henad.compiler.libm.pairs import ONE, Pair, ordered_sum, plus_small
from henad.compiler.libm.quadrants import reduced
from henad.compiler.library.primitives import rarely, select

UNCHECKED = True


def _series_from(power: int) -> tuple[float, ...]:
    """In r², the terms of the sine or the cosine from this power of r on, over that power."""
    terms = (Fraction((-1) ** (n // 2), math.factorial(n)) for n in range(power, 24, 2))
    return economised(terms, 0.0, 0.617, 6)


_COSINE, _SINE, _CUBIC = _series_from(4), _series_from(5), as_pair(Fraction(-1, 6))


def _sine(turns: int, remainder: Pair) -> float:
    """Of `turns` quarter turns and the remainder."""
    r, rest = remainder
    square = r * r
    if turns & 1:
        upper = upper_half(r)
        leading = ordered_sum(1.0, -0.5 * upper * upper)
        small = leading.rest - 0.5 * (r - upper) * (r + upper) - r * rest
        value = leading.rounded + (small + square * square * polynomial(square, _COSINE))
    else:
        series = _CUBIC.rounded + (_CUBIC.rest + square * polynomial(square, _SINE))
        value = r + (r * square * series + rest * (1.0 - 0.5 * square))
    return select(turns & 2, -value, value)


def sine_and_cosine(r: Pair) -> tuple[Pair, Pair]:
    """To 57 bits, for |r| up to π/4."""
    square = r * r
    sine = r + r * square * plus_small(_CUBIC, square.rounded * polynomial(square.rounded, _SINE))
    return sine, (ONE - sine * sine).square_root()


def sin(x: float) -> float:
    if rarely(not abs(x) < INFINITY):
        return NAN
    return copysign(1.0, x) * _sine(*reduced(abs(x)))


def cos(x: float) -> float:
    if rarely(not abs(x) < INFINITY):
        return NAN
    turns, remainder = reduced(abs(x))
    return _sine(turns + 1, remainder)


def tan(x: float) -> float:
    if not LINEAR_BELOW <= abs(x) < INFINITY:
        return x if abs(x) < LINEAR_BELOW else NAN
    turns, remainder = reduced(abs(x))
    sine, cosine = sine_and_cosine(remainder)
    return copysign(1.0, x) * (select(turns & 1, -cosine, sine) / select(turns & 1, sine, cosine)).rounded
