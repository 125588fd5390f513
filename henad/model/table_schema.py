"""The columns of a log or of a table of agents, as plain data."""

from abc import ABC, abstractmethod
from typing import Any, Literal

from msgspec import Struct

ColumnType = Literal["int", "float", "bool", "str", "date"]
TableKind = Literal["logs", "agents"]
# Every recorded table begins with these.
OWN_COLUMNS = ("run_id", "tick")


class ColumnSchema(Struct, frozen=True):
    name: str
    type: ColumnType
    is_optional: bool = False


class TableSchema(Struct, frozen=True):
    """`columns` are those after `OWN_COLUMNS`."""

    kind: TableKind
    name: str
    columns: tuple[ColumnSchema, ...]

    @property
    def key(self) -> str:
        return f"{self.kind}.{self.name}"

    @property
    def count_column(self) -> str:
        """The column of `runs.csv` that says how many rows each run has."""
        return f"{self.key}.rows"

    @property
    def all_columns(self) -> tuple[ColumnSchema, ...]:
        return (*(ColumnSchema(name, "int") for name in OWN_COLUMNS), *self.columns)


class DeclaredTable(ABC):
    """What the base of all models knows of a `Log`.

    Attributes:
        _columns: The types that each column takes.
    """

    _columns: dict[str, tuple[Any, ...]]

    @abstractmethod
    def _schemas_(self) -> tuple[ColumnSchema, ...]: ...
