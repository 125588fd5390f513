"""A grid model's stats as sums over the cells, which the GPU adds up, and the host's formulas of those."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from henad.compiler.library.primitives import c_function, each_type, map_tuple, reinterpret, stack_buffer
from henad.compiler.strategies import Obstacle
from henad.compiler.strategies.dataflow import Node
from henad.kernels.access import READING
from henad.kernels.gpu.grid_rules.dataflow import GpuRuleGraph, GridDataflow, as_value, no_cell
from henad.kernels.grid.cells import WholeGrid
from henad.kernels.grid.rule_graph import Reader
from henad.kernels.grid.stats import GridStat
from henad.kernels.stats import StatColumns
from henad.model.places import function_place

UNCHECKED = True


class _Row(NamedTuple):
    """Stands in for the world, as `StatColumns` sees it."""

    stats: Any


class _CountedGrid(WholeGrid):
    def count(self, state: Any) -> int:
        return int(c_function("count of cells", int, float(state)))


def _term(value: Any, columns: StatColumns) -> Any:
    number = columns.number(value)
    if isinstance(number, float | np.floating):
        return float(number)
    if not -(2**31) <= int(number) < 2**31:
        raise OverflowError
    return int(number)


def _counted(value: Any, columns: StatColumns) -> tuple[bool, float]:
    return (False, 0.0) if value is None else (True, float(columns.number(value)))


class _StatGraph(GpuRuleGraph):
    """For a stat of each cell, its results are what the cell adds. For any other, they are its columns' bits."""

    def outcome(self, stat: Any, surroundings: Any) -> Callable[..., Any]:
        rule, columns, grid, counted_grid = stat.rule, stat.columns, self.world.grid, _CountedGrid(self.world, False)
        stop = columns.first + columns.width
        numbers = tuple(range(columns.first, stop))

        def of_grid(y: int, x: int, rng: Any) -> Any:
            row, value = _Row(stack_buffer(float, stop)), rule.call(surroundings, counted_grid, 0, 0, None)
            if columns.shape == "histogram" and value is not None:
                columns.write_counts(row, value)
            else:
                columns.write(row, value)
            return map_tuple(lambda column: reinterpret(row.stats[column], int), numbers)

        def of_cell(y: int, x: int, rng: Any) -> Any:
            value = rule.call(surroundings, grid, y, x, None)
            if columns.shape == "histogram":
                return each_type(_counted, value, columns)
            if columns.shape == "vector":
                across, down = value
                return float(across), float(down)
            return each_type(_term, bool(value) if stat.counts_cells else value, columns)

        return of_cell if rule.per_cell else of_grid


class Sums:
    """`stored_at` and `anywhere` read the cells.

    Attributes:
        terms: What each cell adds to a sum, with the input that stands for the sum. An `int` fits 32 bits.
        cell_gives_up: Where a stat of each cell would fail.
        columns: The stats, from the sums. Those that the engine derives are zero.
        gives_up: Where one of those formulas would fail.
    """

    def __init__(self, dataflow: GridDataflow, stored_at: Reader, anywhere: Reader | None = None) -> None:
        self._dataflow, self._graph, self._stored_at, self._anywhere = dataflow, dataflow.graph, stored_at, anywhere
        self.terms: dict[Node, Node] = {}
        self.columns: list[Node] = []
        self.cell_gives_up = self.gives_up = dataflow.graph.false
        for stat in dataflow.world.stat_list:
            if not isinstance(stat, GridStat):
                raise Obstacle("a stat has strata")
            try:
                self._add(stat)
            except Obstacle as obstacle:
                place = obstacle.place or function_place(
                    getattr(stat.rule.function, "func", stat.rule.function).__code__
                )
                cause = f"stat '{stat.columns.label}' is more than a sum over the cells, or a formula of their counts"
                raise Obstacle(cause, place) from None

    def _add(self, stat: GridStat) -> None:
        graph, columns, dataflow = self._graph, stat.columns, self._dataflow
        traced = _StatGraph(dataflow, stat, READING)
        if not stat.rule.per_cell:
            results, gives_up = traced.unrolled(no_cell, calls={"count of cells": self._count})
            self.columns += results
            self.gives_up = graph("or", self.gives_up, gives_up)
            return
        terms, gives_up = traced.unrolled(self._stored_at, self._anywhere)
        self.cell_gives_up = graph("or", self.cell_gives_up, gives_up)
        if columns.shape == "histogram":
            terms = self._buckets(columns, *terms)
        elif columns.shape == "scalar" and len(terms) != 1:
            raise Obstacle("it gives numbers of several types")
        sums = [self._sum(term) for term in terms]
        self.columns += (each if each.scalar == "f64" else graph.op("sitofp", "f64", each) for each in sums)
        self.columns += [graph.constant(0)] * (columns.width - len(sums))

    def _buckets(self, columns: StatColumns, is_counted: Node, value: Node) -> list[Node]:
        """The last is for values outside the edges."""
        graph, edges = self._graph, (columns.lowest, *columns.inner_edges, columns.highest)
        spans = [*itertools.pairwise(edges), (edges[0], edges[-1])]
        *inside, any_inside = (graph("and", graph("fge", value, a), graph("flt", value, b)) for a, b in spans)
        return [graph.op("zext", "i64", graph("and", is_counted, x)) for x in (*inside, graph.inverse(any_inside))]

    def _sum(self, term: Node) -> Node:
        if term not in self.terms:
            within = (0, 2**31) if term.range[0] >= 0 and term.range[1] <= 1 else (-(2**62), 2**62)
            name = f"sum {len(self.terms)}"
            self.terms[term] = self._graph.input(name, term.scalar, within if term.scalar == "i64" else None)
        return self.terms[term]

    def _count(self, state: Node) -> Node:
        graph, field = self._graph, self._dataflow.fields[0]
        if state.inputs - {"tick"}:
            raise Obstacle("it counts a state that follows from a count")
        cell = self._stored_at(field, 0)
        if not field.is_whole:
            matches = graph("feq", cell if cell.scalar == "f64" else graph.op("fpext", "f64", cell), state)
        elif state.is_constant and abs(state.detail) < 2**53 and state.detail.is_integer():
            matches = graph("eq", as_value(graph, field, cell), int(state.detail))
        else:
            matches = graph("feq", graph.op("sitofp", "f64", as_value(graph, field, cell)), state)
        return self._sum(graph.op("zext", "i64", matches))
