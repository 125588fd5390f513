"""Away from a row's ends, whatever a rule does to wrap or clip `x + dx` leaves it as it is.

A read through `grid` then has consecutive cells in its lanes, like a read of a neighbour.
"""

from collections.abc import Sequence
from typing import NamedTuple

from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.compiler.strategies.folding import evaluator

WIDEST_MARGIN = 64
_LARGEST_TERM = 2**20  # so that no sum overflows
_ORDERS = ("lt", "le", "gt", "ge", "eq", "ne")


class _Linear(NamedTuple):
    """So many times `x`, so many times the grid's width, and a constant."""

    xs: int = 0
    widths: int = 0
    constant: int = 0

    def plus(self, other: "_Linear", sign: int = 1) -> "_Linear":
        return _Linear(*(mine + sign * its for mine, its in zip(self, other, strict=True)))


class Interior:
    """Simplifies for the cells that are at least `margin` from both ends. It widens that as it goes."""

    def __init__(self, graph: Graph, x: Node, width: Node) -> None:
        self._graph, self._x, self._width, self.margin = graph, x, width, 0
        self._forms = {x: _Linear(xs=1), width: _Linear(widths=1)}

    def simplified(self, nodes: Sequence[Node]) -> list[Node]:
        made: dict[Node, Node] = {}
        for node in ordered(nodes, lambda node: node not in self._forms):
            if node in (self._x, self._width):
                made[node] = node
            else:
                made[node] = self._settled(self._graph.remade(node, [made[operand] for operand in node.operands]))
        return [made[node] for node in nodes]

    def split(self, index: Node) -> tuple[Node, int] | None:
        """Into a part that is the same along the row, and a constant, if `index` is their sum with `x`."""
        if form := self._form(index):
            return (self._graph.constant(0), form.constant) if form[:2] == (1, 0) else None
        for varying, other in (index.operands, index.operands[::-1]) if index.name == "add" else ():
            if other.inputs <= {"y"} and (found := self.split(varying)):
                start, shift = found
                return (start, shift + other.detail) if other.is_constant else (self._graph("add", other, start), shift)
        return None

    def _form(self, node: Node) -> _Linear | None:
        if node.is_constant and node.scalar == "i64" and abs(node.detail) <= _LARGEST_TERM:
            return _Linear(constant=node.detail)
        return self._forms.get(node)

    def _settled(self, node: Node) -> Node:
        graph, name, forms = self._graph, node.name, list(map(self._form, node.operands))
        if len(forms) != 2 or not (forms[0] and forms[1]):
            return node
        left, right = forms[0], forms[1]
        if name in ("add", "sub"):
            form = left.plus(right, 1 if name == "add" else -1)
            if max(map(abs, form)) <= _LARGEST_TERM:
                self._forms[node] = form
        elif name == "srem" and right == _Linear(widths=1) and left.xs == 1 and left.widths >= 0:
            if self.widen(abs(left.constant)):
                node = graph.op("like", "i64", graph("add", self._x, left.constant), detail=self._x)
                self._forms[node] = left._replace(widths=0)
        elif name in _ORDERS and (holds := self._holds(name, left.plus(right, -1))) is not None:
            return graph.constant(holds, "bool")
        return node

    def _holds(self, name: str, difference: _Linear) -> bool | None:
        """A comparison with 0. The cell has `x` cells before it, and `width - x` from it on."""
        before, after = difference.xs + difference.widths, difference.widths
        if not difference.xs or before * after < 0:
            return None
        sign, compare = 1 if before + after > 0 else -1, evaluator(name, "bool", "i64")
        assert compare
        for margin in range(WIDEST_MARGIN + 1):
            nearest = before * margin + after * (margin + 1) + difference.constant
            if sign * nearest >= 0 and compare(nearest, 0) == compare(sign, 0):
                self.widen(margin)
                return bool(compare(sign, 0))
        return None

    def widen(self, margin: int) -> bool:
        if margin <= WIDEST_MARGIN:
            self.margin = max(self.margin, margin)
        return margin <= WIDEST_MARGIN
