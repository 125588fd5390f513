"""Everything that a report shows, gathered in a few passes over the tables."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from henad.analysis.caveats import caveats, cut_windows
from henad.analysis.histograms import values_outside
from henad.analysis.morris import screening
from henad.analysis.results import Results
from henad.analysis.sensitivity import Sensitivity, has_sobol_block, sensitivity
from henad.analysis.statistics import is_failed
from henad.analysis.summarize import baseline_runs
from henad.analysis.tables import codes
from henad.errors import HenadError
from henad.plan.reducers import listed_reducers
from henad.plan.report_table import MOST_CONFIGS, Choices
from henad.report.axes import Axis, axes_of, config_label, levels_text
from henad.report.batches import take_batches
from henad.report.curves import take_curves
from henad.report.excerpt import evenly, take_excerpt
from henad.report.scenarios import as_axes, axis_columns, compared_configs, comparison
from henad.report.standing import Standing
from henad.report.survey import BEST_FITS, Survey
from henad.store.files import RUNS
from henad.text import counted

_CONFIGS_AT_FIRST, _MOST_CONTRASTED = 5, 24


class Contents:
    """A report's data.

    Args:
        room: The share of the usual amount of data to take.

    Attributes:
        choices: The study's own, under those that were given.
        outputs: The outputs to show first. Empty only if the study has none.
        configs: The ids of the configs to show first.
        labels: A name for each config that a reader can choose.
        best_fits: For each fit, how a config's runs make one distance, and the lowest distances by config id.
        fitted_runs: The unfailed runs of those configs.
        contrasted: For each table whose columns vary together, the ids of the rows that are drawn as contrasts.
        comparison: The rows of `Results.scenarios` that are shown, if there are any.
        settings: The factors' levels in each of the blocks' configs that `comparison` has, by its number.
        remarks: Sentences on outputs and stats that do not mean all that their names say.
        sobol: The indices of a Sobol design, or why it has none.
        screening: The elementary effects of the Morris designs.
    """

    def __init__(self, results: Results, choices: Choices, room: float = 1) -> None:
        self.choices = choices = results.manifest.choices.under(choices)
        choices.check(results.schema, results.tables.config_names, results.outputs)
        baseline_id = choices.baseline_id([scenario.name for scenario in results.spec.scenario])
        self.results, self.axes, self.room = results, axes_of(results, choices), room
        self.noun = "candidate" if results.spec.search else "config"
        self.standing = Standing(results) if results.spec.search else None
        chunks = results.chunks(RUNS)
        if results.spec.scenario or results.spec.draws:
            chunks = (as_axes(results, runs) for runs in chunks)
        with results.by_config(map(self.standing.as_candidates, chunks) if self.standing else chunks) as groups:
            self.survey = Survey(results, groups, axis_columns(results))
            baseline = baseline_runs(results, groups, baseline_id)
            self.baseline = None if baseline is None else int(baseline["config_id"].iloc[0])
            for config_id in choices.configs:
                groups.of_config(config_id)  # refuses one that has no runs
            self.configs = list(dict.fromkeys(choices.configs)) or self._first_configs()
            self.best_fits = self._best_fits()
            fitted = [config_id for _, distances in self.best_fits.values() for config_id in distances.index]
            fitted_runs = pd.concat([groups.empty, *map(groups.of_config, set(fitted))], ignore_index=True)
            self.fitted_runs = fitted_runs[~is_failed(fitted_runs)]
            self.contrasted = {
                block.id: evenly(block.config_ids, _MOST_CONTRASTED).tolist()
                for block in self.survey.blocks.values()
                if block.is_confounded
            }
            contrasted = itertools.chain.from_iterable(self.contrasted.values())
            compared = compared_configs(results, self._config_ids(), self.configs, room)
            self.comparison = comparison(results, groups, compared, baseline_id or 0) if compared else None
            self.baseline_scenario = (baseline_id or 0) % (len(results.spec.scenario) or 1)
            wanted = dict.fromkeys([*self.configs, self.baseline, *fitted, *self._leaders(), *contrasted, *compared])
            wanted_ids = [config_id for config_id in wanted if config_id is not None]
            self.outputs = list(dict.fromkeys(choices.outputs)) or self._first_outputs()
            self.excerpt = take_excerpt(results, groups, self.survey, wanted_ids, baseline, room, self._particles())
            self.batches = take_batches(results, groups, self.survey, self.excerpt, self.outputs, room)
            try:
                self.sobol: Sensitivity | str | None = (
                    sensitivity(results, groups) if has_sobol_block(results) else None
                )
            except HenadError as error:
                self.sobol = str(error)
            self.screening = screening(results, groups)
        self.labels, self.settings = self._labels(), self._settings(compared)
        outside = values_outside(results)
        histograms = [found.stat for found in outside]
        self.curves = take_curves(results, self.excerpt, self.survey.last_tick, len(self.configs), room, histograms)
        self.remarks = [*cut_windows(self.survey.cut, self.survey.runs), *map(str, outside)]
        self.left_out = [*self.excerpt.left_out, *self.curves.left_out]
        if 0 < len(compared) < len(self._config_ids()):
            self.left_out.append(f"Scenarios are compared in {counted(len(self.settings), 'setting')} of the factors.")
        self.caveats = caveats(results, self.survey.runs)
        if self.curves.damaged:
            self.caveats.append(
                f"series.csv lacks rows of at least {counted(self.curves.damaged, 'run')}, so the curves are "
                "incomplete. henad-cli --resume runs those again."
            )

    @property
    def stat(self) -> str | None:
        """The stat column to show first: that of the first output."""
        stats = self.results.tables.stat_names
        own = self.outputs[0].rpartition(":")[0] if self.outputs else ""
        return stats.get(own, next(iter(stats.values()), None))

    def _leaders(self) -> list[int]:
        if not self.standing or not self.survey.blocks:
            return []
        ids = self.standing.foremost
        return ids[ids.isin(self.survey.blocks[0].config_ids)].tolist()

    def _particles(self) -> np.ndarray | None:
        """The posterior's ids, if any of its runs are there."""
        ids = self.standing.particles.get("candidate_id", []) if self.standing else []
        return found if len(ids) and len(found := np.intersect1d(ids, self._config_ids())) else None

    def _best_fits(self) -> dict[str, tuple[str, pd.Series]]:
        """A search for the lowest distance has its own ranking."""
        best = {output: self.survey.best_fits(output) for output in self.results.protocol.fits}
        objective = self.standing and self.standing.objective
        if self.standing and objective and objective.column in best and objective.goal == "minimize":
            scores = self.standing.leaders["score"][self._leaders()].dropna()
            best[objective.column] = str(objective.aggregate), scores.head(BEST_FITS)
        return best

    def _config_ids(self) -> np.ndarray:
        return np.concatenate([np.empty(0, np.int64), *(block.config_ids for block in self.survey.blocks.values())])

    def _first_configs(self) -> list[int]:
        blocks = [block.config_ids for block in self.survey.blocks.values()]
        if leaders := self._leaders():
            return leaders[:_CONFIGS_AT_FIRST]
        if not blocks:
            return []
        if (count := len(self.results.spec.scenario)) > 1:
            return blocks[0][blocks[0] // count == blocks[0][0] // count][:MOST_CONFIGS].tolist()
        ids = blocks[0] if len(blocks[0]) >= _CONFIGS_AT_FIRST else np.concatenate(blocks)
        return evenly(ids, _CONFIGS_AT_FIRST).tolist()

    def _first_outputs(self) -> list[str]:
        """What the spec asks for by name, or else an output that the design has an effect on."""
        results = self.results
        watched = results.manifest.search.watched_columns if results.manifest.search else []
        watched = [results.spec.run.precision.column] if results.spec.run.precision else watched
        stats = results.schema.stat_columns
        added = [
            f"{stats[results.schema.column_index(column)]}:{kind}"
            for column, kind in listed_reducers(results.spec.measure)
        ]
        telling = [output for output in results.outputs if output in self.survey.telling]
        if self.comparison is not None:  # draws can differ by more than scenarios do
            rows = self.comparison
            differs = (rows["difference_ci95_low"] > 0) | (rows["difference_ci95_high"] < 0)
            telling = sorted(rows.loc[differs, "output"].unique(), key=results.outputs.index) or telling
        return list(dict.fromkeys([*watched, *results.protocol.fits, *added])) or (telling or results.outputs)[:1]

    @cached_property
    def _levels(self) -> dict[int, dict[Axis, Any]]:
        """Those that tell each detailed config from others, apart from its scenario."""
        configs, scenario = self.excerpt.detailed, self.results.config_columns[: bool(self.results.spec.scenario)]
        columns = {name: codes(configs[name]).tolist() for name in self.survey.axes if name not in scenario}
        levels = {}
        for row, (config_id, block) in enumerate(configs["block"].items()):
            names = [name for name in columns if name in self.survey.blocks[block].factors] or columns
            levels[config_id] = {self.axes[name]: columns[name][row] for name in names}
        return levels

    def _settings(self, compared: Sequence[int]) -> dict[int, str]:
        return {id // len(self.results.spec.scenario): levels_text(self._levels[id]) for id in compared}

    def _labels(self) -> dict[int, str]:
        configs, scenarios, labels = self.excerpt.detailed, self.results.spec.scenario, {}
        for config_id, levels in self._levels.items():
            labels[config_id] = config_label(config_id, levels, self.noun)
            if scenarios:
                name = scenarios[config_id % len(scenarios)].name
                labels[config_id] = f"{config_id}: {name}, {levels_text(levels)}" if levels else name
            if failed := configs["failed"][config_id]:
                labels[config_id] += f" ({failed:,} of {configs['runs'][config_id]:,} failed)"
        bare = {id: label.removeprefix(f"{id}: ") for id, label in labels.items()}
        return bare if self.choices.has_wording and len(set(bare.values())) == len(bare) else labels
