"""The manifest of a study that is about to run."""

import platform
from typing import Any

import msgspec

from henad.engine.executor import Layout, Resources
from henad.explore.request import Request
from henad.limits import usable_cpus
from henad.loading.identity import model_sources
from henad.model.schema import Schema
from henad.plan.choices import choices_of
from henad.plan.hashes import schema_hash, search_hash
from henad.plan.plan import Plan
from henad.plan.seeds import FORMULAS
from henad.store import manifest as records
from henad.store.builds import engine_build, model_build
from henad.store.manifest import Manifest
from henad.store.origins import environment_of
from henad.text import hex_text, printable

# As Henad spells them.
_SYSTEMS = {"darwin": "macos"}
_MACHINES = {"arm64": "aarch64", "amd64": "x86_64"}


def runtime(resources: Resources, device: dict[str, Any]) -> records.Runtime:
    system, machine = platform.system().lower(), platform.machine().lower()
    host = (_SYSTEMS.get(system, system), _MACHINES.get(machine, machine), usable_cpus(), resources.workers)
    return records.Runtime(*host, **device)


def described(schema: Schema) -> dict[str, Any]:
    return {**schema.describe(), "schema_hash": hex_text(schema_hash(schema))}


def execution(request: Request, layout: Layout) -> records.ExecutionRecord:
    resources = request.resources
    budgets: dict[str, Any] = {"memory_budget": resources.memory, "gpu_memory_budget": resources.gpu_memory}
    return records.ExecutionRecord(request.build.device, str(resources.concurrent or "auto"), **vars(layout), **budgets)


def new_manifest(request: Request, plan: Plan, previous: Manifest | None = None) -> Manifest:
    """With one session, and no layout yet. A directory that has a `previous` manifest keeps its columns."""
    schema, engine, (started_ms, started) = plan.schema, engine_build(), records.now()
    tables, extensions = records.split_spec(plan.spec)
    sources = model_sources(request.model)
    extensions.model_digest, extensions.model_file = plan.digest, sources.entry if sources else None
    extensions.gpu_maths, extensions.report = plan.gpu_maths, choices_of(request.model, plan)
    extensions.level_columns = previous.level_columns if previous else plan.protocol.level_columns
    if extensions.recording:
        extensions.recording.tables = plan.protocol.tables
    path = request.source.path
    blocks = [records.BlockRecord(design.name, design.count, design.seed) for design in plan.designs]
    return Manifest(
        mode="search" if plan.search else "sweep",
        status="running",
        engine=engine,
        model=records.ModelRecord(
            schema.id, schema.name, schema.backend, hex_text(plan.schema_hash), described(schema)
        ),
        spec=tables,
        spec_source=msgspec.structs.replace(request.source, path=path and printable(path)),
        argv=[printable(argument) for argument in request.argv],
        plan=records.PlanRecord(
            plan_hash=hex_text(plan.plan_hash),
            results_fingerprint=hex_text(plan.fingerprint),
            configs=None if plan.search else plan.config_count,
            replicates=plan.replicates,
            runs=plan.run_count,
            blocks=[] if plan.search else blocks,
        ),
        seeds=records.SeedsRecord(plan.root, plan.spec.seeds.scheme, FORMULAS[plan.spec.seeds.scheme]),
        columns=records.Columns(schema.stat_columns, plan.reducer_columns),
        shard=request.shard,
        execution=execution(request, Layout()),
        runtime=runtime(request.resources, {}),
        timestamps=records.Timestamps(started_ms, started),
        sessions=[
            records.Session(
                started,
                engine.commit,
                0,
                0,
                engine,
                request.host or engine,
                model_build(request.model),
                environment_of(request.model, request.build.device),
                request.build.device,
            )
        ],
        search=_search_record(plan),
        extensions=extensions,
    )


def _search_record(plan: Plan) -> records.SearchRecord | None:
    if plan.search is None:
        return None
    settings = plan.search.settings
    return records.SearchRecord(
        settings.algorithm,
        hex_text(search_hash(settings, plan.plan_hash, plan.replicates)),
        settings.max_evaluations,
        settings.batch_size,
        plan.search.seed,
        plan.search.watched,
        filled_cells=0 if settings.pse else None,
    )
