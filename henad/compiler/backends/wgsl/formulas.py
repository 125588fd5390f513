"""Writes dataflow as WGSL without loops or branches, in 32 bits wherever the values allow."""

import contextlib
from collections.abc import Iterator, Sequence

from henad.compiler import ir
from henad.compiler.backends.wgsl.narrowing import MODULAR, in_32_bits, widening
from henad.compiler.backends.wgsl.operations import expression, from_bits, literal
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered, require_64_bits
from henad.compiler.strategies.folding import LIMITS, Range
from henad.compiler.strategies.tables import COSTLY

_MOST_LINES = 2500
_NEED_THE_HOST = ("load", "data", "state", "context", *COSTLY)


def wgsl_input(graph: Graph, text: str, within: Range = LIMITS["i32"]) -> Node:
    """An `int` that this expression gives as a `u32`."""
    return graph.op("sext", "i64", graph.input(text, "i32", within))


def _is_hash(value: Node, factor: Node) -> bool:
    return value.name == "xor" and value.range == LIMITS["i64"] and factor.is_constant


class Formulas:
    """The body of one function. The name of each input is an expression in it.

    A node `call` is that of the function `detail`, which takes a `u32` and gives the bits of a value. For 64 bits, its
    name has `_64` added.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph, self.lines = graph, list[str]()
        self._whole: dict[Node, Node] = {}
        self._low: dict[Node, Node] = {}
        self._names: dict[Node, str] = {}

    def text(self, node: Node) -> str:
        """Its name, after the lines that work it out."""
        self._narrow(node)
        return self._written(self._whole[node])

    def low_text(self, node: Node) -> str:
        """The same for the low 32 bits of an `int`."""
        self._narrow(node)
        return self._written(self._low[node])

    @contextlib.contextmanager
    def block(self, head: str) -> Iterator[None]:
        outer = dict(self._names)
        self.lines.append(f"{head} {{")
        first = len(self.lines)
        yield
        self.lines[first:] = [f"    {line}" for line in self.lines[first:]]
        self.lines.append("}")
        self._names = outer

    def function(self, signature: str) -> str:
        return "\n    ".join([f"fn {signature} {{", *self.lines]) + "\n}\n"

    def _narrow(self, root: Node) -> None:
        graph, nodes = self._graph, ordered([root], lambda node: node not in self._whole)
        require_64_bits(nodes)
        for node in (each for each in nodes if each not in self._whole):
            if node.name in _NEED_THE_HOST:
                raise Obstacle("this needs more than arithmetic, draws and constants")
            whole, low = self._narrowed(node, node.operands)
            if node.scalar == "i64":
                self._low[node] = low or graph.op("trunc", "i32", whole)
                extension = low and widening(node.range)
                whole = graph.op(extension, "i64", self._low[node]) if extension else whole
            self._whole[node] = whole

    def _narrowed(self, node: Node, operands: Sequence[Node]) -> tuple[Node, Node | None]:
        """The node, and its low half if that costs less."""
        graph, name, wholes = self._graph, node.name, [self._whole[each] for each in operands]
        lows = [self._low.get(each) or self._whole[each] for each in operands]
        if name == "like":
            return wholes[0], lows[0] if node.scalar == "i64" else None
        if name == "call":
            return graph.remade(node, lows), None
        whole = graph.remade(node, wholes)
        if name in ("sext", "zext") and node.scalar == "i64":
            return whole, wholes[0] if wholes[0].scalar == "i32" else graph.op(name, "i32", wholes[0])
        if not operands or operands[-1].scalar != "i64":
            return whole, None
        if name == "trunc":
            return lows[0] if node.scalar == "i32" else graph.op(name, node.scalar, lows[0]), None
        narrow = name if name in (*MODULAR, "select") else in_32_bits(name, [each.range for each in operands])
        if narrow is None:
            return whole, None
        if node.scalar == "i64":
            return whole, graph.op(narrow, "i32", *lows)
        return graph.op(narrow, node.scalar, *lows), None

    def _written(self, root: Node) -> str:
        for node in ordered([root], lambda node: node not in self._names):
            if node.is_constant:
                self._names[node] = literal(ir.Literal(node.scalar, node.detail))
            elif node not in self._names:
                self._names[node] = f"v{len(self.lines)}"
                self.lines.append(f"let {self._names[node]} = {self._expression(node)};")
        if len(self.lines) > _MOST_LINES:
            raise Obstacle("the rule is too long once its loops and calls are written out")
        return self._names[root]

    def _expression(self, node: Node) -> str:
        texts = [self._names[each] for each in node.operands]
        if node.name == "input":
            return str(node.detail)
        if node.name == "call":
            return from_bits(f"{node.detail}{'_64' * (ir.BYTES[node.scalar] == 8)}({texts[0]})", node.scalar)
        if node.name == "mul" and _is_hash(*node.operands):
            return f"{texts[0]} * {texts[1]}"  # it has no mask to hide from the driver
        operands = [ir.Literal(x.scalar, x.detail) if x.is_constant else ir.Temp(x.scalar) for x in node.operands]
        return expression(node.name, node.scalar, operands, texts)
