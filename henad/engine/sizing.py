"""Chooses how many CPU lanes a study gets, and how wide each is."""

import time
from collections.abc import Sequence

import numpy as np

from henad.engine.executor import Layout, Resources, Workload
from henad.engine.faults import Fault
from henad.engine.lane import Lane
from henad.engine.stepper import build_first
from henad.engine.team import JOBS_PER_THREAD
from henad.limits import granted_memory, resident_memory, usable_cpus, usable_memory
from henad.model.base import schema_of
from henad.plan.runs import Status
from henad.plan.series import MOST_HELD_CELLS

# The rest is for rows on their way to the tables, and for what a run holds only within a step.
_LANES_SHARE = 0.75
# About what a forked worker comes to hold of its own, without a run.
_WORKER_BYTES = 32 << 20
# More lanes than CPUs are no faster, so `--threads` gives that many only while they hold little.
_LITTLE_MEMORY = 256 << 20
_TRIAL_S = 5.0


def trial_seconds(workload: Workload) -> float:
    """How long `cpu_layout` waits for one `init`."""
    return min(workload.protocol.timeout_s or _TRIAL_S, _TRIAL_S)


class _TrialLane(Lane):
    """An `init` that takes long is cut short, and counts for what it holds by then."""

    def __init__(self, workload: Workload) -> None:
        super().__init__(workload.model, workload.build, (), compile=workload.compile)
        self._seconds = trial_seconds(workload)

    def build(self, values: Sequence[float], seed: int | None, action_ticks: Sequence[int]) -> None:
        self.allocate(np.array(values, np.float64))
        deadline = time.monotonic() + self._seconds
        self.is_overdue = lambda: time.monotonic() > deadline
        try:
            super().build(values, seed, action_ticks)
        except Fault as fault:
            if fault.status != Status.TIMED_OUT:
                raise


def memory_budget(resources: Resources, *, in_processes: bool = False) -> int:
    """The bytes that the live runs may hold together."""
    if resources.memory is not None:
        return resources.memory
    return max(0, int(_LANES_SHARE * ((granted_memory() if in_processes else usable_memory()) - resident_memory())))


def cpu_layout(workload: Workload, resources: Resources, *, in_processes: bool = False) -> Layout:
    """Builds each of the workload's sizes once. A config that fails to build is left for its runs to record."""
    budget = memory_budget(resources, in_processes=in_processes)
    lane = _TrialLane(workload)
    built = [size for values in workload.sizes if (size := _built_size(lane, values))]
    if workload.first_configs is not None and not (built and (workload.first_configs[0] == workload.sizes[0]).all()):
        build_first(lane.build, workload.first_configs)
        built.append((lane.heap_bytes(), lane.parallel_jobs()))
    run_bytes, jobs = max((size for size, _ in built), default=0), max((jobs for _, jobs in built), default=1)
    series_cells = workload.protocol.series_rows * (len(schema_of(workload.model).stat_columns) + 1)
    run_bytes += 8 * min(series_cells, MOST_HELD_CELLS)

    # Whole runs side by side need no synchronisation, so threads go to lanes first.
    lane_bytes = max(1, run_bytes + (_WORKER_BYTES if in_processes and resources.memory is None else 0))
    automatic = min(resources.workers, max(usable_cpus(), _LITTLE_MEMORY // max(1, run_bytes)))
    lanes = min(resources.concurrent or automatic, workload.runs, budget // lane_bytes)
    # Uncompiled rules take turns under the GIL, and would share a debugger and any global generator.
    lanes = max(1, lanes) if workload.build.jit else 1
    threads = max(1, min(resources.workers // lanes, jobs // JOBS_PER_THREAD))
    return Layout(cpu_lanes=lanes, threads_per_lane=threads, projected_bytes=lanes * run_bytes)


def _built_size(lane: Lane, values: np.ndarray) -> tuple[int, int] | None:
    """A run's bytes and jobs, or None if it cannot be built."""
    try:
        lane.build(values.tolist(), 0, ())
    except Fault:
        return None
    return lane.heap_bytes(), lane.parallel_jobs()
