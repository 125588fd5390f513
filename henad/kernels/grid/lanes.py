"""A rule for one cell, as a loop along a row with a cell in each vector lane."""

import functools
from typing import Any

import numpy as np

from henad.compiler import ir
from henad.compiler.backends import native
from henad.compiler.library.primitives import call_generated
from henad.compiler.marks import expanded
from henad.compiler.state import Column
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.compiler.strategies.narrow_lanes import narrowed
from henad.compiler.strategies.tables import Table
from henad.compiler.strategies.vector_loops import Store, Turns, generate
from henad.kernels.grid.cells import CellField
from henad.kernels.grid.interior import Interior
from henad.kernels.grid.rule_graph import LONGEST_SIDE, RuleGraph

UNCHECKED = True
_MOST_NODES = 1500
_FAR_READS = ("far_cell", "far_run")  # of cells through `grid`


class RowInLanes:
    """Every lane takes both sides of each branch. `margin` cells at each end of a row are left to the plain rule."""

    def __init__(self, rule: RuleGraph, table: Table) -> None:
        graph, fields = rule.graph, type(rule.world).format.fields
        self._graph, self._rule, self._interior = graph, rule, Interior(graph, rule.x, rule.width)
        self._neighbours: dict[Node, tuple[CellField, int]] = {}
        self._far_fields: dict[str, CellField] = {}
        results, gives_up = rule.with_small_parameters(rule.for_any_order(self._neighbour, self._far_cell))
        nodes = [gives_up, *map(functools.partial(as_stored, graph), fields, results)]
        if self._far_fields:
            nodes = self._with_far_cells_placed(self._interior.simplified(nodes))
        for node in ordered(nodes):
            if node.scalar == "i64" and (node in self._neighbours or node.name in _FAR_READS):
                nodes[0] = graph("or", nodes[0], graph("ne", node, as_small(graph, node)))
        nodes, self.margin = table.looked_up(nodes), self._interior.margin
        row, width, counter = (graph.input(name, "i64", (0, LONGEST_SIDE)) for name in ("top", "width", "turn"))

        flag, stores = self._in_lanes(nodes, 8, row, width, counter)
        work = [node for node in ordered(narrowed(graph, [flag, *(value for _, value in stores)])) if node.lanes > 1]
        if len(work) > _MOST_NODES:
            raise Obstacle("the rule is too long once its loops and calls are written out")
        self.lanes = _lanes_for(work)
        flag, stores = self._in_lanes(nodes, self.lanes, row, width, counter)
        turns = Turns(counter, graph("sub", width, 2 * self.margin), self.lanes)
        self.function = generate(graph, "map row", [row, width, rule.key], stores, [flag], turns)

    def _neighbour(self, field: CellField, place: int) -> Node:
        self._neighbours[node := self._graph.input(f"{field.name} {place}", field.scalar)] = field, place
        return as_small(self._graph, node)

    def _far_cell(self, field: CellField, index: Node) -> Node:
        """It depends on an input that stands for its column, so it is never taken for a constant of the run."""
        self._far_fields[column := f"{field.name} column"] = field
        return as_small(self._graph, self._graph.op("far_cell", field.scalar, self._graph.input(column), index))

    def _with_far_cells_placed(self, nodes: list[Node]) -> list[Node]:
        """A read at `x` plus something that is the same along the row becomes a `far_run`.

        Such a read has no mask. So on a way that is not taken, its row is kept within the column.
        """
        graph, rule, made, gives_up = self._graph, self._rule, dict[Node, Node](), self._graph.false
        last_row = graph("mul", graph("add", rule.height, 1), graph("add", rule.width, 2))
        for node in ordered(nodes):
            made[node] = graph.remade(node, [made[operand] for operand in node.operands])
            found = node.name == "far_cell" and self._interior.split(node.operands[1])
            if found and self._interior.widen(abs(found[1] - 1)):
                start = graph("smin", graph("smax", found[0], 0), last_row)
                gives_up = graph("or", gives_up, graph("ne", start, found[0]))
                made[node] = graph.op("far_run", node.scalar, node.operands[0], start, graph.constant(found[1]))
        return [graph("or", made[nodes[0]], gives_up), *(made[node] for node in nodes[1:])]

    def _in_lanes(self, nodes: list[Node], lanes: int, row: Node, width: Node, turn: Node) -> tuple[Node, list[Store]]:
        graph, rule, pitch = self._graph, self._rule, self._graph("add", width, 2)
        # The last turn overlaps the one before it.
        last = graph("sub", width, lanes + 2 * self.margin)
        x = graph("add", graph("smax", graph("smin", turn, last), 0), self.margin)

        def address(column: Column, start: Node, shift: Node | int) -> Node:
            size = np.dtype(column.dtype).itemsize
            return graph.item(graph.item(graph.item(graph.state_word(column.word), start, size), x, size), shift, size)

        def beside(column: Column, down: int, across: int) -> Node:
            return address(column, graph("mul", graph("add", row, down + 1), pitch), across + 1)

        steps = graph.op("lane_numbers", "i64", detail=lanes)
        made = {
            node: graph.op("items", field.scalar, beside(field.now, *rule.offsets[place]), detail=lanes)
            for node, (field, place) in self._neighbours.items()
        }
        made[rule.y], made[rule.x] = row, graph("add", steps, x)
        made[rule.item] = graph("add", steps, graph("add", graph("mul", row, width), x))
        for node in ordered(nodes):
            operands = [made[operand] for operand in node.operands]
            if node.name == "far_run":
                column = self._far_fields[node.operands[0].detail].now
                made[node] = graph.op("items", node.scalar, address(column, *operands[1:]), detail=lanes)
            elif node.name == "far_cell":
                column, index = self._far_fields[node.operands[0].detail].now, operands[1]
                is_inside = graph("ult", index, graph("mul", graph("add", rule.height, 2), pitch))
                where = graph.item(graph.state_word(column.word), index, ir.BYTES[node.scalar])
                made[node] = graph.op("load", node.scalar, where, is_inside)
            elif node not in made:
                made[node] = graph.remade(node, operands)
        flag, *values = (made[node] for node in nodes)
        values = [each if each.lanes > 1 else graph.op("spread", each.scalar, each, detail=lanes) for each in values]
        fields = type(rule.world).format.fields
        return flag, [(beside(field.next, 0, 0), value) for field, value in zip(fields, values, strict=True)]

    @expanded
    def maps_row(self, world: Any, y: int) -> bool:
        """If not, the whole row is left to the plain rule."""
        is_wide = self.lanes + 2 * self.margin <= world.width
        return is_wide and not call_generated(self.function, y, world.width, world.key)


def as_small(graph: Graph, node: Node) -> Node:
    """Few cells need more than 32 bits, and without those few sums and products can overflow."""
    return graph.op("sext", "i64", graph.op("trunc", "i32", node)) if node.scalar == "i64" else node


def as_stored(graph: Graph, field: CellField, value: Node) -> Node:
    if value.scalar == field.scalar:
        return value
    if field.scalar == "bool":
        return graph("ne", value, 0)
    return graph.op("trunc" if field.is_whole else "fptrunc", field.scalar, value)


def _lanes_for(work: list[Node]) -> int:
    """As many as fill a register or two for the typical operation."""
    sizes = [ir.BYTES[node.scalar] for node in work if node.scalar != "bool"] or [1]
    registers = 128 if native.cpu_has("avx512f") else 48
    return next(lanes for lanes in (32, 16, 8) if lanes * sum(sizes) <= registers * len(sizes) or lanes == 8)
