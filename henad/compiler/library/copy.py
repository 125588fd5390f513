"""`copy`, and the functions of `dataclasses` that make copies."""

import copy
import dataclasses
from collections import defaultdict, deque
from types import GeneratorType
from typing import Any

import numpy as np

from henad.compiler.library import replaces
from henad.compiler.library.hashing import hash_of
from henad.compiler.library.primitives import (
    address_of,
    each_type,
    field_of,
    fields_of,
    is_authors_object,
    is_fixed_tuple,
    map_references,
    map_tuple,
    named,
    names_of,
    new_like,
    refuse,
    set_field,
    type_name,
)
from henad.compiler.marks import expanded, static

UNCHECKED = True


@expanded
def _unchanging(value: Any) -> Any:
    """It stands for its own copy."""
    if isinstance(value, GeneratorType):
        refuse("an iterator cannot be copied; make a list of it, or use itertools.tee")
    return value


@replaces(copy.copy)
@expanded
def _copy(x: Any) -> Any:
    return each_type(_copy_of_one, x)


@expanded
def _copy_of_one(value: Any) -> Any:
    if hasattr(value, "_row_"):
        refuse(f"a {type_name(value)} cannot be copied; make a new one, and give it this one's fields")
    if isinstance(value, list | deque | dict | set | np.ndarray):
        return value.copy()
    if not is_authors_object(value):
        return _unchanging(value)
    if hasattr(value, "__copy__"):
        return value.__copy__()
    return _with_fields(new_like(value), value, lambda field: field)


@expanded
def _with_fields(made: Any, original: Any, copied: Any) -> Any:
    map_tuple(_copy_field, names_of(original), map_tuple(lambda _: (made, original, copied), names_of(original)))
    return made


@expanded
def _copy_field(name: str, context: Any) -> None:
    made, original, copied = context
    set_field(made, name, copied(getattr(original, name)) if hasattr(original, name) else field_of(original, name))


@replaces(copy.deepcopy)
@expanded
def _deepcopy(x: Any) -> Any:
    return _deep(x, {})


def _deep(value: Any, copies: dict[int, int]) -> Any:
    """`copies` has the address of each object's copy, so that what was one object is still one. Rows are not copied."""
    return each_type(_deep_of_one, value, copies)


def _deep_of_one(value: Any, copies: dict[int, int]) -> Any:
    if isinstance(value, tuple):
        return _rebuilt_tuple(value, lambda item: _deep(item, copies))
    if isinstance(value, np.ndarray):
        made = value.copy()
        first = copies.setdefault(~hash_of((address_of(value), fields_of(value)[1:])), address_of(made))
        return map_references(lambda _: first, made)
    if not (isinstance(value, list | deque | dict | set | frozenset) or is_authors_object(value)):
        return _unchanging(value)
    made = new_like(value)
    if address_of(value) in copies:
        return map_references(lambda _: copies[address_of(value)], made)
    copies[address_of(value)] = address_of(made)
    _fill(made, value, lambda item: _deep(item, copies))
    return made


def _fill(made: Any, original: Any, copied: Any) -> None:
    if isinstance(original, deque):
        made._too_long = original._too_long
    if isinstance(original, defaultdict):
        made.default_factory = original.default_factory
    if isinstance(original, list | deque):
        made.extend(map(copied, original))
    elif isinstance(original, dict):
        made._update((copied(key), copied(value)) for key, value in original.items())
    elif isinstance(original, set | frozenset):
        made._include_all(map(copied, original))
    elif hasattr(original, "__deepcopy__"):
        refuse(f"compiled code does not call {type_name(original)}.__deepcopy__; give it a plain method, and call that")
    else:
        _with_fields(made, original, copied)


@expanded
def _rebuilt_tuple(items: Any, function: Any) -> Any:
    if not is_fixed_tuple(items):
        return tuple(map(function, items))
    return map_tuple(function, items) if type(items) is tuple else type(items)(*map_tuple(function, items))


@static
def _field_names(cls: Any, purpose: str) -> tuple[str, ...]:
    if not dataclasses.is_dataclass(cls):
        advice = "; a named tuple has _replace() and _asdict()" * hasattr(cls, "_fields")
        raise TypeError(f"{purpose}() needs an instance of a dataclass, not {cls.__name__}{advice}")
    return tuple(each.name for each in dataclasses.fields(cls) if each.init or purpose != "replace")


@expanded
def _fields(instance: Any, purpose: str) -> Any:
    names = _field_names(type(instance), purpose)
    return named(names, map_tuple(getattr, map_tuple(lambda _: instance, names), names))


@replaces(dataclasses.replace)
@expanded
def _replace(obj: Any, /, **changes: Any) -> Any:
    return each_type(_replaced, obj, changes)


def _replaced(instance: Any, changes: Any) -> Any:
    return type(instance)(**(_fields(instance, "replace") | changes))


@replaces(dataclasses.astuple)
@expanded
def _astuple(obj: Any) -> Any:
    return each_type(_as_tuple, obj)


@replaces(dataclasses.asdict)
@expanded
def _asdict(obj: Any) -> Any:
    return each_type(_as_dict, obj)


def _as_tuple(instance: Any) -> Any:
    return map_tuple(lambda field: each_type(_converted, field, _as_tuple), _fields(instance, "astuple").values())


def _as_dict(instance: Any) -> Any:
    return {name: each_type(_converted, field, _as_dict) for name, field in _fields(instance, "asdict").items()}


def _converted(value: Any, convert: Any) -> Any:
    """A copy with `convert(instance)` in place of each instance of a dataclass."""

    def inner(item: Any) -> Any:
        return each_type(_converted, item, convert)

    if hasattr(value, "__dataclass_fields__"):
        return convert(value)
    if isinstance(value, tuple):
        return _rebuilt_tuple(value, inner)
    if isinstance(value, list):
        return [inner(item) for item in value]
    if isinstance(value, dict):
        made = value._empty()
        made._update((inner(key), inner(item)) for key, item in value.items())
        return made
    return copy.deepcopy(value)
