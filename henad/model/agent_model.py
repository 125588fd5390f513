"""The class that an author's agent model inherits from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from henad.errors import ModelError, about
from henad.model.agents import Agent, Grid, Open, Plane
from henad.model.base import DEFAULT_COLORS, Model, members_of
from henad.model.params import Number
from henad.model.stats import Color, count
from henad.model.structure import Structure

DEFAULT_SIDE = 100


class AgentModel(Model, Open):
    """A model of agents. Annotated attributes are its own fields. It defines `init`, and usually `step`.

    Attributes:
        agents: The kinds of agent.
        space: Where the agents are, if anywhere.
        schedule: The passes of a tick: parallel methods, and names of the model's methods. By default the parallel
            methods run in the order declared, and then `step`.
        palette: The colours that the agents' `color` picks from. `cell_palette` does the same for cells.
        max_agents: A run fails when it has more, before it can take all memory.
        chunk_size: The agents or cells in one job of a parallel pass. Under henad-0.3 streams they share a stream.
    """

    stats: ClassVar[dict[str, Any]] = {"Agents": count(Agent)}
    agents: ClassVar[Sequence[type[Agent]]] = ()
    space: ClassVar[Grid | Plane | None] = None
    schedule: ClassVar[Sequence[Any] | None] = None
    palette: ClassVar[Sequence[Color]] = DEFAULT_COLORS
    cell_palette: ClassVar[Sequence[Color]] = DEFAULT_COLORS
    max_agents: ClassVar[int] = 20_000_000
    chunk_size: ClassVar[int] = 256

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not isinstance(cls.space, Grid | Plane | None):
            raise ModelError(f"the space of {cls.__name__} must be henad.Grid(...) or henad.Plane(...)")
        for name in sides_of(cls):
            _declare_side(cls, name)
        if "size_params" not in vars(cls):
            # Any whole number that only `init` reads may be a head count.
            fixed = {name: each for name, each in members_of(cls).items() if isinstance(each, Number) and not each.live}
            cls.size_params = tuple(name for name, each in fixed.items() if each.whole or name in sides_of(cls))

    _added_: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def _members_(cls) -> dict[str, Any]:
        return dict.fromkeys(cls._added_) | super()._members_()

    @classmethod
    def _validate_(cls) -> None:
        Structure(cls)


def sides_of(model: type[AgentModel]) -> tuple[str, ...]:
    """The parameters that hold the width and the height of its space."""
    return model.space.size if model.space else ()


def _declare_side(model: type[AgentModel], name: str) -> None:
    """A plain number in the class's body is the parameter's default."""
    side = getattr(model, name, DEFAULT_SIDE)
    if model.space and isinstance(side, int | float):
        with about(f"{model.__name__}.{name}"):
            side = model.space.side(side)
        side.__set_name__(model, name)
        setattr(model, name, side)
        model._added_ = (*model._added_, name)
    if not isinstance(side, Number):
        raise ModelError(f"'{name}' sizes the space, so it must be a number or a parameter")
    side.live = False
