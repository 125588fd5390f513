"""A study's results as the value of a notebook's cell."""

from typing import TYPE_CHECKING

import pandas as pd

from henad import cell_html
from henad.store import files
from henad.text import counted, printable

if TYPE_CHECKING:
    from henad.analysis.results import Results

_ROWS, _COLUMNS = 12, 14
_MOST_SUMMARIZED_RUNS = 200_000  # more would keep the cell waiting
_SEARCH_TABLES = {files.POSTERIOR: "posterior", files.FRONT: "front", files.BEST: "best", files.ARCHIVE: "archive"}


def results_html(results: "Results") -> str:
    manifest = results.manifest
    kind = f"{manifest.search.algorithm} search" if manifest.search else "sweep"
    where = ", ".join(map(printable, results.directories))
    note = f"{'complete' if results.complete else 'unfinished'} {kind} in {where}"
    if counts := [each.results for each in results.manifests if each.results]:
        failed = sum(each.failed for each in counts)
        note += f": {counted(sum(each.rows for each in counts), 'run')}" + f", of which {failed} failed" * (failed > 0)
    return cell_html.card(results.schema.name, note, _search_table(results) if manifest.search else _means(results))


def _means(results: "Results") -> str:
    if results.manifest.plan.runs > _MOST_SUMMARIZED_RUNS and "summary" not in vars(results):
        return cell_html.table((), (), "Its tables are .summary, .runs and .series, and .report() draws them.")
    summary = results.summary
    varied = [column for column in results.config_columns if column in summary and summary[column].nunique() > 1]
    outputs = dict.fromkeys([*results.manifest.choices.outputs, *results.outputs])
    means = {f"{output}:mean": output for output in outputs if f"{output}:mean" in summary}
    failed = ["failed"] if summary["failed"].any() else []
    table = summary[["config_id", *varied, "runs", *failed, *means]].rename(columns=means)
    return _head(table, "summary", "config", ", with each output's mean")


def _search_table(results: "Results") -> str:
    for name in [*(name for file, name in _SEARCH_TABLES.items() if file in results.tables.columns), "evaluations"]:
        if len(frame := getattr(results, name)):
            break
    fixed = [column for column in results.config_columns if column in frame and frame[column].nunique() == 1]
    return _head(frame.drop(columns=fixed if len(frame) > 1 else []), name, "row")


def _head(frame: pd.DataFrame, name: str, row: str, detail: str = "") -> str:
    shown = frame.iloc[:_ROWS, :_COLUMNS]
    rows = ([None if pd.isna(cell) else cell for cell in cells] for cells in shown.itertuples(index=False))
    extent = f"The first {len(shown)} of {len(frame)} {row}s" if len(frame) > _ROWS else counted(len(frame), row)
    return cell_html.table(
        list(shown), rows, f"{extent}{detail}. All columns are in .{name}, and .report() draws them."
    )
