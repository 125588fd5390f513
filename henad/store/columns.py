"""The columns of the three tables of a sweep, and the type of each."""

from collections.abc import Iterable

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
        ("note", "string"),
    ]


def series_columns(manifest: Manifest) -> TypedColumns:
    return [*_typed("int64", ("run_id", "tick")), *_typed("double", manifest.columns.stats)]


def summary_columns(manifest: Manifest) -> TypedColumns:
    return [
        *_typed("int64", ("config_id", "block")),
        *_typed("string", manifest.config_columns()),
        *_typed("int64", ("runs", "ok", "failed")),
        ("ticks:mean", "double"),
        *(
            (f"{reducer}:{statistic}", "int64" if statistic == "n" else "double")
            for reducer in manifest.columns.reducers
            for statistic in STATISTICS
        ),
    ]
