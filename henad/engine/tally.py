"""Folds the samples of a batch of runs into their reducers, series and statuses. CPU and GPU runs share it."""

import math
from collections.abc import Sequence

import numpy as np

from henad.compiler.library.primitives import c_function
from henad.compiler.marks import outlined
from henad.compiler.structs import Bytes, FloatRows, Floats, Ints, Struct
from henad.engine.conditions import LinkedTest, holds, linked_tests
from henad.engine.fits import Fits, begin_fits, finish_fits, new_fits, observe
from henad.engine.incidence import Interval, begin_interval, end_interval, new_interval
from henad.kernels.stats import has_value
from henad.model.schema import Schema
from henad.model.stats import NO_VALUE
from henad.plan.folds import COMPARATORS, Fold, fold_result, fold_sample
from henad.plan.measure import LAST_TICK, Protocol, Reducer
from henad.plan.records import Records
from henad.plan.runs import Outcomes, Status, StopReason
from henad.plan.series import Piece, Series, SpilledPiece, SpillFile
from henad.text import number_text

UNCHECKED = True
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


class Rule(Struct):
    """What a reducer folds."""

    column: int
    fold: int
    comparator: int
    threshold: float
    start: int
    end: int


class Watch(Struct):
    """A reducer that gives the first tick at which a condition holds."""

    reducer: int
    tests: tuple[LinkedTest, ...]


class Tally(Struct):
    """It takes its runs in order: `begin_run`, `record_sample` for each sample, then `end_run`.

    Each sample may add a row to the series, and so may the end of a run. Python has to `make_room` for those.
    """

    warmup: int
    last_tick: int
    stats_every: int
    series_every: int
    stop: tuple[LinkedTest, ...]
    stop_from: int
    rules: tuple[Rule, ...]
    watches: tuple[Watch, ...]
    fits: Fits
    # The run in hand.
    folded: Floats
    extreme: Floats
    seen: Ints
    latest: Floats
    interval: Interval
    latest_tick: int
    series_tick: int
    # For each run of the batch.
    status: Bytes
    stop_reason: Bytes
    ticks: Ints
    population: Ints
    build_ms: Floats
    wall_ms: Floats
    series_rows: Ints
    non_finite_tick: Ints
    non_finite_column: Ints
    reducers: FloatRows
    levels: FloatRows
    # The series that are in memory.
    series_length: int
    series_ticks: Ints
    series_values: FloatRows


class Derived(Struct):
    """The columns of a vector, a histogram or a count by stratum."""

    first: int
    last: int
    is_vector: int


def new_tally(schema: Schema, protocol: Protocol) -> Tally:
    stop, reducers, columns = protocol.stop, protocol.reducers, len(schema.stat_columns)
    tally = Tally(
        warmup=min(protocol.warmup, LAST_TICK),
        last_tick=min(protocol.last_tick, LAST_TICK),
        stats_every=min(protocol.stats_every, LAST_TICK),
        series_every=min(protocol.series_every, LAST_TICK),
        stop=linked_tests(stop.condition if stop else ()),
        stop_from=min(stop.min_tick, LAST_TICK) if stop else LAST_TICK,
        rules=tuple(map(_rule, reducers)),
        watches=tuple(
            Watch(reducer=row, tests=linked_tests(each.condition))
            for row, each in enumerate(reducers)
            if each.condition
        ),
        fits=new_fits(protocol),
        folded=np.zeros(len(reducers)),
        extreme=np.zeros(len(reducers)),
        seen=np.zeros(len(reducers), np.int64),
        latest=np.zeros(columns),
        interval=new_interval(schema),
        latest_tick=NEVER,
        series_tick=NEVER,
        series_ticks=np.zeros(0, np.int64),
        series_values=np.zeros((0, columns)),
    )
    begin_batch(tally, 0)
    return tally


def _rule(reducer: Reducer) -> Rule:
    if (kind := reducer.kind) is None:
        return Rule(column=reducer.column, end=NEVER)  # a fit or a watch, for which no tick is folded
    rule = Rule(column=reducer.column, fold=kind.fold, start=min(kind.start, LAST_TICK), end=min(kind.end, LAST_TICK))
    if kind.test:
        rule.comparator, rule.threshold = COMPARATORS.index(kind.test.comparator), kind.test.threshold
    return rule


def begin_batch(tally: Tally, runs: int) -> None:
    for name, start in _PER_RUN.items():
        setattr(tally, name, np.full(runs, start))
    tally.reducers = np.full((runs, len(tally.rules)), np.nan)
    tally.levels = np.full((runs, len(tally.fits.stored)), np.nan)
    tally.series_length = 0


def make_room(tally: Tally, rows: int) -> None:
    """For this many more rows of series. Room that is never written takes no memory."""
    held = held_series(tally)
    if tally.series_every and tally.series_length + rows > len(tally.series_ticks):
        room = 2 * tally.series_length + rows
        tally.series_ticks, tally.series_values = np.empty(room, np.int64), np.empty((room, len(tally.latest)))
        tally.series_ticks[: len(held.ticks)], tally.series_values[: len(held.ticks)] = held.ticks, held.values


def held_series(tally: Tally) -> Piece:
    """A view of the rows that are in memory."""
    return Piece(tally.series_ticks[: tally.series_length], tally.series_values[: tally.series_length])


def spill_series(tally: Tally, file: SpillFile) -> SpilledPiece:
    """Move the rows that are in memory to `file`."""
    spilled = file.add(held_series(tally))
    tally.series_length = 0
    return spilled


def numbers_of_run(tally: Tally, run: int) -> list[np.ndarray]:
    """Views of all that the tally knows of the run in hand, but for its series."""
    own = (tally.population, tally.series_rows, tally.non_finite_tick, tally.non_finite_column)
    return [
        *(tally.folded, tally.extreme, tally.seen, tally.latest, tally.word("latest_tick"), tally.word("series_tick")),
        *(tally.interval.totals, tally.fits.next, tally.fits.levels),
        *(column[run : run + 1] for column in own),
    ]


def end_batch(
    tally: Tally,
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
        records=Records.empty(runs, len(protocol.tables)),
        notes={row: "; ".join(parts) for row, parts in notes.items()},
    )


def next_sample_tick(tally: Tally, tick: int) -> int:
    return int(tick + min(tally.stats_every, tally.last_tick - tick))


def begin_run(tally: Tally) -> None:
    seen = tally.seen
    for reducer in range(len(seen)):
        seen[reducer] = 0
    tally.latest_tick = tally.series_tick = NEVER
    begin_fits(tally.fits)


def record_sample(tally: Tally, run: int, tick: int, stats: Floats) -> bool:
    """Returns whether the run's stop condition holds."""
    latest = tally.latest
    for column in range(len(latest)):
        value = latest[column] = stats[column]
        if not math.isfinite(value) and has_value(value) and tally.non_finite_tick[run] == NEVER:
            tally.non_finite_tick[run], tally.non_finite_column[run] = tick, column
    if len(tally.interval.columns):
        if tally.latest_tick == NEVER:
            begin_interval(tally.interval, tick == 0)
        end_interval(tally.interval, stats, latest)
    tally.latest_tick = tick
    fold_latest(tally, tick)
    for watch in tally.watches:
        if not tally.seen[watch.reducer] and holds(watch.tests, latest):
            tally.folded[watch.reducer], tally.seen[watch.reducer] = float(tick), 1
    observe(tally.fits, tick, latest)
    if tally.series_every and (tally.series_tick == NEVER or tick - tally.series_tick == tally.series_every):
        add_series_row(tally, run)
    return tick >= tally.stop_from and holds(tally.stop, latest)


def fold_latest(tally: Tally, tick: int) -> None:
    rules, latest, folded, extreme, seen = tally.rules, tally.latest, tally.folded, tally.extreme, tally.seen
    for row in range(len(rules)):
        rule = rules[row]
        value = latest[rule.column]
        if math.isfinite(value) and rule.start <= tick <= rule.end:
            folded[row], extreme[row] = fold_sample(rule, folded[row], extreme[row], seen[row], tick, value)
            seen[row] += 1
        elif rule.fold == Fold.FINAL and not has_value(value):
            seen[row] = 0


@outlined
def add_series_row(tally: Tally, run: int) -> None:
    tally.series_ticks[tally.series_length] = tally.series_tick = tally.latest_tick
    copy_items(tally.series_values[tally.series_length], tally.latest)
    tally.series_length += 1
    tally.series_rows[run] += 1


@outlined
def end_run(tally: Tally, run: int, tick: int, status: int, reason: int) -> None:
    if tally.series_every and tally.series_tick != tally.latest_tick:
        add_series_row(tally, run)
    for row in range(len(tally.rules)):
        seen = tally.seen[row]
        if seen:
            tally.reducers[run][row] = fold_result(tally.rules[row], tally.folded[row], tally.extreme[row], seen)
    if status == Status.OK and len(tally.fits.rules):
        finish_fits(tally.fits, tally.latest, tally.levels[run])
    non_finite = status == Status.OK and tally.non_finite_tick[run] != NEVER
    tally.status[run] = np.uint8(Status.NON_FINITE.value if non_finite else status)
    tally.stop_reason[run] = np.uint8(reason)
    tally.ticks[run] = tick


def reason_for(status: int) -> int:
    """Why a run stopped that did not end well."""
    return StopReason.TIMEOUT.value if status == Status.TIMED_OUT else StopReason.FAULT.value


def copy_items(target: np.ndarray, source: np.ndarray) -> None:
    for item in range(len(target)):
        target[item] = source[item]


def derived_columns(schema: Schema) -> tuple[Derived, ...]:
    found, first = [], 0
    for stat in schema.stats:
        if len(stat.columns) > 1:
            found.append(Derived(first=first, last=first + len(stat.columns) - 1, is_vector=stat.is_vector))
        first += len(stat.columns)
    return tuple(found)


def derive(stats: Floats, derived: tuple[Derived, ...]) -> None:
    """Fill in each vector's magnitude, and add each histogram's buckets to its count of values outside the edges."""
    for columns in derived:
        first, last = columns.first, columns.last
        if not (has_value(stats[first]) and has_value(stats[last - 1])):
            stats[last] = NO_VALUE
        elif columns.is_vector:
            stats[last] = c_function("hypot", float, stats[first], stats[first + 1])
        else:
            for bucket in range(first, last):
                stats[last] += stats[bucket]
