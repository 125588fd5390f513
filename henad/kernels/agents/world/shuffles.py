"""The order of shuffled turns. It goes by a hash of each id, so a birth or a death leaves the others' order as it was.

A turn is one number: the leading 31 bits of that key, above the agent's row. The keys are uniform, so a radix sort by
two digits leaves few turns out of order, and an insertion sort settles those.
"""

from typing import Any

from numpy import int32, uint64

from henad.compiler.library.primitives import rarely
from henad.compiler.marks import expanded, outlined
from henad.kernels.agents.queries import Found, Whole, query
from henad.kernels.agents.world.mixins import Mixin, column
from henad.model.draws import item_stream

UNCHECKED = True

_ROW_BITS, _TURN_BITS = 32, 63
_ROW_MASK = 2**_ROW_BITS - 1
_SPARE_BITS = 4  # of the two digits, beyond those of the count. About one turn in 2**5 then needs settling


class Shuffles(Mixin):
    turns = column(int, "agents")
    half_sorted_turns = column(int, "agents")
    # Where the next turn with each digit goes. A digit has fewer values than the table has rows.
    low_places = column(int32, "agents")
    high_places = column(int32, "agents")

    def next_shuffle(self, kinds: int) -> int:
        number = 0
        for kind in self.kind_numbers:
            if (kinds >> kind) & 1 and self.shuffles[kind] > number:
                number = self.shuffles[kind]
        for kind in self.kind_numbers:
            if (kinds >> kind) & 1:
                self.shuffles[kind] = number + 1
        return number + 1

    def count_shuffled(self, kinds: int, number: int) -> int:
        return int(self.count(kinds))

    def is_shuffled(self, kinds: int, number: int, row: int) -> bool:
        return bool(self.is_member(kinds, row))

    @query(length="count_shuffled", whole=Whole("agents", "rows_for_members", "is_shuffled"))
    @outlined
    def shuffled(self, found: Found, kinds: int, number: int) -> None:
        start, count = item_stream(self.model_key, number), 0
        for row in self.each_member(kinds):
            self.turns[count] = int(self.turn_key(start, row) >> uint64(_ROW_BITS + 1)) << _ROW_BITS | row
            count += 1
        self.sort_by_digits(count)
        for place in range(1, count):
            if rarely(self.turns[place - 1] | _ROW_MASK >= self.turns[place]):
                self.settle_turn(place, start)
        found.reserve(count)
        for place in range(count):
            found.add(self.turns[place] & _ROW_MASK, True)

    def turn_key(self, start: uint64, turn: int) -> Any:
        return item_stream(start, self.ids[turn & _ROW_MASK])

    def sort_by_digits(self, count: int) -> None:
        bits = min((count.bit_length() + _SPARE_BITS) >> 1, (_TURN_BITS - _ROW_BITS) >> 1)
        high_shift, low_shift, mask = _TURN_BITS - bits, _TURN_BITS - 2 * bits, (1 << bits) - 1
        for digit in range(mask + 1):
            self.low_places[digit] = self.high_places[digit] = 0
        for place in range(count):
            self.low_places[self.turns[place] >> low_shift & mask] += 1
            self.high_places[self.turns[place] >> high_shift] += 1
        low = high = 0
        for digit in range(mask + 1):
            self.low_places[digit], low = low, low + self.low_places[digit]
            self.high_places[digit], high = high, high + self.high_places[digit]
        _sort_by_digit(self.turns, self.half_sorted_turns, count, self.low_places, low_shift, mask)
        _sort_by_digit(self.half_sorted_turns, self.turns, count, self.high_places, high_shift, mask)

    def settle_turn(self, place: int, start: uint64) -> None:
        turn = self.turns[place]
        while place > 0 and self.turn_key(start, self.turns[place - 1]) > self.turn_key(start, turn):
            self.turns[place] = self.turns[place - 1]
            place -= 1
        self.turns[place] = turn


@expanded
def _sort_by_digit(turns: Any, ordered: Any, count: int, places: Any, shift: int, mask: int) -> None:
    for index in range(count):
        turn = turns[index]
        place = places[turn >> shift & mask]
        ordered[place], places[turn >> shift & mask] = turn, place + 1
