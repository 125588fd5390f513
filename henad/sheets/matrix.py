"""A table of numbers without a header. A row's place is its meaning, so none may go missing without a word."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator

import numpy as np

from henad.errors import HenadError
from henad.sheets.numerals import SPACED, SPREADSHEET_ERROR, Numerals
from henad.sheets.rows import SEPARATORS, Row, require_text, split_rows
from henad.text import counted, parse_double

_PADDING = SEPARATORS + " "
_SEPARATOR_LINE = re.compile(r'"?sep=."?')
_ERROR_CELL = re.compile(rf'(?P<error>{SPREADSHEET_ERROR.pattern})(?=["{SEPARATORS}]| *$| +[-0-9{SEPARATORS}])')
# A spreadsheet fills a cell with # where the column is too narrow for its number.
_NUMBER_OR_HASHES = re.compile(r' *"?(##+|[-+0-9.eE%]*)"? *')
_NOT_PLAIN = re.compile(r"[^-+0-9.eE, \t\n]")
_LONG_WHOLE = re.compile(r"(?<![0-9.])[0-9]{16,20}(?![0-9.eE])")
_WHOLE = re.compile(r"[+-]?[0-9]+")
_GAP = re.compile(r"\t|(?<![0-9])\s|\s(?![0-9]{3}(?![0-9]))")  # but not a no-break space that groups digits
_COMMA_PAIR = re.compile(r"(-?[0-9]+),([0-9]+)([eE][-+][0-9]+|\s?%)?")
_MOST_DIGITS = 15  # that a spreadsheet keeps of a number
_TWO_NAMES = re.compile(r' *"?#+ *[^\s,]+ *, *[^\s,]+ *')


def read_matrix(text: str, *, literally: bool = False) -> np.ndarray:
    """Two-dimensional. It holds integers, unless a number has decimals or an exponent, or is not finite.

    Args:
        literally: Where there is doubt, a comma or a space parts two numbers, and an empty row is none.
    """
    require_text(text)
    written = re.sub("\r\r+\n", "\n", text).splitlines()  # as Python's csv module ends lines on Windows
    lines = [_without_comment(line, number) for number, line in enumerate(written, 1)]
    filled = list(filter(None, lines))
    if not filled:
        raise HenadError("it holds no numbers")
    body = "\n".join(filled)
    separator = _separator(body)
    has_two_names = any(map(_TWO_NAMES.fullmatch, written[: lines.index(filled[0])]))
    if separator == " " and not literally:
        _refuse_spaced_thousands(filled)
    if separator == "," and not (literally or has_two_names):
        _refuse_decimal_commas(filled)
    matrix = _plain_matrix(filled, body, separator)
    matrix = _matrix(lines, separator) if matrix is None else matrix
    if not literally:
        _refuse_lost_rows(written, lines, matrix.shape[1])
    return matrix


def _separator(body: str) -> str:
    """A comma may mark decimals, and a tab may be padding."""
    if ";" in body:
        return ";"
    if "\t" in body and re.search(r'[0-9%"]\t' if "," in body else r"[0-9%]\t", body):
        return "\t"
    return "," if "," in body else " "


def _without_comment(line: str, number: int) -> str:
    numbers, mark, _ = line.partition("#")
    if mark:
        if error := _ERROR_CELL.match(line, len(numbers)):
            raise HenadError(f"line {number} holds the spreadsheet error {error['error']}")
        cells = re.split(f"[{SEPARATORS}]", line.rstrip(_PADDING))
        if len(cells) > 1 and all(map(_NUMBER_OR_HASHES.fullmatch, cells)):
            raise _too_narrow(number)
    if (mark and numbers.strip() == '"') or (number == 1 and _SEPARATOR_LINE.fullmatch(line.rstrip(" "))):
        return ""  # a spreadsheet quotes a comment that holds its separator
    numbers = numbers.rstrip(_PADDING)
    return numbers if numbers.strip(_PADDING + '"\u00a0') else ""


def _too_narrow(number: int) -> HenadError:
    return HenadError(f"line {number} has ### in place of a number. Widen the spreadsheet's column, and save again")


def _refuse_lost_rows(written: list[str], lines: list[str], width: int) -> None:
    """Blank lines are harmless, but in a table of one column that is how a spreadsheet saves an empty cell."""
    filled = [index for index, line in enumerate(lines) if line]
    for index in (index for index, line in enumerate(lines) if not line):
        line, beside = written[index].strip(" "), written[max(index - 1, 0) : index + 2]
        may_be_cell = width == 1 and not any("#" in other and other.strip('#" ') for other in beside)
        if may_be_cell and re.fullmatch(r'"?##+"?', line):
            raise _too_narrow(index + 1)
        if line.strip(_PADDING + '"') or index > filled[-1]:
            continue
        if line.strip("\t") or line.count("\t") == width - 1 > 0 or (may_be_cell and index > filled[0]):
            raise HenadError(f"line {index + 1} is a row without numbers. Fill it in, or delete it")


def _refuse_decimal_commas(lines: list[str]) -> None:
    """One column with decimal commas looks like two columns of whole numbers, unless something shows which it is."""
    pairs: list[tuple[str, ...]] = []
    for line in lines:
        if not (pair := _COMMA_PAIR.fullmatch(line)) and not _WHOLE.fullmatch(line):
            return
        pairs += [pair.groups("")] if pair else []
    if pairs and (len(pairs) < len(lines) or not _are_two_columns(pairs)):
        example = next(line for line in lines if "," in line)
        raise HenadError(
            f"a row such as '{example}' may be one number or two. Write decimals with a point and no digit"
            " grouping, or show that there are two columns with a first line such as '# x,y'"
        )


def _are_two_columns(pairs: list[tuple[str, ...]]) -> bool:
    lefts, rights, suffixes = ({pair[part] for pair in pairs} for part in range(3))
    if any(suffixes) or "-0" in lefts or any(len(digits) > 1 and digits[0] == "0" for digits in rights):
        return False
    if any(len(digits) > _MOST_DIGITS for digits in lefts):
        return True
    # Decimals are written to one length, or without their last zeros.
    if len(set(map(len, rights))) > 1 and any(len(digits) > 1 and digits[-1] == "0" for digits in rights):
        return True
    return lefts != {"0"} and _is_edge_list([(int(left), int(right)) for left, right, _ in pairs])


def _is_edge_list(edges: list[tuple[int, int]]) -> bool:
    """Of a simple graph whose nodes are numbered from 0 or 1, without a gap."""
    nodes = {node for edge in edges for node in edge}
    is_simple = len(set(edges)) == len(edges) and all(one != other for one, other in edges)
    return is_simple and min(nodes) in (0, 1) and max(nodes) - min(nodes) + 1 == len(nodes)


def _refuse_spaced_thousands(lines: list[str]) -> None:
    if all(SPACED.fullmatch(line) or _WHOLE.fullmatch(line) for line in lines) and (
        doubtful := next((line for line in lines if " 0" in line), None)
    ):
        raise HenadError(f"the row '{doubtful}' may be one number or more. Save the numbers without digit grouping")


def _plain_matrix(lines: list[str], body: str, separator: str) -> np.ndarray | None:
    """Maps can have millions of cells, so numpy reads those that leave no doubt."""
    is_whole = not any(mark in body for mark in ".eE")
    if not (_NOT_PLAIN.search(body) or (not is_whole and _LONG_WHOLE.search(body))):
        with contextlib.suppress(ValueError):
            delimiter = None if separator == " " else separator
            return np.loadtxt(lines, np.int64 if is_whole else np.float64, delimiter=delimiter, ndmin=2)
    return None


def _matrix(lines: list[str], separator: str) -> np.ndarray:
    def rows() -> Iterator[Row]:
        return split_rows((_GAP.sub(" ", line) for line in lines) if separator == " " else lines, separator)

    numerals = Numerals(lambda: itertools.chain.from_iterable(cells for _, cells in rows()), separator, ".")
    number = functools.lru_cache(1 << 16)(functools.partial(_number, numerals, separator))
    table: list[list[float]] = []
    for line, cells in rows():
        while not cells[-1]:
            cells.pop()
        table.append([])
        for column, cell in enumerate(cells, 1):
            try:
                table[-1].append(number(cell))
            except HenadError as error:
                may_be_header = len(table) == 1 and any(map(str.isalpha, lines[line - 1]))
                hint = ". Start a header line with #" if may_be_header else ""
                raise HenadError(f"line {line}, column {column}: {error}{hint}") from None
        if len(cells) != len(table[0]):
            raise HenadError(f"line {line} has {counted(len(cells), 'number')}, but the first row has {len(table[0])}")
    is_whole = all(isinstance(value, int) for values in table for value in values)
    for (line, _), values in zip(rows(), table, strict=True):
        for value in (value for value in values if abs(value) > 2**53 and isinstance(value, int)):
            if not -(2**63) <= value < 2**63 and is_whole:
                raise HenadError(f"line {line}: {value} does not fit 64 bits")
            if not is_whole and abs(value) < 2**64 and float(value) != value:
                raise HenadError(f"line {line}: {value} would be rounded, since other numbers have decimals")
    return np.array(table, np.int64 if is_whole else np.float64)


def _number(numerals: Numerals, separator: str, cell: str) -> float:
    if not cell:
        raise HenadError("the cell is empty")
    # In other files than a spreadsheet's, a space may be meant to part two numbers.
    digits = numerals.plain(cell) if separator == ";" or " " not in cell.removesuffix(" %") else cell
    return int(digits) if _WHOLE.fullmatch(digits) and len(digits) < 300 else parse_double(digits)
