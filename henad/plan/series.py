"""The series rows of some runs. A long series waits on disk, and is read a piece at a time."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# A lane holds this many numbers of a series, ticks included, before it moves them to disk.
MOST_HELD_CELLS = 1 << 20


@dataclass(frozen=True)
class Piece:
    ticks: np.ndarray  # int64
    values: np.ndarray  # float64 [row, stat column]

    def __len__(self) -> int:
        return len(self.ticks)

    def __getitem__(self, rows: slice | np.ndarray) -> "Piece":
        return Piece(self.ticks[rows], self.values[rows])

    @property
    def cells(self) -> int:
        return self.ticks.size + self.values.size

    def read(self) -> "Piece":
        return self

    @staticmethod
    def join(pieces: "list[Piece]") -> "Piece":
        if len(pieces) == 1:
            return pieces[0]
        return Piece(np.concatenate([each.ticks for each in pieces]), np.concatenate([each.values for each in pieces]))


class SpillFile:
    """A file without a name, so not even a kill leaves it behind. It lasts as long as a piece in it is wanted."""

    def __init__(self, folder: Path | None, width: int) -> None:
        self.row = np.dtype([("tick", np.int64), ("values", np.float64, (width,))])
        self._folder, self._rows = folder, 0
        self._descriptor: int | None = None

    def add(self, piece: Piece) -> "SpilledPiece":
        rows = np.empty(len(piece), self.row)
        rows["tick"], rows["values"] = piece.ticks, piece.values
        try:
            with open(self._opened(), "ab", closefd=False) as file:
                file.write(rows.tobytes())
        except OSError as error:
            error.filename = os.fspath(self._folder or tempfile.gettempdir())
            raise
        self._rows += len(rows)
        return SpilledPiece(self, range(self._rows - len(rows), self._rows))

    def read(self, rows: range) -> Piece:
        size = self.row.itemsize
        found = np.frombuffer(os.pread(self._opened(), len(rows) * size, rows.start * size), self.row, len(rows))
        return Piece(found["tick"], found["values"])

    def _opened(self) -> int:
        if self._descriptor is None:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                self._descriptor = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._descriptor)
        return self._descriptor


@dataclass(frozen=True, slots=True)
class SpilledPiece:
    file: SpillFile
    rows: range

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> "SpilledPiece":
        return SpilledPiece(self.file, self.rows[rows])

    @property
    def cells(self) -> int:
        return len(self) * self.file.row.itemsize // 8

    def read(self) -> Piece:
        return self.file.read(self.rows)


class Series:
    """Rows in order, in one piece or more."""

    def __init__(self, pieces: Iterable[Piece | SpilledPiece]) -> None:
        self._pieces = list(pieces)

    def __len__(self) -> int:
        return sum(map(len, self._pieces))

    def __getitem__(self, rows: slice) -> "Series":
        first, stop, _ = rows.indices(len(self))
        pieces = []
        for piece in self._pieces:
            pieces.append(piece[max(first, 0) : max(stop, 0)])
            first, stop = first - len(piece), stop - len(piece)
        return Series(list(filter(len, pieces)) or pieces[-1:])

    @property
    def cells(self) -> int:
        return sum(piece.cells for piece in self._pieces)

    @property
    def is_spilled(self) -> bool:
        return any(isinstance(piece, SpilledPiece) for piece in self._pieces)

    def pieces(self) -> Iterator[Piece]:
        """Small pieces are joined, since formatting pays in bulk."""
        gathered, cells = [], 0
        for piece in self._pieces:
            gathered.append(piece.read())
            cells += piece.cells
            if cells >= MOST_HELD_CELLS:
                yield Piece.join(gathered)
                gathered, cells = [], 0
        if gathered:
            yield Piece.join(gathered)

    def whole(self) -> Piece:
        return Piece.join([piece.read() for piece in self._pieces])

    @staticmethod
    def join(parts: "Iterable[Series]") -> "Series":
        return Series(piece for part in parts for piece in part._pieces)
