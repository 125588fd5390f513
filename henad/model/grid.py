"""Cellular automata."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar, overload

from henad.model.base import Model
from henad.model.grid_rules import declared_rules
from henad.model.params import UInt32
from henad.model.stats import Color

if TYPE_CHECKING:
    import numpy as np
    import typing_extensions

    Value = typing_extensions.TypeVar("Value", default=Any)
else:
    Value = TypeVar("Value")


class Cells(Generic[Value]):
    """The `grid` that a grid model's function can ask for, indexed `[y, x]`.

    A slice reads as an array of states, which is a copy. Only an `init` or an action of the whole grid can assign.
    """

    if TYPE_CHECKING:

        @property
        def width(self) -> int:
            """The number of columns."""

        @property
        def height(self) -> int:
            """The number of rows."""

        @property
        def size(self) -> int:
            """The number of cells."""

        def count(self, state: float) -> int:
            """The number of cells in this state. Where cells have fields, the first is their state."""

        @overload
        def __getitem__(self, place: tuple[int, int]) -> Value: ...
        @overload
        def __getitem__(self, place: tuple[slice, int | slice] | tuple[int, slice]) -> np.ndarray: ...
        def __getitem__(self, place: Any) -> Any: ...

        def __setitem__(self, place: tuple[int | slice, int | slice], value: Value | np.ndarray) -> None:
            """Either index may be a slice. `value` is then one cell for all, or an array."""

        def __array__(self) -> np.ndarray: ...


class GridModel(Model):
    """A grid of cells that all step at once, by a rule that is compiled.

    `init`, `step`, actions and stats name the arguments that they want, out of `cell`, `neighbours` (a tuple), `rng`
    (a `henad.Rng`), `x`, `y` and `grid` (a `henad.Cells`). They read parameters and `tick` from `self`.
    """

    cell: ClassVar[Any] = None
    """What a cell holds: `int`, `float`, `bool`, a numpy type, or a `NamedTuple` of those. By default 0 to 255."""
    neighbourhood: ClassVar[Literal["moore", "von_neumann", "hex"]] = "moore"
    """The eight cells around a cell, the four beside it, or the six around a hexagon in axial coordinates."""
    outside: ClassVar[Any] = None
    """What a cell sees beyond the edge. None joins opposite edges."""
    palette: ClassVar[Sequence[Color]] = ()
    """A colour for each state."""

    size_params = ("grid_width", "grid_height")
    grid_width: Any = UInt32(1024, min=1, max=10_000, live=False)
    """The parameter with the number of columns. A number here is its default."""
    grid_height: Any = UInt32(1024, min=1, max=10_000, live=False)
    """The parameter with the number of rows. A number here is its default."""
    tick: int
    """The tick being left, from 0. In a stat, the tick being sampled."""

    @classmethod
    def _validate_(cls) -> None:
        declared_rules(cls)
