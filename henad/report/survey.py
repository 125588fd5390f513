"""The first pass over a study's runs: what there is, and what went wrong."""

import csv
import itertools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from henad.analysis.extent import Extent
from henad.analysis.fits import fit_scores, lacks_levels
from henad.analysis.grouping import RunsByConfig
from henad.analysis.results import Results
from henad.analysis.statistics import Moments, cut_counts, is_failed, sound_values
from henad.analysis.tables import codes
from henad.plan.folds import is_first
from henad.plan.runs import Status, StopReason
from henad.plan.spec import Spec
from henad.plan.spec_tables import Block

_MOST_LEVELS = 64  # of an axis of a table that is drawn as a grid
_MOST_TROUBLES = 200
BEST_FITS = 3


@dataclass
class BlockSurvey:
    """A block of the design, or a search.

    Attributes:
        factors: The config columns that it sets, if only to one level.
        levels: Each config column's values as `codes` gives them: all of a factorial's, and some of another's.
        rows: The distinct combinations of levels in a table that has few levels.
    """

    id: int
    design: str
    factors: list[str]
    levels: dict[str, np.ndarray]
    config_ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    rows: pd.DataFrame | None = None
    has_scenarios: bool = False

    @property
    def axes(self) -> list[str]:
        return [name for name, levels in self.levels.items() if len(levels) > 1]

    @property
    def is_only_scenarios(self) -> bool:
        return self.has_scenarios and set(self.axes) <= {next(iter(self.levels))}

    @property
    def is_grid(self) -> bool:
        is_listed = self.rows is not None or self.design in ("factorial", "zip")
        return bool(self.axes) and is_listed and not self.is_only_scenarios

    @property
    def is_crossed(self) -> bool:
        """Whether one axis can change while the others stay."""
        if self.rows is None:
            return self.design == "factorial" or (self.is_grid and len(self.axes) == 1)
        return self.is_grid and len(self.rows) == math.prod(map(len, self.levels.values()))

    @cached_property
    def is_confounded(self) -> bool:
        """Whether this is a table in which two columns vary together, so that a mean along one mixes in the other."""
        if self.rows is None or not self.is_grid:
            return False
        for one, other in itertools.combinations(self.axes, 2):
            counts = pd.crosstab(self.rows[one], self.rows[other]).to_numpy()
            if (counts * len(self.rows) != np.outer(counts.sum(axis=1), counts.sum(axis=0))).any():
                return True
        return False

    @property
    def is_sample(self) -> bool:
        return bool(self.axes) and self.design not in ("factorial", "zip") and not self.is_only_scenarios

    def add(self, configs: pd.DataFrame) -> None:
        self.config_ids = np.append(self.config_ids, configs["config_id"])
        for name, levels in self.levels.items():
            merged = np.union1d(levels, codes(configs[name]))
            self.levels[name] = merged if self.design == "factorial" else merged[: _MOST_LEVELS + 1]
        if self.design == "table" and all(len(levels) <= _MOST_LEVELS for levels in self.levels.values()):
            rows = pd.DataFrame({name: codes(configs[name]) for name in self.levels})
            self.rows = pd.concat([self.rows, rows]).drop_duplicates(ignore_index=True)
        else:
            self.rows = None


@dataclass(kw_only=True)
class Trouble(Extent):
    """Runs that were not ok, and whose notes differ only in their numbers."""

    status: str
    note: str
    first_run: int


class Survey:
    """Counts over all runs. `columns` are the config columns that can be axes.

    Attributes:
        reached: For each `first` output, how many unfailed runs have a value.
        cut: For each output with an `@`, how many runs the stop condition ended before the end of its window.
        without_levels: The fits whose mean curves are unknown, since an earlier version stored the runs.
        telling: The outputs that differ between configs by more than their noise.
    """

    def __init__(self, results: Results, groups: RunsByConfig, columns: list[str]) -> None:
        self._results, self._columns = results, columns
        self.runs, self.stopped, self.sound, self.last_tick = len(groups.run_ids), 0, 0, 0
        self.statuses = Counter[str]()
        self.blocks: dict[int, BlockSurvey] = {}
        self.troubles: dict[tuple[str, str], Trouble] = {}
        left_out = {f"{title}:fired" for scenario in results.spec.scenario for title in scenario.without}
        self.reached = {output: 0 for output in results.outputs if is_first(output) and output not in left_out}
        self.cut = Counter[str]()
        self.without_levels = set[str]()
        self._lowest_distances: dict[tuple[str, str], pd.Series] = defaultdict(lambda: pd.Series(dtype=float))
        self.telling, self.extent = set[str](), Extent()
        for runs in groups.each("counting the runs") if self.runs else ():
            self._count(runs)
            self.extent.add(runs, columns)
            self._add_configs(runs.drop_duplicates("config_id"))
            if (is_troubled := runs["status"] != Status.OK.text).any():
                self._add_troubles(runs[is_troubled])
            self._add_outputs(runs)
            self._add_fits(runs)

    @property
    def axes(self) -> list[str]:
        """The config columns that vary, within a block or between blocks."""
        return [name for name, (low, high) in self.extent.bounds.items() if low < high]

    def best_fits(self, output: str) -> tuple[str, pd.Series]:
        """How a config's runs make one distance, and the lowest distances by config id."""
        aggregate = "mean" if output in self.without_levels else "mean_curve"
        return aggregate, self._lowest_distances[output, aggregate]

    def _count(self, runs: pd.DataFrame) -> None:
        sound = runs[~is_failed(runs)]
        self.statuses.update(runs["status"].value_counts().to_dict())
        self.sound += len(sound)
        self.stopped += int((sound["stop_reason"] == StopReason.CONDITION.text).sum())
        self.cut.update(cut_counts(runs, self._results.protocol.windows).sum().to_dict())
        self.last_tick = int(sound["ticks"].to_numpy().max(initial=self.last_tick))

    def _add_configs(self, configs: pd.DataFrame) -> None:
        for number, rows in configs.groupby("block"):
            if number not in self.blocks:
                levels = {name: codes(rows[name])[:0] for name in self._columns}
                block, names = blocks_of(self._results.spec)[number], self._results.tables.config_names
                factors = [name for column, name in names.items() if column in columns_set_by(block)]
                factors += self._results.config_columns[: bool(self._results.spec.scenario)]
                self.blocks[number] = BlockSurvey(int(number), block.design, factors, levels)
                self.blocks[number].has_scenarios = bool(self._results.spec.scenario)
            self.blocks[number].add(rows)

    def _add_troubles(self, runs: pd.DataFrame) -> None:
        kinds = runs["note"].str.replace(r"[0-9][0-9.]*", "0", regex=True)
        for key, rows in runs.groupby([runs["status"], kinds], observed=True, sort=False):
            if key not in self.troubles and len(self.troubles) < _MOST_TROUBLES:
                self.troubles[key] = Trouble(
                    status=key[0], note=rows["note"].iloc[0], first_run=int(rows["run_id"].iloc[0])
                )
            if key in self.troubles:
                self.troubles[key].add(rows, self._columns)

    def _add_outputs(self, runs: pd.DataFrame) -> None:
        moments = Moments.of(sound_values(runs, self._results.outputs), runs["config_id"])
        for output in self.reached:
            self.reached[output] += int(moments.n[output].sum())
        self.telling.update(moments.mean.columns[moments.mean.var() > (moments.sd**2).mean().fillna(0)])

    def _add_fits(self, runs: pd.DataFrame) -> None:
        for output, observed in self._results.protocol.fits.items():
            if lacks_levels(runs, output, observed):
                self.without_levels.add(output)
            for aggregate, distances in fit_scores(runs, output, observed).items():
                found = pd.concat([self._lowest_distances[output, aggregate], distances.dropna()])
                self._lowest_distances[output, aggregate] = found.nsmallest(BEST_FITS)


def blocks_of(spec: Spec) -> list[Block]:
    """With a search's space as a block of the design `search`."""
    return [Block(design="search", factors=spec.search.space)] if spec.search else spec.block or [Block()]


def columns_set_by(block: Block) -> list[str]:
    """A table's are those of its header."""
    header = (block.table_text or "").partition("\n")[0]
    return [factor.column for factor in block.factors] or [name.strip() for name in next(csv.reader([header]))]
