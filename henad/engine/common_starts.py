"""Has the lanes compute once what runs have in common, and keeps that for as long as a run needs it."""

import threading
from collections.abc import Callable, Iterator

import numpy as np

from henad.engine.branches import Trunk, courses_of, families_of, trunks_of
from henad.engine.executor import Workload
from henad.engine.pausing import PausedRun
from henad.engine.runner import Runner
from henad.plan.measure import Protocol
from henad.plan.runs import Outcomes, Runs

# To go on from a snapshot takes about this long in Python, which only one lane can be in at a time.
BRANCHING_MS = 0.15
_LOOK_AHEAD_PER_LANE = 2  # trunks


def can_differ_late(workload: Workload) -> bool:
    return workload.has_snapshots and bool(workload.protocol.actions or workload.protocol.changes)


class CommonStarts:
    """For `runs`, which are known by their positions. It holds about `room` bytes at most.

    Attributes:
        on_trunk_done: Is told of each trunk that no run needs any more, and of its leader.
    """

    def __init__(
        self, runs: Runs, protocol: Protocol, lanes: int, room: int, state_bytes: int, left_out: np.ndarray
    ) -> None:
        self._runs, self._protocol, self._lanes = runs, protocol, lanes
        self._room, self._largest = room, max(1, state_bytes)
        self._family = families_of(runs)
        self._members = np.argsort(self._family, kind="stable")
        self._bounds = np.concatenate([[0], np.cumsum(np.bincount(self._family))])
        self._is_planned = np.diff(self._bounds) < 2
        self.has_any = not self._is_planned.all()
        self._is_finished = left_out.copy()
        self._trunk_of: dict[int, Trunk] = {}
        self._done: dict[Trunk, PausedRun | None] = {}
        self._claimed: set[Trunk] = set()
        self._done_ahead: set[Trunk] = set()  # of the runs that have asked
        self._looked_until = 0
        self._build_ms = self._step_ms = np.inf  # of the latest runs
        self._changed = threading.Condition()
        self.on_trunk_done: Callable[[Runs, Trunk], None] = lambda run, trunk: None

    def for_batch(self, first: int, count: int, runner: Runner, threads: int) -> dict[int, PausedRun]:
        """By row, how far the batch's runs have come. Until that is known, the lane computes trunks."""
        found = {}
        if self._pays(self._protocol.last_tick):
            for row in range(count):
                if paused := self._start_of(first + row, runner, threads):
                    found[row] = paused
        return found

    @property
    def holds_any(self) -> bool:
        return bool(self._done and self._room)

    def finished(self, first: int, outcomes: Outcomes, *, needs_memory: bool) -> None:
        with self._changed:
            if needs_memory:
                self._room, self._done = 0, dict.fromkeys(self._done)
            self._is_finished[first : first + len(outcomes)] = True
            if len(outcomes):
                self._build_ms, self._step_ms = float(outcomes.build_ms.mean()), float(outcomes.wall_ms.mean())
            for position in range(first, first + len(outcomes)) if self._trunk_of else ():
                self._leave(self._trunk_of.pop(position, None))

    def _pays(self, ticks: int) -> bool:
        share = (ticks + 1) / (self._protocol.last_tick + 1)
        return bool(self._build_ms + share * self._step_ms >= 2 * BRANCHING_MS * self._lanes)

    def _start_of(self, position: int, runner: Runner, threads: int) -> PausedRun | None:
        while not runner.is_interrupted:
            with self._changed:
                self._done_ahead.difference_update(self._lineage(position))
                trunk = self._next_trunk(position)
                if trunk is None:
                    return self._nearest(self._trunk_of.get(position))
                if trunk in self._claimed and (trunk := self._trunk_ahead(position)) is None:
                    self._changed.wait(0.1)
                    continue
                self._claimed.add(trunk)
                origin = self._nearest(trunk.parent)
            paused = None
            try:
                paused = runner.run_trunk(self._leader(trunk), trunk, origin, threads)
            finally:
                self._settle(trunk, paused or origin, is_done=not runner.is_interrupted)
        return None

    def _leader(self, trunk: Trunk) -> Runs:
        return self._runs[trunk.leader : trunk.leader + 1]

    def _lineage(self, position: int) -> Iterator[Trunk]:
        """The run's trunks from the latest back, as far as one that is done."""
        family = self._family[position]
        if not self._is_planned[family]:
            self._is_planned[family] = True
            members = self._members[self._bounds[family] : self._bounds[family + 1]]
            members = members[~self._is_finished[members]]
            courses = courses_of(self._runs[members], self._protocol)
            self._trunk_of |= trunks_of(dict(zip(members.tolist(), courses, strict=True)))
        trunk = self._trunk_of.get(position)
        while trunk:
            yield trunk
            trunk = None if trunk in self._done else trunk.parent

    def _next_trunk(self, position: int) -> Trunk | None:
        """The earliest of the run's trunks that is being computed, or that ought to be."""
        has_room = (len(self._done) + len(self._claimed) + 1) * self._largest <= self._room
        for trunk in reversed(list(self._lineage(position))):
            is_wanted = trunk not in self._done and has_room and trunk.users > 1 and self._pays(trunk.tick)
            if is_wanted or trunk in self._claimed:
                return trunk
        return None

    def _trunk_ahead(self, position: int) -> Trunk | None:
        """One that a later run will need, for a lane that would only wait."""
        self._looked_until = max(self._looked_until, position)
        while self._looked_until < len(self._runs) and len(self._done_ahead) < _LOOK_AHEAD_PER_LANE * self._lanes:
            self._looked_until += 1
            if (trunk := self._next_trunk(self._looked_until - 1)) and trunk not in self._claimed:
                self._done_ahead.add(trunk)
                return trunk
        return None

    def _nearest(self, trunk: Trunk | None) -> PausedRun | None:
        while trunk and trunk not in self._done:
            trunk = trunk.parent
        return self._done[trunk] if trunk else None

    def _settle(self, trunk: Trunk, paused: PausedRun | None, *, is_done: bool) -> None:
        """A trunk in which the run stops or fails stands for its parent, and each run then finds that out itself."""
        with self._changed:
            self._claimed.remove(trunk)
            if is_done and trunk.users:
                self._done[trunk] = paused if self._room else None
                self._largest = max(self._largest, paused.nbytes if paused else 0)
                self._leave(trunk.parent)
            self._changed.notify_all()

    def _leave(self, trunk: Trunk | None) -> None:
        """A trunk uses its parent until it is done."""
        while trunk:
            trunk.users -= 1
            if trunk.users:
                return
            self._done_ahead.discard(trunk)
            self.on_trunk_done(self._leader(trunk), trunk)
            trunk = trunk.parent if self._done.pop(trunk, trunk) is trunk else None
