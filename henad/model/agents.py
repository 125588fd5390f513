"""The classes that an author's agents and cells inherit from, and their spaces.

Members under `TYPE_CHECKING` are declared for editors. `kernels/agents/abilities.py` supplies those that suit a model.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, SupportsFloat, TypeVar, TypeVarTuple, overload

import numpy as np

from henad.errors import ModelError
from henad.model.base import Function
from henad.model.mistakes import refuse_arguments, written_as
from henad.model.params import Float, Int, Number

if TYPE_CHECKING:
    from types import UnionType

    import typing_extensions

    from henad.model.events import Event
    from henad.model.rng import Rng
    from henad.model.selection import Selection

    SomeAgent = typing_extensions.TypeVar("SomeAgent", bound="Agent", default=Any)
    SomeCell = typing_extensions.TypeVar("SomeCell", bound="Cell", default=Any, covariant=True)
    Arguments = TypeVarTuple("Arguments")
    Kinds = type[SomeAgent] | tuple[type[SomeAgent], ...] | UnionType
else:
    SomeCell = TypeVar("SomeCell")


def parallel(method: Function) -> Function:
    """Run this method of an agent or a cell once a tick for all of them, on several threads if there are any.

    It can change only its own agent or cell, and sees the others as they were before the pass.
    """
    vars(method)["is_parallel"] = True
    return method


def is_parallel(member: Any) -> bool:
    return getattr(member, "is_parallel", False) is True


class ParallelMethod(staticmethod):
    """A parallel method, with the class that it was read from. In a schedule, `Sheep.move` is not `Wolf.move`."""

    is_parallel = True
    owner: type


class Kind(type):
    """The type of the classes whose instances are rows of a run."""

    def __getattribute__(cls, name: str) -> Any:
        member = super().__getattribute__(name)
        if inspect.isfunction(member) and is_parallel(member):
            member = ParallelMethod(member)
            member.owner = cls
        return member

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        raise ModelError(f"only the model makes a {cls.__name__}; an agent comes from self.spawn({cls.__name__}, ...)")


class Agent(metaclass=Kind):
    """A kind of agent. Annotated attributes are its fields.

    Where a method takes a `kind`, that is one of the model's kinds, or several: a base class, a union or a tuple.
    """

    def die(self) -> None:
        """Leave the model. A kind that overrides this calls `super().die()`."""
        self._die_()

    if TYPE_CHECKING:
        _die_: Callable[[], None]

        model: Any
        """Its model. Annotate it, as in `model: "Farm"`, for an editor to know the model's members."""
        cell: Any
        """The cell that it is on. Annotate it, as in `cell: Patch`, for an editor to know the cell's members."""

        @property
        def rng(self) -> Rng:
            """Its own random stream."""

        @property
        def id(self) -> int:
            """A number that no other agent of the run has."""

        @property
        def index(self) -> int:
            """Its row, which is used again after the tick in which it dies."""

        @property
        def alive(self) -> bool:
            """False once it has died. Its fields can be read until that tick ends."""

        @property
        def x(self) -> Any:
            """Its column on a grid, an int, or its place on a plane, a float."""

        @property
        def y(self) -> Any:
            """Its row on a grid, an int, or its place on a plane, a float. It grows downwards."""

        @overload
        def spawn(self, /, **fields: Any) -> Self: ...
        @overload
        def spawn(self, kind: type[SomeAgent], /, **fields: Any) -> SomeAgent: ...
        def spawn(self, kind: Any = ..., /, **fields: Any) -> Any:
            """A child where it is, of its own kind unless one is given. Other fields take their defaults."""

        def after(self, delay: SupportsFloat, method: Callable[[*Arguments], Any], /, *arguments: *Arguments) -> Event:
            """Call `method(*arguments)` in `delay` ticks, which may be a fraction. It lapses if this agent dies."""

        def near(self, kind: Kinds[SomeAgent] = ..., radius: SupportsFloat = 1) -> Selection[SomeAgent]:
            """The others up to `radius` steps away on a grid, or at that distance or nearer on a plane.

            On a plane both arguments are required.
            """

        @overload
        def move_to(self, cell: Cell) -> None: ...
        @overload
        def move_to(self, x: SupportsFloat, y: SupportsFloat) -> None: ...
        def move_to(self, *place: Any, **named: Any) -> None:
            """Move to a cell of a grid, or to a point of a plane. That wraps on a torus, and fails beyond a wall."""

        def move_by(self, dx: SupportsFloat, dy: SupportsFloat) -> None:
            """Move on a plane, as `move_to(x + dx, y + dy)` does."""

        def offset_to(self, other: Agent) -> tuple[float, float]:
            """`(dx, dy)` by the shortest way on a plane."""

        def distance_to(self, other: Agent) -> float:
            """The length of the shortest way on a plane."""


class Cell(metaclass=Kind):
    """A cell of a grid, or a unit square of a plane. Annotated attributes are its fields."""

    if TYPE_CHECKING:
        model: Any
        """Its model. Annotate it, as in `model: "Farm"`, for an editor to know the model's members."""

        @property
        def rng(self) -> Rng:
            """Its own random stream."""

        @property
        def x(self) -> int:
            """Its column, from 0 at the left."""

        @property
        def y(self) -> int:
            """Its row, from 0 at the top."""

        @property
        def neighbours(self) -> Selection[Self]:
            """The eight, four or six cells around it, or fewer at a wall."""

        @property
        def empty(self) -> bool:
            """Whether no agent is on this cell of a grid."""

        def after(self, delay: SupportsFloat, method: Callable[[*Arguments], Any], /, *arguments: *Arguments) -> Event:
            """Call `method(*arguments)` in `delay` ticks, which may be a fraction."""

        def within(self, radius: int) -> Selection[Self]:
            """The cells up to `radius` steps away, itself included."""

        def has(self, kind: Kinds[Agent]) -> bool:
            """Whether an agent of this kind is on this cell of a grid."""

        def agents(self, kind: Kinds[SomeAgent] = ...) -> Selection[SomeAgent]:
            """The agents on this cell of a grid, the latest arrival first."""


@written_as('Patch, torus=False, neighbourhood="hex"', misleads_rules=True)
@dataclass(frozen=True)
class Grid(Generic[SomeCell]):
    """Square or hexagonal cells, each of which holds any number of agents.

    Args:
        cell: The class with the cells' fields and methods.
        torus: Whether the edges wrap around.
        neighbourhood: "moore" for eight neighbours, "von_neumann" for four, or "hex" for six, in axial coordinates.
        size: The parameters that hold the width and the height. The model gets those that it does not declare.
    """

    cell: type[SomeCell] = Cell  # type: ignore[assignment]
    _: KW_ONLY
    torus: bool = True
    neighbourhood: Literal["moore", "von_neumann", "hex"] = "moore"
    size: tuple[str, str] = ("grid_width", "grid_height")

    def __post_init__(self) -> None:
        _check_space(self)
        if self.neighbourhood not in ("moore", "von_neumann", "hex"):
            message = f'a neighbourhood is "moore", "von_neumann" or "hex", not {self.neighbourhood!r}'
            refuse_arguments(message, misleads_rules=True)

    @staticmethod
    def side(default: float) -> Number:
        return Int(default, min=1, max=10_000, live=False)


@written_as("Patch, torus=False", misleads_rules=True)
@dataclass(frozen=True)
class Plane(Generic[SomeCell]):
    """Continuous space.

    Args:
        cell: If given, the plane is covered with unit squares of this class.
        torus: Whether the edges wrap around.
        size: The parameters that hold the width and the height. The model gets those that it does not declare.
        precision: `float`, or `numpy.float32` for positions and distances in single precision.
        bin_size: The model's attribute that gives the side of the squares that `near` searches. It decides the order
            in which agents are found, and the speed. By default the side follows the population.
    """

    cell: type[SomeCell] | None = None
    _: KW_ONLY
    torus: bool = True
    size: tuple[str, str] = ("world_width", "world_height")
    precision: type = float
    bin_size: str | None = None

    def __post_init__(self) -> None:
        _check_space(self)
        if self.precision not in (float, np.float32):
            message = f"a plane's precision is float or numpy.float32, not {self.precision!r}"
            refuse_arguments(message, misleads_rules=True)

    @staticmethod
    def side(default: float) -> Number:
        return Float(default, min=1, max=1e9, live=False)


def _check_space(space: Grid | Plane) -> None:
    size = type(space).size
    if space.cell is not None and not (isinstance(space.cell, type) and issubclass(space.cell, Cell)):
        given = space.cell.__name__ if isinstance(space.cell, type) else repr(space.cell)
        advice = "" if isinstance(space.cell, type) else f"; its size comes from the parameters {' and '.join(size)}"
        message = f"a {type(space).__name__} takes a subclass of henad.Cell, not {given}{advice}"
        refuse_arguments(message, misleads_rules=True)
        object.__setattr__(space, "cell", type(space).cell)
    if not (isinstance(space.size, tuple | list) and [type(name) for name in space.size] == [str, str]):
        refuse_arguments(f"size names two parameters, such as {size}; it cannot be {space.size!r}", misleads_rules=True)
        object.__setattr__(space, "size", size)
    if isinstance(space.torus, str):
        refuse_arguments(f"torus is True or False, not {space.torus!r}")
