"""Pattern Space Exploration: land candidates in as many cells of a grid over two outputs as possible."""

from __future__ import annotations

import bisect
import math
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from henad.errors import HenadError, about
from henad.search.method import Candidate, Method, aggregated
from henad.spec_types import Aggregate, Scale, Table, Whole

if TYPE_CHECKING:
    from henad.plan.search import SearchPlan
    from henad.plan.spec_tables import Search

Point = tuple[float, float]
Cell = tuple[int, int]


class Axis(Table, kw_only=True):
    column: str
    min: float | None = None
    max: float | None = None
    cells: Annotated[int, Meta(ge=1, le=2**32 - 1)]


class Pse(Table):
    x_axis: Axis
    y_axis: Axis
    initial_samples: Whole = 64
    mutation_scale: Scale = 0.1
    aggregate: Aggregate = "median"


class Bins(NamedTuple):
    """An axis whose range is fixed."""

    low: float
    high: float
    cells: int

    def cell_of(self, value: float) -> int:
        if not self.low < value < self.high:
            return 0 if value <= self.low else self.cells - 1
        share = (value - self.low) / (self.high - self.low)
        return min(int(share * self.cells), self.cells - 1) if math.isfinite(share) else 0

    def bounds(self, index: int) -> tuple[float, float]:
        width = (self.high - self.low) / self.cells
        return self.low + index * width, self.high if index == self.cells - 1 else self.low + (index + 1) * width


@dataclass(slots=True)
class Entry:
    """A filled cell. Its exemplar is the first candidate that landed in it."""

    exemplar: int
    point: Point
    hits: int = 0


class Landing(NamedTuple):
    cell: Cell
    outside: bool
    new_cell: bool


class PatternSpace(Method):
    """Breeds from the cells that have been hit least.

    Attributes:
        scales: The two axes, or None until an automatic range is fixed.
        points: Each candidate's outputs, or None if either has no value.
        landings: By candidate id, for those that are in the archive.
        filled: The archive's cells, in order.
    """

    name, title, Settings = "pse", "Pattern Space Exploration", Pse

    @classmethod
    def check(cls, search: Search) -> list[str]:
        if search.objective or search.pse is None:
            raise HenadError("the algorithm 'pse' takes no objective, and needs [search.pse] with its two axes")
        for name, axis in (("x_axis", search.pse.x_axis), ("y_axis", search.pse.y_axis)):
            with about(f"search.pse.{name}"):
                _check_axis(axis, search.pse.initial_samples)
        return [search.pse.x_axis.column, search.pse.y_axis.column]

    def __init__(self, search: SearchPlan, replicates: int) -> None:
        super().__init__(search, replicates)
        settings = self._settings
        self._initial = max(1, min(settings.initial_samples, search.settings.max_evaluations))
        self.points: list[Point | None] = []
        self.landings: dict[int, Landing] = {}
        self.archive: dict[Cell, Entry] = {}
        self.filled: list[Cell] = []
        self.scales: tuple[Bins, Bins] | None = None
        if settings.x_axis.min is not None and settings.y_axis.min is not None:
            self._fix_scales()

    def _propose(self, count: int) -> list[Candidate]:
        initial_left = self._initial - len(self.candidates)
        if initial_left > 0 or not self.filled:
            return [
                Candidate(self._breeder.random(), "random") for _ in range(min(count, max(initial_left, 0) or count))
            ]
        return [self._child() for _ in range(count)]

    def _child(self) -> Candidate:
        entries = [self.archive[self.filled[self._breeder.generator.index(len(self.filled))]] for _ in range(2)]
        parent = self.candidates[min(entries, key=lambda entry: entry.hits).exemplar]
        return Candidate(
            self._breeder.mutated(parent.genome, 1.0, self._settings.mutation_scale), "mutation", (parent.id,)
        )

    def _learn(self, batch: list[Candidate], values: np.ndarray) -> None:
        for axes in values.transpose(0, 2, 1).tolist():
            xs, ys = ([value for value in axis if math.isfinite(value)] for axis in axes)
            aggregate = self._settings.aggregate
            self.points.append((aggregated(xs, aggregate), aggregated(ys, aggregate)) if xs and ys else None)
        unfiled_from = batch[0].id
        if self.scales is None and len(self.points) >= self._initial:
            self._fix_scales()
            unfiled_from = 0
        if self.scales:
            for id, point in enumerate(self.points[unfiled_from:], unfiled_from):
                if point:
                    self._file(id, point, self.scales)

    def _fix_scales(self) -> None:
        points = [point for point in self.points if point]
        x_axis, y_axis = self._settings.x_axis, self._settings.y_axis
        self.scales = _scale(x_axis, [x for x, _ in points]), _scale(y_axis, [y for _, y in points])

    def _file(self, id: int, point: Point, scales: tuple[Bins, Bins]) -> None:
        cell = scales[0].cell_of(point[0]), scales[1].cell_of(point[1])
        outside = any(not scale.low <= value <= scale.high for scale, value in zip(scales, point, strict=True))
        self.landings[id] = Landing(cell, outside, cell not in self.archive)
        if cell not in self.archive:
            self.archive[cell] = Entry(id, point)
            bisect.insort(self.filled, cell)
        self.archive[cell].hits += 1


def _check_axis(axis: Axis, initial_samples: int) -> None:
    if axis.min is None and axis.max is None:
        if initial_samples == 0:
            raise HenadError("an automatic range needs initial_samples of at least 1")
    elif axis.min is None or axis.max is None:
        raise HenadError("give both min and max, or neither")
    elif not (math.isfinite(axis.min) and math.isfinite(axis.max) and axis.min < axis.max):
        raise HenadError("min and max must be finite, with min below max")


def _scale(axis: Axis, values: list[float]) -> Bins:
    if axis.min is not None and axis.max is not None:
        return Bins(axis.min, axis.max, axis.cells)
    if not values:
        return Bins(0.0, 1.0, axis.cells)
    low, high = min(values), max(values)
    if low == high:
        half, largest = 0.5 * max(abs(low), 1), sys.float_info.max
        return Bins(max(low - half, -largest), min(high + half, largest), axis.cells)
    margin = (high - low) * 0.05
    fits = math.isfinite(low - margin) and math.isfinite(high + margin)
    return Bins(low - margin, high + margin, axis.cells) if fits else Bins(low, high, axis.cells)
