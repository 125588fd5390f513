"""One row's turn in a parallel pass, as dataflow: what it leaves in the row's own columns, and when it gives up.

What it reads of other rows is a node `item`, whose operand is the index and whose detail is the column.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.state import Column, StateLayout
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node
from henad.compiler.strategies.folding import Range
from henad.compiler.strategies.unrolling import Unroller, Way, may_be_own

_SPARE_ROWS = 2
_CHANGES_MORE = "it changes more than its own numbers, such as a container or a stream that is shared"


class Tables(NamedTuple):
    """What the world knows, and the IR does not show.

    Attributes:
        own: The tables in which the turn's row is its own, or one up to two further on.
        short: Those with fewer than 2**31 rows.
        ranges: What a column's items or a function's results keep to.
    """

    layout: StateLayout
    own: Collection[str]
    short: Collection[str]
    ranges: Mapping[Column | ir.Function, Range]


class Assignment(NamedTuple):
    column: Column
    row: Node
    before: Node
    after: Node


def turn_of(graph: Graph, method: ir.Function, row: Node, tables: Tables) -> tuple[list[Assignment], Node]:
    unroller = _TurnUnroller(graph, row, tables)
    way = unroller.call(method, [row], Way((), {}, {}))
    if way is None:
        raise Obstacle("it always fails")
    found = [each._replace(after=way.memory.get(key, each.before)) for key, each in unroller.fields.items()]
    found = [each for each in found if each.after is not each.before]
    if any(unroller.indices[each.column] != {each.row} for each in found):
        raise Obstacle(_CHANGES_MORE)
    return found, unroller.gives_up


class _TurnUnroller(Unroller):
    """Once ways have met again, a path forgets the row's checks that it has passed. `gives_up` still knows of them."""

    def __init__(self, graph: Graph, row: Node, tables: Tables) -> None:
        super().__init__(graph, {})
        self._tables, self._own_rows = tables, [graph("add", row, step) for step in range(_SPARE_ROWS + 1)]
        self.fields: dict[int, Assignment] = {}  # by a negative address
        self.indices: dict[Column, set[Node]] = {}

    def _within(self, source: Column | ir.Function, node: Node) -> Node:
        known = self._tables.ranges.get(source)
        return (
            self.graph.op("like", node.scalar, node, detail=self.graph.input("", node.scalar, known)) if known else node
        )

    # Control

    def _rejoined(self, run: Callable[[], Way | None], start: Way) -> Way | None:
        escapes = {target: len(ways) for target, ways in self._arrivals.items()}
        end = run()
        if end is None or any(len(self._arrivals[target]) != count for target, count in escapes.items()):
            return end
        kept = self._uniform(self.graph.all_of(end.path[len(start.path) :]))
        return end._replace(path=start.path + (kept,) * (kept is not self.graph.true))

    def _uniform(self, condition: Node, truth: bool = True) -> Node:
        """What follows from it for all rows alike."""
        graph = self.graph
        if not condition.inputs:
            return condition if truth else graph.inverse(condition)
        if inverted := graph.inverted(condition):
            return self._uniform(inverted, not truth)
        if condition.name not in ("and", "or"):
            return graph.true
        name = "and" if (condition.name == "and") == truth else "or"
        return graph(name, *(self._uniform(each, truth) for each in condition.operands))

    def _facts(self, condition: Node, truth: bool = True) -> Iterator[tuple[Node, bool]]:
        if inverted := self.graph.inverted(condition):
            yield from self._facts(inverted, not truth)
        elif condition.name == ("and" if truth else "or"):
            for each in condition.operands:
                yield from self._facts(each, truth)
        else:
            yield condition, truth

    def call(self, function: ir.Function, arguments: Sequence[Node], way: Way) -> Way | None:
        run = super().call
        end = self._rejoined(lambda: run(function, arguments, way), way)
        if end:
            end.temps.update({number: self._within(function, node) for number, node in end.temps.items()})
        return end

    def _run_If(self, statement: ir.If, way: Way) -> Way | None:
        (condition,), run = self._nodes(statement.operands, way), super()._run_If
        facts = {fact for each in way.path for fact in self._facts(each)}
        for truth, body in ((True, statement.then), (False, statement.otherwise)):
            if facts.issuperset(self._facts(condition, truth)):
                return self._run(body, way)
        return self._rejoined(lambda: run(statement, way), way)

    def _run_Block(self, block: ir.Block, way: Way) -> Way | None:
        run = super()._run_Block
        self._arrivals.pop(block, None)  # of a loop's turn before
        return self._rejoined(lambda: run(block, way), way)

    def _merged(self, ways: list[Way]) -> Way | None:
        for key in {key for way in ways for key in way.memory if key < 0}:
            for way in ways:
                way.memory.setdefault(key, self.fields[key].before)
        return super()._merged(ways)

    def _run_Op(self, op: ir.Op, way: Way) -> Way:
        if op.name != "rarely":
            return super()._run_Op(op, way)
        (condition,) = self._nodes(op.operands, way)
        if not condition.inputs and condition is not self.graph.false:
            return super()._run_Op(op, way)
        self._give_up(way.where(condition))
        way.temps[op.results[0]] = self.graph.false
        return way

    # Memory

    def _column(self, op: ir.Op) -> Column | None:
        column = self._tables.layout.columns.get(op.detail.region.rpartition(" ")[0])
        return column if column and column.dtype is not None else None

    def _item(self, column: Column, index: Node, scalar: ir.Scalar) -> Node:
        self.indices.setdefault(column, set()).add(index)
        return self._within(column, self.graph.op("item", scalar, index, detail=column))

    def _field(self, column: Column | None, index: Node, scalar: ir.Scalar) -> int | None:
        if not column or column.table not in self._tables.own or index not in self._own_rows:
            return None
        key, before = (
            -column.word * len(self._own_rows) - self._own_rows.index(index),
            self._item(column, index, scalar),
        )
        self.fields[key] = Assignment(column, index, before, before)
        return key

    def _op_load(self, op: ir.Op, way: Way, base: Node, index: Node) -> Node:
        column, scalar = self._column(op), op.results[0].scalar
        if key := self._field(column, index, scalar):
            return way.memory.get(key, self.fields[key].before)
        if column and column.table in self._tables.short:
            return self._item(column, index, scalar)
        if column:
            self.indices.setdefault(column, set()).add(index)
        loaded = super()._op_load(op, way, base, index)
        return self._within(column, loaded) if column else loaded

    def _is_safe(self, address: Node, way: Way) -> Node:
        reached = self.graph.all_of(way.path)
        return self.graph.without(reached, self.gives_up) if address.inputs else self._uniform(reached)

    def _op_store(self, op: ir.Op, way: Way, base: Node, index: Node, value: Node) -> Any:
        if key := self._field(self._column(op), index, value.scalar):
            way.memory[key] = value
        elif may_be_own(base):
            super()._op_store(op, way, base, index, value)
        else:
            raise Obstacle(_CHANGES_MORE)
