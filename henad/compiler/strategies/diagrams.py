"""Partial evaluation for every combination of a few small variables at once, in a reduced, ordered decision diagram.

A diagram is the same however its function was worded, so it shows what the function really depends on.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered

_MOST_STEPS, _MOST_NEW_NODES = 40_000, 4000
_LEAF_LEVEL = 1 << 30


class Branch:
    """Has a child for each value of the variable with the number `level`. Anything else is a leaf."""

    __slots__ = ("children", "level")

    def __init__(self, level: int, children: tuple[Any, ...]) -> None:
        self.level, self.children = level, children


def child(diagram: Any, level: int, value: int) -> Any:
    """What is left once a variable has this value. It tests none before that one."""
    return diagram.children[value] if type(diagram) is Branch and diagram.level == level else diagram


def parts_of(diagram: Any) -> list[Any]:
    """Its branches and its leaves."""
    found = {diagram: None}
    parts = [diagram]
    for part in parts:  # which grows
        for each in part.children if type(part) is Branch else ():
            if each not in found:
                found[each] = None
                parts.append(each)
    return parts


class Diagrams:
    """Each variable can take `size` values."""

    def __init__(self, graph: Graph, size: int) -> None:
        self._graph, self._size, self._steps, self._node_limit = graph, size, 0, len(graph) + _MOST_NEW_NODES
        self._branches: dict[tuple[int, tuple[Any, ...]], Branch] = {}

    def branch(self, level: int, children: tuple[Any, ...]) -> Any:
        if children.count(children[0]) == len(children):
            return children[0]
        return self._branches.get((level, children)) or self._branches.setdefault(
            (level, children), Branch(level, children)
        )

    def combined(
        self, function: Callable[..., Any], diagrams: Sequence[Any], shortcut: Callable[..., Any] | None = None
    ) -> Any:
        """Applies `function` to the leaves. `shortcut` may know the result for some diagrams, and else gives None."""
        done: dict[tuple[Any, ...], Any] = {}

        def combine(operands: tuple[Any, ...]) -> Any:
            result = shortcut(*operands) if shortcut else None
            if result is None:
                levels = [each.level if type(each) is Branch else _LEAF_LEVEL for each in operands]
                level = min(levels)
                if level == _LEAF_LEVEL:
                    result = function(*operands)
                else:
                    rows = [
                        each.children if at == level else (each,) * self._size
                        for each, at in zip(operands, levels, strict=True)
                    ]
                    children = [done[each] if each in done else combine(each) for each in zip(*rows, strict=True)]
                    result = self.branch(level, tuple(children))
            done[operands], self._steps = result, self._steps + 1
            if self._steps > _MOST_STEPS or len(self._graph) > self._node_limit:
                raise Obstacle("the rule tells too many arrangements of the neighbours apart")
            return result

        return combine(tuple(diagrams))

    def evaluated(self, nodes: Sequence[Node], variables: Mapping[Node, Any]) -> list[Any]:
        """`variables` has a diagram for some inputs. The leaves are what is left of the nodes."""
        graph, names, made = self._graph, {node.detail for node in variables}, dict(variables)

        def settled_select(test: Any, yes: Any, no: Any) -> Any:
            return yes if test is graph.true or yes is no else no if test is graph.false else None

        def settled_and(*both: Any) -> Any:
            return graph.false if graph.false in both else None

        shortcuts: dict[str, Callable[..., Any]] = {"select": settled_select, "and": settled_and}
        for node in ordered(nodes, lambda node: node.inputs & names):
            if node.inputs.isdisjoint(names):
                made[node] = node
            elif node not in made:
                operands = [made[operand] for operand in node.operands]
                made[node] = self.combined(
                    lambda *leaves: graph.remade(node, leaves),  # noqa: B023
                    operands,
                    shortcuts.get(node.name),
                )
        return [made[node] for node in nodes]
