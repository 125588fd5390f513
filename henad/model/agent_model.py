"""The class that an author's agent model inherits from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, SupportsFloat, cast

from henad.errors import ModelError, about
from henad.model.agent_tables import agent_tables
from henad.model.agents import Agent, Grid, Plane
from henad.model.base import DEFAULT_COLORS, Model, members_of
from henad.model.mistakes import Mistakes
from henad.model.params import Number
from henad.model.stats import Color, count
from henad.model.structure import Structure

if TYPE_CHECKING:
    from henad.model.agents import Arguments, Cell, Kinds, SomeAgent, SomeCell
    from henad.model.events import Event
    from henad.model.rng import Rng
    from henad.model.selection import Selection

    class _WithCells(Protocol[SomeCell]):
        @property
        def space(self) -> Grid[SomeCell] | Plane[SomeCell] | None: ...


DEFAULT_SIDE = 100


class AgentModel(Model):
    """A model of agents, cells or both. Annotated attributes are its fields. It defines `init`, and usually `step`."""

    stats: ClassVar[dict[str, Any]] = {"Agents": count(Agent)}
    agents: ClassVar[Sequence[type[Agent]]] = ()
    """The kinds of agent. The agents themselves are `self.all()`."""
    space = cast("object", None)  # with a closer type, a type checker would lose the class of a model's own cells
    """Where the agents are, if anywhere: a `henad.Grid` or a `henad.Plane`."""
    schedule: ClassVar[Sequence[Any] | None] = None
    """The passes of a tick: parallel methods, and names of the model's methods.

    By default the parallel methods run in the order declared, and then `step`.
    """
    palette: ClassVar[Sequence[Color]] = DEFAULT_COLORS
    """The colours that an agent's `color` picks from."""
    cell_palette: ClassVar[Sequence[Color]] = DEFAULT_COLORS
    """The colours that a cell's `color` picks from."""
    max_agents: ClassVar[int] = 20_000_000
    """A run fails when it has more, before it can take all memory."""
    chunk_size: ClassVar[int] = 256
    """The agents or cells in one job of a parallel pass. Under henad-0.3 streams they share a stream."""

    if TYPE_CHECKING:
        grid_width: Any
        """The parameter with a grid's columns. A number here is its default."""
        grid_height: Any
        """The parameter with a grid's rows. A number here is its default."""
        world_width: Any
        """The parameter with a plane's width. A number here is its default."""
        world_height: Any
        """The parameter with a plane's height. A number here is its default."""
        width: Any
        """Of the space: an int on a grid, a float on a plane."""
        height: Any
        """Of the space: an int on a grid, a float on a plane."""
        time: float
        """The time of the event that is running. Anywhere else it equals `tick`."""

        @property
        def tick(self) -> int:
            """The tick being left, from 0. In a stat, the tick being sampled."""

        @property
        def rng(self) -> Rng:
            """The model's own random stream."""

        @property
        def cells(self: _WithCells[SomeCell]) -> Selection[SomeCell]:
            """All cells, row by row."""

        def all(self, kind: Kinds[SomeAgent] = ...) -> Selection[SomeAgent]:
            """The living agents, kind by kind. A birth goes last, and a death puts the last in its place."""

        def shuffled(self, kind: Kinds[SomeAgent] = ...) -> Selection[SomeAgent]:
            """The living agents in a random order, anew at each call."""

        def spawn(self, kind: type[SomeAgent], /, *place: Cell | SupportsFloat, **fields: Any) -> SomeAgent:
            """A new agent. Its place is a cell on a grid, or `x, y` on a plane. Other fields take their defaults."""

        def after(self, delay: SupportsFloat, method: Callable[[*Arguments], Any], /, *arguments: *Arguments) -> Event:
            """Call `method(*arguments)` in `delay` ticks, which may be a fraction."""

        def cell_at(self: _WithCells[SomeCell], x: int, y: int) -> SomeCell:
            """The cell in this column and row. That wraps on a torus, and fails beyond a wall."""

        def empty_cell(self: _WithCells[SomeCell], rng: Rng) -> SomeCell:
            """A random cell of a grid without agents. Pass the mover's `rng`. It fails if there is none."""

        def near(
            self, x: SupportsFloat, y: SupportsFloat, kind: Kinds[SomeAgent], radius: SupportsFloat
        ) -> Selection[SomeAgent]:
            """The agents at `radius` or nearer to a point of a plane."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        noted = Mistakes()
        if not isinstance(cls.space, Grid | Plane | None):
            noted.note(f"the space of {cls.__name__} must be henad.Grid(...) or henad.Plane(...)", cls, "space")
            cls.space = Plane() if cls.space is Plane else Grid()
        for name in sides_of(cls):
            with noted.at(cls, name):
                _declare_side(cls, name)
        noted.raise_or_postpone()
        if "size_params" not in vars(cls):
            # Any whole number that only `init` reads may be a head count.
            fixed = {name: each for name, each in members_of(cls).items() if isinstance(each, Number) and not each.live}
            cls.size_params = tuple(name for name, each in fixed.items() if each.whole or name in sides_of(cls))

    _takes_logs_ = True
    _added_: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def _members_(cls) -> dict[str, Any]:
        return dict.fromkeys(cls._added_) | super()._members_()

    @classmethod
    def _validate_(cls) -> None:
        cls._agent_tables_ = agent_tables(Structure(cls))


def sides_of(model: type[AgentModel]) -> tuple[str, ...]:
    """The parameters that hold the width and the height of its space."""
    return model.space.size if isinstance(model.space, Grid | Plane) else ()


def _declare_side(model: type[AgentModel], name: str) -> None:
    """A plain number in the class's body is the parameter's default."""
    side = getattr(model, name, DEFAULT_SIDE)
    if isinstance(model.space, Grid | Plane) and isinstance(side, int | float):
        with about(f"{model.__name__}.{name}"):
            side = model.space.side(side)
        side.__set_name__(model, name)
        setattr(model, name, side)
        model._added_ = (*model._added_, name)
    if not isinstance(side, Number):
        raise ModelError(f"'{name}' sizes the space, so it must be a number or a parameter")
    side.live = False
