"""The attributes that a rule's `self` has in every kind of compiled model: parameters and data files."""

from typing import Any

import numpy as np

from henad.compiler.library.primitives import as_option, cast, is_compiled, refuse
from henad.compiler.marks import expanded
from henad.compiler.state import Column
from henad.model.base import Model, members_of, schema_of
from henad.model.data import Data
from henad.model.params import Bool, Choice, Float32, Number, Param


def rule_type(param: Param) -> Any:
    """The type of a parameter's value, as a rule sees it."""
    if isinstance(param, Number) and not param.whole:
        return np.float32 if isinstance(param, Float32) else float
    return bool if isinstance(param, Bool) else int


def rule_value(param: Param, value: float) -> Any:
    return param.options[int(value)] if isinstance(param, Choice) else rule_type(param)(value)


@expanded
def items(world: Any, column: Column) -> Any:
    """What to index for a column's items."""
    return column if is_compiled() else world.state.items(column)


class Parameter:
    def __init__(self, param: Param, index: int) -> None:
        self.index, self.type, self.options = index, rule_type(param), getattr(param, "options", ())
        self.is_choice = isinstance(param, Choice)
        self.read_only = f"'{param.id}' is a parameter, which a rule cannot change; keep what changes in a field"

    def __get__(self, model: Any, cls: type | None = None) -> Any:
        if model is None:
            return self
        value = model._world_.values[self.index]
        if self.is_choice:
            return as_option(self.options[cast(value, int)], self.options)
        return cast(value, self.type)

    def __set__(self, model: Any, value: Any) -> None:
        refuse(self.read_only)


def parameters_and_data(model: type[Model]) -> dict[str, Any]:
    members: dict[str, Any] = {param.id: Parameter(param, index) for index, param in enumerate(schema_of(model).params)}
    data = {name: member for name, member in members_of(model).items() if isinstance(member, Data)}
    return members | {name: member.member_for(model) for name, member in data.items()}


@expanded
def value_of(owner: Any, name: str) -> Any:
    """Of a field, a constant, a property or a method."""
    value = getattr(owner, name)
    return value() if callable(value) else value
