"""How to cut a study into jobs, and what to ask for each. `henad estimate` measures what is guessed here."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from henad.model.base import Model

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
    """`run_seconds` and `run_mb` are for one run on one thread, or on the GPU."""

    runs: int
    replicates: int
    run_seconds: float
    run_mb: float
    gpu: bool

    @property
    def threads(self) -> int:
        """A GPU job needs one thread to drive the card, and one to write."""
        return 2 if self.gpu else THREADS

    def lanes(self, threads: int) -> int:
        return 1 if self.gpu else threads

    def shards(self, threads: int, minutes: float = JOB_MINUTES) -> int:
        lanes = self.lanes(threads)
        wanted = math.ceil(self.runs * self.run_seconds / lanes / 60 / minutes)
        return coprime(max(1, min(wanted, MOST_SHARDS, self.runs // lanes)), self.replicates, self.runs)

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


def size_of(model: type[Model], runs: int, replicates: int, ticks: int, sizes: dict[str, float], *, gpu: bool) -> Size:
    """A guess from `sizes`, the largest value of each of the model's size parameters."""
    sides = [value for id, value in sizes.items() if id.endswith(("width", "height"))]
    cells = math.prod(sides) if sides else 0
    agents = sum(sizes.values()) - sum(sides)
    tick_seconds = (cells * _CELL_SECONDS + agents * _AGENT_SECONDS) / (_GPU_SPEED_UP if gpu else 1)
    tick_seconds = max(tick_seconds, _PYTHON_TICK_SECONDS if model._holds_gil_ else _LEAST_TICK_SECONDS)
    run_mb = (cells * _CELL_BYTES + agents * _AGENT_BYTES) / 1e6 + (WORKER_MB if model._holds_gil_ or gpu else 0)
    return Size(runs, replicates, max(ticks, 1) * tick_seconds, run_mb, gpu)


def coprime(shards: int, replicates: int, runs: int) -> int:
    """The next count that shares no factor with `replicates`. With such a count, added replicates reach every shard."""
    counts = itertools.chain(range(shards, runs + 1), range(min(shards, runs), 0, -1))
    return next(count for count in counts if math.gcd(count, replicates) == 1)
