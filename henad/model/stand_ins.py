"""Replaces wrong declarations in a file that is refused anyway, so that the mistakes in its rules can be found too.

Where it is not clear what was meant, the compiler passes over each statement that uses the stand-in.
"""

import difflib
import inspect
import sys
from types import FunctionType
from typing import Any

from henad.compiler.errors import WronglyDeclared
from henad.compiler.frontend.values import REFUSED, known
from henad.compiler.marks import static
from henad.model.agent_model import AgentModel, sides_of
from henad.model.agents import Agent, Cell, Grid, Plane
from henad.model.authors import authors_members, is_authors, own_annotations
from henad.model.base import Model, settings_of
from henad.model.grid_rules import NEIGHBOURHOODS, STEP_ARGUMENTS
from henad.model.mistakes import Mistakes
from henad.model.params import Param
from henad.model.places import class_place, member_place
from henad.model.stats import count

# Whether a rule compiles does not depend on their values.
_NEUTRAL_SETTINGS = ("palette", "cell_palette", "edge_palette", "max_agents", "max_edges", "chunk_size")


@static
def _pass_over() -> None:
    raise WronglyDeclared


def _use(*arguments: Any) -> None:
    _pass_over()


@static
def _pass_over_assignments() -> None:
    refusal = WronglyDeclared()
    refusal.loses_a_field = True
    raise refusal


def _missing_method(self: Any) -> None:
    _pass_over_assignments()


UNCLEAR_MEMBER = property(_use, _use)


class StandIns:
    """`unmended` are the places of the mistakes that still have none."""

    def __init__(self, noted: Mistakes) -> None:
        self._wrong = {place for place, _ in noted.found} - noted.stood_in
        self.unmended = set(self._wrong)

    def put_in(self, model: Any) -> None:
        if self._is_wrong(model, "id") or not hasattr(model, "id"):
            model.id = "model"
        self.unmended.discard(class_place(model))  # what it lacks. If that stays so, it has no schema
        if isinstance(getattr(model, "agents", None), type) and self._is_wrong(model, "agents"):
            model.agents = [model.agents]
        self._mend_stats(model)
        self.mend_space(model)
        if issubclass(model, AgentModel):
            self._mend_schedule(model)
        elif self._is_wrong(model, "neighbourhood") or self._is_wrong(model, "neighborhood"):
            model.neighbourhood = _nearest_neighbourhood(getattr(model, "neighborhood", model.neighbourhood))
            if "neighborhood" in vars(model):
                del model.neighborhood
        if self._is_wrong(model, "directed"):
            model.directed = True
        for owner in _classes_of(model):
            if "__init__" in vars(owner) and self._is_wrong(owner, "__init__"):
                delattr(owner, "__init__")
            self._mend_members(owner, model)
        for name in ("init",) if issubclass(model, AgentModel) else ("init", "step"):
            if _is_in_loaded_file(model) and not inspect.isfunction(getattr(model, name, None)):
                self._is_wrong(model, name)
                setattr(model, name, _missing_method)

    def _is_wrong(self, owner: type, name: str, entry: str | int | None = None) -> bool:
        """If so, the caller mends it."""
        if not _is_in_loaded_file(owner):
            return False
        at = member_place(owner, name, entry)
        found = {each for each in self._wrong if each[:2] == at[:2] and at.column <= each.column < at.end_column}
        self.unmended -= found
        return bool(found)

    def _mend_stats(self, model: Any) -> None:
        labels = model.stats if isinstance(model.stats, dict) else ()
        sound = {label: model.stats[label] for label in labels if not self._is_wrong(model, "stats", label)}
        if self._is_wrong(model, "stats") or len(sound) < len(labels):
            model.stats = sound or {"Count": count(Agent if issubclass(model, AgentModel) else 0)}

    def mend_space(self, model: Any) -> None:
        space, names = getattr(model, "space", None), vars(sys.modules[model.__module__]).values()
        cells = {each for each in names if isinstance(each, type) and issubclass(each, Cell) and is_authors(each)}
        if (
            isinstance(space, Grid | Plane)
            and (len(cells) < 2 or space.cell in cells)
            and self._is_wrong(model, "space")
        ):
            cell: Any = space.cell if space.cell in cells else next(iter(cells), space.cell)
            model.space = type(space)(cell, size=space.size)
            if isinstance(space, Grid):
                object.__setattr__(model.space, "neighbourhood", _nearest_neighbourhood(space.neighbourhood))

    def _mend_schedule(self, model: Any) -> None:
        entries = model.schedule if isinstance(model.schedule, list | tuple) else ()
        sound = [entry for index, entry in enumerate(entries) if not self._is_wrong(model, "schedule", index)]
        if self._is_wrong(model, "schedule") or len(sound) < len(entries):
            # A pass that is left out may be what gives a field its type.
            names = [each for each in entries if isinstance(each, str) and each not in sound]
            methods = [name for name, each in authors_members(model).items() if inspect.isfunction(each)]
            meant = [name for each in names for name in difflib.get_close_matches(each, methods, n=1, cutoff=0.5)]
            model.schedule = [*sound, *meant] or None

    def _mend_members(self, owner: Any, model: Any) -> None:
        settings, members = settings_of(owner), authors_members(owner)
        annotated = [name for base in owner.__mro__ if is_authors(base) for name in own_annotations(base)]
        sides = sides_of(model) if issubclass(model, AgentModel) else model.size_params
        for name in dict.fromkeys([*members, *annotated]):
            member = members.get(name)
            if name in settings and name not in sides:
                if name in _NEUTRAL_SETTINGS and self._is_wrong(owner, name):
                    setattr(owner, name, next(vars(base)[name] for base in owner.__mro__[::-1] if name in vars(base)))
            elif not self._is_wrong(owner, name):
                continue
            elif isinstance(member, FunctionType):
                _mend_arguments(member, ("self",) if issubclass(model, AgentModel) else STEP_ARGUMENTS)
            elif owner is not model or name not in sides:
                setattr(owner, name, UNCLEAR_MEMBER)
            elif not isinstance(member, Param):
                setattr(owner, name, side := model.space.side(10))
                side.__set_name__(owner, name)


def _is_in_loaded_file(cls: type) -> bool:
    """A class from elsewhere outlives the file, and must stay as it is."""
    return "__snapshot__" in vars(sys.modules[cls.__module__])


def _nearest_neighbourhood(name: Any) -> str:
    return difflib.get_close_matches(str(name).lower(), NEIGHBOURHOODS, n=1, cutoff=0)[0]


def _mend_arguments(method: FunctionType, supplied: tuple[str, ...]) -> None:
    """Those that the engine would not supply get a default, of which no use is compiled."""
    names = method.__code__.co_varnames[: method.__code__.co_argcount]
    first = next((index for index, name in enumerate(names) if index and name not in supplied), len(names))
    defaults = method.__defaults__ or ()
    method.__defaults__ = (known(REFUSED),) * (len(names) - first - len(defaults)) + defaults


def _classes_of(model: type[Model]) -> list[type]:
    kinds = getattr(model, "agents", ())
    cell, edge = getattr(getattr(model, "space", None), "cell", None), getattr(model, "edge", None)
    named = (model, *(kinds if isinstance(kinds, list | tuple) else ()), cell, edge)
    return [each for each in named if isinstance(each, type)]
