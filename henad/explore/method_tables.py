"""The rows and the standing of each kind of search method."""

import math
from collections.abc import Iterator

import numpy as np

from henad.explore.candidates import configs_of
from henad.explore.search_tables import Cells, SearchTables, row_text
from henad.plan.plan import Plan
from henad.plan.posterior import PosteriorRecord
from henad.search import Candidate, Method
from henad.search.abc_smc import AbcSmc
from henad.search.nsga2 import Nsga2
from henad.search.optimiser import Optimiser
from henad.search.pattern_space import PatternSpace
from henad.store.csv_text import csv_lines
from henad.store.files import ARCHIVE, BEST, FRONT, GENERATIONS, PARTICLES, POSTERIOR
from henad.store.manifest import AxisRanges, Manifest
from henad.text import csv_line, number_text


class _OptimiserTables(SearchTables):
    _method: Optimiser
    _generations = 0

    def _evaluations(self, batch: list[Candidate]) -> Iterator[Cells]:
        for candidate, objective in zip(batch, self._method.own_objectives, strict=True):
            score = self._method.scores[candidate.subject]
            yield objective, score.objective, score.replicates

    def _stand(self) -> tuple[Cells, int | None, int | None]:
        method, best = self._method, self._method.best() or 0
        score = method.scores[best]
        self._standing.best_candidate_id = best
        self._standing.best_objective = score.objective if np.isfinite(score.objective) else None
        if GENERATIONS not in self._headers:
            return (best, score.objective), score.replicates, None
        for number, generation in enumerate(method.generations[self._generations :], self._generations):
            self._waiting[GENERATIONS].append(row_text((number, *generation)) + b"\n")
        self._generations = len(method.generations)
        return (best, score.objective), score.replicates, self._generations

    def _last_table(self) -> tuple[str, bytes]:
        ranked = [self._method.candidates[id] for id in self._method.ranking()]
        scores = ((self._method.scores[candidate.id], candidate.batch) for candidate in ranked)
        return BEST, self._headers[BEST] + self._rows(
            ranked,
            ((rank, candidate.id) for rank, candidate in enumerate(ranked, 1)),
            ((score.objective, score.replicates, score.failed, score.evaluations, batch) for score, batch in scores),
        )


class _PatternSpaceTables(SearchTables):
    _method: PatternSpace

    def _evaluations(self, batch: list[Candidate]) -> Iterator[Cells]:
        for candidate in batch:
            landing = self._method.landings.get(candidate.id)
            landed = (*landing.cell, landing.outside, landing.new_cell) if landing else (None,) * 4
            yield (*(self._method.points[candidate.id] or (None, None)), *landed)

    def _stand(self) -> tuple[Cells, int | None, int | None]:
        self._standing.filled_cells = len(self._method.filled)
        if scales := self._method.scales:
            self._standing.axis_ranges = AxisRanges(*scales[0][:2], *scales[1][:2])
        return (self._standing.filled_cells,), None, None

    def _last_table(self) -> tuple[str, bytes]:
        method = self._method
        assert method.scales is not None
        (x_scale, y_scale), entries = method.scales, [method.archive[cell] for cell in method.filled]
        heads = (
            (x, y, *x_scale.bounds(x), *y_scale.bounds(y), entry.hits, entry.exemplar)
            for (x, y), entry in zip(method.filled, entries, strict=True)
        )
        exemplars = [method.candidates[entry.exemplar] for entry in entries]
        return ARCHIVE, self._headers[ARCHIVE] + self._rows(exemplars, heads, (entry.point for entry in entries))


class _FrontTables(SearchTables):
    _method: Nsga2

    def _evaluations(self, batch: list[Candidate]) -> Iterator[Cells]:
        return (self._method.scores[candidate.id] for candidate in batch)

    def _stand(self) -> tuple[Cells, int | None, int | None]:
        self._standing.front_size = len(self._method.front)
        return (len(self._method.front),), None, None

    def _last_table(self) -> tuple[str, bytes]:
        front = self._method.ordered_front()
        return FRONT, self._headers[FRONT] + self._rows(front, ((one.id,) for one in front), self._evaluations(front))


class _PosteriorTables(SearchTables):
    _method: AbcSmc
    _generations, _tolerance = 0, math.inf  # as they were when the batch was asked for

    def _evaluations(self, batch: list[Candidate]) -> Iterator[Cells]:
        return zip(self._method.distances.tolist(), strict=True)

    def _stand(self) -> tuple[Cells, int | None, int | None]:
        method, number, tolerance = self._method, self._generations, self._tolerance
        self._standing.posterior = self._standing.posterior if number else PosteriorRecord()
        for last in method.populations[number:]:
            counts = (last.evaluations, last.accepted, last.failed, last.effective_size)
            self._waiting[GENERATIONS].append(row_text((number, last.tolerance, *counts)) + b"\n")
            numbers = np.full(len(last.ids), number)
            self._waiting[PARTICLES].append(csv_lines(numbers, last.ids, last.distances, last.weights))
            reached = last.tolerance if number else None
            exact = last.is_exact if method.search.has_likelihood else None
            self._standing.posterior = PosteriorRecord(
                number + 1, reached, last.effective_size, method.unsettled(), exact
            )
        self._generations, self._tolerance = len(method.populations), method.tolerance
        return (number, tolerance), None, self._generations

    def _last_table(self) -> tuple[str, bytes]:
        """Without a generation past the prior there are no rows, which could pass for a posterior."""
        method, lines = self._method, ""
        if len(method.populations) > 1:
            last = method.populations[-1]
            configs = configs_of(self._plan, [method.candidates[id] for id in last.ids.tolist()])
            targets = [factor.target for factor in method.search.space]
            columns = [map(target.text, configs.column(target).tolist()) for target in targets]
            lines = "".join(map(csv_line, zip(*columns, map(number_text, last.weights.tolist()), strict=True)))
        return POSTERIOR, self._headers[POSTERIOR] + lines.encode()


_TABLES: dict[type, type[SearchTables]] = {
    Optimiser: _OptimiserTables,
    PatternSpace: _PatternSpaceTables,
    Nsga2: _FrontTables,
    AbcSmc: _PosteriorTables,
}


def tables_of(plan: Plan, method: Method, manifest: Manifest) -> SearchTables:
    return next(tables for kind, tables in _TABLES.items() if isinstance(method, kind))(plan, method, manifest)
