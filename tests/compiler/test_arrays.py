"""numpy in compiled code, against numpy itself. Each line of a table is an expression in `n`, tried for several."""
# ruff: noqa: E501

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from henad.compiler.library.primitives import in_interpreter
from henad.errors import ModelError
from tests.compiler.numeric import assert_equal, assert_lines_agree, function_of, result_of
from tests.compiler.support import Compiled, line_of

CREATION = """
np.array([n, 2.5]), np.array([[n, 2], [3, 4]]), np.array((True, n > 1)), np.array([(n, 1.5)] * (n + 1))
np.array([np.float32(n)]), np.array([np.uint8(n), np.int8(1)]), np.array([]), np.array(n), np.asarray(range(n + 1))
np.array([v, v * 2]), np.array([v for _ in range(n + 1)]), np.array([n, 2], dtype="float32"), np.array(m.T)
np.array([[1, 2], [0] * n])
np.array([100 * n], np.uint8)
np.array(Convertible(n)) + Convertible(1), np.array([Level.LOW, Level.HIGH]), np.fromiter((i for i in range(n)), float)
np.zeros(n), np.ones((n, 2), int), np.full((2, n), 1.5), np.full(2, n), np.empty((0, n)), np.full((2, 3), v, int)
np.zeros(n - 2)
np.zeros_like(m), np.ones_like(v, bool), np.full_like(m, 2.7), np.zeros_like([1, n]), np.eye(n), np.eye(2, 3, n - 1, int)
np.arange(n), np.arange(1, n, 0.3), np.arange(n, -3, -2), np.arange(n, dtype=np.float32), np.arange(np.uint8(n))
np.linspace(0, 1, n), np.linspace(n, 7, 4, endpoint=False), np.linspace(-3, n, 5, dtype=int), np.linspace(v, 9, 3)
(v * -1.3).astype(int), m.astype(np.uint8), (m - 3).astype(bool), v.copy(), m.T.copy(), m.tolist(), v[:1].item()
m.shape, m.ndim, m.size, m.dtype, m.T, m.dtype == np.int64, len(m), m.nbytes, np.shape([[n]]), np.ndim(n)
np.float32(v), np.int64(2.7 * n), np.uint8(np.int64(300 + n)), np.bool_(n), np.float64("1.5"), v.dtype.type(n)
"""

INDEXING = """
m[1], m[-1, n - 2], m[0][1], m[:, 1], m[::-1, n:], m[..., 0], m[None, ..., None], m[n:1:-1], c[1, ..., 2], c[:, :, ::2]
v[n]
m[m > n], v[v > 2], m[[1, 0, 1]], m[:, [2, 0]], m[[0, 1], [2, 1]], m[np.array([True, n > 1])], v[[]], v[m % 3]
c[[0, 1], :, [1, 2]], c[:, [0, 1], [1, 2]], c[1, :, [0, 3]], c[..., [1]], c[m > 2], c[:, c[0] > n], c[None, [[0], [1]], [0, 2]]
v[[0, n]]
v[np.ones(n, bool)]
np.take(v, [0, -1]), m.take(1, axis=1), np.nonzero(m > n), np.flatnonzero(m % 2), np.argwhere(m > n), np.where(v > n)
[row.sum() for row in m], list(m.T.flat), m.T.flat[n], list(np.ndindex(2, n)), list(np.ndenumerate(m)), n in m
v[0] = n; v[1:] = 7; m[0] = [2.9, -2.9, n]; m[1, 0] = -n / 2; m[:, 2] = v[:2]; (v, m)
v[1:] = v[:-1]; m[:, ::-1] = m; c[0] = c[1, 0]; (v, m, c)
m[m > n] = 0; v[[2, 0]] = v[:2]; c[[0, 1], :, [1, 2]] = [9, 8, n]; v[v > 1] *= 2; m[[0, 0]] += 1; (m, v, c)
row = m[1]; row[0] = 50; m.T[2] += n; m.reshape(3, 2)[0] = -1; m.ravel()[3] += 1; m.flatten()[0] = 99; (m, row)
c[:, ::2].reshape(2, 2, 2, 2)[1] = -1; c[:, ::2].reshape(4, 4)[0] = -2; c[..., ::2].reshape(-1)[n] = -3; c
v[:] = np.ones(n); v
m[0, 0] = [1.5, np.nan, np.inf, 1e30][n]; m
small = np.zeros(2, np.uint8); small[0] = np.int64(300); small[1] = 100 * n; small
v.fill(n); m.flat[4] = 70; (v, m)
"""

OPERATORS = """
v + v, v - n, n * v, v / n, m // n, m % n, v**2, 2**m, v**0.5, -v, abs(-m), ~m, m << n, m >> 1, m & 3, m | n, m ^ m
m + v, v * [1, 2, n], (1, 2, n) - v, m[:, None] + m, m / m, np.float32(2) * v, v // 0.7, v % -0.7
v + np.ones(n)
v < n, v == v, n >= m, m != v, (m > 1) & (m < 5), ~(m > 2), (m > 1) + (m > 3), (m > 1) * 2.5
m.astype(np.uint8) * 100, m.astype(np.float32) * 0.1, m.astype(np.uint8) < -n, m.astype(np.int8) + m.astype(np.uint8)
m.astype(np.uint8) + 100 * n
m ** (n - 2)
alias = v; v += 1; v *= [1, 2, n]; v /= 2; m -= n; m //= 2; m += m[0]; (alias, m, alias is v, v is v.copy())
v[1:] += v[:-1]; c[0, :, :3] += c[0, :, :3].T; np.add(v, 1, out=v); (v, c)
bool(np.arange(1, n + 1))
items = [1, 2, 3]; items += v; (items, ~(v[0] > n), (v[0] > 1) + (v[2] > 1), [0] * m[0, 2], v == None)
np.sqrt(m), np.exp(v), np.log(m), np.sin(n), np.arctan2(v, n), np.hypot(n, 4), np.tanh([n, 1]), np.cos(np.float32(n))
np.floor(-v), np.ceil(v), np.rint(v), np.trunc(-v), np.sign(m - n), np.abs(-n), np.square(m), np.fmod(m - 3, 2)
np.maximum(v, n), np.minimum(m, np.nan), np.fmax(v, np.nan), np.isnan(v / n * 0), np.isfinite(v / n), np.radians(v)
np.logical_and(m, n), np.logical_not(m), np.power(2, n), np.mod(-n, 3), np.log1p(1 if n else 0.5), np.heaviside(m - n, 0.5)
np.where(m > n, m, 0.5), np.where([True, False], 1, n), np.clip(v, 1, n), m.clip(max=n), np.clip(n, 1.5, 2), np.clip(m, v, 4)
np.round(v / 3, n), np.round(m * 17, -1), v.round(), np.isclose(v, v + 1e-5 * n), np.allclose(m, m), np.array_equal(m, m * n)
m @ v, v @ m.T, m @ m.T, v @ v, np.dot(v, [1, 2, n]), m.dot(2), c @ c[0].T, np.dot(m, c), np.outer(v, m), np.trace(m)
v @ np.ones(n)
np.linalg.norm(v), np.linalg.norm(m, axis=1), np.linalg.norm((n, 4)), np.linalg.norm(v, n), np.linalg.norm(v, np.inf)
"""

REDUCTIONS = """
m.sum(), m.sum(0), np.sum(c, axis=(0, -1)), np.sum(m, 1, keepdims=True), np.sum([n, 2]), (m > n).sum(), np.prod(v), v.sum(0)
c.sum(axis=n)
np.mean([v, v * n], axis=0), m.mean(), np.mean([n, 2.5]), v.std(), m.var(axis=1, ddof=1), np.mean(v[:n]), m.astype(np.uint8).sum()
m.min(), m.max(0), np.argmin(v), m.argmax(1), np.ptp(v), np.max([n, np.nan]), np.argmax([n, np.nan, 9]), np.max((n, 2))
v[:n].max()
m.any(), (m > n).all(1), np.count_nonzero(m > n), np.count_nonzero(m, axis=0), np.cumsum(m), m.cumsum(1), np.cumprod(v)
np.median(v), np.median(m, axis=0), np.median(v[:n]), np.average(v, weights=[1, 2, n]), np.average(m, 1, v), np.diff(m), np.diff(v, n)
np.sort(v), np.argsort(v), np.sort(-m, axis=0), np.argsort(-c, 1), np.sort([np.nan, n, 1]), np.sort(-c, None)
v.sort(); m[:, ::-1].sort(); (v, m)
np.searchsorted([1, 2, 2, 3], n), np.searchsorted(m[0], v, side="right"), np.digitize(v, [1, 3]), np.digitize(n, [3, 1])
np.bincount(m.ravel() % 3), np.bincount([n, 1, 1], v, 5), np.unique(m % 3), np.unique([n, 1, 1], True, True, True)
np.isin(m, [n, 4]), np.interp(n / 2, [0, 1, 2], v), np.interp(v, [1, 3], [n, 5], left=-1)
"""

SHAPES = """
c.reshape(n, -1)
m.reshape((3, 2)), m.T.reshape(-1), m.T.ravel(), c.transpose(1, 2, 0), c.swapaxes(0, -1), np.expand_dims(m, 1), np.flip(m), m[:1].squeeze(0)
np.concatenate([v, m[0], [n]]), np.concatenate((m, m), axis=1), np.stack([v] * (n + 1), 1), np.append(v, n)
np.vstack((m, v)), np.hstack([v, n]), np.column_stack((v, v)), np.concatenate([m[:, :n], m])
np.roll(v, n), np.roll(m, -n), np.roll(m, (1, n), (0, 1)), np.repeat(v, n), np.repeat(m, [1, n], axis=0), np.tile(v, (2, n))
np.diag(v, n - 1), np.diag(m), m.diagonal(1), np.broadcast_to(v, (n, 3)), np.unravel_index(n, m.shape), np.atleast_2d(v)
"""

CONSTANTS = """
TABLE[n % 2, 1], TABLE.sum(axis=0), TABLE.T[n % 2], TABLE * n, len(TABLE), TABLE.dtype
[(row["age"], row.weight, row["name"] == "bo") for row in PEOPLE], PEOPLE["age"] + n, len(PEOPLE), PEOPLE[n % 2]["home"]
PEOPLE[PEOPLE["age"] > 10 * n]["weight"], PEOPLE[1:]["age"], [(age, weight) for age, weight, _, _ in PEOPLE]
made = np.zeros(3, PAIR); made[0] = (n, 1.5); made[1]["y"] = 2; made[2] = made[0]; made["x"] += 1; (made.copy()["x"], made[1:]["y"])
held = [v, v * 2, np.zeros(n), TABLE[0] * 1.0]; held[0] += 1; (held, v)
"""


@pytest.mark.slow
@pytest.mark.parametrize("table", ["CREATION", "INDEXING", "OPERATORS", "REDUCTIONS", "SHAPES", "CONSTANTS"])
def test_agrees_with_numpy(table):
    assert_lines_agree(globals()[table])


DRAWN = {}
MATRIX, BYTES = np.zeros((0, 0)), np.zeros((0, 0), np.int8)


def drawn(name):
    return DRAWN[name].copy()


def arithmetic():
    x, y = in_interpreter(drawn, MATRIX, "x"), in_interpreter(drawn, BYTES, "y")
    return (
        x // y,
        x % y,
        y // y[::-1],
        y % y[::-1],
        y * y,
        y << y,
        np.maximum(x, y),
        x < y,
        np.sort(x),
        x.argsort(0, "stable"),
    )


def reshaping():
    y, (start, stop, step, rows) = in_interpreter(drawn, BYTES, "y"), in_interpreter(drawn, (0, 0, 0, 0), "numbers")
    y[:, start:stop] += y[::-1, start:stop]
    y[start:stop:step].T.reshape(rows, -1, 1)[0] = 99
    return y


@pytest.mark.parametrize("function", [arithmetic, reshaping])
def test_agrees_on_drawn_arrays(function):
    compiled, bound = Compiled(function), st.integers(-5, 5)

    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(
        arrays.mutually_broadcastable_shapes(num_shapes=2, min_dims=2, max_dims=2, min_side=0, max_side=4), st.data()
    )
    def check(shapes, data):
        DRAWN["x"] = data.draw(arrays.arrays(float, shapes.input_shapes[0]))
        DRAWN["y"] = data.draw(arrays.arrays(np.int8, shapes.input_shapes[1]))
        DRAWN["numbers"] = np.array(data.draw(st.tuples(bound, bound, bound, st.integers(1, 4))))
        assert_equal(result_of(compiled), result_of(function))

    check()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("m += 0.5; m", "holds int64, so it cannot take a result of float64"),
        ("v[v]", r"holds whole numbers or bools; use .astype\(int\)"),
        ("v[0.5]", "an index needs a whole number, not float"),
        ("v[0, 0]", "too many indices"),
        ("v[n > 1]", "does not take a bool as the index"),
        ("np.array(['a'])", "holds numbers, not str"),
        ("np.array([1, [2]])", "nested to different depths"),
        ("np.mean(x for x in v)", "not generator; make a list of it"),
        ("m.astype(np.float16)", "no float16; use float32"),
        ("np.sqrt(m.astype(np.uint8))", r"is a float16, with three digits; convert them first"),
        ("(m > n).round()", "float16"),
        ("np.spacing(m > n)", "float16"),
        ("(m.T * n).strides", "can differ from numpy's"),
        ("(m.T * n).flags.c_contiguous", "can differ from numpy's"),
        ("v & v", "bitwise_and does not take float64 and float64"),
        ("np.zeros(3, object)", "cannot make an array of object"),
        ("v.summ()", "did you mean 'sum'"),
        ("PEOPLE[0]['agee']", "did you mean 'age'"),
        ("np.squeeze(m)", "say which axis"),
    ],
)
def test_a_mistake_is_explained(line, message):
    with pytest.raises(ModelError, match=message):
        Compiled(function_of(line))


def test_a_constant_cannot_be_changed_through_a_view():
    with pytest.raises(TypeError, match="it is a constant") as raised:
        Compiled(function_of("row = TABLE[0]; row += 1; row"))(0)
    assert "row += 1" in line_of(raised.value)


def test_the_code_does_not_depend_on_a_constant_array():
    def text(table):
        program = Compiled(lambda n: table[n].sum()).program
        return program.lowered(*program._routines)[0]

    assert text(np.ones((2, 3))) == text(np.arange(35.0).reshape(5, 7))


def test_short_lived_arrays_are_collected():
    def walk(steps):
        position = np.zeros(2)
        for _ in range(steps):
            position = position + np.array([1, 0.5])
        return position

    compiled = Compiled(walk)
    compiled.state.limit_memory(2_000_000)
    assert compiled(200_000).tolist() == [200_000, 100_000]
