"""A tally for runs whose samples arrive side by side, a slice at a time."""

import dataclasses
from collections import defaultdict

import numpy as np

from henad.compiler.exports import compiled
from henad.compiler.marks import exported, outlined
from henad.compiler.structs import Flags, FloatRows, IntRows, Ints, Struct
from henad.engine.tally import (
    NEVER,
    Tally,
    begin_batch,
    end_batch,
    end_run,
    held_series,
    make_room,
    new_tally,
    reason_for,
    record_sample,
)
from henad.model.schema import Schema
from henad.plan.measure import LAST_TICK, Protocol
from henad.plan.runs import Outcomes, Status, StopReason
from henad.plan.series import Piece, Series, SpilledPiece, SpillFile

UNCHECKED = True


class _Parked(Struct):
    """For each run, what a tally holds of the one in hand."""

    folded: FloatRows
    extreme: FloatRows
    seen: IntRows
    latest: FloatRows
    totals: FloatRows
    latest_tick: Ints
    series_tick: Ints
    fit_levels: FloatRows
    fit_next: IntRows
    ended: Flags


class _Slice(Struct):
    """The arguments of `Page.fold`. `stats` has a row for each run at the first tick, then at the second, and so on."""

    runs: Ints
    ticks: Ints
    stats: FloatRows
    sound: Ints


class Page:
    """A tally has one run in hand. The page parks what it holds of each of the others.

    `ended` has a flag for each run, which is set when the run has its outcome.
    """

    def __init__(self, schema: Schema, protocol: Protocol, ended: np.ndarray) -> None:
        self._schema, self._protocol, self._ended, runs = schema, protocol, ended, len(ended)
        self._tally = new_tally(schema, protocol)
        begin_batch(self._tally, runs)
        reducers = len(protocol.reducers)
        self._parked = _Parked(
            folded=np.zeros((runs, reducers)),
            extreme=np.zeros((runs, reducers)),
            seen=np.zeros((runs, reducers), np.int64),
            latest=np.zeros((runs, len(schema.stat_columns))),
            totals=np.zeros((runs, len(schema.incidence_columns))),
            latest_tick=np.full(runs, NEVER),
            series_tick=np.full(runs, NEVER),
            fit_levels=np.zeros((runs, len(self._tally.fits.levels))),
            fit_next=np.tile(self._tally.fits.next, (runs, 1)),
            ended=self._ended,
        )
        self._series_runs: list[np.ndarray] = []  # the run of each series row, in the order they were added
        self._spilled: dict[int, list[SpilledPiece]] = defaultdict(list)  # by run
        self.remarks: dict[int, list[str]] = {}

    def fold(self, runs: np.ndarray, ticks: np.ndarray, stats: np.ndarray, sound: np.ndarray, status: Status) -> None:
        """Fold the first `sound[i]` samples of `stats[:, i]` into run `runs[i]`, which ends if it is due to.

        Any `status` but OK ends the runs at their last sample.
        """
        rows_before = self._tally.series_rows[runs]
        rows = np.ascontiguousarray(stats, np.float64).reshape(len(ticks) * len(runs), len(self._tally.latest))
        make_room(self._tally, len(rows) + len(runs))
        given = _Slice(runs=runs.astype(np.int64), ticks=ticks, stats=rows, sound=sound.astype(np.int64))
        compiled(_fold_slice)(self._tally, self._parked, given, status)
        if self._protocol.series_every:
            self._series_runs.append(np.repeat(runs, self._tally.series_rows[runs] - rows_before))

    def first_ticks(self, reducer: int) -> np.ndarray:
        ticks = np.full(len(self._ended), LAST_TICK)
        has_held = self._parked.seen[:, reducer] > 0
        ticks[has_held] = self._parked.folded[has_held, reducer]
        return ticks

    def set_last_tick(self, run: int, tick: int) -> None:
        self._tally.ticks[run] = tick

    @property
    def series_rows(self) -> int:
        return self._tally.series_length

    def spill(self, file: SpillFile) -> None:
        """Move the series rows that are in memory to `file`."""
        runs, rows = self._held_by_run(np.ones_like(self._ended))
        spilled, (found, firsts, counts) = file.add(rows), np.unique(runs, return_index=True, return_counts=True)
        for run, first, count in zip(found.tolist(), firsts.tolist(), counts.tolist(), strict=True):
            self._spilled[run].append(spilled[first : first + count])
        self._tally.series_length, self._series_runs = 0, []

    def _held_by_run(self, wanted: np.ndarray) -> tuple[np.ndarray, Piece]:
        """The rows in memory of the runs that `wanted` flags, in the order of the runs, after the run of each."""
        runs = np.concatenate([np.zeros(0, np.int64), *self._series_runs])
        order = np.argsort(runs, kind="stable")
        order = order[wanted[runs[order]]]
        return runs[order], held_series(self._tally)[order]

    def outcomes(self) -> Outcomes:
        """Those of the runs that have ended, in order."""
        everything = end_batch(self._tally, len(self._ended), self._schema, self._protocol, self.remarks)
        new_rows = np.cumsum(self._ended) - 1
        columns = {
            field.name: getattr(everything, field.name)[self._ended]
            for field in dataclasses.fields(Outcomes)
            if field.name not in ("series", "records", "notes")
        }
        notes = {int(new_rows[row]): note for row, note in everything.notes.items()}
        records = everything.records[0 : len(columns["status"])]
        return Outcomes(**columns, series=self._series(), records=records, notes=notes)

    def _series(self) -> Series:
        runs, held = self._held_by_run(self._ended)
        pieces, taken = list[Piece | SpilledPiece](), 0
        for run in sorted(run for run in self._spilled if self._ended[run]):
            first = int(np.searchsorted(runs, run))
            pieces += (held[taken:first], *self._spilled[run])
            taken = first
        return Series([*pieces, held[taken:]])


def _exchange(held: np.ndarray, parked: np.ndarray) -> None:
    for item in range(len(held)):
        held[item], parked[item] = parked[item], held[item]


@outlined
def _exchange_run(tally: Tally, parked: _Parked, run: int) -> None:
    """Takes a run in hand. Done again, it parks the run."""
    _exchange(tally.folded, parked.folded[run])
    _exchange(tally.extreme, parked.extreme[run])
    _exchange(tally.seen, parked.seen[run])
    _exchange(tally.latest, parked.latest[run])
    _exchange(tally.interval.totals, parked.totals[run])
    _exchange(tally.fits.levels, parked.fit_levels[run])
    _exchange(tally.fits.next, parked.fit_next[run])
    tally.latest_tick, parked.latest_tick[run] = parked.latest_tick[run], tally.latest_tick
    tally.series_tick, parked.series_tick[run] = parked.series_tick[run], tally.series_tick


@exported
def _fold_slice(tally: Tally, parked: _Parked, given: _Slice, status: int) -> None:
    runs, ticks = given.runs, given.ticks
    for position in range(len(runs)):
        run, ends, reason = runs[position], status != Status.OK, reason_for(status)
        _exchange_run(tally, parked, run)
        for sample in range(given.sound[position]):
            stops = record_sample(tally, run, ticks[sample], given.stats[sample * len(runs) + position])
            if stops or ticks[sample] == tally.last_tick:
                ends, reason = True, StopReason.CONDITION.value if stops else StopReason.STEPS.value
                break
        if ends:
            end_run(tally, run, max(tally.latest_tick, 0), status, reason)
            parked.ended[run] = True
        _exchange_run(tally, parked, run)
