"""CSV text as Excel, R and pandas save it: other separators, decimal commas, titles, index columns, empty rows."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from henad.errors import HenadError

_SEPARATORS = ",;\t"
_HEADER_WITHIN = 20  # rows
_NUMBER = re.compile(r"[+-]?[0-9.,]*[0-9][0-9.,]*([eE][+-]?[0-9]+)?\s*%?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # a thousand and something, or one and a bit
_SPACED = re.compile(r"[+-]?[1-9][0-9]{0,2}(\s[0-9]{3})+([.,][0-9]+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?\s*%?")
_DECIMAL_POINT = re.compile(r"[+-]?[0-9]*\.[0-9]+([eE][+-]?[0-9]+)?\s*%?")

Row = tuple[int, list[str]]  # the line that it ends on, and its trimmed cells


@dataclass
class Sheet:
    header: list[str]
    rows: list[Row]
    separator: str

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some cell uses in a way that cannot be digit grouping."""
        cells = {cell for _, cells in self.rows for cell in cells}
        patterns = {",": _DECIMAL_COMMA, ".": _DECIMAL_POINT}
        return {
            mark
            for mark, pattern in patterns.items()
            if any(pattern.fullmatch(cell) and not _GROUPED.fullmatch(cell) for cell in cells)
        }

    def number(self, cell: str, *, whole: bool = False) -> str:
        """The cell as plain digits with a decimal point. What is no number is left for the caller to refuse."""
        if cell.isdigit():
            return cell
        cell = cell.replace("\u2212", "-")
        if _SPACED.fullmatch(cell):
            cell = "".join(cell.split())
        if not _NUMBER.fullmatch(cell):
            return cell
        if _GROUPED.fullmatch(cell) and not self._is_decimal_mark(cell[-4], whole):
            raise HenadError(
                f"'{cell}' is ambiguous: '{cell[-4]}' may mark decimals or thousands. Save the numbers without"
                " digit grouping, with another number of decimals"
            )
        if _DECIMAL_COMMA.fullmatch(cell):
            cell = cell.replace(",", ".")
        if "," in cell or cell.count(".") > 1:
            raise HenadError(f"'{cell}' has grouped digits. Save the numbers without digit grouping")
        if not (whole or cell.endswith("%")) or re.search(r"[eE][+-]?[0-9]{4}", cell):
            return cell
        value = Decimal(cell.rstrip("% \u00a0\u202f")).scaleb(-2 if cell.endswith("%") else 0)
        return str(int(value)) if whole and value == value.to_integral_value() else str(value)

    def _is_decimal_mark(self, mark: str, whole: bool) -> bool:
        if mark == "." and self.separator == "," and not whole:
            return True
        return not whole and (self._decimal_marks or {"," if self.separator == ";" else ""}) == {mark}


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def read_sheet(text: str, is_column: Callable[[str], bool]) -> Sheet:
    """The header is the early row with the most cells that pass `is_column`, under whichever separator gives most."""
    text = text.removeprefix("\ufeff")
    if "\0" in text:
        raise HenadError("this is not CSV text in UTF-8. Save it as 'CSV UTF-8'")
    candidates = [
        (sum(map(is_column, cells)), -line, separator == ",", separator, line)
        for separator in _SEPARATORS
        for line, cells in itertools.islice(_rows(text[:1_000_000], separator, strict=False), _HEADER_WITHIN)
    ]
    if not candidates:
        raise HenadError("the table is empty")
    *_, separator, header_line = max(candidates)
    rows = _rows(text, separator, strict=True)
    for line, header in rows:
        if line >= header_line:
            break
        if all(is_number(cell) for cell in header if cell):
            raise HenadError(f"line {line} holds numbers, but the header is on line {header_line}")
    body = list(rows)
    if not body:
        raise HenadError("the table has no rows")
    return Sheet(*_without_unnamed_columns(header, _rejoined(header, body, separator)), separator)


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        if strict:
            raise HenadError(f"line {reader.line_num}: a quote is out of place or never closed ({error})") from None


def _rejoined(header: list[str], body: list[Row], separator: str) -> list[Row]:
    """A table of one column shows no separator, so a decimal comma in it looks like one."""
    if len(header) == 1 and separator == "," and any(len(cells) == 2 and cells[0] == "0" for _, cells in body):
        joined = [(line, [",".join(cells)]) for line, cells in body]
        if all(cell.isdigit() or _DECIMAL_COMMA.fullmatch(cell) for _, (cell,) in joined):
            return joined
    return body


def _without_unnamed_columns(header: list[str], body: list[Row]) -> tuple[list[str], list[Row]]:
    first_cells = [cells[0] for _, cells in body]
    counts_rows = first_cells == [str(number) for number in range(1, len(body) + 1)]
    if len(body) > 1 and counts_rows and all(len(cells) == len(header) + 1 and cells[-1] for _, cells in body):
        header = ["", *header]  # R's write.table gives its row names no heading
    unnamed = [index for index, name in enumerate(header) if re.fullmatch(r"|Unnamed: \d+", name)]
    width = max((index + 1 for index in range(len(header)) if index not in unnamed), default=0)
    for line, cells in body:
        if len(cells) < width or any(cells[width:]):
            raise HenadError(f"line {line} has {len(cells)} cells, but the header names {width} columns")
    for index in (index for index in unnamed if index < width):
        column = [cells[index] for _, cells in body]
        is_index = index == unnamed.index(index) and all(cell.isdigit() for cell in column)
        if any(column) and not is_index:
            raise HenadError(f"column {index + 1} has values but no name")
    kept = [index for index in range(width) if index not in unnamed]
    return [header[index] for index in kept], [(line, [cells[index] for index in kept]) for line, cells in body]
