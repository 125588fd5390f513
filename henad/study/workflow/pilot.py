"""Sizes a study by timing a random sample of its runs. Nothing is written."""

import dataclasses
import math
import resource
import sys
import time
from dataclasses import dataclass

import msgspec
import numpy as np

from henad.engine.executor import Resources
from henad.engine.opening import GpuMaths, gpu_maths
from henad.errors import HenadError, SoftwareAdapter
from henad.explore.projection import projected_tables
from henad.explore.trial_runs import sample_runs, timed_runs
from henad.explore.workload import build_for, workload_of
from henad.loading.identity import model_digest
from henad.model.base import Model, schema_of
from henad.model.schema import Backend
from henad.plan.plan import Plan
from henad.plan.runs import FIRST_FAILED_STATUS, Status
from henad.plan.spec import Spec
from henad.store.rows import format_rows
from henad.study.workflow.sizing import WORKER_MB, Size, round_runs, shares_starts

_MOST_RUNS = 2000
_MOST_GPU_RULE_RUNS = 2**15  # a small run has one thread, and a card has about this many
_MEMORY_MARGIN = 1.5


@dataclass(frozen=True)
class Pilot:
    """What a pilot found.

    Attributes:
        cut_short: Runs that outlasted the pilot. They count as if they had gone on to their last tick.
        table_bytes: What the whole study's runs, series, logs and agents will take.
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
            pilots[other] = run_pilot(moved, model, seconds, require_gpu=True)
        except SoftwareAdapter:
            pilots[other] = SoftwareAdapter(
                "this machine has only a software adapter, which says nothing of a card's speed"
            )
        except HenadError as error:
            pilots[other] = error
    return pilots


def run_pilot(spec: Spec, model: type[Model], seconds: float, *, require_gpu: bool = False) -> Pilot:
    """Steps runs on one thread, or on the GPU, for about `seconds`. Compiling is not counted."""
    plan, build = Plan(spec, schema_of(model), model_digest(model)), build_for(model, spec)
    gpu, is_rule_on_gpu = build.device == "gpu", build.device != model._backend_
    sample = sample_runs(plan, _MOST_GPU_RULE_RUNS if is_rule_on_gpu else _MOST_RUNS)
    resources = Resources(threads=1, gpu_memory=spec.execution.gpu_memory, require_gpu=require_gpu)
    if is_rule_on_gpu and spec.search:
        resources = dataclasses.replace(resources, concurrent=spec.search.batch_size * plan.replicates)
    workload = workload_of(model, build, plan, len(sample), resources)
    own_timeout = math.inf if spec.run.timeout_s is None else spec.run.timeout_s

    began = time.perf_counter()
    *_, first_seconds, layout = timed_runs(workload, resources, sample[:1], timeout=0.01, seconds=None)
    start_seconds = time.perf_counter() - began - first_seconds
    # A rule's runs end together on a GPU, and each is charged only its share of their time.
    timeout = min(own_timeout, seconds / 3 / (layout.gpu_tracks if is_rule_on_gpu else 1))
    runs, outcomes, elapsed, layout = timed_runs(workload, resources, sample, timeout=timeout, seconds=seconds)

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
    table_bytes += sum(table.bytes for table in projected_tables(plan.protocol, outcomes, plan.run_count, shares))

    # A model in plain Python runs in a process of its own, which has ended. A GPU's driver has not, so it is guessed.
    lane_mb = _peak_child_mb() if model._holds_gil_ else layout.projected_bytes / 1e6 + (WORKER_MB if gpu else 0)
    varied = (target.column for design in plan.designs for target in design.targets)
    size = Size(
        plan.run_count,
        plan.replicates,
        run_seconds=float(elapsed * stretch / len(runs)),
        run_mb=_MEMORY_MARGIN * lane_mb,
        gpu=gpu,
        round_runs=round_runs(plan, plan.run_count),
        shares_starts=shares_starts(model, plan.spec, varied, gpu=gpu),
    )
    counts = len(runs), int(cut_short.sum()), int(failed.sum())
    return Pilot(size, *counts, round(table_bytes), start_seconds, gpu_maths(model, build))


def _peak_child_mb() -> float:
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
