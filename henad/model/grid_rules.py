"""A grid model's functions, each with the arguments that it asks for."""

import functools
import inspect
import numbers
from dataclasses import dataclass
from typing import Any

from henad.errors import ModelError, about, placed_error, unknown
from henad.model.base import Model, declared_actions, declared_stats, members_of, required_method
from henad.model.misplaced import note_misplaced_in_grid_model
from henad.model.mistakes import Mistakes
from henad.model.params import Param
from henad.model.places import function_place
from henad.model.stats import Count, Stat, Stratified

NEIGHBOURHOODS = {
    "moore": ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)),
    "von_neumann": ((-1, 0), (0, -1), (0, 1), (1, 0)),
    "hex": ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0)),  # in axial coordinates
}
_OF_A_CELL = ("cell", "neighbours", "neighbors", "x", "y")
_STAT_ARGUMENTS = ("self", *_OF_A_CELL, "grid")
STEP_ARGUMENTS = (*_STAT_ARGUMENTS, "rng")


@dataclass(frozen=True)
class Rule:
    """`per_cell` says whether `function` is called for each cell, or once for the whole grid."""

    function: Any
    arguments: tuple[str, ...]
    per_cell: bool


@dataclass(frozen=True)
class Rules:
    init: Rule
    step: Rule
    actions: tuple[Rule, ...]
    stats: tuple[tuple[Stat, Rule], ...]


def declared_rules(model: type[Model]) -> Rules:
    members, noted = members_of(model), Mistakes()
    if str(members["neighbourhood"]) not in NEIGHBOURHOODS:
        noted.note(str(unknown("neighbourhood", str(members["neighbourhood"]), NEIGHBOURHOODS)), model, "neighbourhood")
    if isinstance(members["palette"], Param) or callable(members["palette"]):
        noted.note("palette lists a colour for each state, so this needs another name", model, "palette")
    if "neighborhood" in members:
        noted.note("write neighborhood as neighbourhood", model, "neighborhood")
    note_misplaced_in_grid_model(model, noted)
    if inspect.isfunction(members["__init__"]):
        noted.note("__init__ is never called; declare parameters and constants in the class", model, "__init__")
    with noted.at(model, "init"):
        method = required_method(model, "init")
        init = _rule(
            method, ("self", "grid", "rng") if "grid" in _argument_names(method) else ("self", "rng", "x", "y")
        )
    with noted.at(model, "step"):
        step = _rule(required_method(model, "step"), STEP_ARGUMENTS)
    actions, stats = [], []
    for action in declared_actions(model):
        with noted.at(model):
            actions.append(_rule(action, STEP_ARGUMENTS))
    for label, stat in declared_stats(model).items():
        with noted.at(model, "stats", label), about(f"stat '{label}'"):
            stats.append((stat, _stat_rule(stat, members)))
    noted.raise_any()
    return Rules(init, Rule(step.function, step.arguments, per_cell=True), tuple(actions), tuple(stats))


def _behind_partial(function: Any) -> Any:
    return function.func if isinstance(function, functools.partial) else function


def _argument_names(function: Any) -> tuple[str, ...]:
    parameters = inspect.signature(function).parameters.values()
    return tuple(parameter.name for parameter in parameters if parameter.default is parameter.empty)


def _rule(function: Any, allowed: tuple[str, ...]) -> Rule:
    arguments, code = _argument_names(function), _behind_partial(function).__code__
    for name in arguments:
        if name not in allowed:
            problem = unknown("argument", name, (choice for choice in allowed if choice != "neighbors"))
            raise placed_error([(function_place(code), f"{code.co_name}: {problem}".removeprefix("<lambda>: "))])
    return Rule(function, arguments, "grid" not in arguments or any(name in _OF_A_CELL for name in arguments))


def _stat_rule(stat: Stat, members: dict[str, Any]) -> Rule:
    if isinstance(stat, Stratified):
        if stat.source is not members["cell"] or not hasattr(stat.source, "_fields"):
            raise ModelError('by and where need the NamedTuple of the cells, as in henad.count(Plot, by="grazed")')
        return Rule(lambda cell: cell, ("cell",), per_cell=True)
    source = stat.source.what if isinstance(stat.source, Count) else stat.source
    if isinstance(stat.source, Count) and isinstance(source, numbers.Real):
        return Rule(lambda grid: grid.count(source), ("grid",), per_cell=False)
    if isinstance(source, str):
        source = members.get(source, source)
    source = source.fget if isinstance(source, property) else getattr(source, "__func__", source)
    if not inspect.isfunction(_behind_partial(source)):
        raise ModelError(f"expected henad.count(STATE), a function or a method's name, not {source!r}")
    rule = _rule(source, _STAT_ARGUMENTS)
    return Rule(source, rule.arguments, any(name in _OF_A_CELL for name in rule.arguments))
