"""How the replicates of a candidate make one score, which its re-evaluations add to."""

from __future__ import annotations

import bisect
import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from henad.search.method import median_of_ordered

if TYPE_CHECKING:
    from henad.plan.distances import Distance
    from henad.plan.search import SearchPlan


class Score(ABC):
    """A candidate's standing over all its evaluations. A failed replicate counts as the `worst` value."""

    __slots__ = ("evaluations", "failed", "objective", "replicates", "worst")

    def __init__(self, worst: float) -> None:
        self.worst, self.objective = worst, math.nan
        self.replicates = self.failed = self.evaluations = 0

    def add(self, runs: np.ndarray) -> None:
        """One evaluation's `runs[replicate, told column]`. It takes no longer for a leader that has thousands."""
        values = [value if math.isfinite(value) else self.worst for value in runs[:, 0].tolist()]
        self.replicates += len(values)
        self.failed += values.count(self.worst)
        self.evaluations += 1
        self.objective = self._objective_with(values, runs)

    @abstractmethod
    def _objective_with(self, values: list[float], runs: np.ndarray) -> float: ...


class _Median(Score):
    __slots__ = ("_ordered",)

    def __init__(self, worst: float) -> None:
        super().__init__(worst)
        self._ordered: list[float] = []

    def _objective_with(self, values: list[float], runs: np.ndarray) -> float:
        for value in values:
            bisect.insort(self._ordered, value)
        return median_of_ordered(self._ordered)


class _Mean(Score):
    __slots__ = ("_total",)

    def __init__(self, worst: float) -> None:
        super().__init__(worst)
        self._total = 0.0

    def _objective_with(self, values: list[float], runs: np.ndarray) -> float:
        for value in values:  # `sum` compensates from Python 3.12 on
            self._total += value
        return self._total / self.replicates


class _MeanCurve(Score):
    """The distance of the replicates' mean curve. The mean of their own distances would also punish their spread."""

    __slots__ = ("_fit", "_totals")

    def __init__(self, worst: float, fit: Distance) -> None:
        super().__init__(worst)
        self._fit, self._totals = fit, np.zeros(len(fit.columns))

    def _objective_with(self, values: list[float], runs: np.ndarray) -> float:
        if self.failed:  # the mean of the others would reward a config whose runs die out
            return self.worst
        with np.errstate(all="ignore"):
            self._totals += np.cumsum(runs[:, 1:], axis=0)[-1]
            distance = float(self._fit.of(self._totals / self.replicates))
        return distance if math.isfinite(distance) else self.worst


def new_score(search: SearchPlan) -> Score:
    objective = search.settings.objective
    assert objective is not None
    worst = -math.inf if objective.goal == "maximize" else math.inf
    if search.fit:
        return _MeanCurve(worst, search.fit)
    return _Mean(worst) if objective.aggregate == "mean" else _Median(worst)
