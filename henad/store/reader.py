"""Streams a table's whole records. Only a torn last record is passed over: other damage is an error."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from henad.errors import HenadError
from henad.plan.runs import Status
from henad.plan.seeds import run_seeds
from henad.progress import tracked
from henad.store.ahead import mapped_ahead
from henad.store.columns import TypedColumns, runs_columns
from henad.store.csv_text import Content, Texts
from henad.store.files import RUNS, table_path
from henad.store.manifest import Manifest
from henad.text import csv_line, printable

if TYPE_CHECKING:
    import pyarrow as pa

CHUNK_BYTES = 1 << 21
# pyarrow reserves this much for each column of text and frees most of it, which leaves holes in the C library's heaps.
_BYTES_PARSED_AT_ONCE = 1 << 18
_FEWEST_RECORDS_AT_ONCE = 256
_LINE_FEED, _QUOTE = b'\n"'
_ROW_START = re.compile(rb"\n[0-9]+,[0-9]+,")
_SPREADSHEET = "If a spreadsheet has saved it again, restore the original, since seeds and values lose digits there"
_STATUSES = {status.text: status for status in Status}
_HEX_DIGITS = np.full(256, 255, np.uint8)
_HEX_DIGITS[list(b"0123456789abcdef")] = range(16)


class DamagedTable(HenadError):
    def __init__(self, path: Path, offset: int, problem: str) -> None:
        super().__init__(f"'{path}', line {_line_at(path, offset)}: {problem}")


def _line_at(path: Path, offset: int) -> int:
    with path.open("rb") as file:
        blocks = (file.read(min(CHUNK_BYTES, offset - start)) for start in range(0, offset, CHUNK_BYTES))
        return 1 + sum(block.count(b"\n") for block in blocks)


class Block(NamedTuple):
    """Whole records, which start at `offset` in their file."""

    path: Path
    offset: int
    content: memoryview


@dataclass(frozen=True)
class Chunk:
    """Consecutive records of one file.

    Attributes:
        bounds: Where each record starts in the file, and where the last one ends.
        table: The records, typed. Empty cells are null, or "" in a text column.
    """

    path: Path
    bounds: np.ndarray
    table: "pa.Table"

    @property
    def first_line(self) -> int:
        return _line_at(self.path, int(self.bounds[0]))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def numbers(self, column: str | int, kind: str | None = None) -> np.ndarray:
        """A column of numbers, with NaN for an empty cell. Text is read as numbers of this `kind`."""
        array = _as_numbers(self._array(column), kind) if kind else self._array(column)
        valid, data = array.buffers()  # pyarrow's own conversion would import pandas
        values = np.frombuffer(data, kind or str(array.type), len(array))
        if not array.null_count:
            return values
        return np.where(
            np.unpackbits(np.frombuffer(valid, np.uint8), count=len(array), bitorder="little"), values, np.nan
        )

    def texts(self, column: str | int) -> list[str]:
        texts: list[str] = self._array(column).to_pylist()
        return texts

    def cells(self, column: str) -> Texts:
        """A text column, without any quotes."""
        _, offsets, data = self._array(column).buffers()
        bounds = np.frombuffer(offsets, np.int32, len(self) + 1)
        return Texts(bytes(memoryview(data)[: bounds[-1]]), bounds[:-1], bounds[1:])

    def parsed(self, column: str, parse: Callable[[str], float], dtype: type) -> np.ndarray:
        """A text column as numbers. Each distinct text is parsed once."""
        cells, values = self.cells(column), {}
        firsts = cells.changes()
        texts = cells.at(firsts).cells()
        for text in dict.fromkeys(texts):
            try:
                values[text] = parse(text.decode())
            except HenadError as error:
                self.require(np.arange(len(self)) != firsts[texts.index(text)], f"column '{column}': {error}")
        parsed: np.ndarray = np.fromiter(map(values.__getitem__, texts), dtype, len(texts))
        return np.repeat(parsed, np.diff(firsts, append=len(self)))

    def _array(self, column: str | int) -> Any:
        (array,) = self.table.column(column).chunks
        return array

    def statuses(self) -> np.ndarray:
        codes = self.parsed("status", lambda text: _STATUSES.get(text, 255), np.uint8)
        self.require(codes != 255, "the status is unknown")
        return codes

    def run_keys(self) -> np.ndarray:
        _, offsets, data = self._array("run_key").buffers()
        problem = f"the run key is not 16 hex digits. {_SPREADSHEET}"
        self.require(np.diff(np.frombuffer(offsets, np.int32, len(self) + 1)) == 16, problem)
        digits = _HEX_DIGITS.take(np.frombuffer(data, np.uint8, 16 * len(self))).reshape(-1, 16)
        if digits.max() > 15:
            self.require(digits.max(axis=1) < 16, problem)
        return (digits[:, ::2] << 4 | digits[:, 1::2]).view(">u8")[:, 0].astype(np.uint64)

    def require(self, holds: np.ndarray, problem: str) -> None:
        """Raise for the first record of which `holds` is false."""
        if not holds.all():
            raise DamagedTable(self.path, int(self.bounds[np.argmin(holds)]), problem)


def header_of(columns: TypedColumns) -> bytes:
    return csv_line(name for name, _ in columns).encode()


def read_runs(directory: Path, manifest: Manifest) -> Iterator[Chunk]:
    """The rows of `runs.csv`, in the file's order."""
    columns = runs_columns(manifest)
    blocks = read_blocks(table_path(directory, RUNS), columns)
    return mapped_ahead(lambda block: with_checked_seeds(parse_block(block, columns), manifest), blocks)


def with_checked_seeds(chunk: Chunk, manifest: Manifest) -> Chunk:
    seeds = manifest.seeds
    # Under independent seeds, a search's row does not say which candidate it was seeded as.
    if manifest.mode == "sweep" or seeds.scheme == "common":
        expected = run_seeds(seeds.root, seeds.scheme, chunk.numbers("config_id"), chunk.numbers("rep"))
        chunk.require(chunk.numbers("seed") == expected, f"the seed is not that of this run. {_SPREADSHEET}")
    return chunk


def read_table(path: Path, columns: TypedColumns) -> Iterator[Chunk]:
    return mapped_ahead(lambda block: parse_block(block, columns), read_blocks(path, columns))


def read_blocks(path: Path, columns: TypedColumns, start: int = 0, *, chunks: int = 1) -> Iterator[Block]:
    """From the record at `start` on. A file that is missing, or cut within its header, has none."""
    header = header_of(columns)
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return
    with file:
        if not header.startswith(file.read(len(header)).rstrip(b"\0")):
            raise DamagedTable(path, 0, f"the header is not that of this study's table. {_SPREADSHEET}")
        offset = max(start, len(header))
        size = os.fstat(file.fileno()).st_size - offset
        blocks = _blocks(path, file.fileno(), offset, chunks * CHUNK_BYTES)
        yield from tracked(f"reading {printable(path)}", blocks, size, lambda block: len(block.content))


def _blocks(path: Path, descriptor: int, offset: int, usual_size: int) -> Iterator[Block]:
    size = usual_size
    while content := os.pread(descriptor, size, offset):
        if _QUOTE in content:
            whole = int(_record_ends(Block(path, offset, memoryview(content))).max(initial=0))
        else:
            whole = content.rfind(_LINE_FEED) + 1
        if whole:
            yield Block(path, offset, memoryview(content)[:whole])
        elif len(content) < size:
            return
        offset, size = offset + whole, usual_size if whole else 2 * size


def parse_records(content: Content, columns: TypedColumns, path: Path) -> Chunk:
    """Records that were gathered from `path`, and have been checked there."""
    return parse_block(Block(path, 0, memoryview(content)), columns)


def _has_quotes(content: memoryview) -> bool:
    return bool((np.frombuffer(content, np.uint8) == _QUOTE).any())


def _record_ends(block: Block) -> np.ndarray:
    array = np.frombuffer(block.content, np.uint8)
    line_feeds = np.flatnonzero(array == _LINE_FEED)
    if not _has_quotes(block.content):
        return line_feeds + 1
    quoted = np.searchsorted(np.flatnonzero(array == _QUOTE), line_feeds) % 2 == 1
    for place in line_feeds[quoted].tolist():
        if _ROW_START.match(block.content, place):
            raise DamagedTable(block.path, block.offset + place, "a quote is never closed")
    return line_feeds[~quoted] + 1


def parse_block(
    block: Block,
    columns: TypedColumns,
    *,
    optional: tuple[str, ...] = (),
    only: Collection[str] | None = None,
    spares_memory: bool = True,
) -> Chunk:
    """Integer cells must be filled unless `optional`. With `only`, the other columns are neither read nor checked."""
    bounds = np.append(0, _record_ends(block))
    places = [place for place, (name, _) in enumerate(columns) if only is None or name in only]
    at_once = len(block.content) + 1
    if spares_memory:
        at_once = min(at_once, max(_BYTES_PARSED_AT_ONCE, _FEWEST_RECORDS_AT_ONCE * np.diff(bounds).max(initial=0)))

    def parse(records: int) -> "pa.Table":
        table = _read_csv(block.content[: bounds[records]], columns, places, int(at_once))
        if len(table) != records:
            raise ValueError("a line is empty, or holds a carriage return")
        for place, cells in zip(places, table.columns, strict=True):
            name, kind = columns[place]
            if kind.endswith("int64") and name not in optional and cells.null_count:
                raise ValueError(f"the cell '{name}' is empty")
        return table

    try:
        return Chunk(block.path, block.offset + bounds, parse(len(bounds) - 1))
    except ValueError as error:
        problem, sound, damaged = error, 0, len(bounds) - 1
    while damaged - sound > 1:  # pyarrow does not say which record it was
        middle = (sound + damaged) // 2
        try:
            parse(middle)
            sound = middle
        except ValueError as error:
            problem, damaged = error, middle
    cause = f"the record is damaged ({str(problem)[:120]!r}). {_SPREADSHEET}"
    raise DamagedTable(block.path, block.offset + int(bounds[sound]), cause)


def _read_csv(content: memoryview, columns: TypedColumns, places: list[int], bytes_at_once: int) -> "pa.Table":
    import pyarrow as pa  # a new sweep reads nothing
    import pyarrow.csv

    types = {str(place): columns[place][1] for place in places}  # a model's names need not be unique among ours
    table = pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(
            column_names=list(map(str, range(len(columns)))), use_threads=False, block_size=bytes_at_once
        ),
        pyarrow.csv.ParseOptions(newlines_in_values=_has_quotes(content)),
        pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[""]),
        memory_pool=pa.system_memory_pool(),  # the default pool reserves a gigabyte of addresses
    )
    return table.combine_chunks(pa.system_memory_pool()).rename_columns([columns[place][0] for place in places])


def _as_numbers(texts: Any, kind: str) -> Any:
    import pyarrow as pa

    return texts.cast(kind, memory_pool=pa.system_memory_pool())
