"""A study's logs and tables of agents as frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from henad.errors import HenadError, unknown
from henad.kernels.table_piece import TablePiece
from henad.model.table_schema import TableKind, TableSchema
from henad.plan.arrow_tables import as_frame
from henad.plan.series import ScratchFile
from henad.store.files import parquet_name
from henad.store.recorded import StoredTable, TableFiles, rows_of_runs

_MOST_HELD_GROUPS = 16  # each shard has one row group in hand


class NotRecorded(HenadError, KeyError):
    __str__ = HenadError.__str__


class RecordedTables(Mapping[str, pd.DataFrame]):
    """By name. Each is read when it is first used, and has the rows of the runs in `runs`, in their order."""

    def __init__(
        self,
        kind: TableKind,
        tables: Sequence[TableSchema],
        directories: Sequence[Path],
        runs: Callable[[], tuple[pd.DataFrame, np.ndarray]],
    ) -> None:
        """`runs` gives those, and the place in `directories` of each."""
        self._kind, self._directories, self._runs = kind, directories, runs
        self._tables = {table.name: table for table in tables if table.kind == kind}
        self._frames: dict[str, pd.DataFrame] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __repr__(self) -> str:
        return f"<{self._kind}: {', '.join(self) or 'none'}>"

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._frames:
            table = self._table(name)
            self._frames[name] = as_frame(table, list(self._pieces(table, None)))
        return self._frames[name]

    def chunks(self, name: str, run_ids: Sequence[int] | np.ndarray | None = None) -> Iterator[pd.DataFrame]:
        """The rows of all runs or of some, a few megabytes at a time. A run's rows may span several frames."""
        table = self._table(name)
        return (as_frame(table, [piece]) for piece in self._pieces(table, run_ids))

    def _table(self, name: str) -> TableSchema:
        if name in self._tables:
            return self._tables[name]
        found = unknown("table", name, self._tables) if self._tables else f"there is no table '{name}'"
        raise NotRecorded(f"{found}. A study records only what `{self._kind}` under [measure] names")

    def _pieces(self, table: TableSchema, wanted: Sequence[int] | np.ndarray | None) -> Iterator[TablePiece]:
        runs, origins = self._runs()
        run_ids, counts = runs["run_id"].to_numpy(), runs[table.count_column].to_numpy()
        if wanted is not None:
            if len(strangers := np.setdiff1d(wanted, run_ids)):
                raise HenadError(f"the study has no run {strangers[0]}")
            chosen = np.isin(run_ids, wanted)
            run_ids, counts, origins = run_ids[chosen], counts[chosen], origins[chosen]
        stored = {number: StoredTable(TableFiles.of(path, table)) for number, path in enumerate(self._directories)}
        for number, each in stored.items():
            own = origins == number
            if len(lacking := run_ids[own][each.spans_of(run_ids[own])["rows"] != counts[own]]):
                path = self._directories[number] / parquet_name(table)
                raise HenadError(f"'{path}' does not have the rows of run {lacking[0]}. A resume computes it again")
        scratch = ScratchFile(None) if len(stored) > _MOST_HELD_GROUPS else None
        return rows_of_runs(stored, origins, run_ids, run_ids, scratch)
