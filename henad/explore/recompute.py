"""Computes stored runs again, and compares them with their rows."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from henad.engine.executor import Cancel, Executor, Resources, Workload
from henad.engine.opening import open_executor
from henad.errors import HenadError
from henad.explore.workload import build_for, largest_configs
from henad.loading.input_files import InputFiles
from henad.model.base import Build, Model
from henad.plan.plan import Plan
from henad.plan.runs import Outcomes, Runs, RunSource, Status, StopReason
from henad.plan.series import Piece
from henad.progress import tracked
from henad.store.columns import series_columns
from henad.store.manifest import Manifest
from henad.store.reader import Chunk, parse_records
from henad.store.stored import Source, StoredRuns, series_texts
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
        self.rows = np.zeros(len(rows), np.int64)
        for positions, texts in series_texts(self._places, [source], np.ones(len(rows), np.int64)):
            self.rows[positions] += [text.count(b"\n") for text in texts]

    def pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray, Piece]]:
        """With each sample's number among all of these, and the position of its run."""
        columns, run_ends, done = series_columns(self._manifest), np.cumsum(self.rows), 0
        for _, texts in series_texts(self._places, [self._source], np.ones(len(self.rows), np.int64)):
            if any(texts):
                chunk = parse_records(b"".join(texts), columns, self._source.series)
                samples, done = np.arange(done, done + len(chunk)), done + len(chunk)
                values = np.array([chunk.numbers(column) for column in range(2, len(columns))]).reshape(-1, len(chunk))
                yield samples, np.searchsorted(run_ends, samples, side="right"), Piece(chunk.numbers(1), values.T)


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
    batches = (batch[1] for batch in executor.run(RunSource.of(runs)) if batch)
    outcomes = Outcomes.join(list(tracked(f"computing {counted(len(runs), 'run')} again", batches, len(runs), len)))
    for position, what, stored, computed in _differences(plan, outcomes, chunk, rows, series):
        raise Mismatch(f"run {runs.run_ids[position]}: {what} is '{stored}', but computing it again gives '{computed}'")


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


def _unequal(stored: np.ndarray, computed: np.ndarray) -> list[int]:
    """All values that are not finite are written alike."""
    return np.flatnonzero((stored != computed) & (np.isfinite(stored) | np.isfinite(computed))).tolist()
