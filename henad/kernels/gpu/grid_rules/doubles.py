"""For a device without 64-bit floats: does without them where it can, and else finds the line that needs one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from henad.compiler import ir
from henad.compiler.backends.wgsl.formulas import Formulas
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.errors import Place

NEEDS_A_DOUBLE = "this needs a 64-bit float"
_KEEP_A_SINGLE = ("fabs", "fneg", "floor", "ceil", "roundeven")
_READ_ONLY_THE_VALUE = ("feq", "fne", "flt", "fle", "fgt", "fge", "fptosi", "fptoui")


def in_singles(graph: Graph, node: Node) -> Node:
    """The same value. Python compares and converts a `float32` by way of a double, which changes nothing."""
    if not node.inputs or not node.operands or node.operands[0].scalar != "f64":
        return node
    first, singles = node.operands[0], [_as_single(graph, each) for each in node.operands]
    if node.name == "fptrunc" and first.name == "sitofp" and max(map(abs, first.operands[0].range)) <= 2**53:
        return graph.op("sitofp", "f32", *first.operands)
    if not all(singles):
        return node
    if node.name in _KEEP_A_SINGLE:
        return graph.op("fpext", "f64", graph.op(node.name, "f32", *filter(None, singles)))
    if node.name in _READ_ONLY_THE_VALUE:
        return graph.op(node.name, node.scalar, *filter(None, singles))
    return singles[0] or node if node.name == "fptrunc" else node


def _as_single(graph: Graph, double: Node) -> Node | None:
    if double.is_constant:
        with np.errstate(over="ignore"):
            return graph.constant(double.detail, "f32") if float(np.float32(double.detail)) == double.detail else None
    if double.name == "sitofp" and max(map(abs, double.operands[0].range)) <= 2**24:
        return graph.op("sitofp", "f32", *double.operands)
    return double.operands[0] if double.name == "fpext" else None


class PlacedGraph(Graph):
    """`places` has the line that first gave each operation. One that is made anew from other operands keeps it."""

    def __init__(self) -> None:
        self.places: dict[Node, Place] = {}
        super().__init__()

    def op(self, name: str, scalar: ir.Scalar, *operands: Node, detail: Any = None) -> Node:
        node = super().op(name, scalar, *operands, detail=detail)
        if self.place:
            self.places.setdefault(node, self.place)
        return node

    def remade(self, node: Node, operands: Sequence[Node]) -> Node:
        made = super().remade(node, operands)
        if node in self.places:
            self.places.setdefault(made, self.places[node])
        return made


class FormulasWithoutDoubles(Formulas):
    _graph: PlacedGraph

    def text(self, node: Node) -> str:
        """A draw or a parameter may serve several lines, so the one that is named is where the doubles end."""
        nodes = ordered([node])
        if doubles := [each for each in nodes if each.scalar == "f64"]:
            ends = [each for each in nodes if each.scalar != "f64" and any(x.scalar == "f64" for x in each.operands)]
            raise Obstacle(NEEDS_A_DOUBLE, next(filter(None, map(self._graph.places.get, ends + doubles[::-1])), None))
        return super().text(node)
