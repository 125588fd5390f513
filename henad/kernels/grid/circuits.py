"""An automaton as bitwise operations on planes, which step 64 cells with each word.

A tile goes through stages. The first counts the neighbours and settles most cells. Each stage leaves a mask for every
test that some cells have to make, and the next takes the cells' answers from one plane of outcomes.
"""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from henad.compiler import ir
from henad.compiler.backends import native
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.compiler.strategies.diagrams import Branch, child, parts_of
from henad.compiler.strategies.tables import Table
from henad.compiler.strategies.vector_loops import Store, Turns, generate
from henad.kernels.grid.automaton import GIVES_UP, Automaton, Choice, State
from henad.kernels.grid.cell_tests import CellTests, TestGroup
from henad.kernels.grid.cells import CellField
from henad.kernels.grid.plane_codes import (
    FIRST_MASK,
    LANES,
    OCCUPANCY,
    OUTCOMES,
    SLOT_WORDS,
    PlaneCodes,
    planes_for,
)
from henad.kernels.grid.rule_graph import RuleGraph

_MOST_NODES, _MOST_CLASSES = 1200, 4
Bits = Sequence[Node]  # of a number for each cell, the lowest first


class Stage(NamedTuple):
    run: ir.Function
    tests: tuple[TestGroup, ...]


class Circuit(PlaneCodes):
    def __init__(self, rule: RuleGraph, automaton: Automaton, table: Table) -> None:
        planes = planes_for(len(automaton.states))
        self.packer = _packer(rule.graph, rule.world.format.fields, tuple(automaton.states), planes)
        builder = _Stages(rule, automaton, table, planes)
        self.stages, self.scratch_words = tuple(builder.stages), SLOT_WORDS * builder.slots
        super().__init__(automaton.states, has_tests=len(self.stages) > 1)


def _packer(graph: Graph, fields: Sequence[CellField], states: Sequence[State], planes: int) -> ir.Function:
    """Fills a tile from the cells, and gives 1 if one is in none of the states. It reads whole words' worth."""
    row, names = graph.input("row"), ("place", "row length", "rows", "inside", "here", "plane_bytes")
    place, row_length, rows, inside, here, plane_bytes = parameters = list(map(graph.input, names))
    start = graph("add", place, graph("mul", row, row_length))
    addresses = (graph.item(graph.state_word(field.now.word), start, field.dtype.itemsize) for field in fields)
    cell = [graph.op("items", field.scalar, at, detail=64) for field, at in zip(fields, addresses, strict=True)]
    matches = [graph.all_of(graph("eq", *both) for both in zip(cell, state, strict=True)) for state in states]
    words = [graph("and", graph.op("as_bits", "i64", match, detail=1), inside) for match in matches]
    stores = [
        (
            graph.item(graph("add", here, graph("mul", plane_bytes, plane)), row, 8),
            any_of(graph, [word for code, word in enumerate(words) if code >> plane & 1]),
        )
        for plane in range(planes)
    ]
    return generate(
        graph, "pack", parameters, stores, [graph.without(inside, any_of(graph, words))], Turns(row, rows, 1)
    )


def any_of(graph: Graph, masks: Sequence[Node]) -> Node:
    return functools.reduce(functools.partial(graph, "or"), masks, graph.constant(0))


def _mux(graph: Graph, bit: Node, one: Node, zero: Node) -> Node:
    if one is zero:
        return one
    if graph.constant(-1) in (one, zero):
        return graph("or", bit, zero) if one.is_constant and one.detail else graph("or", graph.inverse(bit), one)
    return graph("or", graph("and", bit, one), graph.without(zero, bit))


def _chosen(graph: Graph, bits: Bits, options: Mapping[int, Node]) -> Node:
    """The option for each cell's number. Numbers without one never occur."""
    if len(set(options.values())) == 1:
        return next(iter(options.values()))
    even, odd = ({number >> 1: node for number, node in options.items() if number & 1 == bit} for bit in (0, 1))
    if all(even[number] is odd[number] for number in even.keys() & odd.keys()):
        return _chosen(graph, bits[1:], even | odd)
    return _mux(graph, bits[0], _chosen(graph, bits[1:], odd), _chosen(graph, bits[1:], even))


def _added(graph: Graph, first: Node, second: Node, third: Node | None = None) -> tuple[Node, Node]:
    odd, both = graph("xor", first, second), graph("and", first, second)
    if third is None:
        return odd, both
    if native.cpu_has("avx512f") and min(first.lanes, second.lanes, third.lanes) > 1:
        return graph("xor", odd, third), graph("majority", first, second, third)
    return graph("xor", odd, third), graph("or", both, graph("and", odd, third))


def _total(graph: Graph, numbers: Sequence[Bits]) -> Bits:
    """By full adders."""
    columns = [[bit for bit in column if bit] for column in itertools.zip_longest(*numbers)]
    for weight, column in enumerate(columns):  # which grows
        while len(column) > 1:
            if weight + 1 == len(columns):
                columns.append([])
            ones, twos = _added(graph, *column[:3])
            column[:] = [*column[3:], ones]
            columns[weight + 1].append(twos)
    return [column[0] for column in columns]


def _is_symmetric(diagram: Any, levels: int, size: int) -> bool:
    """Whether it stays the same when a neighbour is swapped with the next, and so goes by counts alone."""
    layer, pairs = {diagram}, list(itertools.combinations(range(size), 2))
    for level in range(1, levels):
        for part in layer:
            rows = [child(part, level, value) for value in range(size)]
            if any(child(rows[a], level + 1, b) != child(rows[b], level + 1, a) for a, b in pairs):
                return False
        layer = {child(part, level, value) for part in layer for value in range(size)}
    return True


def _classes(diagram: Any, size: int) -> list[tuple[int, ...]]:
    """The sets of codes that it does not tell apart, the largest first."""
    branches, alike = [part for part in parts_of(diagram) if type(part) is Branch], dict[Any, list[int]]()
    for code in range(size):
        alike.setdefault(tuple(branch.children[code] for branch in branches), []).append(code)
    return sorted(map(tuple, alike.values()), key=lambda codes: -len(codes))


class _Tile:
    """The arguments of a stage, and what it reads of the planes. Addresses are those of the tile's first row."""

    def __init__(self, graph: Graph, planes: int) -> None:
        self._graph, self._planes, self.row = graph, range(planes), graph.input("row")
        names = "here", "west", "east", "next", "plane_bytes", "rows", "last_bit", "west_last_bit", "scratch"
        self.parameters = [graph.input(name, "i64", (0, 63) if "bit" in name else None) for name in names]
        self._here, self._west, self._east, self.next, self._plane_bytes, self.rows = self.parameters[:6]
        self._last_bit, self._west_last_bit, self._scratch = self.parameters[6:]
        rows = graph("add", graph.op("lane_numbers", "i64", detail=LANES), self.row)
        self.inside = graph("lshr", -1, graph("sub", 63, self._last_bit))
        # The last turn can run on into the padding, where only giving up would do harm.
        self.is_in_grid = graph("lt", rows, self.rows)

    def address(self, start: Node, plane: int, down: int = 0) -> Node:
        graph = self._graph
        return graph.item(
            graph("add", graph("add", start, graph("mul", self._plane_bytes, plane)), 8 * down), self.row, 8
        )

    def slot(self, number: int) -> Node:
        return self._graph.item(self._graph("add", self._scratch, 8 * SLOT_WORDS * number), self.row, 8)

    def occupancy(self, test: int) -> Node:
        """Of a word with a bit for each row in which some cell makes the test."""
        graph = self._graph
        return graph("add", graph.item(self._scratch, SLOT_WORDS * OCCUPANCY + test, 8), graph("lshr", self.row, 3))

    def words(self, address: Node) -> Node:
        return self._graph.op("items", "i64", address, detail=LANES)

    def code(self, down: int, across: int) -> Bits:
        """Of the cell at this offset from each."""
        return [self._shifted(plane, down, across) for plane in self._planes]

    def _shifted(self, plane: int, down: int, across: int) -> Node:
        graph, words = self._graph, self.words(self.address(self._here, plane, down))
        if not across:
            return words
        beside = self.words(self.address(self._west if across < 0 else self._east, plane, down))
        if across < 0:
            return graph("or", graph("shl", words, 1), graph("lshr", beside, self._west_last_bit))
        return graph("or", graph("lshr", words, 1), graph("shl", graph("and", beside, 1), self._last_bit))

    def raised(self, words: Node, rows: int) -> Node:
        """The same for the rows that lie this much higher, from the turn before."""
        graph, picks = self._graph, range(LANES - rows, 2 * LANES - rows)
        return graph.op("shuffle", "i64", graph.op("previous", "i64", words), words, detail=picks) if rows else words


class Words(Protocol):
    """The words of cells that step together, as `_Tile` describes them. `inside` has the bits that are cells."""

    inside: Node

    def code(self, down: int, across: int) -> Bits: ...

    def raised(self, words: Node, rows: int) -> Node: ...


class Lookup:
    """Finds the cells for which the automaton has an outcome of some kind."""

    def __init__(self, graph: Graph, tile: Words, automaton: Automaton, offsets: Sequence[tuple[int, int]]) -> None:
        self._graph, self._tile, self._offsets, self._size = graph, tile, offsets, len(automaton.states)
        self._diagrams = [child(automaton.diagram, 0, code) for code in range(self._size)]
        self._by_counts = {code: self._counted(code) for code in range(self._size)}

    def cells(self, is_wanted: Callable[[Any], Any]) -> Node:
        graph = self._graph

        @functools.cache
        def by_neighbours(diagram: Any) -> Node:
            if type(diagram) is not Branch:
                return graph.constant(-bool(is_wanted(diagram)))
            options = dict(enumerate(map(by_neighbours, diagram.children)))
            return _chosen(graph, self._tile.code(*self._offsets[diagram.level]), options)

        def by_counts(counts: Sequence[Bits], outcomes: Any) -> Node:
            if not counts:
                return by_neighbours(outcomes)
            return _chosen(graph, counts[0], {count: by_counts(counts[1:], rest) for count, rest in outcomes.items()})

        options = {code: by_counts(*self._by_counts[code]) for code in range(self._size)}
        return graph("and", _chosen(graph, self._tile.code(0, 0), options), self._tile.inside)

    def _counted(self, code: int) -> tuple[list[Bits], Any]:
        """What to count for a cell with this code, and its outcomes in dicts nested by those counts."""
        diagram, neighbours = self._diagrams[code], len(self._offsets) - 1
        others, *classes = _classes(diagram, self._size)
        if len(classes) >= _MOST_CLASSES or not _is_symmetric(diagram, neighbours, self._size):
            return [], diagram

        def outcomes(placed: tuple[int, ...], left: Sequence[tuple[int, ...]]) -> Any:
            if not left:
                arrangement = enumerate(placed + others[:1] * (neighbours - len(placed)), 1)
                return functools.reduce(lambda part, step: child(part, *step), arrangement, diagram)
            counts = range(neighbours - len(placed) + 1)
            return {n + (code in left[0]): outcomes(placed + left[0][:1] * n, left[1:]) for n in counts}

        return list(map(self._count, classes)), outcomes((), classes)

    def _count(self, codes: tuple[int, ...]) -> Bits:
        """It includes the cell itself, so that the three rows of a square neighbourhood share their sums."""
        graph, tile, rows = self._graph, self._tile, []
        is_member = {code: graph.constant(-(code in codes)) for code in range(self._size)}
        for down in (-1, 0, 1):
            acrosses = sorted(across for row, across in self._offsets if row == down)
            in_row = _total(graph, [[_chosen(graph, tile.code(1, across), is_member)] for across in acrosses])
            rows.append([tile.raised(bit, 1 - down) for bit in in_row])
        return _total(graph, rows)


class _Stages:
    def __init__(self, rule: RuleGraph, automaton: Automaton, table: Table, planes: int) -> None:
        graph = self._graph = rule.graph
        self._table, self._tile, self._tests = table, _Tile(graph, planes), CellTests(rule, table)
        self._codes = {state: code for code, state in enumerate(automaton.states)}
        self._uniform_words: dict[Node, Node] = {}
        self.stages: list[Stage] = []
        choices = [leaf for leaf in parts_of(automaton.diagram) if isinstance(leaf, Choice)]
        self.slots, self._size = FIRST_MASK + SLOT_WORDS * bool(choices), 0

        lookup = Lookup(graph, self._tile, automaton, rule.offsets)
        next_planes = [lookup.cells(lambda leaf: self._codes.get(leaf, 0) >> plane & 1) for plane in range(planes)]  # noqa: B023
        reached = [(leaf, lookup.cells(lambda other: other is leaf)) for leaf in (GIVES_UP, *choices)]  # noqa: B023
        while reached:
            reached = self._add_stage(next_planes, reached)
            next_planes = [self._tile.words(self._tile.address(self._tile.next, plane)) for plane in range(planes)]

    def _add_stage(self, next_planes: Sequence[Node], reached: Sequence[tuple[Any, Node]]) -> list[tuple[Any, Node]]:
        """`reached` has outcomes, each with the cells that have come to it. Gives the same for the next stage."""
        graph, tile, cells = self._graph, self._tile, dict[Any, Node]()
        for outcome, mask in reached:
            follow(graph, outcome, mask, cells, self._uniform_word)
        waiting = {outcome: mask for outcome, mask in cells.items() if isinstance(outcome, Choice)}
        next_planes = [
            any_of(graph, [words, *(mask for state, mask in cells.items() if self._codes.get(state, 0) >> plane & 1)])
            for plane, words in enumerate(next_planes)
        ]
        stores = [(tile.address(tile.next, plane), words) for plane, words in enumerate(next_planes)]
        flags = [graph.select(tile.is_in_grid, cells.get(GIVES_UP, graph.constant(0)), graph.constant(0))]
        if not self.stages:
            changes = (graph("xor", *both) for both in zip(next_planes, tile.code(0, 0), strict=True))
            flags.append(any_of(graph, [*changes, *waiting.values()]))

        groups, tests = self._tests.grouped(choice.test for choice in waiting)
        slots: dict[Node, int] = {}
        for number, test in enumerate(tests):
            mask = self._in_lanes(any_of(graph, [mask for choice, mask in waiting.items() if choice.test is test]))
            slots[mask] = FIRST_MASK + number
            is_occupied = graph.op("as_bits", "i8", graph("ne", mask, 0), detail=1)
            stores += [(tile.slot(FIRST_MASK + number), mask), (tile.occupancy(number), is_occupied)]
        for mask in waiting.values():
            if mask not in slots:
                slots[mask], self.slots = self.slots, self.slots + 1
                stores.append((tile.slot(slots[mask]), mask))
        stores += [(tile.slot(OUTCOMES), graph.constant(0))] * bool(waiting)
        self._finish(stores, flags, groups)

        passed, following = tile.words(tile.slot(OUTCOMES)), []
        for choice, mask in waiting.items():
            kept = tile.words(tile.slot(slots[mask]))
            following += [(choice.yes, graph("and", kept, passed)), (choice.no, graph.without(kept, passed))]
        return following

    def _finish(self, stores: Sequence[Store], flags: Sequence[Node], groups: tuple[TestGroup, ...]) -> None:
        graph, tile = self._graph, self._tile
        stores = [(address, value if value.scalar == "i8" else self._in_lanes(value)) for address, value in stores]
        self._size += len(ordered(value for _, value in stores))
        if self._size > _MOST_NODES:
            raise Obstacle("the rule tells too many arrangements of the neighbours apart")
        turns = Turns(tile.row, tile.rows, LANES)
        self.stages.append(Stage(generate(graph, "step planes", tile.parameters, stores, flags, turns), groups))

    def _in_lanes(self, words: Node) -> Node:
        return words if words.lanes > 1 else self._graph.op("spread", "i64", words, detail=LANES)

    def _uniform_word(self, test: Node) -> Node | None:
        if not test.inputs and test not in self._uniform_words:
            word = self._graph.op("sext", "i64", test)
            self._uniform_words[test] = self._table.entry(self._table.add([word]), word)
        return self._uniform_words.get(test)


def follow(
    graph: Graph, outcome: Any, mask: Node, cells: dict[Any, Node], uniform_word: Callable[[Node], Node | None]
) -> None:
    """Adds the `mask` to the `cells` of an outcome, past any tests that have one answer for all: the `uniform_word`."""
    if isinstance(outcome, Choice) and (passed := uniform_word(outcome.test)):
        follow(graph, outcome.yes, graph("and", mask, passed), cells, uniform_word)
        follow(graph, outcome.no, graph.without(mask, passed), cells, uniform_word)
    else:
        cells[outcome] = graph("or", cells.get(outcome, graph.constant(0)), mask)
