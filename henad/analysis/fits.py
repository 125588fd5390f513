"""How well each config fits the observations, judged by its replicates' mean curve."""

import numpy as np
import pandas as pd

from henad.analysis.statistics import sound_values
from henad.plan.distances import Distance


def lacks_levels(runs: pd.DataFrame, output: str, fit: Distance) -> bool:
    """Whether some run was stored, by an earlier version, without its stats at the observed ticks."""
    levels = runs.reindex(columns=fit.level_columns)
    return bool((runs[output].notna() & levels.isna().all(axis=1)).any())


def fit_scores(runs: pd.DataFrame, output: str, fit: Distance) -> pd.DataFrame:
    """By config id: the distance of the `mean_curve`, and the `mean` of the single runs' distances.

    Both are NaN unless every run has a distance: a config that fails for some seeds is no fit.
    """
    config_ids = runs["config_id"]
    distances = sound_values(runs, [output])[output].groupby(config_ids)
    levels = runs.reindex(columns=fit.level_columns)
    curves = levels.groupby(config_ids).mean().where(levels.notna().any(axis=1).groupby(config_ids).all(), axis=0)
    params = runs[fit.params].groupby(config_ids)
    means = curves.join(params.mean()).to_numpy(np.float64)
    modelled = fit.modelled(means)
    if fit.params and (params.nunique() > 1).any(axis=None):  # a drawn reporting rate goes with its own run's curve
        singles = pd.DataFrame(fit.modelled(levels.join(runs[fit.params]).to_numpy(np.float64)), runs.index)
        modelled = np.where(np.isnan(modelled), np.nan, singles.groupby(config_ids).mean())
    of_curves = fit.of_curves(modelled, means)
    scores = pd.DataFrame({"mean_curve": of_curves, "mean": distances.mean()})
    return scores.where(distances.count() == distances.size(), axis=0)


def fits_table(runs: pd.DataFrame, fits: dict[str, Distance]) -> pd.DataFrame:
    """A row for each config and fit."""
    tables = [fit_scores(runs, output, fit).assign(output=output) for output, fit in fits.items()]
    table = pd.concat(tables).sort_index(kind="stable").reset_index().astype({"output": "string"})
    return table[["config_id", "output", "mean_curve", "mean"]]
