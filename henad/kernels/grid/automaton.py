"""A rule on few states, as a table from the states of a cell and its neighbours to what the cell does next."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Graph, Node, ordered
from henad.compiler.strategies.diagrams import Branch, Diagrams, parts_of
from henad.compiler.strategies.folding import as_held
from henad.kernels.grid.cells import CellField
from henad.kernels.grid.rule_graph import RuleGraph

State = tuple[int, ...]  # a value for each field
MOST_STATES, _MOST_CHOICES = 16, 120
GIVES_UP = "gives up"
_MANY_STATES = f"a cell may take more than {MOST_STATES} states, or a number of them that depends on a parameter"


@dataclass(frozen=True, eq=False)
class Choice:
    """A test that the states do not settle, such as a draw. Each side is a `Choice`, a state or `GIVES_UP`."""

    test: Node
    yes: Any
    no: Any


@dataclass(frozen=True)
class Automaton:
    """The rule, for as long as the cells keep to `states`.

    Attributes:
        diagram: Its variables are the cell and then each neighbour, as places in `states`. Its leaves are like the
            sides of a `Choice`.
        assumptions: Conditions on the parameters, without which some arrangement of the cells would be an error.
    """

    states: Sequence[State]
    diagram: Any
    assumptions: Sequence[Node]


def automaton_of(rule: RuleGraph, first_states: Iterable[State]) -> Automaton:
    """Adds the states that the rule can lead to."""
    states, outcomes = sorted(set(first_states)), Outcomes(rule.graph)
    while len(states) <= MOST_STATES:
        diagram = _diagram(rule, states, outcomes)
        reached = {state for leaf in parts_of(diagram) if type(leaf) is not Branch for state in states_in(leaf)}
        if reached <= set(states):
            return Automaton(states, diagram, list(outcomes.assumptions))
        states = sorted(reached.union(states))
    raise Obstacle(_MANY_STATES)


def states_in(outcome: Any) -> set[State]:
    if isinstance(outcome, Choice):
        return states_in(outcome.yes) | states_in(outcome.no)
    return set() if outcome is GIVES_UP else {outcome}


def _diagram(rule: RuleGraph, states: Sequence[State], outcomes: "Outcomes") -> Any:
    graph, diagrams, variables = rule.graph, Diagrams(rule.graph, len(states)), {}

    def stored_at(field: CellField, place: int) -> Node:
        column = rule.world.format.fields.index(field)
        values = [as_held(state[column], field.scalar) for state in states]
        node = graph.input(f"{field.name} {place}", field.scalar, frozenset(values))
        variables[node] = diagrams.branch(place, tuple(graph.constant(value, field.scalar) for value in values))
        return node

    results, gives_up = rule.for_any_order(stored_at)
    return diagrams.combined(outcomes.of, diagrams.evaluated([gives_up, *results], variables))


class Outcomes:
    """Takes what is left of a rule apart into choices. Equal ones are one object."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self.assumptions = graph, dict[Node, None]()
        self._found: dict[tuple[Node, ...], Any] = {}
        self._choice = functools.cache(Choice)

    def of(self, gives_up: Node, *results: Node) -> Any:
        return GIVES_UP if gives_up is self._graph.true else self._outcome((gives_up, *map(self._as_selects, results)))

    def _as_selects(self, node: Node) -> Node:
        graph = self._graph
        if node.name == "select":
            return graph.select(node.operands[0], *map(self._as_selects, node.operands[1:]))
        if not node.values or len(node.values) > MOST_STATES:
            raise Obstacle(_MANY_STATES)
        *others, chosen = (graph.constant(value) for value in sorted(node.values))
        for other in reversed(others):
            chosen = graph.select(graph("eq", node, other), other, chosen)
        return chosen

    def _outcome(self, nodes: tuple[Node, ...]) -> Any:
        graph = self._graph
        if nodes[0] is graph.true:
            return GIVES_UP
        if all(node.is_constant for node in nodes):
            return tuple(node.detail for node in nodes[1:])
        if nodes not in self._found:
            if len(self._found) > 4 * _MOST_CHOICES or self._choice.cache_info().currsize > _MOST_CHOICES:
                raise Obstacle("the rule makes too many different tests of its draws, its place or the parameters")
            test = _first_test(next(node for node in nodes if not node.is_constant))
            sides = (graph.substituted(nodes, {test: truth}) for truth in (graph.true, graph.false))
            self._found[nodes] = self._joined(test, *(self._outcome(tuple(side)) for side in sides))
        return self._found[nodes]

    def _joined(self, test: Node, yes: Any, no: Any) -> Any:
        if yes == no:
            return yes
        if not test.inputs and GIVES_UP in (yes, no):
            self.assumptions[test if no is GIVES_UP else self._graph.inverse(test)] = None
            return yes if no is GIVES_UP else no
        return self._choice(test, yes, no)


def _first_test(node: Node) -> Node:
    """Of a bool or a select. It comes before the tests whose draws depend on it."""
    if node.scalar == "bool" and not node.inputs:
        return node
    if node.name in ("select", "and", "or", "xor"):
        return _first_test(node.operands[0])
    selects = (part for part in ordered([node], lambda part: "key" in part.inputs) if part.name == "select")
    return next((_first_test(part) for part in selects if "key" in part.inputs), node)
