"""The fields of a model's agents that a study can record."""

from types import NoneType
from typing import Any

from henad.model.agents import Agent, Grid
from henad.model.authors import is_authors
from henad.model.fields import FieldSpec
from henad.model.logs import column_of, options_of
from henad.model.structure import Structure
from henad.model.table_schema import OWN_COLUMNS, TableSchema


def agent_classes(structure: Structure) -> dict[str, type]:
    """The kinds and the author's base classes of those, by name."""
    bases = [base for kind in structure.kinds for base in kind.__mro__ if issubclass(base, Agent) and is_authors(base)]
    return {cls.__name__: cls for cls in (*bases, *structure.kinds)}


def recordable_fields(structure: Structure, cls: type) -> dict[str, tuple[Any, ...]]:
    """The types of each attribute that all agents of the class have, and that a column can hold."""
    found: dict[str, tuple[Any, ...]] = {"id": (int,)}
    if structure.space:
        found |= dict.fromkeys("xy", (int if isinstance(structure.space, Grid) else float,))
    first, *others = ({x.name: _options(x) for x in structure.fields[kind]} for kind in structure.kinds_under(cls))
    for name, options in first.items():
        if name not in OWN_COLUMNS and column_of(name, options) and all(x.get(name) == options for x in others):
            found[name] = options
    return found


def _options(spec: FieldSpec) -> tuple[Any, ...]:
    if spec.targets:
        return (*spec.targets, NoneType)
    return options_of(spec.hint) if spec.dtype is None else (spec.enum or spec.dtype.type,)


def agent_tables(structure: Structure) -> tuple[TableSchema, ...]:
    fields = {name: recordable_fields(structure, cls) for name, cls in agent_classes(structure).items()}
    return tuple(
        TableSchema("agents", name, tuple(filter(None, map(column_of, found, found.values()))))
        for name, found in fields.items()
    )
