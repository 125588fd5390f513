"""Holds bit planes, lanes and tables to the rule as it is written."""

import itertools
import math
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

import henad
from henad.compiler.strategies.dataflow import Graph
from henad.kernels.grid.cell_tests import on_integers
from henad.kernels.grid.kernel import CompiledGrid
from henad.kernels.grid.strategies import BIT_PLANES, LANES
from henad.model.base import Build
from tests.model.grid_strategies.generated import applied, check, course


@pytest.mark.slow
def test_generated_rules_take_the_course_of_the_plain_rule(tmp_path):
    used = [strategy for seed in range(1, 13) for strategy in check(seed, tmp_path)]
    assert used.count(BIT_PLANES) >= 6
    assert used.count(LANES) >= 3


def model_with(directory, step, declarations="", first="int(rng.random() < 0.3)"):
    (path := directory / "rule.py").write_text(f"""import math
import henad
class Rule(henad.GridModel):
    id = "rule"
    p = henad.Float(0.3)
    stats = {{"Ones": henad.count(1)}}
    {declarations}
    def init(self, rng):
        return {first}
    def step(self, cell, neighbours, rng, grid, x, y):
{textwrap.indent(step, "        ")}
""")
    return henad.load_models(path)["rule"]


def assert_same_course(model, moves, **options):
    params = {"grid_width": 70, "grid_height": 67}
    plain = course(model, params, moves, seed=1, strategies=False, **options)
    assert course(model, params, moves, seed=1, **options) == plain
    return plain


@pytest.mark.parametrize(
    "counting",
    [
        "alive = len([other for other in neighbours if other])",
        "alive = 0\nfor index in range(len(neighbours)):\n    if neighbours[index] == 1:\n        alive += 1",
        "tally = [0, 0]\nfor other in neighbours:\n    tally[other] += 1\nalive = 8 - tally[0]",
    ],
)
def test_wording_does_not_matter(tmp_path, counting):
    model = model_with(tmp_path, f"{counting}\nreturn alive in (2, 3) if cell else alive == 3")
    assert applied(model) == {BIT_PLANES: ""}
    assert_same_course(model, [5, "view"])


def test_an_error_comes_at_its_tick_with_its_line(tmp_path):
    model = model_with(
        tmp_path, "if sum(neighbours) == 8:\n    raise ValueError('crowded')\nreturn cell or rng.chance(0.02)"
    )
    assert applied(model)[BIT_PLANES] == ""
    error = assert_same_course(model, [1] * 30)[-1]
    assert "crowded (rule.py:12)" in error


def test_a_live_edit_wakes_a_grid_that_has_settled(tmp_path):
    model = model_with(tmp_path, "return 1 if self.p > 0.5 and any(neighbours) else cell")
    settled, woken = assert_same_course(model, [5, ("p", 0.9), 5])
    assert settled != woken


def test_costly_functions_of_small_integers_are_read_from_a_table(tmp_path):
    step = "return cell + math.exp(-sum(other > 0.5 for other in neighbours) / self.p)"
    model = model_with(tmp_path, step, "cell = float")
    assert applied(model)[LANES] == ""
    assert_same_course(model, [2, ("p", 7.0), 2, "view", ("p", 0.0), 1])


@pytest.mark.parametrize(
    ("cell", "margin"),
    [
        ("grid[(y - 1) % grid.height, (x + 3) % self.grid_width]", 3),
        ("grid[y - 1, x - 2]", 2),
        ("(grid[y, x + 1] if x + 1 < grid.width else 0)", 1),
        ("grid[y, (x + rng.randrange(3)) % grid.width]", 0),
        ("grid[0, 0]", 0),
    ],
)
def test_cells_that_are_read_through_the_grid_are_in_lanes(tmp_path, cell, margin):
    model = model_with(tmp_path, f"return cell ^ {cell} ^ (x == y)")
    assert applied(model) == {BIT_PLANES: "the rule reads cells through `grid`", LANES: ""}
    assert CompiledGrid.of(model, Build()).world.step_rule.in_lanes.margin == margin
    assert_same_course(model, [5, "view"])


@pytest.mark.parametrize("divisor", [3, -7, 2**22 - 1, 2**40])
def test_lanes_divide_as_python_does(tmp_path, divisor):
    step = "return cell // self.k + cell % self.k * 5 - (x - 30) * 65521 % (y - 70) + x * 2**40 // (y + 1) % 1000"
    declarations = "cell = int; k = henad.Int(3)"
    model = model_with(tmp_path, step, declarations, first="rng.randint(-(2**31), 2**31 - 1) >> rng.randrange(32)")
    assert applied(model)[LANES] == ""
    assert_same_course(model, [("k", divisor), 1, "view", 1, "view"])


@pytest.mark.parametrize(
    ("step", "obstacle"),
    [
        ("return rng.poisson(self.p) > 1", "turns of a loop"),
        ("return rng.normal() > 1", "log is taken of"),
    ],
)
def test_an_obstacle_is_named(tmp_path, step, obstacle):
    model = model_with(tmp_path, step)
    assert all(obstacle in cause for cause in applied(model).values())
    assert_same_course(model, [2, "view"])


def value_of(graph, node, inputs):
    """None where the graph leaves it to the machine."""
    (result,) = graph.substituted([node], {each: graph.constant(value, each.scalar) for each, value in inputs.items()})
    return result.detail if result.is_constant else None


words = st.integers(-(2**63), 2**63 - 1)
near_the_draw = st.sampled_from([-1, 0, 1])


@given(
    st.sampled_from(["flt", "fle", "fgt", "fge"]), words, near_the_draw, st.sampled_from([None, 0.0, 1.0, -2.0, 3.0])
)
def test_a_draw_passes_its_integer_limit_just_when_it_passes_the_float(name, word, ulps, other):
    graph = Graph()
    state, limit = graph.input("key"), graph.op("data", "f64", detail="limit")
    test = graph(name, graph("fmul", graph.op("sitofp", "f64", graph("lshr", state, 11)), 2.0**-53), limit)
    draw = (word % 2**64 >> 11) * 2.0**-53
    inputs = {state: word, limit: math.nextafter(draw, draw + ulps) if other is None else other}
    assert on_integers(graph, test) is not test
    assert value_of(graph, on_integers(graph, test), inputs) == value_of(graph, test, inputs) is not None


OPERATIONS = "add sub mul and or xor smin smax sdiv srem udiv urem shl lshr ashr lt ge eq ne ult uge".split()  # noqa: SIM905
ends = st.sampled_from([-(2**63), -(2**31), -300, -1, 0, 1, 2, 7, 255, 2**32, 2**63 - 1]) | st.integers(-9, 70)
ranges = st.tuples(ends, ends).map(sorted).map(tuple)


@given(st.sampled_from(OPERATIONS), ranges, ranges)
def test_a_result_keeps_to_its_range(name, left, right):
    graph = Graph()
    one, other = graph.input("one", "i64", left), graph.input("other", "i64", right)
    node = graph(name, one, other)
    for first, second in itertools.product(*((low, (low + high) // 2, high) for low, high in (left, right))):
        exact = graph(name, first, second)
        assert not exact.is_constant or node.range[0] <= exact.detail <= node.range[1]
