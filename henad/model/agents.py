"""The classes that an author's agents, cells and model inherit from. `abilities` has what their instances can do."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from henad.errors import ModelError
from henad.model.params import Float, Int, Number

Function = TypeVar("Function", bound=Callable[..., Any])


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


class Open:
    """Tells a type checker that the engine adds attributes."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...


class Agent(Open, metaclass=Kind):
    """A kind of agent. Annotated attributes are its fields, and `self.model` is its model."""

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
        neighbourhood: "moore" for eight neighbours, "von_neumann" for four, or "hex" for six, in axial coordinates.
        size: The parameters that hold the width and the height. The model gets those that it does not declare.
    """

    cell: type[Cell] = Cell
    _: KW_ONLY
    torus: bool = True
    neighbourhood: str = "moore"
    size: tuple[str, str] = ("grid_width", "grid_height")

    def __post_init__(self) -> None:
        _check_space(self)
        if self.neighbourhood not in ("moore", "von_neumann", "hex"):
            raise ModelError(f'a neighbourhood is "moore", "von_neumann" or "hex", not {self.neighbourhood!r}')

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
