"""A rule for one cell as dataflow, which the strategies for grids start from."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from henad.compiler.library.primitives import call_in_mode, map_tuple, stack_buffer
from henad.compiler.program import Program
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.compiler.strategies.unrolling import Unrolled, unrolled
from henad.kernels.access import Access
from henad.kernels.grid.cells import CellField
from henad.kernels.grid.plane_codes import LONGEST_SIDE as LONGEST_SIDE
from henad.model.draws import item_stream
from henad.model.params import Number
from henad.model.rng import Rng

UNCHECKED = True
_LARGEST_GUESS = 2**22  # at a whole parameter that has no bounds
Reader = Callable[[CellField, Any], Node]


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

    tried_once: Collection[Any] = ()  # as for `unrolled`

    def __init__(self, program: Program, graph: Graph, world: Any, rule: Any, access: Access) -> None:
        self.graph, self.world = graph, world
        outcome = self.outcome(rule, _Surroundings(world))
        self.y, self.x = (graph.input(name, "i64", (0, LONGEST_SIDE)) for name in "yx")
        self.item, self.key = graph.input("item"), graph.input("key")
        self.tick = self._within(graph.state_word(type(world).tick.word), 0, 2**62)
        sides = type(world).width, type(world).height
        self.width, self.height = (self._within(graph.state_word(side.word), 1, LONGEST_SIDE) for side in sides)
        self.offsets, self._params = ((0, 0), *world.offsets), world.params

        def next_cell(y: int, x: int, item: int, key: int) -> Any:
            rng = Rng(stack_buffer(np.uint64, 1), 0)
            rng._state = item_stream(np.uint64(key), item)
            return outcome(y, x, rng)

        def entry(y: int, x: int, item: int, key: int) -> Any:
            return call_in_mode(access, next_cell, y, x, item, key)

        function = program.function_of(entry)
        if function is None:
            raise NotCompiled
        self._function = function

    def outcome(self, rule: Any, surroundings: Any) -> Callable[..., Any]:
        """A function of `y`, `x` and the `rng`, whose results are the graph's."""
        grid, format = self.world.grid, self.world.format

        def fields(y: int, x: int, rng: Any) -> Any:
            parts = format.parts(rule.call(surroundings, grid, y, x, rng))
            return map_tuple(lambda field, part: field.checked(part), format.fields, parts)

        return fields

    def _within(self, node: Node, low: int, high: int) -> Node:
        return self.graph.op("like", "i64", node, detail=self.graph.input("", "i64", (low, high)))

    def parameter(self, index: Node | int) -> Node:
        graph = self.graph
        first = graph.item(graph.op("state", "i64"), type(self.world).values.word, 8)
        return graph.op("load", "f64", graph.item(first, index, 8), graph.true)

    def unrolled(self, stored_at: Reader, anywhere: Reader | None = None, calls: Mapping[str, Any] = {}) -> Unrolled:
        """`stored_at` gives a field as it is stored, for the cell with this number in `offsets`.

        `anywhere` does so for a cell that is read through `grid`, from the node of its index in the column.
        `calls` gives the result of a `c_function` with one argument.
        """

        def reader(field: CellField) -> Callable[[Node], Node]:
            def read(place: Node) -> Node:
                if place.is_constant:
                    return stored_at(field, place.detail)
                if anywhere is None:
                    raise Obstacle("the rule reads cells through `grid`")
                return anywhere(field, place)

            return read

        reads = {field.now.name: reader(field) for field in self.world.format.fields}
        reads.update(tick=lambda _: self.tick, width=lambda _: self.width, height=lambda _: self.height)
        reads.update(calls, values=self.parameter)
        return unrolled(self.graph, self._function, [self.y, self.x, self.item, self.key], reads, self.tried_once)

    def for_any_order(self, stored_at: Reader, anywhere: Reader | None = None) -> Unrolled:
        """The same, for running the cells side by side."""
        rule = self.unrolled(stored_at, anywhere)
        if not self.world.is_keyed and any("key" in node.inputs for node in (*rule.results, rule.gives_up)):
            raise Obstacle("under henad-0.3 streams, each cell draws after the one before it")
        return rule

    def with_small_parameters(self, rule: Unrolled) -> Unrolled:
        """Whole parameters keep to their bounds, so that lanes can be narrow. It gives up on one that does not."""
        graph, used, gives_up = self.graph, set(ordered([rule.gives_up, *rule.results])), rule.gives_up
        small, sides = {}, {"grid_width": self.width, "grid_height": self.height}
        for index, param in enumerate(self._params):
            whole = graph.op("fptosi", "i64", self.parameter(index))
            if whole in used and param.id in sides:
                small[whole] = sides[param.id]
            elif whole in used and isinstance(param, Number) and param.whole and abs(param.default) < _LARGEST_GUESS:
                bounds = int(max(param.min, -_LARGEST_GUESS)), int(min(param.max, _LARGEST_GUESS))
                small[whole] = graph("smin", graph("smax", whole, bounds[0]), bounds[1])
        gives_up, *results = graph.substituted([gives_up, *rule.results], small)
        for whole, node in small.items():
            gives_up = graph("or", gives_up, graph("ne", whole, node))
        return Unrolled(results, gives_up)
