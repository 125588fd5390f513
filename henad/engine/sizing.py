"""Chooses how many CPU lanes a study gets, and how wide each is."""

from henad.engine.executor import Layout, Resources, Workload
from henad.engine.faults import Fault
from henad.engine.lane import JOBS_PER_THREAD, Lane


def cpu_layout(workload: Workload, resources: Resources) -> Layout:
    """Builds each of the workload's sizes once. A config that fails to build is left for its runs to record."""
    lane = Lane(workload.model, workload.build, ())
    run_bytes, jobs = 0, 1
    for values in workload.sizes:
        try:
            lane.build(values, 0, ())
        except Fault:
            continue
        run_bytes, jobs = max(run_bytes, lane.heap_bytes()), max(jobs, lane.parallel_jobs())

    # Whole runs side by side need no synchronisation, so threads go to lanes first.
    lanes = min(resources.concurrent or resources.workers, workload.runs)
    if resources.memory is not None and run_bytes:
        lanes = min(lanes, resources.memory // run_bytes)
    lanes = max(1, lanes)
    threads = max(1, min(resources.workers // lanes, jobs // JOBS_PER_THREAD))
    return Layout(cpu_lanes=lanes, threads_per_lane=threads, projected_bytes=lanes * run_bytes)
