"""Writes a study's typed tables and statistics, a piece at a time."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from henad.analysis import statistics
from henad.analysis.caveats import cut_windows
from henad.analysis.fits import fits_table
from henad.analysis.grouping import RunsByConfig
from henad.analysis.morris import screening
from henad.analysis.posterior import marginals
from henad.analysis.results import Results
from henad.analysis.sensitivity import Sensitivity, has_sobol_block, sensitivity, sobol_design
from henad.analysis.table_file import MARK, TableFile
from henad.errors import HenadError, about
from henad.progress import task
from henad.store.files import POSTERIOR, RUNS, SERIES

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
    if chosen is None and results.spec.scenario and groups.first_config:
        return None  # no other takes the first scenario's place
    with about("baseline"):
        runs = groups.of_config(int(groups.first_config) if chosen is None else chosen)
    return runs[["config_id", "rep", "status", "stop_reason", "ticks", *results.outputs]].copy()


def summarize(results: Results, out: Path, *, baseline: int | None = None, require_sobol: bool = False) -> Summary:
    """Write the tables into `out`. None of them replaces an older one until all are whole."""
    if require_sobol:
        sobol_design(results)
    baseline = results.baseline if baseline is None else baseline
    tables, plan_hash = dict[str, TableFile](), results.manifest.plan.plan_hash

    def add(name: str, frame: pd.DataFrame) -> pd.DataFrame:
        if name not in tables:
            out.mkdir(parents=True, exist_ok=True)
            tables[name] = TableFile(out / f"{name}.parquet", plan_hash, renames, with_csv=name in _STATISTICS)
        tables[name].add(frame)
        return frame

    with task("summarizing"), contextlib.ExitStack() as renames:
        renames.callback(_remove_if_empty, [folder for folder in (out, *out.parents) if not folder.exists()])
        chunks = _or_empty(results, RUNS, results.chunks(RUNS))
        with results.by_config(add("runs", runs) for runs in chunks) as groups:
            summary = Summary(len(groups.run_ids))
            base = baseline_runs(results, groups, baseline)
            summary.baseline = None if base is None else int(base["config_id"].iloc[0])
            _add_sensitivity(summary, results, groups, required=require_sobol)
            for series in _or_empty(results, SERIES, results.series_chunks(groups.run_ids)):
                add("series", series)
            cut = Counter[str]()
            for runs in groups.each("taking statistics"):
                cut.update(statistics.cut_counts(runs, results.protocol.windows).sum().to_dict())
                for name, frame in _statistics_by_config(results, runs, base, baseline or 0):
                    add(name, frame)
            summary.warnings += cut_windows(cut, summary.runs)
            screened = screening(results, groups)

        if results.spec.draws:
            add("draws", results.draws)
        if summary.sensitivity:
            add("sobol", summary.sensitivity.indices)
            add("sobol_convergence", summary.sensitivity.convergence)
        if screened:
            add("morris", screened.effects)
            summary.warnings += screened.warnings
        if POSTERIOR in results.tables.columns and len(results.posterior):
            add("marginals", marginals(results.posterior))
        summary.files = [path for table in tables.values() for path in table.finish()]
        _remove_stale(out, summary.files)
    return summary


def _add_sensitivity(summary: Summary, results: Results, groups: RunsByConfig, *, required: bool) -> None:
    if has_sobol_block(results):
        try:
            summary.sensitivity = sensitivity(results, groups)
            summary.warnings += summary.sensitivity.warnings
        except HenadError as error:
            if required:
                raise
            summary.warnings.append(str(error))


def _statistics_by_config(
    results: Results, runs: pd.DataFrame, base: pd.DataFrame | None, baseline_id: int
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table's name and rows, for the configs in `runs`."""
    outputs, windows = results.outputs, results.protocol.windows
    yield "summary", results.summary_of(runs)
    yield "quantiles", results.named(statistics.quantiles(runs, outputs, windows))
    if base is not None:
        contrasts = statistics.contrasts(runs, base, outputs, paired=results.common_seeds, windows=windows)
        yield "contrasts", results.named(contrasts)
    if fits := results.protocol.fits:
        yield "fits", results.named(fits_table(runs, fits))
    if results.spec.scenario:
        yield "scenarios", results.scenarios_of(runs, baseline_id)


def _remove_stale(out: Path, written: list[Path]) -> None:
    """An older summary's statistics would pass for this one's. A file that only has such a name is left alone."""
    for name in _STATISTICS:
        parquet = out / f"{name}.parquet"
        with contextlib.suppress(OSError, pa.ArrowInvalid):
            if MARK in (pyarrow.parquet.read_schema(parquet).metadata or {}):
                for stale in {parquet, parquet.with_suffix(".csv")}.difference(written):
                    stale.unlink(missing_ok=True)


def _remove_if_empty(folders: list[Path]) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.rmdir()


def _or_empty(results: Results, table: str, frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    found = False
    for frame in frames:
        found = True
        yield frame
    if not found:
        yield results.tables.empty(table)
