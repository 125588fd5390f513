"""What a study tells its caller as it goes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from henad.engine.executor import GpuUse, Layout
from henad.engine.opening import GpuMaths
from henad.explore.projection import ProjectedTable
from henad.model.schema import Backend
from henad.plan.plan import Plan, Shard
from henad.plan.runs import Outcomes, Runs
from henad.store.builds import BuildChange
from henad.store.manifest import Results, SearchRecord
from henad.store.reuse import Offer


@dataclass(frozen=True)
class Planned:
    """First, before anything is written. `skipped` counts the runs kept or reused, and `pending` those to compute.

    `checks` tells of the stored runs that were computed again, and why. `gpu_use` says what runs where, if a
    compiled rule has runs to compute on a GPU. Without `gpu_maths`, its numbers are the CPU's. A dry run has
    `projected` sizes for the logs and agents of the pending runs.
    """

    plan: Plan
    shard: Shard
    resume: bool
    dry_run: bool
    skipped: int
    pending: int
    layout: Layout
    offers: list[Offer]
    checks: list[str]
    device: Backend
    gpu_use: GpuUse | None
    gpu_maths: GpuMaths
    projected: list[ProjectedTable]

    @property
    def series_rows(self) -> int:
        return self.pending * self.plan.protocol.series_rows


@dataclass(frozen=True)
class Warned:
    kind: Literal[
        "plan",
        "build_changed",
        "missing_runs",
        "series_rows",
        "recorded_size",
        "damaged_runs",
        "posterior",
        "precision",
    ]
    message: str
    build_change: BuildChange | None = None


@dataclass(frozen=True)
class Written:
    """Runs that were computed and are now in the tables."""

    runs: Runs
    outcomes: Outcomes


@dataclass(frozen=True)
class Progress:
    """About once a second. `total` counts the runs that this process has to compute."""

    done: int
    total: int
    skipped: int
    failed: int
    elapsed_s: float

    @property
    def remaining_s(self) -> float | None:
        return self.elapsed_s * (self.total - self.done) / self.done if self.done else None


@dataclass(frozen=True)
class BatchTold:
    """A search has been told the results of a batch."""

    standing: SearchRecord
    runs: int
    best_replicates: int | None
    generation_count: int | None


@dataclass(frozen=True)
class Ended:
    """Last. `results` counts every row of `runs.csv`, the `skipped` ones included."""

    end: Literal["planned", "complete", "aborted", "device_lost"]
    results: Results
    skipped: int
    elapsed_s: float
    directory: Path | None
    standing: SearchRecord | None = None

    @property
    def all_ok(self) -> bool:
        return self.results.ok == self.results.rows


Event = Planned | Warned | Written | Progress | BatchTold | Ended
Listener = Callable[[Event], None]
