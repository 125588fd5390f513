"""The type that an annotation declares."""

import enum
import types
import typing
from typing import Any

import numpy as np

from henad.compiler.errors import Refusal
from henad.compiler.frontend.constants import constant, is_instance_on_heap, object_type
from henad.compiler.frontend.inference import Inference
from henad.compiler.library import implementation
from henad.compiler.library.tuples import AnyLengthTuple
from henad.compiler.marks import treatment_of
from henad.compiler.types import COMPLEX, NONE, NUMBERS, RowType, Slot, Type, enum_type, record_type
from henad.compiler.unify import join, join_all, library_type


def declared_type(inference: Inference, hint: Any, holder: str) -> Type | None:
    """None if the annotation leaves too much open, as `np.ndarray` does. The type is then inferred.

    `holder` names the place in messages.
    """
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (None, types.NoneType):
        return NONE
    if origin in (typing.Union, types.UnionType):
        members: list[Any] = [declared_type(inference, each, holder) for each in arguments]
        return None if None in members else join_all(members)
    if origin in (typing.Annotated, typing.Final):
        return declared_type(inference, arguments[0], holder)
    if origin is typing.Literal:
        return declared_type(inference, type(arguments[0]), holder)
    if not isinstance(origin, type) or origin in (Any, object, np.ndarray) or origin.__module__ == "collections.abc":
        return None
    if origin in NUMBERS:
        return NUMBERS[origin]
    if isinstance(rows := inference.classes.get(origin), RowType):
        return join(NONE, rows) if rows.table.can_expire else rows
    if issubclass(origin, enum.Enum):
        return enum_type(origin)
    if issubclass(origin, tuple):
        return _tuple_type(inference, origin, arguments, holder)
    if is_instance_on_heap(inference, origin):
        return None if origin.__subclasses__() else object_type(inference, origin)
    library = implementation(origin)
    if library is None:
        raise Refusal(f"{holder} cannot be a {origin.__name__} in compiled code")
    if issubclass(origin, COMPLEX):
        return constant(inference, origin()).type
    if treatment_of(library) == "by value":  # such as a range
        return None
    made = object_type(inference, library)
    for slot, argument, is_key in zip(made.item_slots(), arguments, getattr(library, "_are_keys_", ()), strict=False):
        _declare(
            slot,
            _without_none(inference, argument, holder) if is_key else declared_type(inference, argument, holder),
            holder,
        )
    return made


def _without_none(inference: Inference, hint: Any, holder: str) -> Type | None:
    """A key that expires is removed, so it never becomes None."""
    rows = inference.classes.get(hint) if isinstance(hint, type) else None
    return rows if isinstance(rows, RowType) else declared_type(inference, hint, holder)


def _declare(slot: Slot, type: Type | None, holder: str) -> None:
    if type:
        slot.type, slot.holder = type, holder


def _tuple_type(inference: Inference, cls: Any, arguments: tuple[Any, ...], holder: str) -> Type | None:
    if arguments[1:] == (...,):
        made = library_type(AnyLengthTuple)
        _declare(made.item_slots()[0], declared_type(inference, arguments[0], holder), holder)
        return made
    if cls is not tuple or not arguments:  # Python does not hold a NamedTuple to its annotations
        return None
    items: list[Any] = [declared_type(inference, each, holder) for each in arguments]
    return None if None in items else record_type(tuple, items)
