"""Which logs and which fields of agents a study records."""

import msgspec

from henad.errors import HenadError, about, unknown
from henad.model.schema import Schema
from henad.model.table_schema import TableKind, TableSchema
from henad.plan.spec_tables import Measure


def recorded_tables(measure: Measure, schema: Schema) -> tuple[TableSchema, ...]:
    """The logs, and then the tables of agents."""
    if measure.agents_every and not measure.agents:
        raise HenadError('agents_every needs the fields to record, as in agents = ["Person.age"]')
    if measure.agents_every % measure.stats_every:
        raise HenadError(
            f"agents_every ({measure.agents_every}) must be 0 or a multiple of stats_every ({measure.stats_every})"
        )
    with about("measure.logs"):
        logs = [_table(schema, "logs", name) for name in measure.logs]
    with about("measure.agents"):
        kinds = dict.fromkeys(entry.partition(".")[0] for entry in measure.agents)
        agents = [_with_fields(_table(schema, "agents", kind), measure.agents) for kind in kinds]
    return (*logs, *agents)


def _table(schema: Schema, kind: TableKind, name: str) -> TableSchema:
    tables = {table.name: table for table in schema.tables if table.kind == kind}
    if name in tables:
        return tables[name]
    if tables:
        raise unknown("log" if kind == "logs" else "kind of agent", name, tables)
    if kind == "logs":
        raise HenadError(f"model '{schema.id}' has no log; one is declared as in {name} = henad.Log(size=int)")
    raise HenadError(
        f"model '{schema.id}' has no henad.Agent. Only an agent or a network model does; a plain one can add to a log"
    )


def _with_fields(table: TableSchema, entries: list[str]) -> TableSchema:
    """A kind alone stands for all its fields. `id` always comes first."""
    offered = {column.name: column for column in table.columns}
    names = ["id"]
    for kind, dot, name in (entry.partition(".") for entry in entries):
        if kind == table.name:
            if dot and name not in offered:
                holds = "A table takes the fields that hold a number, a text, an enum, an agent or a cell"
                raise HenadError(f"{unknown(f'field of {kind}', name, offered)}. {holds}")
            names += [name] if dot else offered
    return msgspec.structs.replace(table, columns=tuple(offered[name] for name in dict.fromkeys(names)))
