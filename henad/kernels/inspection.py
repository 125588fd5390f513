"""Reads a state one field or one agent at a time. A live view has no time to copy all of it."""

import enum
import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Sized
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np


class FieldValues(NamedTuple):
    """A number for each row, or NaN where it has none. If they stand for categories, `levels` names them."""

    values: np.ndarray
    levels: dict[int, str] | None = None


class Fields(ABC):
    """Those of all agents, or of all cells. They can be read until the run goes on."""

    @abstractmethod
    def names(self) -> dict[str, bool]:
        """Each with whether it holds one of a few named values."""

    @abstractmethod
    def values(self, name: str) -> FieldValues: ...

    @abstractmethod
    def row(self, index: int) -> dict[str, Any]: ...


class LazyArrays(Mapping[str, np.ndarray]):
    """A view's arrays, which are copied when they are first read. That has to be before the run goes on."""

    @abstractmethod
    def copy(self) -> dict[str, np.ndarray]: ...

    @cached_property
    def _copied(self) -> dict[str, np.ndarray]:
        return self.copy()

    def __getitem__(self, name: str) -> np.ndarray:
        return self._copied[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._copied)

    def __len__(self) -> int:
        return len(self._copied)


def array_values(array: np.ndarray) -> FieldValues:
    if array.dtype.kind == "b":
        return FieldValues(array.astype(np.uint8), {0: "False", 1: "True"})
    return FieldValues(array.copy()) if array.dtype.kind in "iuf" else object_values(array.tolist())


def object_values(objects: Sequence[Any]) -> FieldValues:
    """A container counts as its length, and what is neither that nor a number as its text."""
    given = [each for each in objects if each is not None]
    types = set(map(type, given))
    if len(types) == 1 and isinstance(given[0], enum.Enum) and not isinstance(given[0], enum.Flag):
        texts = [member.name for member in type(given[0])]
    elif types <= {bool, np.bool_}:
        texts = ["False", "True"]
    elif all(issubclass(each, numbers.Real | np.bool_) for each in types):
        return FieldValues(np.array(objects, np.float64))
    elif all(issubclass(each, Sized) and not issubclass(each, str) for each in types):
        return FieldValues(np.array([np.nan if each is None else len(each) for each in objects], np.float64))
    else:
        texts = sorted(set(map(level_name, given)))
    codes = {text: code for code, text in enumerate(texts)}
    values = np.array([np.nan if each is None else codes[level_name(each)] for each in objects], np.float64)
    return FieldValues(values, dict(enumerate(texts)))


def level_name(value: Any) -> str:
    if type(value).__repr__ is object.__repr__ and type(value).__str__ is object.__str__:  # which gives an address
        return type(value).__name__
    return str(value.name if isinstance(value, enum.Enum) else value)
