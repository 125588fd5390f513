"""An automaton as the functions that `bit_tiles.wgsl` steps a word of 32 cells with."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from henad.compiler.backends.wgsl.formulas import Formulas, wgsl_input
from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.compiler.strategies.diagrams import child, parts_of
from henad.kernels.gpu.grid_rules.dataflow import GIVE_UP, GridDataflow
from henad.kernels.grid.automaton import GIVES_UP, Automaton, Choice
from henad.kernels.grid.cell_tests import CellTests
from henad.kernels.grid.circuits import Bits, Lookup, any_of, follow

PLANE_NAMES = "xyzw"
EACH_BIT = "for (var left = {}; left != 0u; left &= left - 1u)"
ENTER_BIT = "let bit = firstTrailingBit(left); enter_bit(word, bit);"
ENTER_BIT_FUNCTION = """
var<private> cell_x: u32;
var<private> cell_y: u32;
var<private> grid_cell_number: u32;
fn enter_bit(word: Word, bit: u32) {
    cell_x = min(word.x + bit, word.x + bit - word.width);
    cell_y = word.y;
    grid_cell_number = word.row_start + cell_x;
}
"""


class _Rows:
    """What `Lookup` reads. Each function of one row is worked out once, as a member of that row's `Sums`."""

    def __init__(self, graph: Graph, planes: int) -> None:
        self._graph, self._names, self.inside = graph, PLANE_NAMES[:planes], wgsl_input(graph, "word.inside")
        self.sums: list[Node] = []

    def in_row(self, across: int) -> Bits:
        return [wgsl_input(self._graph, f"{('middle', 'east', 'west')[across]}.{name}") for name in self._names]

    def code(self, down: int, across: int) -> Bits:
        if down == across == 0:
            return [wgsl_input(self._graph, f"cells.{name}") for name in self._names]
        return [self.raised(bit, 1 - down) for bit in self.in_row(across)]

    def raised(self, words: Node, rows: int) -> Node:
        """`words` is a function of the row below."""
        if words.is_constant:
            return words
        (words,) = self._graph.substituted([words], {self._sum(n, 0): each for n, each in enumerate(self.sums)})
        self.sums += [words] * (words not in self.sums)
        return self._sum(self.sums.index(words), rows)

    def _sum(self, number: int, rows: int) -> Node:
        return wgsl_input(self._graph, f"{('below', 'here', 'above')[rows]}.s{number}")


class WordCircuit:
    """Attributes:
    seen: A bit for each plane that neighbours read.
    loops: How many it has over the cells that make a test.
    """

    def __init__(self, dataflow: GridDataflow, automaton: Automaton, planes: int) -> None:
        graph = self._graph = dataflow.graph
        self._dataflow, self._planes, self._body, self.loops = dataflow, range(planes), Formulas(dataflow.graph), 0
        self._codes = {state: code for code, state in enumerate(automaton.states)}
        self._tests, self._uniform_tests = CellTests(dataflow.step, dataflow.table), list[Node]()
        own_diagrams = (child(automaton.diagram, 0, code) for code in self._codes.values())
        self._of_whole_states = {diagram for diagram in own_diagrams if isinstance(diagram, Choice)}
        rows, body = _Rows(graph, planes), self._body
        lookup = Lookup(graph, rows, automaton, dataflow.step.offsets)

        settled = [lookup.cells(lambda leaf: self._codes.get(leaf, 0) >> plane & 1) for plane in self._planes]  # noqa: B023
        body.lines.append(f"var next = {self._cells(settled)};")
        self._give_up_at(lookup.cells(lambda leaf: leaf is GIVES_UP))
        choices = [leaf for leaf in parts_of(automaton.diagram) if isinstance(leaf, Choice)]
        reached = [(leaf, lookup.cells(lambda other: other is leaf)) for leaf in choices]  # noqa: B023
        self._add_stages(reached, lookup.cells(lambda leaf: isinstance(leaf, Choice)))
        body.lines.append("return next;")
        arguments = "cells: Cells, above: Sums, here: Sums, below: Sums, word: Word, tick: u64, key: u64"
        stepped = body.function(f"stepped({arguments}) -> Cells")

        used = {number: node for number, node in enumerate(rows.sums) if f".s{number};" in stepped}
        read = {node.detail[-1] for node in ordered(used.values()) if node.name == "input"}
        self.seen = sum(1 << PLANE_NAMES.index(name) for name in read)
        row_sums = self._row_sums(used or {0: graph.constant(0)})
        self.functions = [ENTER_BIT_FUNCTION, self._begin_tick(automaton.assumptions), *row_sums, stepped]

    def _begin_tick(self, assumptions: Sequence[Node]) -> str:
        """It sets a bit of `answers` for each test that all cells answer alike."""
        graph, body, dataflow = self._graph, Formulas(self._graph), self._dataflow
        body.lines.append("later_ticks = u32(tick - call.tick);")
        if assumptions:
            (is_sound,) = dataflow.table.looked_up([graph.all_of(assumptions)])
            body.lines.append(f"if !{body.text(is_sound)} {{ {GIVE_UP} }}")
        tests = enumerate(dataflow.prepared(self._uniform_tests))
        bits = [graph.select(test, graph.constant(1 << number % 32), graph.constant(0)) for number, test in tests]
        words = dataflow.table.looked_up([any_of(graph, bits[first : first + 32]) for first in range(0, len(bits), 32)])
        for number, word in enumerate(words):
            body.lines.append(f"answers[{number}] = {body.low_text(word)};")
        return f"var<private> answers: array<u32, {len(words) + 1}>;\n" + body.function("begin_tick(tick: u64)")

    def _row_sums(self, sums: Mapping[int, Node]) -> tuple[str, str]:
        body = Formulas(self._graph)
        body.lines.append(f"return Sums({', '.join(map(body.low_text, sums.values()))});")
        members = ", ".join(f"s{number}: u32" for number in sums)
        return f"struct Sums {{ {members} }}", body.function(
            "row_sums(west: Cells, middle: Cells, east: Cells) -> Sums"
        )

    def _cells(self, planes: Sequence[Node]) -> str:
        return f"Cells({', '.join([*map(self._body.low_text, planes), *['0u'] * (4 - len(planes))])})"

    def _give_up_at(self, cells: Node) -> None:
        if cells is not self._graph.constant(0):
            self._body.lines.append(f"if ({self._body.low_text(cells)} & word.kept) != 0u {{ {GIVE_UP} }}")

    def _add_stages(self, reached: Sequence[tuple[Any, Node]], unsettled: Node) -> None:
        """Each lies inside the one before, so that a word without cells that draw skips them all."""
        graph, body = self._graph, self._body
        with contextlib.ExitStack() as stages:
            if reached:
                stages.enter_context(body.block(f"if {body.low_text(unsettled)} != 0u"))
            while waiting := self._settle(reached):
                if self.loops:
                    stages.enter_context(body.block(f"if {body.low_text(any_of(graph, [*waiting.values()]))} != 0u"))
                passed, reached = self._add_tests(waiting), []
                for choice, mask in waiting.items():
                    reached += [(choice.yes, graph("and", mask, passed)), (choice.no, graph.without(mask, passed))]

    def _settle(self, reached: Sequence[tuple[Any, Node]]) -> dict[Choice, Node]:
        """Gives the cells that have a test to make."""
        graph, cells = self._graph, dict[Any, Node]()
        for outcome, mask in reached:
            follow(graph, outcome, mask, cells, self._uniform_word)
        planes = [
            any_of(graph, [mask for state, mask in cells.items() if self._codes.get(state, 0) >> plane & 1])
            for plane in self._planes
        ]
        if any(plane is not graph.constant(0) for plane in planes):
            self._body.lines.append(f"next |= {self._cells(planes)};")
        self._give_up_at(cells.get(GIVES_UP, graph.constant(0)))
        return {outcome: mask for outcome, mask in cells.items() if isinstance(outcome, Choice)}

    def _uniform_word(self, test: Node) -> Node | None:
        if test.inputs - {"tick"}:
            return None
        self._uniform_tests += [test] * (test not in self._uniform_tests)
        word, bit = divmod(self._uniform_tests.index(test), 32)
        return wgsl_input(self._graph, f"bitcast<u32>(bitcast<i32>(answers[{word}] << {31 - bit}u) >> 31u)")

    def _add_tests(self, waiting: Mapping[Choice, Node]) -> Node:
        """Gives the cells that pass.

        Tests of one form share a loop. Those that all cells of a state make are usually most of the draws, and are kept
        apart from the many that depend on the neighbours.
        """
        graph, passed, turned = self._graph, f"passed_{self.loops}", []
        self._body.lines.append(f"var {passed} = 0u;")
        for is_apart in (True, False):
            choices = [choice for choice in waiting if (choice in self._of_whole_states) == is_apart]
            masks = defaultdict[Node, list[Node]](list)
            for choice, test in zip(choices, self._dataflow.prepared([each.test for each in choices]), strict=True):
                masks[graph.inverted(test) or test].append(waiting[choice])
                turned += [waiting[choice]] * bool(graph.inverted(test))
            for form, members in self._tests.forms(masks).items():
                entries = [entry for each in members.values() for entry in each]
                self._add_loop(form, [any_of(graph, masks[test]) for test in members], entries, passed)
        return graph("xor", wgsl_input(graph, passed), any_of(graph, turned))

    def _add_loop(self, form: Node, masks: Sequence[Node], entries: Sequence[Node], passed: str) -> None:
        """Each cell finds its own entries by the number of the mask that it is in."""
        graph, body, number = self._graph, self._body, self._graph.constant(0)
        for bit in range((len(masks) - 1).bit_length()):
            word = body.low_text(any_of(graph, [mask for place, mask in enumerate(masks) if place >> bit & 1]))
            is_set = graph("ne", wgsl_input(graph, f"{word} & (1u << bit)"), 0)
            number = graph("or", number, graph.select(is_set, graph.constant(1 << bit), graph.constant(0)))
        first = graph.item(graph.constant(self._dataflow.table.add(entries)), number, len(entries) // len(masks))
        (passes,) = self._dataflow.placed(graph.substituted([form], {self._tests.first_entry: first}))
        with body.block(EACH_BIT.format(body.low_text(any_of(graph, masks)))):
            body.lines.append(ENTER_BIT)
            body.lines.append(f"{passed} |= u32({body.text(passes)}) << bit;")
        self.loops += 1
