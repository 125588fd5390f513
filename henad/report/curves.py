"""The series of the configs that a reader can choose: a band for each, and a few single runs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from henad.analysis.results import Results
from henad.analysis.statistics import Moments
from henad.plan.reducers import protocol_of
from henad.report.excerpt import Excerpt
from henad.store.files import SERIES

# At full room: the ticks times stats that the page has bands for, and its values of single runs.
_BAND_CELLS, _SINGLE_VALUES = 40_000, 120_000
_VALUES_IN_MEMORY = 6_000_000
_MOST_TICKS, _FEWEST_TICKS, _CONFIGS_BEFORE_TICKS, _MOST_SINGLES = 1000, 50, 20, 20
_BAND_QUANTILES = {"q10": 0.1, "median": 0.5, "q90": 0.9}


@dataclass(frozen=True)
class Curves:
    """Series as the page draws them.

    Attributes:
        bands: For each stat, `n`, `mean`, `sd`, `q10`, `median` and `q90`, indexed by config id and tick. Where all of a
            config's runs stop early, a last row has `n` 0.
        singles: Series rows, with `config_id`.
    """

    bands: dict[str, pd.DataFrame]
    singles: pd.DataFrame
    left_out: list[str]


def take_curves(results: Results, excerpt: Excerpt, last_tick: int, wanted: int, room: float) -> Curves | None:
    """None if the study has no series. The first `wanted` detailed configs get a curve whatever the room."""
    protocol, stats = protocol_of(results.spec, results.schema), list(results.tables.stat_names.values())
    if not protocol.series_every or not stats or excerpt.sound_runs.empty:
        return None
    intervals = max(1, -(-(last_tick - protocol.warmup) // protocol.series_every))
    cells = int(room * _BAND_CELLS) // len(stats)
    most_intervals = np.clip(
        cells // min(len(excerpt.detailed), max(wanted, _CONFIGS_BEFORE_TICKS)), _FEWEST_TICKS, _MOST_TICKS
    )
    stride = -(-intervals // int(most_intervals))
    every, ticks = protocol.series_every * stride, intervals // stride + 2
    config_ids = excerpt.detailed.index[: max(wanted, cells // ticks)]
    most_runs = max(1, _VALUES_IN_MEMORY // (len(config_ids) * ticks * (len(stats) + 3)))
    most_singles = int(np.clip(room * _SINGLE_VALUES // (len(config_ids) * ticks * (len(stats) + 3)), 1, _MOST_SINGLES))

    runs = excerpt.sound_runs[excerpt.sound_runs["config_id"].isin(config_ids)].groupby("config_id").head(most_runs)
    single_ids = runs.groupby("config_id").head(most_singles)["run_id"]
    config_of_run = runs.set_index("run_id")["config_id"].sort_index()
    on_cadence, singles = [results.tables.empty(SERIES)], [results.tables.empty(SERIES)]
    for chunk in results.series_chunks(config_of_run.index.to_numpy()):
        # A stopped run's last sample may fall between the others' ticks, where it would be a mean of its own.
        shared = ((chunk["tick"] - protocol.warmup) % every == 0) | (chunk["tick"] == protocol.last_tick)
        on_cadence.append(chunk[shared])
        singles.append(
            chunk[(shared | (chunk["run_id"] != chunk["run_id"].shift(-1))) & chunk["run_id"].isin(single_ids)]
        )
    rows, single_rows = pd.concat(on_cadence, ignore_index=True), pd.concat(singles, ignore_index=True)
    if rows.empty:
        return None

    left_out = []
    if len(config_ids) < len(excerpt.detailed):
        left_out.append(f"Series are drawn for {len(config_ids):,} configs; `henad report --config ID` picks others.")
    if stride > 1:
        left_out.append(
            f"Series are drawn every {every:,} ticks, though series.csv has them every {protocol.series_every:,}."
        )
    used, configs = runs.groupby("config_id").size(), excerpt.detailed.loc[config_ids]
    if (used < (configs["runs"] - configs["failed"])[used.index]).any():
        left_out.append(f"A band rests on the first {used.max():,} runs of its config at most.")
    if len(single_ids) < len(runs):
        left_out.append(f"Of each config's single runs, the series show the first {most_singles}.")
    bands = _bands(rows[stats], rows["run_id"].map(config_of_run), rows["tick"], every, protocol.last_tick)
    single_rows.insert(0, "config_id", single_rows["run_id"].map(config_of_run), allow_duplicates=True)
    return Curves(bands, single_rows, left_out)


def _bands(
    values: pd.DataFrame, config_ids: pd.Series, ticks: pd.Series, every: int, last_tick: int
) -> dict[str, pd.DataFrame]:
    keys = [config_ids.rename("config_id"), ticks]
    moments = Moments.of(values, keys)
    quantiles = values.groupby(keys).quantile(list(_BAND_QUANTILES.values()))
    parts = vars(moments) | {name: quantiles.xs(share, level=2) for name, share in _BAND_QUANTILES.items()}
    ends = ticks.groupby(keys[0]).max()
    after_ends = [(config_id, min(end + every, last_tick)) for config_id, end in ends.items() if end < last_tick]
    index = pd.MultiIndex.from_tuples(sorted([*moments.n.index, *after_ends]), names=["config_id", "tick"])
    return {
        stat: pd.DataFrame({name: part[stat] for name, part in parts.items()}).reindex(index).fillna({"n": 0})
        for stat in values
    }
