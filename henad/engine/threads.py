"""The executor for compiled models: each lane is a thread."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from henad.engine.batches import BATCH_LIMIT_S, Dealer
from henad.engine.executor import Cancel, Executor, Resources, Workload
from henad.engine.runner import Runner
from henad.engine.sizing import cpu_layout
from henad.jit.ahead import compile_ahead
from henad.plan.runs import Outcomes, Runs, RunSource


class ThreadExecutor(Executor):
    def __init__(self, workload: Workload, resources: Resources, cancel: Cancel) -> None:
        compile_ahead(Runner(workload.model, workload.build, workload.protocol, 1).entries())
        self.layout = cpu_layout(workload, resources)
        self._workload, self._cancel = workload, cancel
        self._runners = threading.local()
        self._pool = ThreadPoolExecutor(self.layout.cpu_lanes, thread_name_prefix="lane")
        self._dealer = Dealer(lambda runs: self._pool.submit(self._compute, runs), self.layout.cpu_lanes, cancel)

    def _compute(self, runs: Runs) -> Outcomes:
        if not hasattr(self._runners, "runner"):
            work, threads = self._workload, self.layout.threads_per_lane
            self._runners.runner = Runner(work.model, work.build, work.protocol, threads, self._cancel.flag)
        outcomes: Outcomes = self._runners.runner.run(runs, BATCH_LIMIT_S)
        return outcomes

    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        return self._dealer.run(source)

    def close(self) -> None:
        # After an error, lanes may be deep in a long run. After a cancel, any that still work are stuck in one step.
        was_cancelled = self._cancel.flag[0]
        self._cancel.set()
        self._pool.shutdown(wait=not was_cancelled, cancel_futures=True)
        self._cancel.flag[0] = was_cancelled
