"""Cellular automata."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from henad.model.base import Model
from henad.model.grid_rules import declared_rules
from henad.model.params import UInt32
from henad.model.stats import Color

if TYPE_CHECKING:
    pass


class GridModel(Model):
    """A grid of cells that all step at once, by a rule that is compiled.

    `init`, `step`, actions and stats name the arguments that they want, out of `cell`, `neighbours`, `rng`, `x`, `y`
    and `grid`. They read parameters and `tick` from `self`.

    Attributes:
        cell: What a cell holds: `int`, `float`, `bool`, a numpy scalar type, or a `NamedTuple` of those. By default
            it is a state from 0 to 255.
        neighbourhood: The eight cells around a cell, the four beside it, or the six around a hexagon.
        outside: What a cell sees beyond the edge. None joins opposite edges.
        palette: A colour for each state.
    """

    cell: ClassVar[Any] = None
    neighbourhood: ClassVar[Literal["moore", "von_neumann", "hex"]] = "moore"
    outside: ClassVar[Any] = None
    palette: ClassVar[Sequence[Color]] = ()

    size_params = ("grid_width", "grid_height")
    grid_width: Any = UInt32(1024, min=1, max=10_000, live=False)
    grid_height: Any = UInt32(1024, min=1, max=10_000, live=False)
    tick: int

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a rule cannot assign self.{name}")

    @classmethod
    def _validate_(cls) -> None:
        declared_rules(cls)
