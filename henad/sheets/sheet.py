"""A table with a header, as Excel, R and pandas save it: other separators, titles, index columns, empty rows."""

import io
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from henad.errors import HenadError
from henad.sheets.numerals import Numerals, is_number
from henad.sheets.rows import SEPARATORS, Row, require_text, split_rows
from henad.text import counted

_HEADER_WITHIN = 20  # rows
_COMMENT = re.compile(r"(?m)^#(?: [^\r\n]*)?(?=\r?$)")
_SAVED_ARRAY = re.compile(
    r"(?:#.*\n)*(?P<names>#.*|[A-Za-z_][\w. ]*\r?)\n(?P<numbers> *[-+.0-9n](?:[-+.,;0-9eE \t]|a?n|inf|a)*)(?:\r?\n|$)"
)


@dataclass(frozen=True)
class Sheet:
    """Cells stay text. The caller knows which columns hold numbers, and reads those through `numerals`."""

    header: list[str]
    rows: list[Row]
    numerals: Numerals


def read_sheet(text: str, is_column: Callable[[str], bool]) -> Sheet:
    """The header is the early row with the most cells that pass `is_column`, under whichever separator gives most."""
    text = text.removeprefix("\ufeff")
    require_text(text)
    text = from_savetxt(text) or text
    if (comment := _COMMENT.match(text)) and not any(map(is_column, re.split(f" *[{SEPARATORS}] *", comment[0]))):
        text = _COMMENT.sub("", text)  # Stan writes them above, among and below its draws
    candidates = [
        (sum(map(is_column, cells)), -line, separator == ",", separator, line)
        for separator in SEPARATORS
        for line, cells in itertools.islice(_rows(text[:1_000_000], separator, strict=False), _HEADER_WITHIN)
    ]
    if not candidates:
        raise HenadError("the table is empty")
    *_, separator, header_line = max(candidates)
    return sheet_under(text, separator, header_line)


def find_header(text: str) -> tuple[str, Row]:
    """The separator and the header of a table whose columns can have any names. `text` need only be its start."""
    split = {each: list(itertools.islice(_rows(text, each, strict=False), 2 * _HEADER_WITHIN)) for each in SEPARATORS}

    def evenness(separator: str) -> tuple[int, int]:
        lengths = Counter(len(cells) for _, cells in split[separator] if not cells[0].startswith("#"))
        return max(((count, length) for length, count in lengths.items() if length > 1), default=(0, 1))

    separator = max(SEPARATORS, key=evenness)
    rows = [row for row in split[separator] if not row[1][0].startswith("#")]
    if not rows:
        raise HenadError("the table is empty")
    widths = [max(place for place, cell in enumerate(cells, 1) if cell) for _, cells in rows]
    place = next(place for place, width in enumerate(widths) if width >= statistics.median_high(widths))
    header, above = rows[place], ([None, *split[separator]][split[separator].index(rows[place])])
    if above and any(map(is_number, header[1])):
        is_comment = above[1][0].startswith("#")
        lacks_row_names = header[1][0] == "1" and len(above[1]) == len(header[1]) - 1
        if len(above[1]) == len(header[1]) if is_comment else lacks_row_names or is_number(separator.join(header[1])):
            header = above
    if all(is_number(cell) for cell in header[1] if cell):
        raise HenadError(f"line {header[0]} holds numbers, but the first row must name the columns")
    return separator, header


def from_savetxt(text: str) -> str | None:
    """As CSV with the same lines, if it is numbers under names that are in a comment or are parted by spaces."""
    if not (found := _SAVED_ARRAY.match(text)):
        return None
    names, numbers = found["names"].strip().lstrip("#").strip(), found["numbers"].strip()
    separator = next((each for each in ";\t," if each in numbers), " ")
    if separator != " " and not found["names"].startswith("#"):
        return None
    count = len(numbers.split(separator.strip(" ") or None))
    header = names.split(separator) if len(names.split(separator)) == count else re.split(r"[\s,;]+", names)
    if len(header) != count or (count == 1 and not found["names"].startswith("#")):
        return None
    body = re.sub(r"(?m)^#[^\r\n]*", "", text[found.start("numbers") :])
    if separator == " ":
        body, separator = re.sub(r"(?<=\S) +(?=\S)", ",", body), ","
    return "\n" * text.count("\n", 0, found.start("names")) + separator.join(header) + "\n" + body


def sheet_under(text: str, separator: str, header_line: int) -> Sheet:
    rows = _rows(text, separator, strict=True)
    for line, header in rows:
        if line >= header_line:
            break
        if all(is_number(cell) for cell in header if cell):
            raise HenadError(f"line {line} holds numbers, but the header is on line {header_line}")
    body = list(rows)
    if len(header) == 1:
        body = _one_column(header[0], body, list(io.StringIO(text, newline="")), header_line, separator)
    if not body:
        raise HenadError("the table has no rows")
    header, body = _without_unnamed_columns(header, body)
    return Sheet(header, body, Numerals(lambda: (cell for _, cells in body for cell in cells), separator))


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    return split_rows(io.StringIO(text, newline=""), separator, strict=strict)


def _one_column(name: str, body: list[Row], lines: list[str], header_line: int, separator: str) -> list[Row]:
    """Such a table shows no separator, so a decimal comma in it looks like one."""
    for line, written in enumerate(lines[header_line:], header_line + 1):
        if written.strip() == '""':  # as pandas saves NaN
            raise HenadError(f"line {line}, column '{name}': the cell is empty")
    rows = [(line, lines[line - 1].strip()) for line, _ in body]
    if separator != "," or not all(is_number(cell) and not re.search(r"\.|,.*,|,$", cell) for _, cell in rows):
        return body
    if len(rows) > 1 and all(cell.startswith(f"{number},") for number, (_, cell) in enumerate(rows, 1)):
        raise HenadError(
            f"line {rows[0][0]}: '{rows[0][1]}' may be one number, or a row's number and its value. Write decimals"
            " with a point, and leave row numbers out"
        )
    return [(line, [cell]) for line, cell in rows]


def is_unnamed(name: str) -> bool:
    return bool(re.fullmatch(r"|Unnamed: \d+", name))


def _without_unnamed_columns(header: list[str], body: list[Row]) -> tuple[list[str], list[Row]]:
    first_cells = [cells[0] for _, cells in body]
    counts_rows = first_cells == [str(number) for number in range(1, len(body) + 1)]
    if len(body) > 1 and counts_rows and all(len(cells) == len(header) + 1 and cells[-1] for _, cells in body):
        header = ["", *header]  # R's write.table gives its row names no heading
    unnamed = [index for index, name in enumerate(header) if is_unnamed(name)]
    width = max((index + 1 for index in range(len(header)) if index not in unnamed), default=0)
    for line, cells in body:
        if len(cells) < width or any(cells[width:]):
            found, named = counted(len(cells), "cell"), counted(width, "column")
            raise HenadError(f"line {line} has {found}, but the header names {named}")
    for index in (index for index in unnamed if index < width):
        column = [cells[index] for _, cells in body]
        is_index = index == unnamed.index(index) and all(cell.isdigit() for cell in column)
        if any(column) and not is_index:
            raise HenadError(f"column {index + 1} has values but no name")
    kept = [index for index in range(width) if index not in unnamed]
    return [header[index] for index in kept], [(line, [cells[index] for index in kept]) for line, cells in body]
