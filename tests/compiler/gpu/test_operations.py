"""Each scalar operation gives the same bits from WGSL as from LLVM, but for those of a NaN that arithmetic makes."""

import itertools
import math
import random

import numpy as np
import pytest

from henad.compiler import ir
from henad.compiler.strategies.folding import COMPARISONS, LIMITS, as_held, bits_of
from tests.compiler.gpu.support import FLUSHING, on_both, plant

pytestmark = pytest.mark.usefixtures("adapter")

INTEGERS, FLOATS = ("i8", "i16", "i32", "i64", "i128"), ("f32", "f64")
SHIFTS, DIVISIONS = ("shl", "lshr", "ashr"), ("sdiv", "srem", "udiv", "urem")
CHECKED = "checked_add", "checked_sub", "checked_mul"
OF_INTEGERS = *"add sub mul and or xor smin smax".split(), *sorted(COMPARISONS), *SHIFTS, *DIVISIONS, *CHECKED  # noqa: SIM905
OF_FLOATS = "fadd", "fsub", "fmul", "fdiv", "copysign", "feq", "fne", "flt", "fle", "fgt", "fge"
KEEP_NAN = "fneg", "fabs", "copysign", "select"


def integer_edges(bits):
    sizes = {0, 1, 2, 3, 7, 10, math.isqrt(2 ** (bits - 1)) + 1}
    sizes |= {2**power + step for power in (7, 15, 31, 32, 63, 64, bits - 1) for step in (-1, 0, 1)}
    # Just above a tie, which two roundings in a row would take for one.
    sizes |= {2**top + 2 ** (top - digits) + step for top in (30, 62, 126) for digits in (24, 53) for step in (0, 1)}
    sizes |= {2 ** (bits - 1) + 2 ** max(0, bits - 1 - digits) + 1 for digits in (24, 53)}
    return sorted({sign * int(size) % 2**bits for size in sizes if size < 2**bits for sign in (1, -1)})


def float_edges(scalar):
    limits = np.finfo(f"float{scalar[1:]}")
    tiny, normal = float(limits.smallest_subnormal), float(limits.smallest_normal)
    sizes = [0.0, tiny, 3 * tiny, normal - tiny, normal, 1.5 * normal, float(limits.max), math.inf, math.nan]
    sizes += [0.1, 0.5 - limits.epsneg / 2, 0.5, 1, 1 + limits.eps, 1.5, 2.5, 3, 255.5, 1 / limits.eps - 0.5]
    sizes += [2.0**power for power in (24, 31, 32, 53, 63, 64, 126)]
    sizes += [2.0**-150, 1.5 * 2.0**-149, 2.0**-126 - 2.0**-150, 1 + 2.0**-24, 2.0**128 - 2.0**103] * (scalar == "f64")
    values = np.array([sign * size for size in sizes for sign in (1, -1)], limits.dtype)
    return values.view(f"uint{scalar[1:]}").tolist()


def pairs_of(scalar):
    """Of bits: all edges with each other, then random ones of any size, and those of like sizes."""
    bits, generator = bits_of(scalar), random.Random(1)
    edges = float_edges(scalar) if scalar in FLOATS else integer_edges(bits)

    def any_size():
        return generator.choice((1, -1)) * generator.getrandbits(generator.choice((bits, generator.randint(1, bits))))

    pairs = [*itertools.product(edges, repeat=2), *((any_size(), any_size()) for _ in range(1500))]
    pairs += [(each := any_size(), each ^ any_size() % 2 ** max(1, bits - 7)) for _ in range(1000)]
    return [(x % 2**bits, y % 2**bits) for x, y in pairs]


class Operations:
    """Writes IR, in which nothing is undefined. `results` has each word with its name."""

    def __init__(self, body, scalar, words):
        self.body, self.scalar, self.results = body, scalar, []
        self.x, self.y = self._taken(*words[:2]), self._taken(*words[2:])

    def emit(self, name, scalar, *operands):
        return ir.emit(self.body, name, scalar, *operands)

    def constant(self, value, scalar=None):
        return ir.Literal(scalar or self.scalar, as_held(value, scalar or self.scalar))

    def _taken(self, low, high):
        if self.scalar == "i128":
            top = self.emit("shl", "i128", self.emit("zext", "i128", high), self.constant(64))
            return self.emit("or", "i128", top, self.emit("zext", "i128", low))
        whole = self.scalar.replace("f", "i")
        bits = low if whole == "i64" else self.emit("trunc", whole, low)
        return self.emit("bitcast", self.scalar, bits) if self.scalar in FLOATS else bits

    def keep(self, label, value, keeps_nan=False):
        if (scalar := value.scalar) in FLOATS:
            value = self.emit("bitcast", scalar.replace("f", "i"), value)
            size = self.emit("and", value.scalar, value, self.constant(LIMITS[value.scalar][1], value.scalar))
            infinity = ir.Literal(value.scalar, 0x7F8 << 20 if scalar == "f32" else 0x7FF << 52)
            is_nan = ir.FALSE if keeps_nan else self.emit("gt", "bool", size, infinity)
            value = self.emit("select", value.scalar, is_nan, self.constant(-1, value.scalar), value)
        if scalar == "i128":
            for half in (value, self.emit("lshr", scalar, value, ir.Literal(scalar, 64))):
                self.results.append((label, self.emit("trunc", "i64", half)))
        else:
            self.results.append((label, value if value.scalar == "i64" else self.emit("zext", "i64", value)))

    def apply(self, name, *operands):
        scalar, last = self.scalar, operands[-1]
        label = f"{name}({', '.join(str(getattr(x, 'value', 'y' if x is self.y else 'x')) for x in operands)})"
        if name in SHIFTS:
            last = self.emit("and", scalar, last, self.constant(bits_of(scalar) - 1))
        elif name in DIVISIONS:
            is_lowest = self.emit("eq", "bool", operands[0], self.constant(LIMITS[scalar][0]))
            overflows = self.emit("and", "bool", is_lowest, self.emit("eq", "bool", last, self.constant(-1)))
            if type(last) is ir.Temp or last.value in (0, -1):
                is_bad = self.emit("or", "bool", overflows, self.emit("eq", "bool", last, self.constant(0)))
                last = self.emit("select", scalar, is_bad, self.constant(1), last)
        results = [ir.Temp("bool" if name.removeprefix("f") in COMPARISONS else scalar)]
        results += [ir.Temp("bool")] * (name in CHECKED)
        self.body.append(ir.Op(name, results, [*operands[:-1], last]))
        for result in results:
            self.keep(label, result, name in KEEP_NAN)

    def convert(self, name, target, value):
        if name in ("fptosi", "fptoui"):
            top = 2.0 ** (bits_of(target) - (name == "fptosi"))
            above = ("fge", -top) if name == "fptosi" else ("fgt", -1.0)
            is_above = self.emit(above[0], "bool", value, self.constant(above[1]))
            fits = self.emit("and", "bool", is_above, self.emit("flt", "bool", value, self.constant(top)))
            value = self.emit("select", self.scalar, fits, value, self.constant(0.0))
        self.keep(f"{name} to {target}", self.emit(name, target, value))


def assert_agree(scalar, write):
    labels, pairs = [], pairs_of(scalar)

    def written(body, words):
        write(operations := Operations(body, scalar, words))
        labels[:], results = zip(*operations.results, strict=True)
        return results

    given = np.array([(x % 2**64, x >> 64, y % 2**64, y >> 64) for x, y in pairs], np.uint64)
    expected, found = on_both(written, given)
    assert len(np.unique(expected, axis=0)) > 3
    wrong = {
        labels[
            column
        ]: f"x={pairs[row][0]:#x} y={pairs[row][1]:#x}: {found[row, column]:#x}, not {expected[row, column]:#x}"
        for row, column in np.argwhere(expected != found)[::-1].tolist()
    }
    assert not wrong, "\n".join(f"{label} of {text}" for label, text in wrong.items())


def conversions(code, value):
    scalar = code.scalar
    for target in ("bool", *INTEGERS):
        if scalar in FLOATS:
            names = ["fptosi", "fptoui"] * (target != "bool")
        else:
            names = ["trunc"] if bits_of(target) < bits_of(scalar) else ["zext", "sext"] * (target != scalar)
        for name in names:
            code.convert(name, target, value)
    for target in FLOATS:
        names = ["fpext" if target == "f64" else "fptrunc"] * (target != scalar)
        for name in names if scalar in FLOATS else ("sitofp", "uitofp")[: 1 + (scalar != "i128")]:  # which has a sign
            code.convert(name, target, value)


@pytest.mark.parametrize("scalar", INTEGERS)
def test_integers(scalar):
    def write(code):
        for name in OF_INTEGERS:
            code.apply(name, code.x, code.y)
        for name in ("ctpop", "ctlz", "cttz"):
            code.apply(name, code.x)
        code.apply("select", code.emit("lt", "bool", code.x, code.y), code.x, code.y)
        conversions(code, code.x)

    assert_agree(scalar, write)


def test_bools():
    def write(code):
        for name in ("and", "or", "xor", "eq", "ne", "ult", "ule", "ugt", "uge"):
            for operands in ((code.x, code.y), (code.x, ir.TRUE), (ir.FALSE, code.y)):
                code.apply(name, *operands)
        code.apply("select", code.x, code.y, code.x)
        conversions(code, code.x)

    assert_agree("bool", write)


@pytest.mark.parametrize("scalar", FLOATS)
@pytest.mark.parametrize("planted", [{}, FLUSHING], ids=["as it is", "flushing"])
def test_floats(scalar, planted, monkeypatch):
    plant(monkeypatch, planted)

    def write(code):
        for name in (*OF_FLOATS, "frem"):
            code.apply(name, code.x, code.y)
            code.apply(name, code.x, code.x)
        for name in ("fneg", "fabs", "sqrt", "floor", "ceil", "roundeven"):
            code.apply(name, code.x)
        for name in ("flt", "fge"):  # which a driver may take for `min` and `max`
            code.apply("select", code.emit(name, "bool", code.x, code.y), code.x, code.y)
        for first, second in itertools.product(("fadd", "fsub", "fmul", "fdiv"), repeat=2):
            for other in (code.x, code.y):
                code.keep(
                    f"{second} of {first}", code.emit(second, scalar, code.emit(first, scalar, code.x, code.y), other)
                )
        conversions(code, code.x)

    assert_agree(scalar, write)


@pytest.mark.parametrize("scalar", ["i8", "i32", "i64", "i128", *FLOATS])
def test_constants(scalar):
    """The simplifier, naga and the driver each have their own rules for these."""
    if scalar in FLOATS:
        names, values = OF_FLOATS, (0.0, -0.0, 1.0, -1.0, 3.0, 0.1, 1e-40, 5e-324, 3e38, math.inf, math.nan)
    else:
        names = [name for name in OF_INTEGERS if scalar != "i128" or name not in DIVISIONS]
        values = 0, 1, -1, 7, 69, LIMITS[scalar][0]

    def write(code):
        constants = list(map(code.constant, values))
        for name, (place, constant) in itertools.product(names, enumerate(constants)):
            for operands in ((code.x, constant), (constant, code.y), (constant, constants[place - 2])):
                code.apply(name, *operands)
        for constant in constants:
            conversions(code, constant)

    assert_agree(scalar, write)


@pytest.mark.parametrize("scalar", ["i8", "i32"])
def test_comparisons_of_a_widened_integer(scalar):
    """A driver makes these narrow again."""

    def write(code):
        for widening, name, value in itertools.product(("sext", "zext"), sorted(COMPARISONS), (0, -1, 128, 2**31)):
            wide, constant = code.emit(widening, "i64", code.x), ir.word(value)
            code.keep(f"{name}({widening}(x), {value})", code.emit(name, "bool", wide, constant))
            code.keep(f"{name}({value}, {widening}(x))", code.emit(name, "bool", constant, wide))

    assert_agree(scalar, write)


@pytest.mark.parametrize("scalar", ["i32", "i64"])
def test_products_with_a_lowest_bit(scalar):
    """A driver turns these into a choice."""

    def write(code):
        shifted = code.emit("ashr", scalar, code.constant(2), code.emit("and", scalar, code.x, code.constant(7)))
        bits = [code.emit("and", scalar, each, code.constant(1)) for each in (code.x, shifted)]
        for number, bit in enumerate([*bits, code.emit("urem", scalar, code.x, code.constant(2))]):
            for factor in (code.y, code.constant(3)):
                code.keep(f"bit {number} times {getattr(factor, 'value', 'y')}", code.emit("mul", scalar, bit, factor))

    assert_agree(scalar, write)
