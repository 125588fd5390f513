"""Computes stored runs again, and compares them with their rows."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from henad.engine.executor import Cancel, Executor, Resources, Workload
from henad.engine.opening import open_executor
from henad.errors import HenadError
from henad.explore.workload import largest_configs
from henad.loading.input_files import InputFiles
from henad.model.base import Build, Model, checked_build
from henad.plan.plan import Plan
from henad.plan.runs import Outcomes, Runs, RunSource, Status, StopReason
from henad.progress import tracked
from henad.store.columns import series_columns
from henad.store.manifest import Manifest
from henad.store.reader import Chunk, parse_records
from henad.store.stored import Source, StoredRuns
from henad.text import counted, number_text

# These depend on the machine and its load, and not on the model alone.
UNREPEATABLE = (Status.TIMED_OUT, Status.GPU_ERROR)


class Mismatch(HenadError):
    """A result directory disagrees with itself, or with its model."""


@dataclass(frozen=True)
class Series:
    """The stored samples of some runs, one run after another."""

    rows: np.ndarray
    ticks: np.ndarray
    values: np.ndarray


def series_of(stored: StoredRuns, rows: np.ndarray, source: Source, manifest: Manifest) -> Series:
    places, width = stored.places[rows], len(manifest.columns.stats)
    pieces = source.read(source.series, places["series"], places["series_bytes"])
    counts = np.array([piece.count(b"\n") for piece in pieces], np.int64)
    if not counts.any():
        return Series(counts, np.zeros(0, np.int64), np.zeros((0, width)))
    chunk = parse_records(b"".join(pieces), series_columns(manifest), source.series)
    return Series(counts, chunk.numbers(1), np.array([chunk.numbers(2 + column) for column in range(width)]).T)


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
    build = build or checked_build(model, Build(plan.spec.seeds.streams))
    sizes = largest_configs(runs.values, [plan.schema.param_index(id) for id in model.size_params], 1)
    workload = Workload(model, build, protocol, len(runs), sizes, sizes_must_fit=False, inputs=inputs)
    return open_executor(workload, resources, Cancel())


def compare_again(executor: Executor, plan: Plan, runs: Runs, chunk: Chunk, rows: np.ndarray, series: Series) -> None:
    """Compute `runs`, which are the chunk's `rows`, and raise at the first difference."""
    batches = (batch[1] for batch in executor.run(RunSource.of(runs)) if batch)
    outcomes = Outcomes.join(list(tracked(f"computing {counted(len(runs), 'run')} again", batches, len(runs), len)))
    for position, what, stored, computed in _differences(plan, outcomes, chunk, rows, series):
        raise Mismatch(f"run {runs.run_ids[position]}: {what} is '{stored}', but computing it again gives '{computed}'")


def _differences(
    plan: Plan, outcomes: Outcomes, chunk: Chunk, rows: np.ndarray, series: Series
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
    position_of_sample = np.repeat(np.arange(len(rows)), series.rows)
    columns = zip(
        ("tick", *plan.schema.stat_columns),
        (series.ticks, *series.values.T),
        (outcomes.series_ticks, *outcomes.series_values.T),
        strict=True,
    )
    for column, stored, computed in columns:
        for sample in _unequal(stored, computed):
            what = f"'{column}' at tick {series.ticks[sample]} in series.csv"
            yield position_of_sample[sample], what, number_text(stored[sample]), number_text(computed[sample])


def _unequal(stored: np.ndarray, computed: np.ndarray) -> list[int]:
    """All values that are not finite are written alike."""
    return np.flatnonzero((stored != computed) & (np.isfinite(stored) | np.isfinite(computed))).tolist()
