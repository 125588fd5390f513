"""The executor for compiled models: each lane is a thread."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from henad.engine.batches import BATCH_LIMIT_S, BatchScheduler
from henad.engine.budget import LanePool
from henad.engine.checkpoints import Checkpoints, Key
from henad.engine.common_starts import CommonStarts, can_differ_late
from henad.engine.executor import Cancel, Executor, Resources, Workload
from henad.engine.helper_state import HelperState
from henad.engine.runner import Runner
from henad.engine.sizing import cpu_layout, memory_budget
from henad.plan.runs import Outcomes, Runs, RunSource

# Runs share their start only within a window of this many, so that memory does not grow with a study.
_WINDOW = 2**17


class ThreadExecutor(Executor):
    def __init__(self, workload: Workload, resources: Resources, cancel: Cancel) -> None:
        self._helper_state = HelperState(workload.model)
        self.layout = cpu_layout(workload, resources)
        lanes, budget = self.layout.cpu_lanes, memory_budget(resources)
        self._workload, self._cancel, self._workers = workload, cancel, resources.workers
        self._checkpoints = Checkpoints.of(workload)
        self._runners = [Runner(workload, cancel.flag, None, self._checkpoints) for _ in range(lanes)]
        self._free = LanePool(self._runners, budget, self.layout.projected_bytes)
        self._pool = ThreadPoolExecutor(lanes, thread_name_prefix="lane")
        self._spare_bytes = (budget - self.layout.projected_bytes) // 2
        self._starts: CommonStarts | None = None
        self._scheduler = BatchScheduler(self._submit, lanes, cancel, budget)

    def _submit(self, runs: Runs, first: int) -> Future[Outcomes]:
        return self._pool.submit(self._compute, runs, first, self._starts)

    def _compute(self, runs: Runs, first: int, starts: CommonStarts | None) -> Outcomes:
        with self._free.borrow() as (runner, lanes):
            # The threads of lanes that have no room help those that do.
            threads = self.layout.threads_per_lane if lanes == self.layout.cpu_lanes else max(1, self._workers // lanes)
            paused = starts.for_batch(first, len(runs), runner, threads) if starts else {}
            is_alone = lanes == 1 and not (starts and starts.holds_any)
            outcomes = runner.run(runs, BATCH_LIMIT_S, threads, is_alone=is_alone, starts=paused)
            if starts:
                starts.finished(first, outcomes, needs_memory=runner.starved or lanes < self.layout.cpu_lanes)
            if runner.starved:
                self._free.starved(runner)
            else:
                self._helper_state.require_harmless(
                    outcomes, lambda: runner.run(runs[:1], BATCH_LIMIT_S, threads, is_alone=is_alone)
                )
            return outcomes

    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        for window in self._windows(source):
            for batch in self._scheduler.run(window):
                yield batch
                if batch and self._checkpoints:
                    self._checkpoints.forget_runs(batch[0])
        while any(runner.checkpointer.is_expected for runner in self._runners):
            time.sleep(0.02)
            yield None

    def _windows(self, source: RunSource) -> Iterator[RunSource]:
        if not can_differ_late(self._workload):
            yield source
            return
        for first in range(0, source.count, _WINDOW):
            if not self._cancel:
                runs = source.take(first, min(first + _WINDOW, source.count))
                self._starts = self._common_starts(runs)
                yield RunSource.of(runs)
        self._starts = None

    def _common_starts(self, runs: Runs) -> CommonStarts | None:
        checkpoints, lanes, left_out = self._checkpoints, self.layout.cpu_lanes, np.zeros(len(runs), np.bool_)
        if checkpoints:
            left_out[checkpoints.rows_with_one(runs)] = True
        state_bytes = self.layout.projected_bytes // lanes
        starts = CommonStarts(runs, self._workload.protocol, lanes, self._spare_bytes, state_bytes, left_out)
        if checkpoints:
            starts.on_trunk_done = lambda leader, trunk: checkpoints.forget(Key.of(leader, trunk))
        return starts if starts.has_any else None

    def close(self) -> None:
        # After an error, lanes may be deep in a long run. After a cancel, any that still work are stuck in one step.
        with self._cancel.briefly_set() as was_cancelled:
            self._free.close()
            self._pool.shutdown(wait=not was_cancelled, cancel_futures=True)
