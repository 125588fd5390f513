"""Our own maths functions, compiled, against mpmath and the C library."""

import ctypes
import ctypes.util
import functools
import itertools
import math
import sys

import mpmath
import numpy as np
import pytest

from henad.compiler import ir
from henad.compiler.libm import EXACT, ROUNDED
from henad.compiler.library.primitives import buffer_at
from tests.compiler.support import Compiled

FUNCTIONS = ROUNDED | EXACT
C_LIBRARY = ctypes.CDLL(ctypes.util.find_library("m"))
COUNT = 150  # arguments of each kind
LARGEST = sys.float_info.max
EXTREMES = [0.0, 5e-324, sys.float_info.min, 1e-300, 0.5, 1.0, 2.0, 2.5, 3.0, 2.0**53 - 1, 2.0**64, 1e300, LARGEST]
EXTREMES = [sign * size for size in (*EXTREMES, math.inf) for sign in (1, -1)] + [math.nan]
REFERENCES = {
    "exp2": lambda x: mpmath.power(2, x),
    "log2": lambda x: mpmath.log(x, 2),
    "pow": mpmath.power,
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "erfc": lambda x: mpmath.erfc(max(-40, min(x, 40))),  # mpmath overflows on a huge one
    "tgamma": mpmath.gamma,
    "lgamma": lambda x: mpmath.loggamma(x).real,
}


def arity(name):
    return FUNCTIONS[name].__code__.co_argcount


@functools.cache
def compiled(name):
    function, count = FUNCTIONS[name], arity(name)

    def each_row(address, rows):
        table = buffer_at(address, np.float64)
        for at in range(0, 4 * rows, 4):
            table[at + 3] = function(*(float(table[at]), float(table[at + 1]), float(table[at + 2]))[:count])

    return Compiled(each_row)


def ours(name, rows):
    table = np.zeros((len(rows), 4))
    table[:, : arity(name)] = np.reshape(rows, (len(rows), -1))
    compiled(name)(table.ctypes.data, len(rows))
    return table[:, 3].tolist()


def from_c(name, rows):
    function = ctypes.CFUNCTYPE(*[ctypes.c_double] * (1 + arity(name)))((name, C_LIBRARY))
    return [function(*row) for row in rows]


def true_value(name, row):
    with mpmath.workprec(160):
        return (REFERENCES.get(name) or getattr(mpmath, name))(*map(mpmath.mpf, row))


def error_in_ulps(result, true):
    if math.isinf(float(true)) or not math.isfinite(result):
        return 0.0 if result == float(true) else math.inf
    exponent = mpmath.frexp(true)[1] if true else -1074
    return float(mpmath.ldexp(abs(result - true), -max(exponent - 53, -1074)))


class Draws:
    def __init__(self, seed, count):
        self.random, self.count = np.random.default_rng(seed), count

    def between(self, low, high):
        # Scaled a little, since a uniform draw near zero lacks its last bits.
        return self.random.uniform(low, high, self.count) * (1 - self.random.random(self.count) * 1e-9)

    def whole(self, low, high):
        return self.random.integers(low, high, self.count).astype(float)

    def sizes(self, low=-1074, high=1024):
        return np.ldexp(self.random.uniform(1, 2, self.count), self.random.integers(low, high, self.count))

    def signed(self, low=-1074, high=1024):
        return self.sizes(low, high) * self.random.choice([-1, 1], self.count)

    def near(self, centre):
        return centre * (1 + self.signed(-53, -2))


def arguments(name, draw):
    """Rows from all over the function's domain, and from where it cancels, overflows or changes its method."""
    anywhere = [draw.signed(), draw.signed(-60, 6), draw.between(-1, 1), draw.between(-8, 8)]
    match name:
        case "exp" | "expm1" | "sinh" | "cosh" | "tanh":
            kinds = [*anywhere, draw.between(-750, 750), draw.between(-746, -707), draw.between(709, 711)]
        case "exp2":
            kinds = [*anywhere, draw.between(-1080, 1030), draw.between(-1076, -1020)]
        case "log" | "log2" | "log10":
            kinds = [draw.sizes(), draw.sizes(-1074, -1020), draw.between(0, 4), draw.near(1), draw.near(2**0.5)]
        case "log1p":
            kinds = [draw.sizes(), draw.signed(-60, 0), draw.between(-1, 2), draw.sizes(-53, 0) - 1, draw.sizes(0, 60)]
        case "sin" | "cos" | "tan":
            kinds = [*anywhere, draw.signed(0, 70), draw.whole(1, 2**21) * (math.pi / 2), draw.near(math.pi / 4)]
            kinds.append(np.array([6381956970095103 * 2.0**797, 29 * math.pi / 2]))  # nearest to a multiple of π/2
        case "asin" | "acos" | "atanh":
            kinds = [draw.signed(-1074, 0), draw.signed(-30, 0), draw.between(-1, 1), 1 - draw.sizes(-53, -1)]
        case "acosh":
            kinds = [draw.sizes(0), draw.sizes(0, 40), 1 + draw.sizes(-53, 1)]
        case "atan" | "asinh" | "cbrt":
            kinds = [*anywhere, draw.signed(0, 70)]
        case "erf" | "erfc":
            kinds = [*anywhere, draw.between(1, 3), draw.between(2, 28), draw.signed(-1074, -960)]
        case "tgamma" | "lgamma":
            kinds = [*anywhere, draw.between(-190, 175), draw.near(1), draw.near(2), draw.near(draw.whole(-190, 0))]
            kinds += [draw.sizes(1010, 1016), draw.signed(0, 54)]
            kinds = [x[(x > 0) | (x != np.rint(x))] for x in kinds]
        case "pow":
            bases = draw.sizes(), draw.between(0, 4), 1 + draw.signed(-52, -2), draw.near(2**0.5)
            kinds = [(x, draw.between(-750, 715) / np.log(x)) for x in bases]
            kinds += [(draw.between(-9, 9), draw.whole(-40, 40)), (draw.sizes(), draw.signed(-70, 2))]
        case "atan2" | "hypot":
            kinds = [(draw.signed(*span), draw.signed(*span)) for span in ((), (-2, 2), (-40, 40), (1020, 1024))]
            kinds += [(draw.signed(-1074, -1015), draw.signed(-1074, high)) for high in (-1015, -900, 9)]
        case "fmod" | "nextafter":
            kinds = [(draw.signed(*span), draw.signed(*span)) for span in ((), (-9, 9), (-1074, -1000))]
            kinds.append((draw.whole(-99, 99), draw.whole(-9, 9)))
        case "fma":
            spans = (), (-2, 2), (-60, 60), (-545, -500), (505, 515)
            factors = [(draw.signed(*span), draw.signed(*span)) for span in spans]
            # With few bits, so that products end in ties.
            factors += [(draw.whole(0, 2**27) * scale, draw.whole(0, 2**28) * scale) for scale in (1.0, 2.0**-539)]
            factors.append((1 + draw.whole(0, 9) * 2.0**-52, (1 - draw.whole(0, 9) * 2.0**-52) * 2.0**-53))
            factors.append(
                ((1 + draw.whole(0, 9) * 2.0**-52) * 2.0**-75, (1 - draw.whole(0, 9) * 2.0**-52) / 2.0**1000)
            )
            with np.errstate(all="ignore"):
                kinds = [
                    (x, y, z)
                    for x, y in factors
                    for z in (-x * y, x * y * draw.signed(-120, 70), draw.signed(), draw.signed(-1074, -1020))
                ]
    return np.concatenate([np.transpose(np.atleast_2d(kind)) for kind in kinds]).tolist()


def is_beside_a_negative_zero(name, row, true):
    return name == "lgamma" and row[0] < -2 and abs(true) < 2.0**-10


def worst_error(name, rows):
    measured = ((row, result, true_value(name, row)) for row, result in zip(rows, ours(name, rows), strict=True))
    return max(
        (error_in_ulps(result, true), row)
        for row, result, true in measured
        if not is_beside_a_negative_zero(name, row, true)
    )


@pytest.mark.parametrize("name", ROUNDED)
def test_a_function_is_within_one_ulp(name):
    error, row = worst_error(name, arguments(name, Draws(1, COUNT)))
    assert error < 1, row


@pytest.mark.parametrize("name", ROUNDED)
def test_extreme_arguments_give_what_c_gives(name):
    rows = list(itertools.product(EXTREMES, repeat=arity(name)))
    for row, result, expected in zip(rows, ours(name, rows), from_c(name, rows), strict=True):
        if repr(result) != repr(expected):
            assert 0 < abs(expected) < math.inf, (row, result)
            assert error_in_ulps(result, true_value(name, row)) < 1, (row, result)


@pytest.mark.parametrize("name", EXACT)
def test_an_exact_function_gives_the_bits_that_c_gives(name):
    rows = [*itertools.product(EXTREMES, repeat=arity(name)), *arguments(name, Draws(1, 10 * COUNT))]
    for row, result, expected in zip(rows, ours(name, rows), from_c(name, rows), strict=True):
        assert result.hex() == expected.hex(), row


def test_results_that_a_double_can_hold_are_exact():
    exponents = range(-1074, 1024)
    twos = [math.ldexp(1, n) for n in exponents]
    assert ours("exp2", exponents) == ours("pow", [(2, n) for n in exponents]) == twos
    assert ours("log2", twos) == list(exponents)
    assert ours("log10", [float(10**n) for n in range(23)]) == list(range(23))
    assert ours("cbrt", [n**3 for n in range(-999, 999)]) == list(range(-999, 999))
    assert ours("tgamma", range(1, 24)) == [math.factorial(n) for n in range(23)]
    assert ours("hypot", [(3 * n, 4 * n) for n in range(999)]) == [5 * n for n in range(999)]
    powers = [(x, n) for x in range(-99, 99) for n in range(34) if abs(x**n) < 2**53]
    assert ours("pow", powers) == [x**n for x, n in powers]


def test_lgamma_has_a_small_absolute_error_beside_its_negative_zeros():
    zeros = -2.4570247382208006, -2.7476826467274127, -3.14358088834998, -3.955294284858598, -5.0082181683225935
    rows = [[x] for zero in zeros for x in (zero + Draws(1, 40).signed(-52, -18)).tolist()]
    for row, result in zip(rows, ours("lgamma", rows), strict=True):
        assert abs(result - true_value("lgamma", row)) < 2.0**-66 + math.ulp(result) / 2, row


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_needs_nothing_that_a_shader_lacks(name):
    functions = ir.reachable(compiled(name).program.translations(FUNCTIONS[name]))
    statements = [statement for function in functions for statement in ir.walk(function.body)]
    operations = [each for each in statements if isinstance(each, ir.Op)]
    assert operations
    assert not any(function.symbol or function.is_recursive for function in functions)  # as the allocator has a symbol
    assert not any(isinstance(each, ir.Exit) and each.how == "fail" for each in statements)
    assert not {each.name for each in operations} & {"c_function", "frem", "load", "store", "checkpoint"}
    assert {value.scalar for each in operations for value in (*each.operands, *each.results)} <= {"bool", "i64", "f64"}
    if name in ("exp", "log", "sin", "cos", "pow", "atan2"):
        common = (function for function in functions if function.inlining != "cold")
        assert not any(isinstance(each, ir.Loop) for function in common for each in ir.walk(function.body))
