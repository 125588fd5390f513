"""What a count is split by: each attribute, with its levels and the names that they have in the columns."""

import enum
import inspect
import itertools
import math
import numbers
import sys
import types
import typing
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from henad.errors import ModelError, unknown
from henad.model.authors import authors_members, is_authors, own_annotations

MOST_STRATA = 2000
By = str | Sequence[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Attribute:
    name: str
    levels: tuple[Any, ...]
    labels: tuple[str, ...]


def attributes_of(by: By, owner: type | None) -> tuple[Attribute, ...]:
    """Levels that `by` does not state come from the annotations of `owner`."""
    names = [by] if isinstance(by, str) or not isinstance(by, Iterable) else list(by)
    if isinstance(by, set | frozenset) or not all(isinstance(name, str) for name in names):
        raise ModelError('by names attributes, as in by=("sex", "state") or by={"band": range(5), "state": State}')
    if len(set(names)) < len(names):
        raise ModelError("by names an attribute twice")
    stated = by if isinstance(by, Mapping) else {}
    found = tuple(_attribute(name, stated.get(name), owner) for name in names)
    if (count := math.prod(len(each.levels) for each in found)) > MOST_STRATA:
        raise ModelError(f"these levels make {count:,} columns, and a stat can have {MOST_STRATA:,}")
    columns = [*stratum_names(found), "total"]
    if repeated := [name for name, times in Counter(columns).items() if times > 1]:
        raise ModelError(f"two columns would end in '{repeated[0]}'; give the levels other labels, with a dict")
    return found


def stratum_names(attributes: Sequence[Attribute]) -> list[str]:
    """The last attribute changes fastest."""
    return [".".join(labels) for labels in itertools.product(*(each.labels for each in attributes))]


def _attribute(name: str, stated: Any, owner: type | None) -> Attribute:
    hint = _declared_type(owner, name) if stated is None and owner else stated
    levels = _levels(hint)
    if levels is None:
        example = f'by={{"{name}": range(5)}} or by={{"{name}": ["north", "south"]}}'
        raise ModelError(
            f"the levels of '{name}' are not known from an enum, bool or Literal; state them, as in {example}"
        )
    if not 0 < len(levels) <= MOST_STRATA or len(set(levels)) < len(levels):
        raise ModelError(f"'{name}' needs from 1 to {MOST_STRATA:,} levels, each given once")
    labels = [str(hint[level]) if isinstance(hint, Mapping) else _label(name, level) for level in levels]
    for label in labels:
        if not label or label != label.strip() or not label.isprintable() or label[-1] in "<>=!":
            advice = f'give it a label, as in by={{"{name}": {{{label!r}: "other"}}}}'
            raise ModelError(f"the level {label!r} of '{name}' cannot be part of a column's name; {advice}")
    return Attribute(name, tuple(levels), tuple(labels))


def _levels(hint: Any) -> list[Any] | None:
    origin = typing.get_origin(hint)
    if origin in (typing.Union, types.UnionType):
        parts: list[Any] = [_levels(part) for part in typing.get_args(hint)]
        return None if None in parts else list(itertools.chain(*parts))
    if origin is typing.Literal:
        return list(typing.get_args(hint))
    if hint is types.NoneType:
        return [None]
    if hint is bool or hint is getattr(sys.modules.get("numpy"), "bool_", bool):
        return [False, True]
    if origin or isinstance(hint, str | set | frozenset) or not isinstance(hint, Iterable):
        return None
    levels = [level.item() if hasattr(level, "dtype") else level for level in itertools.islice(hint, MOST_STRATA + 1)]
    return levels if all(isinstance(level, enum.Enum | str | numbers.Real | None) for level in levels) else None


def _label(name: str, level: Any) -> str:
    if isinstance(level, enum.Enum):
        return level.name
    if isinstance(level, bool):
        return name if level else f"not_{name}"
    return f"no_{name}" if level is None else level if isinstance(level, str) else f"{name}_{level}"


def _declared_type(owner: type, name: str) -> Any:
    """Of a field, or of what a property or a method gives. None if it has no annotation that can be read."""
    member = inspect.getattr_static(owner, name, None)
    function = member.fget if isinstance(member, property) else member
    for base in filter(is_authors, owner.__mro__):
        annotation = own_annotations(base).get(name)
        if inspect.isfunction(function) and name in vars(base):
            annotation = function.__annotations__.get("return")
        if annotation is not None or name in vars(base):
            holder = type("Holder", (), {"__annotations__": {name: annotation}, "__module__": base.__module__})
            try:
                return annotation and typing.get_type_hints(holder)[name]
            except NameError:
                return None
    annotated = (each for base in filter(is_authors, owner.__mro__) for each in own_annotations(base))
    raise ModelError(f"{owner.__name__}: {unknown('field or property', name, [*annotated, *authors_members(owner)])}")
