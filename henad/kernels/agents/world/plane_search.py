"""Finds the agents near a point of a plane."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import int32

from henad.compiler.library.primitives import cast, current_mode, in_shared_loop, reinterpret, select
from henad.compiler.marks import outlined
from henad.kernels.agents.queries import Found, query
from henad.kernels.agents.world.mixins import REAL, Mixin, column, scalar

UNCHECKED = True

# Rounding can put a point in the bin next to its own. In single precision this is 1, as Henad 0.3's search has it.
REACH_MARGIN = 1 + 1e-9
_ROUNDING = 2.0**-14  # of a side: far more than any error in a coordinate
_SHIFTS_PER_SEARCH = 256


class PlaneSearch(Mixin):
    # The last search in turn, since a rule often asks again, as for `len`.
    last_rows = column(int32, "agents")
    last_count = scalar()
    last_version = scalar()
    last_x = scalar(REAL)
    last_y = scalar(REAL)
    last_radius = scalar(REAL)
    last_kinds = scalar()
    last_skipped = scalar()

    def window_along(self, place: Any, radius: Any, step: Any, bins_per_unit: Any, count: int) -> tuple[int, int]:
        """The bins to search along one axis. On a torus they may lie up to one side beyond the edges."""
        centre = self.bin_along(place, bins_per_unit, count)
        reach = np.ceil(_least(radius / step * self.real(REACH_MARGIN), self.real(count)))
        # Of that many on each side, the last is often out of reach.
        scaled, span = place * bins_per_unit, radius * bins_per_unit + self.real(count * _ROUNDING)
        within = scaled - (np.floor(scaled) if self.torus else self.real(cast(centre, int32)))
        before = _whole(np.ceil(_least(span - within, reach)))
        after = _whole(np.floor(_least(span + within, reach)))
        if not self.torus:
            return max(0, centre - max(0, before)), min(count, centre + after + 1)
        return (0, count) if 2 * _whole(reach) + 1 > count else (centre - before, centre + after + 1)

    def bin_runs(self, top: int, bottom: int, left: int, right: int) -> Iterator[tuple[int, int, int, int, int]]:
        """Each run of places: its two ends, its row, what takes its columns into the plane, and that row's slot."""
        columns, rows = self.bin_columns, self.bin_rows
        for down in range(top, bottom):
            first = (down + select(down < 0, rows, select(down >= rows, -rows, 0))) * self.row_slots
            shift = select(left < 0, columns, 0)
            while right + shift > 0:
                start = first + self.slot_in_row(max(left + shift, 0))
                stop = first + self.slot_in_row(min(right + shift, columns) - 1) + 1
                yield self.slot_start[start], self.slot_start[stop], down, shift, first
                shift -= columns

    def is_within(self, x: Any, y: Any, other_x: Any, other_y: Any, limit: Any) -> bool:
        dx, dy = abs(other_x - x), abs(other_y - y)
        if self.torus:  # the size of `offset`, in half the instructions
            dx, dy = _least(self.width - dx, dx), _least(self.height - dy, dy)
        return bool(dx * dx + dy * dy <= limit)

    def squared_limit(self, radius: Any) -> Any:
        """The largest sum of squares whose root, which is what `distance_to` gives, is at most `radius`."""
        limit, bits = radius * radius, np.int32 if self.real is np.float32 else np.int64
        for _ in (0, 1):
            following = self.real(reinterpret(reinterpret(limit, bits) + bits(1), self.real))
            limit = following if limit < np.inf and np.sqrt(following) <= radius else limit
        return limit

    def window(self, x: Any, y: Any, radius: Any) -> tuple[int, int, int, int]:
        if not radius >= 0:
            raise ValueError("a radius must be 0 or more")
        left, right = self.window_along(x, radius, self.bin_width, self.bins_per_x, self.bin_columns)
        top, bottom = self.window_along(y, radius, self.bin_height, self.bins_per_y, self.bin_rows)
        return top, bottom, left, right

    def is_found(self, place: int, x: Any, y: Any, limit: Any, kinds: int, skipped: int) -> bool:
        row, is_near = self.placed_row[place], self.is_within(x, y, self.placed_x[place], self.placed_y[place], limit)
        return bool(is_near & self.is_kind(row, kinds) & (row != skipped))

    def each_around(self, x: Any, y: Any, radius: Any, kinds: int, skipped: int) -> Iterator[int]:
        if not current_mode().limit and not in_shared_loop("sort_in_turn"):
            self.sort_in_turn()
            self.allowance += _SHIFTS_PER_SEARCH
        limit = self.squared_limit(radius)
        for start, stop, _, _, _ in self.bin_runs(*self.window(x, y, radius)):
            for place in range(start, stop):
                if self.is_found(place, x, y, limit, kinds, skipped):
                    yield self.placed_row[place]

    @query(sweep="sweep", walk="each_around")
    def around(self, found: Found, x: Any, y: Any, radius: Any, kinds: int, skipped: int) -> None:
        if current_mode().limit or in_shared_loop("sort_in_turn"):
            self.search(found, x, y, radius, kinds, skipped)
            return
        self.sort_in_turn()
        is_same = (x == self.last_x) & (y == self.last_y) & (radius == self.last_radius) & (kinds == self.last_kinds)
        if not (is_same & (skipped == self.last_skipped) & (self.index_version == self.last_version)):
            self.search_in_turn(x, y, radius, kinds, skipped)
        found.reserve(self.last_count)
        for index in range(self.last_count):
            found.add(self.last_rows[index], True)

    @outlined
    def search(self, found: Found, x: Any, y: Any, radius: Any, kinds: int, skipped: int) -> None:
        limit = self.squared_limit(radius)
        for start, stop, _, _, _ in self.bin_runs(*self.window(x, y, radius)):
            found.reserve(stop - start)
            for place in range(start, stop):
                found.add(self.placed_row[place], self.is_found(place, x, y, limit, kinds, skipped))

    @outlined
    def search_in_turn(self, x: Any, y: Any, radius: Any, kinds: int, skipped: int) -> None:
        limit, count = self.squared_limit(radius), 0
        for start, stop, _, _, _ in self.bin_runs(*self.window(x, y, radius)):
            for place in range(start, stop):
                self.last_rows[count] = self.placed_row[place]
                count += self.is_found(place, x, y, limit, kinds, skipped)
        self.last_x, self.last_y, self.last_radius, self.last_kinds, self.last_skipped = x, y, radius, kinds, skipped
        self.last_count, self.last_version = count, self.index_version
        self.allowance += _SHIFTS_PER_SEARCH + count


def _whole(number: Any) -> int:
    return int(cast(number, int32))  # as lanes can do without AVX-512


def _least(one: Any, other: Any) -> Any:
    return select(one < other, one, other)
