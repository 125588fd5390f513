"""The inverse circular functions. Each is a point's angle: a multiple of π/4, and an arctangent of up to π/8."""

from fractions import Fraction

from henad.compiler.libm.constants import PI, economised, pieces
from henad.compiler.libm.floats import INFINITY, LINEAR_BELOW, NAN, copysign, moderating_factor, polynomial
from henad.compiler.libm.pairs import ONE, Pair, exact_product, ordered_sum
from henad.compiler.library.primitives import cast, rarely, select

UNCHECKED = True

_QUARTER_PI_PIECES, _TAN_EIGHTH_PI = pieces(PI / 4, 50), 2**0.5 - 1
# (atan(t) - t) / t³, in t²
_SERIES = economised((Fraction((-1) ** (n + 1), 2 * n + 3) for n in range(24)), 0.0, 0.1716, 12)


def _angle(height: Pair, width: Pair, is_leftward: bool) -> float:
    """From 0 to π. Neither side is negative, and the longer is of moderate size."""
    is_steep = height.rounded > width.rounded
    short, long = select(is_steep, width, height), select(is_steep, height, width)
    eighths = 0.0
    if short.rounded > _TAN_EIGHTH_PI * long.rounded:
        short, long, eighths = short - long, short + long, 1.0
    eighths = select(is_steep, 2.0 - eighths, eighths)
    eighths = select(is_leftward, 4.0 - eighths, eighths)
    t, rest = (short / long).times_exactly(select(is_steep == is_leftward, 1.0, -1.0))
    leading, square = ordered_sum(eighths * _QUARTER_PI_PIECES[0], t), t * t
    small = leading.rest + eighths * _QUARTER_PI_PIECES[1] + rest * (1.0 - square)
    return leading.rounded + (small + t * square * polynomial(square, _SERIES))


def atan2(y: float, x: float) -> float:
    height, width = abs(y), abs(x)
    if rarely(height * 2.0**60 < x):  # where the quotient's rest might underflow
        return y / x
    if rarely(not 0.0 < height + width < INFINITY):
        if x != x or y != y:
            return NAN
        if height == INFINITY or width == INFINITY:
            height, width = cast(height == INFINITY, float), cast(width == INFINITY, float)
        elif height == 0.0:
            width = 1.0
    factor = moderating_factor(max(height, width))
    return copysign(_angle(Pair(height * factor), Pair(width * factor), copysign(1.0, x) < 0.0), y)


def atan(x: float) -> float:
    return atan2(x, 1.0)


def _other_side(x: float) -> Pair:
    return (ONE - exact_product(x, x)).square_root()


def asin(x: float) -> float:
    if not LINEAR_BELOW <= abs(x) <= 1.0:
        return x if abs(x) < LINEAR_BELOW else NAN
    return copysign(_angle(Pair(abs(x)), _other_side(x), False), x)


def acos(x: float) -> float:
    return _angle(_other_side(x), Pair(abs(x)), x < 0.0) if abs(x) <= 1.0 else NAN
