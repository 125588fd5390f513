"""A study's events as JSON lines."""

import dataclasses
import sys
from typing import Any

import click
import msgspec

from henad.cli.device_text import gpu_fields
from henad.cli.output import json_line, say
from henad.cli.plan_text import axis_texts, factor_text, offer_text
from henad.explore.events import BatchTold, Ended, Event, Planned, Progress, Warned, Written
from henad.plan.runs import Status, StopReason
from henad.plan.search import SearchPlan
from henad.store.manifest import SearchRecord
from henad.text import printable

_RUN_LINE = (
    '{{"config_id":{},"kind":"explore_run","rep":{},"run_id":{},"seed":{},'
    '"status":"{}","stop_reason":"{}","ticks":{},"wall_ms":{!r}}}\n'
)


class JsonEvents:
    def __init__(self) -> None:
        self._stdout = sys.stdout

    def _emit(self, kind: str, **fields: Any) -> None:
        click.echo(json_line(kind, **fields), self._stdout)

    def __call__(self, event: Event) -> None:
        match event:
            case Planned():
                self._emit("explore_plan", **_plan_fields(event))
                for offer in event.offers:
                    say(f"reuse: {offer_text(offer)}")
                for check in event.checks:
                    say(f"check: {check}")
            case Warned():
                say(f"warning: {event.message}")
                change = msgspec.to_builtins(event.build_change) if event.build_change else {}
                self._emit("explore_warning", warning=event.kind, message=event.message, **change)
            case Written():
                click.echo(_run_lines(event), self._stdout, nl=False)
            case Progress():
                self._emit("explore_progress", **dataclasses.asdict(event), remaining_s=event.remaining_s)
            case BatchTold():
                extras = {"best_replicates": event.best_replicates, "generation_count": event.generation_count}
                fields = {key: value for key, value in extras.items() if value is not None}
                batch = event.standing.batch_count - 1
                self._emit("explore_search_batch", batch=batch, runs=event.runs, **_standing(event.standing), **fields)
            case Ended():
                counts = {**msgspec.structs.asdict(event.results), "skipped": event.skipped}
                standing = _standing(event.standing) if event.standing else {}
                directory = event.directory and printable(event.directory)
                self._emit(
                    "explore_end", end=event.end, elapsed_s=event.elapsed_s, output_dir=directory, **counts, **standing
                )


def _plan_fields(planned: Planned) -> dict[str, Any]:
    plan = planned.plan
    blocks = [{"design": design.name, "configs": design.count, "design_seed": design.seed} for design in plan.designs]
    return {
        "model": plan.schema.id,
        "backend": planned.device,
        **({"gpu": gpu_fields(planned.gpu_use, planned.gpu_maths)} if planned.device != plan.schema.backend else {}),
        "configs": None if plan.search else plan.config_count,
        "replicates": plan.replicates,
        "runs": plan.run_count,
        **({"precision": msgspec.to_builtins(plan.spec.run.precision)} if plan.spec.run.precision else {}),
        "blocks": [] if plan.search else blocks,
        "shard": dataclasses.asdict(planned.shard),
        "skipped": planned.skipped,
        "pending": planned.pending,
        **dataclasses.asdict(planned.layout),
        "series_rows": planned.series_rows,
        **({"recorded": _recorded_fields(planned)} if plan.protocol.tables else {}),
        "dry_run": planned.dry_run,
        "search": plan.search and _search_fields(plan.search),
    }


def _recorded_fields(planned: Planned) -> dict[str, Any]:
    sizes = {each.table: {"rows": each.rows, "bytes": each.bytes} for each in planned.projected}
    return {table.key: sizes.get(table) for table in planned.plan.protocol.tables}


def _search_fields(search: SearchPlan) -> dict[str, Any]:
    settings = search.settings
    return {
        "algorithm": settings.algorithm,
        "max_evaluations": settings.max_evaluations,
        "batch_size": settings.batch_size,
        "objective": msgspec.to_builtins(settings.objective),
        "watched_columns": search.watched,
        "axes": axis_texts(search),
        "space": [factor_text(factor) for factor in settings.space],
        "search_seed": search.seed,
    }


def _standing(standing: SearchRecord) -> dict[str, Any]:
    if standing.posterior:
        return {"evaluations": standing.evaluations, "posterior": msgspec.to_builtins(standing.posterior)}
    if standing.front_size is not msgspec.UNSET:
        return {"evaluations": standing.evaluations, "front_size": standing.front_size}
    names = ("best_candidate_id", "best_objective") if standing.filled_cells is None else ("filled_cells",)
    return {name: getattr(standing, name) for name in ("evaluations", *names)}


def _run_lines(event: Written) -> str:
    runs, outcomes = event.runs, event.outcomes
    statuses, reasons = [status.text for status in Status], [reason.text for reason in StopReason]
    return "".join(
        map(
            _RUN_LINE.format,
            *(column.tolist() for column in (runs.config_ids, runs.reps, runs.run_ids, runs.seeds)),
            map(statuses.__getitem__, outcomes.status.tolist()),
            map(reasons.__getitem__, outcomes.stop_reason.tolist()),
            outcomes.ticks.tolist(),
            outcomes.wall_ms.tolist(),
        )
    )
