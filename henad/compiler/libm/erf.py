"""The error function and its complement. Loops over pairs are slower than fitted polynomials, but far less code."""

from henad.compiler.libm.constants import PI, as_pair, square_root
from henad.compiler.libm.exponentials import exp_parts
from henad.compiler.libm.floats import copysign, nearest_whole, scaled
from henad.compiler.libm.pairs import ONE, Pair, exact_product

UNCHECKED = True

_INVERSE_ROOT_PI = as_pair(1 / square_root(PI))
_LIFT = 2.0**200  # keeps the products of a tiny x from underflow
_TAIL_START, _TAIL_END = 2.0, 28.0  # where the continued fraction gets the quicker, and where erfc has underflowed


def _central(x: float) -> Pair:
    """`_LIFT` times erf(x), which is 2x/√π Σ (-x²)ⁿ / (n! (2n + 1))."""
    square, term, total, n = exact_product(x, x), ONE, ONE, 0.0
    while abs(term.rounded) > 2.0**-64:
        n += 1.0
        term = term * square / Pair(-n)
        total = total + term / Pair(2.0 * n + 1.0)
    return total * _INVERSE_ROOT_PI * Pair(2.0 * _LIFT * x)


def _tail(size: float) -> float:
    """erfc(x) = x e**-x² / (√π f₀), where fₙ₋₁ = x² + 2n - 3/2 - n (n - 1/2) / fₙ: Laplace's continued fraction."""
    size = min(size, _TAIL_END)
    square = exact_product(size, size)
    n = nearest_whole(7.0 + 112.0 / square.rounded)  # the depth that gives 60 bits
    fraction = Pair(square.rounded + n)
    while n > 0.0:
        fraction = square + Pair(2.0 * n - 1.5) - Pair(n * (n - 0.5)) / fraction
        n -= 1.0
    k, mantissa = exp_parts(-square)
    return scaled((mantissa * _INVERSE_ROOT_PI * Pair(size) / fraction).rounded, k)


def erf(x: float) -> float:
    if abs(x) < _TAIL_START:
        return copysign(_central(x).rounded / _LIFT, x)
    return copysign(1.0 - _tail(abs(x)), x) if x == x else x


def erfc(x: float) -> float:
    if abs(x) < _TAIL_START:
        return (ONE - _central(x).times_exactly(1.0 / _LIFT)).rounded
    if x != x:
        return x
    tail = _tail(abs(x))
    return tail if x > 0.0 else 2.0 - tail
