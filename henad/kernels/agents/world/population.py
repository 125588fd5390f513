"""Births and deaths. All kinds share one table, whose dead rows are used again only after the tick."""

from collections.abc import Iterator

import numpy as np
from numpy import int32, int64, uint64

from henad.compiler.library.primitives import map_tuple
from henad.compiler.marks import outlined
from henad.kernels.agents.queries import Found, Whole, query
from henad.kernels.agents.world.mixins import NONE, Mixin, column, scalar, serves
from henad.kernels.turns import has_threads

UNCHECKED = True

FIRST_CAPACITY = 64
ROWS_AT_A_GLANCE = 256
KIND_SHIFT = 40  # an id from the model is the kind's number above the count within the kind
MEMBERS = Whole("agents", "rows_for_members", "is_member")


class Population(Mixin):
    kind = column(np.int8, "agents")
    alive = column(bool, "agents")
    dying = column(bool, "agents")  # asked to die in a parallel pass
    ids = column(uint64, "agents")
    generation = column(int32, "agents")
    roster_place = column(int32, "agents")
    dead_rows = column(int32, "agents")
    free_rows = column(int32, "agents")
    roster = column(int32, "rosters")  # the living rows of each kind, interleaved
    living = column(int, "kinds")
    spawned = column(int, "kinds")
    top = scalar()  # rows in use, dead ones included
    capacity = scalar()
    dead_count = scalar()
    free_count = scalar()

    def reset_population(self) -> None:
        self.top = self.dead_count = self.free_count = 0
        self.resize("kinds", 0)
        self.resize("kinds", self.kind_count)
        self.reserve(FIRST_CAPACITY)

    @outlined
    def reserve(self, capacity: int) -> None:
        self.resize("agents", capacity + 2)  # the model's streams need the spare rows
        self.resize("rosters", capacity * self.kind_count)
        self.capacity = capacity

    def is_kind(self, row: int, kinds: int) -> bool:
        return bool(kinds == self.all_kinds or (kinds >> self.kind[row]) & 1)

    def count(self, kinds: int) -> int:
        total = 0
        for kind in self.kind_numbers:
            total += self.living[kind] * ((kinds >> kind) & 1)
        return total

    def listed(self, kind: int, place: int) -> int:
        """Without deaths or a second kind, the roster is the rows in order. A loop over those can use vectors."""
        return place if self.immortal and self.kind_count == 1 else int(self.roster[place * self.kind_count + kind])

    def member(self, kinds: int, index: int) -> int:
        for kind in self.kind_numbers:
            if (kinds >> kind) & 1:
                if index < self.living[kind]:
                    return self.listed(kind, index)
                index -= self.living[kind]
        return NONE

    def each_member(self, kinds: int) -> Iterator[int]:
        for kind in range(self.kind_count):
            for place in range(self.living[kind] * ((kinds >> kind) & 1)):
                yield self.listed(kind, place)

    def members_so_far(self, kinds: int) -> Iterator[int]:
        """The same in a single loop. It leaves out those that are born meanwhile."""
        counts = map_tuple(lambda kind: self.living[kind] * ((kinds >> kind) & 1), self.kind_numbers)
        for index in range(self.count(kinds)):
            kind, place = 0, index
            for count in counts[:-1]:
                if place < count:
                    break
                kind, place = kind + 1, place - count
            yield self.listed(kind, place)

    def rows_for_members(self, *_: int) -> int:
        return int(self.top)

    def is_member(self, kinds: int, row: int) -> bool:
        return bool(self.immortal or self.alive[row]) & self.is_kind(row, kinds)

    @query(length="count", item="member", each="members_so_far", only_grows=True, whole=MEMBERS)
    @outlined
    def members(self, found: Found, kinds: int) -> None:
        found.reserve(self.count(kinds))
        for row in self.each_member(kinds):
            found.add(row, True)

    def new_root(self, kind: int) -> int:
        """An agent that the model itself spawns."""
        self.spawned[kind] += 1
        return self.new_agent(kind, uint64((kind << KIND_SHIFT) + self.spawned[kind] - 1))

    def new_child(self, kind: int, parent: int) -> int:
        return self.new_agent(kind, self.child_id(parent))

    @outlined
    def new_agent(self, kind: int, id: uint64) -> int:
        if self.free_count:
            self.free_count -= 1
            row: int = self.free_rows[self.free_count]
        else:
            row = self.top
            if row >= self.max_agents:
                raise OverflowError("there are more agents than the model's max_agents")
            if row == self.capacity:
                self.reserve(min(2 * row, self.max_agents))
            self.top += 1
        self.kind[row], self.ids[row] = kind, id
        self.alive[row], self.dying[row] = True, False
        self.roster_place[row] = self.living[kind]
        self.roster[self.living[kind] * self.kind_count + kind] = row
        self.living[kind] += 1
        self.forget_stream(row)
        return row

    def public_id(self, row: int) -> int:
        return int(int64(self.ids[row] & uint64(2**63 - 1)))

    @outlined
    def kill(self, row: int) -> None:
        if not self.alive[row]:
            return
        self.leave_network(row)
        self.leave_space(row)
        self.alive[row] = False
        self.generation[row] = (self.generation[row] + 1) & (2**31 - 1)
        kind = self.kind[row]
        self.living[kind] -= 1
        last = self.roster[self.living[kind] * self.kind_count + kind]
        self.roster[self.roster_place[row] * self.kind_count + kind] = last
        self.roster_place[last] = self.roster_place[row]
        self.dead_rows[self.dead_count] = row
        self.dead_count += 1
        self.note_death()

    @serves("die")
    def settle_deaths(self) -> None:
        if has_threads():
            self.settle_deaths_on_threads()
            return
        for first in range(0, self.top, ROWS_AT_A_GLANCE):
            rows, has_death = range(first, min(first + ROWS_AT_A_GLANCE, self.top)), False
            for row in rows:  # in vectors
                has_death |= self.dying[row]
            for row in rows if has_death else ():
                if self.dying[row]:
                    self.dying[row] = False
                    self.kill(row)

    @serves("die")
    def check_alive(self, row: int) -> None:
        if not self.alive[row]:
            raise ValueError("this agent is dead")

    @serves("die")
    def recycle_rows(self) -> None:
        for index in range(self.dead_count):
            self.free_rows[self.free_count + index] = self.dead_rows[index]
        self.free_count += self.dead_count
        self.dead_count = 0
