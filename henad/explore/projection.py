"""How large a study's logs and tables of agents will be. Only runs can tell that."""

import io
import math
from dataclasses import dataclass

import numpy as np

from henad.engine.executor import Resources, Workload
from henad.explore.trial_runs import sample_runs, timed_runs
from henad.model.table_schema import TableSchema
from henad.plan.measure import Protocol
from henad.plan.plan import Plan
from henad.plan.records import TableRows
from henad.plan.runs import FIRST_FAILED_STATUS, Outcomes, Status

_MOST_RUNS, _ENOUGH_S, _TIMEOUT_S = 16, 1.0, 3.0
_ROWS_WEIGHED = 1 << 16


@dataclass(frozen=True)
class ProjectedTable:
    table: TableSchema
    rows: int
    bytes: int


def projected_by_trial(plan: Plan, workload: Workload, resources: Resources, runs: int) -> list[ProjectedTable]:
    """For this many runs. Empty if no run of the trial came far enough."""
    own_timeout = math.inf if plan.protocol.timeout_s is None else plan.protocol.timeout_s
    timeout, sample = min(own_timeout, _TIMEOUT_S), sample_runs(plan, _MOST_RUNS)
    _, outcomes, *_ = timed_runs(workload, resources, sample, timeout=timeout, seconds=None, enough=_ENOUGH_S)
    cut_short = (outcomes.status == Status.TIMED_OUT) & (timeout < own_timeout)
    shares = np.where(cut_short, outcomes.ticks / max(plan.protocol.last_tick, 1), 1.0)
    if not shares.all() or not (outcomes.records.rows.any() or (outcomes.status < FIRST_FAILED_STATUS).any()):
        return []
    return projected_tables(plan.protocol, outcomes, runs, shares)


def projected_tables(
    protocol: Protocol, outcomes: Outcomes, runs: int, shares: np.ndarray | float = 1.0
) -> list[ProjectedTable]:
    """For this many runs like those of `outcomes`, which have done `shares` of their ticks."""
    found = []
    for table, counts, held in zip(protocol.tables, outcomes.records.rows.T, outcomes.records.tables, strict=True):
        grows = table.kind == "logs" or protocol.agents_every
        rows = float((counts / shares if grows else counts).mean()) * runs
        found.append(ProjectedTable(table, round(rows), _file_bytes(table, held[:_ROWS_WEIGHED], rows)))
    return found


def _file_bytes(table: TableSchema, sample: TableRows, rows: float) -> int:
    """Of a file with this many rows like the sample's."""
    from henad.store.parquet import write_parquet  # most studies need no pyarrow

    pieces = [piece.with_run_ids(np.zeros(1, np.int64), np.array([len(piece)])) for piece in sample.pieces()]
    least, whole = io.BytesIO(), io.BytesIO()
    write_parquet(least, table, [piece[:1] for piece in pieces[:1]])
    write_parquet(whole, table, pieces)
    fixed, size = len(least.getvalue()), len(whole.getvalue())
    return round(fixed + (size - fixed) * rows / max(1, len(sample)))
