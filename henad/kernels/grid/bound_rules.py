"""Calls an author's function with the arguments that it asks for."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from henad.compiler.library.primitives import (
    map_tuple,
    named,
)
from henad.compiler.marks import expanded
from henad.model.grid_rules import Rule

if TYPE_CHECKING:
    from henad.kernels.grid.lanes import RowInLanes

UNCHECKED = True
# How each argument that a function can ask for comes from the world, the grid, the cell's place, and the stream.
_ARGUMENTS: dict[str, Callable[..., Any]] = {
    "self": lambda world, grid, y, x, rng: world.model,
    "grid": lambda world, grid, y, x, rng: grid,
    "y": lambda world, grid, y, x, rng: y,
    "x": lambda world, grid, y, x, rng: x,
    "rng": lambda world, grid, y, x, rng: rng,
    "cell": lambda world, grid, y, x, rng: world.cell_at(y, x),
    "neighbours": lambda world, grid, y, x, rng: world.neighbours(y, x),
}
_ARGUMENTS["neighbors"] = _ARGUMENTS["neighbours"]


class BoundRule:
    """An author's function, behind arguments that are the same for all."""

    def __init__(self, rule: Rule) -> None:
        self.function, self.per_cell, self.names = rule.function, rule.per_cell, rule.arguments
        self.sources = tuple(_ARGUMENTS[name] for name in rule.arguments)
        self.in_lanes: RowInLanes | None = None

    @expanded
    def call(self, world: Any, grid: Any, y: int, x: int, rng: Any) -> Any:
        return self.function(
            **named(self.names, map_tuple(lambda source: source(world, grid, y, x, rng), self.sources))
        )
