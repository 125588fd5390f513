"""The columns of each table, and the type of each."""

from collections.abc import Iterable

from henad.search import METHODS
from henad.store import files
from henad.store.manifest import Manifest

# Column names with pyarrow's names for their types. Config cells stay text, so that they are copied exactly.
TypedColumns = list[tuple[str, str]]

STATISTICS = ("mean", "sd", "n", "ci95_low", "ci95_high")


def _typed(kind: str, names: Iterable[str]) -> TypedColumns:
    return [(name, kind) for name in names]


def runs_columns(manifest: Manifest) -> TypedColumns:
    return [
        *_typed("int64", ("run_id", "config_id", "block", "rep")),
        ("seed", "uint64"),
        *_typed("string", ("run_key", *manifest.config_columns(), "status", "stop_reason")),
        *_typed("int64", ("ticks", "population")),
        *_typed("double", ("build_ms", "wall_ms", "steps_per_s", *manifest.columns.reducers)),
        *_typed("int64", (table.count_column for table in manifest.recorded)),
        ("note", "string"),
        *_typed("double", manifest.level_columns),
    ]


def series_columns(manifest: Manifest) -> TypedColumns:
    return [*_typed("int64", ("run_id", "tick")), *_typed("double", manifest.columns.stats)]


def summary_columns(manifest: Manifest) -> TypedColumns:
    return [
        *_typed("int64", ("config_id", "block")),
        *_typed("string", manifest.summary_config_columns()),
        *_typed("int64", ("runs", "ok", "failed")),
        ("ticks:mean", "double"),
        *(
            (f"{reducer}:{statistic}", "int64" if statistic == "n" else "double")
            for reducer in manifest.columns.reducers
            for statistic in STATISTICS
        ),
    ]


def search_columns(manifest: Manifest) -> dict[str, TypedColumns]:
    """By file, for the tables that this search has. A sweep has none."""

    def typed(kind: str, names: str) -> TypedColumns:
        return _typed(kind, names.split())

    if manifest.search is None:
        return {}
    config = [(name, "string") for name in manifest.config_columns()]
    evaluations = [
        *typed("int64", "candidate_id batch"),
        ("origin", "string"),
        *typed("int64", "first_parent_id second_parent_id reevaluated_id replicate_offset replicates"),
        *config,
        ("failed", "int64"),
    ]
    batches, point = typed("int64", "batch evaluations runs"), typed("double", "x y")
    if manifest.search.algorithm == "pse":
        cell = typed("int64", "x_index y_index")
        bounds = typed("double", "x_min x_max y_min y_max")
        return {
            files.EVALUATIONS: [*evaluations, *point, *cell, *typed("bool", "outside new_cell")],
            files.BATCHES: [*batches, ("filled_cells", "int64")],
            files.ARCHIVE: [*cell, *bounds, *typed("int64", "hits candidate_id"), *config, *point],
        }
    leader = [
        ("search_score", "double"),
        ("search_replicates", "int64"),
        *typed("double", "confirmed_score ci95_low ci95_high"),
        *typed("int64", "confirmed_replicates confirmed_failed"),
    ]
    search, algorithm, candidate = manifest.full_spec().search, manifest.search.algorithm, ("candidate_id", "int64")
    factors = [factor.column for factor in search.space] if search else []
    record = {files.PROPOSALS: proposals_columns(factors)} if METHODS[algorithm].is_recorded else {}
    if algorithm == "nsga2":
        scores = _typed("double", manifest.search.watched_columns)
        return record | {
            files.EVALUATIONS: [*evaluations, *scores],
            files.BATCHES: [*batches, ("front_size", "int64")],
            files.FRONT: [candidate, *config, *scores],
            files.CONFIRMED_LEADERS: [candidate, *leader, ("objective", "string"), ("on_front", "bool")],
        }
    if algorithm == "abc":
        generation = [("generation", "int64"), ("tolerance", "double")]
        return record | {
            files.EVALUATIONS: [*evaluations, ("objective", "double")],
            files.BATCHES: [*batches, *generation],
            files.GENERATIONS: [*generation, *typed("int64", "evaluations accepted failed effective_size")],
            files.PARTICLES: [("generation", "int64"), candidate, *typed("double", "objective weight")],
            files.POSTERIOR: [*_typed("string", factors), ("weight", "double")],
        }
    pooled = [("pooled_objective", "double"), ("pooled_replicates", "int64")]
    tables = record | {
        files.EVALUATIONS: [*evaluations, ("objective", "double"), *pooled],
        files.BATCHES: [*batches, ("best_candidate_id", "int64"), ("best_objective", "double")],
        files.BEST: [
            *typed("int64", "rank candidate_id"),
            *config,
            *pooled,
            *typed("int64", "pooled_failed evaluations first_batch"),
        ],
        files.CONFIRMED_LEADERS: [candidate, *leader],
    }
    if algorithm in ("genetic", "cma_es"):
        tables[files.GENERATIONS] = [("generation", "int64"), *typed("double", "best median worst")]
    return tables


def proposals_columns(factors: Iterable[str]) -> TypedColumns:
    return [*_typed("int64", ("candidate_id", "history")), *_typed("double", (f"gene.{name}" for name in factors))]
