"""For each test that a parallel method makes of its neighbours, how many of each node's pass it.

`compiler/strategies/neighbours` finds the tests. Before the pass every node is tested. If few have changed, they tell
their neighbours. If many have, each node counts anew, for which threads need share nothing.
"""

from typing import Any

from numpy import int32, int64

from henad.compiler.library.primitives import atomic, machine, operation, peek, prefetch, stack_buffer
from henad.compiler.marks import expanded, outlined
from henad.kernels.agents.world.graph import EITHER, Graph
from henad.kernels.agents.world.mixins import NONE, column, scalar

UNCHECKED = True
ROWS_PER_JOB = 2048
_SIDE_BITS = 32
_WINDOW, _LARGEST_GAP = 2048, 64  # entries of the pool
_FEW = 16  # one node in this many


class CountingGraph(Graph):
    # Each test has `counted_rows` of these. In a directed network, the high half counts the node's incoming edges.
    passing_neighbours = column(int64, "neighbour_counts")
    passing_bits = column(int64, "test_bits")  # as last tested
    test_changes = column(int64, "tests")  # how many nodes that changed
    is_recounted = column(bool, "tests")
    counted_rows = scalar()  # 0 while there are no counts

    # The strategy writes these three anew.

    def test_count(self) -> int:
        return 0

    def first_test(self, counting_pass: int) -> int:
        return 0

    def passes_test(self, test: int, row: int) -> bool:
        return False

    def entries_to_visit(self, row: int, side: int, test: int = NONE, is_counted: bool = False) -> tuple[int, int, int]:
        if test != NONE:
            count = self.passing_neighbours[test * self.counted_rows + row]
            if self.may_be_directed:
                outgoing, incoming = count & (2**_SIDE_BITS - 1), count >> _SIDE_BITS
                count = outgoing + incoming if side == EITHER else incoming if side else outgoing
            if is_counted or count == 0:
                return 0, count, EITHER
        return super().entries_to_visit(row, side)

    def forget_counts(self) -> None:
        self.counted_rows = 0

    def passed(self, test: int, row: int) -> int:
        return int(self.passing_bits[(test * self.counted_rows >> 6) + (row >> 6)] >> (row & 63) & 1)

    def weight(self, end: int) -> int:
        """Of a passing neighbour, in the count of the node at this end."""
        return 1 << _SIDE_BITS * (end & 1) if self.may_be_directed else 1

    def count_edge(self, slot: int, change: int) -> None:
        for test in range(self.test_count()):
            if max(self.end_node[2 * slot], self.end_node[2 * slot + 1]) >= self.counted_rows:
                self.forget_counts()
                return
            for end in (2 * slot, 2 * slot + 1):
                share = change * self.weight(end) * self.passed(test, self.end_node[end ^ 1])
                self.passing_neighbours[test * self.counted_rows + self.end_node[end]] += share

    @outlined
    def make_room_for_counts(self) -> None:
        rows = self.counted_rows = (self.capacity + 63) & -64
        self.resize("neighbour_counts", 0)
        self.resize("neighbour_counts", self.test_count() * rows + 64)  # lanes read past the last row
        self.resize("test_bits", self.test_count() * rows >> 6)
        self.resize("tests", self.test_count())
        for test in range(self.test_count()):
            self.test_changes[test] = 2**62

    def choose_how_to_count(self, test: int) -> None:
        """By the last time, since the nodes tell their neighbours as soon as they are tested."""
        self.is_recounted[test], self.test_changes[test] = self.test_changes[test] > self.top // _FEW, 0

    @outlined
    def test_nodes(self, test: int, first: int, stop: int, is_alone: bool) -> None:
        changed, count, changes = _rows_of_a_job(), 0, 0
        for start in range(first, stop, 64):
            bits, word = 0, (test * self.counted_rows + start) >> 6
            for row in range(start, min(start + 64, stop)):
                bits |= int(self.passes_test(test, row)) << (row - start)
            flipped, self.passing_bits[word] = bits ^ self.passing_bits[word], bits
            changes += operation("ctpop", flipped)
            while flipped and not self.is_recounted[test]:
                changed[count] = start + operation("cttz", flipped)
                prefetch(self.block_start, changed[count])
                prefetch(self.degree, changed[count])
                count, flipped = count + 1, flipped & (flipped - 1)
        self._add(type(self).test_changes, test, changes, is_alone)
        for index in range(count):
            start = self.block_start[changed[index]]
            for entry in (start, start + self.degree[changed[index]] - 1):
                prefetch(self.pooled_neighbour, entry)
                if self.may_be_directed:
                    prefetch(self.pooled_end, entry)
        for index in range(count):
            row = int(changed[index])
            change, start = 2 * self.passed(test, row) - 1, self.block_start[row]
            for entry in range(start, start + self.degree[row]):
                place = test * self.counted_rows + self.pooled_neighbour[entry]
                share = change * self.weight(self.pooled_end[entry] ^ 1)
                self._add(type(self).passing_neighbours, place, share, is_alone)

    @expanded
    def _add(self, counts: Any, index: int, change: int, is_alone: bool) -> None:
        if is_alone:
            counts[index] += change
        else:
            atomic("add", peek(machine("state"), counts.word), index, change)

    @outlined
    def recount(self, test: int, row: int, stop: int) -> None:
        """From running totals over blocks that follow each other. A loop for each node would end unforeseen."""
        totals, counts = _running_totals(), test * self.counted_rows
        totals[0] = 0
        while row < stop:
            first, start = row, self.block_start[row]
            end = start
            while row < stop and 0 <= self.block_start[row] - end <= _LARGEST_GAP:
                if self.block_start[row] + self.degree[row] > start + _WINDOW:
                    break
                end, row = self.block_start[row] + self.degree[row], row + 1
            total = 0
            if row == first:  # a hub
                for entry in range(start, start + self.degree[row]):
                    total += self._share(test, entry)
                self.passing_neighbours[counts + row], row = total, row + 1
                continue
            for entry in range(start, end):
                totals[entry - start + 1] = total = total + self._share(test, entry)
            for each in range(first, row):
                place = self.block_start[each] - start
                self.passing_neighbours[counts + each] = totals[place + self.degree[each]] - totals[place]

    def _share(self, test: int, entry: int) -> int:
        return self.passed(test, self.pooled_neighbour[entry]) * self.weight(self.pooled_end[entry])


@expanded
def _rows_of_a_job() -> Any:
    return stack_buffer(int32, ROWS_PER_JOB)


@expanded
def _running_totals() -> Any:
    return stack_buffer(int, _WINDOW + 1)
