"""A rule for one cell as dataflow, which the strategies for grids start from."""

from collections.abc import Callable
from typing import Any

import numpy as np

from henad.compiler.library.primitives import call_in_mode, map_tuple, stack_buffer
from henad.compiler.program import Program
from henad.compiler.strategies.dataflow import Graph, Node, Obstacle
from henad.compiler.strategies.unrolling import Unrolled, unrolled
from henad.kernels.access import Access
from henad.kernels.grid.cells import CellField
from henad.model.draws import item_stream
from henad.model.rng import Rng

UNCHECKED = True
LONGEST_SIDE = 2**29  # so that sums of coordinates fit 32 bits


class NotCompiled(Exception):
    """The rule does not compile. That is reported when the world is translated."""


class _Surroundings:
    """Stands in for the world. The cell is at place 0, and its neighbours follow."""

    def __init__(self, world: Any) -> None:
        self.world, self.model, self.places = world, world.model, tuple(range(1, 1 + len(world.offsets)))

    def cell_at(self, y: int, x: int) -> Any:
        return self.world.format.load(self.world, 0)

    def neighbours(self, y: int, x: int) -> Any:
        return map_tuple(lambda place: self.world.format.load(self.world, place), self.places)


class RuleGraph:
    """Its inputs are the cell's `y` and `x`, its number `item`, the pass's `key`, and whatever stands for the cells."""

    def __init__(self, program: Program, graph: Graph, world: Any, rule: Any, access: Access) -> None:
        self.graph, self.world, surroundings, format = graph, world, _Surroundings(world), world.format
        self.y, self.x = (graph.input(name, "i64", (0, LONGEST_SIDE)) for name in "yx")
        self.item, self.key = graph.input("item"), graph.input("key")
        self.tick = graph.op(
            "like", "i64", graph.state_word(type(world).tick.word), detail=graph.input("", "i64", (0, 2**62))
        )
        self.offsets = ((0, 0), *world.offsets)

        def next_cell(y: int, x: int, item: int, key: int) -> Any:
            rng = Rng(stack_buffer(np.uint64, 1), 0)
            rng._state = item_stream(np.uint64(key), item)
            parts = format.parts(rule.call(surroundings, world.grid, y, x, rng))
            return map_tuple(lambda field, part: field.checked(part), format.fields, parts)

        def entry(y: int, x: int, item: int, key: int) -> Any:
            return call_in_mode(access, next_cell, y, x, item, key)

        function = program.function_of(entry)
        if function is None:
            raise NotCompiled
        self._function = function

    def unrolled(self, stored_at: Callable[[CellField, int], Node]) -> Unrolled:
        """`stored_at` gives a field as it is stored, for the cell with this number in `offsets`."""

        def reader(field: CellField) -> Callable[[Node], Node]:
            def read(place: Node) -> Node:
                if not place.is_constant:
                    raise Obstacle("the rule reads cells through `grid`")
                return stored_at(field, place.detail)

            return read

        reads = {field.now.name: reader(field) for field in self.world.format.fields}
        reads["tick"] = lambda row: self.tick
        return unrolled(self.graph, self._function, [self.y, self.x, self.item, self.key], reads)

    def for_any_order(self, stored_at: Callable[[CellField, int], Node]) -> Unrolled:
        """The same, for running the cells side by side."""
        rule = self.unrolled(stored_at)
        if not self.world.is_keyed and any("key" in node.inputs for node in (*rule.results, rule.gives_up)):
            raise Obstacle("under henad-0.3 streams, each cell draws after the one before it")
        return rule
