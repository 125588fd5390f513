"""Sizes a study by timing a random sample of its runs. Nothing is written."""

import dataclasses
import math
import resource
import sys
import threading
import time
from dataclasses import dataclass

import msgspec
import numpy as np

from henad.engine.executor import Cancel, Layout, Resources, Workload
from henad.engine.opening import GpuMaths, gpu_maths, open_executor
from henad.errors import HenadError
from henad.explore.workload import build_for, workload_of
from henad.loading.identity import model_digest
from henad.model.base import Model, schema_of
from henad.model.schema import Backend
from henad.plan.plan import Plan
from henad.plan.runs import FIRST_FAILED_STATUS, Outcomes, Runs, RunSource, Status
from henad.plan.spec import Spec
from henad.store.rows import format_rows
from henad.study.workflow.sizing import WORKER_MB, Size

_MOST_RUNS, _MOST_SERIES_ROWS = 2000, 1_000_000
_MOST_GPU_RULE_RUNS = 2**15  # a small run has one thread, and a card has about this many
_MEMORY_MARGIN = 1.5


@dataclass(frozen=True)
class Pilot:
    """What a pilot found.

    Attributes:
        cut_short: Runs that outlasted the pilot. They count as if they had gone on to their last tick.
        table_bytes: What the whole study's `runs.csv` and `series.csv` will take.
        start_seconds: What a job takes to compile, and to open its device.
    """

    size: Size
    runs: int
    cut_short: int
    failed: int
    table_bytes: int
    start_seconds: float
    gpu_maths: GpuMaths

    def lanes(self, spec: Spec, threads: int) -> int:
        """A search has only one batch of runs to share out at a time."""
        return min(threads, spec.search.batch_size * self.size.replicates) if spec.search else threads

    def seconds(self, spec: Spec, threads: int) -> float:
        """Of the whole study as one job."""
        return self.start_seconds + self.size.job_seconds(1, self.lanes(spec, threads))


def run_pilots(
    spec: Spec, model: type[Model], seconds: float, *, compares: bool, require_gpu: bool
) -> dict[Backend, Pilot | HenadError]:
    """First on the spec's device, which has to work. If it `compares`, a compiled rule then tries the other."""
    own = build_for(model, spec).device
    pilots: dict[Backend, Pilot | HenadError] = {own: run_pilot(spec, model, seconds, require_gpu=require_gpu)}
    if compares and model._backend_ == "cpu" and not model._holds_gil_:
        other: Backend = "cpu" if own == "gpu" else "gpu"
        moved = msgspec.structs.replace(spec, execution=msgspec.structs.replace(spec.execution, device=other))
        try:
            # A software adapter's time says nothing of a card's.
            pilots[other] = run_pilot(moved, model, seconds, require_gpu=True)
        except HenadError as error:
            pilots[other] = error
    return pilots


def run_pilot(spec: Spec, model: type[Model], seconds: float, *, require_gpu: bool = False) -> Pilot:
    """Steps runs on one thread, or on the GPU, for about `seconds`. Compiling is not counted."""
    plan, build = Plan(spec, schema_of(model), model_digest(model)), build_for(model, spec)
    gpu, is_rule_on_gpu = build.device == "gpu", build.device != model._backend_
    sample = _sample(plan, _MOST_GPU_RULE_RUNS if is_rule_on_gpu else _MOST_RUNS)
    resources = Resources(threads=1, gpu_memory=spec.execution.gpu_memory, require_gpu=require_gpu)
    if is_rule_on_gpu and spec.search:
        resources = dataclasses.replace(resources, concurrent=spec.search.batch_size * plan.replicates)
    workload = workload_of(model, build, plan, len(sample), resources)
    own_timeout = math.inf if spec.run.timeout_s is None else spec.run.timeout_s

    began = time.perf_counter()
    *_, first_seconds, layout = _timed(workload, resources, sample[:1], timeout=0.01, seconds=None)
    start_seconds = time.perf_counter() - began - first_seconds
    # A rule's runs end together on a GPU, and each is charged only its share of their time.
    timeout = min(own_timeout, seconds / 3 / (layout.gpu_tracks if is_rule_on_gpu else 1))
    runs, outcomes, elapsed, layout = _timed(workload, resources, sample, timeout=timeout, seconds=seconds)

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
    lane_mb = _peak_child_mb() if model._holds_gil_ else layout.projected_bytes / 1e6 + (WORKER_MB if gpu else 0)
    size = Size(
        plan.run_count,
        plan.replicates,
        run_seconds=float(elapsed * stretch / len(runs)),
        run_mb=_MEMORY_MARGIN * lane_mb,
        gpu=gpu,
    )
    counts = len(runs), int(cut_short.sum()), int(failed.sum())
    return Pilot(size, *counts, round(table_bytes), start_seconds, gpu_maths(model, build))


def _sample(plan: Plan, most: int) -> Runs:
    """Runs in random order. For a search, they are spread over its space."""
    rng = np.random.default_rng(0)
    count = min(plan.run_count, most, max(1, _MOST_SERIES_ROWS // max(plan.protocol.series_rows, 1)))
    if plan.search is None:
        return plan.runs(rng.choice(plan.run_count, count, replace=False))
    configs, ids = plan.base_configs(count), np.arange(count)
    for factor in plan.search.space:
        configs.column(factor.target)[:] = factor.decode(rng.random(count))
    return configs.runs(ids, ids, ids, plan.seeds(ids, ids))


def _timed(
    workload: Workload, resources: Resources, runs: Runs, *, timeout: float, seconds: float | None
) -> tuple[Runs, Outcomes, float, Layout]:
    """The runs that ended within `seconds`, their outcomes, the time that they took, and their layout."""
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
    if not batches:
        raise HenadError(f"no run of the pilot ended within {seconds:g} s; give it more --seconds")
    done, outcomes = zip(*batches, strict=True)
    return Runs.join(done), Outcomes.join(outcomes), ended - started, executor.layout


def _peak_child_mb() -> float:
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
