"""Chooses how a grid's rules run: on bit planes, in vector lanes, or else a cell at a time."""

import contextlib
from collections.abc import Iterator
from typing import Any

from henad.compiler import ir
from henad.compiler.program import Program
from henad.compiler.strategies import Decision, Obstacle
from henad.compiler.strategies.dataflow import Graph, ordered
from henad.compiler.strategies.tables import Table
from henad.kernels.access import READING, SEQUENTIAL
from henad.kernels.grid.automaton import Automaton, Outcomes, State, automaton_of, states_in
from henad.kernels.grid.circuits import Circuit
from henad.kernels.grid.lanes import RowInLanes
from henad.kernels.grid.rule_graph import NotCompiled, RuleGraph
from henad.model.places import function_place

BIT_PLANES, LANES = "64 cells in each word of bit planes", "a cell in each vector lane"


def choose_for_grid(program: Program, template: Any, model: Any) -> None:
    """Sets what they need on the world's class."""
    world, graph = type(template), Graph()
    table, assumptions = Table(graph, world.table), []
    try:
        step = RuleGraph(program, graph, template, world.step_rule, READING)
        init = RuleGraph(program, graph, template, world.first_rule, SEQUENTIAL) if world.first_rule.per_cell else None
    except NotCompiled:
        return

    @contextlib.contextmanager
    def attempt(strategy: str, rule: Any) -> Iterator[list[ir.Function]]:
        """It gives a list for the functions that stand for the rule, whose time a profile shows at the rule's `def`."""
        entries, place = len(table.entries), function_place(rule.function.__code__)
        try:
            yield (made := list[ir.Function]())
            for function in made:
                ir.give_place(function.body, place)
            program.decisions.append(Decision(strategy, place))
        except Obstacle as obstacle:
            del table.entries[entries:]
            program.decisions.append(Decision(strategy, obstacle.place or place, obstacle.cause))

    with attempt(BIT_PLANES, world.step_rule) as made:
        automaton, knows_states = automaton_for(world, model, step, init)
        world.circuit, assumptions = Circuit(step, automaton, table), list(automaton.assumptions)
        world.outside_code = 0 if world.wraps else automaton.states.index(state_of(world, model.outside))
        made += (each.run for stage in world.circuit.stages for each in (stage, *stage.tests))
    if not (world.circuit and knows_states):  # a guess may be wrong
        with attempt(LANES, world.step_rule) as made:
            world.step_rule.in_lanes = RowInLanes(step, table)
            made.append(world.step_rule.in_lanes.function)
    if init:
        with attempt(LANES, world.first_rule) as made:
            world.first_rule.in_lanes = RowInLanes(init, table)
            made.append(world.first_rule.in_lanes.function)

    is_sound = graph.all_of(assumptions)
    world.table_filler, world.table_entries = table.filler([is_sound]), len(table.entries)
    world.table_follows_tick = step.tick in ordered([is_sound, *table.entries])


def automaton_for(world: Any, model: Any, step: RuleGraph, init: RuleGraph | None) -> tuple[Automaton, bool]:
    """Also whether the states that `init` gives are known, and not guessed."""
    if not all(field.is_whole for field in world.format.fields):
        raise Obstacle("a cell holds a float")
    outside = [] if world.wraps else [state_of(world, model.outside)]
    first_states = init and _states_given_by(init)
    states = [*outside, *(first_states or _guess(world, model)), *_counted_states(world)]
    return automaton_of(step, states), bool(first_states)


def state_of(world: Any, cell: Any) -> State:
    try:
        return tuple(
            field.checked(part) for field, part in zip(world.format.fields, world.format.parts(cell), strict=True)
        )
    except (TypeError, ValueError):
        raise Obstacle("`outside` is no cell") from None


def _states_given_by(init: RuleGraph) -> set[State] | None:
    try:
        results, gives_up = init.unrolled(_no_cell)
        return states_in(Outcomes(init.graph).of(gives_up, *results))
    except Obstacle:
        return None


def _guess(world: Any, model: Any) -> set[State]:
    """At the states that `init` gives."""
    first, *others = world.format.fields
    return {(state, *[0] * len(others)) for state in range(min(max(2, len(model.palette)), first.highest + 1))}


def _counted_states(world: Any) -> set[State]:
    """An action may give them."""
    first, *others = world.format.fields
    counted = (stat.counted_state for stat in world.stat_list if stat.counted_state is not None)
    return {(int(state),) for state in counted if not others and first.lowest <= state <= first.highest}


def _no_cell(field: Any, place: int) -> Any:
    raise AssertionError("init takes no cell")
