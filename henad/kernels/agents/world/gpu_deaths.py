"""Finds on a GPU's threads who has died in a parallel pass. One thread then removes only those, in row order."""

from collections.abc import Iterator

from numpy import int32

from henad.compiler.library.primitives import add_atomically
from henad.kernels.agents.world.mixins import Mixin, column
from henad.kernels.turns import in_any_order

UNCHECKED = True


class DeathsOnThreads(Mixin):
    # A bit for each dying row, and after those a bit for each word of them that is not 0.
    death_marks = column(int32, "agents")

    def settle_deaths_on_threads(self) -> None:
        summary = (self.top >> 5) + 1
        for row in in_any_order(self.top):
            if self.dying[row] and add_atomically(self.death_marks, row >> 5, 1 << (row & 31)) == 0:
                add_atomically(self.death_marks, summary + (row >> 10), 1 << (row >> 5 & 31))
        for block in range((self.top >> 10) + 1):
            for word in self.take_marks(summary + block, block << 5):
                for row in self.take_marks(word, word << 5):
                    self.dying[row] = False
                    self.kill(row)

    def take_marks(self, word: int, first: int) -> Iterator[int]:
        """The numbers of a word's bits, counted from `first`."""
        marks = self.death_marks[word] & 0xFFFFFFFF
        while marks:
            self.death_marks[word] = 0
            yield first + (marks & -marks).bit_length() - 1
            marks &= marks - 1
