"""The network that the virus spreads over: where its nodes lie, which start linked, and how it is drawn."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import float32

from henad.builtin.parts import Real
from henad.builtin.parts.spatial_hash import cell_on_axis, hash_shape, reach_on_axis, sort_by_cell, window
from henad.model.stats import Color

SUSCEPTIBLE, INFECTED, RESISTANT = range(3)
NODE_PALETTE: tuple[Color, ...] = ((0, 122, 245, 255), (228, 55, 72, 255), (128, 128, 128, 255))
# A link is dimmed when either end is resistant.
LINK_PALETTE: tuple[Color, ...] = ((200, 200, 200, 176), (80, 80, 80, 144))
REWIRE_ATTEMPTS = 64
# Nodes keep to this share of each axis.
INHABITED = float32(0.95)


def position_on_axis(fraction: Real, length: Real) -> float32:
    inhabited = float32(length) * INHABITED
    return float32(0.5) * (float32(length) - inhabited) + float32(fraction) * inhabited


def random_link_count(nodes: int, degree: int) -> int:
    return min((degree * nodes + 1) // 2, nodes * (nodes - 1) // 2)


def share_within(radius: float, width: float, height: float) -> float:
    """The chance that two random points of a rectangle are within `radius`, which is at most its shorter side."""
    squared = radius * radius
    measure = math.pi * width * height * radius * radius - (4 / 3) * (width + height) * (radius * squared)
    return (measure + 0.5 * (squared * squared)) / (width * width * height * height)


def link_radius(share: float, width: float, height: float) -> float32:
    """The distance within which lie `share` of all pairs, or the rectangle's shorter side if that is less."""
    low, high = 0.0, min(width, height)
    if share_within(high, width, height) > share:
        for _ in range(64):
            middle = (low + high) / 2
            low, high = (middle, high) if share_within(middle, width, height) < share else (low, middle)
    return float32(high)


def geometric_radius(count: int, width: float, height: float, degree: int) -> float32:
    """The distance within which two or more nodes are linked, for a mean of `degree` links each."""
    inhabited_width, inhabited_height = np.float64(float32(width) * INHABITED), np.float64(float32(height) * INHABITED)
    return link_radius(degree / (count - 1), inhabited_width, inhabited_height)


def close_pairs(x: Any, y: Any, width: float, height: float, radius: float32) -> Iterator[tuple[int, int]]:
    """The pairs of float32 points that lie within `radius`."""
    count = len(x)
    columns, rows = hash_shape(width, height, radius)
    cells, order, starts = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(columns * rows + 1, np.int32)
    for point in range(count):
        cells[point] = cell_on_axis(y[point], height, rows) * columns + cell_on_axis(x[point], width, columns)
    sort_by_cell(cells, starts, order)

    column_reach, row_reach = reach_on_axis(radius, width, columns), reach_on_axis(radius, height, rows)
    for point in range(count):
        top, bottom = window(cells[point] // columns, row_reach, rows)
        left, right = window(cells[point] % columns, column_reach, columns)
        for row in range(top, bottom):
            for column in range(left, right):
                cell = row % rows * columns + column % columns
                for other in order[starts[cell] : starts[cell + 1]]:
                    dx, dy = x[other] - x[point], y[other] - y[point]
                    if other > point and dx * dx + dy * dy <= radius * radius:
                        yield point, int(other)
