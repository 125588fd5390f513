"""Turns running totals into counts for an interval. A kernel gives only the totals, so sampling changes no run."""

import numpy as np

from henad.compiler.structs import Floats, Ints, Struct
from henad.kernels.stats import has_value
from henad.model.schema import Schema
from henad.model.stats import NO_VALUE

UNCHECKED = True


class Interval(Struct):
    columns: Ints
    totals: Floats  # of each of them, when the interval began


def new_interval(schema: Schema) -> Interval:
    """It begins before `init`."""
    columns = schema.incidence_columns
    return Interval(columns=np.array(columns, np.int64), totals=np.zeros(len(columns)))


def begin_interval(interval: Interval, is_from_start: bool) -> None:
    """Otherwise its first count is empty."""
    for place in range(len(interval.columns)):
        interval.totals[place] = 0.0 if is_from_start else NO_VALUE


def end_interval(interval: Interval, totals: Floats, counts: Floats) -> None:
    """Writes its columns of `counts`, and begins the next. Where a total has no value, the interval goes on."""
    for place in range(len(interval.columns)):
        column = interval.columns[place]
        total, before = totals[column], interval.totals[place]
        counts[column] = total - before if has_value(total) and has_value(before) else NO_VALUE
        if has_value(total):
            interval.totals[place] = total


class SampledIntervals:
    """For samples at any ticks. All those of one tick count from the last that was taken at an earlier one.

    Attributes:
        numbers: All that it remembers: the latest sample's tick, and the bits of the totals before and at that.
    """

    def __init__(self, schema: Schema, *, is_from_start: bool = True) -> None:
        self._interval = new_interval(schema)
        begin_interval(self._interval, is_from_start)
        self.numbers = np.concatenate([[0.0], self._interval.totals, self._interval.totals]).view(np.int64)
        self._earlier, self._latest = self.numbers[1:].view(np.float64).reshape(2, -1)

    def counts(self, tick: int, totals: np.ndarray) -> np.ndarray:
        if not len(self._latest):
            return totals
        if tick != self.numbers[0]:
            self.numbers[0], self._earlier[:] = tick, self._latest
        self._interval.totals[:], counts = self._earlier, totals.copy()
        end_interval(self._interval, totals, counts)
        self._latest[:] = self._interval.totals
        return counts


def interval_counts(schema: Schema, totals: np.ndarray, *, is_from_start: bool) -> np.ndarray:
    """What `SampledIntervals` gives for each row of `[sample, column]` in turn, with NaN for no value, but at once."""
    counts = totals.copy()
    for column in schema.incidence_columns:
        given = ~np.isnan(totals[:, column])
        counts[given, column] = np.diff(totals[given, column], prepend=0 if is_from_start else np.nan)
    return counts
