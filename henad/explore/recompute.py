"""Computes stored runs again, and compares them with their rows."""

import copy
import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np

from henad.engine.executor import Cancel, Executor, Resources, Workload
from henad.engine.opening import open_executor
from henad.errors import HenadError
from henad.explore.workload import build_for, largest_configs
from henad.kernels.table_piece import TablePiece
from henad.loading.input_files import InputFiles
from henad.model.base import Build, Model
from henad.model.table_schema import ColumnSchema, TableSchema
from henad.plan.plan import Plan
from henad.plan.records import TableRows
from henad.plan.runs import Outcomes, Runs, RunSource, Status, StopReason
from henad.plan.series import MOST_HELD_CELLS, Piece
from henad.progress import tracked
from henad.store.files import parquet_name
from henad.store.manifest import Manifest
from henad.store.reader import Chunk
from henad.store.recorded import rows_of_runs
from henad.store.stored import Source, StoredRuns, series_pieces, series_texts
from henad.text import counted, number_text

# These depend on the machine and its load, and not on the model alone.
UNREPEATABLE = (Status.TIMED_OUT, Status.GPU_ERROR)


class Mismatch(HenadError):
    """A result directory disagrees with itself, or with its model."""


class StoredSeries:
    """The stored samples of some runs, one run after another.

    Attributes:
        rows: How many each run has.
    """

    def __init__(self, stored: StoredRuns, rows: np.ndarray, source: Source, manifest: Manifest) -> None:
        self._places, self._source, self._manifest = stored.places[rows], source, manifest
        self._run_ids = stored.runs.run_ids[rows]
        self.rows = np.zeros(len(rows), np.int64)
        for positions, texts in series_texts(self._places, [source], np.ones(len(rows), np.int64)):
            self.rows[positions] += [text.count(b"\n") for text in texts.cells()]

    def __getitem__(self, runs: slice) -> "StoredSeries":
        part = copy.copy(self)
        part._places, part._run_ids, part.rows = self._places[runs], self._run_ids[runs], self.rows[runs]
        return part

    def pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray, Piece]]:
        """With each sample's number among all of these, and the position of its run."""
        done = 0
        for positions, piece in series_pieces(self._source, self._manifest, self._places):
            yield np.arange(done, done + len(piece)), positions, piece
            done += len(piece)

    def recorded_rows(self, table: TableSchema) -> np.ndarray:
        return self._source.recorded(table).spans_of(self._run_ids)["rows"]

    def recorded(self, table: TableSchema) -> Iterator[TablePiece]:
        """The same runs' rows of a log or of a table of agents."""
        tables, origins = {1: self._source.recorded(table)}, np.ones(len(self._run_ids), np.int64)
        return rows_of_runs(tables, origins, self._run_ids, self._run_ids, None)


def executor_for(
    model: type[Model],
    plan: Plan,
    runs: Runs,
    resources: Resources,
    build: Build | None = None,
    inputs: InputFiles | None = None,
) -> Executor:
    """Without the study's timeout, since this machine may be slower than the one that finished the runs."""
    protocol = dataclasses.replace(plan.protocol, timeout_s=None)
    build = build or build_for(model, plan.spec)
    sizes = largest_configs(runs.values, [plan.schema.param_index(id) for id in model.size_params], 1)
    workload = Workload(model, build, protocol, len(runs), sizes, sizes_must_fit=False, inputs=inputs)
    return open_executor(workload, resources, Cancel())


def compare_again(
    executor: Executor, plan: Plan, runs: Runs, chunk: Chunk, rows: np.ndarray, series: StoredSeries
) -> None:
    """Compute `runs`, which are the chunk's `rows`, and raise at the first difference."""
    done = 0
    batches = (batch[1] for batch in executor.run(RunSource.of(runs)) if batch)
    for outcomes in _in_bulk(tracked(f"computing {counted(len(runs), 'run')} again", batches, len(runs), len)):
        part = slice(done, done + len(outcomes))
        for position, what, stored, computed in _differences(plan, outcomes, chunk, rows[part], series[part]):
            run_id = runs.run_ids[done + position]
            raise Mismatch(f"run {run_id}: {what} is '{stored}', but computing it again gives '{computed}'")
        done += len(outcomes)


def _in_bulk(batches: Iterable[Outcomes]) -> Iterator[Outcomes]:
    """Joined, as far as their logs and tables of agents can be held."""
    gathered, cells = [], 0
    for outcomes in batches:
        gathered.append(outcomes)
        cells += outcomes.records.cells
        if cells >= MOST_HELD_CELLS or outcomes.records.is_spilled:
            yield Outcomes.join(gathered)
            gathered, cells = [], 0
    if gathered:
        yield Outcomes.join(gathered)


def _differences(
    plan: Plan, outcomes: Outcomes, chunk: Chunk, rows: np.ndarray, series: StoredSeries
) -> Iterator[tuple[int, str, str, str]]:
    for column, kind, codes in (("status", Status, outcomes.status), ("stop_reason", StopReason, outcomes.stop_reason)):
        texts = chunk.texts(column)
        for position, (row, code) in enumerate(zip(rows.tolist(), codes.tolist(), strict=True)):
            if texts[row] != kind(code).text:
                yield position, f"'{column}' in runs.csv", texts[row], kind(code).text
    numbers = {
        "ticks": outcomes.ticks,
        "population": outcomes.population,
        **dict(zip(plan.reducer_columns, outcomes.reducers.T, strict=True)),
        **{table.count_column: outcomes.records.rows[:, number] for number, table in enumerate(plan.protocol.tables)},
    }
    levels = dict(zip(plan.protocol.level_columns, outcomes.levels.T, strict=True))
    if levels and levels.keys() <= set(chunk.table.column_names):
        # A run that was reused from a directory without these columns has none of them filled.
        filled = np.isfinite([chunk.numbers(column)[rows] for column in levels]).any(axis=0)
        numbers |= {column: np.where(filled, computed, np.nan) for column, computed in levels.items()}
    for column, computed in numbers.items():
        stored = chunk.numbers(column)[rows]
        for position in _unequal(stored, computed):
            yield position, f"'{column}' in runs.csv", number_text(stored[position]), number_text(computed[position])
    for position in _unequal(series.rows, outcomes.series_rows):
        yield (
            position,
            "the number of rows in series.csv",
            str(series.rows[position]),
            str(outcomes.series_rows[position]),
        )
    for samples, positions, piece in series.pieces():
        again = outcomes.series[samples[0] : samples[-1] + 1].whole()
        names = ("tick", *plan.schema.stat_columns)
        columns = zip(names, (piece.ticks, *piece.values.T), (again.ticks, *again.values.T), strict=True)
        for column, stored, computed in columns:
            for sample in _unequal(stored, computed):
                what = f"'{column}' at tick {piece.ticks[sample]} in series.csv"
                yield positions[sample], what, number_text(stored[sample]), number_text(computed[sample])
    for number, table in enumerate(plan.protocol.tables):
        counts, held = outcomes.records.rows[:, number], series.recorded_rows(table)
        for position in _unequal(held, counts):
            yield position, f"the number of rows in {parquet_name(table)}", str(held[position]), str(counts[position])
        yield from _recorded_differences(table, series.recorded(table), outcomes.records.tables[number], counts)


def _recorded_differences(
    table: TableSchema, stored: Iterable[TablePiece], computed: TableRows, rows_of_run: np.ndarray
) -> Iterator[tuple[int, str, str, str]]:
    from henad.plan.arrow_tables import as_arrow  # most studies need no pyarrow

    done, run_ends, name = 0, np.cumsum(rows_of_run), parquet_name(table)
    for piece in stored:
        again = computed[done : done + len(piece)]
        whole = again.whole().with_run_ids(piece.columns[0], np.ones(len(piece), np.int64))
        both = TablePiece.join([piece, whole])  # in which equal texts have equal numbers
        for column, words in zip(table.all_columns, both.columns, strict=True):
            for row in _unequal_words(column, words[: len(piece)], words[len(piece) :]):
                cells = as_arrow(table, both[np.array([row, len(piece) + row])])[column.name].to_pylist()
                what = f"'{column.name}' at tick {piece.columns[1][row]} in {name}"
                yield int(np.searchsorted(run_ends, done + row, side="right")), what, str(cells[0]), str(cells[1])
        done += len(piece)


def _unequal_words(column: ColumnSchema, stored: np.ndarray, computed: np.ndarray) -> list[int]:
    """The first. The bits of a NaN depend on the processor."""
    rows = np.flatnonzero(stored != computed)
    if column.type == "float":
        rows = rows[~np.logical_and(*(np.isnan(x[rows].astype(np.int64).view(np.float64)) for x in (stored, computed)))]
    return list(rows[:1].tolist())


def _unequal(stored: np.ndarray, computed: np.ndarray) -> list[int]:
    """All values that are not finite are written alike."""
    return np.flatnonzero((stored != computed) & (np.isfinite(stored) | np.isfinite(computed))).tolist()
