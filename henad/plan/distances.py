"""The observations of a fit, and the distance of whole arrays of curves from them.

The engine scores each single run with the same arithmetic, to the last bit, in `engine/fits.py`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Without a floor, one count where the model has none would make the deviance infinite.
LEAST_POISSON_MEAN = 0.01


@dataclass(frozen=True)
class Observed:
    """What a fit compares `scale` times the stat with: its level at each tick, or its change since the tick before.

    A NaN value is a gap. A run that a condition has stopped is taken to stay at its last sample.

    Attributes:
        columns: Those of `runs.csv` that hold a run's level at each of `ticks`.
    """

    ticks: tuple[int, ...]
    values: tuple[float, ...]
    scale: float
    changes: bool
    distance: str
    columns: tuple[str, ...]

    @cached_property
    def _filled(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.values))

    @cached_property
    def data(self) -> np.ndarray:
        """The values without the gaps."""
        return np.array(self.values)[self._filled]

    def modelled(self, levels: np.ndarray) -> np.ndarray:
        """From `levels[..., tick]`, what each value of `data` is compared with."""
        with np.errstate(all="ignore"):
            before = levels[..., self._filled - 1] if self.changes else 0.0
            return self.scale * (levels[..., self._filled] - before)

    def distance_of(self, modelled: np.ndarray) -> np.ndarray:
        """For each curve of `modelled[..., observation]`. NaN where the distance is not finite.

        A NaN in a curve is a stat without a value. That observation is left out, and a curve of only those has NaN.
        """
        is_given = ~np.isnan(modelled)
        count = is_given.sum(axis=-1)
        with np.errstate(all="ignore"):
            # Added up in order, so that a search ranks its candidates alike on every machine.
            total = np.cumsum(np.where(is_given, self._terms(modelled), 0.0), axis=-1)[..., -1]
            total = np.where(np.isfinite(total) & (count > 0), total, np.nan)
        if self.distance == "poisson":
            return total
        mean = total / np.maximum(count, 1)
        return np.sqrt(mean) if self.distance == "rmse" else mean

    def _terms(self, modelled: np.ndarray) -> np.ndarray:
        gaps: np.ndarray = np.abs(modelled - self.data)
        if self.distance != "poisson":
            return gaps * gaps if self.distance == "rmse" else gaps
        from scipy.special import xlogy  # the last bit of numpy's logarithm depends on the CPU

        mean = np.maximum(modelled, LEAST_POISSON_MEAN)
        halves = xlogy(self.data, self.data / mean) - (self.data - mean)
        return np.where(np.isfinite(modelled), 2 * np.where(self.data == 0, np.maximum(modelled, 0.0), halves), gaps)
