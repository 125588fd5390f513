"""Values that follow from the parameters alone, or from those and small integers, are worked out ahead in a table."""

import itertools
import math
from collections.abc import Sequence

from henad.compiler import ir
from henad.compiler.state import Column
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered, require_64_bits
from henad.compiler.strategies.vector_loops import generate

_MOST_ENTRIES = 128
COSTLY = ("c_function", "c_function_as_is", "frem")


class Table:
    """Each entry is a word of `column`."""

    def __init__(self, graph: Graph, column: Column) -> None:
        self._graph, self._start = graph, graph.state_word(column.word)
        self.entries: list[Node] = []

    def add(self, nodes: Sequence[Node]) -> int:
        """Gives the number of the first entry."""
        require_64_bits(nodes)
        self.entries += nodes
        return len(self.entries) - len(nodes)

    def entry(self, number: Node | int, like: Node) -> Node:
        graph = self._graph
        loaded = graph.op("load", like.scalar, graph.item(self._start, number, 8), graph.true)
        return graph.op("like", like.scalar, loaded, detail=like)

    def filler(self, flags: Sequence[Node]) -> ir.Function:
        """Fills the table. It also gives a bit for each of these uniform conditions."""
        stores = [(self._graph.item(self._start, number, 8), node) for number, node in enumerate(self.entries)]
        return generate(self._graph, "fill table", [], stores, flags)

    def looked_up(self, nodes: Sequence[Node]) -> list[Node]:
        """The nodes with their uniform parts and their costly functions read from the table."""
        graph = self._graph
        made = {node: self.entry(self.add([node]), node) for node in uniform_parts(nodes)}
        for node in ordered(nodes, lambda node: node.inputs):
            if node not in made:
                is_costly = node.name in COSTLY and node.inputs
                made[node] = (
                    self._tabulated(node, made)
                    if is_costly
                    else graph.remade(node, [made[operand] for operand in node.operands])
                )
        return [made[node] for node in nodes]

    def _tabulated(self, node: Node, made: dict[Node, Node]) -> Node:
        graph = self._graph
        parts = ordered([node], lambda part: part.inputs and not part.values and part.name != "load")
        keys = [part for part in parts if part.inputs and (part.values or part.name in ("input", "load"))]
        spans = [range(key.range[0], key.range[1] + 1) for key in keys if key.values]
        if len(spans) < len(keys) or math.prod(span.stop - span.start for span in spans) > _MOST_ENTRIES:
            raise Obstacle(f"{node.detail or 'the remainder'} is taken of more than parameters and small whole numbers")
        entries = [
            graph.substituted(
                [node], {key: graph.constant(value, key.scalar) for key, value in zip(keys, values, strict=True)}
            )[0]
            for values in itertools.product(*spans)
        ]
        number = graph.constant(0)
        for key, span in zip(keys, spans, strict=True):
            value = (
                made[key]
                if key.scalar == "i64"
                else graph.op("zext" if key.scalar == "bool" else "sext", "i64", made[key])
            )
            # On a way that is not taken, a lane may hold anything.
            place = graph("smax", graph("smin", graph("sub", value, span.start), len(span) - 1), 0)
            number = graph("add", graph("mul", number, len(span)), place)
        return self.entry(graph("add", number, self.add(entries)), node)


def uniform_parts(nodes: Sequence[Node]) -> list[Node]:
    """The largest parts of these that have one value in a pass, other than constants."""
    return [node for node in ordered(nodes, lambda node: node.inputs) if not node.inputs and not node.is_constant]
