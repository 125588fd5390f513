"""Reads an author's class: its fields, and the rest of its body."""

import collections
import copy
import dataclasses
import enum
import functools
import operator
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import FunctionType, NoneType, UnionType
from typing import Any

import numpy as np

import henad
from henad.errors import ModelError
from henad.model.agents import Agent, Cell
from henad.model.authors import authors_members, is_authors, own_annotations
from henad.model.logs import Log
from henad.model.mistakes import Mistakes
from henad.model.params import Param

_NUMBERS = (bool, int, float, np.bool_, np.float32, np.float64, np.int64)
_NARROW_INTEGERS = (np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32)
_FLOATS = (float, np.float32, np.float64)
_CONTAINERS = (list, dict, set, collections.deque)


@dataclass(frozen=True)
class FieldSpec:
    """A field holds a number of `dtype`, or refers to an instance of one of `targets`, or holds a value of `hint`.

    Attributes:
        make: Gives the first value, where each holder needs its own. Otherwise that is `default`.
    """

    name: str
    dtype: np.dtype | None
    targets: tuple[type, ...] = ()
    enum: type | None = None  # an IntEnum
    hint: Any = None
    default: Any = dataclasses.field(default=None, hash=False)
    make: Callable[[], Any] | None = None

    @property
    def identity(self) -> str:
        """Kinds whose fields have the same identity share a column."""
        return f"{self.name}:{'|'.join(target.__name__ for target in self.targets) or self.hint or self.dtype}"

    @property
    def is_list(self) -> bool:
        return (typing.get_origin(self.hint) or self.hint) is list

    @property
    def item_dtype(self) -> np.dtype | None:
        """For a list of numbers or references."""
        item = (
            _spec("", typing.get_args(self.hint)[0], None, "") if self.is_list and typing.get_args(self.hint) else None
        )
        return item.dtype if item else None

    def conformed(self, value: Any) -> Any:
        """For Python: the value with the annotation's type for each number, as compiled code holds it."""
        return _conformed(value, self.hint)


def _conformed(value: Any, hint: Any) -> Any:
    """A container stays the same object."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint in _FLOATS and isinstance(value, int | float | np.integer | np.floating | np.bool_):
        return value if type(value) is hint else hint(value)
    if hint is int and isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if origin in (UnionType, typing.Union) and len(arguments) == 2 and NoneType in arguments:
        return _conformed(value, arguments[arguments[0] is NoneType])
    if origin is tuple and type(value) is tuple and arguments:
        hints = arguments[:1] * len(value) if ... in arguments else arguments
        items = tuple(map(_conformed, value, hints))
        return value if len(hints) != len(value) or all(map(operator.is_, items, value)) else items
    if arguments and isinstance(value, _CONTAINERS):
        _conform_items(value, arguments)
    return value


def _conform_items(container: Any, hints: tuple[Any, ...]) -> None:
    items = _changed(container, hints[0])
    if isinstance(container, dict):
        values = _changed(container.values(), hints[-1]) if len(hints) == 2 else None
        if items or values:
            pairs = dict(zip(items or container, values or container.values(), strict=True))
            if items:
                container.clear()
            for key, value in pairs.items():
                container[key] = value
    elif items and isinstance(container, set):
        container.clear()
        container.update(items)
    else:
        for index, item in enumerate(items or ()):
            container[index] = item


def _changed(items: Iterable[Any], hint: Any) -> list[Any] | None:
    """The items conformed, or None if they already are."""
    if not _has_numbers(hint) or set(map(type, items)) <= {hint}:
        return None
    conformed = [_conformed(item, hint) for item in items]
    return None if all(map(operator.is_, conformed, items)) else conformed


def _has_numbers(hint: Any) -> bool:
    return hint is int or hint in _FLOATS or any(map(_has_numbers, typing.get_args(hint)))


def declared_fields(cls: type, known: list[type], settings: set[str], supplied: dict[str, type]) -> list[FieldSpec]:
    """The fields of `cls`. Annotations may name the `known` classes, wherever they are defined.

    `supplied` has the base class of each member that henad supplies, and whose class an annotation can tell an editor.
    """
    names = {"np": np, "henad": henad} | {base.__name__: base for kind in known for base in kind.__mro__}
    members, fields, noted = authors_members(cls), [], Mistakes()
    annotated = {
        name: (base, annotation)
        for base in reversed(cls.__mro__)
        if is_authors(base)
        for name, annotation in own_annotations(base).items()
    }
    for name, (base, annotation) in annotated.items():
        if name in members and (name in settings or isinstance(members[name], Param | Log | property | FunctionType)):
            continue
        place = f"{base.__name__}.{name}"
        with noted.at(cls, name):
            hint = _hint(annotation, base, names, place)
            if typing.ClassVar in (hint, typing.get_origin(hint)):
                continue
            if name in settings:
                raise ModelError(f"'{name}' is a setting of the model, so the field {place} needs another name")
            if not (name in supplied and name not in members and _are_all(_options(hint), supplied[name])):
                fields.append(_spec(name, hint, members.get(name), place))
    noted.raise_any()
    return fields


def _hint(annotation: Any, owner: type, names: dict[str, Any], place: str) -> Any:
    holder = type("Holder", (), {"__annotations__": {"field": annotation}, "__module__": owner.__module__})
    try:
        hint = typing.get_type_hints(holder, localns=names)["field"]
    except Exception as error:
        raise ModelError(f"cannot read the type of {place}: {error}") from None
    if isinstance(hint, int | float):
        name = place.partition(".")[2]
        raise ModelError(f"{place} has a value in place of its type; write `{name}: {type(hint).__name__} = {hint}`")
    return hint


def _options(hint: Any) -> tuple[Any, ...]:
    return typing.get_args(hint) if typing.get_origin(hint) in (UnionType, typing.Union) else (hint,)


def _are_all(hints: tuple[Any, ...], base: type) -> bool:
    return bool(hints) and all(isinstance(hint, type) and issubclass(hint, base) for hint in hints)


def _spec(name: str, hint: Any, given: Any, place: str) -> FieldSpec:
    if isinstance(given, dataclasses.Field):
        if given.default_factory is not dataclasses.MISSING:
            return FieldSpec(name, None, hint=hint, make=given.default_factory)
        given = None if given.default is dataclasses.MISSING else given.default
    is_int = isinstance(hint, type) and issubclass(hint, int) and hint is not bool
    if is_int or hint in _NUMBERS or hint in _NARROW_INTEGERS:
        dtype, members = np.dtype(int if is_int else hint), hint if isinstance(hint, enum.EnumMeta) else None
        return FieldSpec(name, dtype, enum=members, default=_number(dtype, given, place))
    targets = tuple(option for option in _options(hint) if option is not NoneType)
    if _are_all(targets, Agent) or _are_all(targets, Cell):
        if given is not None:
            raise ModelError(f"{place} starts as None; set it in `init`")
        return FieldSpec(name, np.dtype(int), targets)
    if isinstance(given, (*_CONTAINERS, np.ndarray)):
        return FieldSpec(name, None, hint=hint, make=_copier(given))
    if given is None and (make := _empty(hint)):
        return FieldSpec(name, None, hint=hint, make=make)
    default = _zero(hint) if given is None else given
    return FieldSpec(name, None, hint=hint if default is not None else typing.Optional[hint], default=default)  # noqa: UP045


def _copier(given: Any) -> Callable[[], Any]:
    return lambda: copy.deepcopy(given)


def _empty(hint: Any) -> Callable[[], Any] | None:
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is collections.defaultdict and arguments:
        return functools.partial(origin, typing.get_origin(arguments[1]) or arguments[1])
    return origin if isinstance(origin, type) and issubclass(origin, (*_CONTAINERS, frozenset)) else None


def _zero(hint: Any) -> Any:
    """None if the type has none."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (*_NUMBERS, *_NARROW_INTEGERS, str, complex):
        return origin()
    if isinstance(origin, enum.EnumMeta):
        return next(iter(origin), None)
    if origin is tuple:
        zeros = () if ... in arguments else tuple(map(_zero, arguments))
        return None if any(each is None for each in zeros) else zeros
    return None


def _number(dtype: np.dtype, given: Any, place: str) -> Any:
    if given is None:
        return dtype.type(0).item()
    if isinstance(given, int | float | np.number | np.bool_):
        if dtype.kind == "f":
            return float(given)
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not isinstance(given, float | np.floating) and low <= int(given) <= high:
            return int(given)
    raise ModelError(f"the default of {place}, {given!r}, does not fit its type {dtype}")
