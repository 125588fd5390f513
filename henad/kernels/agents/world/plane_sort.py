"""Sorts a plane's index on a GPU's threads. It gives the order of `sort_by_bin`."""

from numpy import int32

from henad.compiler.library.primitives import add_atomically
from henad.compiler.marks import outlined
from henad.kernels.agents.world.mixins import Mixin, column, scalar
from henad.kernels.turns import in_any_order

UNCHECKED = True
_MOST_SORTS = 64  # which take about as long as one thread does for one


class PlaneSort(Mixin):
    ticket = column(int32, "agents")  # an agent's place in its bin, in the order that threads happened to come
    ticket_holder = column(int32, "agents")  # its `rank_of`
    # The agents in each slot, and in each chunk of slots. They are 0 between two sorts.
    slot_count = column(int32, "slots")
    chunk_count = column(int32, "slots")
    sorts_since_pass = scalar()

    def give_up_gaps(self) -> None:
        """So that the threads can sort. A rule that keeps on moving and searching in turn is quicker with gaps."""
        if not self.is_sorted and self.sorts_since_pass < _MOST_SORTS:
            self.has_gaps = False
            self.sorts_since_pass += 1

    @outlined
    def sort_on_threads(self) -> None:
        slots = self.row_slots * self.bin_rows + 1
        chunk_bits = slots.bit_length() >> 1  # so that there are about as many chunks as slots in one
        self.resize("slots", slots)
        self.resize("places", self.count(self.all_kinds))
        for row in in_any_order(self.top):
            self.slot[row] = slot = self.slot_of(row)
            if self.alive[row]:
                self.ticket[row] = add_atomically(self.slot_count, slot, 1)
                add_atomically(self.chunk_count, slot >> chunk_bits, 1)
        for group in in_any_order((slots + 7) >> 3):
            self.find_starts(group << 3, min(slots, (group + 1) << 3), chunk_bits)
        for row in in_any_order(self.top):
            if self.alive[row]:
                slot = self.slot[row]
                self.ticket_holder[self.slot_start[slot] + self.ticket[row]] = self.rank_of(row)
                self.slot_count[slot] = self.chunk_count[slot >> chunk_bits] = 0
        for row in in_any_order(self.top):
            if self.alive[row]:
                self.put(self.place_in_order(row), row)
        self.is_sorted, self.allowance = True, 0
        self.index_version += 1

    def find_starts(self, first: int, stop: int, chunk_bits: int) -> None:
        """Each thread adds up all that comes before its slots. That is quicker than the passes of a prefix sum."""
        start = 0
        for chunk in range(first >> chunk_bits):
            start += self.chunk_count[chunk]
        for slot in range(first >> chunk_bits << chunk_bits, stop):
            if slot >= first:
                self.slot_start[slot] = start
            start += self.slot_count[slot]

    def rank_of(self, row: int) -> int:
        return int(-1 - self.arrival[row] if self.has_arrived(row) else row)

    def place_in_order(self, row: int) -> int:
        rank = self.rank_of(row)
        place = first = self.slot_start[self.slot[row]]
        for other in range(first, self.slot_start[self.slot[row] + 1]):
            place += self.ticket_holder[other] < rank
        return int(place)
