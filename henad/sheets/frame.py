"""A table with a header, of any length: CSV, which may be gzipped, or Parquet. Arrow holds its cells."""

import codecs
import io
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from henad.errors import HenadError
from henad.sheets.rows import PARQUET, require_text, split_rows, unzipped, utf8_text
from henad.sheets.sheet import find_header, from_savetxt, is_unnamed, sheet_under

_HEAD_BYTES = 2**18
_OTHER_FORMATS = {b"PK\x03\x04": "a workbook or a zip archive", b"\xd0\xcf\x11\xe0": "a workbook", b"BZh9": "bzipped"}
_TOTAL = re.compile(r" *((grand )?totals?|sum):? *", re.IGNORECASE)
_EMPTY_LINE = re.compile(rb"\n[ \t]*\r?\n(?=\s*\S)")


@dataclass(frozen=True)
class Frame:
    """Attributes:
    column: Gives the cells under one of `names`, as a chunked array.
    separator: None if the file has its own types. Otherwise every cell is text.
    place_of: Says where a row is, for a message.
    """

    names: list[str]
    length: int
    column: Callable[[str], Any]
    separator: str | None = None
    place_of: Callable[[int], str] = lambda row: f"row {row + 1}"


def read_frame(content: bytes, name: str) -> Frame:
    content = unzipped(content)
    if other := _OTHER_FORMATS.get(content[:4]):
        raise HenadError(f"it is {other}. Save the table as 'CSV UTF-8' or as Parquet")
    return _parquet(content) if content.startswith(PARQUET) else _csv(content.removeprefix(codecs.BOM_UTF8), name)


def _parquet(content: bytes) -> Frame:
    from pyarrow.parquet import ParquetFile

    def column(name: str) -> Any:
        return file.read([name], use_threads=False).column(name)

    try:
        file = ParquetFile(pa.BufferReader(content))
    except (pa.ArrowException, OSError) as error:
        raise HenadError(f"it is Parquet, but damaged or cut short ({error})") from None
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    return Frame(names, file.metadata.num_rows, column)


def _csv(content: bytes, name: str) -> Frame:
    head = _head(content, name)
    if from_savetxt(head):
        content = str(from_savetxt(utf8_text(content, name))).encode()
        head = _head(content, name)
    separator, (header_line, header) = find_header(head)
    start = len("".join(itertools.islice(io.StringIO(head, newline=""), header_line)).encode())
    if len(header) == 1 and (empty := _EMPTY_LINE.search(content, start - 1)):
        line = content.count(b"\n", 0, empty.end())
        raise HenadError(f"line {line} may be a blank cell or no row at all. Write NA there, or delete it")

    def line_of(row: int) -> str:
        lines = io.StringIO(content[start:].decode(), newline="")
        numbers = (line for line, _ in split_rows(lines, separator)) if len(header) > 1 else itertools.count(1)
        return f"line {header_line + next(itertools.islice(numbers, row, None))}"

    columns = _regular_columns(content, start, separator, len(header))
    if columns is None:
        sheet = sheet_under(utf8_text(content, name), separator, header_line)
        header, rows = sheet.header, (cells for _, cells in sheet.rows)
        columns = [pa.chunked_array([cells], pa.string()) for cells in zip(*rows, strict=True)]
    label = columns[0][-1]
    if _TOTAL.fullmatch(label.as_py()) and pc.index(columns[0], label).as_py() == len(columns[0]) - 1 > 1:
        raise HenadError(f"the last row, '{label}', seems to sum up the others. Delete it, or give it another name")
    if (row := _second_header(header, columns)) is not None:
        raise HenadError(f"{line_of(row)} repeats the header. Delete it")
    header = [header[0].lstrip("# ") or header[0], *header[1:]]
    by_name = dict(zip(header, columns, strict=True))
    names = [name for name in header if not is_unnamed(name)]
    return Frame(names, len(columns[0]), by_name.__getitem__, separator, line_of)


def _second_header(header: list[str], columns: list[Any]) -> int | None:
    """Its row, as where files were joined. Arrow's `index` would import pandas."""
    place = max(range(len(header)), key=lambda place: len(header[place]))
    alike = pc.starts_with(columns[place], header[place])
    if len(header) == 1 or not pc.any(alike).as_py():
        return None
    for name, column in zip(header, columns, strict=True):
        alike = pc.and_(alike, pc.equal(column, name))
    return pc.index(alike, True).as_py() if pc.any(alike).as_py() else None


def _head(content: bytes, name: str) -> str:
    """Its first whole lines."""
    end = max(content.rfind(b"\n", 0, _HEAD_BYTES), content.rfind(b"\r", 0, _HEAD_BYTES))
    head = utf8_text(content[: end + 1] if len(content) > _HEAD_BYTES and end > 0 else content, name)
    require_text(head)
    return head


def _regular_columns(content: bytes, start: int, separator: str, width: int) -> list[Any] | None:
    """None if Arrow would refuse a row or misread a quote. The slower reader then makes sense of it, or names it."""
    has_quotes = content.find(b'"', start) >= 0
    if has_quotes and content.count(b'"', start) % 2:
        return None
    names = [str(number) for number in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if has_quotes and any(pc.any(pc.starts_with(column, ' "')).as_py() for column in table.columns):
        return None
    has_more_lines = has_quotes and content.count(b"\n", start) > len(table)
    if has_more_lines and any(pc.any(pc.match_substring(column, "\n")).as_py() for column in table.columns):
        return None  # two stray quotes make one cell of the rows between them
    columns: list[Any] = (_without_empty_rows(table) if width > 1 else table).columns
    return columns if len(columns[0]) else None


def _without_empty_rows(table: Any) -> Any:
    filled = None
    for column in table.columns:
        has_text = pc.and_not(pc.binary_length(column).cast(pa.bool_()), pc.ascii_is_space(column))
        filled = has_text if filled is None else pc.or_(filled, has_text)
        if pc.all(filled).as_py():
            return table
    return table.filter(filled)
