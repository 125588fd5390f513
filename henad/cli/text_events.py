"""A study's events as text."""

import click
import numpy as np
from msgspec import UNSET

from henad.cli.output import say
from henad.cli.plan_text import plan_lines
from henad.cli.status import status
from henad.explore.events import BatchTold, Ended, Event, Planned, Progress, Warned, Written
from henad.plan.runs import Status
from henad.store.manifest import Results
from henad.text import counted, duration, number_text


def counts_text(results: Results) -> str:
    return f"{results.ok} ok, {results.non_finite} non-finite, {results.failed} failed"


def failure_text(event: Written, row: int) -> str:
    runs, outcomes = event.runs, event.outcomes
    run = f"run {runs.run_ids[row]} (config {runs.config_ids[row]}, rep {runs.reps[row]}, seed {runs.seeds[row]})"
    return f"{run}: {Status(outcomes.status[row]).text}: {outcomes.notes.get(row, '')}"


class TextEvents:
    def __init__(self) -> None:
        self._told: BatchTold | None = None

    def __call__(self, event: Event) -> None:
        match event:
            case Planned():
                click.echo("\n".join(plan_lines(event)), err=not event.dry_run)
            case Warned():
                say(f"warning: {event.message}")
            case Written():
                for row in np.flatnonzero(event.outcomes.status).tolist():
                    say(f"  {failure_text(event, row)}")
            case BatchTold():
                self._told = event
            case Progress():
                self._show(event)
            case Ended():
                self._end(event)

    def _show(self, progress: Progress) -> None:
        parts = [
            f"{progress.done}/{progress.total} runs",
            progress.skipped and f"{progress.skipped} skipped",
            f"{progress.failed} failed",
            f"{duration(progress.elapsed_s)} elapsed",
            progress.time_left,
            self._told and standing_text(self._told),
        ]
        status.show(", ".join(str(part) for part in parts if part))

    def _end(self, ended: Ended) -> None:
        results, skipped = ended.results, ended.skipped
        written = counted(results.rows - skipped, "run")
        if ended.end == "planned":
            say("dry run, nothing written")
        elif ended.end == "device_lost":
            say(f"GPU device lost after {written}, written to {ended.directory}")
        elif ended.end == "aborted":
            say(f"stopped after {written}, written to {ended.directory}. Add --resume to continue")
        else:
            counts = (
                f" and skipped {counted(skipped, 'run')}: {counts_text(results)} in total"
                if skipped
                else f": {counts_text(results)}"
            )
            say(f"wrote {written} to {ended.directory} in {duration(ended.elapsed_s)}{counts}")
        if self._told:
            say(standing_text(self._told))


def standing_text(told: BatchTold) -> str:
    standing = told.standing
    evaluations = f"{standing.evaluations}/{standing.max_evaluations} evaluations"
    if standing.filled_cells is not None:
        return f"{evaluations}, {counted(standing.filled_cells, 'cell')} filled"
    if standing.front_size is not UNSET:
        return f"{evaluations}, {counted(standing.front_size, 'candidate')} on the Pareto front"
    if posterior := standing.posterior:
        if posterior.tolerance is None:
            return f"{evaluations}, no generation past the prior"
        reached = f"tolerance {posterior.tolerance:.4g}, effective sample size {posterior.effective_size}"
        return f"{evaluations}, {counted(posterior.generations, 'generation')}, {reached}"
    if standing.best_objective is None:
        return f"{evaluations}, no candidate with a finite objective"
    score = f"{standing.watched_columns[0]} {number_text(standing.best_objective)}"
    replicates = counted(told.best_replicates or 0, "replicate")
    return f"{evaluations}, best candidate {standing.best_candidate_id}: {score}, over {replicates}"
