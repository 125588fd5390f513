"""`manifest.json`: what a result directory holds, and how it came to."""

import copy
import dataclasses
import datetime
import time
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from henad.durable import replacing
from henad.errors import HenadError, about
from henad.model.base import HENAD_0_3, KEYED, Streams
from henad.model.schema import Backend, Schema
from henad.model.table_schema import TableSchema
from henad.plan.hashes import results_fingerprint, schema_hash
from henad.plan.plan import Plan, Shard
from henad.plan.posterior import PosteriorRecord
from henad.plan.report_table import Choices
from henad.plan.spec import Spec, SpecSource
from henad.plan.spec_tables import LIMIT, Block, Execution, Fit, Precision
from henad.plan.targets import scenario_column
from henad.store.files import MANIFEST
from henad.text import U64_MAX, hex_text

FORMAT, FORMAT_VERSION, EXTENSIONS_VERSION = "henad-explore", 1, 2

ManifestStatus = Literal["running", "complete", "aborted", "failed", "incomplete"]
Hash = Annotated[str, Meta(pattern="^[0-9a-f]{16}$")]


class BuildRecord(Struct, kw_only=True):
    name: str
    version: str
    commit: str = ""
    commit_date: str = ""
    dirty: bool | None = None
    source_hash: str | None = None
    debug_build: bool = False
    type_path: str | None = None
    crate_hashes: dict[str, str] = {}
    crate_versions: dict[str, str] = {}


class ModelRecord(Struct):
    id: str
    name: str
    backend: Backend
    schema_hash: Hash
    schema: dict[str, Any]
    replays_exactly: bool = True


class BlockRecord(Struct):
    design: str
    configs: int
    design_seed: int | None = None


class PlanRecord(Struct, kw_only=True):
    plan_hash: str
    results_fingerprint: Hash
    configs: int | None = None
    replicates: int
    runs: int
    blocks: list[BlockRecord]


class SeedsRecord(Struct):
    root: int
    scheme: str
    formula: str


class Columns(Struct):
    stats: list[str]
    reducers: list[str]


class ExecutionRecord(Struct):
    backend: Backend
    concurrency: str
    cpu_lanes: int
    threads_per_lane: int
    gpu_tracks: int
    projected_bytes: int
    memory_budget: int | None = None
    gpu_memory_budget: int | None = None


class Runtime(Struct):
    os: str
    arch: str
    logical_cpus: int | None = None
    worker_threads: int | None = None
    adapter: str | None = None
    adapter_backend: str | None = None
    adapter_type: str | None = None
    driver: str | None = None
    limits: dict[str, int] | None = None


class Timestamps(Struct):
    started_unix_ms: int
    started: str
    finished_unix_ms: int | None = None
    finished: str | None = None


class Environment(Struct, kw_only=True):
    """What decides a run's result, besides this package and the model's digest.

    Attributes:
        files: The SHA-256 of each file that a plain model opened, and the other states of `loading/input_states.py`.
        data_files: That of each `DataFile`, for the record. The digest covers them.
    """

    python: str
    packages: dict[str, str] = {}
    files: dict[str, str] = {}
    data_files: dict[str, str] = {}


class Origin(Struct):
    """What some runs were computed with. None is what was not recorded."""

    engine: BuildRecord | None = None
    model_source: BuildRecord | None = None
    environment: Environment | None = None


class Check(Struct, kw_only=True):
    """A sample of `runs` stored runs came out the same with `by`. `origins` has the ids of what first computed them."""

    by: Origin
    runs: int
    origins: list[str]


class TableHash(Struct):
    """`marks` holds the start of the hash after each sixteenth of the table, which shows where an edit begins."""

    bytes: int
    sha256: str
    marks: str


class Session(Struct):
    started: str
    commit: str
    skipped: int
    ran: int
    engine: BuildRecord | None = None
    host: BuildRecord | None = None
    model_source: BuildRecord | None = None
    environment: Environment | None = None
    device: Backend | None = None


class Results(Struct):
    rows: int = 0
    ok: int = 0
    non_finite: int = 0
    failed: int = 0


class AxisRanges(Struct):
    x_min: float
    x_max: float
    y_min: float
    y_max: float


class SearchRecord(Struct):
    algorithm: str
    search_hash: str
    max_evaluations: int
    batch_size: int
    search_seed: int
    watched_columns: list[str]
    evaluations: int = 0
    batch_count: int = 0
    best_candidate_id: int | None = None
    best_objective: float | None = None
    filled_cells: int | None = None
    axis_ranges: AxisRanges | None = None
    front_size: int | UnsetType = UNSET
    posterior: PosteriorRecord | UnsetType = UNSET


class Reused(Struct):
    directory: str
    runs: int
    origins: list[Origin] = []


class Recording(Struct):
    """The keys of the spec's `measure` that ask for logs and agents, and the tables that they stand for."""

    logs: list[str]
    agents: list[str]
    agents_every: int
    tables: tuple[TableSchema, ...] = ()


class Extensions(Struct, kw_only=True, omit_defaults=True):
    """What Henad's format has no place for.

    Attributes:
        model_digest: The digest of a user's model, under which the runs are keyed.
        model_file: That model's file in the directory's `model` folder.
        mixed_digests: Other digests that some runs were computed under, by `--accept-changed-model`.
        gpu_maths: The rule's functions whose last bit can differ from the CPU's, if its runs are keyed as a GPU's.
        level_columns: The last columns of `runs.csv`, with each run's stats at the observed ticks. A directory that
            was begun under version 1 never has any.
        precision: With it, `plan` has the most replicates and runs, and `spec` the replicates of the first round.
        sobol: The Sobol block by its number, without its points. `spec` has those as a table.
    """

    version: int
    streams: Streams
    models: list[str] = []
    model_digest: str | None = None
    model_file: str | None = None
    mixed_digests: list[str] = []
    gpu_maths: list[str] = []
    fits: list[Fit] = []
    start_date: datetime.date | None = None
    tick_length: str | None = None
    precision: Precision | None = None
    level_columns: list[str] = []
    recording: Recording | None = None
    sobol: dict[int, Block] = {}
    reused: list[Reused] = []
    checks: list[Check] = []
    tables: dict[str, TableHash] = {}
    report: Choices | None = None


class Manifest(Struct, kw_only=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    mode: Literal["sweep", "search"]
    status: ManifestStatus
    engine: BuildRecord
    model: ModelRecord
    spec: dict[str, Any]
    spec_source: SpecSource
    argv: list[str]
    plan: PlanRecord
    seeds: SeedsRecord
    columns: Columns
    shard: Shard
    execution: ExecutionRecord
    runtime: Runtime
    timestamps: Timestamps
    sessions: list[Session]
    results: Results | None = None
    merged_shards: list[str] | None = None
    search: SearchRecord | None = None
    extensions: Extensions | None = None

    @property
    def digest(self) -> str | None:
        return self.extensions.model_digest if self.extensions else None

    @property
    def gpu_maths(self) -> list[str]:
        return self.extensions.gpu_maths if self.extensions else []

    @property
    def level_columns(self) -> list[str]:
        return self.extensions.level_columns if self.extensions else []

    @property
    def recorded(self) -> tuple[TableSchema, ...]:
        """The logs and the tables of agents."""
        return self.extensions.recording.tables if self.extensions and self.extensions.recording else ()

    @property
    def precision(self) -> Precision | None:
        return self.extensions.precision if self.extensions else None

    def shard_numbers(self, run_ids: np.ndarray) -> np.ndarray:
        """The numbers that decide each run's shard. Under a precision a shard has whole configs."""
        return run_ids // self.plan.replicates if self.precision else run_ids

    @property
    def choices(self) -> Choices:
        """The spec's `[report]` over the model's labels, as they were in the latest session."""
        return (self.extensions and self.extensions.report) or Choices()

    @property
    def mixed(self) -> bool:
        """Whether runs of an edited model are pooled with the original's."""
        return bool(self.extensions and self.extensions.mixed_digests)

    def schema(self) -> Schema:
        try:
            schema = Schema.from_description(self.model.schema, self.columns.stats)
            schema_hash(schema)  # reads every name and bound
        except (KeyError, TypeError, AttributeError, ValueError, StopIteration) as error:
            raise HenadError(f"the manifest's model.schema is damaged ({error!r})") from None
        return dataclasses.replace(schema, tables=self.recorded)

    def full_spec(self) -> Spec:
        """The study's spec, our extensions included. It names a device only if the results depend on that."""
        with about("the manifest's spec"):
            spec = Spec.from_dict(self.spec)
        if self.extensions is None:  # Henad wrote the manifest last
            spec.seeds.streams = KEYED
            if (
                hex_text(results_fingerprint(spec, int(self.model.schema_hash, 16), None))
                != self.plan.results_fingerprint
            ):
                spec.seeds.streams = HENAD_0_3
            return spec
        spec.seeds.streams, spec.models = self.extensions.streams, list(self.extensions.models)
        spec.measure.fit = list(self.extensions.fits)
        spec.run.start_date, spec.run.tick_length = self.extensions.start_date, self.extensions.tick_length
        spec.run.precision = self.extensions.precision
        if recording := self.extensions.recording:
            spec.measure.logs, spec.measure.agents = list(recording.logs), list(recording.agents)
            spec.measure.agents_every = recording.agents_every
        spec.execution.device = "gpu" if self.gpu_maths else None
        for number, block in enumerate(spec.block):
            if number in self.extensions.sobol:
                spec.block[number] = msgspec.structs.replace(self.extensions.sobol[number], table_text=block.table_text)
        return spec

    def replan(self) -> Plan:
        """The study's plan, without its model's code."""
        return Plan(self.full_spec(), self.schema(), self.digest, self.gpu_maths)

    def config_columns(self) -> list[str]:
        actions = (action.get("name", action["id"]) for action in self.spec.get("action", ()))
        changes = Spec.from_dict({"model": "", "change": self.spec["change"]}).change if "change" in self.spec else ()
        params = [param["id"] for param in self.model.schema["params"]]
        return [
            *[scenario_column(params)] * ("scenario" in self.spec),
            *params,
            *(f"action.{name}" for name in actions),
            *(column for change in changes for column in change.columns.values()),
        ]

    def summary_config_columns(self) -> list[str]:
        """Less those that are drawn, which have no one value in a config."""
        drawn = self.spec.get("draws", {}).get("columns", ())
        return [column for column in self.config_columns() if column not in drawn]


def split_spec(spec: Spec) -> tuple[dict[str, Any], Extensions]:
    """A canonical spec as the keys that Henad parses, and the rest."""
    spec = copy.deepcopy(spec)
    extensions = Extensions(version=EXTENSIONS_VERSION, streams=spec.seeds.streams, fits=spec.measure.fit)
    if spec.measure.logs or spec.measure.agents:
        extensions.recording = Recording(spec.measure.logs, spec.measure.agents, spec.measure.agents_every)
    extensions.models = [Path(file).name for file in spec.models]
    for number, block in enumerate(spec.block):
        if block.design == "sobol":
            extensions.sobol[number] = msgspec.structs.replace(block, table_text=None)
            spec.block[number] = Block(design="table", table_text=block.table_text)
    extensions.start_date, extensions.tick_length = spec.run.start_date, spec.run.tick_length
    spec.run.start_date = spec.run.tick_length = None
    extensions.precision, spec.run.precision = spec.run.precision, None
    spec.execution.device = None  # each session has its own
    spec.report = None
    tables = spec.to_dict()
    del tables["models"], tables["seeds"]["streams"]
    for key in ("fit", "logs", "agents", "agents_every"):
        del tables["measure"][key]
    if not spec.measure.reducers:
        del tables["measure"]["reducers"]
    if spec.execution == Execution():
        del tables["execution"]
    return {key: table for key, table in tables.items() if table}, extensions


def read_manifest(directory: Path) -> Manifest:
    path = Path(directory) / MANIFEST
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        _check_versions(fields, path)
        manifest = msgspec.convert(fields, Manifest, str_keys=True)
    except (FileNotFoundError, NotADirectoryError):
        raise HenadError(f"'{directory}' is not a result directory: it has no {MANIFEST}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise HenadError(f"'{path}' is damaged: {error}") from None
    with about(f"'{path}'"):
        manifest.schema()
        spec = manifest.full_spec()
    possible = {
        "shard": 0 <= manifest.shard.index < manifest.shard.count,
        "plan.replicates": 1 <= manifest.plan.replicates <= LIMIT,
        "seeds.root": 0 <= manifest.seeds.root <= U64_MAX,
        "spec.measure.stats_every": spec.measure.stats_every > 0,
        "extensions.recording": all(table.name.isidentifier() for table in manifest.recorded),
        "mode": (manifest.mode == "search") == (manifest.search is not None) == (spec.search is not None),
    }
    for key, holds in possible.items():
        if not holds:
            raise HenadError(f"'{path}' is damaged: its {key} is impossible")
    return manifest


def _check_versions(fields: dict[str, Any], path: Path) -> None:
    if fields.get("format") != FORMAT:
        raise HenadError(f"'{path}' is not the manifest of a sweep or a search")
    extensions = fields.get("extensions")
    extensions_version = extensions.get("version") if isinstance(extensions, dict) else EXTENSIONS_VERSION
    if fields.get("format_version") != FORMAT_VERSION or extensions_version not in range(1, EXTENSIONS_VERSION + 1):
        raise HenadError(f"'{path}' was written by a newer version of henad; upgrade to open it")


def write_manifest(directory: Path, manifest: Manifest) -> None:
    fields = msgspec.to_builtins(manifest)
    fields["spec"] = msgspec.to_builtins(manifest.spec, order="sorted")
    fields["model"]["schema"] = msgspec.to_builtins(manifest.model.schema, order="sorted")
    if manifest.extensions is None:
        del fields["extensions"]
    with replacing(directory / MANIFEST) as file:
        file.write(msgspec.json.format(msgspec.json.encode(fields), indent=2) + b"\n")


def now() -> tuple[int, str]:
    """The time in milliseconds, and as text."""
    unix_ms = time.time_ns() // 10**6
    moment = datetime.datetime.fromtimestamp(unix_ms // 1000, datetime.UTC)
    return unix_ms, f"{moment:%Y-%m-%dT%H:%M:%S}.{unix_ms % 1000:03}Z"
