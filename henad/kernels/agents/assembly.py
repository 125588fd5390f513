"""Turns the bodies of classes, the engine's and the author's, into the members of handles."""

import functools
import inspect
from collections.abc import Set
from types import FunctionType
from typing import Any

from henad.errors import ModelError
from henad.kernels.agents.handles.classes import HandleClass, Member
from henad.kernels.agents.handles.columns import SCALARS, Column, Layout
from henad.kernels.agents.handles.members import Constant, Method, Property, Translate, Withheld
from henad.kernels.agents.handles.primitives import Items, Nothing
from henad.kernels.agents.handles.queries import Query
from henad.kernels.agents.handles.storage import Field
from henad.kernels.agents.world.parts import REAL, ColumnSpec, Part
from henad.kernels.rules.pipeline import callee
from henad.model.fields import FieldSpec, authors_members
from henad.model.params import Param

Members = dict[str, Member]


@functools.cache
def engine_code(function: Any) -> Any:
    return callee(function, inline=not getattr(function, "outlined", False))


def _body(parts: list[type]) -> dict[str, Any]:
    """A later part overrides an earlier one."""
    bases = [base for part in parts for base in reversed(part.__mro__) if base not in Part.__mro__]
    return {name: value for base in bases for name, value in vars(base).items()}


def served_by(parts: list[type]) -> set[str]:
    """The abilities that the methods of `parts` work for, whether or not a model uses them."""
    return {ability for value in _body(parts).values() for ability in getattr(value, "serves", ())}


def engine_members(
    parts: list[type], withheld: str = "", unused: Set[str] = frozenset(), *, for_any_kind: bool = False
) -> Members:
    """The methods and properties of `parts`.

    Args:
        withheld: Why the methods that are only for turns cannot be used, if they cannot.
        unused: The abilities that the model does without.
        for_any_kind: Whether each class of the facet gets these members.
    """
    members: Members = {}
    for name, value in _body(parts).items():
        function = value.fget if isinstance(value, property) else value
        if not inspect.isfunction(function):
            continue
        method = Method(function, engine_code, for_any_kind=for_any_kind)
        if withheld and hasattr(function, "in_turns"):
            members[name] = withhold(function.__name__, withheld)
        elif name in unused:
            members[name] = withhold(name, "a compiled model must spell out the names of what it uses")
        elif _is_empty(function) or (hasattr(function, "serves") and function.serves <= unused):
            members[name] = Nothing()
        elif hasattr(function, "query"):
            members[name] = Query(method, **function.query)
        else:
            members[name] = Property(method) if isinstance(value, property) else method
    return members


def _is_empty(function: Any) -> bool:
    empty = (lambda: None).__code__
    return bool(function.__code__.co_code == empty.co_code and function.__code__.co_consts == empty.co_consts)


def withhold(name: str, reason: str) -> Member:
    return Withheld(f"{'this list cannot change' if name[0] == '_' else f'{name!r} cannot be used'} here: {reason}")


def engine_columns(parts: list[type], layout: Layout, real: type) -> Members:
    members: Members = {}
    for name, spec in _body(parts).items():
        if isinstance(spec, ColumnSpec):
            column = layout.column(name, real if spec.dtype is REAL else spec.dtype, spec.table)
            members[name] = Field(name, column) if spec.table == SCALARS else Items(column)
    return members


def authors_member(value: Any, translate: Translate) -> Member:
    if isinstance(value, property):
        return Property(Method(value.fget, translate), Method(value.fset, translate) if value.fset else None)
    if isinstance(value, staticmethod):
        return Method(value.__func__, translate, static=True)
    return Method(value, translate) if inspect.isfunction(value) else Constant(value, translate)


def add_authors(handle: HandleClass, state: Members, translate: Translate) -> None:
    """Add an author's class to a handle that has the engine's members. `state` has its fields and parameters."""
    assert handle.base
    body = authors_members(handle.base)
    # A method may replace one of the public abilities, since the engine itself never calls those.
    methods = {name for name, value in body.items() if isinstance(value, FunctionType | property) and name[0] != "_"}
    for name in sorted(handle.members.keys() & {*state, *(body.keys() - methods)}):
        raise ModelError(f"{handle.name} already has '{name}' from henad, so its own needs another name")
    for name, value in body.items():
        if name not in state and not isinstance(value, Param):
            handle.members[name] = authors_member(value, translate)
    handle.members.update(state)


def field_column(layout: Layout, spec: FieldSpec, table: str) -> Column:
    holds_length = spec.is_list and table == SCALARS
    return layout.column(f"{table}.{spec.identity}", int if holds_length else spec.dtype, table)
