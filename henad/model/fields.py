"""Reads an author's class: its fields, and the rest of its body."""

import typing
from dataclasses import dataclass
from types import FunctionType, NoneType, UnionType
from typing import Any

import numpy as np

import henad
from henad.errors import ModelError
from henad.model.agents import Agent, Cell
from henad.model.authors import is_authors, own_annotations
from henad.model.params import Param

_NUMBERS = (bool, int, float, np.bool_, np.float32, np.float64, np.int64)
_NARROW_INTEGERS = (np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32)


@dataclass(frozen=True)
class FieldSpec:
    """A field holds a number of `dtype`, or refers to an instance of one of `targets`. A list holds many."""

    name: str
    dtype: np.dtype
    targets: tuple[type, ...] = ()
    is_list: bool = False
    options: tuple[int, ...] = ()  # of an IntEnum

    @property
    def identity(self) -> str:
        """Kinds whose fields have the same identity share a column."""
        return f"{self.name}:{'|'.join(target.__name__ for target in self.targets) or self.dtype}"


def authors_members(cls: type) -> dict[str, Any]:
    """What the author's classes in the ancestry of `cls` define."""
    bodies = [vars(base) for base in reversed(cls.__mro__) if is_authors(base)]
    return {name: value for body in bodies for name, value in body.items() if not name.startswith("__")}


def declared_fields(cls: type, known: list[type], settings: set[str]) -> dict[FieldSpec, Any]:
    """The fields of `cls` with their defaults. Annotations may name the `known` classes, wherever they are defined."""
    names = {"np": np, "henad": henad} | {base.__name__: base for kind in known for base in kind.__mro__}
    members, fields = authors_members(cls), {}
    annotated = {
        name: (base, annotation)
        for base in reversed(cls.__mro__)
        if is_authors(base)
        for name, annotation in own_annotations(base).items()
    }
    for name, (base, annotation) in annotated.items():
        if name in settings or isinstance(members.get(name), Param | property | FunctionType):
            continue
        place = f"{base.__name__}.{name}"
        holder = type("Holder", (), {"__annotations__": {name: annotation}, "__module__": base.__module__})
        try:
            hint = typing.get_type_hints(holder, localns=names)[name]
        except Exception as error:
            raise ModelError(f"cannot read the type of {place}: {error}") from None
        if typing.ClassVar not in (hint, typing.get_origin(hint)):
            spec = _spec(name, hint, place)
            fields[spec] = _default(spec, members.get(name), place)
    return fields


def _spec(name: str, hint: Any, place: str) -> FieldSpec:
    is_list = typing.get_origin(hint) is list
    item = typing.get_args(hint)[0] if is_list else hint
    if item in _NUMBERS or item in _NARROW_INTEGERS:
        return FieldSpec(name, np.dtype(item), is_list=is_list)
    if isinstance(item, type) and issubclass(item, int):
        members = tuple(getattr(item, "__members__", {}).values())
        return FieldSpec(name, np.dtype(int), is_list=is_list, options=members)
    options = typing.get_args(item) if typing.get_origin(item) in (UnionType, typing.Union) else (item,)
    targets = tuple(option for option in options if option is not NoneType)
    for family in (Agent, Cell):
        if all(isinstance(target, type) and issubclass(target, family) for target in targets):
            return FieldSpec(name, np.dtype(int), targets, is_list)
    raise ModelError(
        f"{place} cannot be a {hint.__name__ if type(hint) is type else hint}: a field is an int, a float, a bool, "
        "a narrower numpy number, an agent or a cell. A model's field can also be a list of one of these"
    )


def _default(spec: FieldSpec, given: Any, place: str) -> Any:
    if spec.is_list or spec.targets:
        if given not in (None, [] if spec.is_list else None):
            raise ModelError(f"{place} starts {'empty' if spec.is_list else 'as None'}; fill it in `init`")
        return 0
    if given is None:
        return spec.dtype.type(0).item()
    if isinstance(given, int | float | np.number | np.bool_):
        if spec.dtype.kind == "f":
            return float(given)
        low, high = (0, 1) if spec.dtype.kind == "b" else (np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max)
        if not isinstance(given, float | np.floating) and low <= int(given) <= high:
            return int(given)
    raise ModelError(f"the default of {place}, {given!r}, does not fit its type {spec.dtype}")
