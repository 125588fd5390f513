"""The data that the page's scripts draw from."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from henad.analysis.statistics import student
from henad.plan.command import repeat_command
from henad.report.charts import DEFAULTS, FRAME, PANELS, Json
from henad.report.contents import Contents
from henad.report.curves import Curves
from henad.report.figure import cells, columns
from henad.report.prose import DESIGNS
from henad.report.survey import BlockSurvey, codes, is_first
from henad.store.files import MODEL_FOLDER

LONGEST_NOTE = 400
_EXACT_DEGREES = 200  # beyond them, the page has a formula


def page_data(contents: Contents, shown_as: Path | None) -> Json:
    results, excerpt, axes = contents.results, contents.excerpt, contents.survey.axes
    configs = _drawn(contents, excerpt.configs.reset_index())[["config_id", "block", "runs", "failed", *axes]]
    runs = _drawn(contents, excerpt.runs).assign(
        seed=excerpt.runs["seed"].astype(str), note=excerpt.runs["note"].str[:LONGEST_NOTE]
    )
    listed = ["run_id", "config_id", "rep", "seed", "status", "ticks", "wall_ms", *axes, *results.outputs, "note"]
    return {
        "charts": {"frame": FRAME, "defaults": DEFAULTS, "panels": PANELS},
        "opening": {"output": next(iter(contents.outputs), None), "stat": contents.stat, "configs": contents.configs},
        "complete": results.complete,
        "common_seeds": results.common_seeds,
        "student": student(np.arange(1, _EXACT_DEGREES + 1)).round(6).tolist(),
        "outputs": results.outputs,
        "first_outputs": list(filter(is_first, results.outputs)),
        "axes": [contents.axes[name] for name in axes],
        "blocks": list(map(_block, contents.survey.blocks.values())),
        "configs": columns(configs, exact=axes),
        "moments": {
            output: {name: cells(part[output]) for name, part in vars(excerpt.moments).items()}
            for output in results.outputs
        },
        "labels": sorted(contents.labels.items()),
        "quantiles": _by_output(excerpt.quantiles, ["runs", "n", "min", "q25", "median", "q75", "max"]),
        "baseline": contents.baseline,
        "contrasts": _by_output(excerpt.contrasts, ["n", "difference", "ci95_low", "ci95_high"]),
        "curves": _curves(contents.curves) if contents.curves.bands else None,
        "runs": columns(runs[listed], exact=axes),
        "commands": _commands(contents, shown_as),
        "galleries": [gallery.for_page() for gallery in contents.galleries],
    }


def _drawn(contents: Contents, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: contents.axes[name].drawn(rows[name]) for name in contents.survey.axes})


def _block(block: BlockSurvey) -> Json:
    flags = {"is_grid": block.is_grid, "is_crossed": block.is_crossed, "is_sample": block.is_sample}
    return {"id": block.id, "title": f"{block.id}: {DESIGNS[block.design]}", "axes": block.axes, **flags}


def _by_output(table: pd.DataFrame | None, names: list[str]) -> Json | None:
    if table is None:
        return None
    return {output: columns(rows[["config_id", *names]]) for output, rows in table.groupby("output", observed=False)}


def _curves(curves: Curves) -> Json:
    places, singles = next(iter(curves.bands.values())).index.to_frame(), curves.singles
    return {
        "stats": list(curves.bands),
        "bands": {"keys": columns(places), "stats": {stat: columns(band) for stat, band in curves.bands.items()}},
        "singles": {"keys": columns(singles.iloc[:, :3]), "stats": columns(singles.iloc[:, 3:])},
    }


def _commands(contents: Contents, shown_as: Path | None) -> list[tuple[str, str]]:
    """For each listed run, the command that checks and pictures it, and the one that writes its stats."""
    results, runs = contents.results, contents.excerpt.runs
    extensions, shards = results.manifest.extensions, results.manifest.shard.count
    homes = {
        manifest.shard.index: shown_as or directory
        for manifest, directory in zip(results.manifests, results.directories, strict=True)
    }
    texts = {
        column: [contents.axes[name].text(code) for code in codes(runs[name]).tolist()]
        for column, name in results.tables.config_names.items()
    }
    commands = []
    for row, (run_id, seed, ticks) in enumerate(
        zip(*(runs[name].tolist() for name in ("run_id", "seed", "ticks")), strict=True)
    ):
        home = homes.get(run_id % shards, results.directories[0])
        models = (
            [_argument(home / MODEL_FOLDER / extensions.model_file)]
            if extensions and extensions.model_file
            else results.spec.models
        )
        replay = [
            "henad",
            "replay",
            _argument(home),
            str(run_id),
            *(word for file in models for word in ("--models", file)),
        ]
        config = {column: cells[row] for column, cells in texts.items()}
        commands.append((shlex.join(replay), repeat_command(results.spec, results.schema, config, seed, ticks, models)))
    return commands


def _argument(path: Path) -> str:
    """Not to be taken for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)
