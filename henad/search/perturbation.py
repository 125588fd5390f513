"""Where ABC-SMC draws its next candidates, and the weights that make up for not drawing them from the prior.

It works on normal scores: a gene is a quantile of the prior, so its probit has a standard normal prior, without bounds.
A resume works out the weights of recorded proposals again, so their distribution must never change.
"""

import math
from statistics import NormalDist

import numpy as np

# In SDs of the posterior. Moves of 0.7 give the most effective particles for each run, and longer ones even out the
# weights in the tails. Short ones serve a curved ridge or several peaks. The draws from the prior bound every weight.
_SCALES, _SHARES, _PRIOR_SHARE = np.array([2.0, 0.7, 0.25, 0.04]), np.array([0.2, 0.65, 0.1, 0.05]), 0.02
_MOST_CENTRES = 1000  # so that the weights take a time in proportion to the particles
_PAIRS_AT_ONCE = 1 << 16
_EDGE, _LEAST_SD = 2.0**-53, 1e-7
# scipy takes longer to import than these take in most searches.
_probit, _erfc = (np.vectorize(function, otypes=[float]) for function in (NormalDist().inv_cdf, math.erfc))


def normal_scores(genes: np.ndarray) -> np.ndarray:
    return np.asarray(_probit(np.clip(genes, _EDGE, 1 - _EDGE)))


def effective_size(weights: np.ndarray) -> float:
    """Of weights that add up to 1."""
    return float(1 / (weights**2).sum())


def pooled(samples: list[np.ndarray]) -> np.ndarray:
    """The weights of several samples of one distribution, as those of one. Their effective sizes add up."""
    weights = np.concatenate([each * (each.sum() / (each**2).sum()) for each in samples if len(each)])
    return np.asarray(weights / weights.sum())


def covariance(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    deviations = scores - weights @ scores
    return np.asarray((weights * deviations.T) @ deviations)


class Perturbation:
    """A mixture of normal distributions around weighted `centres[particle, factor]`.

    `wider` is the covariance of a larger population, which stands in for what few centres cannot tell.
    """

    def __init__(self, centres: np.ndarray, weights: np.ndarray, wider: np.ndarray) -> None:
        self._centres, weights = centres[:_MOST_CENTRES], weights[:_MOST_CENTRES]
        self._weights = weights / weights.sum()
        doubt = len(wider) / (len(wider) + effective_size(self._weights))
        spread = (1 - doubt) * covariance(self._centres, self._weights) + doubt * np.diag(np.diag(wider)) / len(wider)
        variances, self._axes = np.linalg.eigh(spread)
        self._centres = self._centres @ self._axes
        # `[scale, axis]`. The pull towards 0 leaves the prior as it is, so a factor that the data say nothing of
        # costs no effective particles.
        self._sds = np.minimum(_SCALES[:, None] * np.sqrt(np.maximum(variances, _LEAST_SD**2)), 1)
        self._pulls = np.sqrt(1 - self._sds**2)

    def genes(self, generator: "np.random.Generator", count: int) -> np.ndarray:
        centres = self._centres[generator.choice(len(self._centres), count, p=self._weights)]
        normals, scales = generator.standard_normal(centres.shape), generator.choice(len(_SCALES), count, p=_SHARES)
        moved = (self._pulls[scales] * centres + self._sds[scales] * normals) @ self._axes.T
        scores = np.where(generator.random((count, 1)) < _PRIOR_SHARE, normals, moved)
        return np.asarray(_erfc(-scores / math.sqrt(2)) / 2)

    def weights(self, scores: np.ndarray) -> np.ndarray:
        """The prior's density over this one's, adding up to 1."""
        points = scores @ self._axes
        log_moved = [
            math.log(share) - np.log(sds).sum() + self._log_mixture(points / sds, pulls * self._centres / sds)
            for share, sds, pulls in zip(_SHARES, self._sds, self._pulls, strict=True)
        ]
        log_ratios = np.logaddexp.reduce(log_moved) + (scores**2).sum(axis=1) / 2
        log_weights = -np.logaddexp(math.log(_PRIOR_SHARE), math.log(1 - _PRIOR_SHARE) + log_ratios)
        weights = np.exp(np.maximum(log_weights - log_weights.max(), -50))
        return np.asarray(weights / weights.sum())

    def _log_mixture(self, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """The density of standard normals around the centres, but for a constant."""
        origin = self._weights @ centres  # near it, the squares below cancel less
        points, centres = points - origin, centres - origin
        step, parts = max(1, _PAIRS_AT_ONCE // len(centres)), []
        for first in range(0, len(points), step):
            some = points[first : first + step]
            halves = (some**2).sum(axis=1)[:, None] / 2 + (centres**2).sum(axis=1) / 2 - some @ centres.T
            nearest = halves.min(axis=1, keepdims=True)
            terms = np.exp(np.maximum(nearest - halves, -600))  # the floor spares `exp` its slow path
            parts.append(np.log(terms @ self._weights) - nearest[:, 0])
        return np.concatenate(parts)
