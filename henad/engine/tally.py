"""Folds the samples of a batch of runs into their reducers, series and statuses. CPU and GPU runs share it."""

import math
from collections.abc import Sequence

import numpy as np

from henad.engine.fits import begin_fits, finish_fits, new_fits, observe
from henad.jit.helpers import helper, inlined
from henad.jit.record import Growable, Record, resize
from henad.model.schema import Schema
from henad.plan.folds import COMPARATORS, Kind, fold_result, fold_sample, passes
from henad.plan.measure import LAST_TICK, Protocol
from henad.plan.runs import Outcomes, Status, StopReason
from henad.plan.series import Piece, Series, SpilledPiece, SpillFile
from henad.text import number_text

_REDUCER = np.dtype(
    [("column", "i8"), ("fold", "i8"), ("comparator", "i8"), ("threshold", "f8"), ("start", "i8"), ("end", "i8")]
)
NEVER = -1

# The columns that a tally has per run, with the value that each starts from.
_PER_RUN = {
    "status": np.uint8(Status.OK),
    "stop_reason": np.uint8(StopReason.STEPS),
    "ticks": np.int64(0),
    "population": np.int64(0),
    "build_ms": np.float64(0),
    "wall_ms": np.float64(0),
    "series_rows": np.int64(0),
    "non_finite_tick": np.int64(NEVER),
    "non_finite_column": np.int64(0),
}


def new_tally(schema: Schema, protocol: Protocol) -> Record:
    """A tally takes its runs in order: `begin_run`, `record_sample` for each sample, then `end_run`."""
    stop, reducers = protocol.stop, protocol.reducers
    rules = np.zeros(len(reducers), _REDUCER)
    for row, reducer in enumerate(reducers):
        rules[row] = (reducer.column, *_rule(reducer.kind))
    return Record(
        warmup=min(protocol.warmup, LAST_TICK),
        last_tick=min(protocol.last_tick, LAST_TICK),
        stats_every=min(protocol.stats_every, LAST_TICK),
        series_every=min(protocol.series_every, LAST_TICK),
        stop_column=stop.column if stop else 0,
        stop_comparator=COMPARATORS.index(stop.test.comparator) if stop else 0,
        stop_threshold=stop.test.threshold if stop else 0.0,
        stop_from=min(stop.min_tick, LAST_TICK) if stop else LAST_TICK,
        rules=rules,
        fits=new_fits(protocol),
        # The run in hand.
        folded=np.zeros(len(reducers)),
        extreme=np.zeros(len(reducers)),
        seen=np.zeros(len(reducers), np.int64),
        latest=np.zeros(len(schema.stat_columns)),
        latest_tick=NEVER,
        series_tick=NEVER,
        # The batch.
        **{name: np.full(0, start) for name, start in _PER_RUN.items()},
        reducers=np.zeros((0, len(reducers))),
        levels=np.zeros((0, len(protocol.level_columns))),
        series_length=0,
        series_ticks=Growable(np.int64),
        series_values=Growable(np.float64),
    )


def _rule(kind: Kind | None) -> tuple[float, ...]:
    if kind is None:
        return 0, 0, 0.0, 0, NEVER  # a fit, for which no tick is folded
    test = (COMPARATORS.index(kind.test.comparator), kind.test.threshold) if kind.test else (0, 0.0)
    return kind.fold, *test, min(kind.start, LAST_TICK), min(kind.end, LAST_TICK)


def begin_batch(tally: Record, runs: int) -> None:
    for name, start in _PER_RUN.items():
        setattr(tally, name, np.full(runs, start))
    tally.reducers = np.full((runs, len(tally.rules)), np.nan)
    tally.levels = np.full((runs, len(tally.fits.stored)), np.nan)
    tally.series_length = 0


def held_series(tally: Record) -> Piece:
    """A view of the rows that are in memory."""
    rows, width = tally.series_length, len(tally.latest)
    return Piece(tally.series_ticks[:rows], tally.series_values[: rows * width].reshape(rows, width))


def spill_series(tally: Record, file: SpillFile) -> SpilledPiece:
    """Move the rows that are in memory to `file`."""
    spilled = file.add(held_series(tally))
    tally.series_length = 0
    return spilled


def end_batch(
    tally: Record,
    runs: int,
    schema: Schema,
    protocol: Protocol,
    remarks: dict[int, list[str]] | None = None,
    spilled: Sequence[SpilledPiece] = (),
) -> Outcomes:
    """The outcomes of the first `runs` runs. `remarks` holds, by row, the notes that a tally cannot know."""
    notes = {row: list(parts) for row, parts in (remarks or {}).items()}
    status = tally.status[:runs]
    for row in np.flatnonzero(status == Status.NON_FINITE).tolist():
        column = schema.stat_columns[tally.non_finite_column[row]]
        notes.setdefault(row, []).append(f"{column} is not finite at tick {tally.non_finite_tick[row]}")
    for row in np.flatnonzero(status == Status.TIMED_OUT).tolist():
        limit = number_text(protocol.timeout_s or 0.0)
        notes.setdefault(row, []).append(f"timed out after {limit} s at tick {tally.ticks[row]}")
    held = held_series(tally)
    columns = ("status", "stop_reason", "ticks", "population", "build_ms", "wall_ms", "reducers", "series_rows")
    return Outcomes(
        **{name: getattr(tally, name)[:runs] for name in columns},
        levels=tally.levels[:runs],
        series=Series([*spilled, Piece(held.ticks.copy(), held.values.copy())])[: tally.series_rows[:runs].sum()],
        notes={row: "; ".join(parts) for row, parts in notes.items()},
    )


@inlined
def next_sample_tick(tally: Record, tick: int) -> int:
    return int(tick + min(tally.stats_every, tally.last_tick - tick))


@inlined
def begin_run(tally: Record) -> None:
    seen = tally.seen
    for reducer in range(len(seen)):
        seen[reducer] = 0
    tally.latest_tick = tally.series_tick = NEVER
    begin_fits(tally.fits)


@helper
def record_sample(tally: Record, run: int, tick: int, stats: np.ndarray) -> bool:
    """Returns whether the run's stop condition holds."""
    latest = tally.latest
    for column in range(len(latest)):
        latest[column] = stats[column]
        if not math.isfinite(stats[column]) and tally.non_finite_tick[run] == NEVER:
            tally.non_finite_tick[run], tally.non_finite_column[run] = tick, column
    tally.latest_tick = tick
    fold_latest(tally, tick)
    observe(tally.fits, tick, latest)
    if tally.series_every and (tally.series_tick == NEVER or tick - tally.series_tick == tally.series_every):
        add_series_row(tally, run)
    return tick >= tally.stop_from and passes(latest[tally.stop_column], tally.stop_comparator, tally.stop_threshold)


@inlined
def fold_latest(tally: Record, tick: int) -> None:
    rules, latest, folded, extreme, seen = tally.rules, tally.latest, tally.folded, tally.extreme, tally.seen
    for row in range(len(rules)):
        rule = rules[row]
        value = latest[rule.column]
        if math.isfinite(value) and rule.start <= tick <= rule.end:
            folded[row], extreme[row] = fold_sample(rule, folded[row], extreme[row], seen[row], tick, value)
            seen[row] += 1


@helper
def add_series_row(tally: Record, run: int) -> None:
    row, width = tally.series_length, len(tally.latest)
    if row == len(tally.series_ticks):
        resize(tally, "series_values", (2 * row + 64) * width)
        resize(tally, "series_ticks", 2 * row + 64)
    tally.series_ticks[row] = tally.series_tick = tally.latest_tick
    for column in range(width):
        tally.series_values[row * width + column] = tally.latest[column]
    tally.series_length += 1
    tally.series_rows[run] += 1


@helper
def end_run(tally: Record, run: int, tick: int, status: int, reason: int) -> None:
    if tally.series_every and tally.series_tick != tally.latest_tick:
        add_series_row(tally, run)
    for row in range(len(tally.rules)):
        seen = tally.seen[row]
        if seen:
            tally.reducers[run, row] = fold_result(tally.rules[row], tally.folded[row], tally.extreme[row], seen)
    if status == Status.OK and len(tally.fits.rules):
        finish_fits(tally.fits, tally.latest, tally.reducers[run], tally.levels[run])
    non_finite = status == Status.OK and tally.non_finite_tick[run] != NEVER
    tally.status[run] = Status.NON_FINITE.value if non_finite else status
    tally.stop_reason[run] = reason
    tally.ticks[run] = tick


def derived_columns(schema: Schema) -> np.ndarray:
    """For each vector and histogram: its first column, its last, and whether it is a vector."""
    rows, first = [], 0
    for stat in schema.stats:
        if len(stat.columns) > 1:
            rows.append((first, first + len(stat.columns) - 1, stat.is_vector))
        first += len(stat.columns)
    return np.array(rows, np.int64).reshape(len(rows), 3)


@inlined
def derive(stats: np.ndarray, derived: np.ndarray) -> None:
    """Fill in each vector's magnitude, and add each histogram's buckets to its count of values outside the edges."""
    for row in range(len(derived)):
        first, last = derived[row, 0], derived[row, 1]
        if derived[row, 2]:
            stats[last] = np.hypot(stats[first], stats[first + 1])
        else:
            for bucket in range(first, last):
                stats[last] += stats[bucket]
