"""The turns of consecutive rows, one in each vector lane. Every lane takes both sides of each branch.

A row that gives up keeps its fields and gets a flag, so that the method itself can run for it afterwards.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from henad.compiler import ir
from henad.compiler.backends import native
from henad.compiler.runtime import layout as at
from henad.compiler.state import Column
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.compiler.strategies.row_graph import Tables, turn_of
from henad.compiler.strategies.tables import COSTLY
from henad.compiler.strategies.vector_loops import Turns, generate

LANES = native.vector_bytes() // 4
_MOST_NODES = 1500
_ROWS = (0, 2**31 - 2 * LANES)
_Terms = tuple[tuple[Node, int], ...]  # of a sum, each with its factor


def turns_in_lanes(method: ir.Function, tables: Tables, left_over: Column) -> ir.Function:
    """It takes the first row and a multiple of `LANES` above 0, and gives whether it has set a flag in `left_over`."""
    graph = _LaneGraph()
    row, first, count, turn = (graph.input(name, "i64", _ROWS) for name in ("row", "first", "count", "turn"))
    assignments, gives_up = turn_of(graph, method, row, tables)
    work = [node for node in ordered([gives_up, *(each.after for each in assignments)]) if node.inputs]
    if len(work) > _MOST_NODES:
        raise Obstacle("it is too long once its loops and calls are written out")
    if costly := next((node for node in work if node.name in COSTLY), None):
        raise Obstacle(f"lanes would take {costly.detail or 'the remainder of floats'} one by one")

    group = _Group(graph, row, graph("add", first, turn), tables.own)
    reads = [node for each in assignments for node in (each.before, each.after)]
    gives_up, *values = group.in_lanes([gives_up, *reads])
    gives_up = graph("or", gives_up, group.starts_too_early)
    stores = [(group.address(left_over, row), group.spread(gives_up))]
    for each, before, after in zip(assignments, values[::2], values[1::2], strict=True):
        stores.append((group.address(each.column, each.row), group.spread(graph.select(gives_up, before, after))))
    return generate(graph, "turns in lanes", [first, count], stores, [gives_up], Turns(turn, count, LANES))


class _LaneGraph(Graph):
    def select(self, condition: Node, chosen: Node, otherwise: Node) -> Node:
        """Nested branches that leave a value as it was cost one select, since masks are cheaper to combine."""
        for test, inner, kept in ((condition, chosen, otherwise), (self.inverse(condition), otherwise, chosen)):
            if inner.name == "select" and kept in inner.operands[1:]:
                also, one, other = inner.operands
                also, changed = (also, one) if other is kept else (self.inverse(also), other)
                return self.select(self("and", test, also), changed, kept)
        return super().select(condition, chosen, otherwise)


class _Group:
    """Reads items for all lanes, whether they need them or not. So it keeps each index near enough to its column.

    Attributes:
        starts_too_early: Whether consecutive items would begin before their column. Some lanes then get wrong ones.
    """

    def __init__(self, graph: Graph, row: Node, first: Node, own_tables: Collection[str]) -> None:
        self._graph, self._row, self._first, self._own_tables = graph, row, first, own_tables
        self.starts_too_early = graph.false
        self._made = {row: graph("add", graph.op("lane_numbers", "i64", detail=LANES), first)}
        self._measured: dict[str, Column] = {}
        self._sum_of = functools.cache(self._as_sum)

    def spread(self, node: Node) -> Node:
        return node if node.lanes > 1 else self._graph.op("spread", node.scalar, node, detail=LANES)

    def address(self, column: Column, index: Node) -> Node:
        graph = self._graph
        return graph.item(
            graph.state_word(column.word), graph("add", self._first, self._sum_of(index)[1]), _size(column)
        )

    def in_lanes(self, nodes: Sequence[Node]) -> list[Node]:
        steps: dict[tuple[Column, _Terms], set[int]] = defaultdict(set)
        for node in ordered(nodes):
            if node.name == "item":
                terms, step = self._sum_of(node.operands[0])
                steps[node.detail, terms].add(step)
        for node in ordered(nodes):
            if node.name == "item":
                terms, step = self._sum_of(node.operands[0])
                window = _window_around(step, steps[node.detail, terms], _most_in_window(_size(node.detail)))
                self._made[node] = self._item(node, terms, step, window)
            else:
                self._lanes_of(node)
        return [self._made[node] for node in nodes]

    def _lanes_of(self, node: Node) -> Node:
        if node not in self._made:
            self._made[node] = self._graph.remade(node, list(map(self._lanes_of, node.operands)))
        return self._made[node]

    def _as_sum(self, index: Node) -> tuple[_Terms, int]:
        """Its terms and its constant. With a cell's x and y, `(y + 1) * width + x - 1` is `cell + width - 1`.

        The sum is right only modulo 2**32, as in `_index`. So a cut to 32 bits, even one that wraps, can be left out.
        """
        graph, factors = self._graph, Counter[Node]()
        one = graph.constant(1)

        def add(node: Node, factor: int) -> None:
            left, right = (*map(_plain, node.operands), node, node)[:2]
            if node.is_constant:
                factors[one] += factor * node.detail
            elif node.name in ("add", "sub") and node.inputs:
                add(left, factor)
                add(right, factor if node.name == "add" else -factor)
            elif node.name == "sext" and (left.name, left.scalar) == ("trunc", "i32"):
                add(_plain(left.operands[0]), factor)
            elif node.name == "mul" and right.is_constant:
                add(left, factor * right.detail)
            elif node.name == "mul" and left.name == "add" and left.operands[1].is_constant:
                add(graph("mul", left.operands[0], right), factor)
                add(right, factor * left.operands[1].detail)
            else:
                factors[graph("mul", left, right) if node.name == "mul" else node] += factor

        add(_plain(index), 1)
        constant = factors.pop(one, 0)
        return tuple(sorted(((x, y) for x, y in factors.items() if y), key=lambda term: term[0].number)), constant

    def _index(self, terms: Sequence[tuple[Node, int]], step: int) -> Node:
        """In 32 bits, which hold any that is in its column."""
        graph = self._graph
        index = graph.constant(step, "i32")
        for node, factor in sorted(terms, key=lambda term: bool(term[0].inputs)):
            index = graph("add", index, graph("mul", graph.op("trunc", "i32", self._lanes_of(node)), factor))
        return index

    def _length(self, column: Column) -> Node:
        """One node for all the columns of a table, so that they share their indices."""
        graph, column = self._graph, self._measured.setdefault(column.table, column)
        held = graph.op("load", "i64", graph.item(graph.state_word(column.word), at.SIZE, 8), graph.true)
        return graph.op("trunc", "i32", graph("udiv", graph("and", held, at.SIZE_BITS), _size(column)))

    def _item(self, item: Node, terms: _Terms, step: int, window: range) -> Node:
        graph, column, scalar = self._graph, item.detail, item.scalar
        base, size, length = graph.state_word(column.word), _size(column), self._length(column)

        def clamped(index: Node, lowest: int) -> Node:
            return graph.op("sext", "i64", graph("smax", graph("smin", index, length), lowest))

        varying = [term for term in terms if term[0].inputs]
        if not varying:
            return graph.op("load", scalar, graph.item(base, clamped(self._index(terms, step), 0), size), graph.true)
        if varying == [(self._row, 1)]:
            if column.table in self._own_tables and len(terms) == 1 and 0 <= step < LANES:  # at most in the padding
                return graph.op("items", scalar, self.address(column, item.operands[0]), detail=LANES)
            start = self._index([(self._first, 1), *(term for term in terms if not term[0].inputs)], step)
            self.starts_too_early = graph("or", self.starts_too_early, graph("lt", start, 0))
            return graph.op("items", scalar, graph.item(base, clamped(start, 0), size), detail=LANES)
        word: Any = "i64" if size == 8 else "i32"  # no gather is narrower
        number, place = divmod(8 * size * (step - window.start), 8 * ir.BYTES[word])
        start = clamped(self._index(terms, window.start), -_most_in_window(size))
        if len(window) * size <= ir.BYTES[word]:
            bits = graph.op("gather", word, base, start, detail=size)
        else:
            bits = graph.op("one_of_four", word, base, graph.op("trunc", "i32", start), detail=(size, number))
        if size < 4:
            bits = graph.op("trunc", "i8" if size == 1 else "i16", graph("lshr", bits, place))
        if scalar == "bool":
            return graph("ne", bits, 0)
        return bits if bits.scalar == scalar else graph.op("bitcast", scalar, bits)


def _plain(node: Node) -> Node:
    return node.operands[0] if node.name == "like" else node


def _size(column: Column) -> int:
    assert column.dtype is not None
    return column.dtype.itemsize


def _most_in_window(size: int) -> int:
    """The items in four words. So many also fit in the header before a column."""
    return 4 * max(size, 4) // size


def _window_around(step: int, steps: set[int], most: int) -> range:
    """The steps that are read together with this one."""
    start = min(steps)
    while step >= start + most:
        start = min(each for each in steps if each >= start + most)
    return range(start, max(each for each in steps if each < start + most) + 1)
