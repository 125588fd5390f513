"""Where ABC-SMC draws its next candidates, and the weights that make up for not drawing them from the prior.

It works on normal scores: a gene is a quantile of the prior, so its probit has a standard normal prior, without bounds.
"""

import math

import numpy as np

# In SDs of the posterior. Moves of 1 give the most effective particles for each run, and longer ones even out the
# weights in the tails. Short ones serve a curved ridge or several peaks. The draws from the prior bound every weight.
_SCALES, _SHARES, _PRIOR_SHARE = np.array([2.0, 1.0, 0.25, 0.04]), np.array([0.3, 0.55, 0.1, 0.05]), 0.02
_MOST_CENTRES = 1000  # so that the weights take a time in proportion to the particles
_PAIRS_AT_ONCE = 1 << 16
_EDGE, _LEAST_SD = 2.0**-53, 1e-7


def normal_scores(genes: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    return np.asarray(ndtri(np.clip(genes, _EDGE, 1 - _EDGE)))


def effective_size(weights: np.ndarray) -> float:
    """Of weights that add up to 1."""
    return float(1 / (weights**2).sum())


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
        self._root = np.linalg.cholesky(spread + _LEAST_SD**2 * np.eye(len(wider)))

    def genes(self, generator: np.random.Generator, count: int) -> np.ndarray:
        from scipy.special import ndtr

        centres = self._centres[generator.choice(len(self._centres), count, p=self._weights)]
        normals = generator.standard_normal(centres.shape)
        moved = centres + generator.choice(_SCALES, (count, 1), p=_SHARES) * normals @ self._root.T
        return np.asarray(ndtr(np.where(generator.random((count, 1)) < _PRIOR_SHARE, normals, moved)))

    def weights(self, scores: np.ndarray) -> np.ndarray:
        """The prior's density over this one's, adding up to 1."""
        origin, whiten = self._weights @ self._centres, np.linalg.inv(self._root).T
        points, centres = (scores - origin) @ whiten, (self._centres - origin) @ whiten
        log_peaks = np.log(_SHARES) - len(origin) * np.log(_SCALES)
        step, log_moved = max(1, _PAIRS_AT_ONCE // len(centres)), []
        for first in range(0, len(points), step):
            some = points[first : first + step]
            halves = (some**2).sum(axis=1)[:, None] / 2 + (centres**2).sum(axis=1) / 2 - some @ centres.T
            nearest = halves.min(axis=1)
            halves -= nearest[:, None]
            terms = [  # the floor spares `exp` its slow path
                peak - nearest / scale**2 + np.log(np.exp(np.maximum(halves / -(scale**2), -600)) @ self._weights)
                for peak, scale in zip(log_peaks, _SCALES, strict=True)
            ]
            log_moved.append(np.logaddexp.reduce(terms))
        log_ratios = np.concatenate(log_moved) - np.log(np.diag(self._root)).sum() + (scores**2).sum(axis=1) / 2
        log_weights = -np.logaddexp(math.log(_PRIOR_SHARE), math.log(1 - _PRIOR_SHARE) + log_ratios)
        weights = np.exp(np.maximum(log_weights - log_weights.max(), -50))
        return np.asarray(weights / weights.sum())
