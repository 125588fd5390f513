"""The agents of a plane, sorted by bin, so that a search reads each row of bins straight on.

A bin lists first those that have arrived since the index was last put in row order, the latest first, and then the
others by rising row. That is the order of `near`, so results depend on it.

After every 32 bins comes a gap: spare places, which a search passes over since their coordinates are NaN. A move then
shifts only a few entries. Where shifting would cost more than sorting, the index is left unsorted until it is needed.
"""

import math
from collections.abc import Iterator
from typing import Any

from numpy import int32

from henad.compiler.library.primitives import cast, in_shared_loop, select
from henad.compiler.marks import expanded, outlined
from henad.kernels.agents.world.mixins import REAL, Mixin, column, scalar, serves
from henad.kernels.turns import has_threads

UNCHECKED = True

MOST_BINS = 2**22
_GAP_SHIFT = 5
_SHIFTS_PER_SORTED = 8  # entries that can be shifted in the time that it takes to sort one


class PlaneIndex(Mixin):
    bin_size = scalar(REAL)
    bin_columns = scalar()
    bin_rows = scalar()
    bin_width = scalar(REAL)
    bin_height = scalar(REAL)
    bins_per_x = scalar(REAL)
    bins_per_y = scalar(REAL)
    row_slots = scalar()  # a slot is a bin or a gap
    slot = column(int32, "agents")
    slot_start = column(int32, "slots")
    placed_row = column(int32, "places")
    placed_x = column(REAL, "places")
    placed_y = column(REAL, "places")
    # Rows in the order of their arrival. Only an agent's latest entry counts, which is its `arrival`.
    arrivals = column(int32, "arrivals")
    arrival = column(int32, "agents")
    arrival_count = scalar()
    arrival_room = scalar()
    is_sorted = scalar(bool)
    has_gaps = scalar(bool)  # none have room while only parallel passes move agents
    allowance = scalar()  # entries that may still be shifted
    index_version = scalar()

    @serves("near")
    def reset_index(self) -> None:
        self.arrival_room, self.has_gaps = 0, False
        self.choose_bins(self.usual_bin_size())

    def usual_bin_size(self) -> Any:
        return self.real(math.sqrt(2.0 * float(self.width) * float(self.height) / self.capacity))

    def wanted_bin_size(self) -> Any:
        return self.usual_bin_size()

    @serves("near")
    def refresh_index(self) -> None:
        wanted = self.wanted_bin_size()
        if wanted != self.bin_size:
            self.choose_bins(wanted)
        self.sort_in_turn()

    @expanded
    def sorts_on_threads(self) -> bool:
        """Those of a GPU, which leave no room in the gaps."""
        return has_threads() and bool(self.has_agent_passes)

    def refresh_in_turn(self) -> None:
        if in_shared_loop("sort_in_turn"):
            self.wanted_bin_size()  # so that no loop is shared which changes what that reads
        elif not self.sort_in_turn():
            self.refresh_index()

    def sort_in_turn(self) -> bool:
        """Returns whether the bins can stay. New ones change the order, so only a search may bring them early."""
        if self.sorts_on_threads():
            self.give_up_gaps()
        self.sort_index()
        return bool(self.wanted_bin_size() == self.bin_size)

    @serves("near")
    def order_index(self) -> None:
        """For a parallel pass: in row order, and with no room in the gaps."""
        if self.sorts_on_threads():
            self.sorts_since_pass = 0
        if self.has_gaps or self.arrival_count:
            self.forget_arrivals()
        self.refresh_index()

    @serves("near")
    def forget_arrivals(self) -> None:
        self.arrival_count, self.has_gaps, self.is_sorted = 0, False, False

    @outlined
    def choose_bins(self, size: Any) -> None:
        columns = max(1, int(min(self.width / size, 2.0**30)))
        rows = max(1, int(min(self.height / size, 2.0**30)))
        if columns * rows > MOST_BINS:
            excess = math.sqrt(columns * rows / MOST_BINS)
            columns, rows = max(1, int(columns / excess)), max(1, int(rows / excess))
        self.bin_size, self.bin_columns, self.bin_rows = size, min(columns, MOST_BINS), min(rows, MOST_BINS)
        self.bin_width = self.width / self.real(self.bin_columns)
        self.bin_height = self.height / self.real(self.bin_rows)
        self.bins_per_x, self.bins_per_y = self.real(1) / self.bin_width, self.real(1) / self.bin_height
        self.row_slots = self.slot_in_row(self.bin_columns - 1) + 2
        self.arrival_count, self.is_sorted = 0, False

    def bin_along(self, place: Any, bins_per_unit: Any, count: int) -> int:
        """`place` is inside the plane, but rounding can put it past the last bin."""
        index = int(cast(place * bins_per_unit, int32))
        return int(select(index < count, index, 0 if self.torus else count - 1))

    def slot_in_row(self, across: Any) -> Any:
        return across + (across >> _GAP_SHIFT)

    def slot_of(self, row: int) -> int:
        across = self.bin_along(self.x[row], self.bins_per_x, self.bin_columns)
        down = self.bin_along(self.y[row], self.bins_per_y, self.bin_rows)
        return int(down * self.row_slots + self.slot_in_row(across))

    @serves("near")
    def sort_index(self) -> None:
        if self.is_sorted:
            return
        if self.sorts_on_threads() and not self.has_gaps:
            self.sort_on_threads()
        else:
            self.sort_by_bin()

    @outlined
    def sort_by_bin(self) -> None:
        """A counting sort, which fills each bin from its end."""
        slots = self.row_slots * self.bin_rows
        self.resize("slots", slots + 1)
        for slot in range(slots + 1):
            self.slot_start[slot] = 0
        for row in range(self.top):
            self.slot[row] = self.slot_of(row)
        for row in range(self.top):
            self.slot_start[self.slot[row]] += self.alive[row]
        if self.has_gaps:
            self.size_gaps()
        places = 0
        for slot in range(slots + 1):
            places += self.slot_start[slot]
            self.slot_start[slot] = places
        self.resize("places", places + self.lanes)
        if self.has_gaps:
            self.clear_gaps()
        for row in range(self.top - 1, -1, -1):
            if self.alive[row] and not self.has_arrived(row):
                self.prepend(row)
        for number in range(self.arrival_count):
            row = self.arrivals[number]
            if self.alive[row] and self.arrival[row] == number:
                self.prepend(row)
        self.is_sorted, self.allowance = True, _SHIFTS_PER_SORTED * (places + slots)
        self.index_version += 1

    def stretches(self) -> Iterator[tuple[int, int]]:
        """The first slot of each run of bins, and the gap that ends it."""
        first = 0
        while first < self.row_slots * self.bin_rows:
            gap = self.gap_of(first)
            yield first, gap
            first = gap + 1

    def size_gaps(self) -> None:
        for first, gap in self.stretches():
            count = 0
            for slot in range(first, gap):
                count += self.slot_start[slot]
            self.slot_start[gap] = 1 + min(count, 3) + (count >> 3)

    def clear_gaps(self) -> None:
        for _, gap in self.stretches():
            for place in range(self.slot_start[gap - 1], self.slot_start[gap]):
                self.placed_row[place], self.placed_x[place] = 0, math.nan
            self.slot_start[gap] = self.slot_start[gap - 1]

    def prepend(self, row: int) -> None:
        place = self.slot_start[self.slot[row]] - 1
        self.slot_start[self.slot[row]] = place
        self.put(place, row)

    def put(self, place: int, row: int) -> None:
        self.placed_row[place], self.placed_x[place], self.placed_y[place] = row, self.x[row], self.y[row]

    def has_arrived(self, row: int) -> bool:
        return bool(self.arrival[row] < self.arrival_count and self.arrivals[self.arrival[row]] == row)

    def note_arrival(self, row: int) -> None:
        if self.arrival_count >= self.arrival_room:
            self.compact_arrivals()
        self.arrivals[self.arrival_count], self.arrival[row] = row, self.arrival_count
        self.arrival_count += 1

    @outlined
    def compact_arrivals(self) -> None:
        kept = 0
        for number in range(self.arrival_count):
            row = self.arrivals[number]
            is_latest = self.arrival[row] == number
            self.arrivals[kept], self.arrival[row] = row, kept if is_latest else self.arrival[row]
            kept += is_latest
        self.arrival_count, self.arrival_room = kept, 3 * self.capacity
        self.resize("arrivals", self.arrival_room)

    def keeps_sorted(self) -> bool:
        """Whether the change that follows is to be made in place."""
        self.is_sorted &= self.has_gaps & (self.allowance > 0)
        self.has_gaps = True
        self.index_version += 1
        return bool(self.is_sorted)

    @serves("near")
    @outlined
    def enter_index(self, row: int, has_moved: bool) -> None:
        """Call it once `x` and `y` are set."""
        self.note_arrival(row)
        if not self.keeps_sorted():
            return
        target, slot = self.slot_of(row), self.slot[row]
        if has_moved and (slot == target or self.gap_of(slot) == self.gap_of(target)):
            place = self.place_of(row)
        else:
            if has_moved:
                self.take_out(row)
            slot = self.gap_of(target)
            while self.slot_start[slot] == self.slot_start[slot + 1]:
                if slot + 1 == self.row_slots * self.bin_rows:
                    self.is_sorted = False
                    return
                slot = self.gap_of(slot + 1)
            place = self.slot_start[slot]
        self.slot[row] = target
        self.put(self.shift(place, slot, target), row)

    @serves("near")
    def leave_space(self, row: int) -> None:
        if self.keeps_sorted():
            self.take_out(row)

    @outlined
    def take_out(self, row: int) -> None:
        self.placed_x[self.shift(self.place_of(row), self.slot[row], self.gap_of(self.slot[row]))] = math.nan

    def place_of(self, row: int) -> int:
        place = self.slot_start[self.slot[row]]
        while self.placed_row[place] != row:
            place += 1
        return int(place)

    def gap_of(self, slot: int) -> int:
        """The first gap from this slot on."""
        in_row, period = slot % self.row_slots, 2**_GAP_SHIFT + 1
        return int(slot - in_row + min(in_row - in_row % period + period, self.row_slots) - 1)

    @outlined
    def shift(self, free: int, slot: int, target: int) -> int:
        """Move a free place of `slot` to the head of `target`. Returns where that is."""
        step = 1 if target > slot else -1
        head = self.slot_start[target] - (target > slot)
        self.allowance -= abs(head - free) + abs(target - slot)
        while free != head:
            self.placed_row[free] = self.placed_row[free + step]
            self.placed_x[free], self.placed_y[free] = self.placed_x[free + step], self.placed_y[free + step]
            free += step
        for between in range(min(slot, target) + 1, max(slot, target) + 1):
            self.slot_start[between] -= step
        return int(head)


class GivenBinSize(Mixin):
    def wanted_bin_size(self) -> Any:
        size = self.real(self.setting(self.bin_size_name))
        return size if size > 0 else self.usual_bin_size()
