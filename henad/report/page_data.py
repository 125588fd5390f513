"""The data that the views draw from, as `study`. A frame reaches them as its columns."""

import itertools
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from henad.analysis.sensitivity import Sensitivity
from henad.analysis.statistics import FAILED, student
from henad.analysis.tables import codes
from henad.model.schema import StatSchema
from henad.plan.command import repeat_command
from henad.plan.designs import DESIGNS
from henad.plan.folds import is_first, is_tick
from henad.report.cells import Json, cells
from henad.report.changes import changes_data
from henad.report.contents import Contents
from henad.report.fits import fits_data
from henad.report.front import front_data
from henad.report.posterior import posterior_data
from henad.report.scenario_data import scenarios_data
from henad.report.search_data import search_data
from henad.report.survey import BlockSurvey
from henad.report.wording import wording_data
from henad.store.files import MODEL_FOLDER
from henad.text import printable

LONGEST_NOTE = 400
_EXACT_DEGREES = 200  # beyond them, the page has a formula


def page_data(contents: Contents, shown_as: Path | None = None) -> Json:
    results, survey, excerpt = contents.results, contents.survey, contents.excerpt
    runs = excerpt.runs.assign(seed=excerpt.runs["seed"].astype(str), note=excerpt.runs["note"].str[:LONGEST_NOTE])
    outputs = dict.fromkeys([*contents.outputs, *results.outputs])
    listed = ["run_id", "config_id", "rep", "status", *survey.axes, *outputs, "ticks", "wall_ms", "seed", "note"]
    has_precision = results.spec.run.precision is not None
    return {
        "opening": {"outputs": contents.outputs, "stat": contents.stat, "configs": contents.configs},
        "noun": contents.noun,
        "wording": wording_data(results, contents.choices),
        "width_mm": contents.choices.width_mm,
        "complete": results.complete,
        "common_seeds": results.common_seeds,
        "replicates": int(results.rounds.replicates.max()) if has_precision else results.manifest.plan.replicates,
        "has_precision": has_precision,
        "failed": survey.runs - survey.sound,
        "stopped": survey.stopped,
        "failed_statuses": FAILED,
        "student": student(np.arange(1, _EXACT_DEGREES + 1)).tolist(),
        "outputs": results.outputs,
        "first_outputs": list(filter(is_first, results.outputs)),
        "tick_outputs": list(filter(is_tick, results.outputs)),
        "axes": [contents.axes[name] for name in survey.axes],
        "blocks": [_block(contents, block) for block in survey.blocks.values()],
        "configs": _with_levels(
            contents, excerpt.configs.reset_index()[["config_id", "block", "runs", "failed", *survey.axes]]
        ),
        "moments": {
            output: {name: part[output] for name, part in vars(excerpt.moments).items()} for output in results.outputs
        },
        "batches": contents.batches,
        "cut": excerpt.cut,
        "labels": sorted(contents.labels.items()),
        "quantiles": _by_output(excerpt.quantiles, ["runs", "n", "min", "q25", "median", "q75", "max", "cut"]),
        "baseline": contents.baseline,
        "contrasts": _by_output(excerpt.contrasts, ["n", "baseline_n", "difference", "ci95_low", "ci95_high"]),
        "curves": _curves(contents) if contents.curves.bands else None,
        "runs": _with_levels(contents, runs[listed]),
        "commands": _commands(contents, shown_as),
        "calendar": (calendar := results.spec.run.calendar) and vars(calendar) | {"start": f"{calendar.start.date()}"},
        "changes": changes_data(contents),
        "scenarios": scenarios_data(contents),
        "has_draws": results.spec.draws is not None,
        "sobol": _sobol(contents),
        "morris": _morris(contents),
        "front": front_data(contents),
        "posterior": posterior_data(contents),
        "fits": fits_data(contents),
        "search": contents.standing and search_data(results, contents.standing, contents.room),
    }


def _with_levels(contents: Contents, rows: pd.DataFrame) -> Json:
    """The levels of the axes are not rounded."""
    return dict(rows.items()) | {name: cells(contents.axes[name].drawn(rows[name])) for name in contents.survey.axes}


def _block(contents: Contents, block: BlockSurvey) -> Json:
    held = [name for name in block.factors if name in contents.survey.axes and name not in block.axes]
    settings = [f"{name}={contents.axes[name].short_text(block.levels[name].item())}" for name in held]
    design = DESIGNS[block.design].title if block.design in DESIGNS else block.design
    flags = {"is_grid": block.is_grid, "is_crossed": block.is_crossed, "is_sample": block.is_sample}
    title = ", ".join([f"{block.id}: {design}", *settings])
    flags |= {"is_confounded": block.is_confounded}
    rows = {"configs": len(block.config_ids), "contrasted": contents.contrasted.get(block.id)}
    return {"id": block.id, "design": block.design, "title": title, "axes": block.axes, **flags, **rows}


def _by_output(table: pd.DataFrame | None, names: list[str]) -> Json | None:
    if table is None:
        return None
    return {output: rows.filter(["config_id", *names]) for output, rows in table.groupby("output", observed=False)}


def _curves(contents: Contents) -> Json:
    curves, schema = contents.curves, contents.results.schema
    places, singles = next(iter(curves.bands.values())).index.to_frame(), curves.singles
    return {
        "stats": list(curves.bands),
        "every": curves.every,
        "stats_every": contents.results.protocol.stats_every,
        "outside": curves.outside,
        "incidence": [schema.stat_columns[column] for column in schema.incidence_columns],
        "stratified": [_stratified(stat) for stat in schema.stats if stat.by],
        "bands": {"keys": places, "stats": curves.bands},
        "singles": {"keys": singles.iloc[:, :3], "stats": singles.iloc[:, 3:]},
    }


def _stratified(stat: StatSchema) -> Json:
    names = map(", ".join, itertools.product(*(levels for _, levels in stat.by)))
    return {
        "label": stat.label,
        "attributes": [name for name, _ in stat.by],
        "last_levels": len(stat.by[-1][1]),
        "strata": [{"column": column, "name": name} for column, name in zip(stat.columns[:-1], names, strict=True)],
    }


def _sobol(contents: Contents) -> Json | None:
    found = contents.sobol
    if not isinstance(found, Sensitivity):
        return {"refusal": found} if found else None
    return {
        "samples": found.design.samples,
        "titles": {column: contents.axes[name].title for column, name in contents.results.tables.config_names.items()},
        "indices": found.convergence,
        "noise": {output: found.noise_text(output) for output in found.noise.index},
        "refusals": found.refusals,
        "doubts": found.doubts,
    }


def _morris(contents: Contents) -> pd.DataFrame | None:
    if not contents.screening:
        return None
    effects, names = contents.screening.effects, contents.results.tables.config_names
    return effects.assign(factor=[contents.axes[names[column]].title for column in effects["factor"]])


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
    if results.spec.scenario or results.spec.draws:  # the frame has the blocks' values
        plan = results.plan
        configs = plan.configs(runs["config_id"].to_numpy(), runs["rep"].to_numpy())
        texts = {column: list(map(each.text, configs.column(each).tolist())) for column, each in plan.targets.items()}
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
    """As text, and not to be taken for an option."""
    text = printable(path)
    return f"./{text}" if text.startswith("-") else text
