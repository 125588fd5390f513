"""Finds where runs with one seed and one set of values part: at the first action or change that they do not share."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from henad.plan.measure import LAST_TICK, Protocol
from henad.plan.runs import Runs

_CHANGE, _ACTION, _END_OF_RUN = range(3)  # in the order in which they happen within a tick

Event = tuple[Any, ...]  # its tick, its kind, and what it does


@dataclass(frozen=True, order=True)
class Course:
    """What is done to a run. Two runs that have it in different slots of the protocol have the same course.

    Attributes:
        conditional: For each change that has a `when`, its slot and the run's cells there.
    """

    events: tuple[Event, ...]
    conditional: tuple[tuple[Any, ...], ...]

    def parts_from(self, other: "Course") -> int:
        """The first tick at which their `events` differ, or else the last tick."""
        differing = (min(pair) for pair in zip(self.events, other.events, strict=False) if pair[0] != pair[1])
        return int(next(differing, self.events[-1])[0])


def courses_of(runs: Runs, protocol: Protocol) -> Iterator[Course]:
    last_tick, rules = min(protocol.last_tick, LAST_TICK), protocol.changes
    columns = (runs.action_ticks, runs.change_ticks, runs.change_ends, runs.change_values)
    for action_ticks, *cells in zip(*(column.tolist() for column in columns), strict=True):
        fired = zip(action_ticks, protocol.actions, strict=True)
        events: list[Event] = [(tick, _ACTION, action) for tick, action in fired]
        changes = list(enumerate(zip(*cells, strict=True)))
        conditional = tuple((slot, *change) for slot, change in changes if rules[slot].when)
        timed = sorted((change[0], slot, *change[1:]) for slot, change in changes if not rules[slot].when)
        for number, (start, slot, end, amount) in enumerate(timed):
            rule = rules[slot]
            # Of changes that start together, the later slot wins. And a product is rounded in the order of the slots.
            others = [*(other for other, *_ in conditional), *(other for _, other, *_ in timed[:number])]
            rivals = sum(other < slot and rules[other].param == rule.param for other in others)
            events.append((start, _CHANGE, number, rule.param, rule.multiplies, repr(amount), rivals))
            events.append((end + start * rule.has_duration, _CHANGE, number))
        events = sorted((event for event in events if event[0] <= last_tick), key=lambda event: event[:2])
        yield Course((*events, (last_tick, _END_OF_RUN)), conditional)


@dataclass(eq=False)
class Trunk:
    """The ticks before `tick`, which some runs share. It ends sooner if one of the `triggers` changes fires.

    Attributes:
        leader: One of those runs.
        shared: All that they have in common.
        users: How many runs and trunks go on from it directly.
    """

    tick: int
    leader: int
    shared: tuple[Any, ...]
    triggers: list[int] = field(default_factory=list)
    parent: "Trunk | None" = None
    users: int = 0


def trunks_of(courses: dict[int, Course]) -> dict[int, Trunk]:
    """For each of two or more runs that differ only in their course, the last trunk that it goes on from."""
    found: dict[int, Trunk] = {}

    def attach(branch: Trunk | int, trunk: Trunk) -> None:
        trunk.users += 1
        if isinstance(branch, Trunk):
            branch.parent = trunk
        else:
            found[branch] = trunk

    def trunk_until(tick: int, run: int, triggers: Sequence[int] = ()) -> Trunk:
        course = courses[run]
        events = tuple(event for event in course.events if event[0] < tick)
        conditional = tuple(change for change in course.conditional if change[0] not in triggers)
        return Trunk(tick, run, (tick, events, conditional), list(triggers))

    # In this order, any two runs part at the earliest tick at which neighbours between them do.
    ordered = sorted(courses, key=courses.__getitem__)
    alike = collections.defaultdict(list)
    for run in ordered:
        alike[courses[run].conditional].append(run)
    roots: list[Trunk | int] = []
    for runs in alike.values():
        open_trunks: list[Trunk] = []
        for run, following in itertools.zip_longest(runs, runs[1:]):
            tick = -1 if following is None else courses[run].parts_from(courses[following])
            branch: Trunk | int = run
            while open_trunks and open_trunks[-1].tick > tick:
                attach(branch, open_trunks[-1])
                branch = open_trunks.pop()
            if following is None:
                roots.append(branch)
            else:
                if not open_trunks or open_trunks[-1].tick < tick:
                    open_trunks.append(trunk_until(tick, run))
                attach(branch, open_trunks[-1])
    if len(roots) > 1:
        triggers = [variants[0][0] for variants in zip(*alike, strict=True) if len(set(variants)) > 1]
        top = trunk_until(courses[ordered[0]].parts_from(courses[ordered[-1]]), ordered[0], triggers)
        for root in roots:
            attach(root, top)
    return found


def families_of(runs: Runs, *more: np.ndarray) -> np.ndarray:
    """A number for each run, which is the same for those with one seed, the same values and the same rows of `more`."""
    rows = np.column_stack([runs.seeds, *(np.ascontiguousarray(each).view(np.uint64) for each in (runs.values, *more))])
    return np.unique(rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel(), return_inverse=True)[1]
