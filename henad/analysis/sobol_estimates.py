"""The arithmetic of Sobol indices and their intervals.

Each index is a ratio of two means over the base samples, by the estimators of Saltelli et al. (2010) that SALib uses.
SALib's own intervals know nothing of replicates, and these need each base sample's terms, which it does not give.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from henad.analysis.statistics import student


@dataclass(frozen=True)
class Estimates:
    """First-order indices by factor, then the total ones, then any second-order ones by pair.

    Attributes:
        index: That of the config means.
        low: With `high`, a 95% interval for the index of the model's expected output. It is widened to hold `index`.
        limited_by_seeds: Whether the widest interval calls for more replicates, rather than more base samples.
    """

    index: np.ndarray
    low: np.ndarray
    high: np.ndarray
    limited_by_seeds: bool


def estimate(sums: np.ndarray, replicates: np.ndarray, factors: int, *, common_seeds: bool) -> Estimates:
    """`sums[batch, base sample, config]` adds up the `replicates[batch]` of each batch of whole replicates.

    A jackknife leaves out each base sample, and each batch, in turn.
    """
    count, total = replicates.sum(), sums.sum(axis=0)
    terms = _terms(total / count, factors)
    with np.errstate(all="ignore"):
        index, noisy_variance = _ratios(terms.mean(axis=0)), terms[:, -1].mean()
        by_seeds = np.zeros_like(index)
        if len(sums) > 1:
            of_fewer, by_batch = np.zeros_like(terms), []
            for batch, size in zip(sums, replicates, strict=True):
                without = _terms((total - batch) / (count - size), factors)
                of_fewer += without / len(sums)
                by_batch.append(without.mean(axis=0))
            # Noise adds to each term in proportion to one over the replicates, so fewer of them show by how much.
            terms = terms - (of_fewer - terms) / (np.mean(count / (count - replicates)) - 1)
            # Independent seeds differ between base samples too, so their noise is in the other jackknife.
            if common_seeds:
                by_seeds = _half_width(_ratios(np.array(by_batch) - of_fewer.mean(axis=0) + terms.mean(axis=0)))
        by_samples = _half_width(_ratios((terms.sum(axis=0) - terms) / (len(terms) - 1)))
        centre, half = _ratios(terms.mean(axis=0)), np.hypot(by_samples, by_seeds)
    # Where noise hides all the variance, an index could be anything.
    low, high = np.nan_to_num(centre - half, nan=0).clip(0, 1), np.nan_to_num(centre + half, nan=1).clip(0, 1)
    low, high = np.minimum(low, index), np.maximum(high, index)
    widest = np.argmax(high - low)
    is_mostly_noise = terms[:, -1].mean() < noisy_variance / 2
    return Estimates(index, low, high, bool(is_mostly_noise or not by_seeds[widest] <= by_samples[widest]))


def _terms(means: np.ndarray, factors: int) -> np.ndarray:
    """For each base sample, its part in the variance of each index, and last in the whole variance.

    A sample's configs are A, A with each factor from B, for the second order B with each factor from A, and B.
    """
    values = means - means.mean()
    a, b, ab, ba = values[:, :1], values[:, -1:], values[:, 1 : 1 + factors], values[:, 1 + factors : -1]
    first, middle = b * (ab - a), (a.mean() + b.mean()) / 2
    pairs = itertools.combinations(range(ba.shape[1]), 2)
    second = (ba[:, [i]] * ab[:, [j]] - a * b - first[:, [i]] - first[:, [j]] for i, j in pairs)
    return np.hstack([first, (a - ab) ** 2 / 2, *second, ((a - middle) ** 2 + (b - middle) ** 2) / 2])


def _ratios(variances: np.ndarray) -> np.ndarray:
    whole = variances[..., -1:]
    return np.where(whole > 0, variances[..., :-1] / whole, np.nan)


def _half_width(left_out: np.ndarray) -> np.ndarray:
    """From a jackknife's estimates `[part left out, index]`."""
    degrees = len(left_out) - 1
    half: np.ndarray = student(np.array(degrees)) * np.sqrt(degrees * left_out.var(axis=0))
    return half
