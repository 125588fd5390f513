"""CMA-ES, by the `cmaes` package. Once it has converged it starts afresh, with twice the population."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta

from henad.search.method import Candidate, Origin
from henad.search.optimiser import Optimiser
from henad.spec_types import Table

if TYPE_CHECKING:
    from henad.plan.search import SearchPlan

_MOST_MEMBERS = 65536
_REDRAWS = 10  # of a sample outside the space, before it is moved to the edge
_WORST_COST = 1e300  # `cmaes` subtracts costs


class CmaEs(Optimiser):
    """Each generation begins with the mean of its distribution, which is the best guess where scores are noisy."""

    name, title, is_recorded = "cma_es", "CMA-ES", True

    class Settings(Table):
        population: Annotated[int, Meta(ge=4, le=_MOST_MEMBERS)] | None = None
        initial_scale: Annotated[float, Meta(ge=1e-9, le=1)] = 0.25
        adapt_rates: bool = False

    def __init__(self, search: SearchPlan, replicates: int) -> None:
        super().__init__(search, replicates)
        factors = len(search.space)
        filling_a_batch = min(search.settings.batch_size - 1, _MOST_MEMBERS)
        usual = 4 + math.floor(3 * math.log(factors))
        self._start(np.full(factors, 0.5), self._settings.population or max(usual, filling_a_batch))
        self._sample("mean")

    def _start(self, mean: np.ndarray, population: int) -> None:
        from cmaes import CMA

        self._strategy = CMA(
            mean,
            self._settings.initial_scale,
            bounds=np.tile([0.0, 1.0], (len(mean), 1)),
            n_max_resampling=_REDRAWS,
            seed=self._breeder.generator.index(2**32),
            population_size=population,
            lr_adapt=self._settings.adapt_rates,
        )

    def _sample(self, origin: Origin) -> None:
        strategy, self._asked_for = self._strategy, 0
        self._members = [
            Candidate(tuple(np.clip(strategy.mean, 0, 1).tolist()), origin),
            *(Candidate(tuple(strategy.ask().tolist()), "sample") for _ in range(strategy.population_size)),
        ]

    def _propose(self, count: int) -> list[Candidate]:
        batch = self._members[self._asked_for : self._asked_for + count]
        self._asked_for += len(batch)
        return batch

    def _learn(self, batch: list[Candidate], values: np.ndarray) -> None:
        super()._learn(batch, values)
        if self._asked_for < len(self._members):
            return
        self._end_generation(sorted((member.id for member in self._members), key=self.rank))
        strategy, samples = self._strategy, self._members[1:]
        costs = np.clip([self.cost(sample.id) for sample in samples], -_WORST_COST, _WORST_COST).tolist()
        with np.errstate(all="ignore"):
            strategy.tell([(np.array(sample.genome), cost) for sample, cost in zip(samples, costs, strict=True)])
            has_ended = not np.isfinite(strategy.mean).all() or strategy.should_stop()
        if has_ended:
            self._start(np.array(self._breeder.random()), min(2 * strategy.population_size, _MOST_MEMBERS))
        self._sample("restart" if has_ended else "mean")
