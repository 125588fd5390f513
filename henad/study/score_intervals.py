"""95% intervals for a score over replicates. Each is NaN where the replicates cannot give one."""

import functools
import math
from collections.abc import Callable

import numpy as np

from henad.plan.distances import Distance
from henad.search.method import aggregated
from henad.store.summary import t_quantile

_RESAMPLES, _WEIGHTS_AT_ONCE, _HALVINGS = 2000, 1_000_000, 12
_NORMAL_QUANTILE = 1.959963984540054


def mean_interval(values: list[float]) -> tuple[float, float]:
    if len(values) < 2 or not all(map(math.isfinite, values)):
        return math.nan, math.nan
    mean = aggregated(values, "mean")
    half_width = float(t_quantile(np.array(len(values) - 1)) * np.std(values, ddof=1)) / math.sqrt(len(values))
    return mean - half_width, mean + half_width


def median_interval(values: list[float]) -> tuple[float, float]:
    """Two order statistics that enclose the median with at least 95% confidence, whatever the distribution."""
    ordered, count = sorted(values), len(values)
    outside, ways, tail = 0, 1, 1  # `tail` counts the ways that at most `outside` values lie below the median
    while 40 * tail <= 2**count:
        ways = ways * (count - outside) // (outside + 1)
        outside, tail = outside + 1, tail + ways
    return (ordered[outside - 1], ordered[-outside]) if outside else (math.nan, math.nan)


def mean_curve_interval(fit: Distance, values: np.ndarray) -> tuple[float, float]:
    """A bootstrap interval for the distance of the model's expected curve, from `values[replicate, column]`.

    Noise in a mean curve adds to its distance, so a percentile interval would never hold a distance near 0. The upper
    end is a percentile. The lower is the least distance that the noise could have raised to the one found.
    """
    curves = fit.modelled(values)
    if len(curves) < 2 or not np.isfinite(curves).all():
        return math.nan, math.nan
    mean, distance_of = curves.mean(axis=0), functools.partial(fit.of_curves, values=values[0])
    errors, found = _errors_of_the_mean(curves - mean), float(distance_of(mean))

    def highest(curve: np.ndarray) -> float:
        return float(np.quantile(distance_of(curve + errors), 0.975))

    def lowest(residuals_at: Callable[[float], np.ndarray]) -> float:
        """Along a path from the data, at 0, to the mean curve, at 1."""
        too_near, far_enough = 0.0, 1.0
        for _ in range(_HALVINGS):
            middle = (too_near + far_enough) / 2
            is_too_near = highest(fit.data + residuals_at(middle)) < found
            too_near, far_enough = (middle, far_enough) if is_too_near else (too_near, middle)
        return float(distance_of(fit.data + residuals_at(too_near)))

    # The expected curve may miss the data a little everywhere, or only at a few ticks, where noise adds more.
    residuals = mean - fit.data
    sizes = np.abs(residuals)
    everywhere = lowest(lambda share: share * residuals)
    at_a_few = lowest(lambda share: np.sign(residuals) * np.maximum(sizes - (1 - share) * sizes.max(), 0))
    return min(everywhere, at_a_few, found), max(highest(mean), found)


def _errors_of_the_mean(deviations: np.ndarray) -> np.ndarray:
    """A curve for each resample of whole replicates, widened to Student's t, since few replicates vary too little."""
    count, generator = len(deviations), np.random.default_rng(0)
    rounds = -(-_RESAMPLES * count // _WEIGHTS_AT_ONCE)
    weights = (generator.multinomial(count, np.full(count, 1 / count), -(-_RESAMPLES // rounds)) for _ in range(rounds))
    widening = float(t_quantile(np.array(count - 1))) / _NORMAL_QUANTILE / math.sqrt(count * (count - 1))
    return widening * np.concatenate([part @ deviations for part in weights])
