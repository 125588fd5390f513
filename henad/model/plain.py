"""Models in any Python, which are not compiled."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, SupportsFloat

from henad.errors import ModelError, about, unknown
from henad.model.base import Model, declared_actions, declared_stats, members_of, required_method
from henad.model.events import Event, schedules_events
from henad.model.mistakes import Mistakes
from henad.model.stats import Stat, Stratified

_ARGUMENTS = ("rng", "seed")


class PlainModel(Model):
    """A class with `init`, `step` and `stats`, run as it is. Each run has an instance of its own.

    `init`, `step` and actions may take `rng`, a numpy `Generator`, and `seed`, a whole number for another library's
    generator. Each call has its own, made from the run's seed. Parameters and `tick` are attributes of `self`.
    A stat is a function of `self`, or the name of an attribute or a method.
    """

    _holds_gil_ = _takes_logs_ = True
    tick: int
    """The tick being left, from 0. In a stat, the tick being sampled."""

    if TYPE_CHECKING:
        time: float
        """In a model that calls `after`, the time of the event that is running. Anywhere else it equals `tick`."""

        def after(self, delay: SupportsFloat, method: Callable[..., Any], /, *arguments: Any) -> Event:
            """Call `method(*arguments)` in `delay` ticks, which may be a fraction. It may also take `rng`."""

    @classmethod
    def _validate_(cls) -> None:
        noted = Mistakes()
        for name in routines_of(cls):
            with noted.at(cls, name):
                arguments_of(required_method(cls, name))
        for action in declared_actions(cls):
            with noted.at(cls, action.__name__):
                arguments_of(action)
        if "__init__" in members_of(cls) and cls.__init__ is not object.__init__:
            noted.note("a run is set up in init(self, rng), so the class has no use for __init__", cls, "__init__")
        for label, stat in declared_stats(cls).items():
            with noted.at(cls, "stats", label), about(f"stat '{label}'"):
                stat_reader(stat)
        noted.raise_any()


def routines_of(model: type[Model]) -> tuple[str, ...]:
    """A model that runs on events needs no `step`."""
    return ("init",) if not hasattr(model, "step") and schedules_events([model]) else ("init", "step")


def arguments_of(method: Any) -> list[str]:
    """Which of `rng` and `seed` the method asks for."""
    parameters = list(inspect.signature(method).parameters.values())[1:]
    for parameter in parameters:
        if parameter.name not in _ARGUMENTS and parameter.default is parameter.empty:
            raise ModelError(f"{method.__name__}: {unknown('argument', parameter.name, _ARGUMENTS)}")
    return [parameter.name for parameter in parameters if parameter.name in _ARGUMENTS]


def stat_reader(stat: Stat) -> Callable[[Any], Any]:
    source = stat.source.fget if isinstance(stat.source, property) else stat.source
    if isinstance(stat, Stratified) and isinstance(source, type):
        raise ModelError('name the attribute that holds what to count, as in henad.count("people", by={"sex": Sex})')
    if callable(source):
        return source
    if not isinstance(source, str):
        raise ModelError("expected a function of the model, or the name of an attribute or a method")

    def read(model: Any) -> Any:
        value = getattr(model, source)
        return value() if callable(value) else value

    return read
