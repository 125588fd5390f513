"""The gamma function and its logarithm, from Stirling's series."""

import math
from fractions import Fraction

from henad.compiler.libm.circular import sine_and_cosine
from henad.compiler.libm.constants import PI, as_pair, logarithm
from henad.compiler.libm.exponentials import LARGEST_POWER, exp_parts
from henad.compiler.libm.floats import INFINITY, NAN, copysign, is_odd, nearest_whole, polynomial, scaled
from henad.compiler.libm.logarithms import long_log
from henad.compiler.libm.pairs import ONE, Pair, plus_small
from henad.compiler.libm.quadrants import HALF_PI
from henad.compiler.library.primitives import select

UNCHECKED = True


def _bernoulli_numbers(count: int) -> dict[int, Fraction]:
    """The even ones, from the second."""
    found = [Fraction(1)]
    for n in range(1, count + 1):
        found.append(-sum((math.comb(n + 1, k) * each for k, each in enumerate(found)), Fraction()) / (n + 1))
    return {n: found[n] for n in range(2, count + 1, 2)}


_BERNOULLI = _bernoulli_numbers(22)


def _taylor_at_two(power: int) -> Fraction:
    """Of log Γ: 1 less Euler's constant, and then ±(ζ(power) - 1) / power. By Euler and Maclaurin's sum from 16 on."""
    total = sum(Fraction(1, n**power) for n in range(2, 16)) + Fraction(1, 2 * 16**power)
    total += -logarithm(16) if power == 1 else Fraction(1, (power - 1) * 16 ** (power - 1))
    total += sum(each * math.comb(power + n - 2, n - 1) / (n * 16 ** (power + n - 1)) for n, each in _BERNOULLI.items())
    return (-1) ** power * total / power


_SLOPE_AT_TWO, _SERIES_AT_TWO = as_pair(_taylor_at_two(1)), tuple(float(_taylor_at_two(n)) for n in range(2, 11))
_NEAR_A_ZERO = 1 / 32
_STIRLING_FROM = 12.0  # where these terms give 70 bits
_STIRLING = tuple(float(each / (n * (n - 1))) for n, each in _BERNOULLI.items() if n > 2)
_STIRLING_CONSTANT, _TWELFTH = as_pair((logarithm(2 * PI) - 1) / 2), as_pair(Fraction(1, 12))
_REFLECTED_BELOW = -20.0  # past the zeros of lgamma that a double comes near, for which the sine is too coarse


def _stirling(x: Pair) -> Pair:
    """log Γ(x) = (x - ½)(log(x) - 1) + (log(2π) - 1) / 2 + 1/12x - 1/360x³ and so on. NaN if that overflows."""
    # Halved for a moment, so that no part of the product overflows before the whole does.
    leading = ((x - Pair(0.5)).times_exactly(0.5) * (long_log(x) - ONE)).times_exactly(2.0)
    inverse = 1.0 / x.rounded
    square = inverse * inverse
    return leading + (_STIRLING_CONSTANT + plus_small(_TWELFTH / x, inverse * square * polynomial(square, _STIRLING)))


def _gamma_parts(x: float) -> tuple[Pair, Pair]:
    """A power and a divisor: Γ(x) is e**power / divisor. x is finite, and not a pole."""
    argument, divisor, sign = Pair(x), ONE, 1.0
    if x < _REFLECTED_BELOW:  # Γ(x) Γ(-x) = -π / (x sin(πx))
        whole = nearest_whole(x)
        sine, cosine = sine_and_cosine(Pair(x - whole) * HALF_PI)
        argument, divisor, sign = Pair(-x), sine * cosine * Pair(select(is_odd(whole), x, -x)) / HALF_PI, -1.0
    while argument.rounded < _STIRLING_FROM:  # Γ(x) = Γ(x + 1) / x
        argument, divisor = argument + ONE, divisor * argument
    return _stirling(argument).times_exactly(sign), divisor


def _is_pole(x: float) -> bool:
    return x <= 0.0 and nearest_whole(x) == x


def tgamma(x: float) -> float:
    if abs(x) < 2.0**-60:
        return 1.0 / x
    if not x < 172.0:
        return x * INFINITY
    if _is_pole(x):
        return NAN
    power, divisor = _gamma_parts(x)
    if power.rounded < -LARGEST_POWER:
        return copysign(0.0, divisor.rounded)
    k, mantissa = exp_parts(power)
    return scaled((mantissa / divisor).rounded, k)


def lgamma(x: float) -> float:
    """Beside its zeros below -2, the two logarithms cancel, and the error is up to 2**-66 however small the result."""
    if _is_pole(x) or not x < INFINITY:
        return INFINITY if x == x else x
    whole = nearest_whole(x)
    offset = x - whole
    if 1.0 <= whole <= 2.0 and abs(offset) < _NEAR_A_ZERO:
        power = Pair(offset) * plus_small(_SLOPE_AT_TWO, offset * polynomial(offset, _SERIES_AT_TWO))
        divisor = Pair(select(whole == 1.0, x, 1.0))
    else:
        power, divisor = _gamma_parts(x)
    result = (power - long_log(divisor.times_exactly(copysign(1.0, divisor.rounded)))).rounded
    return result if result == result else INFINITY
