"""The classes that an author's agents, cells and model inherit from. `abilities` has what their instances can do."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from henad.errors import ModelError, about
from henad.jit import inlined
from henad.model.base import DEFAULT_COLORS, Build, Model
from henad.model.params import Float, Int, Number
from henad.model.stats import Color, count

if TYPE_CHECKING:
    from henad.model.kernel import Kernel

Function = TypeVar("Function", bound=Callable[..., Any])

DEFAULT_SIDE = 100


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

    @property
    def _numba_type_(cls) -> Any:
        from henad.model.agents.handles.operators import KindType

        return KindType(cls)

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        raise ModelError(f"only the model makes a {cls.__name__}; an agent comes from self.spawn({cls.__name__}, ...)")


class Open:
    """Tells a type checker that the engine adds attributes."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...


class Agent(Open, metaclass=Kind):
    """A kind of agent. Annotated attributes are its fields, and `self.model` is its model."""

    @inlined
    def die(self) -> None:
        """Leave the model. A kind that overrides this calls `super().die()`."""
        self._die()


class Cell(Open, metaclass=Kind):
    """A cell of a grid. Annotated attributes are its fields, and `self.model` is its model."""


@dataclass(frozen=True)
class Grid:
    """Square cells, each of which holds any number of agents.

    Args:
        cell: The class with the cells' fields and methods.
        torus: Whether the edges wrap around.
        neighbourhood: "moore" for eight neighbours, or "von_neumann" for four.
        size: The parameters that hold the width and the height. The model gets those that it does not declare.
    """

    cell: type[Cell] = Cell
    _: KW_ONLY
    torus: bool = True
    neighbourhood: str = "moore"
    size: tuple[str, str] = ("grid_width", "grid_height")

    def __post_init__(self) -> None:
        _check_space(self)
        if self.neighbourhood not in ("moore", "von_neumann"):
            raise ModelError(f'a neighbourhood is "moore" or "von_neumann", not {self.neighbourhood!r}')

    @staticmethod
    def side(default: float) -> Number:
        return Int(default, min=1, max=10_000, live=False)


@dataclass(frozen=True)
class Plane:
    """Continuous space.

    Args:
        cell: If given, the plane is covered with unit squares of this class.
        torus: Whether the edges wrap around.
        size: The parameters that hold the width and the height. The model gets those that it does not declare.
        precision: `float`, or `numpy.float32` for positions and distances in single precision.
        bin_size: The model's attribute that gives the side of the squares that `near` searches. It decides the order
            in which agents are found, and the speed. By default the side follows the population.
    """

    cell: type[Cell] | None = None
    _: KW_ONLY
    torus: bool = True
    size: tuple[str, str] = ("world_width", "world_height")
    precision: type = float
    bin_size: str | None = None

    def __post_init__(self) -> None:
        _check_space(self)
        if self.precision not in (float, np.float32):
            raise ModelError(f"a plane's precision is float or numpy.float32, not {self.precision!r}")

    @staticmethod
    def side(default: float) -> Number:
        return Float(default, min=1, max=1e9, live=False)


def _check_space(space: Grid | Plane) -> None:
    if space.cell is not None and not (isinstance(space.cell, type) and issubclass(space.cell, Cell)):
        raise ModelError(
            f"a {type(space).__name__} takes a subclass of henad.Cell, not {space.cell!r}; "
            f"its size comes from the parameters {' and '.join(type(space).size)}"
        )
    if len(space.size) != 2 or not all(isinstance(name, str) for name in space.size):
        raise ModelError(f"size names two parameters, such as {type(space).size}; it cannot be {space.size!r}")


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
        for name in cls._sides():
            cls._declare_side(name)
        if "size_params" not in vars(cls):
            # Any whole number that only `init` reads may be a head count.
            fixed = {name: each for name, each in cls.members().items() if isinstance(each, Number) and not each.live}
            cls.size_params = tuple(name for name, each in fixed.items() if each.whole or name in cls._sides())

    @classmethod
    def digest(cls) -> str | None:
        from henad.model.agents.blueprint import Blueprint

        digest = super().digest()
        marks = digest and not vars(cls).get("_digest") and Blueprint(cls).digest_marks()
        return hashlib.sha256(repr((digest, marks)).encode()).hexdigest() if marks else digest

    @classmethod
    def _sides(cls) -> tuple[str, ...]:
        return cls.space.size if cls.space else ()

    @classmethod
    def _declare_side(cls, name: str) -> None:
        """A plain number in the class's body is the parameter's default."""
        side = getattr(cls, name, DEFAULT_SIDE)
        if cls.space and isinstance(side, int | float):
            with about(f"{cls.__name__}.{name}"):
                side = cls.space.side(side)
            side.__set_name__(cls, name)
            setattr(cls, name, side)
            cls._added = (*cls._added, name)
        if not isinstance(side, Number):
            raise ModelError(f"'{name}' sizes the space, so it must be a number or a parameter")
        side.live = False

    _added: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def members(cls) -> dict[str, Any]:
        return dict.fromkeys(cls._added) | super().members()

    @classmethod
    def validate(cls) -> None:
        from henad.model.agents.blueprint import Blueprint

        Blueprint(cls)

    @classmethod
    def rule_kernel(cls, values: np.ndarray, build: Build) -> Kernel:
        from henad.model.agents.kernel import AgentKernel
        from henad.model.agents.program import Program

        return AgentKernel(Program.of(cls, build.jit), values, build)
