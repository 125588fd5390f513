"""Streams a table's whole records. Only a torn last record is passed over: other damage is an error."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from henad.errors import HenadError
from henad.plan.runs import Status
from henad.plan.seeds import run_seeds
from henad.progress import tracked
from henad.store.columns import TypedColumns, runs_columns, series_columns
from henad.store.files import RUNS, SERIES, table_path
from henad.store.manifest import Manifest
from henad.text import csv_line, printable

CHUNK_BYTES = 1 << 20
_LINE_FEED, _QUOTE = b'\n"'
_ROW_START = re.compile(rb"\n[0-9]+,[0-9]+,")
_SPREADSHEET = "If a spreadsheet has saved it again, restore the original, since seeds and values lose digits there"
_STATUSES = {status.text: status for status in Status}
_HEX_DIGITS = np.full(256, 255, np.uint8)
_HEX_DIGITS[list(b"0123456789abcdef")] = range(16)


class DamagedTable(HenadError):
    def __init__(self, path: Path, line: int, problem: str) -> None:
        super().__init__(f"'{path}', line {line}: {problem}")


@dataclass(frozen=True)
class Chunk:
    """Consecutive records of one file.

    Attributes:
        bounds: Where each record starts in the file, and where the last one ends.
        table: The records, typed. Empty cells are null, or "" in a text column.
    """

    path: Path
    content: bytes
    bounds: np.ndarray
    first_line: int
    table: pa.Table

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def numbers(self, column: str | int) -> np.ndarray:
        """A column of numbers, with NaN for an empty cell. pyarrow's own conversion would import pandas."""
        array = self._array(column)
        valid, data = array.buffers()
        values = np.frombuffer(data, str(array.type), len(array))
        if not array.null_count:
            return values
        return np.where(
            np.unpackbits(np.frombuffer(valid, np.uint8), count=len(array), bitorder="little"), values, np.nan
        )

    def texts(self, column: str | int) -> list[str]:
        texts: list[str] = self._array(column).to_pylist()
        return texts

    def parsed(self, column: str, parse: Callable[[str], float], dtype: type) -> np.ndarray:
        """A text column as numbers. Each distinct text is parsed once."""
        texts, values = self.texts(column), {}
        for text in dict.fromkeys(texts):
            try:
                values[text] = parse(text)
            except HenadError as error:
                self.require(np.array([other != text for other in texts]), f"column '{column}': {error}")
        return np.fromiter(map(values.__getitem__, texts), dtype, len(texts))

    def _array(self, column: str | int) -> Any:
        (array,) = self.table.column(column).chunks
        return array

    def statuses(self) -> np.ndarray:
        texts = self.texts("status")
        codes = np.fromiter((_STATUSES.get(text, 255) for text in texts), np.uint8, len(texts))
        self.require(codes != 255, "the status is unknown")
        return codes

    def run_keys(self) -> np.ndarray:
        _, offsets, data = self._array("run_key").buffers()
        problem = f"the run key is not 16 hex digits. {_SPREADSHEET}"
        self.require(np.diff(np.frombuffer(offsets, np.int32, len(self) + 1)) == 16, problem)
        digits = _HEX_DIGITS[np.frombuffer(data, np.uint8, 16 * len(self))].reshape(-1, 16)
        self.require(digits.max(axis=1) < 16, problem)
        return (digits[:, ::2] << 4 | digits[:, 1::2]).view(">u8")[:, 0].astype(np.uint64)

    def require(self, holds: np.ndarray, problem: str) -> None:
        """Raise for the first record of which `holds` is false."""
        if not holds.all():
            start = self.bounds[np.argmin(holds)] - self.bounds[0]
            raise DamagedTable(self.path, self.first_line + self.content.count(b"\n", 0, start), problem)


def header_of(columns: TypedColumns) -> bytes:
    return csv_line(name for name, _ in columns).encode()


def read_runs(directory: Path, manifest: Manifest, path: Path | None = None) -> Iterator[Chunk]:
    """The rows of `runs.csv`, or of `path` in its place, in the file's order."""
    seeds = manifest.seeds
    # Under independent seeds, a search's row does not say which candidate it was seeded as.
    derivable = manifest.mode == "sweep" or seeds.scheme == "common"
    for chunk in read_table(path or table_path(directory, RUNS), runs_columns(manifest)):
        if derivable:
            expected = run_seeds(seeds.root, seeds.scheme, chunk.numbers("config_id"), chunk.numbers("rep"))
            chunk.require(chunk.numbers("seed") == expected, f"the seed is not that of this run. {_SPREADSHEET}")
        yield chunk


def read_series(directory: Path, manifest: Manifest, path: Path | None = None) -> Iterator[Chunk]:
    """The rows of `series.csv`. An unfinished directory may have rows of a run that `runs.csv` lacks."""
    return read_table(path or table_path(directory, SERIES), series_columns(manifest))


def read_table(path: Path, columns: TypedColumns, *, optional: tuple[str, ...] = ()) -> Iterator[Chunk]:
    """A file that is missing, or cut within its header, has no rows. Integer cells must be filled unless `optional`."""
    header = header_of(columns)
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return
    with file:
        found = file.read(len(header))
        if not header.startswith(found.rstrip(b"\0")):
            raise DamagedTable(path, 1, f"the header is not that of this study's table. {_SPREADSHEET}")
        offset, line, rest = len(header), 1 + header.count(b"\n"), b""
        blocks = iter(lambda: file.read(CHUNK_BYTES), b"")
        for block in tracked(f"reading {printable(path)}", blocks, os.fstat(file.fileno()).st_size, len):
            content = rest + block
            ends = _record_ends(content, path, line)
            whole = int(ends[-1]) if len(ends) else 0
            content, rest = content[:whole], content[whole:]
            if whole:
                table = _parsed(content, ends, columns, optional, path, line)
                yield Chunk(path, content, offset + np.append(0, ends), line, table)
                offset, line = offset + whole, line + content.count(b"\n")


def parse_records(content: bytes, columns: TypedColumns, path: Path) -> Chunk:
    """Records that were gathered from `path`, and have been checked there."""
    ends = _record_ends(content, path, 1)
    return Chunk(path, content, np.append(0, ends), 1, _read_csv(content, columns))


def _record_ends(content: bytes, path: Path, first_line: int) -> np.ndarray:
    array = np.frombuffer(content, np.uint8)
    line_feeds = np.flatnonzero(array == _LINE_FEED)
    if _QUOTE not in content:
        return line_feeds + 1
    quoted = np.searchsorted(np.flatnonzero(array == _QUOTE), line_feeds) % 2 == 1
    for index in np.flatnonzero(quoted).tolist():
        if _ROW_START.match(content, line_feeds[index]):
            raise DamagedTable(path, first_line + index, "a quote is never closed")
    return line_feeds[~quoted] + 1


def _parsed(
    content: bytes, ends: np.ndarray, columns: TypedColumns, optional: tuple[str, ...], path: Path, first_line: int
) -> pa.Table:
    def parse(records: int) -> pa.Table:
        table = _read_csv(content[: ends[records - 1]], columns)
        if len(table) != records:
            raise ValueError("a line is empty, or holds a carriage return")
        for index, (name, kind) in enumerate(columns):
            if kind.endswith("int64") and name not in optional and table.column(index).null_count:
                raise ValueError(f"the cell '{name}' is empty")
        return table

    try:
        return parse(len(ends))
    except ValueError as error:
        problem, sound, damaged = error, 0, len(ends)
    while damaged - sound > 1:  # pyarrow does not say which record it was
        middle = (sound + damaged) // 2
        try:
            parse(middle)
            sound = middle
        except ValueError as error:
            problem, damaged = error, middle
    line = first_line + (content.count(b"\n", 0, ends[sound - 1]) if sound else 0)
    raise DamagedTable(path, line, f"the record is damaged ({str(problem)[:120]!r}). {_SPREADSHEET}")


def _read_csv(content: bytes, columns: TypedColumns) -> pa.Table:
    places = [str(place) for place in range(len(columns))]  # a model's names need not be unique among ours
    table = pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(column_names=places, use_threads=False, block_size=len(content) + 1),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types={place: kind for place, (_, kind) in zip(places, columns, strict=True)}, null_values=[""]
        ),
        memory_pool=pa.system_memory_pool(),  # the default pool reserves a gigabyte of addresses
    )
    return table.rename_columns([name for name, _ in columns])
