"""The queue of events: a heap in the order of time and then of scheduling, whose entries point to slots.

A cancelled event gives up its slot at once. Its entry stays until it is due or the heap is full, and so does all of an
event that has lapsed. An entry is known by the event's number, which no other event of the run has.
"""

from typing import Any

from numpy import int32

from henad.compiler.library import implements
from henad.compiler.library.instances import Expiring
from henad.compiler.library.primitives import checkpoint, each_type, may_contain, may_hide_rows, refuse
from henad.compiler.marks import outlined, rare
from henad.kernels.agents.calls import NOBODY, Call, has_lost_its_edge, make_call
from henad.kernels.agents.expiry import Walk, cleared
from henad.kernels.agents.world.mixins import Mixin, column, scalar
from henad.model.events import ENDLESS_CHAIN, LONGEST_CHAIN, Event

UNCHECKED = True
FIRST_ROOM, MOST_ROOM = 64, 2**30
BRANCHES = 4  # half as many levels as with two, and a node's children share a cache line
_ROW_BITS = 32

implements(Event)(Event)  # so that a field can be declared as one


class Events(Mixin):
    due_time = column(float, "events")
    due_number = column(int, "events")
    due_slot = column(int32, "events")
    due_count = scalar()
    # For each slot.
    event_number = column(int, "events")  # 0 if it is free
    event_call = column(None, "events")
    event_owner = column(int, "events")  # the agent that scheduled it
    event_agent = column(int, "events")  # the agent whose method it calls
    spare_slots = column(int32, "events")
    spare_count = scalar()
    event_room = scalar()
    events_scheduled = scalar()
    event_time = scalar(float)  # of the latest that has run

    cell_count = 0  # the population of a model with neither agents nor cells

    def reset_events(self) -> None:
        self.resize("events", 0)
        self.due_count = self.spare_count = self.event_room = self.events_scheduled = 0
        self.event_time = 0.0

    def now(self) -> float:
        return float(max(self.event_time, float(self.tick)))

    def reference_to(self, row: int) -> int:
        """A dead agent's row already has the generation of its next agent."""
        if self.immortal:
            return row + 1
        return int((self.generation[row] if self.alive[row] else -1) << _ROW_BITS | row + 1)

    def row_referred_to(self, reference: int) -> int:
        return (reference & (2**_ROW_BITS - 1)) - 1

    def is_living(self, reference: int) -> bool:
        if self.immortal or reference == NOBODY:
            return True
        return bool(self.generation[self.row_referred_to(reference)] == reference >> _ROW_BITS)

    def is_pending(self, slot: int, number: int) -> bool:
        if self.event_number[slot] != number:
            return False
        if self.can_expire and may_contain(self.event_call, Expiring):  # noqa: SIM102
            if each_type(has_lost_its_edge, self.event_call[slot]):
                return False
        return self.is_living(self.event_owner[slot]) and self.is_living(self.event_agent[slot])

    def cancel(self, slot: int, number: int) -> None:
        if self.event_number[slot] == number:
            self.event_number[slot], self.event_call[slot] = 0, None
            self.spare_slots[self.spare_count] = slot
            self.spare_count += 1

    def schedule(self, time: float, call: Any, owner: int, agent: int) -> Event:
        slot = self.enqueue(time, owner, agent)
        self.event_call[slot] = call
        return Event(self.model, slot, self.events_scheduled, time)

    @outlined
    def enqueue(self, time: float, owner: int, agent: int) -> int:
        if self.due_count == self.event_room:
            self.make_room_for_events()
        self.spare_count -= 1
        self.events_scheduled += 1
        slot: int = self.spare_slots[self.spare_count]
        self.event_number[slot], self.event_owner[slot], self.event_agent[slot] = self.events_scheduled, owner, agent
        place = self.due_count
        self.due_count += 1
        while place and time < self.due_time[parent := (place - 1) // BRANCHES]:  # at one time, it comes last
            self.put_entry(place, self.due_time[parent], self.due_number[parent], self.due_slot[parent])
            place = parent
        self.put_entry(place, time, self.events_scheduled, slot)
        return slot

    def put_entry(self, place: int, time: float, number: int, slot: int) -> None:
        self.due_time[place], self.due_number[place], self.due_slot[place] = time, number, slot

    @outlined
    def sink_entry(self, source: int, place: int) -> None:
        """Puts the entry at `source` where it belongs, at `place` or below it."""
        time, number, slot = self.due_time[source], self.due_number[source], self.due_slot[source]
        while (first := BRANCHES * place + 1) < self.due_count:
            if first + BRANCHES <= self.due_count:
                least = self.earlier(self.earlier(first, first + 1), self.earlier(first + 2, first + 3))
            else:
                least = self.earlier(self.earlier(first, self.due_count - 1), (first + self.due_count) // 2)
            if not self.comes_before(least, time, number):
                break
            self.put_entry(place, self.due_time[least], self.due_number[least], self.due_slot[least])
            place = least
        self.put_entry(place, time, number, slot)

    def comes_before(self, place: int, time: float, number: int) -> bool:
        own_time = self.due_time[place]
        return bool((own_time < time) | ((own_time == time) & (self.due_number[place] < number)))

    def earlier(self, one: int, other: int) -> int:
        """Without a branch, which the CPU would guess wrongly half of the time."""
        return one + (other - one) * self.comes_before(other, self.due_time[one], self.due_number[one])

    @rare
    def make_room_for_events(self) -> None:
        """Drops those that are no longer pending, and grows only if that frees too little."""
        kept, room = 0, self.event_room
        for place in range(self.due_count):
            slot, number = self.due_slot[place], self.due_number[place]
            if self.is_pending(slot, number):
                self.put_entry(kept, self.due_time[place], number, slot)
                kept += 1
            else:
                self.cancel(slot, number)
        self.due_count = kept
        for place in range((kept - 2) // BRANCHES, -1, -1):
            self.sink_entry(place, place)
        if 2 * kept >= room:
            if room == MOST_ROOM:
                raise OverflowError("there are too many pending events")
            larger = max(FIRST_ROOM, 2 * room)
            self.resize("events", larger)
            for slot in range(larger - 1, room - 1, -1):
                self.spare_slots[self.spare_count] = slot
                self.spare_count += 1
            self.event_room = larger

    def has_event_due(self, whole_tick: bool) -> bool:
        """At the very start of the tick, or at any time before the next."""
        return bool(
            self.due_count and (self.due_time[0] < self.tick + 1 if whole_tick else self.due_time[0] <= self.tick)
        )

    @outlined
    def run_events(self, whole_tick: bool) -> None:
        if self.can_expire and may_hide_rows(self.event_call):
            refuse("an event cannot keep a generator or an iterator that takes agents; pass a list")
        links, newest = 0, self.events_scheduled  # of a chain of events at one time, and the last of its latest link
        while self.has_event_due(whole_tick):
            checkpoint(True)
            time, number, slot = self.due_time[0], self.due_number[0], self.due_slot[0]
            self.due_count -= 1
            self.sink_entry(self.due_count, 0)
            is_pending, call, agent = self.is_pending(slot, number), self.event_call[slot], self.event_agent[slot]
            self.cancel(slot, number)
            if is_pending:
                if time != self.event_time or number > newest:
                    links, newest = (links + 1) * (time == self.event_time), self.events_scheduled
                    if links > LONGEST_CHAIN:
                        raise RuntimeError(ENDLESS_CHAIN)
                self.event_time = time
                each_type(make_call, call, agent, self)

    def forget_the_dead_in_events(self) -> None:
        """Only edges, and agents inside a container or a function, need this."""
        if may_contain(self.event_call, Expiring):
            walk = Walk(set(), [])
            for place in range(self.due_count):
                slot, number = self.due_slot[place], self.due_number[place]
                if not self.is_pending(slot, number):
                    self.cancel(slot, number)
                    continue
                try:
                    self.event_call[slot] = each_type(_without_the_dead, self.event_call[slot], walk)
                except ReferenceError:
                    raise ValueError(
                        "a function or a sequence in an event holds an agent that has died, or an edge that was "
                        "removed; give 'after' a method and its arguments, and list(...) of a sequence"
                    ) from None


def _without_the_dead(call: Any, walk: Walk) -> Call | None:
    return None if call is None else Call(cleared(call.function, walk), call.receiver, cleared(call.arguments, walk))
