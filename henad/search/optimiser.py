"""What the methods with an objective share: scores pooled over re-evaluations, ranks, and drawing new configs."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from henad.errors import HenadError
from henad.search.genes import Genome
from henad.search.method import Candidate, Method, Origin, aggregated
from henad.search.scores import Score, new_score

if TYPE_CHECKING:
    from henad.plan.search import SearchPlan
    from henad.plan.spec_tables import Search

_ATTEMPTS = 16


class Generation(NamedTuple):
    """The objectives of a generation's members when it ended."""

    best: float
    median: float
    worst: float


@dataclass
class Proposals:
    """A batch or a generation in the making.

    Attributes:
        matched: The earlier candidates that a proposal turned out to repeat.
    """

    candidates: list[Candidate] = field(default_factory=list)
    configs: set[Hashable] = field(default_factory=set)
    reevaluated: set[int] = field(default_factory=set)
    matched: set[int] = field(default_factory=set)

    def new_ids(self) -> set[int]:
        return {candidate.id for candidate in self.candidates if candidate.reevaluated is None}


class Optimiser(Method):
    """A method that looks for the best value of an objective.

    Attributes:
        scores: By candidate id. A re-evaluation has none of its own.
        own_objectives: For the batch last told, each evaluation's objective over its own replicates.
        generations: Those that have ended, if the method has any.
    """

    @classmethod
    def check(cls, search: Search) -> list[str]:
        if search.objective is None:
            raise HenadError(f"the algorithm '{cls.name}' needs search.objective")
        return [search.objective.column]

    def __init__(self, search: SearchPlan, replicates: int) -> None:
        super().__init__(search, replicates)
        assert search.settings.objective is not None
        self.objective = search.settings.objective
        self.scores: dict[int, Score] = {}
        self.own_objectives: list[float] = []
        self.generations: list[Generation] = []
        self._sign = self.objective.sign
        self._known: dict[Hashable, int] = {}
        self._leaders: list[tuple[float, int]] = []  # a heap of ranks, some of them outdated

    def cost(self, id: int) -> float:
        """Lower is better."""
        objective = self.scores[id].objective
        return math.inf if math.isnan(objective) else self._sign * objective

    def rank(self, id: int) -> tuple[float, int]:
        return self.cost(id), id

    def ranking(self) -> list[int]:
        """Candidate ids, best first."""
        return sorted(self.scores, key=self.rank)

    def best(self) -> int | None:
        while self._leaders and self._leaders[0] != self.rank(self._leaders[0][1]):
            heapq.heappop(self._leaders)
        return self._leaders[0][1] if self._leaders else None

    def _learn(self, batch: list[Candidate], values: np.ndarray) -> None:
        self.own_objectives = []
        for candidate, runs in zip(batch, values, strict=True):
            own = new_score(self.search)
            own.add(runs)
            self.own_objectives.append(own.objective)
            if candidate.reevaluated is None:
                self.scores[candidate.id] = own
                self._known.setdefault(self._breeder.config_key(candidate.genome), candidate.id)
            else:
                self.scores[candidate.subject].add(runs)
            heapq.heappush(self._leaders, self.rank(candidate.subject))

    def _end_generation(self, ranked: list[int]) -> None:
        objectives = [self.scores[id].objective for id in ranked]
        self.generations.append(Generation(objectives[0], aggregated(objectives, "median"), objectives[-1]))

    def _reevaluate(self, proposals: Proposals, id: int) -> None:
        if id not in proposals.reevaluated:
            proposals.reevaluated.add(id)
            offset = self.scores[id].replicates
            proposals.candidates.append(Candidate(self.candidates[id].genome, "reevaluation", (), id, offset))

    def _propose_new(
        self, proposals: Proposals, attempt: Callable[[], Genome], origin: Origin, parents: tuple[int, ...] = ()
    ) -> None:
        """Add a config that nobody has. Failing that, re-evaluate the candidate that the first attempt repeated."""
        first_config = None
        for _ in range(_ATTEMPTS):
            genome = attempt()
            config = self._breeder.config_key(genome)
            if config not in self._known and config not in proposals.configs:
                proposals.configs.add(config)
                proposals.candidates.append(Candidate(genome, origin, parents))
                return
            first_config = first_config or config
        if first_config in self._known:
            proposals.matched.add(self._known[first_config])
            self._reevaluate(proposals, self._known[first_config])
