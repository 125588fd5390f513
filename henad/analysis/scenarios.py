"""Compares scenarios seed by seed. A frame must hold every scenario of each block's config that it holds at all."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from henad.analysis.statistics import Moments, cut_counts, long_table, sound_values, student
from henad.plan.folds import is_tick

_QUANTILES = {"q025": 0.025, "median": 0.5, "q975": 0.975}


def compare(
    runs: pd.DataFrame, outputs: Sequence[str], count: int, baseline: int = 0, windows: Mapping[str, int] | None = None
) -> pd.DataFrame:
    """A row for each config and output. `count` is the number of scenarios, and `baseline` the place of one."""
    configs, reps = runs["config_id"], runs["rep"]
    values, first_ids = sound_values(runs, outputs), configs - configs % count
    by_run = values.set_axis(pd.MultiIndex.from_arrays([configs, reps]))
    base = by_run.reindex(pd.MultiIndex.from_arrays([first_ids + baseline, reps])).set_axis(runs.index)
    differences = values - base
    base = base.where(differences.notna())
    own, paired = Moments.of(values, configs), Moments.of(differences, configs)
    # A percentage of a total that is negative, of values of either sign, or of a point in time would mislead.
    is_amount = ((values >= 0) & (base >= 0) | differences.isna()).groupby(configs).all()
    is_amount[list(filter(is_tick, outputs))] = False
    shares = (100 * (base - values) / base.where(base > 0)).where(is_amount.loc[configs].set_axis(runs.index))
    is_other = np.asarray(own.n.index % count != baseline)[:, None]

    def against(part: pd.DataFrame) -> np.ndarray:
        return np.where(is_other, part, np.nan)

    averted = {name: part.where(is_amount) for name, part in _averted(base, differences, configs).items()}
    columns: dict[str, object] = {"n": own.n, **_with_interval("mean", own), **_quantiles("", values, configs)}
    columns |= {"baseline_id": (own.n.index // count * count + baseline).to_numpy()[:, None], "pairs": paired.n}
    for parts in (
        _with_interval("difference", paired),
        _quantiles("difference_", differences, configs),
        averted,
        _quantiles("averted_", shares, configs),
        {"chance_below_baseline": (differences < 0).where(differences.notna()).astype(float).groupby(configs).mean()},
    ):
        columns |= {name: against(part) for name, part in parts.items()}
    columns["averted_n"] = shares.groupby(configs).count() * is_other
    columns |= _chances(values, configs, [first_ids, reps], count)
    if windows:
        columns["cut"] = cut_counts(runs, windows).reindex(columns=outputs, fill_value=0)
    return long_table(own.n, columns)


def _with_interval(name: str, moments: Moments) -> dict[str, pd.DataFrame]:
    mean, half = moments.mean, moments.half_width
    return {name: mean, f"{name}_ci95_low": mean - half, f"{name}_ci95_high": mean + half}


def _quantiles(prefix: str, values: pd.DataFrame, configs: pd.Series) -> dict[str, pd.DataFrame]:
    grouped = values.groupby(configs)
    return {prefix + name: grouped.quantile(share) for name, share in _QUANTILES.items()}


def _averted(base: pd.DataFrame, differences: pd.DataFrame, configs: pd.Series) -> dict[str, pd.DataFrame]:
    """The percentage by which the mean falls, with a delta-method interval for that ratio of paired means."""
    level = base.groupby(configs).mean()
    level = level.where(level > 0)
    ratio = -differences.groupby(configs).mean() / level
    residuals = Moments.of(differences + base * ratio.loc[configs].set_axis(base.index), configs)
    half = student(residuals.n.to_numpy() - 1) * residuals.sd / np.sqrt(residuals.n) / level
    parts = {"averted": ratio, "averted_ci95_low": ratio - half, "averted_ci95_high": (ratio + half).clip(upper=1)}
    return {name: 100 * part + 0.0 for name, part in parts.items()}


def _chances(values: pd.DataFrame, configs: pd.Series, seeds: list[pd.Series], count: int) -> dict[str, pd.DataFrame]:
    """Over the seeds for which every scenario has a value. Scenarios that tie share that seed."""
    values = values.where(values.groupby(seeds).transform("count") == count)
    found = {"compared": values.groupby(configs).count()}
    for name, extreme in (("chance_lowest", "min"), ("chance_highest", "max")):
        wins = (values == values.groupby(seeds).transform(extreme)).astype(float)
        found[name] = (wins / wins.groupby(seeds).transform("sum")).groupby(configs).mean()
    return found
