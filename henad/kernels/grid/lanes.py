"""A rule for one cell, as a loop along a row with a cell in each vector lane."""

import functools
from typing import Any

from henad.compiler import ir
from henad.compiler.backends import native
from henad.compiler.library.primitives import call_generated
from henad.compiler.marks import expanded
from henad.compiler.strategies.dataflow import Graph, Node, Obstacle, ordered
from henad.compiler.strategies.narrow_lanes import narrowed
from henad.compiler.strategies.tables import Table
from henad.compiler.strategies.vector_loops import Store, Turns, generate
from henad.kernels.grid.cells import CellField
from henad.kernels.grid.rule_graph import LONGEST_SIDE, RuleGraph

UNCHECKED = True
_MOST_NODES = 1500


class RowInLanes:
    """Every lane takes both sides of each branch."""

    def __init__(self, rule: RuleGraph, table: Table) -> None:
        graph, world = rule.graph, type(rule.world)
        width = graph.input("width", "i64", (0, LONGEST_SIDE))
        row, counter = graph.input("top", "i64", (0, LONGEST_SIDE)), graph.input("turn", "i64", (0, LONGEST_SIDE))
        cells: dict[Node, tuple[CellField, int]] = {}

        def stored_at(field: CellField, place: int) -> Node:
            cells[node := graph.input(f"{field.name} {place}", field.scalar)] = field, place
            return _as_small(graph, node) if field.scalar == "i64" else node

        results, gives_up = rule.for_any_order(stored_at)
        for node in cells:
            if node.scalar == "i64":
                gives_up = graph("or", gives_up, graph("ne", node, _as_small(graph, node)))
        fields = world.format.fields
        nodes = table.looked_up([gives_up, *map(functools.partial(_as_stored, graph), fields, results)])

        def in_lanes(lanes: int) -> tuple[Node, list[Store]]:
            # The last turn overlaps the one before it.
            x = graph("smax", graph("smin", counter, graph("sub", width, lanes)), 0)

            def address(column: Any, down: int, across: int) -> Node:
                start = graph("mul", graph("add", row, down + 1), graph("add", width, 2))
                first = graph.item(
                    graph.state_word(column.word), graph("add", start, across + 1), column.dtype.itemsize
                )
                return graph.item(first, x, column.dtype.itemsize)

            steps = graph.op("lane_numbers", "i64", detail=lanes)
            inputs = {
                node: graph.op("items", field.scalar, address(field.now, *rule.offsets[place]), detail=lanes)
                for node, (field, place) in cells.items()
            }
            item = graph("add", steps, graph("add", graph("mul", row, width), x))
            flag, *values = graph.substituted(
                nodes, inputs | {rule.y: row, rule.x: graph("add", steps, x), rule.item: item}
            )
            values = [
                each if each.lanes > 1 else graph.op("spread", each.scalar, each, detail=lanes) for each in values
            ]
            return flag, [(address(field.next, 0, 0), value) for field, value in zip(fields, values, strict=True)]

        flag, stores = in_lanes(8)
        work = [node for node in ordered(narrowed(graph, [flag, *(value for _, value in stores)])) if node.lanes > 1]
        if len(work) > _MOST_NODES:
            raise Obstacle("the rule is too long once its loops and calls are written out")
        self.lanes = _lanes_for(work)
        flag, stores = in_lanes(self.lanes)
        self.function = generate(
            graph, "map row", [row, width, rule.key], stores, [flag], Turns(counter, width, self.lanes)
        )

    @expanded
    def maps_row(self, world: Any, y: int) -> bool:
        """If not, the row is left to the plain rule."""
        return self.lanes <= world.width and not call_generated(self.function, y, world.width, world.key)


def _as_small(graph: Graph, node: Node) -> Node:
    """Few cells need more than 32 bits, and without those few sums and products can overflow."""
    return graph.op("sext", "i64", graph.op("trunc", "i32", node))


def _as_stored(graph: Graph, field: CellField, value: Node) -> Node:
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
