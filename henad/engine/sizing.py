"""Chooses how many CPU lanes a study gets, and how wide each is."""

import numpy as np

from henad.engine.executor import Layout, Resources, Workload
from henad.engine.faults import Fault
from henad.engine.lane import JOBS_PER_THREAD, Lane
from henad.engine.stepper import build_first


def cpu_layout(workload: Workload, resources: Resources) -> Layout:
    """Builds each of the workload's sizes once. A config that fails to build is left for its runs to record."""
    lane = Lane(workload.model, workload.build, ())
    built = [size for values in workload.sizes if (size := _built_size(lane, values))]
    if workload.first_configs is not None and not (built and (workload.first_configs[0] == workload.sizes[0]).all()):
        build_first(lane, workload.first_configs)
        built.append((lane.heap_bytes(), lane.parallel_jobs()))
    run_bytes, jobs = max((size for size, _ in built), default=0), max((jobs for _, jobs in built), default=1)

    # Whole runs side by side need no synchronisation, so threads go to lanes first.
    lanes = min(resources.concurrent or resources.workers, workload.runs)
    if resources.memory is not None and run_bytes:
        lanes = min(lanes, resources.memory // run_bytes)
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
