"""An agent model's declarations, read and checked without the compiler."""

import inspect
from dataclasses import dataclass
from typing import Any

from henad.errors import ModelError, about, placed_error, unknown
from henad.model.agents import Agent, Cell, ParallelMethod, is_parallel
from henad.model.authors import authors_members, plain_function
from henad.model.base import Model, declared_actions, declared_stats, required_method, settings_of
from henad.model.events import schedules_events
from henad.model.fields import FieldSpec, declared_fields
from henad.model.logs import Log
from henad.model.misplaced import note_misplaced_in_agent_model
from henad.model.mistakes import Mistakes, declared_at
from henad.model.names import is_color, is_engines_name, require_authors_name
from henad.model.params import Param
from henad.model.places import function_place
from henad.model.stats import Count, Stat, Stratified

MOST_KINDS = 62  # a set of kinds is a bit mask


@dataclass(frozen=True)
class PassSpec:
    """Calls the method `name` of the model, or in parallel of the agents of `kinds` or of the cells."""

    name: str
    kinds: tuple[type, ...] = ()
    on_cells: bool = False

    @property
    def is_parallel(self) -> bool:
        return self.on_cells or bool(self.kinds)


class Structure:
    def __init__(self, model: Any) -> None:
        self.model, self.space = model, model.space
        with declared_at(model, "agents"):
            self.kinds = _kinds(model)
        self.cell = self.space.cell if self.space else None
        self.classes: list[type] = [*self.kinds, *filter(None, [self.cell])]
        self._mistakes = noted = Mistakes()
        self.fields: dict[type, list[FieldSpec]] = {}
        for owner in (*self.classes, model):
            self.read_fields(owner)
        with noted.at(model, "init"):
            _check_arguments(required_method(model, "init"))
        with noted.at(model, "schedule"):
            self._read_schedule()
        for label, stat in declared_stats(model).items():
            with noted.at(model, "stats", label), about(f"stat '{label}'"):
                self._check_stat(stat)
        for action in declared_actions(model):
            with noted.at(model):
                _check_arguments(action)
        self._check_settings()
        note_misplaced_in_agent_model(model, self.classes, noted)
        noted.raise_any()

    def _read_schedule(self) -> None:
        model = self.model
        if not isinstance(model.schedule, list | tuple | None):
            raise ModelError('schedule lists the passes of a tick, as in schedule = [Ant.move, "harvest"]')
        self.passes = self._usual_passes() if model.schedule is None else []
        for index, entry in enumerate(model.schedule or ()):
            with self._mistakes.at(model, "schedule", index):
                self.passes.append(self._pass(entry))
        if not self.passes and not model.schedule and not schedules_events([model, *self.classes]):
            required_method(model, "step")
        for spec in self.passes:
            for owner in spec.kinds or [self.cell if spec.on_cells else model]:
                with self._mistakes.at(model, "schedule"):
                    _check_arguments(getattr(owner, spec.name))

    def _check_settings(self) -> None:
        model = self.model
        for name, highest in (("max_agents", 2**31 - 8), ("chunk_size", 2**20)):
            with self._mistakes.at(model, name):
                if not isinstance(getattr(model, name), int) or not 1 <= getattr(model, name) <= highest:
                    raise ModelError(f"{name} must be a whole number from 1 to {highest}")
        with self._mistakes.at(model, "space"):
            if (bin_size := getattr(self.space, "bin_size", None)) is not None:
                self._check_member(bin_size)
        for name in ("palette", "cell_palette", "edge_palette"):
            palette = getattr(model, name, [(0, 0, 0, 0)])
            with self._mistakes.at(model, name):
                if not (isinstance(palette, list | tuple) and palette and all(map(is_color, palette))):
                    raise ModelError(
                        f"{name} must be a list of colours, each four whole numbers from 0 to 255: (r, g, b, a)"
                    )

    def read_fields(self, owner: type) -> None:
        is_model, noted = owner is self.model, self._mistakes
        if "__init__" in {name for base in owner.__mro__[:-1] for name in vars(base)}:
            message = (
                f"{owner.__name__} cannot have __init__: declare fields with types, as in `energy: float = 0`, "
                "and set them in the model's `init` or with keywords of `spawn`"
            )
            noted.note(message, owner, "__init__")
        settings = settings_of(owner) if is_model else set()
        with noted.at(owner):
            self.fields[owner] = declared_fields(owner, [self.model, *self.classes], settings, self._supplied(owner))
        for name, member in authors_members(owner).items():
            with noted.at(owner, name):
                _check_belongs(owner, name, member, is_model=is_model)
        with noted.at(owner, "color"):
            _check_arguments(getattr(owner, "color", None))
        for spec in self.fields.get(owner, ()):
            with noted.at(owner, spec.name):
                require_authors_name(owner, spec.name)
                for target in spec.targets:
                    if not any(issubclass(each, target) for each in self.classes):
                        raise ModelError(
                            f"{owner.__name__}.{spec.name} refers to {target.__name__}, which the model lacks"
                        )

    def _supplied(self, owner: type) -> dict[str, type]:
        if issubclass(owner, Agent):
            return {"model": Model, "cell": Cell} if self.cell else {"model": Model}
        if issubclass(owner, Cell):
            return {"model": Model}
        return {} if owner is self.model else {"model": Model, "source": Agent, "target": Agent}

    def _usual_passes(self) -> list[PassSpec]:
        """Kinds whose parallel methods have one name share a pass."""
        passes = [
            PassSpec(name, tuple(kind for kind in self.kinds if is_parallel(getattr(kind, name, None))))
            for name in _merged([_parallel_methods(kind) for kind in self.kinds])
        ]
        passes += [PassSpec(name, on_cells=True) for name in _parallel_methods(self.cell)] if self.cell else []
        return [*passes, *([PassSpec("step")] if hasattr(self.model, "step") else [])]

    def _pass(self, entry: Any) -> PassSpec:
        name = entry if isinstance(entry, str) else getattr(entry, "__name__", repr(entry))
        if isinstance(entry, str) or getattr(self.model, name, None) is entry:
            with about("schedule"):
                required_method(self.model, name)
            return PassSpec(name)
        if not is_parallel(entry):
            raise ModelError(f"schedule: '{name}' is neither a method of the model nor marked with @henad.parallel")
        if isinstance(entry, ParallelMethod):
            owners = [each for each in self.classes if issubclass(each, entry.owner)]
        else:  # from a mixin that is no kind of agent
            owners = [each for each in self.classes if any(vars(base).get(name) is entry for base in each.__mro__)]
        if not owners:
            raise ModelError(f"schedule: '{name}' belongs to none of the model's agents or cells")
        return PassSpec(name, on_cells=True) if issubclass(owners[0], Cell) else PassSpec(name, tuple(owners))

    def partial_passes(self) -> list[tuple[int, str]]:
        """The place and class of each entry of the schedule that leaves out a kind which inherits its method.

        A fingerprint sees only the method.
        """
        return [
            (place, entry.owner.__name__)
            for place, entry in enumerate(self.model.schedule or ())
            if isinstance(entry, ParallelMethod)
            for kind in self.kinds
            if not issubclass(kind, entry.owner)
            if any(vars(base).get(entry.__name__) is entry.__func__ for base in kind.__mro__)
        ]

    def digest_marks(self) -> list[Any]:
        """What sets this model's runs apart from those that version 0.1.0 gave for the same code. Usually nothing."""
        marks: list[Any] = [*self.partial_passes()]
        if self.model.schedule is None:
            orders = [_parallel_methods(kind) for kind in self.kinds]
            if _merged(orders) != list(dict.fromkeys(name for order in orders for name in order)):
                marks.append("declared order")
        return marks

    def kinds_under(self, base: Any) -> list[type]:
        return [kind for kind in self.kinds if isinstance(base, type) and issubclass(kind, base)]

    def _check_stat(self, stat: Stat) -> None:
        if isinstance(stat, Stratified) and isinstance(stat.source, type):
            counted = [*self.classes, *filter(None, [getattr(self.model, "edge", None)])]
            if stat.source is not Agent and not any(
                isinstance(x, type) and issubclass(x, stat.source) for x in counted
            ):
                raise ModelError(f"{stat.source.__name__} is none of the model's kinds of agent, cell or edge")
        elif isinstance(stat.source, Count):
            if not self.kinds_under(stat.source.what) and stat.source.what is not Agent:
                raise ModelError(f"henad.count takes one of the model's kinds of agent, not {stat.source.what!r}")
        elif isinstance(stat.source, str):
            self._check_member(stat.source)
        elif callable(stat.source) and not isinstance(stat.source, type):
            _check_arguments(stat.source)
        elif not isinstance(stat.source, property):
            raise ModelError(f"expected henad.count(KIND), a function of the model or a name, not {stat.source!r}")

    def _check_member(self, name: str) -> None:
        if self.model not in self.fields:  # they have a mistake of their own
            return
        names = [*authors_members(self.model), *(spec.name for spec in self.fields[self.model])]
        if name not in names:
            settings = settings_of(self.model)
            offered = [each for each in names if each not in settings and not is_engines_name(each)]
            raise ModelError(str(unknown("field or method", name, offered)))
        _check_arguments(getattr(self.model, name, None))


def _check_belongs(owner: type, name: str, member: Any, *, is_model: bool) -> None:
    if is_model:
        if is_parallel(member):
            raise ModelError(f"'{name}' is a method of the model, and only an agent's or a cell's can be parallel")
    elif isinstance(member, Param) or hasattr(member, "action_label"):
        raise ModelError(f"{owner.__name__}.{name} belongs in the model's class, as all parameters and actions do")
    elif isinstance(member, Log):
        raise ModelError(f"{owner.__name__}.{name} is a log, which belongs in the model's class")
    else:
        require_authors_name(owner, name)


def _parallel_methods(owner: type) -> list[str]:
    members = authors_members(owner)
    for name, member in members.items():
        if not is_parallel(member) and any(is_parallel(vars(base).get(name)) for base in owner.__mro__):
            with declared_at(owner, name):
                raise ModelError(
                    f"{owner.__name__}.{name} overrides a parallel method, so it needs @henad.parallel too"
                )
    return [name for name, member in members.items() if is_parallel(member)]


def _merged(orders: list[list[str]]) -> list[str]:
    """All the names, in an order that agrees with each of `orders`."""
    merged: list[str] = []
    while any(orders):
        ready = [order[0] for order in orders if order and not any(order[0] in other[1:] for other in orders)]
        if not ready:
            raise ModelError("its kinds declare their parallel methods in different orders, so it needs a schedule")
        merged.append(ready[0])
        orders = [[name for name in order if name != ready[0]] for order in orders]
    return merged


def _check_arguments(method: Any) -> None:
    """The engine calls `method` with nothing but its own model, agent or cell."""
    method = plain_function(method)
    if inspect.isfunction(method):
        try:
            inspect.signature(method).bind(None)
        except TypeError:
            message = f"{method.__name__} must take only `self`, which has what it needs"
            if method.__name__ == "<lambda>":
                message = "this must take only the model, as in `lambda model: ...`"
            raise placed_error([(function_place(method.__code__), message)]) from None


def _kinds(model: Any) -> list[type]:
    kinds = model.agents
    needs_some = not (model.space.cell if model.space else schedules_events([model]))
    is_list = isinstance(kinds, list | tuple) and needs_some <= len(kinds) <= MOST_KINDS
    for kind in kinds if is_list else ():
        if not (isinstance(kind, type) and issubclass(kind, Agent)):
            name = kind.__name__ if isinstance(kind, type) else repr(kind)
            raise ModelError(f"{name} is no subclass of henad.Agent; agents lists those, as in agents = [Sheep, Wolf]")
    if not is_list:
        raise ModelError(
            f"it needs a list of 1 to {MOST_KINDS} subclasses of henad.Agent, as in agents = [Sheep, Wolf]"
        )
    if len({kind.__name__ for kind in kinds}) < len(kinds):
        raise ModelError("each of its agents must be listed once, and have a name of its own")
    return list(kinds)
