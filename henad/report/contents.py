"""Everything that a report shows, gathered in a few passes over the tables."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from henad.analysis.caveats import caveats, cut_windows
from henad.analysis.histograms import values_outside
from henad.analysis.results import Results
from henad.analysis.sensitivity import Sensitivity, has_sobol_block, sensitivity
from henad.analysis.statistics import is_failed
from henad.analysis.summarize import baseline_runs
from henad.analysis.tables import codes
from henad.errors import HenadError, unknown
from henad.plan.reducers import listed_reducers
from henad.report.axes import axes_of, config_label
from henad.report.batches import take_batches
from henad.report.curves import take_curves
from henad.report.excerpt import evenly, take_excerpt
from henad.report.standing import Standing
from henad.report.survey import BEST_FITS, Survey
from henad.store.files import RUNS
from henad.text import counted

MOST_CONFIGS, _CONFIGS_AT_FIRST = 10, 5
_MOST_CONTRASTED = 24


@dataclass(frozen=True)
class Choices:
    """What the page opens on, and the figures show. What is left out is chosen from the study."""

    outputs: Sequence[str] = ()
    configs: Sequence[int] = ()
    baseline: int | None = None


class Contents:
    """A report's data.

    Args:
        room: The share of the usual amount of data to take.

    Attributes:
        outputs: The outputs to show first. Empty only if the study has none.
        configs: The ids of the configs to show first.
        labels: A name for each config that a reader can choose.
        best_fits: For each fit, how a config's runs make one distance, and the lowest distances by config id.
        fitted_runs: The unfailed runs of those configs.
        contrasted: For each table whose columns vary together, the ids of the rows that are drawn as contrasts.
        remarks: Sentences on outputs and stats that do not mean all that their names say.
        sobol: The indices of a Sobol design, or why it has none.
    """

    def __init__(self, results: Results, choices: Choices, room: float = 1) -> None:
        _check(results, choices)
        self.results, self.axes, self.room = results, axes_of(results), room
        self.noun = "candidate" if results.spec.search else "config"
        self.standing = Standing(results) if results.spec.search else None
        chunks = results.chunks(RUNS)
        with results.by_config(map(self.standing.as_candidates, chunks) if self.standing else chunks) as groups:
            self.survey = Survey(results, groups)
            baseline = baseline_runs(results, groups, choices.baseline)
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
            wanted = dict.fromkeys([*self.configs, self.baseline, *fitted, *self._leaders(), *contrasted])
            wanted_ids = [config_id for config_id in wanted if config_id is not None]
            self.outputs = list(dict.fromkeys(choices.outputs)) or self._first_outputs()
            self.excerpt = take_excerpt(results, groups, self.survey, wanted_ids, baseline, room)
            self.batches = take_batches(results, groups, self.survey, self.excerpt, self.outputs, room)
            try:
                self.sobol: Sensitivity | str | None = (
                    sensitivity(results, groups) if has_sobol_block(results) else None
                )
            except HenadError as error:
                self.sobol = str(error)
        self.labels = self._labels()
        outside = values_outside(results)
        histograms = [found.stat for found in outside]
        self.curves = take_curves(results, self.excerpt, self.survey.last_tick, len(self.configs), room, histograms)
        self.remarks = [*cut_windows(self.survey.cut, self.survey.runs), *map(str, outside)]
        self.left_out = [*self.excerpt.left_out, *self.curves.left_out]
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
        return self.standing.leaders.index[self.standing.leaders.index.isin(self.survey.blocks[0].config_ids)].tolist()

    def _best_fits(self) -> dict[str, tuple[str, pd.Series]]:
        """A search for the lowest distance has its own ranking."""
        best = {output: self.survey.best_fits(output) for output in self.results.protocol.fits}
        objective = self.standing and self.standing.search.objective
        if self.standing and objective and objective.column in best and objective.goal == "minimize":
            scores = self.standing.leaders["score"][self._leaders()].dropna()
            best[objective.column] = str(objective.aggregate), scores.head(BEST_FITS)
        return best

    def _first_configs(self) -> list[int]:
        blocks = [block.config_ids for block in self.survey.blocks.values()]
        if leaders := self._leaders():
            return leaders[:_CONFIGS_AT_FIRST]
        if not blocks:
            return []
        ids = blocks[0] if len(blocks[0]) >= _CONFIGS_AT_FIRST else np.concatenate(blocks)
        return evenly(ids, _CONFIGS_AT_FIRST).tolist()

    def _first_outputs(self) -> list[str]:
        """What the spec asks for by name, or else an output that the design has an effect on."""
        results = self.results
        watched = results.manifest.search.watched_columns if results.manifest.search else []
        stats = results.schema.stat_columns
        added = [
            f"{stats[results.schema.column_index(column)]}:{kind}"
            for column, kind in listed_reducers(results.spec.measure)
        ]
        telling = [output for output in results.outputs if output in self.survey.telling]
        return list(dict.fromkeys([*watched, *results.protocol.fits, *added])) or (telling or results.outputs)[:1]

    def _labels(self) -> dict[int, str]:
        configs = self.excerpt.detailed
        columns = {name: codes(configs[name]).tolist() for name in self.survey.axes}
        labels = {}
        for row, (config_id, block) in enumerate(configs["block"].items()):
            factors = self.survey.blocks[block].factors
            names = [name for name in self.survey.axes if name in factors] or self.survey.axes
            levels = {self.axes[name]: columns[name][row] for name in names}
            labels[config_id] = config_label(config_id, levels, self.noun)
            if failed := configs["failed"][config_id]:
                labels[config_id] += f" ({failed:,} of {configs['runs'][config_id]:,} failed)"
        return labels


def _check(results: Results, choices: Choices) -> None:
    for output in choices.outputs:
        if output not in results.outputs:
            raise unknown("output", output, results.outputs)
    if len(set(choices.configs)) > MOST_CONFIGS:
        raise HenadError(f"a figure shows {MOST_CONFIGS} configs at most")
