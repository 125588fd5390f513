"""The series of the configs that a reader can choose: a band for each, and a few single runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from henad.analysis.histograms import outside
from henad.analysis.results import Results
from henad.analysis.statistics import Moments, quantiles_by_group
from henad.model.schema import StatSchema
from henad.plan.measure import Protocol
from henad.report.excerpt import Excerpt
from henad.store.files import SERIES

# At full room: the ticks times stats that the page has bands for, and its values of single runs.
_BAND_CELLS, _SINGLE_VALUES = 40_000, 150_000
_VALUES_IN_MEMORY = 6_000_000
_MOST_TICKS, _FEWEST_TICKS, _FAIR_CONFIGS, _MOST_SINGLES = 1000, 50, 20, 20
_BAND_QUANTILES = {"q10": 0.1, "median": 0.5, "q90": 0.9}
_PREDICTIVE_QUANTILES = {"q025": 0.025, "q975": 0.975}


@dataclass(frozen=True)
class Curves:
    """Series as the page draws them.

    Attributes:
        bands: For each stat, `n`, `mean`, `sd`, `q10`, `median` and `q90`, indexed by config id and tick. Draws add
            `q025` and `q975`. A run that has stopped stays in them, and then `running` counts those of the `n` that
            have not. Empty if there is nothing to draw.
        singles: Series rows, with `config_id`.
        every: The ticks between a band's points.
        damaged: How many of the runs that were read lack the end of their series.
        outside: The stats that count a histogram's values outside its edges.
    """

    bands: dict[str, pd.DataFrame] = field(default_factory=dict)
    singles: pd.DataFrame = field(default_factory=pd.DataFrame)
    left_out: list[str] = field(default_factory=list)
    every: int = 0
    damaged: int = 0
    outside: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Budget:
    """The ticks between points, and the numbers of configs and of each one's runs, in bands and drawn singly."""

    every: int
    configs: int
    runs: int
    configs_with_singles: int
    singles: int


def _budget(results: Results, protocol: Protocol, last_tick: int, offered: int, wanted: int, room: float) -> _Budget:
    """Thins the ticks until a fair number of configs fits, and then takes as many configs as there is room for."""
    stats, fair = len(results.tables.stat_names), min(offered, max(wanted, _FAIR_CONFIGS))
    intervals = max(1, -(-(last_tick - protocol.warmup) // protocol.series_every))
    cells = int(room * _BAND_CELLS) // stats
    stride = -(-intervals // int(np.clip(cells // fair, _FEWEST_TICKS, _MOST_TICKS)))
    ticks = intervals // stride + 2
    values_of_a_run = ticks * (stats + 3)  # with its keys
    with_every_run = _VALUES_IN_MEMORY // (values_of_a_run * results.manifest.plan.replicates)
    configs = max(wanted, min(offered, cells // ticks, max(fair, with_every_run)))
    all_singles = int(room * _SINGLE_VALUES) // values_of_a_run
    singles = min(max(1, all_singles // fair), _MOST_SINGLES)
    with_singles = all_singles // min(singles, results.manifest.plan.replicates)
    runs = max(1, _VALUES_IN_MEMORY // (configs * values_of_a_run))
    return _Budget(protocol.series_every * stride, configs, runs, max(wanted, with_singles), singles)


def take_curves(
    results: Results, excerpt: Excerpt, last_tick: int, wanted: int, room: float, histograms: Sequence[StatSchema]
) -> Curves:
    """The first `wanted` detailed configs get a curve whatever the room.

    Each of `histograms` gets a stat `LABEL.outside`, for its values outside the edges.
    """
    protocol, stats = results.protocol, list(results.tables.stat_names.values())
    if not protocol.series_every or not stats or excerpt.sound_runs.empty:
        return Curves()
    budget = _budget(results, protocol, last_tick, len(excerpt.detailed), wanted, room)
    configs = excerpt.detailed.head(budget.configs)
    runs = excerpt.sound_runs[excerpt.sound_runs["config_id"].isin(configs.index)]
    runs = runs.groupby("config_id").head(budget.runs).set_index("run_id").sort_index()
    with_singles = configs.index[: budget.configs_with_singles]
    single_ids = runs[runs["config_id"].isin(with_singles)].groupby("config_id").head(budget.singles).index

    on_cadence, singles, damaged = [results.tables.empty(SERIES)], [results.tables.empty(SERIES)], len(runs)
    ends = [results.tables.empty(SERIES)]
    for chunk in results.series_chunks(runs.index.to_numpy(), skim=True):
        is_last = chunk["tick"] == chunk["run_id"].map(runs["ticks"])
        # A stopped run's last sample may fall between the others' ticks, where it would be a mean of its own.
        shared = ((chunk["tick"] - protocol.warmup) % budget.every == 0) | (chunk["tick"] == protocol.last_tick)
        on_cadence.append(chunk[shared])
        singles.append(chunk[(shared | is_last) & chunk["run_id"].isin(single_ids)])
        ends.append(chunk[is_last])
        damaged -= int(is_last.sum())
    rows, single_rows = pd.concat(on_cadence, ignore_index=True), pd.concat(singles, ignore_index=True)
    if rows.empty:
        return Curves(damaged=damaged)
    incidences = [stats[column] for column in results.schema.incidence_columns]
    held = _held_samples(pd.concat(ends, ignore_index=True), protocol, budget.every, incidences)
    rows = pd.concat([rows, held], ignore_index=True)

    added = {name: histogram for histogram in histograms if (name := f"{histogram.label}.outside") not in stats}
    for name, histogram in added.items():
        stats.append(name)
        rows[name], single_rows[name] = outside(rows, histogram), outside(single_rows, histogram)

    used = runs.groupby("config_id").size()
    left_out = {
        f"Series are drawn for {len(configs):,} configs.": len(configs) < len(excerpt.detailed),
        f"Series are drawn only every {budget.every:,} ticks.": budget.every > protocol.series_every,
        f"A band rests on the first {used.max():,} runs of its config at most.": (
            used < (configs["runs"] - configs["failed"])[used.index]
        ).any(),
        f"Series of single runs are drawn for {len(with_singles):,} configs, up to {budget.singles} of each.": (
            len(single_ids) < len(runs)
        ),
    }
    shares = _BAND_QUANTILES | (_PREDICTIVE_QUANTILES if results.spec.draws else {})
    config_ids = rows["run_id"].map(runs["config_id"])
    bands = _bands(rows[stats], [config_ids.rename("config_id"), rows["tick"]], len(held), shares)
    single_rows.insert(0, "config_id", single_rows["run_id"].map(runs["config_id"]), allow_duplicates=True)
    return Curves(
        bands,
        single_rows,
        [sentence for sentence, holds in left_out.items() if holds],
        budget.every,
        damaged,
        list(added),
    )


def _held_samples(ends: pd.DataFrame, protocol: Protocol, every: int, incidences: list[str]) -> pd.DataFrame:
    """What runs count for from their last samples until the longest has ended. Dropping them would bias the curve."""
    if ends.empty or ends["tick"].min() == protocol.last_tick:
        return ends.head(0)
    last_ticks = ends["tick"].to_numpy(np.int64)
    ticks = np.arange(protocol.warmup, int(last_ticks.max()) + every, every).clip(max=protocol.last_tick)
    run, later = np.nonzero(last_ticks[:, None] < ticks)
    return ends.iloc[run].assign(tick=ticks[later].astype(ends["tick"].dtype), **dict.fromkeys(incidences, 0.0))


def _bands(values: pd.DataFrame, keys: list[pd.Series], held: int, shares: dict[str, float]) -> dict[str, pd.DataFrame]:
    """The last `held` rows are those of runs that have stopped."""
    moments = Moments.of(values, keys)
    points = quantiles_by_group(values.to_numpy(), values.groupby(keys).ngroup().to_numpy(), list(shares.values()))
    quantiles = (pd.DataFrame(each, moments.n.index, values.columns) for each in points)
    parts = vars(moments) | dict(zip(shares, quantiles, strict=True))
    if held:
        counted = np.isfinite(values)
        counted.iloc[-held:] = False
        parts["running"] = counted.groupby(keys).sum()
    return {stat: pd.DataFrame({name: part[stat] for name, part in parts.items()}) for stat in values}
