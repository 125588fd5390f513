"""A grid model's functions as dataflow whose inputs are WGSL expressions, and the table that they read."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from henad.compiler import ir
from henad.compiler.backends.wgsl.formulas import wgsl_input
from henad.compiler.gpu.host_formulas import HostFormulas
from henad.compiler.program import Program
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.compiler.strategies.folding import bits_of
from henad.compiler.strategies.tables import Table
from henad.compiler.strategies.unrolling import Unrolled
from henad.kernels.access import READING, SEQUENTIAL, Access
from henad.kernels.gpu.grid_rules.constants import Constants
from henad.kernels.gpu.program import Values
from henad.kernels.grid.cell_tests import on_integers
from henad.kernels.grid.cells import CellField
from henad.kernels.grid.rule_graph import LONGEST_SIDE, NotCompiled, RuleGraph
from henad.model import draws

GIVE_UP = "report_fault(FAULT_GAVE_UP);"


class GridSource(NamedTuple):
    """`world` is the compiler's. A rule with inexact maths has a `link`, which puts our own functions in."""

    program: Program
    world: Any
    model: Any
    can_init: bool
    link: Callable[[ir.Function], ir.Function] | None


class GpuRuleGraph(RuleGraph):
    def __init__(self, dataflow: "GridDataflow", rule: Any, access: Access) -> None:
        try:
            super().__init__(dataflow.program, dataflow.graph, dataflow.world, rule, access)
        except NotCompiled:
            raise Obstacle("it cannot be compiled apart from the rest") from None
        if dataflow.link:
            self._function = dataflow.link(self._function)
        if dataflow.redraws:
            rare = (each for each in ir.reachable([self._function]) if each.inlining == "cold")
            self.tried_once = [each for each in rare if each.name == draws.redrawn.__name__]
        if not dataflow.follows_tick:
            self.tick = dataflow.graph.input("tick", "i64", (0, 2**62))


class RunTable(Table):
    """Each run has its own, among its settings."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self.entries = graph, []

    def entry(self, number: Node | int, like: Node) -> Node:
        graph = self._graph
        read = graph.op("call", like.scalar, graph("add", number, 0), detail="table_entry")
        return graph.op("like", like.scalar, read, detail=like)


class GridDataflow:
    """What one shader is made from. In it, a cell is at `cell_x` and `cell_y`, and its number is `grid_cell_number`.

    With `redraws`, a biased integer draw is repeated once before the run gives up. The tick is an input, unless the
    table `follows_tick`, and so has to be filled for each.
    """

    def __init__(self, source: GridSource, redraws: bool, follows_tick: bool) -> None:
        program, world = source.program, source.world
        self.program, self.world, self.link, self.graph = program, world, source.link, Graph()
        self.fields: Sequence[CellField] = world.format.fields
        self.redraws, self.follows_tick = redraws, follows_tick
        self.table, self.constants = RunTable(self.graph), Constants(program, self.graph)
        self.step = self.rule(world.step_rule, READING)
        self._parameters = {param.id: self.step.parameter(index) for index, param in enumerate(world.params)}
        self._sides = {"grid_width": self.step.width, "grid_height": self.step.height}

    def rule(self, rule: Any, access: Access = SEQUENTIAL) -> GpuRuleGraph:
        return GpuRuleGraph(self, rule, access)

    def placed(self, nodes: Sequence[Node]) -> list[Node]:
        graph, rule = self.graph, self.step
        places = {
            rule.y: wgsl_input(graph, "cell_y", (0, LONGEST_SIDE)),
            rule.x: wgsl_input(graph, "cell_x", (0, LONGEST_SIDE)),
            rule.item: wgsl_input(graph, "grid_cell_number", (0, 2**31 - 1)),
        }
        return graph.substituted(nodes, places)

    def for_shader(self, rule: Unrolled) -> Unrolled:
        results, gives_up = self.step.with_small_parameters(rule)
        gives_up, *results = self.placed(self.table.looked_up(self.prepared([gives_up, *results])))
        return Unrolled(results, gives_up)

    def prepared(self, nodes: Sequence[Node]) -> list[Node]:
        """Look-ups read the GPU's constants, draws compare as integers, and a count of bits can index a table."""
        graph, made = self.graph, dict[Node, Node]()
        for node in ordered(nodes):
            operands = [made[operand] for operand in node.operands]
            is_look_up = node.name == "load" and node.inputs
            new = self.constants.read(node, operands) if is_look_up else graph.remade(node, operands)
            if new.name == "ctpop":
                new = graph.op("like", new.scalar, new, detail=graph.input("", new.scalar, (0, bits_of(new.scalar))))
            made[node] = on_integers(graph, new, shifts_edge=False)
        return [made[node] for node in nodes]

    def on_host(self, wanted: Sequence[Node], given: Sequence[Node] = ()) -> "OnHost":
        return OnHost(self, [*self._parameters.items(), *self._sides.items()], given, wanted)


class OnHost:
    """Nodes that the host works out. `named` are those that stand for parameters, each after its id."""

    def __init__(
        self, dataflow: GridDataflow, named: Sequence[tuple[str, Node]], given: Sequence[Node], wanted: Sequence[Node]
    ) -> None:
        self._named, self._tick = named, dataflow.step.tick
        inputs = [*(node for _, node in named), self._tick, *given]
        self.formulas = HostFormulas(dataflow.program, dataflow.graph, inputs, wanted)

    def __call__(self, shape: tuple[int, ...], values: Values, tick: Any, given: Mapping[Node, Any] = {}) -> np.ndarray:
        return self.formulas(shape, {**{node: values[id] for id, node in self._named}, self._tick: tick, **given})


def as_value(graph: Graph, field: CellField, stored: Node) -> Node:
    """Of a whole number or a bool, as an `int`."""
    if stored.scalar == "i64":
        return stored
    return graph.op("sext" if field.dtype.kind == "i" else "zext", "i64", stored)


def no_cell(field: CellField, place: int) -> Node:
    raise Obstacle("it reads other cells")
