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
    """For samples at any ticks. All those of one tick count from the last that was taken at an earlier one."""

    def __init__(self, schema: Schema, *, is_from_start: bool = True) -> None:
        begin_interval(interval := new_interval(schema), is_from_start)
        self._schema, self._tick = schema, 0
        self._earlier = self._latest = interval.totals

    def counts(self, tick: int, totals: np.ndarray) -> np.ndarray:
        if not len(self._latest):
            return totals
        if tick != self._tick:
            self._tick, self._earlier = tick, self._latest
        interval, counts = new_interval(self._schema), totals.copy()
        interval.totals = self._latest = self._earlier.copy()
        end_interval(interval, totals, counts)
        return counts
