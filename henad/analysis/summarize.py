"""Writes a study's typed tables and statistics, a piece at a time."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from henad.analysis import spreadsheet, statistics
from henad.analysis.caveats import cut_windows
from henad.analysis.fits import fits_table
from henad.analysis.grouping import RunsByConfig, among
from henad.analysis.morris import screening
from henad.analysis.posterior import marginals
from henad.analysis.results import Results
from henad.analysis.sensitivity import Sensitivity, has_sobol_block, sensitivity, sobol_design
from henad.durable import replacing
from henad.errors import HenadError, about
from henad.progress import task
from henad.store.files import POSTERIOR, RUNS, SERIES

_MARK = b"henad.plan_hash"  # in each Parquet file's metadata
_STATISTICS = (
    "scenarios",
    "draws",
    "quantiles",
    "contrasts",
    "fits",
    "sobol",
    "sobol_convergence",
    "morris",
    "marginals",
)


@dataclass
class Summary:
    """What `summarize` wrote. `warnings` say what is missing from it, or easily misread."""

    runs: int = 0
    files: list[Path] = field(default_factory=list)
    baseline: int | None = None
    sensitivity: Sensitivity | None = None
    warnings: list[str] = field(default_factory=list)


def baseline_runs(results: Results, groups: RunsByConfig, chosen: int | None) -> pd.DataFrame | None:
    """The runs that contrasts are taken against: by default those of a sweep's first config that has any."""
    if chosen is None and (results.spec.search or results.manifest.plan.configs == 1 or not len(groups.run_ids)):
        return None
    if chosen is None and results.spec.scenario:  # no other takes the first scenario's place
        runs = next(iter(groups))
        return runs[runs["config_id"] == 0] if runs["config_id"].iloc[0] == 0 else None
    with about("baseline"):
        return groups.of_config(next(iter(groups))["config_id"].iloc[0] if chosen is None else chosen)


def summarize(results: Results, out: Path, *, baseline: int | None = None, require_sobol: bool = False) -> Summary:
    """Write the tables into `out`. None of them replaces an older one until all are whole."""
    if require_sobol:
        sobol_design(results)
    baseline = results.baseline if baseline is None else baseline
    with task("summarizing"), results.by_config() as groups, contextlib.ExitStack() as renames:
        summary = Summary(len(groups.run_ids))
        base = baseline_runs(results, groups, baseline)
        if has_sobol_block(results):
            try:
                summary.sensitivity = sensitivity(results, groups)
                summary.warnings += summary.sensitivity.warnings
            except HenadError as error:
                if require_sobol:
                    raise
                summary.warnings.append(str(error))

        outputs, windows = results.outputs, results.protocol.windows
        if windows:
            cut = [statistics.cut_counts(runs, windows).sum() for runs in groups.each("counting the runs")]
            summary.warnings += cut_windows(pd.DataFrame(cut).sum().to_dict(), summary.runs)
        # A study that is still running has gained rows since they were grouped.
        grouped_runs = (runs[among(runs["run_id"], groups.run_ids)] for runs in results.chunks(RUNS))
        tables: dict[str, Iterable[pd.DataFrame]] = {
            "runs": _or_empty(results, RUNS, grouped_runs),
            "series": _or_empty(results, SERIES, results.series_chunks(groups.run_ids)),
            "summary": map(results.summary_of, groups.each("taking means")),
            "quantiles": (statistics.quantiles(runs, outputs, windows) for runs in groups.each("taking quantiles")),
        }
        if base is not None:
            summary.baseline = int(base["config_id"].iloc[0])
            tables["contrasts"] = (
                statistics.contrasts(runs, base, outputs, paired=results.common_seeds, windows=windows)
                for runs in groups.each("taking contrasts")
            )
        if fits := results.protocol.fits:
            tables["fits"] = (fits_table(runs, fits) for runs in groups.each("scoring the fits"))
        for name in tables.keys() & {"quantiles", "contrasts", "fits"}:
            tables[name] = map(results.named, tables[name])
        if results.spec.scenario:
            pieces = groups.each("comparing the scenarios")
            tables["scenarios"] = (results.scenarios_of(runs, baseline or 0) for runs in pieces)
        if results.spec.draws:
            tables["draws"] = [results.draws]
        if summary.sensitivity:
            tables |= {"sobol": [summary.sensitivity.indices], "sobol_convergence": [summary.sensitivity.convergence]}
        if screened := screening(results, groups):
            tables["morris"] = [screened.effects]
            summary.warnings += screened.warnings
        if POSTERIOR in results.tables.columns and len(results.posterior):
            tables["marginals"] = [marginals(results.posterior)]

        out.mkdir(parents=True, exist_ok=True)
        for name, frames in tables.items():
            summary.files += _write(out, name, frames, renames, results.manifest.plan.plan_hash)
        _remove_stale(out, summary.files)
    return summary


def _remove_stale(out: Path, written: list[Path]) -> None:
    """An older summary's statistics would pass for this one's. A file that only has such a name is left alone."""
    for name in _STATISTICS:
        parquet = out / f"{name}.parquet"
        with contextlib.suppress(OSError, pa.ArrowInvalid):
            if _MARK in (pyarrow.parquet.read_schema(parquet).metadata or {}):
                for stale in {parquet, parquet.with_suffix(".csv")}.difference(written):
                    stale.unlink(missing_ok=True)


def _or_empty(results: Results, table: str, frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    found = False
    for frame in frames:
        found = True
        yield frame
    if not found:
        yield results.tables.empty(table)


def _write(
    out: Path, name: str, frames: Iterable[pd.DataFrame], renames: contextlib.ExitStack, plan_hash: str
) -> list[Path]:
    """NAME.parquet, and for statistics that are short enough to read, NAME.csv."""
    parquet, csv = out / f"{name}.parquet", out / f"{name}.csv"
    file = renames.enter_context(replacing(parquet))
    rows, kept, writer = 0, list[pd.DataFrame](), None
    with contextlib.ExitStack() as closing:
        for frame in frames:
            table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
            if writer is None:
                schema = table.schema.with_metadata({**table.schema.metadata, _MARK: plan_hash})
                writer = closing.enter_context(pyarrow.parquet.ParquetWriter(file, schema))
            writer.write_table(table)
            rows += len(frame)
            kept = [*kept, frame] if name in _STATISTICS and rows <= spreadsheet.MOST_ROWS else []
    if not kept:
        return [parquet]
    renames.enter_context(replacing(csv)).write(spreadsheet.csv_bytes(pd.concat(kept)))
    return [parquet, csv]
