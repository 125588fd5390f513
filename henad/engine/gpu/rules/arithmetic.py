"""A short test of a device's arithmetic against numpy's, on the expressions that a rule's shader is made of."""

import itertools
import operator
import struct
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from henad.compiler import ir
from henad.compiler.backends.wgsl import operations
from henad.compiler.backends.wgsl.definitions import FloatSupport, with_definitions
from henad.engine.gpu.adapters import Device
from henad.engine.gpu.driver import Driver
from henad.engine.gpu.messages import CALL_FORMAT, DISPATCH, WRITE, Binding
from henad.engine.gpu.rules import verdicts
from henad.errors import HenadError

_DTYPES: dict[ir.Scalar, Any] = {"f32": np.float32, "f64": np.float64, "i32": np.int32, "i64": np.int64}
_DTYPES["bool"] = np.bool_
_ON_CPU: dict[str, Callable[..., Any]] = {
    **{f"f{name}": getattr(operator, name) for name in ("add", "sub", "mul", "neg", "eq", "ne", "lt", "ge")},
    **{"fdiv": operator.truediv, "sqrt": np.sqrt, "floor": np.floor, "roundeven": np.rint, "select": np.where},
    **dict.fromkeys(("fpext", "fptrunc", "sitofp", "fptosi", "trunc", "sext"), np.asarray),
    **{"lt": operator.lt, "mul": operator.mul, "and": operator.and_},
}
_ROWS, _GROUP = 512, 64
_FRAME = """
struct Given { zero: u32 }
@group(0) @binding(0) var<uniform> given: Given;
@group(0) @binding(1) var<storage, read> inputs: array<u64>;
@group(0) @binding(2) var<storage, read_write> results: array<u64>;

@compute @workgroup_size(GROUP)
fn test(@builtin(global_invocation_id) id: vec3<u32>) {
    LINES
}
"""


class Arithmetic(NamedTuple):
    """Attributes:
    flushes: Whether the device takes subnormal floats of 32 bits for zero, so that `numbers.wgsl` has to go round them.
    differences: An example of each operation that even then differs from the CPU's.
    """

    flushes: bool
    differences: list[str]


class _Value(NamedTuple):
    """An expression, and what the CPU makes of it in each row."""

    operand: ir.Operand
    text: str
    rows: np.ndarray


_tested: "weakref.WeakKeyDictionary[Driver, dict[bool, Arithmetic]]" = weakref.WeakKeyDictionary()


def arithmetic_of(device: Device, has_floats: bool = True) -> Arithmetic:
    """For a shader that `has_floats`, or else for one with only integers."""
    tested, test = _tested.setdefault(device.driver, {}), f"arithmetic {has_floats}"
    if has_floats not in tested:
        passed = verdicts.recall(device.adapter, test)
        found = tested[has_floats] = Arithmetic(bool(passed[0]), []) if passed else _measure(device, has_floats)
        if not (passed or found.differences):
            verdicts.keep(device.adapter, test, bytes([found.flushes]))
    return tested[has_floats]


def require_exact(device: Device, has_floats: bool) -> Arithmetic:
    found = arithmetic_of(device, has_floats)
    if found.differences:
        raise HenadError(
            f"adapter '{device.adapter.name}' does not give the CPU's numbers; update its driver, or run on the CPU"
            + "".join(f"\n  {each}" for each in found.differences)
        )
    return found


def _measure(device: Device, has_floats: bool) -> Arithmetic:
    with np.errstate(all="ignore"):
        inputs = [_input(number, each) for number, each in enumerate((*_floats("f32"), *_floats("f64"), _integers()))]
        singles, doubles, whole = [*inputs[:3], inputs[6]], inputs[3:], inputs[6]
        checks = [
            (f"{name} in {8 * values[0].rows.itemsize} bits", value, values)
            for values in [singles, doubles] * has_floats
            for name, value in _checks(*values)
        ]
        checks.append(("int32(n) < 128", _narrow_comparison(whole), doubles))
        checks.append(("(n & 1) * 3", _apply("mul", _apply("and", whole, _whole(1)), _whole(3)), doubles))
    for flushes in (False, True):
        results = _results(device, inputs, [value for _, value, _ in checks], flushes)
        differences = [text for check, bits in zip(checks, results, strict=True) if (text := _difference(*check, bits))]
        if not differences:
            break
    return Arithmetic(flushes, differences)


def _floats(scalar: ir.Scalar) -> np.ndarray:
    """Three columns: every pair of some edges, then ordinary numbers, then tiny ones."""
    limits = np.finfo(_DTYPES[scalar])
    tiny, normal = limits.smallest_subnormal, limits.smallest_normal
    edges = [1.5, 2.5, -0.5, 0.0, -0.0, np.inf, -np.inf, np.nan, limits.max, tiny, -3 * tiny, normal, -1.5 * normal]
    columns = np.random.default_rng(0).uniform(-8, 8, (3, _ROWS))
    columns[:2, : len(edges) ** 2] = np.transpose(list(itertools.product(edges, repeat=2)))
    columns[0, -2 * _GROUP :] *= 2.0**-128
    columns[1, -_GROUP:] *= 2.0**-128
    return columns.astype(limits.dtype)


def _integers() -> np.ndarray:
    whole = np.random.default_rng(0).integers(-(2**63), 2**63, _ROWS) >> np.arange(_ROWS) % 64
    whole[:2] = 2**62 + 2**38 + 1, 2**62 + 2**9 + 1  # two roundings would take these for ties
    return whole


def _bits(rows: np.ndarray) -> np.ndarray:
    return rows.view(f"u{rows.itemsize}").astype(np.uint64)


def _input(number: int, rows: np.ndarray) -> _Value:
    scalar = next(scalar for scalar, dtype in _DTYPES.items() if dtype == rows.dtype)
    word = f"u{8 * rows.itemsize}(inputs[{number * _ROWS}u + id.x])"
    return _Value(ir.Temp(scalar), operations.from_bits(word, scalar), rows)


def _apply(name: str, *values: _Value, to: ir.Scalar | None = None) -> _Value:
    scalar = to or values[-1].operand.scalar
    text = operations.expression(name, scalar, [each.operand for each in values], [each.text for each in values])
    rows = _ON_CPU[name](*(each.rows for each in values)).astype(_DTYPES[scalar])
    return _Value(ir.Temp(scalar), f"({text})", rows)


def _checks(a: _Value, b: _Value, c: _Value, n: _Value) -> Iterator[tuple[str, _Value]]:
    scalar = a.operand.scalar

    def constant(value: float) -> _Value:
        literal = ir.Literal(scalar, value)
        return _Value(literal, operations.literal(literal), np.full_like(a.rows, value))

    total, product = _apply("fadd", a, b), _apply("fmul", a, b)
    yield from {"a + b": total, "a * b": product, "a / b": _apply("fdiv", a, b), "sqrt(a)": _apply("sqrt", a)}.items()
    yield "a * b + c", _apply("fadd", product, c)
    yield "-(a * b) + c", _apply("fadd", _apply("fneg", product), c)
    yield "a + b - a", _apply("fsub", total, a)
    yield "a - a", _apply("fsub", a, a)
    yield "a * 0", _apply("fmul", a, constant(0.0))
    yield "a / 3", _apply("fdiv", a, constant(3.0))
    yield "floor(a)", _apply("floor", a)
    yield "round(a)", _apply("roundeven", a)
    yield "a == b", _apply("feq", a, b, to="bool")
    yield "a != a", _apply("fne", a, a, to="bool")
    yield "a >= b", _apply("fge", a, b, to="bool")
    yield "a if a < b else b", _apply("select", _apply("flt", a, b, to="bool"), a, b)
    yield "n as a float", _apply("sitofp", n, to=scalar)
    yield "int(c * 2**59)", _apply("fptosi", _apply("fmul", c, constant(2.0**59)), to="i64")
    yield "a in the other width", _apply("fpext", a, to="f64") if scalar == "f32" else _apply("fptrunc", a, to="f32")


def _whole(value: int) -> _Value:
    return _Value(ir.word(value), operations.literal(ir.word(value)), np.full(_ROWS, value))


def _narrow_comparison(n: _Value) -> _Value:
    return _apply("lt", _apply("sext", _apply("trunc", n, to="i32"), to="i64"), _whole(128), to="bool")


def _results(device: Device, inputs: list[_Value], values: list[_Value], flushes: bool) -> np.ndarray:
    """Their bits, `[value, row]`."""
    lines = (
        f"results[{number * _ROWS}u + id.x] = u64({operations.as_bits(value.text, value.operand.scalar)});"
        for number, value in enumerate(values)
    )
    text = _FRAME.replace("GROUP", str(_GROUP)).replace("LINES", "\n".join(lines))
    text = with_definitions(text, FloatSupport(flushes, device.adapter.has_doubles))
    given, size = np.array([_bits(each.rows) for each in inputs]), 8 * len(values) * _ROWS
    bindings = [Binding("given", 16, False, is_uniform=True), Binding("inputs", given.nbytes, False)]
    bindings.append(Binding("results", size, True))
    buffers = device.allocate(given, device.compile(text, ("test",), bindings, bool), bindings)
    dispatch = DISPATCH, "test", 0, bytes(struct.calcsize(CALL_FORMAT)), _ROWS // _GROUP, 1, 1
    data = device.driver.ask("run", buffers, [(WRITE, "inputs", 0, given.tobytes()), dispatch], "results", [(0, size)])
    return np.frombuffer(data, np.uint64).reshape(len(values), _ROWS)


def _difference(name: str, value: _Value, inputs: list[_Value], bits: np.ndarray) -> str | None:
    """Any NaN will do for another."""
    wanted = value.rows
    found = bits.astype(f"u{wanted.itemsize}").view(wanted.dtype)
    rows = np.flatnonzero((bits != _bits(wanted)) & ((found == found) | (wanted == wanted)))
    if not len(rows):
        return None
    named = zip("abcn", inputs, strict=True)
    given = ", ".join(f"{letter} = {each.rows[rows[0]]!s}" for letter, each in named if each.text in value.text)
    return f"{name} gives {found[rows[0]]!s} for {given}, and not {wanted[rows[0]]!s}"
