"""A grid model's functions as dataflow whose inputs are WGSL expressions, and the table that they read."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from henad.compiler.backends.wgsl.formulas import wgsl_input
from henad.compiler.gpu.host_formulas import HostFormulas
from henad.compiler.program import Program
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.compiler.strategies.folding import bits_of
from henad.compiler.strategies.tables import Table
from henad.compiler.strategies.unrolling import Unrolled
from henad.kernels.access import READING, SEQUENTIAL, Access
from henad.kernels.gpu.program import Values
from henad.kernels.grid.cell_tests import on_integers
from henad.kernels.grid.cells import CellField
from henad.kernels.grid.rule_graph import LONGEST_SIDE, NotCompiled, RuleGraph
from henad.model import draws

GIVE_UP = "report_fault(FAULT_GAVE_UP);"


class GpuRuleGraph(RuleGraph):
    """One dispatch has many ticks, so the tick is an input."""

    def __init__(self, program: Program, graph: Graph, world: Any, rule: Any, access: Access) -> None:
        try:
            super().__init__(program, graph, world, rule, access)
        except NotCompiled:
            raise Obstacle("it cannot be compiled apart from the rest") from None
        self.tick = graph.input("tick", "i64", (0, 2**62))


class RunTable(Table):
    """Each run has its own, among its settings."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self.entries = graph, []

    def entry(self, number: Node | int, like: Node) -> Node:
        graph = self._graph
        read = graph.op("call", like.scalar, graph("add", number, 0), detail="table_entry")
        return graph.op("like", like.scalar, read, detail=like)


class GridDataflow:
    """What one shader is made from. In it, a cell is at `cell_x` and `cell_y`, and has the number `cell_number`.

    With `redraws`, a biased integer draw is repeated once before the run gives up.
    """

    def __init__(self, program: Program, world: Any, redraws: bool) -> None:
        self.program, self.world, self.graph = program, world, Graph()
        self.fields: Sequence[CellField] = world.format.fields
        self.table, self._redraws = RunTable(self.graph), redraws
        self.step = self.rule(world.step_rule, READING)
        self._parameters = {param.id: self.step.parameter(index) for index, param in enumerate(world.params)}
        self._sides = {"grid_width": self.step.width, "grid_height": self.step.height}

    def rule(self, rule: Any, access: Access = SEQUENTIAL) -> GpuRuleGraph:
        made = GpuRuleGraph(self.program, self.graph, self.world, rule, access)
        made.tried_once = self.program.translations(draws.redrawn) if self._redraws else ()
        return made

    def placed(self, nodes: Sequence[Node]) -> list[Node]:
        graph, rule = self.graph, self.step
        places = {
            rule.y: wgsl_input(graph, "cell_y", (0, LONGEST_SIDE)),
            rule.x: wgsl_input(graph, "cell_x", (0, LONGEST_SIDE)),
            rule.item: wgsl_input(graph, "cell_number", (0, 2**31 - 1)),
        }
        return graph.substituted(nodes, places)

    def for_shader(self, rule: Unrolled) -> Unrolled:
        results, gives_up = self.step.with_small_parameters(rule)
        gives_up, *results = self.placed(self.table.looked_up(self._cheapened([gives_up, *results])))
        return Unrolled(results, gives_up)

    def _cheapened(self, nodes: Sequence[Node]) -> list[Node]:
        """Draws are compared as integers. A count of bits is known to be small, so it can index a table."""
        graph, made = self.graph, dict[Node, Node]()
        for node in ordered(nodes):
            new = on_integers(graph, graph.remade(node, [made[operand] for operand in node.operands]))
            if new.name == "ctpop":
                new = graph.op("like", new.scalar, new, detail=graph.input("", new.scalar, (0, bits_of(new.scalar))))
            made[node] = new
        return [made[node] for node in nodes]

    def on_host(self, wanted: Sequence[Node], given: Sequence[Node] = ()) -> Callable[..., np.ndarray]:
        """A function of a shape, the parameters and the values of those `given`."""
        formulas = HostFormulas(
            self.program, self.graph, [*self._parameters.values(), *self._sides.values(), *given], wanted
        )

        def work_out(shape: tuple[int, ...], values: Values, more: Mapping[Node, Any] = {}) -> np.ndarray:
            known = {node: values[id] for nodes in (self._parameters, self._sides) for id, node in nodes.items()}
            return formulas(shape, {**known, **more})

        return work_out


def as_value(graph: Graph, field: CellField, stored: Node) -> Node:
    """Of a whole number or a bool, as an `int`."""
    if stored.scalar == "i64":
        return stored
    return graph.op("sext" if field.dtype.kind == "i" else "zext", "i64", stored)


def no_cell(field: CellField, place: int) -> Node:
    raise Obstacle("it reads other cells")
