"""A grid model's stats."""

import numbers
import operator
from typing import Any

import numpy as np

from henad.compiler.library.primitives import (
    blame,
    checkpoint,
    each_type,
)
from henad.kernels.grid.bound_rules import BoundRule
from henad.kernels.stats import StatColumns
from henad.kernels.strata import StrataColumns
from henad.model.grid_rules import Rule
from henad.model.stats import Count

UNCHECKED = True
_LARGEST_TERM = 2**20  # so that no order of summing overflows


class GridStat:
    def __init__(self, rule: Rule, columns: StatColumns, source: Any) -> None:
        self.rule, self.columns, self.counts_cells = BoundRule(rule), columns, isinstance(source, Count)
        self.counted_state = source.what if self.counts_cells and isinstance(source.what, numbers.Real) else None
        self.follows_state = rule.per_cell and {*rule.arguments} <= {"self", "cell"} and columns.shape != "vector"

    def measure(self, world: Any) -> None:
        rule, columns = self.rule, self.columns
        blame(rule.function)
        if self.follows_state and world.circuit is not None and world.lacks_cells and self.measures_states(world):
            return
        if self.counted_state is None:
            world.unpack()
        if not rule.per_cell:
            value = rule.call(world, world.grid, 0, 0, None)
            if columns.shape == "histogram" and value is not None:
                columns.write_counts(world, value)
            else:
                columns.write(world, value)
        elif columns.shape == "histogram":
            columns.start_counting(world)
            for y, x in world.each_cell():
                checkpoint()
                columns.count(world, rule.call(world, world.grid, y, x, None))
        else:
            total: Any = 0 if columns.shape == "scalar" else (0.0, 0.0)
            for y, x in world.each_cell():
                checkpoint()
                value = rule.call(world, world.grid, y, x, None)
                total = each_type(_added, bool(value) if self.counts_cells else value, total, columns)
            columns.write(world, total)

    def measures_states(self, world: Any) -> bool:
        """Calls the rule once for each state on the bit planes. Floats and failures need the order of the cells."""
        columns, total = self.columns, 0
        if columns.shape == "histogram":
            columns.start_counting(world)
        try:
            for code, state in world.circuit.coded_states:
                if times := world.count_code(code):
                    world.store_state(world.place(0, 0), state)  # the cells are out of date anyway
                    value = self.rule.call(world, world.grid, 0, 0, None)
                    if columns.shape == "histogram":
                        columns.count(world, value, times)
                    else:
                        term = each_type(_small_int, bool(value) if self.counts_cells else value)
                        if term is None:
                            return False
                        total += term * times
        except Exception:
            return False
        if columns.shape == "scalar":
            columns.write(world, total)
        return True


class GridStrata:
    def __init__(self, columns: StrataColumns) -> None:
        self.columns, self.counted_state = columns, None

    def measure(self, world: Any) -> None:
        blame(self.columns.where)
        world.unpack()
        self.columns.start_counting(world)
        for y, x in world.each_cell():
            checkpoint()
            self.columns.count(world, world.cell_at(y, x))
        self.columns.end_counting(world)


def _small_int(value: Any) -> int | None:
    return int(value) if isinstance(value, int | np.integer | np.bool_) and abs(float(value)) < _LARGEST_TERM else None


def _added(value: Any, total: Any, columns: StatColumns) -> Any:
    if columns.shape == "vector":
        if not isinstance(value, tuple | list | np.ndarray):
            columns.number((), "a pair (x, y)")
        x, y = value
        return total[0] + float(x), total[1] + float(y)
    if isinstance(value, bool):
        return total + value
    number = columns.number(value)
    return total + float(number) if isinstance(number, float | np.floating) else operator.add(total, int(number))
