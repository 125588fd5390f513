"""Pareto fronts of `costs[candidate, objective]`, in which lower is better."""

import numpy as np

_PAIRS_AT_ONCE = 1 << 22


def dominated(costs: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """For each row of `costs`, whether a rival is at least as good in every objective, and better in one."""
    beaten = np.zeros(len(costs), bool)
    step = max(1, _PAIRS_AT_ONCE // max(1, len(costs)))
    for first in range(0, len(rivals), step):
        some = rivals[first : first + step]
        no_worse, better = np.ones((len(some), len(costs)), bool), np.zeros((len(some), len(costs)), bool)
        for theirs, ours in zip(some.T, costs.T, strict=True):
            no_worse &= theirs[:, None] <= ours
            better |= theirs[:, None] < ours
        beaten |= (no_worse & better).any(axis=0)
    return beaten


def on_front(costs: np.ndarray) -> np.ndarray:
    """A candidate that lacks a score is on no front."""
    is_scored: np.ndarray = np.isfinite(costs).all(axis=1)
    return is_scored & ~dominated(costs, costs[is_scored])


def spread_over(costs: np.ndarray, count: int) -> list[int]:
    """At most `count` rows of a front: the best in each objective, then always the one farthest from those taken."""
    if len(costs) <= count:
        return list(range(len(costs)))
    spans = np.ptp(costs, axis=0)
    points = (costs - costs.min(axis=0)) / np.where(spans > 0, spans, 1)
    ends, taken, gaps = list(dict.fromkeys(costs.argmin(axis=0).tolist())), list[int](), np.full(len(costs), np.inf)
    while len(taken) < count:
        taken.append(ends.pop(0) if ends else int(gaps.argmax()))
        gaps = np.minimum(gaps, ((points - points[taken[-1]]) ** 2).sum(axis=1))
        gaps[taken[-1]] = -1
    return sorted(taken)
