"""For a parallel pass in Python, what the compiler and its heap do: others see old contents, and a breach fails."""

import copy
import enum
import operator
from collections import ChainMap, Counter, deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from henad.kernels.agents.rows import Row, attributes_of
from henad.model.authors import is_authors

_CONTAINERS = (list, set, deque, dict, np.ndarray)


class Contents:
    """What each container and object that the values reach holds now."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.held: dict[int, tuple[Any, list[Any]]] = {}
        self._holders: Counter[int] = Counter()
        pending = list(values)
        for value in pending:  # which grows
            if isinstance(value, tuple | frozenset):
                pending += value
            elif _can_change(value):
                self._holders[_memory_of(value)] += 1
                if id(value) not in self.held:
                    self.held[id(value)] = value, _parts(value)
                    pending += self.held[id(value)][1]

    def is_shared(self, value: Any) -> bool:
        return self._holders[_memory_of(value)] > 1

    def changed(self) -> list[Any]:
        return [value for value, parts in self.held.values() if not _still_has(value, parts)]


def _can_change(value: Any) -> bool:
    return isinstance(value, _CONTAINERS) or (is_authors(type(value)) and not isinstance(value, Row | enum.Enum))


def _memory_of(value: Any) -> int:
    return id(value.base if isinstance(value, np.ndarray) and value.base is not None else value)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        return [value.tobytes()]
    if isinstance(value, dict):
        return [*value, *value.values()]
    return list(value if isinstance(value, _CONTAINERS) else attributes_of(value).values())


def _still_has(value: Any, parts: list[Any]) -> bool:
    now, is_same = _parts(value), operator.eq if isinstance(value, np.ndarray) else operator.is_
    return len(now) == len(parts) and all(map(is_same, now, parts))


class Isolation:
    """One pass. An agent gets a copy of all that it alone holds when it first reads the field. The rest must stay."""

    def __init__(self, world: Any) -> None:
        self._world = world
        for storage in world.value_storages:  # now, or reading one would seem to change it
            for value in self._values(storage):
                storage.spec.conformed(value)
        self._before = self._contents()
        self._shared = {
            address: value
            for address, (value, _) in self._before.held.items()
            if self._before.is_shared(value) or address in world.constants
        }
        self._copies: dict[Any, dict[int, tuple[Any, Any, Contents]]] = {}

    def _values(self, storage: Any) -> list[Any]:
        return [self._world.state.items(storage.column)[row] for row in self._world.rows_in_use(storage)]

    def _contents(self) -> Contents:
        return Contents(value for storage in self._world.value_storages for value in self._values(storage))

    def own(self, storage: Any, row: int) -> Any:
        values, copies = self._world.state.items(storage.column), self._copies.setdefault(storage, {})
        if row not in copies and values[row] is self._world.state.items(storage.snapshot)[row]:
            memo: Any = ChainMap({}, self._shared)
            original, values[row] = values[row], copy.deepcopy(values[row], memo)
            copies[row] = original, values[row], Contents(memo.maps[0][key] for key in memo.maps[0] if key != id(memo))
        return values[row]

    def close(self, method: str, reason: str) -> None:
        for value in self._before.changed():
            holders = (each for each in self._world.value_storages if id(value) in Contents(self._values(each)).held)
            where = next((f" in '{storage.name}'" for storage in holders), "")
            raise TypeError(f"'{method}' has changed a {type(value).__name__}{where}: {reason}")
        self._share_again()

    def _share_again(self) -> None:
        """A field that the pass only reads keeps its containers, which another agent may have taken as well."""
        taken = self._contents().held
        for storage, copies in self._copies.items():
            if not any(contents.changed() for _, _, contents in copies.values()):
                values = self._world.state.items(storage.column)
                for row, (original, made, _) in copies.items():
                    if values[row] is made and not taken.keys().isdisjoint(Contents([original]).held):
                        values[row] = original
