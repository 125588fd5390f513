"""Batches of runs, and what became of them, in columns."""

import dataclasses
import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from henad.plan.records import Records
from henad.plan.series import Series

if TYPE_CHECKING:
    from henad.plan.targets import Target


class Status(enum.IntEnum):
    OK = 0
    NON_FINITE = 1
    PANICKED = 2
    GPU_ERROR = 3
    REFUSED = 4
    SHAPE_ERROR = 5
    TIMED_OUT = 6

    @property
    def text(self) -> str:
        return self.name.lower()


FIRST_FAILED_STATUS = Status.PANICKED


class StopReason(enum.IntEnum):
    STEPS = 0
    CONDITION = 1
    FAULT = 2
    TIMEOUT = 3

    @property
    def text(self) -> str:
        return self.name.lower()


def _no_columns() -> np.ndarray:
    return np.zeros((0, 0), np.uint64)


@dataclass(frozen=True)
class Configs:
    """One row for each config. The columns are those of `Runs`."""

    blocks: np.ndarray
    values: np.ndarray
    action_ticks: np.ndarray
    change_ticks: np.ndarray
    change_ends: np.ndarray
    change_values: np.ndarray
    scenarios: np.ndarray

    def __len__(self) -> int:
        return len(self.blocks)

    def __getitem__(self, rows: slice | np.ndarray) -> "Configs":
        return Configs(*(column[rows] for column in vars(self).values()))

    def repeated(self, times: int | np.ndarray) -> "Configs":
        return Configs(*(np.repeat(column, times, axis=0) for column in vars(self).values()))

    def column(self, target: "Target") -> np.ndarray:
        """A view, which can be assigned to."""
        column: np.ndarray = getattr(self, target.array)[:, target.index]
        return column

    @property
    def cells(self) -> list[np.ndarray]:
        """All but `blocks`."""
        return list(vars(self).values())[1:]

    def runs(self, run_ids: np.ndarray, config_ids: np.ndarray, reps: np.ndarray, seeds: np.ndarray) -> "Runs":
        """One of each config."""
        return Runs(run_ids, config_ids, self.blocks, reps, seeds, *self.cells)


@dataclass(frozen=True)
class Runs:
    """Runs to compute. The engine reads only the columns from `seeds` on. Those with defaults may be left out."""

    run_ids: np.ndarray  # int64
    config_ids: np.ndarray  # int64
    blocks: np.ndarray  # int64
    reps: np.ndarray  # int64
    seeds: np.ndarray  # uint64
    values: np.ndarray  # float64 [run, parameter]
    action_ticks: np.ndarray  # uint64 [run, scheduled action]
    change_ticks: np.ndarray = field(default_factory=_no_columns)  # uint64 [run, change]: 2**64 - 1 for a `when`
    change_ends: np.ndarray = field(default_factory=_no_columns)  # uint64: `until`, `duration`, or else 2**64 - 1
    change_values: np.ndarray = field(default_factory=_no_columns)  # float64: `value` or `times`
    # float64 [run, 0 or 1]. What a run's scenario is without has the tick 2**64 - 1, and an infinite value.
    scenarios: np.ndarray = field(default_factory=_no_columns)

    def __post_init__(self) -> None:
        for name, column in vars(self).items():
            if column.shape == (0, 0):
                vars(self)[name] = column.reshape(len(self), 0)

    def __len__(self) -> int:
        return len(self.run_ids)

    def __getitem__(self, rows: slice | np.ndarray) -> "Runs":
        return Runs(*(column[rows] for column in vars(self).values()))

    @property
    def configs(self) -> Configs:
        """Each run's."""
        return Configs(*(getattr(self, each.name) for each in dataclasses.fields(Configs)))

    @staticmethod
    def join(batches: Sequence["Runs"]) -> "Runs":
        return Runs(*(np.concatenate(parts) for parts in zip(*(vars(runs).values() for runs in batches), strict=True)))


@dataclass(frozen=True)
class Outcomes:
    """The results of some runs, one row each. A missing number is NaN."""

    status: np.ndarray  # uint8, a Status
    stop_reason: np.ndarray  # uint8, a StopReason
    ticks: np.ndarray  # int64
    population: np.ndarray  # int64
    build_ms: np.ndarray  # float64
    wall_ms: np.ndarray  # float64
    reducers: np.ndarray  # float64 [run, reducer]
    levels: np.ndarray  # float64 [run, level column]: the stats at the observed ticks
    series_rows: np.ndarray  # int64: how many rows of `series` are each run's
    series: Series
    records: Records
    notes: dict[int, str]  # by row, for the few runs that have one

    def __len__(self) -> int:
        return len(self.status)

    @property
    def series_ticks(self) -> np.ndarray:
        """This and `series_values` bring the whole series into memory, which `series.pieces()` does not."""
        return self.series.whole().ticks

    @property
    def series_values(self) -> np.ndarray:
        """`[series row, stat column]`."""
        return self.series.whole().values

    def part(self, first: int, stop: int) -> "Outcomes":
        series = slice(self.series_rows[:first].sum(), self.series_rows[:stop].sum())
        columns = {
            name: column[series if name == "series" else slice(first, stop)]
            for name, column in vars(self).items()
            if name != "notes"
        }
        return Outcomes(**columns, notes={row - first: note for row, note in self.notes.items() if first <= row < stop})

    def at(self, rows: np.ndarray) -> "Outcomes":
        """In any order and with repeats, for runs without recorded tables. It brings the whole series into memory."""
        columns = {name: column[rows] for name, column in vars(self).items() if isinstance(column, np.ndarray)}
        counts = columns["series_rows"]
        shifts = np.repeat(np.cumsum(self.series_rows)[rows] - np.cumsum(counts), counts)
        series = Series([self.series.whole()[shifts + np.arange(len(shifts))]])
        notes = {place: self.notes[row] for place, row in enumerate(rows.tolist()) if row in self.notes}
        return Outcomes(**columns, series=series, records=Records.empty(len(rows), 0), notes=notes)

    @staticmethod
    def join(batches: Sequence["Outcomes"]) -> "Outcomes":
        notes: dict[int, str] = {}
        first_row = 0
        for batch in batches:
            notes.update({first_row + row: note for row, note in batch.notes.items()})
            first_row += len(batch)
        names = [each.name for each in dataclasses.fields(Outcomes) if each.name not in ("series", "records", "notes")]
        columns = {name: np.concatenate([getattr(batch, name) for batch in batches]) for name in names}
        series, records = Series.join(batch.series for batch in batches), [batch.records for batch in batches]
        return Outcomes(**columns, series=series, records=Records.join(records), notes=notes)


@dataclass(frozen=True)
class RunSource:
    """`count` runs, made only when they are asked for. `take(first, stop)` gives those at these positions."""

    count: int
    take: Callable[[int, int], Runs]

    @staticmethod
    def of(runs: Runs) -> "RunSource":
        return RunSource(len(runs), lambda first, stop: runs[first:stop])
