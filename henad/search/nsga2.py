"""NSGA-II, by pymoo: the trade-offs between several objectives."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from msgspec import Meta

from henad.errors import HenadError
from henad.search.method import Candidate, Method, Origin
from henad.search.pareto import dominated, on_front
from henad.search.scores import new_score
from henad.spec_types import Share, Table

if TYPE_CHECKING:
    from henad.plan.search import SearchPlan
    from henad.plan.spec_tables import Search


class Nsga2(Method):
    """A candidate that lacks a score loses to any that has them all.

    Attributes:
        scores: By candidate id, one for each objective.
        front: The ids of the candidates that none so far dominates. A config enters it once at most.
    """

    name, title, is_recorded, has_objectives = "nsga2", "NSGA-II", True, True

    class Settings(Table):
        population: Annotated[int, Meta(ge=4, le=4096)] = 64
        crossover_rate: Share = 0.9

    @classmethod
    def check(cls, search: Search) -> list[str]:
        columns = [objective.column for objective in search.objectives or ()]
        if search.objective or len(columns) < 2:
            raise HenadError("the algorithm 'nsga2' takes no `objective`, and needs two or more in search.objectives")
        if len(set(columns)) < len(columns):
            raise HenadError("search.objectives names a column twice")
        return columns

    def __init__(self, search: SearchPlan, replicates: int) -> None:
        super().__init__(search, replicates)
        self.scores: list[list[float]] = []
        self.front, self._front_costs = np.zeros(0, np.int64), np.zeros((0, len(search.watched)))
        self._signs = np.array([objective.sign for objective in search.settings.objectives or ()])
        self._entered: dict[Hashable, int] = {}
        self._algorithm = self._new_algorithm()
        self._breed("random")

    def _new_algorithm(self) -> Any:
        from pymoo.algorithms.moo.nsga2 import NSGA2
        from pymoo.config import Config
        from pymoo.core.problem import Problem
        from pymoo.core.termination import NoTermination
        from pymoo.operators.crossover.sbx import SBX

        Config.warnings["not_compiled"] = False  # it would go to stdout
        problem = Problem(n_var=len(self.search.space), n_obj=len(self._signs), n_ieq_constr=1, xl=0.0, xu=1.0)
        algorithm = NSGA2(self._settings.population, crossover=SBX(eta=15, prob=self._settings.crossover_rate))
        return algorithm.setup(problem, termination=NoTermination(), seed=self._breeder.generator.index(2**32))

    def _breed(self, origin: Origin) -> None:
        """pymoo gives fewer children where it finds no new ones."""
        children = self._algorithm.ask()
        genomes = [] if children is None else list(map(tuple, np.clip(children.get("X"), 0, 1).tolist()))
        genomes += [self._breeder.random() for _ in range(self._settings.population - len(genomes))]
        self._members, self._asked_for = [Candidate(genome, origin) for genome in genomes], 0

    def _propose(self, count: int) -> list[Candidate]:
        batch = self._members[self._asked_for : self._asked_for + count]
        self._asked_for += len(batch)
        return batch

    def _learn(self, batch: list[Candidate], values: np.ndarray) -> None:
        columns = []
        for part in self.search.parts:
            scores = [new_score(part) for _ in batch]
            for score, runs in zip(scores, self.search.values_of(part, values), strict=True):
                score.add(runs)
            columns.append([score.objective for score in scores])
        self.scores += map(list, zip(*columns, strict=True))
        self._extend_front(batch, np.array(columns).T * self._signs)
        if self._asked_for == len(self._members):
            self._end_generation()

    def _extend_front(self, batch: list[Candidate], costs: np.ndarray) -> None:
        rows = np.flatnonzero(on_front(costs) & ~dominated(costs, self._front_costs))
        rows = rows[np.array([self._is_new_to_front(batch[row]) for row in rows], bool)]
        stays = ~dominated(self._front_costs, costs[rows])
        self.front = np.append(self.front[stays], batch[0].id + rows)
        self._front_costs = np.concatenate([self._front_costs[stays], costs[rows]])

    def _is_new_to_front(self, candidate: Candidate) -> bool:
        return self._entered.setdefault(self._breeder.config_key(candidate.genome), candidate.id) == candidate.id

    def ordered_front(self) -> list[Candidate]:
        """Best first in the first objective."""
        return [self.candidates[id] for id in self.front[np.lexsort([self.front, *self._front_costs.T[::-1]])]]

    def _end_generation(self) -> None:
        from pymoo.core.population import Population

        costs = np.array(self.scores[-len(self._members) :]) * self._signs
        lacks_score = ~np.isfinite(costs).all(axis=1, keepdims=True)
        genomes = np.array([member.genome for member in self._members])
        children = Population.new(X=genomes, F=np.where(lacks_score, 0.0, costs), G=lacks_score.astype(float))
        self._algorithm.tell(infills=children)
        self._breed("crossover")
