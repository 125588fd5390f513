"""From a file's bytes to rows of cells."""

import csv
import gzip
import zlib
from collections.abc import Iterable, Iterator

from henad.errors import HenadError

SEPARATORS = ",;\t"

Row = tuple[int, list[str]]  # the line that it ends on, and its trimmed cells


GZIP, PARQUET = b"\x1f\x8b", b"PAR1"  # how such files start


class BadCell(HenadError):
    """Whoever knows the table adds the line of `cell`."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(problem)
        self.cell = cell


def unzipped(content: bytes) -> bytes:
    try:
        return gzip.decompress(content) if content.startswith(GZIP) else content
    except (OSError, EOFError, zlib.error) as error:
        raise HenadError(f"it is gzipped, but damaged or cut short ({error})") from None


def utf8_text(content: bytes, name: object) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise HenadError(f"'{name}' is not UTF-8 text (line {line}). Save it as UTF-8, or 'CSV UTF-8'") from None


def require_text(text: str) -> None:
    if "\0" in text:
        raise HenadError("this is not CSV text in UTF-8. Save it as 'CSV UTF-8'")


def split_rows(lines: Iterable[str], separator: str, *, strict: bool = True) -> Iterator[Row]:
    """Without the rows that have no filled cell. If not `strict`, it ends at what it cannot split."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        if strict:
            raise HenadError(f"line {reader.line_num}: a quote is out of place or never closed ({error})") from None
