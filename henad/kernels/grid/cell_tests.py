"""The tests that a cell on bit planes makes, such as `rng.random() < chance`, as loops over lists of cells."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from henad.compiler import ir
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.compiler.strategies.tables import COSTLY, Table, uniform_parts
from henad.compiler.strategies.vector_loops import Turns, generate
from henad.kernels.grid.rule_graph import LONGEST_SIDE, RuleGraph

LANES = 64  # several registers' worth, to hide the latency of the multiplications
_MOST_TESTS = 64
_MIRRORED = {"flt": "fgt", "fle": "fge", "fgt": "flt", "fge": "fle"}


class TestGroup(NamedTuple):
    """Tests that differ only in values from the table, and so share a function.

    Attributes:
        run: Takes the addresses of the cells' rows, of their bits and of the answers, which are a bit each; the number
            of cells; the tile's `y` and `x`; the width, the key and the test's first entry in the table.
        first: The number of its first test in the stage.
        entries: How many each test has.
    """

    run: ir.Function
    first: int
    stop: int
    first_entry: int
    entries: int
    draws: bool


class CellTests:
    def __init__(self, rule: RuleGraph, table: Table) -> None:
        self._rule, self._graph, self._table = rule, rule.graph, table
        self.first_entry = rule.graph.input("first entry")
        self._functions: dict[Node, ir.Function] = {}

    def forms(self, tests: Iterable[Node]) -> dict[Node, dict[Node, list[Node]]]:
        """The tests of each form, with the entries that it reads for them from `first_entry` on."""
        forms: dict[Node, dict[Node, list[Node]]] = {}
        for test in tests:
            form, values = self._form_of(on_integers(self._graph, test))
            forms.setdefault(form, {})[test] = values
        return forms

    def grouped(self, tests: Iterable[Node]) -> tuple[tuple[TestGroup, ...], list[Node]]:
        """The groups, and the tests in the order of their numbers."""
        groups, numbered = [], list[Node]()
        for form, members in self.forms(tests).items():
            if form not in self._functions:
                self._functions[form] = self._function(form)
            values = [value for each in members.values() for value in each]
            first, first_entry = len(numbered), self._table.add(values)
            numbered += members
            entries, draws = len(values) // len(members), "key" in form.inputs
            groups.append(TestGroup(self._functions[form], first, len(numbered), first_entry, entries, draws))
        if len(numbered) > _MOST_TESTS:
            raise Obstacle("the rule makes too many different tests of its draws or its place")
        return tuple(groups), numbered

    def _form_of(self, test: Node) -> tuple[Node, list[Node]]:
        """The test with entries of the table in place of its uniform parts, and those."""
        graph, values = self._graph, list[Node]()
        for part in ordered([test], lambda part: part.inputs):
            if part.name in COSTLY and part.inputs:
                raise Obstacle(f"{part.detail or 'the remainder'} is taken of a draw or of the cell's place")

        def entry(value: Node) -> Node:
            values.append(value)
            like = value if "key" not in test.inputs else graph.input("any", value.scalar)
            return self._table.entry(graph("add", self.first_entry, len(values) - 1), like)

        def with_entries(node: Node) -> Node:
            """A constant that a draw is compared with counts too, so that tests of different chances share a form."""
            if not node.inputs:
                return entry(node)
            if node.scalar == "bool":
                return graph.remade(node, list(map(with_entries, node.operands)))
            return graph.substituted([node], {part: entry(part) for part in uniform_parts([node])})[0]

        return with_entries(test), values

    def _function(self, form: Node) -> ir.Function:
        graph, rule, counter = self._graph, self._rule, self._graph.input("listed")
        rows, bits, answers, count = map(graph.input, ("rows of cells", "bits of cells", "answers", "count"))
        top, left, width = (graph.input(name, "i64", (0, LONGEST_SIDE)) for name in ("top", "left", "width"))
        down, across = (
            graph.op("zext", "i64", graph.op("items", "i8", graph("add", start, counter), detail=LANES))
            for start in (rows, bits)
        )
        corner = graph("add", graph("mul", top, width), left)
        narrow_width = graph("and", width, 2**32 - 1)  # which makes the multiplication a cheap one
        places = {
            rule.y: graph("add", down, top),
            rule.x: graph("add", across, left),
            rule.item: graph("add", graph("add", graph("mul", down, narrow_width), across), corner),
        }
        (passes,) = graph.substituted([form], places)
        store = graph("add", answers, graph("lshr", counter, 3)), graph.op("as_bits", "i64", passes, detail=1)
        parameters = [rows, bits, answers, count, top, left, width, rule.key, self.first_entry]
        return generate(graph, "test cells", parameters, [store], turns=Turns(counter, count, LANES))


def on_integers(graph: Graph, test: Node, *, shifts_edge: bool = True) -> Node:
    """A uniform draw is an integer times a power of two, so its limit can be scaled once, in place of each draw.

    That it `shifts_edge` spares each draw a shift, and takes a second entry in the table.
    """
    if test.name not in _MIRRORED:
        return test
    name, (draw, limit) = test.name, test.operands
    if not draw.inputs:
        name, draw, limit = _MIRRORED[name], limit, draw
    scale = 1.0
    while draw.name == "fpext" or (draw.name == "fmul" and _is_power_of_two(draw.operands[1]) and scale > 2.0**-60):
        scale, draw = scale * (draw.operands[1].detail if draw.name == "fmul" else 1), draw.operands[0]
    if limit.inputs or draw.name != "sitofp":
        return test
    (whole,) = draw.operands
    if not 0 <= whole.range[0] <= whole.range[1] < 2 ** (53 if draw.scalar == "f64" else 24):
        return test
    scaled = graph("fmul", limit if limit.scalar == "f64" else graph.op("fpext", "f64", limit), 1 / scale)
    edge = graph("ceil", scaled) if name in ("flt", "fge") else graph("fadd", graph("floor", scaled), 1)
    is_below, end = name in ("flt", "fle"), graph.constant(whole.range[1] + 1, "f64")
    edge = graph.select(graph("feq", edge, edge), edge, graph.constant(0, "f64") if is_below else end)
    edge = graph.select(graph("flt", edge, end), edge, end)
    edge = graph.select(graph("fgt", edge, 0), edge, graph.constant(0, "f64"))
    return _below(graph, whole, graph.op("fptoui", "i64", edge), is_below, shifts_edge)


def _below(graph: Graph, whole: Node, edge: Node, is_below: bool, shifts_edge: bool) -> Node:
    """Where `whole` is the top bits of a word, it is the edge that is shifted."""
    word, shift = whole, 0
    while word.range[0] >= 0:
        if word.name in ("lshr", "ashr") and word.operands[1].is_constant:
            shift += word.operands[1].detail
        elif word.name not in ("trunc", "sext", "zext") or word.operands[0].range != word.range:
            break
        word = word.operands[0]
    if word.scalar != "i64" or not (shifts_edge and 0 < shift < 64):
        word, shift = whole if whole.scalar == "i64" else graph.op("sext", "i64", whole), 0
    is_past_all = graph("ne", graph("lshr", edge, 64 - shift), 0) if shift else graph.false
    below = graph("or", graph("ult", word, graph("shl", edge, shift)), is_past_all)
    return below if is_below else graph.inverse(below)


def _is_power_of_two(node: Node) -> bool:
    """And one by which no draw can overflow or lose bits."""
    return node.is_constant and 2.0**-60 <= node.detail <= 1 and math.frexp(node.detail)[0] == 0.5
