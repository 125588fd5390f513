"""Lists the living agents of a class in a table that a study records."""

from typing import Any

from henad.compiler.library.primitives import checkpoint, map_tuple
from henad.kernels.agents.rows import Kinds
from henad.kernels.log_values import LogColumn
from henad.kernels.logs import HeldRows
from henad.model.agent_tables import agent_classes, recordable_fields
from henad.model.base import Build
from henad.model.structure import Structure

UNCHECKED = True


def agent_columns(structure: Structure, build: Build) -> dict[str, tuple[LogColumn, ...]]:
    """By the name of each table of agents that the build records."""
    found = {}
    for table in build.tables:
        if table.kind == "agents":
            fields = recordable_fields(structure, agent_classes(structure)[table.name])
            found[table.name] = tuple(LogColumn(table.name, x.name, fields[x.name]) for x in table.columns)
    return found


class AgentListing:
    def __init__(self, kinds: Kinds, rows: HeldRows) -> None:
        self.kinds, self.rows = kinds, rows

    def add_rows(self, world: Any, tick: int) -> None:
        for row in world.each_member(self.kinds.mask):
            checkpoint()
            self.add_row(world, tick, self.kinds.row(world, row))

    def add_row(self, world: Any, tick: int, agent: Any) -> None:
        self.rows.add(world, tick, map_tuple(lambda column: getattr(agent, column.name), self.rows.columns))
