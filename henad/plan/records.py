"""The rows that runs have added to their logs and tables of agents. Many rows wait on disk."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from henad.errors import HenadError
from henad.kernels.table_piece import TablePiece
from henad.plan.series import MOST_HELD_CELLS, Pieces, ScratchFile
from henad.plan.stored_piece import StoredPiece, encoded

# What holding a piece costs, besides its numbers.
_CELLS_PER_PIECE = 128

TableRows = Pieces[TablePiece]


def spilled(piece: TablePiece, file: ScratchFile) -> StoredPiece:
    start = file.append(encoded(piece))
    stored = StoredPiece.at(file.read_at, start, file.size)
    assert stored is not None
    return stored


@dataclass(frozen=True)
class Records:
    """Those of some runs, one run after another. A table's first column is the tick.

    Attributes:
        rows: `[run, table]`, how many rows each run has.
    """

    rows: np.ndarray
    tables: tuple[TableRows, ...]

    @staticmethod
    def empty(runs: int, tables: int) -> "Records":
        return Records(np.zeros((runs, tables), np.int64), (Pieces([]),) * tables)

    @property
    def cells(self) -> int:
        return sum(table.cells for table in self.tables)

    @property
    def is_spilled(self) -> bool:
        return any(table.is_spilled for table in self.tables)

    def __getitem__(self, runs: slice) -> "Records":
        starts, stops = (self.rows[:end].sum(axis=0).tolist() for end in (runs.start, runs.stop))
        spans = zip(self.tables, starts, stops, strict=True)
        return Records(self.rows[runs], tuple(table[start:stop] for table, start, stop in spans))

    def thinned(self, cells: int) -> "Records":
        """With the counts of all rows, but only about this many of each table's first cells, and those in memory."""
        firsts = (table[: max(0, cells) * len(table) // max(1, table.cells)] for table in self.tables)
        return Records(self.rows, tuple(TableRows(first.pieces() if len(first) else ()) for first in firsts))

    def compacted(self) -> "Records":
        """With few pieces in place of one for each short run, which all later work would go through."""
        tables = (table if table.is_spilled else TableRows(table.pieces()) for table in self.tables)
        return Records(self.rows, tuple(tables))

    def with_run_ids(self, table: int, run_ids: np.ndarray) -> Iterator[TablePiece]:
        """The table's rows, after a column with the id of each one's run."""
        for piece, rows_of_run in self.tables[table].pieces_of_runs(self.rows[:, table]):
            yield piece.with_run_ids(run_ids, rows_of_run)

    @staticmethod
    def join(parts: "Sequence[Records]") -> "Records":
        tables = zip(*(part.tables for part in parts), strict=True)
        return Records(np.concatenate([part.rows for part in parts]), tuple(map(Pieces.join, tables)))


class RunRecords:
    """The rows that have been taken from one run so far. Its memory is bounded."""

    def __init__(self, tables: int, folder: Path | None = None) -> None:
        self._folder, self._file = folder, ScratchFile(folder)
        self._stored: list[list[StoredPiece]] = [[] for _ in range(tables)]
        self._held: list[list[TablePiece]] = [[] for _ in range(tables)]
        self._held_cells = 0

    def add(self, table: int, piece: TablePiece) -> None:
        for part in piece.parts(MOST_HELD_CELLS):
            self._held[table].append(part)
            self._held_cells += part.cells + _CELLS_PER_PIECE
            if self._held_cells >= MOST_HELD_CELLS // 2:
                self._spill()

    def _spill(self) -> None:
        for stored, held in zip(self._stored, self._held, strict=True):
            if held:
                stored.append(spilled(TablePiece.join(held), self._file))
                held.clear()
        self._held_cells = 0

    def records(self) -> Records:
        tables = tuple(TableRows([*stored, *held]) for stored, held in zip(self._stored, self._held, strict=True))
        return Records(np.array([list(map(len, tables))], np.int64), tables)

    def copy(self) -> "RunRecords":
        """The two go on apart. They share the rows so far, which never change."""
        copy = RunRecords(0, self._folder)
        copy._stored, copy._held = list(map(list, self._stored)), list(map(list, self._held))
        copy._held_cells = self._held_cells
        return copy

    def write(self, file: BinaryIO) -> None:
        """Each table's pieces, and then one without columns."""
        for table in self.records().tables:
            for piece in (each for part in (table.pieces(), [TablePiece(())]) for each in part):
                file.writelines(encoded(piece))

    @staticmethod
    def read(file: BinaryIO, tables: int, folder: Path | None = None) -> "RunRecords":
        """What `write` has written at the file's position. It leaves the position after that."""
        records, start, size = RunRecords(tables, folder), file.tell(), file.seek(0, os.SEEK_END)
        table = 0
        while table < tables:
            piece = StoredPiece.at(functools.partial(_read_at, file), start, size)
            if piece is None or not piece.is_sound():
                raise HenadError("the rows of its logs and tables of agents are damaged")
            if piece.widths:
                records.add(table, piece.read())
            start, table = piece.end, table + (not piece.widths)
        file.seek(start)
        return records


def _read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)
