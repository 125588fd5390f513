"""An edge list, as SNAP, KONECT, Matrix Market, networkx or a spreadsheet has it."""

import ast
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from henad.errors import HenadError, unknown
from henad.sheets.columns import numpy_of
from henad.sheets.frame import Frame, read_frame
from henad.sheets.numerals import SPREADSHEET_ERROR, is_number
from henad.sheets.rows import PARQUET, require_text, split_rows, unzipped, utf8_text
from henad.sheets.sheet import is_unnamed
from henad.text import counted

ENDS = ("source", "target")
_USUAL_COLUMNS = (*ENDS, "weight", "time")  # as in KONECT's files
_END_NAMES = (
    re.compile(r"(source|src|from|ego)([_ .]?(node|vertex))?([_ .]?id)?|(node|vertex|id)[_ .]?[1a]", re.IGNORECASE),
    re.compile(r"(target|dst|to|alter)([_ .]?(node|vertex))?([_ .]?id)?|(node|vertex|id)[_ .]?[2b]", re.IGNORECASE),
)
_NUMBERED_NODE = re.compile(r"(node|vertex|id)[_ .]?(\d+|[a-z])", re.IGNORECASE)
_NOT_IDS = re.compile(r"weight|t|time(stamp)?|tick|date|day", re.IGNORECASE)
_NO_DATA = r'^("?{}|"?sep=."?$|[\s,;"]*$)'
_TAG_AS_TARGET = r'^"?(#?\w[^,;\t]*[,;\t] *|#\pL\S* +)"?#\pL'
_OTHER_FORMATS = re.compile(r"^(\*(?i:vertices|network)\b|<\?xml|<graphml|graph\s*\[|(strict )?(di)?graph\b.*\{)")
_KONECT = re.compile(r"% *(sym|asym|bip) +\w+\s*(?:% *\d+ +(\d+) +(\d+)\s*$)?", re.MULTILINE)
_MATRIX_MARKET = re.compile(r"%+ ?MatrixMarket +matrix +(\w+) +\w+ +([\w-]+)", re.IGNORECASE)
_MOST_DECLARED = 2**31
_HEADER_WITHIN = 20  # rows


@dataclass(frozen=True)
class EdgeList:
    """Attributes:
    rows: Two of its columns are named as in `ENDS`.
    is_undirected: Whether the file says that a row stands for both directions.
    has_sides: Whether sources and targets are numbered apart.
    sizes: How many ids from 1 the sources and the targets have, if the file says so.
    """

    rows: Frame
    is_undirected: bool = False
    has_sides: bool = False
    sizes: tuple[int, int] | None = None


def read_edge_list(content: bytes, name: str, columns: Sequence[str] | None, header: bool | None) -> EdgeList:
    content = unzipped(content)
    if content.startswith(PARQUET):
        frame = read_frame(content, name)
        names = dict(zip(_column_names(frame.names, len(frame.names), columns), frame.names, strict=False))
        return EdgeList(Frame(list(names), frame.length, lambda name: frame.column(names[name])))
    if content.startswith((b"BZh9", b"PK\x03\x04")) or content[257:262] == b"ustar":
        raise HenadError("it is an archive. Unpack it, and name the edge list in it, which KONECT calls out.NAME")
    require_text(text := utf8_text(content, name))
    text = re.sub("\r+\n?", "\n", text) if "\r" in text else text
    lines = pc.utf8_trim_whitespace(pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten())
    has_tags = "#" in text and pc.any(pc.match_substring_regex(lines, _TAG_AS_TARGET)).as_py()
    is_data = pc.invert(pc.match_substring_regex(lines, _NO_DATA.format(r"(%|#(\PL|$))" if has_tags else "[#%]")))
    numbers = np.flatnonzero(numpy_of(is_data)) + 1
    if not len(numbers):
        raise HenadError("it holds no edges")
    if "#" in text:
        _refuse_spreadsheet_errors(lines)
    above = "\n".join(lines[: numbers[0] - 1].to_pylist())
    lines = lines.filter(is_data)
    if _OTHER_FORMATS.match(lines[0].as_py()):
        raise HenadError("it is a graph, but no edge list. Read it with networkx, and give henad.Graph the result")
    title_rows = 0 if header is False else _title_rows(lines[:_HEADER_WITHIN].to_pylist())
    lines, numbers = lines[title_rows:], numbers[title_rows:]
    if " #" in text or "\t#" in text:
        lines = pc.replace_substring_regex(lines, r"\s+#\s.*", "")
    if found := _MATRIX_MARKET.match(above):
        if found[1].lower() != "coordinate" or found[2].lower() not in ("symmetric", "general"):
            raise HenadError("a Matrix Market file must be a coordinate one, and symmetric or general")
        sizes = [int(size) for size in lines[0].as_py().split() if size.isdecimal()]
        if len(sizes) != 3 or sizes[2] != len(lines) - 1:
            raise HenadError(f"line {numbers[0]} must give the sizes, and the {len(lines) - 1} entries that follow")
        rows = _rows(lines[1:], numbers[1:], "", columns, header=False)
        return EdgeList(rows, found[2].lower() == "symmetric", sizes[0] != sizes[1], _declared(*sizes[:2]))
    rows = _rows(lines, numbers, above.rpartition("\n")[2], columns, header)
    if found := _KONECT.match(above):
        return EdgeList(rows, found[1] != "asym", found[1] == "bip", _declared(*found.groups("0")[1:]))
    return EdgeList(rows, is_undirected=bool(re.search(r"(?im)^# undirected graph", above)))


def frame_of(leading: Mapping[str, Sequence[Any]], attributes: Iterable[Mapping[Any, Any]]) -> Frame:
    """A row for each of `attributes`, which may lack some."""
    rows, length = list(attributes), len(next(iter(leading.values())))
    names = dict.fromkeys([*leading, *(name for row in rows for name in row if isinstance(name, str))])

    def column(name: str) -> Any:
        try:
            return pa.chunked_array([leading[name] if name in leading else [row.get(name) for row in rows]])
        except (OverflowError, TypeError) as error:
            raise HenadError(f"cannot read the column '{name}': {error}") from None

    return Frame(list(names), length, column)


def _title_rows(lines: list[str]) -> int:
    """How many lie above a header."""
    rows = [re.split(r"\s*[\t,;]\s*", line.replace('"', "")) for line in lines]
    return next((place for place in range(len(rows)) if _names_the_ends(rows, place)), 0)


def _names_the_ends(rows: list[list[str]], place: int) -> bool:
    """`node1,node2` may be a header, but not among rows such as `node2,node3`."""
    if not (ends := _places_of_ends(rows[place])):
        return False
    others = (cell for row in rows[:place] + rows[place + 1 :] for end in ends for cell in row[end : end + 1])
    return not (_NUMBERED_NODE.fullmatch(rows[place][ends[0]]) and any(map(_NUMBERED_NODE.fullmatch, others)))


def _refuse_spreadsheet_errors(lines: Any) -> None:
    """At the start of a line, one would pass for a comment."""
    for place in np.flatnonzero(numpy_of(pc.match_substring_regex(lines, r"^#\S+[\s,;]"))).tolist():
        cell, *others = re.split(r"[\s,;]+", lines[place].as_py())
        if SPREADSHEET_ERROR.fullmatch(cell) or (not cell.strip("#") and is_number(others[0]) and len(others) < 3):
            raise HenadError(f"line {place + 1} has {cell} in place of an id")


def _declared(*sizes: str | int) -> tuple[int, int] | None:
    left, right = map(int, sizes)
    return (left, right) if 0 < min(left, right) <= max(left, right) < _MOST_DECLARED else None


def _rows(lines: Any, numbers: np.ndarray, comment: str, columns: Sequence[str] | None, header: bool | None) -> Frame:
    if not len(lines):
        raise HenadError("it holds no edges")
    if lines[0].as_py().endswith("}"):
        return _with_attributes(lines.to_pylist(), numbers)
    separator, cells = _split(lines)
    lengths = numpy_of(pc.list_value_length(cells))
    if lengths.min() < 2:
        raise HenadError(f"line {numbers[lengths.argmin()]} does not hold two ids")
    first, width = [cell.strip() for cell in cells[0].as_py()], int(lengths.max())
    titles = re.split(r"[\s,;]+", comment.strip('#%" '))
    if _starts_with_header(first, cells) if header is None else header:
        titles, cells, numbers, lengths = first, cells[1:], numbers[1:], lengths[1:]
        if len(cells) == len(first) - 1 > 1 and [row[0].strip() for row in cells.to_pylist()] == first[1:]:
            raise HenadError(
                "it is a matrix, and an edge list has a row for each edge. Read it with"
                " networkx.from_pandas_adjacency, and give henad.Graph the result"
            )
    elif len(titles) != width or _places_of_ends(titles) is None:
        titles = []
    names = _column_names(titles, width, columns)
    if not len(cells):
        raise HenadError("it holds no edges")
    if lengths.max() > len(names):
        beyond = pc.utf8_trim(pc.binary_join(pc.list_slice(cells, len(names)), pa.scalar("", pa.large_string())), " ")
        if (rows := np.flatnonzero(numpy_of(pc.binary_length(beyond)))).size:
            cell_count = counted(int(lengths[rows[0]]), "cell")
            raise HenadError(
                f"line {numbers[rows[0]]} has {cell_count}, but the columns are {', '.join(names)}."
                ' Name them all, as in columns=["source", "target", "weight"]'
            )

    def column(name: str) -> Any:
        place = names.index(name)
        part = cells if place < lengths.min() else pc.list_slice(cells, 0, place + 1, return_fixed_size_list=True)
        return pa.chunked_array([pc.list_element(part, place)])

    named = [name for name in names if not is_unnamed(name)]
    return Frame(named, len(cells), column, separator, lambda row: f"line {numbers[row]}")


def _split(lines: Any) -> tuple[str, Any]:
    """The separator, and a list of cells for each line."""
    first = lines[0].as_py()
    separator = next((each for each in ";\t," if each in first), " ")
    if separator == "\t" and " " in first and not re.search(r"[^\W\deE]", first):
        separator = " "  # KONECT mixes them
    if separator == "," and re.match(r"\d+ +\d+ +[^,]", first):
        separator = " "  # the comma marks decimals
    if pc.any(pc.match_substring(lines, '"')).as_py():
        rows = [cells for _, cells in split_rows(io.StringIO("\n".join(lines.to_pylist())), separator)]
        if len(rows) != len(lines):
            raise HenadError("a quote is not closed on its line")
        return separator, pa.array(rows, pa.list_(pa.large_string()))
    return separator, pc.ascii_split_whitespace(lines) if separator == " " else pc.split_pattern(lines, separator)


def _starts_with_header(first: list[str], cells: Any) -> bool:
    early = [[cell.strip() for cell in row] for row in cells[:_HEADER_WITHIN].to_pylist()]
    if _names_the_ends(early, 0) or is_unnamed(first[0]):
        return True
    second = early[min(1, len(early) - 1)]
    if any(map(is_number, first)):
        return False
    if any(map(is_number, second)):
        return True
    later = pc.utf8_trim_whitespace(cells[1:].flatten())
    if pc.any(pc.is_in(later, pa.array(first[:2], later.type))).as_py():
        return False
    raise HenadError(
        f"'{first[0]}' and '{first[1]}' may be the columns' names, or two ids. Say which, with header=True or False"
    )


def _places_of_ends(titles: Sequence[str]) -> list[int] | None:
    places = [[place for place, title in enumerate(titles) if name.fullmatch(title)] for name in _END_NAMES]
    return [each[0] for each in places] if all(places) else None


def _column_names(titles: Sequence[str], width: int, given: Sequence[str] | None) -> list[str]:
    if given is not None:
        for end in (end for end in ENDS if end not in given):
            raise HenadError(f"columns: {unknown('column', end, given)}")
        if len(given) > width:
            raise HenadError(f"columns has {len(given)} names, but the rows have only {width} cells")
        return list(given)
    names = [title.lower() if title.lower() in _USUAL_COLUMNS else title for title in titles or _USUAL_COLUMNS[:width]]
    named = [place for place, name in enumerate(names) if not is_unnamed(name)]
    likely = [place for place in named if not _NOT_IDS.fullmatch(names[place])]
    places = _places_of_ends(names) or (likely if len(likely) > 1 and names[:2] != ["s", "t"] else named)[:2]
    if len(places) < 2:
        raise HenadError("an edge list needs two columns of ids")
    return [ENDS[places.index(place)] if place in places else name for place, name in enumerate(names)]


def _with_attributes(lines: list[str], numbers: np.ndarray) -> Frame:
    """As networkx writes them: `1 2 {'weight': 4}`."""
    ends: dict[str, list[str]] = {end: [] for end in ENDS}
    attributes = []
    for line, number in zip(lines, numbers.tolist(), strict=True):
        ids, brace, rest = line.partition("{")
        try:
            for end, id in zip(ENDS, re.split(r"[\s,;]+", ids.rstrip(" \t,;")), strict=True):
                ends[end].append(id)
            attributes.append({name: str(value) for name, value in ast.literal_eval(brace + rest).items()})
        except (ValueError, SyntaxError, TypeError, AttributeError, MemoryError, RecursionError):
            raise HenadError(f"line {number} is not like the first, with two ids and then a dict") from None
    frame = frame_of(ends, attributes)
    return Frame(frame.names, frame.length, frame.column, " ", lambda row: f"line {numbers[row]}")
