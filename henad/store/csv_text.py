"""Columns as lines of CSV. Compiled code writes them, without the GIL."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from henad.compiler.exports import compiled
from henad.compiler.library.primitives import cast
from henad.compiler.marks import exported
from henad.compiler.structs import Bytes, Flags, IntRows, Ints, Struct, WordRows
from henad.store.digits import LONGEST_NUMBER, powers_of_ten, put_double, put_hex, put_signed, put_single, put_unsigned
from henad.text import csv_field

UNCHECKED = True
_SIGNED, _UNSIGNED, _DOUBLE, _SINGLE, _HEX, _TEXT = range(6)
_COMMA, _LINE_FEED = b",\n"
_USUAL_NUMBER = 20

# Making `bytes` of megabytes would hold the GIL for as long as writing them takes.
Content = bytes | memoryview


class Texts(NamedTuple):
    """A column of text, which is written as it is. Row `i` has `content[starts[i] : ends[i]]`."""

    content: Content
    starts: np.ndarray
    ends: np.ndarray

    @staticmethod
    def of(cells: Sequence[bytes]) -> "Texts":
        bounds = np.array([0, *itertools.accumulate(map(len, cells))])
        return Texts(b"".join(cells), bounds[:-1], bounds[1:])

    @staticmethod
    def quoted(texts: Iterable[str]) -> "Texts":
        return Texts.of([csv_field(text).encode(errors="backslashreplace") for text in texts])

    def at(self, rows: slice | np.ndarray) -> "Texts":
        return Texts(self.content, self.starts[rows], self.ends[rows])

    def gathered(self) -> "Texts":
        """For texts of whole lines: with a `content` that is just these, in order."""
        lengths = self.ends - self.starts
        ends, has_any = np.cumsum(lengths), lengths > 0
        if len(self.content) == lengths.sum() and (self.ends == ends)[has_any].all():
            return Texts(self.content, ends - lengths, ends)
        return Texts(joined(Texts(self.content, self.starts, self.ends - 1).at(has_any)).content, ends - lengths, ends)

    def requoted(self) -> "Texts":
        """For cells that have been read without their quotes."""
        if any(mark in bytes(self.content) for mark in b',"\r\n'):
            return Texts.quoted(cell.decode() for cell in self.cells())
        return self

    def agree(self, other: "Texts") -> np.ndarray:
        """Whether each row's text is the same in both."""
        same = np.empty(len(self.starts), np.bool_)
        compiled(_compare)(_Comparison(one=_shared(self), other=_shared(other), same=same))
        return same

    def changes(self) -> np.ndarray:
        """The first row, and each that differs from the one before."""
        return np.flatnonzero(np.append(True, ~self.at(slice(1, None)).agree(self.at(slice(-1)))))

    def cells(self) -> list[bytes]:
        content = bytes(self.content)
        return [content[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]


class Hex(NamedTuple):
    """A column of uint64, each of which gets 16 digits."""

    words: np.ndarray


# An array of two dimensions is several columns. A float64 gets the text of `number_text`, a float32 that of `f32_text`.
Column = np.ndarray | Texts | Hex


class _Texts(Struct):
    content: Bytes
    starts: Ints
    ends: Ints


class _Comparison(Struct):
    one: _Texts
    other: _Texts
    same: Flags


def _shared(texts: Texts) -> _Texts:
    starts, ends = (np.ascontiguousarray(places, np.int64) for places in (texts.starts, texts.ends))
    return _Texts(content=np.frombuffer(texts.content, np.uint8), starts=starts, ends=ends)


@exported
def _compare(comparison: _Comparison) -> None:
    one, other = comparison.one, comparison.other
    for row in range(len(comparison.same)):
        start, other_start, length = one.starts[row], other.starts[row], one.ends[row] - one.starts[row]
        same, offset = length == other.ends[row] - other_start, 0
        while same and offset < length:
            same, offset = one.content[start + offset] == other.content[other_start + offset], offset + 1
        comparison.same[row] = same


class _Table(Struct):
    # For each column. A word is a number's bits, or a text's start in `texts` and its length.
    kinds: Ints
    words: IntRows
    latest_starts: Ints
    latest_ends: Ints
    texts: Bytes
    powers: WordRows
    # Where the lines go. It gets none of which the longest might not fit.
    lines: Bytes
    longest_line: int
    line_ends: Ints


def csv_lines(*columns: Column) -> bytes:
    return bytes(joined(*columns).content)


def joined(*columns: Column) -> Texts:
    """Each row's cells, with commas between them. The `content` is those as lines."""
    table, usual_line = _table_of(columns)
    bounds, pieces, done = np.zeros(table.words.shape[1] + 1, np.int64), [], 0
    while (left := len(bounds) - 1 - done) > 0:
        table.lines = np.empty(left * usual_line + bounds[done] + table.longest_line, np.uint8)
        table.line_ends = bounds[done + 1 :]
        count = compiled(_put_lines)(table, done)
        pieces.append(table.lines[: table.line_ends[count - 1]].data)
        table.line_ends[:count] += bounds[done]
        done += count
    return Texts(concatenated(pieces), bounds[:-1], bounds[1:] - 1)


def concatenated(contents: Sequence[Content]) -> Content:
    if len(contents) <= 1:
        return contents[0] if contents else b""
    return np.concatenate([np.frombuffer(content, np.uint8) for content in contents]).data


def _table_of(columns: Iterable[Column]) -> tuple[_Table, int]:
    """With a length that few of its lines exceed."""
    kinds, parts, texts, longest_line, usual_line = list[int](), list[np.ndarray](), list[Content](), 1, 1
    for column in columns:
        if isinstance(column, Texts):
            lengths = (column.ends - column.starts).astype(np.int64, copy=False)
            kind, words = _TEXT, (column.starts.astype(np.int64) + sum(map(len, texts))) << 32 | lengths
            texts.append(column.content)
            longest_line += int(lengths.max(initial=0))
            usual_line += int(lengths.sum()) // max(len(lengths), 1)
        else:
            kind, words = _kind_and_words(column)
        parts.append(np.atleast_2d(words.T))
        kinds += [kind] * len(parts[-1])
    table = _Table(
        kinds=np.array(kinds),
        words=np.concatenate(parts, out=np.empty((len(kinds), parts[0].shape[1]), np.int64)),
        latest_starts=np.empty(len(kinds), np.int64),
        latest_ends=np.empty(len(kinds), np.int64),
        texts=np.frombuffer(concatenated(texts), np.uint8),
        powers=_powers(),
        longest_line=longest_line + LONGEST_NUMBER * len(kinds),
    )
    return table, usual_line + _USUAL_NUMBER * len(kinds)


_powers = functools.cache(powers_of_ten)


def _kind_and_words(column: np.ndarray | Hex) -> tuple[int, np.ndarray]:
    if isinstance(column, Hex):
        return _HEX, column.words.view(np.int64)
    if column.dtype == np.float32:
        return _SINGLE, column.view(np.uint32)
    if column.dtype.kind == "f":
        return _DOUBLE, column.astype(np.float64, copy=False).view(np.int64)
    return (_UNSIGNED, column.view(np.int64)) if column.dtype == np.uint64 else (_SIGNED, column)


@exported
def _put_lines(table: _Table, first: int) -> int:
    """Returns how many there was room for."""
    lines, words, kinds, starts, ends = table.lines, table.words, table.kinds, table.latest_starts, table.latest_ends
    texts, powers, line_ends, last_place = table.texts, table.powers, table.line_ends, len(lines) - table.longest_line
    place = count = 0
    while count < len(line_ends) and place <= last_place:
        for column in range(len(kinds)):
            kind, word, start = kinds[column], words[column][first + count], place
            if count and word == words[column][first + count - 1]:  # as a config's cells mostly are
                place = _put_copy(lines, place, lines, starts[column], ends[column])
            elif kind == _DOUBLE:
                place = put_double(lines, place, word, powers)
            elif kind == _SIGNED:
                place = put_signed(lines, place, word)
            elif kind == _UNSIGNED:
                place = put_unsigned(lines, place, word)
            elif kind == _SINGLE:
                place = put_single(lines, place, word, powers)
            elif kind == _HEX:
                place = put_hex(lines, place, word)
            else:
                place = _put_copy(lines, place, texts, word >> 32, (word >> 32) + (word & 0xFFFFFFFF))
            starts[column], ends[column] = start, place
            lines[place] = cast(_COMMA, np.uint8)
            place += 1
        lines[place - 1], line_ends[count] = cast(_LINE_FEED, np.uint8), place
        count += 1
    return count


def _put_copy(lines: Bytes, place: int, source: Bytes, start: int, end: int) -> int:
    for offset in range(end - start):
        lines[place + offset] = source[start + offset]
    return place + end - start
