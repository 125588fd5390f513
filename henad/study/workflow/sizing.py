"""How to cut a study into jobs, and what to ask for each. `henad estimate` measures what is guessed here."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from henad.model.base import Model
    from henad.plan.plan import Plan
    from henad.plan.spec import Spec

THREADS, JOB_MINUTES, MOST_SHARDS = 4, 20, 200

# Generous figures for a slow rule: the seconds of one tick, and the bytes, of each cell and each agent.
_CELL_SECONDS, _CELL_BYTES = 1e-8, 16
_AGENT_SECONDS, _AGENT_BYTES = 3e-7, 400
_LEAST_TICK_SECONDS, _PYTHON_TICK_SECONDS, _GPU_SPEED_UP = 1e-5, 2e-3, 30
_PROCESS_MB, WORKER_MB = 1000, 400
# A job may have to compile, and may land on a slower node.
_START_MINUTES, _TIME_MARGIN = 10, 3
_LEAST_GUESSED_MINUTES, _MOST_GUESSED_MINUTES = 30, 12 * 60


@dataclass(frozen=True)
class Size:
    """`run_seconds` and `run_mb` are for one run on one thread, or on the GPU.

    Attributes:
        shares_starts: Whether the runs of one seed compute their common start once, if they are in one shard.
    """

    runs: int
    replicates: int
    run_seconds: float
    run_mb: float
    gpu: bool
    shares_starts: bool = False
    round_runs: int | None = None

    @property
    def threads(self) -> int:
        """A GPU job needs one thread to drive the card, and one to write."""
        return 2 if self.gpu else THREADS

    def of_round(self) -> Size:
        """What one set of shards computes."""
        return dataclasses.replace(self, runs=self.round_runs or self.runs)

    def lanes(self, threads: int) -> int:
        return 1 if self.gpu else threads

    def shards(self, threads: int, minutes: float = JOB_MINUTES) -> int:
        lanes = self.lanes(threads)
        wanted = math.ceil(self.runs * self.run_seconds / lanes / 60 / minutes)
        most = max(1, min(MOST_SHARDS, self.runs // lanes))
        return self._suitable(max(1, min(wanted, most)), most)

    def _suitable(self, shards: int, most: int) -> int:
        if self.shares_starts:
            return keeping_seeds_together(shards, self.replicates, most)
        return coprime(shards, self.replicates, self.runs)

    def advice(self, shards: int) -> str | None:
        """On a count that the user gave, if another would serve better."""
        better = self._suitable(shards, max(shards, min(MOST_SHARDS, self.runs // self.lanes(self.threads))))
        if better == shards or (self.shares_starts and self.replicates % better):
            return None
        if self.shares_starts:
            return (
                f"{shards} shards split the runs of a seed, which then repeat their common start."
                f" {better} would keep them together"
            )
        return (
            f"{shards} shards share a factor with {self.replicates} replicates, so added replicates"
            f" may bunch in a few jobs. {better} would spread them"
        )

    def job_seconds(self, shards: int, threads: int) -> float:
        return math.ceil(self.runs / shards / self.lanes(threads)) * self.run_seconds

    def runtime(self, shards: int, threads: int) -> int:
        """The minutes to ask for."""
        return _START_MINUTES + math.ceil(_TIME_MARGIN * self.job_seconds(shards, threads) / 60)

    def guessed_runtime(self, shards: int, threads: int) -> int:
        """A guess can be far off either way, and no partition would take a job of weeks."""
        return min(max(self.runtime(shards, threads), _LEAST_GUESSED_MINUTES), _MOST_GUESSED_MINUTES)

    def mem_mb(self, threads: int) -> int:
        return 100 * math.ceil((_PROCESS_MB + self.lanes(threads) * self.run_mb) / 100)


def round_runs(plan: Plan, runs: int) -> int | None:
    """Those of a search's batch, or of a precision's first round, in a study of at most `runs`."""
    if plan.search:
        return min(runs, plan.search.settings.batch_size * plan.replicates)
    return runs // plan.replicates * plan.spec.run.replicates if plan.spec.run.precision else None


def size_of(model: type[Model], runs: int, replicates: int, ticks: int, sizes: dict[str, float], *, gpu: bool) -> Size:
    """A guess from `sizes`, the largest value of each of the model's size parameters."""
    sides = [value for id, value in sizes.items() if id.endswith(("width", "height"))]
    cells = math.prod(sides) if sides else 0
    agents = sum(sizes.values()) - sum(sides)
    tick_seconds = (cells * _CELL_SECONDS + agents * _AGENT_SECONDS) / (_GPU_SPEED_UP if gpu else 1)
    tick_seconds = max(tick_seconds, _PYTHON_TICK_SECONDS if model._holds_gil_ else _LEAST_TICK_SECONDS)
    run_mb = (cells * _CELL_BYTES + agents * _AGENT_BYTES) / 1e6 + (WORKER_MB if model._holds_gil_ or gpu else 0)
    return Size(runs, replicates, max(ticks, 1) * tick_seconds, run_mb, gpu)


def shares_starts(model: type[Model], spec: Spec, varied: Iterable[str], *, gpu: bool) -> bool:
    """For a canonical spec, whose blocks vary these columns. Only compiled code on a CPU can be copied mid-run."""
    if gpu or model._holds_gil_ or spec.search or spec.seeds.scheme != "common":
        return False
    own = (name for scenario in spec.scenario for name in (*scenario.set, *scenario.without))
    return any(name.startswith(("action.", "change.")) for name in (*varied, *own))


def keeping_seeds_together(shards: int, replicates: int, most: int) -> int:
    """A count from two thirds to twice `shards` that spreads a seed's runs over the fewest jobs.

    They are `replicates` apart, so a count that divides that has them all in one.
    """
    near = range(math.ceil(shards / 1.5), min(2 * shards, most) + 1)
    counts = [count for count in near if count == 1 or math.gcd(count, replicates) > 1]
    return min(
        counts,
        key=lambda count: (count // math.gcd(count, replicates), abs(math.log(count / shards))),
        default=shards,
    )


def coprime(shards: int, replicates: int, runs: int) -> int:
    """The next count that shares no factor with `replicates`. With such a count, added replicates reach every shard."""
    counts = itertools.chain(range(shards, runs + 1), range(min(shards, runs), 0, -1))
    return next(count for count in counts if math.gcd(count, replicates) == 1)
