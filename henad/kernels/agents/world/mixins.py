"""How the world's classes declare their columns, and mark their methods."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from henad.compiler.state import SCALARS
from henad.kernels.compiled import Open

Function = TypeVar("Function", bound=Callable[..., Any])

NONE = -1  # no row
MOVES = ("move_to", "move_by")
REAL = "real"  # stands for the precision of the model's positions


class Mixin(Open):
    """One of the bases that a model's world, or a class that its rules see, is put together from."""


@dataclass(frozen=True)
class ColumnSpec:
    dtype: Any
    table: str
    length: int = 0


def column(dtype: Any, table: str, length: int = 0) -> Any:
    """An array that `self.resize(table, length)` sizes, unless it has a length from the start."""
    return ColumnSpec(dtype, table, length)


def scalar(dtype: Any = int) -> Any:
    return ColumnSpec(dtype, SCALARS)


def serves(*abilities: str) -> Callable[[Function], Function]:
    """Only these abilities need the method's work. It does nothing in a model whose code names none of them."""

    def mark(method: Function) -> Function:
        vars(method)["serves"] = frozenset(abilities)
        return method

    return mark
