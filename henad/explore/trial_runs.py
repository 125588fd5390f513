"""Computes a few of a study's runs, to size it by. Nothing is written."""

import dataclasses
import math
import threading
import time

import numpy as np

from henad.engine.executor import Cancel, Layout, Resources, Workload
from henad.engine.opening import open_executor
from henad.errors import HenadError
from henad.plan.plan import Plan
from henad.plan.runs import Outcomes, Runs, RunSource
from henad.plan.series import MOST_HELD_CELLS

_MOST_SERIES_ROWS = 1_000_000


def sample_runs(plan: Plan, most: int) -> Runs:
    """Runs in random order. For a search, they are spread over its space."""
    rng = np.random.default_rng(0)
    count = min(plan.run_count, most, max(1, _MOST_SERIES_ROWS // max(plan.protocol.series_rows, 1)))
    if plan.search is None:
        return plan.runs(rng.choice(plan.run_count, count, replace=False))
    configs, ids = plan.base_configs(count), np.arange(count)
    for factor in plan.search.space:
        configs.column(factor.target)[:] = factor.decode(rng.random(count))
    return configs.runs(ids, ids, ids, plan.seeds(ids, ids))


def timed_runs(
    workload: Workload,
    resources: Resources,
    runs: Runs,
    *,
    timeout: float,
    seconds: float | None,
    enough: float = math.inf,
) -> tuple[Runs, Outcomes, float, Layout]:
    """The runs that ended within `seconds`, their outcomes, the time that they took, and their layout.

    No more are awaited after `enough` seconds. Of their logs and agents, only the first rows are kept.
    """
    workload = dataclasses.replace(workload, protocol=dataclasses.replace(workload.protocol, timeout_s=timeout))
    cancel, batches, room = Cancel(), [], MOST_HELD_CELLS
    with open_executor(workload, resources, cancel) as executor:
        alarm = threading.Timer(seconds or threading.TIMEOUT_MAX, cancel.set)
        started = ended = time.perf_counter()
        alarm.start()
        try:
            for some, results in filter(None, executor.run(RunSource.of(runs))):
                batches.append((some, dataclasses.replace(results, records=results.records.thinned(room))))
                room -= batches[-1][1].records.cells
                if (ended := time.perf_counter()) - started > enough:
                    break
        finally:
            alarm.cancel()
    if not batches:
        raise HenadError(f"no run of the pilot ended within {seconds:g} s; give it more --seconds")
    done, outcomes = zip(*batches, strict=True)
    return Runs.join(done), Outcomes.join(outcomes), ended - started, executor.layout
