"""Single runs outside a study: the benchmark and the exports."""

import contextlib
import functools
import os
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from henad.durable import replacing
from henad.engine.changing import with_changes
from henad.engine.executor import Resources
from henad.engine.export import state_lines
from henad.engine.incidence import SampledIntervals
from henad.engine.opening import open_stepper
from henad.engine.stepper import Stepper
from henad.errors import HenadError
from henad.kernels.shared_generators import SharedGenerators, shared_generators
from henad.loading.input_files import files_read_by
from henad.model.base import Build, Model, checked_build, schema_of
from henad.model.data import DataFile
from henad.plan.changes import RunChanges
from henad.progress import task
from henad.store.exports import require_no_input, require_replaceable
from henad.text import csv_line

_ROWS_AT_ONCE = 1024
_EXPORT_STARTS = (b"tick,", b"# grid ", b"# points ")


@dataclass(frozen=True)
class Setup:
    """`actions` holds each scheduled action's id and tick."""

    model: type[Model]
    values: Sequence[float]
    actions: Sequence[tuple[str, int]]
    seed: int | None
    warmup: int
    steps: int
    build: Build
    resources: Resources
    changes: RunChanges | None = None

    @property
    def last_tick(self) -> int:
        return self.warmup + self.steps

    def open(self) -> Stepper:
        indices = [schema_of(self.model).action_index(id) for id, _ in self.actions]
        stepper = open_stepper(self.model, checked_build(self.model, self.build), indices, self.resources)
        return with_changes(stepper, schema_of(self.model), self.changes)

    def start(self, stepper: Stepper, rep: int = 0) -> None:
        seed = None if self.seed is None else (self.seed + rep) % 2**64
        if seed is not None and self._generators:
            self._generators.seed(seed)
        stepper.build(self.values, seed, [tick for _, tick in self.actions])

    @functools.cached_property
    def _generators(self) -> SharedGenerators | None:
        return shared_generators(self.model)


@dataclass(frozen=True)
class Rep:
    seed: int | None
    elapsed_s: float
    population: int
    final_population: int
    heap_bytes: int | None


def warm_up(setup: Setup, stepper: Stepper, steps: int) -> float:
    """Step a state that is then thrown away, with no actions. Returns the seconds taken."""
    stepper.build(setup.values, setup.seed, [2**64 - 1] * len(setup.actions))
    with _stepping(stepper, steps):
        return _timed_advance(stepper, steps)


def _stepping(stepper: Stepper, last_tick: int) -> contextlib.AbstractContextManager[None]:
    return task("stepping", last_tick, lambda: stepper.tick)


def _timed_advance(stepper: Stepper, target: int) -> float:
    started = time.perf_counter()
    stepper.advance(target)
    return time.perf_counter() - started


def timed_rep(setup: Setup, stepper: Stepper, rep: int) -> Rep:
    """Actions due from the end of the warm-up on are timed, but for those on the last tick."""
    setup.start(stepper, rep)
    with _stepping(stepper, setup.last_tick):
        stepper.advance(setup.warmup)
        population, heap_bytes = stepper.sample()[1], stepper.heap_bytes()
        elapsed_s = _timed_advance(stepper, setup.last_tick)
    stepper.fire_due()
    seed = None if setup.seed is None else (setup.seed + rep) % 2**64
    return Rep(seed, elapsed_s, population, stepper.sample()[1], heap_bytes)


def timing_summary(setup: Setup, reps: Sequence[Rep]) -> dict[str, float | None]:
    times = [rep.elapsed_s for rep in reps]
    mean = statistics.fmean(times)
    return {
        "min_s": min(times),
        "median_s": statistics.median(times),
        "max_s": max(times),
        "mean_s": mean,
        "std_dev_s": statistics.pstdev(times),
        "steps_per_sec": setup.steps / mean if mean else None,
        "updates_per_sec": setup.steps / mean * reps[-1].population if mean else None,
    }


def export(setup: Setup, state_path: Path | None, stats_path: Path | None, stats_every: int) -> int:
    """Write the last state, the stats or both from one run. Returns the number of stats rows."""
    if state_path and stats_path and state_path.resolve() == stats_path.resolve():
        raise HenadError("--export and --export-stats name the same file")
    schema = schema_of(setup.model)
    if stats_path and not schema.stat_columns:
        raise HenadError(f"--export-stats has nothing to write: {schema.id} has no stats")
    with _output(state_path) if state_path else contextlib.nullcontext() as state_file:
        with _output(stats_path) if stats_path else contextlib.nullcontext() as stats_file:
            with files_read_by(setup.model) as inputs:
                stepper = setup.open()
                setup.start(stepper)
                with _stepping(stepper, setup.last_tick):
                    rows = _write_stats(setup, stepper, stats_file, stats_every) if stats_file else 0
                    stepper.advance(setup.last_tick)
                stepper.fire_due()
            for path in filter(None, (state_path, stats_path)):
                require_no_input(path, inputs)
        if state_file:
            view = stepper.view()
            if view.grid is None and view.points is None:
                raise HenadError(
                    f"--export has nothing to write: {schema.id} has no grid and no agents. A plain model shows its"
                    " grid as a two-dimensional array `self.grid`"
                )
            state_file.writelines(line.encode() for line in state_lines(view))
    return rows


@contextlib.contextmanager
def _output(path: Path) -> Iterator[BinaryIO]:
    """Opened before the run, so that a bad path shows at once. A pipe or a device cannot be replaced."""
    is_descriptor = str(path.absolute()).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    is_stream = path.exists() and (is_descriptor or not path.is_file())
    if not is_stream:
        require_replaceable(path, _EXPORT_STARTS, DataFile.declared_paths)
    with path.open("ab") if is_stream else replacing(Path(os.path.realpath(path))) as file:
        yield file


def _write_stats(setup: Setup, stepper: Stepper, file: BinaryIO, every: int) -> int:
    from henad.store.csv_text import csv_lines

    file.write(csv_line(["tick", *schema_of(setup.model).stat_columns]).encode())
    count, intervals = -(-setup.last_tick // every) + 1, SampledIntervals(schema_of(setup.model))
    for first in range(0, count, _ROWS_AT_ONCE):
        ticks = [min(row * every, setup.last_tick) for row in range(first, min(first + _ROWS_AT_ONCE, count))]
        samples = []
        for tick in ticks:
            stepper.advance(tick)
            stepper.fire_due()
            samples.append(intervals.counts(tick, stepper.sample()[0]))
        file.write(csv_lines(np.array(ticks), np.array(samples)))
    return count
