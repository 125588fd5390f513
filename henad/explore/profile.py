"""Runs a model as a study would, and finds out where its time goes."""

import dataclasses
import time
from dataclasses import dataclass

import numpy as np

from henad.compiler.exports import compiled
from henad.compiler.strategies import Decision
from henad.engine import loop, team
from henad.engine.executor import Resources, Workload
from henad.engine.profilers import Weights, profiled
from henad.engine.runner import Runner
from henad.engine.sizing import cpu_layout
from henad.errors import HenadError
from henad.model.base import Build, Model, checked_build, schema_of
from henad.plan.plan import Plan
from henad.plan.runs import FIRST_FAILED_STATUS, Status
from henad.plan.spec import Spec
from henad.progress import task

_MOST_RUNS_AT_ONCE = 4096


@dataclass(frozen=True)
class Profile:
    """What the runs of one config spent their time on.

    Attributes:
        runs: Those that reached their end. If none did, `ticks` says how far the first came.
        decisions: None for a model that runs in Python.
    """

    weights: Weights
    runs: int
    ticks: int
    seconds: float
    threads: int
    decisions: list[Decision] | None


def profile(spec: Spec, model: type[Model], build: Build, threads: int, seconds: float) -> Profile:
    """Begins run after run for `seconds`. One that alone takes longer is stopped."""
    if model._backend_ != "cpu":
        advice = f"; profile its CPU twin '{model._cpu_twin_}'" if model._cpu_twin_ else ""
        raise HenadError(f"'{model.id}' runs on a GPU, which does not tell the line that it is at{advice}")
    if build.device == "gpu":
        raise HenadError(
            "a GPU does not tell the line that it is at, so profile the rule on the CPU."
            " `henad-cli --device gpu` times it on a GPU, and says which loops it spreads over threads"
        )
    plan = Plan(spec, schema_of(model), None)
    build = dataclasses.replace(checked_build(model, build), is_profiled=True)
    protocol = dataclasses.replace(plan.protocol, series_every=0, timeout_s=seconds)
    first = plan.runs(np.arange(1))
    workload = Workload(model, build, protocol, 1, first.values)
    runner, threads = Runner(workload), cpu_layout(workload, Resources(threads)).threads_per_lane
    kernel = runner.lane.allocate(first.values[0])
    for function in (loop.run_batch, team.serve):
        compiled(function)

    runs = ticks = 0
    began = time.perf_counter()
    with task("profiling"), profiled(runner.lane) as weights:
        while (left := began + seconds - time.perf_counter()) > 0 or not runs:
            batch = plan.runs(np.arange(runs, runs + min(max(1, runs), _MOST_RUNS_AT_ONCE)) % plan.run_count)
            outcomes = runner.run(batch, max(0, left), threads)
            is_cut_short = outcomes.status == Status.TIMED_OUT
            for row in np.flatnonzero((outcomes.status >= FIRST_FAILED_STATUS) & ~is_cut_short).tolist():
                raise HenadError(f"the run with the seed {batch.seeds[row]} failed: {outcomes.notes[row]}")
            runs, ticks = runs + int((~is_cut_short).sum()), ticks + int(outcomes.ticks.sum())
            if is_cut_short.any():
                break
        elapsed = time.perf_counter() - began
    decisions = list(dict.fromkeys(kernel.program.decisions)) if kernel.compiled else None  # type: ignore[attr-defined]
    return Profile(weights, runs, ticks, elapsed, threads, decisions)
