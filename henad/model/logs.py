"""A table of events that a model adds rows to, and the columns that a study can record."""

import datetime
import enum
import typing
from types import NoneType, UnionType
from typing import Any

import numpy as np

from henad.compiler.library.primitives import refuse
from henad.compiler.marks import expanded
from henad.model.agents import Agent, Cell
from henad.model.mistakes import refuse_arguments
from henad.model.table_schema import OWN_COLUMNS, ColumnSchema, ColumnType, DeclaredTable

_TYPES: tuple[tuple[Any, ColumnType], ...] = (
    (enum.Enum | str, "str"),
    (bool | np.bool_, "bool"),
    (int | np.integer, "int"),
    (float | np.floating, "float"),
    (datetime.date, "date"),
)


class Log(DeclaredTable):
    """A table with a row for each event, declared as an attribute of a model's class.

    After `infections = henad.Log(source=Person, target=Person, layer=str)`, a rule calls `self.infections.add(...)`.
    The rows are kept only if a study asks for the log.

    Args:
        **columns: The type of each column: `int`, `float`, `bool`, `str`, `date`, an enum, or a class of agents
            or cells. With `| None`, a value may be missing. An agent or a cell always may.
    """

    def __init__(self, **columns: Any) -> None:
        self._columns = {name: options_of(hint) for name, hint in columns.items()}
        for name, options in list(self._columns.items()):
            if name in OWN_COLUMNS:
                refuse_arguments(f"every log has a column '{name}' already, so leave it out or give it another name")
            elif column_of(name, options) is None:
                refuse_arguments(
                    f"the log's column '{name}' needs one of the types int, float, bool, str and date, an enum, or a "
                    f"class of agents or cells; it has {columns[name]!r}",
                    misleads_rules=True,
                )
                del self._columns[name]

    def _schemas_(self) -> tuple[ColumnSchema, ...]:
        return tuple(filter(None, map(column_of, self._columns, self._columns.values())))

    @expanded
    def add(self, /, **values: Any) -> None:
        """Add a row with a value for each column, by name. Its `run_id` and `tick` are filled in."""
        refuse("a log is declared in the model's class, and takes rows through the model, as in self.model.NAME.add")


def options_of(hint: Any) -> tuple[Any, ...]:
    """The types that an annotation allows."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return tuple(dict.fromkeys(map(type, arguments)))
    if origin in (UnionType, typing.Union):
        return tuple(dict.fromkeys(option for argument in arguments for option in options_of(argument)))
    return (hint,)


def is_reference(options: tuple[Any, ...]) -> bool:
    """Whether they are classes of agents, or else of cells."""
    classes = [option for option in options if option is not NoneType]
    are_all = (all(isinstance(each, type) and issubclass(each, base) for each in classes) for base in (Agent, Cell))
    return bool(classes) and any(are_all)


def column_of(name: str, options: tuple[Any, ...]) -> ColumnSchema | None:
    """None if a table cannot hold such values."""
    if is_reference(options):
        return ColumnSchema(name, "int", is_optional=True)
    classes = [option for option in options if option is not NoneType]
    if len(classes) != 1 or not isinstance(classes[0], type) or issubclass(classes[0], datetime.datetime):
        return None
    types = (type for base, type in _TYPES if issubclass(classes[0], base))
    return next((ColumnSchema(name, type, NoneType in options) for type in types), None)
