"""Turns the bodies of classes, the engine's and the author's, into the members of handles."""

import functools
import inspect
from typing import Any

from henad.errors import ModelError
from henad.model.agents.fields import FieldSpec, authors_members
from henad.model.agents.handles.classes import HandleClass, Member
from henad.model.agents.handles.columns import Column, Layout
from henad.model.agents.handles.members import Constant, Method, Property, Translate, Withheld
from henad.model.agents.handles.primitives import Items
from henad.model.agents.handles.queries import Query
from henad.model.agents.handles.storage import Field
from henad.model.agents.world.parts import REAL, ColumnSpec, Part
from henad.model.params import Param
from henad.model.rules.pipeline import callee

Members = dict[str, Member]


@functools.cache
def engine_code(function: Any) -> Any:
    return callee(function, inline=not getattr(function, "outlined", False))


def _body(parts: list[type]) -> dict[str, Any]:
    """A later part overrides an earlier one."""
    bases = [base for part in parts for base in reversed(part.__mro__) if base not in Part.__mro__]
    return {name: value for base in bases for name, value in vars(base).items()}


def engine_members(parts: list[type], withheld: str = "") -> Members:
    """`withheld` is why the methods that are only for turns cannot be used, if they cannot."""
    members: Members = {}
    for name, value in _body(parts).items():
        function = value.fget if isinstance(value, property) else value
        if not inspect.isfunction(function):
            continue
        method = Method(function, engine_code)
        if withheld and hasattr(function, "in_turns"):
            members[name] = withhold(name, withheld)
        elif hasattr(function, "query"):
            members[name] = Query(method, **function.query)
        else:
            members[name] = Property(method) if isinstance(value, property) else method
    return members


def withhold(name: str, reason: str) -> Member:
    return Withheld(f"{'this list cannot change' if name[0] == '_' else f'{name!r} cannot be used'} here: {reason}")


def engine_columns(parts: list[type], layout: Layout, real: type) -> Members:
    members: Members = {}
    for name, spec in _body(parts).items():
        if isinstance(spec, ColumnSpec):
            column = layout.column(name, real if spec.dtype is REAL else spec.dtype, spec.table)
            members[name] = Field(name, column) if spec.table == "scalars" else Items(column)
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
    for name in sorted(handle.members.keys() & {*state, *(name for name in body if name.startswith("_"))}):
        raise ModelError(f"{handle.name} already has '{name}' from henad, so its own needs another name")
    for name, value in body.items():
        if name not in state and not isinstance(value, Param):
            handle.members[name] = authors_member(value, translate)
    handle.members.update(state)


def field_column(layout: Layout, spec: FieldSpec, table: str, *, before: bool = False) -> Column:
    """`before` asks for the copy that is made before a parallel pass."""
    holds_length = spec.is_list and table == "scalars"
    return layout.column(f"{table}.{spec.identity}{' before' * before}", int if holds_length else spec.dtype, table)
