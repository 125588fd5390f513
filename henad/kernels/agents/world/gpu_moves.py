"""Moves a grid's agents on a GPU's threads, after a parallel pass. The cells' lists end up as `relist_movers` has them.

One of a cell's movers changes its list for all of them: first of the cell that they leave, and then of their goal.
"""

from collections.abc import Iterator

from numpy import int32

from henad.compiler.library.primitives import exchange_atomically
from henad.kernels.agents.world.mixins import NONE, Mixin, column
from henad.kernels.turns import in_any_order

UNCHECKED = True


class MovesOnThreads(Mixin):
    is_being_left = column(int32, "bins")
    # The movers to each cell, as a list in the order that threads happened to come. Both hold a row plus one.
    latest_mover = column(int32, "bins")
    earlier_mover = column(int32, "agents")

    def relist_movers_on_threads(self) -> None:
        for row in in_any_order(self.top):
            if self.is_mover(row):
                self.earlier_mover[row] = exchange_atomically(self.latest_mover, self.goal[row], row + 1)
                if not exchange_atomically(self.is_being_left, self.bin[row], 1):
                    self.take_out_movers(self.bin[row])
        has_crowds = False
        for row in in_any_order(self.top):
            if self.is_mover(row) and not self.earlier_mover[row]:
                has_crowds |= not self.let_in_movers(self.goal[row])
        for row in range(self.top if has_crowds else 0):
            if self.is_mover(row):
                self.arrive(row)

    def take_out_movers(self, cell: int) -> None:
        for row in self.each_occupant(cell, self.all_kinds):
            if self.is_mover(row):
                self.leave_space(row)

    def let_in_movers(self, cell: int) -> bool:
        """By rising row, unless they are so many that one thread is quicker to look through all the rows."""
        latest, count, row = int(self.latest_mover[cell]), 0, NONE
        self.latest_mover[cell] = 0
        for _ in self.movers_from(latest):
            count += 1
        if count * count > self.top:
            return False
        for _ in range(count):
            previous, row = row, self.top
            for mover in self.movers_from(latest):
                row = mover if previous < mover < row else row
            self.arrive(row)
        return True

    def movers_from(self, link: int) -> Iterator[int]:
        while link:
            yield link - 1
            link = int(self.earlier_mover[link - 1])

    def arrive(self, row: int) -> None:
        self.is_being_left[self.bin[row]] = 0
        self.place(row, self.goal[row])
