"""Hill climbing, with a fresh start whenever the climb stalls."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from henad.search.method import Candidate
from henad.search.optimiser import Optimiser, Proposals
from henad.spec_types import Positive, Scale, Table

if TYPE_CHECKING:
    from henad.plan.search import SearchPlan


class HillClimb(Optimiser):
    name, title = "hill_climb", "hill climbing"

    class Settings(Table):
        mutation_scale: Scale = 0.1
        patience: Positive = 5
        reevaluate: bool = False

    def __init__(self, search: SearchPlan, replicates: int) -> None:
        super().__init__(search, replicates)
        self._proposals = Proposals()
        self._stalls = 0
        self.incumbent: int | None = None

    def _propose(self, count: int) -> list[Candidate]:
        self._proposals = proposals = Proposals()
        if self.incumbent is None:
            for _ in range(count):
                self._propose_new(proposals, self._breeder.random, "restart" if self.batches else "random")
            return proposals.candidates
        if self._settings.reevaluate and count >= 2:
            self._reevaluate(proposals, self.incumbent)
        genome = self.candidates[self.incumbent].genome
        neighbour = functools.partial(self._breeder.mutated, genome, 1.0, self._settings.mutation_scale)
        for _ in range(count - len(proposals.candidates)):
            self._propose_new(proposals, neighbour, "neighbor", (self.incumbent,))
        return proposals.candidates

    def _learn(self, batch: list[Candidate], values: np.ndarray) -> None:
        super()._learn(batch, values)
        new = self._proposals.new_ids()
        if self.incumbent is None:
            self.incumbent, self._stalls = min(new | self._proposals.matched, key=self.rank), 0
        elif new and self.cost(best := min(new, key=self.rank)) < self.cost(self.incumbent):
            self.incumbent, self._stalls = best, 0
        else:
            self._stalls += 1
            if self._stalls >= self._settings.patience:
                self.incumbent = None
