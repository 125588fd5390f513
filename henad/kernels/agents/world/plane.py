"""Continuous space, with a spatial hash. `self.real` rounds to the model's precision."""

import math
from typing import Any

import numpy as np
from numpy import int32

from henad.compiler.library.primitives import map_tuple, reinterpret
from henad.compiler.marks import outlined
from henad.errors import Refused
from henad.kernels.agents.queries import Found, query
from henad.kernels.agents.world.mixins import MOVES, NONE, REAL, Mixin, column, scalar, serves

UNCHECKED = True

MOST_BINS = 2**22
# Rounding can put a point in the bin next to its own. In single precision this is 1, as Henad 0.3's search has it.
REACH_MARGIN = 1 + 1e-9


class PlaneSpace(Mixin):
    x = column(REAL, "agents")
    y = column(REAL, "agents")
    # Where the agent will be after a parallel pass.
    goal_x = column(REAL, "agents")
    goal_y = column(REAL, "agents")
    width = scalar(REAL)
    height = scalar(REAL)
    bin_size = scalar(REAL)
    bin_columns = scalar()
    bin_rows = scalar()
    bin_width = scalar(REAL)
    bin_height = scalar(REAL)
    in_row_order = scalar(bool)  # whether each bin lists its agents by rising row
    # For a parallel pass the bins' lists are copied end to end, so that a search reads straight on.
    is_packed = scalar(bool)
    packed_start = column(int32, "packed_bins")
    packed_row = column(int32, "agents")
    packed_x = column(REAL, "agents")
    packed_y = column(REAL, "agents")

    def reset_space(self) -> None:
        self.width, self.height = map_tuple(self.real, self.given_size())
        if not (1e-18 < self.width < 1e18 and 1e-18 < self.height < 1e18):
            raise Refused("a plane needs a width and a height between 1e-18 and 1e18")
        self.cover_with_cells()
        self.reset_index()

    @serves("near")
    def reset_index(self) -> None:
        self.build_index(self.usual_bin_size())

    def cover_with_cells(self) -> None: ...

    def usual_bin_size(self) -> Any:
        return self.real(math.sqrt(2.0 * float(self.width) * float(self.height) / self.capacity))

    def wanted_bin_size(self) -> Any:
        return self.usual_bin_size()

    @serves("near")
    def refresh_index(self) -> None:
        wanted = self.wanted_bin_size()
        if wanted != self.bin_size:
            self.build_index(wanted)

    @serves("near")
    def order_index(self) -> None:
        wanted = self.wanted_bin_size()
        if wanted != self.bin_size or not self.in_row_order:
            self.build_index(wanted)
        if not self.is_packed:
            self.pack_index()

    def pack_index(self) -> None:
        bins, place = self.bin_columns * self.bin_rows, 0
        self.resize("packed_bins", bins + 1)
        for bin in range(bins):
            self.packed_start[bin], row = place, self.first[bin]
            while row != NONE:
                self.packed_row[place], self.packed_x[place], self.packed_y[place] = row, self.x[row], self.y[row]
                place, row = place + 1, self.next[row]
        self.packed_start[bins], self.is_packed = place, True

    @serves("near")
    @outlined
    def build_index(self, size: Any) -> None:
        columns = max(1, int(min(self.width / size, 2.0**30)))
        rows = max(1, int(min(self.height / size, 2.0**30)))
        if columns * rows > MOST_BINS:
            excess = math.sqrt(columns * rows / MOST_BINS)
            columns, rows = max(1, int(columns / excess)), max(1, int(rows / excess))
        self.bin_size, self.bin_columns, self.bin_rows = size, min(columns, MOST_BINS), min(rows, MOST_BINS)
        self.bin_width = self.width / self.real(self.bin_columns)
        self.bin_height = self.height / self.real(self.bin_rows)
        self.empty_bins(self.bin_columns * self.bin_rows)
        for row in range(self.top - 1, -1, -1):
            if self.alive[row]:
                self.enter_index(row)
        self.in_row_order, self.is_packed = True, False

    @serves("near")
    def enter_index(self, row: int) -> None:
        across = self.bin_along(self.x[row], self.bin_width, self.bin_columns)
        self.bin[row] = self.bin_along(self.y[row], self.bin_height, self.bin_rows) * self.bin_columns + across
        self.enter_bin(row)
        self.in_row_order = self.is_packed = False

    def bin_along(self, place: Any, step: Any, count: int) -> int:
        index = int(place * (self.real(1) / step))
        if 0 <= index < count:
            return index
        return index % count if self.torus else count - 1

    def inside(self, given: Any, side: Any) -> Any:
        """A coordinate, wrapped on a torus."""
        place = self.real(given)
        if 0 <= place < side or (place == side and not self.torus):
            return place
        if not math.isfinite(place):
            raise ValueError("a position must be a finite number")
        if not self.torus:
            raise ValueError("the position is outside the plane, which does not wrap")
        place %= side
        return self.real(0) if place == side else place

    def aim(self, row: int, x: Any, y: Any) -> None:
        self.goal_x[row], self.goal_y[row] = self.inside(x, self.width), self.inside(y, self.height)

    def place(self, row: int, x: Any, y: Any) -> int:
        """The point must be `inside`."""
        self.x[row], self.y[row] = self.goal_x[row], self.goal_y[row] = x, y
        self.enter_index(row)
        return row

    @serves("near")
    def leave_space(self, row: int) -> None:
        self.leave_bin(row)
        self.is_packed = False

    def move(self, row: int, x: Any, y: Any) -> None:
        self.check_alive(row)
        self.aim(row, x, y)  # may raise, which must leave the agent in its bin
        self.leave_space(row)
        self.place(row, self.goal_x[row], self.goal_y[row])

    @serves(*MOVES)
    def settle_moves(self) -> None:
        moved = False
        for row in range(self.top):
            moved |= (self.x[row] != self.goal_x[row]) | (self.y[row] != self.goal_y[row])
            self.x[row], self.y[row] = self.goal_x[row], self.goal_y[row]
        if moved:
            self.build_index(self.bin_size)

    def offset(self, start: Any, end: Any, side: Any) -> Any:
        """The shortest way along one axis."""
        difference, half = end - start, side / self.real(2)
        if self.torus and difference >= half:
            return difference - side
        if self.torus and difference < -half:
            return difference + side
        return difference

    def window(self, place: Any, radius: Any, step: Any, count: int) -> tuple[int, int]:
        centre = self.bin_along(place, step, count)
        reach = math.ceil(min(radius / step * self.real(REACH_MARGIN), count))
        if not self.torus:
            return max(0, centre - reach), min(count, centre + reach + 1)
        return (0, count) if 2 * reach + 1 > count else (centre - reach, centre + reach + 1)

    def is_within(self, x: Any, y: Any, other_x: Any, other_y: Any, limit: Any) -> bool:
        dx, dy = abs(other_x - x), abs(other_y - y)
        if self.torus:  # the size of `offset`, in half the instructions
            dx, dy = min(dx, self.width - dx), min(dy, self.height - dy)
        return bool(dx * dx + dy * dy <= limit)

    def squared_limit(self, radius: Any) -> Any:
        """The largest sum of squares whose root, which is what `distance_to` gives, is at most `radius`."""
        limit, bits = radius * radius, np.int32 if self.real is np.float32 else np.int64
        for _ in (0, 1):
            following = self.real(reinterpret(reinterpret(limit, bits) + bits(1), self.real))
            limit = following if np.sqrt(following) <= radius else limit
        return limit

    @query()
    @outlined
    def around(self, found: Found, x: Any, y: Any, radius: Any, kinds: int, skipped: int) -> None:
        if not radius >= 0:
            raise ValueError("a radius must be 0 or more")
        limit = self.squared_limit(radius)
        left, right = self.window(x, radius, self.bin_width, self.bin_columns)
        top, bottom = self.window(y, radius, self.bin_height, self.bin_rows)
        for down in range(top, bottom):
            start, across = self.wrapped(down, self.bin_rows) * self.bin_columns, left
            while across < right:
                bin = start + self.wrapped(across, self.bin_columns)
                if self.is_packed:
                    bins = min(right - across, start + self.bin_columns - bin)
                    found.reserve(self.packed_start[bin + bins] - self.packed_start[bin])
                    for place in range(self.packed_start[bin], self.packed_start[bin + bins]):
                        row = self.packed_row[place]
                        is_near = self.is_within(x, y, self.packed_x[place], self.packed_y[place], limit)
                        found.add(row, is_near & self.is_kind(row, kinds) & (row != skipped))
                else:
                    bins, row = 1, self.first[bin]
                    while row != NONE:
                        is_near = self.is_within(x, y, self.x[row], self.y[row], limit)
                        found.reserve(1)
                        found.add(row, is_near & self.is_kind(row, kinds) & (row != skipped))
                        row = self.next[row]
                across += bins


class GivenBinSize(Mixin):
    def wanted_bin_size(self) -> Any:
        size = self.real(self.setting(self.bin_size_name))
        return size if size > 0 else self.usual_bin_size()


class CoveredPlane(Mixin):
    def cover_with_cells(self) -> None:
        self.reset_cells(math.ceil(min(self.width, 2.0**31)), math.ceil(min(self.height, 2.0**31)))

    def cell_under(self, x: Any, y: Any) -> int:
        return int(min(int(y), self.rows - 1) * self.columns + min(int(x), self.columns - 1))
