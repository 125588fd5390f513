"""Arithmetic with about 104 bits. Unlike `Precise`, it needs no fused multiply-add, and a pair can be a constant."""

from typing import NamedTuple

from henad.compiler.libm.floats import upper_half
from henad.compiler.library import precise
from henad.compiler.library.primitives import operation, select

UNCHECKED = True


class Pair(NamedTuple):
    """The number `rounded + rest`. It must be finite, and far enough from underflow for `rest` to keep its bits."""

    rounded: float
    rest: float = 0.0

    def __neg__(self) -> "Pair":
        return Pair(-self.rounded, -self.rest)

    def __add__(self, other: "Pair") -> "Pair":  # type: ignore[override]
        leading = exact_sum(self.rounded, other.rounded)
        return ordered_sum(leading.rounded, leading.rest + (self.rest + other.rest))

    def __sub__(self, other: "Pair") -> "Pair":
        return self + -other

    def __mul__(self, other: "Pair") -> "Pair":  # type: ignore[override]
        leading = exact_product(self.rounded, other.rounded)
        return ordered_sum(leading.rounded, leading.rest + (self.rounded * other.rest + self.rest * other.rounded))

    def __truediv__(self, other: "Pair") -> "Pair":
        quotient = self.rounded / other.rounded
        back = exact_product(quotient, other.rounded)
        remainder = (self.rounded - back.rounded - back.rest) + (self.rest - quotient * other.rest)
        return ordered_sum(quotient, remainder / other.rounded)

    def times_exactly(self, factor: float) -> "Pair":
        """For a power of two, of either sign."""
        return Pair(self.rounded * factor, self.rest * factor)

    def square_root(self) -> "Pair":
        root = operation("sqrt", self.rounded)
        back = exact_product(root, root)
        remainder = self.rounded - back.rounded - back.rest + self.rest
        return ordered_sum(root, remainder / select(root == 0.0, 1.0, 2.0 * root))


ONE = Pair(1.0)


def exact_sum(one: float, other: float) -> Pair:
    total = precise.exact_sum(one, other)
    return Pair(total.rounded, total.rest)


def ordered_sum(larger: float, smaller: float) -> Pair:
    """`exact_sum` in half the operations. `larger` may also be zero."""
    total = larger + smaller
    return Pair(total, smaller - (total - larger))


def exact_product(one: float, other: float) -> Pair:
    product, one_upper, other_upper = one * other, upper_half(one), upper_half(other)
    one_lower, other_lower = one - one_upper, other - other_upper
    rest = one_upper * other_upper - product + one_upper * other_lower + one_lower * other_upper
    return Pair(product, rest + one_lower * other_lower)


def plus_small(larger: Pair, smaller: float) -> Pair:
    return ordered_sum(larger.rounded, larger.rest + smaller)
