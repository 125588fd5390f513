"""A genetic algorithm that re-evaluates its leaders, since their scores are partly luck."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta

from henad.errors import HenadError
from henad.search.method import Candidate
from henad.search.optimiser import Optimiser, Proposals
from henad.spec_types import Scale, Share, Table, Whole

if TYPE_CHECKING:
    from henad.plan.search import SearchPlan
    from henad.plan.spec_tables import Search


class Genetic(Optimiser):
    """`members` are those of the last finished generation, best first."""

    name, title = "genetic", "genetic algorithm"

    class Settings(Table):
        population: Annotated[int, Meta(ge=1, le=65536)] = 32
        elite_count: Whole = 2
        tournament_size: Annotated[int, Meta(ge=1, le=65536)] = 3
        crossover_rate: Share = 0.9
        mutation_rate: Share = 0.2
        mutation_scale: Scale = 0.1
        reevaluate_fraction: Share = 0.25

    @classmethod
    def check(cls, search: Search) -> list[str]:
        if search.tuning.elite_count >= search.tuning.population:
            raise HenadError("search.genetic.elite_count must be below the population")
        return super().check(search)

    def __init__(self, search: SearchPlan, replicates: int) -> None:
        super().__init__(search, replicates)
        self.members: list[int] = []
        self._queue, self._queued_from = Proposals(), 0
        for _ in range(self._settings.population):
            self._propose_new(self._queue, self._breeder.random, "random")

    def _propose(self, count: int) -> list[Candidate]:
        batch = self._queue.candidates[self._queued_from : self._queued_from + count]
        self._queued_from += len(batch)
        return batch

    def _learn(self, batch: list[Candidate], values: np.ndarray) -> None:
        super()._learn(batch, values)
        if self._queued_from == len(self._queue.candidates):
            elite = sorted(self.members, key=self.rank)[: self._settings.elite_count]
            self.members = sorted({*self._queue.new_ids(), *self._queue.matched, *elite}, key=self.rank)
            self._end_generation(self.members)
            self._breed()

    def _breed(self) -> None:
        settings, breeder = self._settings, self._breeder
        self._queue, self._queued_from = Proposals(), 0
        # Without the small term, 0.14 * 50 would round up to 8.
        for id in self.members[: max(0, math.ceil(settings.reevaluate_fraction * settings.population - 1e-9))]:
            self._reevaluate(self._queue, id)
        for _ in range(settings.population - settings.elite_count):
            parents: tuple[int, ...] = (self._tournament(),)
            genome = self.candidates[parents[0]].genome
            if breeder.generator.unit() < settings.crossover_rate:
                parents += (self._tournament(),)
                genome = breeder.crossed(genome, self.candidates[parents[1]].genome)
            child = functools.partial(breeder.mutated, genome, settings.mutation_rate, settings.mutation_scale)
            self._propose_new(self._queue, child, "crossover" if len(parents) == 2 else "mutation", parents)

    def _tournament(self) -> int:
        """`min` keeps the earliest of equals, as the rules ask."""
        draw, members = self._breeder.generator, self.members
        return min((members[draw.index(len(members))] for _ in range(self._settings.tournament_size)), key=self.cost)
