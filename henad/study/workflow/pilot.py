"""Sizes a study by timing a random sample of its runs. Nothing is written."""

import dataclasses
import math
import resource
import sys
import threading
import time
from dataclasses import dataclass

import numpy as np

from henad.engine.executor import Cancel, Resources, Workload
from henad.engine.opening import open_executor
from henad.errors import HenadError
from henad.explore.workload import workload_of
from henad.loading.identity import model_digest
from henad.model.base import Build, Model, checked_build, schema_of
from henad.plan.plan import Plan
from henad.plan.runs import FIRST_FAILED_STATUS, Outcomes, Runs, RunSource, Status
from henad.plan.spec import Spec
from henad.store.rows import format_rows
from henad.study.workflow.sizing import WORKER_MB, Size

_MOST_RUNS, _MOST_SERIES_ROWS = 2000, 1_000_000
_MEMORY_MARGIN = 1.5


@dataclass(frozen=True)
class Pilot:
    """What a pilot found.

    Attributes:
        cut_short: Runs that outlasted the pilot. They count as if they had gone on to their last tick.
        table_bytes: What the whole study's `runs.csv` and `series.csv` will take.
    """

    size: Size
    runs: int
    cut_short: int
    failed: int
    table_bytes: int


def run_pilot(spec: Spec, model: type[Model], seconds: float, *, require_gpu: bool = False) -> Pilot:
    """Steps runs on one thread, or on the GPU, for about `seconds`. Compiling is not counted."""
    plan, gpu = Plan(spec, schema_of(model), model_digest(model)), model._backend_ == "gpu"
    sample = _sample(plan)
    resources = Resources(threads=1, gpu_memory=spec.execution.gpu_memory, require_gpu=require_gpu)
    workload = workload_of(model, checked_build(model, Build(spec.seeds.streams)), plan, len(sample), resources)
    own_timeout = math.inf if spec.run.timeout_s is None else spec.run.timeout_s
    timeout = min(own_timeout, seconds / 3)

    _timed(workload, resources, sample[:1], timeout=0.01, seconds=None)
    runs, outcomes, elapsed, lane_bytes = _timed(workload, resources, sample, timeout=timeout, seconds=seconds)

    cut_short = (outcomes.status == Status.TIMED_OUT) & (timeout < own_timeout)
    shares = np.maximum(outcomes.ticks / max(plan.protocol.last_tick, 1), timeout / (own_timeout or 1))
    shares = np.where(cut_short, shares, 1.0)
    failed = (outcomes.status >= FIRST_FAILED_STATUS) & (outcomes.status != Status.TIMED_OUT)
    if failed.all():
        raise HenadError(f"every run of the pilot failed, the first with: {outcomes.notes.get(0, 'no message')}")
    if not shares.all():
        raise HenadError(f"a run took more than {timeout:.3g} s to reach its first tick; give the pilot more --seconds")
    # What a run that was cut short would have taken, as a multiple of what it did.
    weights = np.maximum(outcomes.build_ms + outcomes.wall_ms, 1e-6)
    stretch = (weights + outcomes.wall_ms * (1 / shares - 1)).sum() / weights.sum()
    rows = format_rows(plan, runs, outcomes)
    series_growth = (outcomes.series_rows / shares).sum() / max(outcomes.series_rows.sum(), 1)
    table_bytes = (len(rows.runs) + sum(map(len, rows.series)) * series_growth) / len(runs) * plan.run_count

    # A model in plain Python runs in a process of its own, which has ended. A GPU's driver has not, so it is guessed.
    lane_mb = _peak_child_mb() if model._holds_gil_ else lane_bytes / 1e6 + (WORKER_MB if gpu else 0)
    size = Size(
        plan.run_count,
        plan.replicates,
        run_seconds=float(elapsed * stretch / len(runs)),
        run_mb=_MEMORY_MARGIN * lane_mb,
        gpu=gpu,
    )
    return Pilot(size, len(runs), int(cut_short.sum()), int(failed.sum()), round(table_bytes))


def _sample(plan: Plan) -> Runs:
    """Runs in random order. For a search, they are spread over its space."""
    rng = np.random.default_rng(0)
    count = min(plan.run_count, _MOST_RUNS, max(1, _MOST_SERIES_ROWS // max(plan.protocol.series_rows, 1)))
    if plan.search is None:
        return plan.runs(rng.choice(plan.run_count, count, replace=False))
    configs, ids = plan.base_configs(count), np.arange(count)
    for factor in plan.search.space:
        configs.column(factor.target)[:] = factor.decode(rng.random(count))
    return Runs(ids, ids, configs.blocks, ids, plan.seeds(ids, ids), configs.values, configs.action_ticks)


def _timed(
    workload: Workload, resources: Resources, runs: Runs, *, timeout: float, seconds: float | None
) -> tuple[Runs, Outcomes, float, int]:
    """The runs that ended within `seconds`, their outcomes, the time that they took, and a lane's bytes."""
    workload = dataclasses.replace(workload, protocol=dataclasses.replace(workload.protocol, timeout_s=timeout))
    cancel, batches = Cancel(), []
    with open_executor(workload, resources, cancel) as executor:
        alarm = threading.Timer(seconds or threading.TIMEOUT_MAX, cancel.set)
        started = ended = time.perf_counter()
        alarm.start()
        try:
            for batch in filter(None, executor.run(RunSource.of(runs))):
                batches.append(batch)
                ended = time.perf_counter()
        finally:
            alarm.cancel()
        lane_bytes = executor.layout.projected_bytes
    if not batches:
        raise HenadError(f"no run of the pilot ended within {seconds:g} s; give it more --seconds")
    done, outcomes = zip(*batches, strict=True)
    return Runs.join(done), Outcomes.join(outcomes), ended - started, lane_bytes


def _peak_child_mb() -> float:
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
