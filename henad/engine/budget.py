"""Keeps the CPU lanes within their memory while runs grow.

A plan knows only tick 0. When the live runs outgrow the budget, the latest are dropped and computed again later, which
changes no result. Fewer lanes then work, until runs are small again.
"""

import collections
import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Generic, Protocol, TypeVar

_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S, _PAUSE_PER_LOOK = 0.002, 0.25, 20
_FASTEST_GROWTH = 4e9  # bytes a second, for one lane
# A dropped batch waits behind up to two for each lane, and its size must still be known when its turn comes.
_BATCHES_REMEMBERED_PER_LANE = 4


class Budgeted(Protocol):
    def held_bytes(self) -> int:
        """What the run in hand holds, or the last one. Another thread calls this."""

    def drop_run(self) -> None:
        """End the batch in hand after this step, without the run in hand. Another thread calls this."""

    def release(self) -> None:
        """Free what the lane holds, and be ready for another batch. The lane is idle."""


LaneT = TypeVar("LaneT", bound=Budgeted)


class LanePool(Generic[LaneT]):
    """Lends lanes to batches, as many at a time as fit in `budget` bytes, and always one."""

    def __init__(self, lanes: Sequence[LaneT], budget: int, planned: int) -> None:
        """`planned` is the bytes that the plan gave all the lanes."""
        self._count, self._budget, self._planned = len(lanes), budget, planned // len(lanes)
        self._idle = list(lanes)  # the last was used last
        self._peaks: dict[LaneT, int] = {}  # of the lanes at work, from the earliest on
        self._dropped: set[LaneT] = set()
        self._queue: collections.deque[object] = collections.deque()
        self._recent_peaks = collections.deque([1], _BATCHES_REMEMBERED_PER_LANE * len(lanes))
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="memory", daemon=True)
        if len(lanes) > 1:
            self._watcher.start()

    @contextlib.contextmanager
    def borrow(self) -> Iterator[tuple[LaneT, int]]:
        """Waits for room, in turn. Gives a lane, and how many may work just now."""
        with self._changed:
            self._queue.append(turn := object())
            self._changed.wait_for(lambda: self._queue[0] is turn and len(self._peaks) < self._allowed())
            self._queue.popleft()
            lane, allowed = self._idle.pop(), self._allowed()
            self._peaks[lane] = 0
            self._changed.notify_all()
        try:
            yield lane, allowed
        finally:
            held = lane.held_bytes() if self._count > 1 else 0
            with self._changed:
                peak = max(self._peaks.pop(lane), held, 1)
                if lane not in self._dropped:
                    self._recent_peaks.append(peak)
                if lane in self._dropped or len(self._peaks) >= self._allowed():
                    self._dropped.discard(lane)
                    lane.release()
                self._idle.append(lane)
                self._changed.notify_all()

    def starved(self, lane: LaneT) -> None:
        """The lane's run found no memory beside the others, so the next batches go alone."""
        with self._changed:
            self._recent_peaks.append(self._budget + 1)
            self._dropped.add(lane)

    def _allowed(self) -> int:
        largest = max(*self._recent_peaks, self._need(max(self._peaks.values(), default=0)))
        return max(1, min(self._count, self._budget // largest))

    def _need(self, held: int) -> int:
        """A run ends only between steps. One that has outgrown all others may gain as much again in a step."""
        return held + max(0, held - max(self._planned, *self._recent_peaks))

    def _watch(self) -> None:
        pause, costs = _SHORTEST_PAUSE_S, collections.deque([0.0], 2)
        while not self._closed.wait(pause):
            began = time.thread_time()
            with self._changed:
                room = self._budget - self._make_room()
            soonest_full_s = min(room / _FASTEST_GROWTH / self._count, _LONGEST_PAUSE_S)
            # One look may have paid for a garbage collection, which must not leave the lanes unwatched for seconds.
            costs.append(time.thread_time() - began)
            pause = max(_SHORTEST_PAUSE_S, soonest_full_s, _PAUSE_PER_LOOK * min(costs))

    def _make_room(self) -> int:
        """Returns the bytes that the lanes need, apart from those that are being freed."""
        held = {lane: lane.held_bytes() for lane in (*self._peaks, *self._idle) if lane not in self._dropped}
        working = [lane for lane in self._peaks if lane in held]
        for lane in working:
            self._peaks[lane] = max(self._peaks[lane], held[lane])
            held[lane] = self._need(held[lane])
        total = sum(held.values())
        for lane in (*self._idle, *reversed(working[1:])) if working else ():
            if total <= self._budget:
                break
            total -= held[lane]
            if lane in self._peaks:
                self._dropped.add(lane)
                lane.drop_run()
            elif held[lane]:
                lane.release()
        return total

    def close(self) -> None:
        self._closed.set()
        if self._watcher.is_alive():
            self._watcher.join()
