"""Some rows of a log or of a table of agents, as columns of whole numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from henad.model.stats import NO_VALUE_BITS

MISSING = NO_VALUE_BITS  # in a column that is optional
_NARROW = (np.iinfo(np.int8), np.iinfo(np.int16), np.iinfo(np.int32))
_FEW_TEXTS = 256


@dataclass(frozen=True)
class TablePiece:
    """It never changes.

    Attributes:
        columns: Signed integers of any width. A float is its bits, and a text is its place in the column's `texts`.
        texts: By the number of each column of text.
    """

    columns: tuple[np.ndarray, ...]
    texts: dict[int, list[str]] = field(default_factory=dict)

    is_spilled = False

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def __getitem__(self, rows: slice | np.ndarray) -> "TablePiece":
        return TablePiece(tuple(column[rows] for column in self.columns), self.texts)

    @property
    def cells(self) -> int:
        return len(self) * len(self.columns)

    def read(self) -> "TablePiece":
        return self

    def parts(self, cells: int) -> "Iterator[TablePiece]":
        """None of them is empty, or has more than this many cells."""
        rows = max(1, cells // len(self.columns))
        if 0 < len(self) <= rows:
            return iter((self,))
        return (self[first : first + rows] for first in range(0, len(self), rows))

    def with_run_ids(self, run_ids: np.ndarray, rows_of_run: np.ndarray) -> "TablePiece":
        """With one more column, before the others."""
        column = np.repeat(narrowed(run_ids), rows_of_run)
        return TablePiece((column, *self.columns), {number + 1: texts for number, texts in self.texts.items()})

    def without_run_ids(self) -> "TablePiece":
        return TablePiece(self.columns[1:], {number - 1: texts for number, texts in self.texts.items()})

    def with_few_texts(self) -> "TablePiece":
        """A slice has the texts of the whole."""
        return self.with_used_texts() if any(len(texts) > _FEW_TEXTS for texts in self.texts.values()) else self

    def with_used_texts(self) -> "TablePiece":
        """Only the texts that occur, in order. Equal rows then have equal numbers."""
        columns, found = list(self.columns), {}
        for number, texts in self.texts.items():
            column, missing = columns[number], is_missing(columns[number])
            counts = np.bincount(column if missing is None else column[~missing])
            used = sorted(np.flatnonzero(counts).tolist(), key=texts.__getitem__)
            codes = np.zeros(len(counts), np.int64)
            codes[used] = np.arange(len(used))
            columns[number], found[number] = recoded(column, narrowed(codes)), [texts[code] for code in used]
        return TablePiece(tuple(columns), found)

    @staticmethod
    def join(pieces: "Sequence[TablePiece]") -> "TablePiece":
        if len(pieces) == 1:
            return pieces[0]
        columns = list(map(np.concatenate, zip(*(piece.columns for piece in pieces), strict=True)))
        texts = {}
        for number, first in pieces[0].texts.items():
            own, codes = [piece.texts[number] for piece in pieces], {text: code for code, text in enumerate(first)}
            if any(each != first[: len(each)] for each in own):
                new = np.array([codes.setdefault(text, len(codes)) for each in own for text in each], np.int64)
                starts = np.repeat(np.cumsum([0, *map(len, own[:-1])]), list(map(len, pieces)))
                places = np.where(columns[number] == np.int64(MISSING), MISSING, starts + columns[number])
                columns[number] = recoded(places, narrowed(new))
            texts[number] = list(codes)
        return TablePiece(tuple(columns), texts)


def narrowed(column: np.ndarray) -> np.ndarray:
    """In the fewest bytes. Ticks, ids and texts seldom need eight, and all that follows is as much faster."""
    if column.itemsize == 1:
        return column
    least, most = column.min(initial=0), column.max(initial=0)
    return column.astype(next((x.dtype for x in _NARROW if x.min <= least and most <= x.max), np.int64), copy=False)


def is_missing(column: np.ndarray) -> np.ndarray | None:
    """None where it has no missing value."""
    missing = column == MISSING if column.itemsize == 8 else None
    return missing if missing is not None and missing.any() else None


def recoded(column: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`codes[column]`, where a missing value stays one."""
    if (missing := is_missing(column)) is None:
        return np.asarray(codes.take(column))
    return np.append(codes.astype(np.int64), MISSING)[np.where(missing, len(codes), column)]
