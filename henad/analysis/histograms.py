"""The values that a histogram has no bucket for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from henad.analysis.results import Results
from henad.model.schema import StatSchema
from henad.store.files import SERIES


@dataclass
class Outside:
    """How many of a histogram's `values`, over all samples in the series, lie outside its edges."""

    stat: StatSchema
    count: float = 0
    values: float = 0

    def __str__(self) -> str:
        label, first, last = self.stat.label, self.stat.columns[0], self.stat.columns[-2]
        edges = f"{first.removeprefix(f'{label}.').partition(',')[0]},{last.rpartition(',')[2]}"
        return (
            f"{label}: {self.count:,.0f} of the {self.values:,.0f} values in the series "
            f"({100 * self.count / self.values:.3g}%) lie outside the edges {edges}, and so in no bucket."
        )


def outside(series: pd.DataFrame, histogram: StatSchema) -> pd.Series:
    """For each row. The buckets are added in the engine's order, so that fractional counts leave no rounding error."""
    *buckets, total = histogram.columns
    return series[total] - np.cumsum(series[buckets].to_numpy(), axis=1)[:, -1]


def values_outside(results: Results) -> list[Outside]:
    """For each histogram that has any. The series are read only if the model has a histogram."""
    histograms = [Outside(stat) for stat in results.schema.stats if stat.is_histogram and len(stat.columns) > 1]
    for chunk in results.chunks(SERIES) if histograms else ():
        for found in histograms:
            found.count += outside(chunk, found.stat).sum()
            found.values += chunk[found.stat.columns[-1]].sum()
    return [found for found in histograms if found.count > 0 and found.values > 0]
