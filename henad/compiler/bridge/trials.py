"""Finds out what a call gives by making it, on examples of its arguments' types."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from henad.compiler.errors import Refusal
from henad.compiler.types import (
    COMPLEX,
    NEVER,
    NONE,
    EnumType,
    NumberType,
    ObjectType,
    RecordType,
    Slot,
    StaticType,
    Type,
    members_of,
)


class Sample(NamedTuple):
    """The length of each side, and the value of each whole number."""

    side: int
    whole: int


# Most calls take the first. A cross product needs sides of 3, an axis has to exist, and so on.
SAMPLES = [Sample(*each) for each in ((3, 1), (3, 0), (2, 1), (3, 3), (4, 2), (1, 0), (1, 1))]


@dataclass
class Trial:
    """`changed` has the places of the arguments that the call changes."""

    result: Any
    changed: list[int]
    gives_view: bool


def example_of(type: Any, sample: Sample, read: Callable[[Slot], Type]) -> Any:
    if isinstance(type, StaticType):
        return type.value
    if isinstance(type, NumberType):
        return type.python(0.5 if type.kind == "f" else sample.whole)
    if isinstance(type, EnumType):
        return type.listed[0]
    if members := [each for each in members_of(type) if each is not type and each is not NONE]:
        return example_of(max(members, key=lambda each: getattr(each, "kind", "") == "f"), sample, read)
    if issubclass(type.python, COMPLEX):
        return type.python(0.5 + 0.25j)
    if type.python is range:
        return range(sample.side)
    if isinstance(type, RecordType) and type.array_form:
        return _example_array(sample.side, *type.array_form)
    if isinstance(type, RecordType) and type.is_tuple:
        return tuple(example_of(item, sample, read) for item in type.items)
    if isinstance(type, ObjectType) and type.python in (list, tuple, deque):
        item = read(type.item_slots()[0])
        if isinstance(item, NumberType):
            return type.python(map(item.python, _example_array(sample.side, 1, item.python)))
        return type.python([example_of(item, sample, read) for _ in range(sample.side * (item is not NEVER))])
    raise Refusal(
        f"numpy cannot be given this {type.name(0)} in compiled code; do this in a helper marked @henad.python"
    )


def _example_array(side: int, axes: int, cls: Any) -> np.ndarray:
    """A row rises, and can be indices or shares. A matrix is symmetric and positive definite."""
    is_whole = np.dtype(cls).kind in "biu"
    if axes == 1:
        return (np.arange(side) if is_whole else np.arange(1, side + 1) / (side + 1)).astype(cls)
    matrix = np.eye(side) + (1 if is_whole else 0.25)
    return np.broadcast_to(matrix if axes else 1, (side,) * axes).astype(cls)


def _arrays_in(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _arrays_in(item)


def try_out(callee: Any, keywords: tuple[str, ...], examples: Callable[[Sample], list[Any]]) -> Trial:
    """`examples` gives the arguments, those with `keywords` last."""
    errors = []
    for sample in SAMPLES:
        given = examples(sample)
        before = {place: each.copy() for place, each in enumerate(given) if isinstance(each, np.ndarray)}
        count = len(given) - len(keywords)
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                result = callee(*given[:count], **dict(zip(keywords, given[count:], strict=True)))
        except Exception as error:
            errors.append(error)
            continue
        if any(old.shape != given[place].shape for place, old in before.items()):
            raise Refusal(f"{callee.__name__}() changes an array's shape, which compiled code cannot; make a new one")
        # A change may happen to leave an example as it was.
        targets = [0] * (result is None) + [count + place for place, name in enumerate(keywords) if name == "out"]
        changed = [
            place for place, old in before.items() if place in targets or old.tobytes() != given[place].tobytes()
        ]
        gives_view = any(np.may_share_memory(one, other) for one in _arrays_in(result) for other in _arrays_in(given))
        return Trial(result, changed, gives_view)
    raise Refusal(
        f"{callee.__name__}() does not work on values of these types ({str(errors[0]).partition(chr(10))[0]}); "
        "if it does on yours, call it in a helper marked @henad.python"
    )
