"""Arithmetic with twice a float's digits, for results that Python works out exactly and rounds once."""

from typing import Any

from henad.compiler.library.primitives import c_function, operation
from henad.compiler.marks import by_value, outlined

UNCHECKED = True


@by_value
class Precise:
    """The number `rounded + rest`."""

    rounded: float
    rest: float

    def __add__(self, other: "Precise") -> "Precise":
        leading = exact_sum(self.rounded, other.rounded)
        return exact_sum(leading.rounded, leading.rest + (self.rest + other.rest))

    def __neg__(self) -> "Precise":
        return Precise(-self.rounded, -self.rest)

    def __truediv__(self, divisor: float) -> "Precise":
        quotient = self.rounded / divisor
        return exact_sum(quotient, (_fused(-quotient, divisor, self.rounded) + self.rest) / divisor)

    def squared(self) -> "Precise":
        square = self.rounded * self.rounded
        rest = _fused(self.rounded, self.rounded, -square) + (2 * self.rounded + self.rest) * self.rest
        return exact_sum(square, rest)

    def square_root(self) -> float:
        root: float = operation("sqrt", self.rounded)
        return root and root + (_fused(-root, root, self.rounded) + self.rest) / (2 * root)


def _fused(one: float, other: float, added: float) -> float:
    """`one * other + added`, rounded once."""
    return float(c_function("fma", float, one, other, added))


def exact_sum(one: float, other: float) -> Precise:
    total = one + other
    share = total - one
    return Precise(total, (one - (total - share)) + (other - share))


@outlined
def precise_sum(values: Any) -> Precise | None:
    """None if it is not certain how the true sum rounds: where that is not finite, or nearly all of it cancels."""
    total, rest, lost = 0.0, 0.0, 0.0
    for value in values:
        leading = exact_sum(total, float(value))
        trailing = exact_sum(rest, leading.rest)
        total, rest, lost = leading.rounded, trailing.rounded, lost + abs(trailing.rest)
    result = exact_sum(total, rest)
    size, doubt = abs(result.rounded), abs(result.rest) * 1.000001 + lost * 2.0**30
    return result if (lost == 0 or size - doubt == size) and size < 1e308 else None
