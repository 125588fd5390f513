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
from henad.text import duration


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
        "model_not_stored",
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
    """About once a second. `total` counts the runs that this process has to compute, unless it `may_end_early`."""

    done: int
    total: int
    skipped: int
    failed: int
    elapsed_s: float
    may_end_early: bool = False

    @property
    def remaining_s(self) -> float | None:
        return self.elapsed_s * (self.total - self.done) / self.done if self.done else None

    @property
    def time_left(self) -> str:
        """Empty if nothing is known. ABC ends when its posterior is good enough, which no run so far foretells."""
        is_mostly_start_up = self.elapsed_s < 5 and self.total > 100 * self.done
        if not self.remaining_s or is_mostly_start_up:
            return ""
        return f"{'at most' if self.may_end_early else 'about'} {duration(self.remaining_s)} left"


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

    def _repr_html_(self) -> str:
        from henad import cell_html

        if self.end == "planned":
            return cell_html.card("Planned", "and no problem found. Nothing has run.")
        counts, search = self.results, self.standing
        facts = {"Runs": counts.rows, "Ok": counts.ok, "Not finite": counts.non_finite, "Failed": counts.failed}
        facts |= {"Already there": self.skipped} if self.skipped else {}
        found = {"Best score": search.best_objective, "Filled cells": search.filled_cells} if search else {}
        shown = {name: value for name, value in {**facts, **found}.items() if value is not None}
        table = cell_html.table(list(shown), [list(shown.values())], f"henad.load({str(self.directory)!r}) opens them.")
        return cell_html.card(self.end.replace("_", " ").capitalize(), f"after {duration(self.elapsed_s)}", table)


Event = Planned | Warned | Written | Progress | BatchTold | Ended
Listener = Callable[[Event], None]
