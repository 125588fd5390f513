"""Statistics of weighted particles."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from henad.search.abc_smc import WEIGHT

QUANTILES = {"q025": 0.025, "q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95, "q975": 0.975}


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """Over the values that are not NaN."""
    is_given = ~np.isnan(values)
    if not is_given.any():
        return np.full(len(shares), np.nan)
    return np.asarray(np.quantile(values[is_given], shares, weights=weights[is_given], method="inverted_cdf"))


def marginals(posterior: pd.DataFrame) -> pd.DataFrame:
    """A row for each numeric factor, and for each option of the others, whose `mean` is its probability."""
    weights, rows = posterior[WEIGHT].to_numpy() / posterior[WEIGHT].sum(), list[dict[str, object]]()
    for name, column in posterior.drop(columns=WEIGHT).items():
        if column.dtype.kind not in "fiu":
            shares = pd.Series(weights, column.index).groupby(column, observed=False).sum()
            texts = [str(option).lower() if column.dtype == bool else option for option in shares.index]
            rows += ({"factor": name, "option": text, "mean": share} for text, share in zip(texts, shares, strict=True))
            continue
        values = column.to_numpy(float)
        mean = weights @ values
        quantiles = zip(QUANTILES, weighted_quantiles(values, weights, list(QUANTILES.values())), strict=True)
        rows.append({"factor": name, "mean": mean, "sd": np.sqrt(weights @ (values - mean) ** 2), **dict(quantiles)})
    return pd.DataFrame(rows, columns=["factor", "option", "mean", "sd", *QUANTILES]).astype({"option": "string"})
