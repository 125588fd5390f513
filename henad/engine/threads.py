"""The executor for compiled models: each lane is a thread."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from henad.engine.batches import BATCH_LIMIT_S, Dealer
from henad.engine.budget import LanePool
from henad.engine.executor import Cancel, Executor, Resources, Workload
from henad.engine.runner import Runner
from henad.engine.sizing import cpu_layout, memory_budget
from henad.plan.runs import Outcomes, Runs, RunSource


class ThreadExecutor(Executor):
    def __init__(self, workload: Workload, resources: Resources, cancel: Cancel) -> None:
        self.layout = cpu_layout(workload, resources)
        lanes, budget = self.layout.cpu_lanes, memory_budget(resources)
        runners = [Runner(workload, cancel.flag) for _ in range(lanes)]
        self._cancel, self._workers = cancel, resources.workers
        self._runners = LanePool(runners, budget, self.layout.projected_bytes)
        self._pool = ThreadPoolExecutor(lanes, thread_name_prefix="lane")
        self._dealer = Dealer(lambda runs: self._pool.submit(self._compute, runs), lanes, cancel, budget)

    def _compute(self, runs: Runs) -> Outcomes:
        with self._runners.borrow() as (runner, lanes):
            # The threads of lanes that have no room help those that do.
            threads = self.layout.threads_per_lane if lanes == self.layout.cpu_lanes else max(1, self._workers // lanes)
            outcomes = runner.run(runs, BATCH_LIMIT_S, threads, is_alone=lanes == 1)
            if runner.starved:
                self._runners.starved(runner)
            return outcomes

    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        return self._dealer.run(source)

    def close(self) -> None:
        # After an error, lanes may be deep in a long run. After a cancel, any that still work are stuck in one step.
        was_cancelled = self._cancel.flag[0]
        self._cancel.set()
        self._runners.close()
        self._pool.shutdown(wait=not was_cancelled, cancel_futures=True)
        self._cancel.flag[0] = was_cancelled
