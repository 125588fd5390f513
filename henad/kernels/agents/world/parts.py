"""How the engine's classes declare their state, and mark their methods."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from henad.model.agents import Open

Function = TypeVar("Function", bound=Callable[..., Any])

NONE = -1  # no row
MOVES = ("move_to", "move_by")
REAL = "real"  # stands for the precision of the model's positions


class Part(Open):
    """Its members are copied into the class of a handle, so it is never instantiated and cannot use `super`."""


@dataclass(frozen=True)
class ColumnSpec:
    dtype: Any
    table: str


def column(dtype: Any, table: str) -> Any:
    """An array that `self.resize_<table>(length)` sizes. Do not keep it in a variable across such a call."""
    return ColumnSpec(dtype, table)


def scalar(dtype: Any = int) -> Any:
    return ColumnSpec(dtype, "scalars")


def query(*, length: str = "", item: str = "", is_range: bool = False) -> Callable[[Any], Any]:
    """The method adds rows to its first argument. Callers leave that out, and get a sequence of the rows."""

    def mark(method: Any) -> Any:
        method.query = {"length": length, "item": item, "is_range": is_range}
        return method

    return mark


def outlined(method: Function) -> Function:
    """Keep a long or rare method out of its callers, which then compile sooner."""
    vars(method)["outlined"] = True
    return method


def serves(*abilities: str) -> Callable[[Function], Function]:
    """Only these abilities need the method's work. It does nothing in a model whose code names none of them."""

    def mark(method: Function) -> Function:
        vars(method)["serves"] = frozenset(abilities)
        return method

    return mark


def in_turns(method: Function) -> Function:
    """The method changes shared state, so a parallel pass and a stat cannot use it."""
    vars(method)["in_turns"] = True
    return method
