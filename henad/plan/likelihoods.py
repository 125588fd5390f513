"""The kinds of distance between observations and a model's values, and the noise that each likelihood stands for.

The logarithms are scipy's, since the last bit of numpy's depends on the CPU.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

# Without a floor, one count where the model has none would make a likelihood zero, and leave a search no slope.
LEAST_COUNT = 0.01
_MOST_COUNT = 1e18  # that numpy can draw


class Expected(NamedTuple):
    """What the model says of each observation. The arrays broadcast to `[..., observation]`.

    Attributes:
        rate: The size of the factor that is in `mean`.
        noise: The value of the kind's `noise_key`.
        trials: Those of a binomial, if the data have them.
    """

    mean: np.ndarray
    rate: Any
    noise: Any
    trials: np.ndarray | None


class DistanceKind(ABC):
    """Each likelihood's terms are -2 log L, or differ from that by a constant, so that they add up."""

    title: str
    noise_key: str | None = None
    needs_counts = False
    is_likelihood = True

    @abstractmethod
    def terms(self, data: np.ndarray, expected: Expected) -> Any: ...

    def result(self, total: np.ndarray, count: int) -> Any:
        return total

    def draw(self, expected: Expected, rng: "np.random.Generator") -> Any:
        """`expected` is finite, and its noise positive."""
        return expected.mean


class MeanAbsoluteError(DistanceKind):
    title, is_likelihood = "mean absolute error", False

    def terms(self, data: np.ndarray, expected: Expected) -> Any:
        return np.abs(expected.mean - data)

    def result(self, total: np.ndarray, count: int) -> Any:
        return total / count


class RootMeanSquaredError(DistanceKind):
    title, is_likelihood = "root mean squared error", False

    def terms(self, data: np.ndarray, expected: Expected) -> Any:
        return np.square(expected.mean - data)

    def result(self, total: np.ndarray, count: int) -> Any:
        return np.sqrt(total / count)


class Normal(DistanceKind):
    title, noise_key = "normal -2 log-likelihood", "sd"

    def terms(self, data: np.ndarray, expected: Expected) -> Any:
        from scipy.special import xlogy

        sd = expected.noise
        return np.square((expected.mean - data) / sd) + xlogy(2, sd * math.sqrt(math.tau))

    def draw(self, expected: Expected, rng: "np.random.Generator") -> Any:
        return rng.normal(expected.mean, expected.noise)


class Poisson(DistanceKind):
    title, needs_counts = "Poisson deviance", True

    def terms(self, data: np.ndarray, expected: Expected) -> Any:
        from scipy.special import xlogy

        mean = _floored(expected.mean, data)
        return 2 * np.where(data == 0, mean, xlogy(data, data / mean) - (data - mean))

    def draw(self, expected: Expected, rng: "np.random.Generator") -> Any:
        return rng.poisson(np.clip(expected.mean, 0, _MOST_COUNT))


class NegativeBinomial(DistanceKind):
    """The variance is `mean + mean**2 / dispersion`."""

    title, noise_key, needs_counts = "negative binomial -2 log-likelihood", "dispersion", True

    def terms(self, data: np.ndarray, expected: Expected) -> Any:
        from scipy.special import betaln, xlog1py, xlogy

        mean, size = _floored(expected.mean, data), expected.noise
        ways = -betaln(data + 1, size) - xlogy(1, data + size)
        return -2 * (ways - xlog1py(size, mean / size) + xlogy(data, mean / (size + mean)))

    def draw(self, expected: Expected, rng: "np.random.Generator") -> Any:
        means = rng.gamma(expected.noise, np.maximum(expected.mean, 0) / expected.noise)
        return rng.poisson(np.minimum(means, _MOST_COUNT))


class Binomial(DistanceKind):
    """The trials are the data's, or else the model's own count, of which each is reported at the `rate`."""

    title, needs_counts = "binomial -2 log-likelihood", True

    def terms(self, data: np.ndarray, expected: Expected) -> Any:
        from scipy.special import betaln, xlogy

        given, chance = self._trials_and_chance(expected)
        trials = np.maximum(given, data)
        least, failures = LEAST_COUNT / np.maximum(trials, 1), trials - data
        ways = -betaln(data + 1, failures + 1) - xlogy(1, trials + 1)
        chances = xlogy(data, np.maximum(chance, least)) + xlogy(failures, np.maximum(1 - chance, least))
        return -2 * (ways + chances + xlogy(trials - given, LEAST_COUNT))

    def draw(self, expected: Expected, rng: "np.random.Generator") -> Any:
        trials, chance = self._trials_and_chance(expected)
        return rng.binomial(np.rint(np.minimum(trials, _MOST_COUNT)).astype(np.int64), chance)

    def _trials_and_chance(self, expected: Expected) -> tuple[Any, Any]:
        if expected.trials is not None:
            return expected.trials, np.clip(expected.mean / np.maximum(expected.trials, 1), 0, 1)
        chance = np.minimum(expected.rate, 1)
        return np.maximum(expected.mean, 0) / np.where(chance > 0, chance, 1), chance


def _floored(mean: np.ndarray, data: np.ndarray) -> Any:
    return np.maximum(mean, np.where(data == 0, 0.0, LEAST_COUNT))


DISTANCE_KINDS: dict[str, DistanceKind] = {
    "rmse": RootMeanSquaredError(),
    "mae": MeanAbsoluteError(),
    "poisson": Poisson(),
    "negative_binomial": NegativeBinomial(),
    "binomial": Binomial(),
    "normal": Normal(),
}
