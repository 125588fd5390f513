"""Sends batches to CPU lanes and puts their outcomes back in order."""

import heapq
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from henad.engine.executor import Cancel
from henad.plan.runs import Outcomes, Runs, RunSource
from henad.plan.series import MOST_HELD_CELLS

# A lane hands back the rest of a batch after this long, so a kill loses little and slow runs get spread out.
BATCH_LIMIT_S = 0.5
_BATCH_TARGET_MS = 60.0
_MOST_RUNS = 4096
_MOST_SERIES_CELLS = MOST_HELD_CELLS // 2  # so that a batch of short runs stays in memory
_BATCHES_PER_LANE = 2
_WAITING_CELLS_PER_LANE = 16 * _MOST_SERIES_CELLS
_WAITING_SHARE = 0.1  # of the lanes' memory
# A lane sees a cancel only between steps, and a step may be long or endless.
_CANCEL_GRACE_S = 1.0


class BatchScheduler:
    """`submit` starts a batch, given its position, on a free lane. Its future may give only the first outcomes."""

    def __init__(
        self, submit: Callable[[Runs, int], Future[Outcomes]], lanes: int, cancel: Cancel, budget: int
    ) -> None:
        self._submit, self._lanes, self._cancel = submit, lanes, cancel
        affordable = max(int(_WAITING_SHARE * budget / 8), MOST_HELD_CELLS)
        self._most_waiting_cells = min(_WAITING_CELLS_PER_LANE * lanes, affordable)
        self._size = 1

    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        unsent = [(0, source.count)] if source.count else []  # a heap of ranges of positions
        running: dict[Future[Outcomes], tuple[int, Runs]] = {}
        finished: dict[int, tuple[Runs, Outcomes]] = {}
        written, waiting_cells, uncancelled_at = 0, 0, time.monotonic()
        while unsent or running:
            if not self._cancel:
                uncancelled_at = time.monotonic()
            while unsent and not self._cancel and len(running) < _BATCHES_PER_LANE * self._lanes:
                first, stop = unsent[0]
                # Lanes stay a bounded way ahead of the writer, but the runs that it waits for always go.
                if waiting_cells >= self._most_waiting_cells and first > max(finished):
                    break
                heapq.heappop(unsent)
                # The last batches are smaller, so that the lanes end together. A search waits for that again and again.
                share = max(-(-(source.count - first) // self._lanes), self._size // 4)
                size = min(self._size, stop - first, -(-source.count // self._lanes), share)
                if first + size < stop:
                    heapq.heappush(unsent, (first + size, stop))
                runs = source.take(first, first + size)
                running[self._submit(runs, first)] = first, runs
            if not running:
                break
            done = wait(running, timeout=0.25, return_when=FIRST_COMPLETED).done
            if self._cancel and not done and time.monotonic() - uncancelled_at > _CANCEL_GRACE_S:
                break
            for future in done:
                first, runs = running.pop(future)
                outcomes = future.result()
                if len(outcomes) < len(runs):
                    heapq.heappush(unsent, (first + len(outcomes), first + len(runs)))
                if len(outcomes):
                    finished[first] = runs[: len(outcomes)], outcomes
                    waiting_cells += _cells(outcomes)
                    self._resize(outcomes)
            ready = []
            while written in finished:
                ready.append(finished.pop(written))
                written += len(ready[-1][0])
                waiting_cells -= _cells(ready[-1][1])
            yield _joined(ready)
        yield _joined([finished[first] for first in sorted(finished)])

    def _resize(self, outcomes: Outcomes) -> None:
        ms_per_run = float(outcomes.build_ms.mean() + outcomes.wall_ms.mean()) + 1e-4
        cells_per_run = (outcomes.series.cells + outcomes.records.cells) // len(outcomes) + 1
        limits = (int(_BATCH_TARGET_MS / ms_per_run), _MOST_SERIES_CELLS // cells_per_run, _MOST_RUNS, 16 * self._size)
        self._size = max(1, min(limits))


def _cells(outcomes: Outcomes) -> int:
    """What holding a batch costs, in series cells. Its rows and the batch itself have a cost too."""
    if outcomes.series.is_spilled or outcomes.records.is_spilled:
        return _WAITING_CELLS_PER_LANE // 2  # for its open file, of which a process gets few
    return max(outcomes.series.cells + outcomes.records.cells, len(outcomes) * _MOST_SERIES_CELLS // _MOST_RUNS, 4096)


def _joined(batches: list[tuple[Runs, Outcomes]]) -> tuple[Runs, Outcomes] | None:
    if len(batches) <= 1:
        return batches[0] if batches else None
    return Runs.join([runs for runs, _ in batches]), Outcomes.join([outcomes for _, outcomes in batches])
