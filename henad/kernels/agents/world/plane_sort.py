"""Sorts a plane's index in parallel passes, for a GPU. It gives the order of `sort_by_bin` where nobody has arrived."""

from numpy import int32

from henad.compiler.library.primitives import add_atomically
from henad.compiler.marks import outlined
from henad.kernels.agents.world.mixins import Mixin, column
from henad.kernels.turns import in_any_order

UNCHECKED = True
_CHUNK = 64  # slots that one thread adds up


class PlaneSort(Mixin):
    ticket = column(int32, "agents")  # an agent's place in its bin, in the order that threads happened to come
    ticket_holder = column(int32, "agents")
    chunk_start = column(int32, "slot chunks")

    @outlined
    def sort_in_passes(self) -> None:
        slots = self.row_slots * self.bin_rows + 1
        self.resize("slots", slots)
        for slot in in_any_order(slots):
            self.slot_start[slot] = 0
        for row in in_any_order(self.top):
            self.slot[row] = self.slot_of(row)
            if self.alive[row]:
                self.ticket[row] = add_atomically(self.slot_start, self.slot[row], 1)
        self.resize("places", self.counts_to_starts(slots))
        for row in in_any_order(self.top):
            if self.alive[row]:
                self.ticket_holder[self.slot_start[self.slot[row]] + self.ticket[row]] = row
        for row in in_any_order(self.top):
            if self.alive[row]:
                self.put(self.place_in_row_order(row), row)
        self.is_sorted, self.allowance = True, 0
        self.index_version += 1

    def counts_to_starts(self, slots: int) -> int:
        """Returns their sum."""
        chunks, total = (slots + _CHUNK - 1) // _CHUNK, 0
        self.resize("slot chunks", chunks)
        for chunk in in_any_order(chunks):
            count = 0
            for slot in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, slots)):
                count += self.slot_start[slot]
            self.chunk_start[chunk] = count
        for chunk in range(chunks):
            self.chunk_start[chunk], total = total, total + self.chunk_start[chunk]
        for chunk in in_any_order(chunks):
            start = self.chunk_start[chunk]
            for slot in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, slots)):
                self.slot_start[slot], start = start, start + self.slot_start[slot]
        return int(total)

    def place_in_row_order(self, row: int) -> int:
        place = first = self.slot_start[self.slot[row]]
        for other in range(first, self.slot_start[self.slot[row] + 1]):
            place += self.ticket_holder[other] < row
        return int(place)
