"""The series rows of some runs. A long series waits on disk, and is read a piece at a time."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import numpy as np

# A lane holds this many numbers of a series, ticks included, before it moves them to disk.
MOST_HELD_CELLS = 1 << 20


@dataclass(frozen=True)
class Piece:
    ticks: np.ndarray  # int64
    values: np.ndarray  # float64 [row, stat column]

    is_spilled = False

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


class ScratchFile:
    """A file without a name, so not even a kill leaves it behind. It lasts as long as a piece in it is wanted."""

    def __init__(self, folder: Path | None) -> None:
        self._folder, self.size = folder, 0
        self._descriptor: int | None = None

    def append(self, parts: Iterable[bytes | memoryview]) -> int:
        """Returns where they start."""
        start = self.size
        try:
            with open(self._opened(), "ab", closefd=False) as file:
                self.size += sum(map(file.write, parts))
        except OSError as error:
            error.filename = os.fspath(self._folder or tempfile.gettempdir())
            raise
        return start

    def read_at(self, offset: int, size: int) -> bytes:
        return os.pread(self._opened(), size, offset)

    def _opened(self) -> int:
        if self._descriptor is None:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                self._descriptor = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._descriptor)
        return self._descriptor


class SpillFile(ScratchFile):
    def __init__(self, folder: Path | None, width: int) -> None:
        super().__init__(folder)
        self.row = np.dtype([("tick", np.int64), ("values", np.float64, (width,))])

    def add(self, piece: Piece) -> "SpilledPiece":
        rows = np.empty(len(piece), self.row)
        rows["tick"], rows["values"] = piece.ticks, piece.values
        first = self.append([rows.tobytes()]) // self.row.itemsize
        return SpilledPiece(self, range(first, first + len(rows)))

    def read(self, rows: range) -> Piece:
        size = self.row.itemsize
        found = np.frombuffer(self.read_at(rows.start * size, len(rows) * size), self.row, len(rows))
        return Piece(found["tick"], found["values"])


@dataclass(frozen=True, slots=True)
class SpilledPiece:
    file: SpillFile
    rows: range

    is_spilled = True

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> "SpilledPiece":
        return SpilledPiece(self.file, self.rows[rows])

    @property
    def cells(self) -> int:
        return len(self) * self.file.row.itemsize // 8

    def read(self) -> Piece:
        return self.file.read(self.rows)


Held = TypeVar("Held")


class Pieces(Generic[Held]):
    """Rows in order. Each piece is a `Held`, or else is in a file and gives one when it is read."""

    def __init__(self, pieces: Iterable[Any]) -> None:
        self._pieces = list(pieces)

    def __len__(self) -> int:
        return sum(map(len, self._pieces))

    def __getitem__(self, rows: slice) -> Self:
        first, stop, _ = rows.indices(len(self))
        pieces = []
        for piece in self._pieces:
            pieces.append(piece[max(first, 0) : max(stop, 0)])
            first, stop = first - len(piece), stop - len(piece)
        return type(self)(list(filter(len, pieces)) or pieces[-1:])

    @property
    def cells(self) -> int:
        return sum(piece.cells for piece in self._pieces)

    @property
    def is_spilled(self) -> bool:
        return any(piece.is_spilled for piece in self._pieces)

    def pieces(self) -> Iterator[Held]:
        """Small pieces are joined, since formatting pays in bulk."""
        gathered, cells = [], 0
        for piece in self._pieces:
            gathered.append(piece.read())
            cells += piece.cells
            if cells >= MOST_HELD_CELLS:
                yield gathered[0].join(gathered)
                gathered, cells = [], 0
        if gathered:
            yield gathered[0].join(gathered)

    def pieces_of_runs(self, rows_of_run: np.ndarray) -> Iterator[tuple[Held, np.ndarray]]:
        """Each piece, and how many of its rows each run has."""
        run_ends, done = np.cumsum(rows_of_run), 0
        piece: Any
        for piece in self.pieces():
            yield piece, np.diff(np.clip(run_ends - done, 0, len(piece)), prepend=0)
            done += len(piece)

    def whole(self) -> Held:
        read = [piece.read() for piece in self._pieces]
        whole: Held = read[0].join(read)
        return whole

    @classmethod
    def join(cls, parts: "Iterable[Pieces[Held]]") -> Self:
        return cls(piece for part in parts for piece in part._pieces)


Series = Pieces[Piece]
