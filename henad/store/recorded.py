"""The files of a log or of a table of agents.

Parquet cannot be appended to, or read after a kill. So the rows go to a journal of `StoredPiece`s, which becomes the
Parquet file when the study finishes. While there is a journal, it is the table.
"""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from henad.durable import partial_path, replacing, sync_directory
from henad.errors import HenadError
from henad.kernels.table_piece import TablePiece
from henad.model.table_schema import TableSchema
from henad.plan.records import spilled
from henad.plan.series import MOST_HELD_CELLS, ScratchFile
from henad.plan.stored_piece import StoredPiece, encoded
from henad.progress import tracked
from henad.store.files import journal_name, parquet_name, table_path
from henad.store.manifest import Manifest

# Consecutive rows of one run.
_SPAN = np.dtype([("run_id", "i8"), ("first", "i8"), ("rows", "i8")])


@dataclass(frozen=True)
class TableFiles:
    table: TableSchema
    journal: Path
    parquet: Path

    @staticmethod
    def of(directory: Path, table: TableSchema) -> "TableFiles":
        return TableFiles(table, table_path(directory, journal_name(table)), directory / parquet_name(table))

    def scratch(self) -> "TableFiles":
        return TableFiles(self.table, partial_path(self.journal), partial_path(self.parquet))

    @property
    def is_sealed(self) -> bool:
        return not self.journal.exists() and self.parquet.exists()

    def pieces(self) -> Iterator[TablePiece]:
        """All the rows, after a column of run ids. A file that is missing has none."""
        if self.is_sealed:
            return self.groups()
        return (piece.read() for piece in _journal_pieces(self.journal))

    def groups(self, numbers: Iterable[int] | None = None, width: int | None = None) -> Iterator[TablePiece]:
        from henad.store.parquet import read_groups  # most studies need no pyarrow

        return read_groups(self.parquet, self.table, numbers, width)

    def seal(self) -> None:
        if not self.is_sealed:
            from henad.store.parquet import write_parquet

            pieces = list(_journal_pieces(self.journal, checks=False))
            reading = tracked(f"writing {self.parquet.name}", pieces, sum(map(len, pieces)), len)
            with replacing(self.parquet) as file:
                write_parquet(file, self.table, (piece.read() for piece in reading))
            sync_directory(self.parquet.parent)
            self.journal.unlink(missing_ok=True)

    def unseal(self) -> None:
        """Make the table fit to be appended to."""
        if self.is_sealed:
            with replacing(self.journal) as file:
                file.writelines(journal_bytes(self.pieces()))
            sync_directory(self.journal.parent)
        self.parquet.unlink(missing_ok=True)


def recorded_files(directory: Path, manifest: Manifest) -> list[TableFiles]:
    return [TableFiles.of(directory, table) for table in manifest.recorded]


def journal_bytes(pieces: Iterable[TablePiece]) -> Iterator[bytes | memoryview]:
    return (part for piece in pieces if len(piece) for part in encoded(piece))


def _journal_pieces(path: Path, *, checks: bool = True) -> Iterator[StoredPiece]:
    """Up to the first that is torn or damaged."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return
    read_at, start = functools.partial(_read_at, path, status.st_ino), 0
    while (piece := StoredPiece.at(read_at, start, status.st_size)) is not None and (not checks or piece.is_sound()):
        yield piece
        start = piece.end


def _read_at(path: Path, inode: int, offset: int, size: int) -> bytes:
    """The file is opened each time, since a merge reads more of them than a process may hold open."""
    try:
        with path.open("rb", buffering=0) as file:
            content = os.pread(file.fileno(), size, offset)
            if len(content) == size and os.fstat(file.fileno()).st_ino == inode:
                return content
    except FileNotFoundError:
        pass
    raise _changed(path)


def _changed(path: Path) -> HenadError:
    return HenadError(f"'{path}' changed while it was being read; try again")


class StoredTable:
    """Finds each run's rows. It holds 32 bytes for each run that has any."""

    def __init__(self, files: TableFiles) -> None:
        self.files, self._is_sealed = files, files.is_sealed
        self._pieces = {} if self._is_sealed else dict(enumerate(_journal_pieces(files.journal)))
        if self._is_sealed:
            self._status = files.parquet.stat()
            run_ids = (piece.columns[0] for piece in files.groups(width=1))
        else:
            run_ids = (piece.column(0) for piece in self._pieces.values())
        self._latest: dict[int, TablePiece] = {}
        self._bounds, self.spans = _index(run_ids)
        self._by_run_id = np.argsort(self.spans["run_id"], kind="stable")

    @property
    def rows(self) -> int:
        return int(self._bounds[-1])

    def spans_of(self, run_ids: np.ndarray) -> np.ndarray:
        """Of no rows for a run that has none."""
        found = np.zeros(len(run_ids), _SPAN)
        if len(self.spans):
            places = np.searchsorted(self.spans["run_id"], run_ids, side="right", sorter=self._by_run_id) - 1
            spans = self.spans[self._by_run_id[places]]
            found[spans["run_id"] == run_ids] = spans[spans["run_id"] == run_ids]
        return found

    def read(self, first: int, stop: int, scratch: ScratchFile | None) -> Iterator[TablePiece]:
        """A row group is unpacked into `scratch` once, so that the runs can be read in any order.

        Without that only the latest is kept, which suits runs that are read in order.
        """
        numbers = range(np.searchsorted(self._bounds, first, side="right") - 1, np.searchsorted(self._bounds, stop))
        for number, piece in self._pieces_at(numbers, scratch):
            start = int(self._bounds[number])
            yield piece[max(first - start, 0) : stop - start].read()

    def _pieces_at(self, numbers: range, scratch: ScratchFile | None) -> Iterator[tuple[int, StoredPiece | TablePiece]]:
        for number in numbers:
            if number not in self._pieces and number not in self._latest:
                if not os.path.samestat(self._status, self.files.parquet.stat()):
                    raise _changed(self.files.parquet)
                (group,) = self.files.groups([number])
                if scratch:
                    self._pieces[number] = spilled(group, scratch)
                else:
                    self._latest = {number: group}
            yield number, self._pieces[number] if number in self._pieces else self._latest[number]

    def size_with(self, run_ids: np.ndarray, rows: np.ndarray) -> int | None:
        """The size that the journal has to be cut to for it to hold these runs and no others. None if it cannot be."""
        run_ids, rows = run_ids[rows > 0], rows[rows > 0]
        spans, pieces = self.spans[: len(rows)], int(np.searchsorted(self._bounds, rows.sum()))
        if not (np.array_equal(spans["run_id"], run_ids) and np.array_equal(spans["rows"], rows)):
            return None
        if self._is_sealed:
            return 0 if rows.sum() == self.rows else None
        if self._bounds[pieces] != rows.sum():
            return None
        return self._pieces[pieces - 1].end if pieces else 0


def _index(pieces: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """From the run ids of each piece: the rows at which pieces begin and end, and the runs' spans."""
    bounds, ids, firsts = [0], [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    last = None
    for run_ids in pieces:
        starts = np.flatnonzero(np.append(run_ids[:1] != last, run_ids[1:] != run_ids[:-1]))
        ids.append(run_ids[starts])
        firsts.append(bounds[-1] + starts)
        bounds.append(bounds[-1] + len(run_ids))
        last = run_ids[-1] if len(run_ids) else last
    spans = np.zeros(sum(map(len, ids)), _SPAN)
    spans["run_id"], spans["first"] = np.concatenate(ids), np.concatenate(firsts)
    spans["rows"] = np.diff(spans["first"], append=bounds[-1])
    return np.array(bounds), spans


def rows_of_runs(
    tables: dict[int, StoredTable],
    origins: np.ndarray,
    run_ids: np.ndarray,
    new_ids: np.ndarray,
    scratch: ScratchFile | None,
) -> Iterator[TablePiece]:
    """The rows of each run in turn, under its new id. `origins` has the key in `tables` of the one that holds it."""
    spans = np.zeros(len(origins), _SPAN)
    for origin, table in tables.items():
        spans[origins == origin] = table.spans_of(run_ids[origins == origin])
    most = max(1, MOST_HELD_CELLS // len(next(iter(tables.values())).files.table.all_columns))
    runs = np.flatnonzero(spans["rows"])
    for part in filter(len, np.split(runs, np.flatnonzero(np.diff(np.cumsum(spans["rows"][runs]) // most)) + 1)):
        _, first, rows = spans[part[0]].tolist()
        if rows > most:  # which only a part's first can be
            for piece in tables[origins[part[0]]].read(first, first + rows, scratch):
                yield piece.without_run_ids().with_run_ids(new_ids[part[:1]], np.array([len(piece)]))
            part = part[1:]
        if len(part):
            gathered = _gathered(tables, origins[part], spans[part], scratch)
            yield gathered.without_run_ids().with_run_ids(new_ids[part], spans["rows"][part])


def _gathered(
    tables: dict[int, StoredTable], origins: np.ndarray, spans: np.ndarray, scratch: ScratchFile | None
) -> TablePiece:
    """Runs that lie side by side in their table are read together."""
    order = np.lexsort((spans["first"], origins))
    firsts, rows, owners = spans["first"][order], spans["rows"][order], origins[order]
    breaks = np.flatnonzero((np.diff(owners) != 0) | (firsts[1:] != (firsts + rows)[:-1])) + 1
    ranges = zip(np.append(0, breaks).tolist(), np.append(breaks - 1, -1).tolist(), strict=True)
    read = (tables[owners[a]].read(int(firsts[a]), int(firsts[b] + rows[b]), scratch) for a, b in ranges)
    whole = TablePiece.join(list(itertools.chain.from_iterable(read)))
    if (np.diff(order) == 1).all():
        return whole
    starts = np.empty(len(order), np.int64)
    starts[order] = np.cumsum(rows) - rows
    return whole[np.repeat(starts - (np.cumsum(spans["rows"]) - spans["rows"]), spans["rows"]) + np.arange(len(whole))]
