"""What `all`, `near`, `neighbours` and their like give."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar, overload

Item = TypeVar("Item", covariant=True)
Other = TypeVar("Other")


class Selection(Sequence[Item]):
    """Agents, cells or edges, which are looked up anew at each use.

    A loop visits those that were in it when the loop began, less those that have died since. `list(...)`, a slice and
    `+` give an ordinary list, which stays as it is.
    """

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, index: int) -> Item: ...
        @overload
        def __getitem__(self, index: slice) -> list[Item]: ...
        def __getitem__(self, index: int | slice) -> Item | list[Item]: ...
        def __len__(self) -> int: ...
        def __add__(self, other: Iterable[Other]) -> list[Item | Other]: ...
        def __radd__(self, other: Iterable[Other]) -> list[Item | Other]: ...
