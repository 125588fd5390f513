"""Approximate Bayesian computation by sequential Monte Carlo (Toni et al. 2009), with the space as the prior.

A generation keeps the particles before it that meet its tolerance (Lenormand et al. 2013), so only the rest need runs.

With a likelihood L, a run counts if its data, with observation noise, would be the observed ones. That has the chance
L, so one uniform number U settles it: the run's distance is -2 log(L / U). It is then accepted with a chance in
proportion to L, up to a cap that the tolerance sets. Drawing each observation's noise and measuring the gap would need
a tolerance near 0, and short of that it would favour any parameter that makes the noise small.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta

from henad.errors import HenadError
from henad.model.draws import mix_seed
from henad.search.method import Candidate, Method
from henad.search.perturbation import Perturbation, covariance, effective_size, normal_scores, pooled
from henad.spec_types import Table

if TYPE_CHECKING:
    from henad.plan.search import SearchPlan
    from henad.plan.spec_tables import Search

WEIGHT = "weight"
_LEAST_KEPT = 0.8  # of the effective sample size, when the weights lift the cap on a likelihood
_LONG_STEP = 0.4  # the share of a generation's particles that meet a much lower tolerance
# A factor has not settled if such a step changed its SD or its mean by this share of its SD, beyond chance.
_SETTLED_SD, _SETTLED_MEAN, _STANDARD_ERRORS = 0.1, 0.2, 2.5


@dataclass(frozen=True)
class Population:
    """A finished generation: the earlier particles within `tolerance`, and then its first candidates that are.

    Attributes:
        fits: The distances before the noise.
        scores: The particles' normal scores, `[particle, factor]`.
        evaluations: How many the generation took. `accepted` of them became particles, and `failed` had no distance.
        is_exact: Whether the weights are those of the likelihood itself, so that the tolerance widens nothing.
    """

    ids: np.ndarray
    distances: np.ndarray
    fits: np.ndarray
    scores: np.ndarray
    weights: np.ndarray
    tolerance: float
    evaluations: int
    accepted: int
    failed: int
    is_exact: bool

    @property
    def effective_size(self) -> int:
        return round(effective_size(self.weights))


class AbcSmc(Method):
    """Generation 0 is the prior. Each later tolerance is a quantile of the distances of the generation before.

    Attributes:
        populations: The finished generations. The last is the posterior.
        tolerance: That of the generation under way.
        distances: Those of the batch last told, with NaN for a failed run.
    """

    name, title, is_recorded, scores_single_runs = "abc", "ABC-SMC", True, True
    may_end_early = True

    class Settings(Table):
        particles: Annotated[int, Meta(ge=10, le=2**20)] = 1000
        tolerance: Annotated[float, Meta(ge=-1.7e308, le=1.7e308)] | None = None
        quantile: Annotated[float, Meta(gt=0, lt=1)] = 0.3

    @classmethod
    def check(cls, search: Search) -> list[str]:
        objective, particles = search.objective, search.tuning.particles
        if objective is None or objective.goal != "minimize":
            raise HenadError(
                "the algorithm 'abc' needs a distance: a [[measure.fit]], or a search.objective to minimize"
            )
        if objective.aggregate == "mean_curve":
            raise HenadError("the algorithm 'abc' scores single runs, never a mean curve. Leave out `aggregate`")
        if search.max_evaluations < 2 * particles:
            raise HenadError(
                f"{search.max_evaluations} evaluations cannot take {particles} particles past the prior. "
                f"Start with a max_evaluations of {50 * particles}, or lower search.abc.particles"
            )
        if any(factor.column == WEIGHT for factor in search.space):
            raise HenadError(f"posterior.csv has a column '{WEIGHT}'; rename that parameter")
        return [objective.column]

    def __init__(self, search: SearchPlan, replicates: int) -> None:
        super().__init__(search, replicates)
        self.populations: list[Population] = []
        self.distances = np.zeros(0)
        self._perturbation: Perturbation | None = None
        self._begin(math.inf, 0, 1.0)

    def _begin(self, tolerance: float, kept: int, expected_rate: float) -> None:
        self.tolerance, self._expected_rate = tolerance, expected_rate
        self._accepted, self._wanted = 0, self._settings.particles - kept
        self._first_id, self._tried = len(self.candidates), list[np.ndarray]()
        self._fits = list[np.ndarray]()  # the distances before the noise

    @property
    def has_reached_tolerance(self) -> bool:
        if not self.populations:
            return False
        last, wanted = self.populations[-1], self._settings.tolerance
        return last.is_exact or (not last.distances.any() if wanted is None else last.tolerance <= wanted)

    def _propose(self, count: int) -> list[Candidate]:
        if self.has_reached_tolerance:
            return []
        # Runs past a generation's last particle are wasted, so its last batches are smaller.
        most, tried = self.search.settings.batch_size, len(self.candidates) - self._first_id
        runs_each = (tried + 1 / self._expected_rate) / (self._accepted + 1)
        size = min(most, max(math.ceil(runs_each * (self._wanted - self._accepted)), most // 4, 1))
        generator = np.random.default_rng([self.search.seed, self.batches])
        # The budget only cuts a batch short, so that a larger one goes through the same candidates.
        if self._perturbation is None:
            genes = generator.random((size, len(self.search.space)))
            return [Candidate(tuple(genome), "random") for genome in genes[:count].tolist()]
        genes = self._perturbation.genes(generator, size)
        return [Candidate(tuple(genome), "mutation") for genome in genes[:count].tolist()]

    def _learn(self, batch: list[Candidate], values: np.ndarray) -> None:
        self._fits.append(np.where(np.isfinite(values[:, 0, 0]), values[:, 0, 0], np.nan))
        self.distances = self._fits[-1] + self._noise(batch) if self.search.has_likelihood else self._fits[-1]
        self._tried.append(self.distances)
        self._accepted += int((self.distances <= self.tolerance).sum())
        if self._accepted >= self._wanted:
            self._adapt(self._finish(self.tolerance))
        elif len(self.candidates) == self.search.settings.max_evaluations and self.populations:
            self._finish_early()

    def _finish_early(self) -> None:
        """A generation that the budget cuts short may still improve on the one before."""
        tried, before = np.concatenate(self._tried), self.populations[-1].distances
        tolerance = float(np.sort(np.concatenate([before, tried]))[len(before) - 1])
        if np.isfinite(tried).sum() >= len(before) and tolerance < before.max():
            self._finish(tolerance)

    def _noise(self, batch: list[Candidate]) -> np.ndarray:
        """2 log U, from our own generator, so that a resume draws the same."""
        from scipy.special import xlogy  # the last bit of numpy's logarithm depends on the CPU

        ids = np.arange(batch[0].id, batch[-1].id + 1, dtype=np.uint64)
        words = mix_seed(mix_seed(ids) ^ np.uint64(self.search.seed))
        return np.asarray(xlogy(2, ((words >> np.uint64(11)) + 1.0) / 2**53))

    def _finish(self, tolerance: float) -> Population:
        tried, last = np.concatenate(self._tried), self.populations[-1] if self.populations else None
        kept = np.flatnonzero(last.distances <= tolerance) if last else ()
        rows = np.flatnonzero(tried <= tolerance)[: self._settings.particles - len(kept)]
        ids, distances, fits = self._first_id + rows, tried[rows], np.concatenate(self._fits)[rows]
        genes = np.reshape([self.candidates[id].genome for id in ids.tolist()], (len(ids), len(self.search.space)))
        scores, weights, is_exact = normal_scores(genes), np.full(len(ids), 1 / self._settings.particles), False
        if last and self._perturbation:
            weights = pooled([last.weights[kept], self._perturbation.weights(scores) if len(ids) else weights])
            pairs = (last.ids, ids), (last.distances, distances), (last.fits, fits), (last.scores, scores)
            ids, distances, fits, scores = (np.concatenate([old[kept], new]) for old, new in pairs)
        if last and self.search.has_likelihood:
            capped = np.maximum(tolerance - fits, 0) / 2
            exact = weights * np.exp(capped - capped.max())
            if is_exact := effective_size(exact / exact.sum()) >= _LEAST_KEPT * effective_size(weights):
                weights = exact / exact.sum()
        counts = len(tried), len(rows), int(np.isnan(tried).sum())
        self.populations.append(Population(ids, distances, fits, scores, weights, tolerance, *counts, is_exact))
        return self.populations[-1]

    def _adapt(self, last: Population) -> None:
        ordered, wanted = np.sort(last.distances), self._settings.tolerance
        tolerance = float(ordered[math.ceil(self._settings.quantile * len(ordered)) - 1])
        if tolerance == ordered[-1]:  # many runs can end alike, as outbreaks that die out do
            below = ordered[ordered < tolerance]
            tolerance = float(below[-1]) if len(below) else math.nextafter(tolerance, -math.inf)
        # A last small step would cost as much as a whole generation.
        if wanted is not None and (tolerance < wanted or (ordered <= wanted).mean() >= self._settings.quantile / 3):
            tolerance = wanted
        is_near = last.distances <= tolerance
        centres = is_near if is_near.sum() > 2 * len(self.search.space) else np.ones_like(is_near)
        wider = covariance(last.scores, last.weights)
        self._perturbation = Perturbation(last.scores[centres], last.weights[centres], wider)
        self._begin(tolerance, int(is_near.sum()), max(last.accepted, 1) / last.evaluations)

    def unsettled(self) -> list[str]:
        """The factors whose posterior still changed with the last long step of the tolerance."""
        if len(self.populations) < 2:
            return []
        *earlier, last = self.populations
        far = (each for each in reversed(earlier) if (each.distances <= last.tolerance).mean() <= _LONG_STEP)
        pair = next(far, earlier[0]), last
        means = [each.weights @ each.scores for each in pair]
        earlier_sd, sd = (np.sqrt(np.diag(covariance(each.scores, each.weights))) for each in pair)
        chance = _STANDARD_ERRORS * math.sqrt(sum(1 / effective_size(each.weights) for each in pair))
        has_narrowed = earlier_sd > sd * (1 + _SETTLED_SD + chance / math.sqrt(2))
        has_moved = np.abs(means[0] - means[1]) > sd * (_SETTLED_MEAN + chance)
        return [self.search.space[place].target.column for place in np.flatnonzero(has_narrowed | has_moved)]
