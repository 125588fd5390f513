"""Writes a stat's value into its columns, for every kind of compiled model."""

import bisect
from typing import Any

import numpy as np

from henad.compiler.library.primitives import each_type, is_fixed_tuple, mismatch, reinterpret, type_name
from henad.compiler.marks import expanded
from henad.errors import ShapeError
from henad.model.base import Model, declared_stats, schema_of
from henad.model.stats import NO_VALUE, NO_VALUE_BITS, Stat

UNCHECKED = True
_FEW_BUCKETS = 24  # comparing with each edge is then faster than the branches of a search
REAL: Any = int | float | np.integer | np.floating | np.bool_


def has_value(column: Any) -> Any:
    """Whether a stat's column holds anything but None. It also takes an array."""
    return reinterpret(column, np.int64) != NO_VALUE_BITS


class StatColumns:
    """Each method takes the world, whose `stats` has a number for each column."""

    def __init__(self, label: str, stat: Stat, first: int) -> None:
        self.label, self.shape, self.first = label, stat.shape, first
        self.width = len(stat.columns(label))
        self.lowest, *inner, self.highest = stat.edges or (0.0, 1.0)
        self.buckets = len(stat.edges) - 1
        self.inner_edges = tuple(inner) if self.buckets <= _FEW_BUCKETS else inner

    @expanded
    def number(self, value: Any, needed: str = "a number") -> Any:
        if not isinstance(value, REAL):
            mismatch(f"stat '{self.label}' must give {needed}, not {type_name(value)}")
        return value

    def write(self, world: Any, value: Any) -> None:
        """A number, a pair, or the values to count. None leaves the stat's cells empty."""
        each_type(_write, value, self, world)

    def start_counting(self, world: Any) -> None:
        for column in range(self.first, self.first + self.buckets + 1):
            world.stats[column] = 0.0

    def count(self, world: Any, value: Any, times: int = 1) -> None:
        """One that is outside the edges goes in the last column, to which the engine then adds the buckets."""
        if value is None:
            return
        number, bucket = float(each_type(_counted, value, self)), 0
        if self.buckets <= _FEW_BUCKETS:
            for edge in self.inner_edges:
                bucket += edge <= number
        else:
            bucket = bisect.bisect_right(self.inner_edges, number)
        is_inside = self.lowest <= number < self.highest
        world.stats[self.first + (bucket if is_inside else self.buckets)] += times

    def write_counts(self, world: Any, counts: Any) -> None:
        if len(counts) != self.buckets:
            raise ShapeError("a histogram's function must give one count for each bucket")
        self.start_counting(world)
        for bucket, count in enumerate(counts):
            world.stats[self.first + bucket] = float(count)


def _counted(value: Any, columns: StatColumns) -> Any:
    return columns.number(value, "numbers to count")


def _part(value: Any, columns: StatColumns) -> float:
    return NO_VALUE if value is None else float(columns.number(value, "a pair of numbers"))


def _write(value: Any, columns: StatColumns, world: Any) -> None:
    first = columns.first
    if value is None:
        for column in range(first, first + columns.width):
            world.stats[column] = NO_VALUE
    elif columns.shape == "scalar":
        world.stats[first] = float(columns.number(value))
    elif columns.shape == "vector":
        if isinstance(value, REAL | str) or (is_fixed_tuple(value) and len(value) != 2):
            mismatch(f"stat '{columns.label}' must give a pair (x, y), not {type_name(value)}")
        x, y = value
        world.stats[first], world.stats[first + 1] = each_type(_part, x, columns), each_type(_part, y, columns)
    else:
        if isinstance(value, REAL):
            mismatch(f"stat '{columns.label}' must give a list of the values to count, not {type_name(value)}")
        columns.start_counting(world)
        for each in value:
            columns.count(world, each)


def stat_columns(model: type[Model]) -> list[tuple[Stat, StatColumns]]:
    found, first = [], 0
    for (label, stat), shown in zip(declared_stats(model).items(), schema_of(model).stats, strict=True):
        found.append((stat, StatColumns(label, stat, first)))
        first += len(shown.columns)
    return found
