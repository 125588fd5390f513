"""At the end of a tick, takes dead agents and removed edges out of every container, before their rows are used again.

They become None, except that they leave sets and the keys of dicts. One in a function or a sequence is an error.
"""

import dataclasses
import enum
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from henad.compiler.library.instances import Box, Expiring
from henad.compiler.library.primitives import (
    address_of,
    captured_by,
    each_type,
    fields_of,
    is_compiled,
    is_fixed_tuple,
    map_tuple,
    may_contain,
    names_of,
    set_field,
)
from henad.compiler.marks import expanded, static
from henad.kernels.agents.queries import Query
from henad.kernels.members import items
from henad.model.authors import is_authors

_FEW = 8


class Walk(NamedTuple):
    """`waiting` has the objects whose fields are still to be cleared, since a chain of them can be very long."""

    seen: set[int]
    waiting: list[Any]


def forget_the_dead(world: Any, storage: Any, rows: Iterable[int]) -> None:
    if may_contain(storage.column, Expiring):
        walk = Walk(set(), [])
        for row in rows:
            try:
                items(world, storage.column)[row] = cleared(items(world, storage.column)[row], walk)
            except ReferenceError:
                raise ValueError(
                    f"a function or a sequence in '{storage.name}' holds an agent that has died, or an edge that was "
                    "removed; keep (sheep, Sheep.graze) for sheep.graze, and list(...) of a sequence"
                ) from None


@expanded
def cleared(value: Any, walk: Walk) -> Any:
    """Raises `ReferenceError` if a function or a sequence holds one of the dead."""
    kept = _without(value, walk)
    while walk.waiting:
        each_type(_clear_fields, walk.waiting.pop(), walk)
    return kept


def _without(value: Any, walk: Walk) -> Any:
    return each_type(_without_one, value, walk) if may_contain(value, Expiring) else value


def _without_one(value: Any, walk: Walk) -> Any:
    if isinstance(value, Expiring):
        return None if value._has_expired_ else value
    if not may_contain(value, Expiring):
        return value
    if is_fixed_tuple(value):
        kept = map_tuple(lambda item: _without(item, walk), value)
        return kept if type(value) is tuple else type(value)(*kept)
    if isinstance(value, tuple):
        return tuple(_without(item, walk) for item in value)
    if isinstance(value, frozenset):
        return frozenset(key for key in value if _stays(key, walk))
    if isinstance(value, list | deque | dict | set):
        if len(value) <= _FEW or _is_new(value, walk):
            _clear_container(value, walk)
    elif _is_authors(type(value)):
        if not hasattr(value, "_row_") and _is_new(value, walk):
            walk.waiting.append(value)
    elif (is_compiled() and not isinstance(value, Box)) or _is_new(value, walk):  # a compiled closure has no address
        held = value._centre if isinstance(value, Query) else captured_by(value)
        if not _stays(held, walk):
            raise ReferenceError
    return value


def _stays(key: Any, walk: Walk) -> bool:
    """One that is compared by identity stays, and loses the dead in its fields."""
    if _holds_dead(key):
        return False
    _without(key, walk)
    return True


def _clear_fields(owner: Any, walk: Walk) -> None:
    map_tuple(_clear_field, names_of(owner), (owner,) * len(names_of(owner)), (walk,) * len(names_of(owner)))


@expanded
def _clear_field(name: str, owner: Any, walk: Walk) -> None:
    if may_contain(getattr(owner, name), Expiring):
        set_field(owner, name, _without(getattr(owner, name), walk))


def _clear_container(container: Any, walk: Walk) -> None:
    if isinstance(container, list | deque):
        for index, item in enumerate(container) if is_compiled() else enumerate(list(container)):
            container[index] = _without(item, walk)
        return
    for key in [key for key in container if not _stays(key, walk)]:
        container.remove(key) if isinstance(container, set) else container.pop(key)
    if isinstance(container, dict):
        for key, value in container.items():
            if may_contain(value, Expiring):
                container[key] = _without(value, walk)


def _holds_dead(key: Any) -> bool:
    return bool(each_type(_is_or_holds_dead, key))


def _is_or_holds_dead(key: Any) -> bool:
    if isinstance(key, Expiring):
        return key._has_expired_
    if not may_contain(key, Expiring):
        return False
    if isinstance(key, tuple | frozenset):
        return any(_holds_dead(item) for item in key)
    return _is_compared_by_fields(type(key)) and _holds_dead(fields_of(key))


def _is_new(value: Any, walk: Walk) -> bool:
    """Many agents may hold one large container, and objects may form a circle."""
    count = len(walk.seen)
    walk.seen.add(address_of(value))
    return len(walk.seen) > count


@static
def _is_authors(cls: type) -> bool:
    return is_authors(cls) and not issubclass(cls, enum.Enum)


@static
def _is_compared_by_fields(cls: Any) -> bool:
    return dataclasses.is_dataclass(cls) and cls.__hash__ not in (None, object.__hash__)
