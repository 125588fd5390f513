"""A search's own tables, and its standing, from the state of its method."""

import contextlib
import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from henad.durable import naming, replacing, sync
from henad.explore.candidates import configs_of
from henad.explore.events import BatchTold
from henad.plan.plan import Plan
from henad.search import Candidate, Method
from henad.store.columns import search_columns
from henad.store.csv_text import Texts, csv_lines
from henad.store.files import BATCHES, EVALUATIONS, GROWING_TABLES, PROPOSALS
from henad.store.manifest import Manifest
from henad.store.reader import header_of
from henad.store.rows import config_columns
from henad.text import number_text

Cells = Iterable[float | bool | str | None]
_SYNC_SECONDS = 1


def row_text(cells: Cells) -> bytes:
    return ",".join([str(cell) if type(cell) is int else _cell_text(cell) for cell in cells]).encode()


def _cell_text(cell: float | bool | str | None) -> str:
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return "" if cell is None else number_text(cell) if isinstance(cell, float) else str(cell)


class SearchTables(ABC):
    """Rows wait in memory until `appending`, so that a resume changes nothing before it has checked every run."""

    def __init__(self, plan: Plan, method: Method, manifest: Manifest) -> None:
        """The manifest's standing is kept up to date."""
        assert manifest.search is not None
        self._plan, self._method, self._standing = plan, method, manifest.search
        self._files: dict[str, BinaryIO] = {}
        self._synced_at = time.monotonic()
        self._headers = {name: header_of(columns) for name, columns in search_columns(manifest).items()}
        self._waiting = {name: [self._headers[name]] for name in GROWING_TABLES if name in self._headers}

    def _rows(self, candidates: Sequence[Candidate], before: Iterable[Cells], after: Iterable[Cells]) -> bytes:
        """One row for each candidate, with its config in the middle."""
        heads, tails = (Texts.of(list(map(row_text, cells))) for cells in (before, after))
        return csv_lines(heads, *config_columns(self._plan, configs_of(self._plan, candidates)), tails)

    @contextlib.contextmanager
    def appending(self, directory: Path) -> Iterator[None]:
        with contextlib.ExitStack() as opened, naming(directory):
            for name, rows in self._waiting.items():
                with replacing(directory / name) as replacement:  # a kill must not lose the proposals
                    replacement.writelines(rows)
                rows.clear()
                self._files[name] = opened.enter_context((directory / name).open("ab"))
            yield
            for file in self._files.values():
                sync(file)

    def _flush(self) -> None:
        for name, file in self._files.items():
            file.writelines(self._waiting[name])
            file.flush()
            self._waiting[name].clear()

    def record_proposals(self, batch: list[Candidate]) -> None:
        """Before the batch's runs, which a resume can only tell from their proposals."""
        if not self._method.is_recorded:
            return
        ids, genes = np.arange(len(batch)) + batch[0].id, np.array([candidate.genome for candidate in batch])
        self._waiting[PROPOSALS].append(csv_lines(ids, np.full(len(batch), self._method.history), *genes.T))
        self._flush()
        if self._files and time.monotonic() - self._synced_at > _SYNC_SECONDS:
            sync(self._files[PROPOSALS])
            self._synced_at = time.monotonic()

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
        self._waiting[BATCHES].append(row_text((method.batches - 1, method.evaluations, runs, *cells)) + b"\n")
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
