"""The executor for a plain model under `--no-jit`. Its runs stay in this process, where a debugger reaches them."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from henad.engine.batches import BATCH_LIMIT_S, BatchScheduler
from henad.engine.executor import Cancel, Executor, Layout, Resources, Workload
from henad.engine.runner import Runner
from henad.engine.sizing import cpu_layout, memory_budget
from henad.errors import HenadError
from henad.kernels.model_files import load_again
from henad.kernels.shared_generators import OwnGenerators
from henad.kernels.shared_state import SharedState
from henad.loading.files import loaded_from
from henad.loading.identity import present_digest
from henad.model.base import Model
from henad.plan.runs import Outcomes, Runs, RunSource


class InProcessExecutor(Executor):
    """Where a worker process would be replaced, the model is loaded again. The caller's own is left as it is."""

    def __init__(self, workload: Workload, resources: Resources, cancel: Cancel) -> None:
        self._workload, self._cancel = workload, cancel
        copy = load_again(workload.model) if loaded_from(workload.model) else None
        # A script may have edited the model since it was loaded.
        self._can_load_again = copy is not None and present_digest(copy) == present_digest(workload.model)
        self._use(copy if copy and self._can_load_again else workload.model)
        self.layout = Layout(cpu_lanes=1, threads_per_lane=1)
        if self._can_load_again:  # sizing calls `init`, which may change variables too
            with OwnGenerators(self._shared.generators, 0):
                self.layout = cpu_layout(replace(workload, model=self._runner.lane.model), resources)
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="lane")
        self._scheduler = BatchScheduler(
            lambda runs, _: self._pool.submit(self._compute, runs), 1, cancel, memory_budget(resources)
        )

    def _use(self, model: type[Model]) -> None:
        self._shared = SharedState(model)
        self._runner = Runner(replace(self._workload, model=model), self._cancel.flag)

    def _compute(self, runs: Runs) -> Outcomes:
        deadline, done = time.monotonic() + BATCH_LIMIT_S, [self._outcome(runs[:1])]
        has_tables = bool(self._workload.protocol.tables)  # which may be large
        while len(done) < len(runs) and len(done[-1]) and not has_tables and time.monotonic() < deadline:
            done.append(self._outcome(runs[len(done) : len(done) + 1]))
        return Outcomes.join(done)

    def _outcome(self, run: Runs) -> Outcomes:
        if name := self._shared.changed_variable():
            if not self._can_load_again:
                raise HenadError(
                    f"a run changed '{name}', and under --no-jit the next would start from that. Keep a run's state"
                    " in self, or leave out --no-jit (jit=False)"
                )
            self._use(load_again(self._workload.model))
        with OwnGenerators(self._shared.generators, int(run.seeds[0])):
            return self._runner.run(run, BATCH_LIMIT_S)

    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        return self._scheduler.run(source)

    def close(self) -> None:
        with self._cancel.briefly_set() as was_cancelled:
            self._pool.shutdown(wait=not was_cancelled, cancel_futures=True)
