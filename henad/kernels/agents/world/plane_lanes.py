"""A search of a plane for several neighbouring agents at once, each in a lane.

Every agent that any of them could see is offered to all, in the order of the bins. So each meets its own in the order
of `near`, and adds up its floats as it would alone.
"""

from collections.abc import Iterator
from typing import Any

from numpy import int32, int64, uint32

from henad.compiler.library.primitives import cast, operation, select
from henad.kernels.agents.world.lane_trials import LaneTrials
from henad.kernels.agents.world.mixins import column, scalar

UNCHECKED = True


class PlaneLanes(LaneTrials):
    records = column(int64, "records")
    record_room = scalar()

    def clear_records(self, words: int) -> None:
        if words > self.record_room:
            self.resize("records", words)
            self.record_room = words
        for word in range(words):
            self.records[word] = 0

    def groups(self, place: int, stop: int) -> Iterator[tuple[int, int]]:
        """Runs of places that fill the lanes. One ends with its row of bins, unless that has few agents."""
        stop, first, end = min(stop, self.slot_start[self.row_slots * self.bin_rows]), 0, 0
        while place < stop:
            if place >= end:
                row_start = self.slot[self.placed_row[place]] // self.row_slots * self.row_slots
                first, end = self.slot_start[row_start], self.slot_start[row_start + self.row_slots]
            group_end = min(place + self.lanes, stop, end if end - first > 2 * self.lanes else stop)
            yield place, group_end
            place = group_end

    def sweep(self, x: Any, y: Any, radius: Any, kinds: int, own_row: int) -> Iterator[int]:
        """`around`, for `in_lanes`."""
        top, bottom, left, right = self.window(x, y, radius)
        reach, limit = radius + self.bin_size, self.squared_limit(radius)
        if (abs(x - self.x[own_row]) > reach) | (abs(y - self.y[own_row]) > reach):
            raise LookupError  # it has moved away from the others, so this would be slow
        left, right, top, bottom = cast(left, int32), cast(right, int32), cast(top, int32), cast(bottom, int32)
        everyones = _least(top), _greatest(bottom), _least(left), _greatest(right)
        is_inland = self.never_wraps(*everyones[:2], self.bin_rows) & self.never_wraps(*everyones[2:], self.bin_columns)
        for start, stop, down, shift, first in self.bin_runs(*everyones):
            lowest = cast(first, int32) + self.slot_in_row(left + cast(shift, int32))
            highest = cast(first, int32) + self.slot_in_row(right + cast(shift, int32))
            is_reached = (top <= cast(down, int32)) & (cast(down, int32) < bottom)
            slots = cast(select(is_reached, highest - lowest, int32(0)), uint32)
            for place in range(start, stop):
                row = self.placed_row[place]
                dx, dy = self.pair_offsets(x, y, row, is_inland)
                is_offered = cast(cast(self.slot[row], int32) - lowest, uint32) < slots
                is_other = cast(row, int32) != cast(own_row, int32)
                if self.is_kind(row, kinds) and is_offered & is_other & (dx * dx + dy * dy <= limit):
                    yield row

    def never_wraps(self, start: int, stop: int, count: int) -> bool:
        """Whether no offset between two agents in these bins wraps. Rounding can put one from the far edge in bin 0."""
        return bool((start > 0) & (stop <= count) & (2 * (stop - start) + 2 < count))

    def pair_offsets(self, x: Any, y: Any, row: int, is_inland: bool) -> tuple[Any, Any]:
        """A rule's own `offset_to` and `distance_to` then use these."""
        dx, dy = self.x[row] - x, self.y[row] - y
        if not self.torus:
            return dx, dy
        if not is_inland:
            dx, dy = self.offset(x, self.x[row], self.width), self.offset(y, self.y[row], self.height)
        return (
            operation("same_as", self.offset(x, self.x[row], self.width), dx),
            operation("same_as", self.offset(y, self.y[row], self.height), dy),
        )


def _least(value: Any) -> int:
    return int(operation("lane_min", value))


def _greatest(value: Any) -> int:
    return int(operation("lane_max", value))
