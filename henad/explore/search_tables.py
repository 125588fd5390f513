"""A search's own tables, and its standing, from the state of its method."""

import contextlib
import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from henad.explore.candidates import configs_of
from henad.explore.events import BatchTold
from henad.plan.plan import Plan
from henad.search import Candidate, Method
from henad.search.genetic import Genetic
from henad.search.optimiser import Optimiser
from henad.search.pattern_space import PatternSpace
from henad.store.columns import search_columns
from henad.store.files import ARCHIVE, BATCHES, BEST, EVALUATIONS, GENERATIONS, create, naming, replacing, sync
from henad.store.manifest import AxisRanges, Manifest
from henad.store.reader import header_of
from henad.store.rows import config_cells
from henad.text import number_text

Cells = Iterable[float | bool | str | None]


def _text(cells: Cells) -> bytes:
    def cell_text(cell: float | bool | str | None) -> str:
        if isinstance(cell, bool):
            return "true" if cell else "false"
        return "" if cell is None else number_text(cell) if isinstance(cell, float) else str(cell)

    return ",".join(map(cell_text, cells)).encode()


class SearchTables(ABC):
    """Rows wait in memory until `appending`, so that a resume changes nothing before it has checked every run."""

    def __init__(self, plan: Plan, method: Method, manifest: Manifest) -> None:
        """The manifest's standing is kept up to date."""
        assert manifest.search is not None
        self._plan, self._method, self._standing = plan, method, manifest.search
        self._files: dict[str, BinaryIO] = {}
        self._headers = {name: header_of(columns) for name, columns in search_columns(manifest).items()}
        self._waiting = {
            name: [self._headers[name]] for name in (EVALUATIONS, BATCHES, GENERATIONS) if name in self._headers
        }

    def _rows(self, candidates: Sequence[Candidate], before: Iterable[Cells], after: Iterable[Cells]) -> bytes:
        """One row for each candidate, with its config in the middle."""
        configs = configs_of(self._plan, candidates)
        parts = zip(before, config_cells(self._plan, configs), after, strict=True)
        return b"".join(_text(head) + config + b"," + _text(tail) + b"\n" for head, config, tail in parts)

    @contextlib.contextmanager
    def appending(self, directory: Path) -> Iterator[None]:
        with contextlib.ExitStack() as opened, naming(directory):
            self._files = {name: opened.enter_context(create(directory / name)) for name in self._waiting}
            self._flush()
            yield
            for file in self._files.values():
                sync(file)

    def _flush(self) -> None:
        for name, file in self._files.items():
            file.writelines(self._waiting[name])
            file.flush()
            self._waiting[name].clear()

    def record(self, batch: list[Candidate], values: np.ndarray) -> BatchTold:
        """Add the rows of a batch that the method has just been told."""
        method, standing = self._method, self._standing
        standing.evaluations, standing.batch_count = method.evaluations, method.batches
        heads = (
            (
                one.id,
                one.batch,
                one.origin,
                *(*one.parents, None, None)[:2],
                one.reevaluated,
                one.replicate_offset,
                method.replicates,
            )
            for one in batch
        )
        failed = (~np.isfinite(values[:, :, : len(method.search.watched)])).any(axis=2).sum(axis=1).tolist()
        tails = ((count, *cells) for count, cells in zip(failed, self._evaluations(batch), strict=True))
        self._waiting[EVALUATIONS].append(self._rows(batch, heads, tails))
        runs = method.evaluations * method.replicates
        cells, best_replicates, generations = self._stand()
        self._waiting[BATCHES].append(_text((method.batches - 1, method.evaluations, runs, *cells)) + b"\n")
        self._flush()
        return BatchTold(copy.copy(standing), runs, best_replicates, generations)

    def unwritten(self, *, finished: bool) -> dict[str, bytes]:
        """The tables by name, when none has been opened."""
        tables = {name: b"".join(rows) for name, rows in self._waiting.items()}
        return dict([*tables.items(), self._last_table()]) if finished else tables

    def write_last(self, directory: Path) -> None:
        name, content = self._last_table()
        with replacing(directory / name) as file:
            file.write(content)

    @abstractmethod
    def _evaluations(self, batch: list[Candidate]) -> Iterator[Cells]: ...

    @abstractmethod
    def _stand(self) -> tuple[Cells, int | None, int | None]:
        """Update the standing. Returns its cells in `batches.csv`, the best's replicates and the generation count."""

    @abstractmethod
    def _last_table(self) -> tuple[str, bytes]: ...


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
        if not isinstance(method, Genetic):
            return (best, score.objective), score.replicates, None
        for number, generation in enumerate(method.generations[self._generations :], self._generations):
            self._waiting[GENERATIONS].append(_text((number, *generation)) + b"\n")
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


def tables_of(plan: Plan, method: Method, manifest: Manifest) -> SearchTables:
    if isinstance(method, Optimiser):
        return _OptimiserTables(plan, method, manifest)
    return _PatternSpaceTables(plan, method, manifest)
