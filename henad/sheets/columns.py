"""Gives a frame's column its type. Each distinct cell of text is read once, and all of them by Arrow where it can."""

import datetime
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from henad.errors import HenadError
from henad.sheets.dates import is_date, is_time, read_dates
from henad.sheets.frame import Frame
from henad.sheets.numerals import SPACED, Numerals, is_number
from henad.sheets.rows import BadCell
from henad.text import parse_double

BLANKS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
DTYPES: dict[Any, Any] = {int: np.int64, float: np.float64, bool: np.bool_, datetime.date: np.int64}
_SAMPLE = 100  # distinct cells, most of which decide the type
_HEAD_ROWS = 20_000
_EXACT = 2**53
_EPOCH = datetime.date(1970, 1, 1).toordinal()
_WHOLE = r"^-?[0-9]+$"
_PLAIN = r"^-?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]{1,3})?$"
_DOTTED_CODE = r"^[0-9]+(\.(0|[1-9][0-9]*))?$"
_ID_NAME = re.compile(r"(?i:^|[_ .])(?i:id)$|[a-z]I[dD]$")
_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class Typed:
    """Attributes:
    kind: `int`, `float`, `bool`, `datetime.date` or `str`.
    values: For each row. A date is its ordinal, and a text its place in `texts`. A blank has 0.
    filled: For each row, unless none is blank.
    texts: An Arrow array.
    """

    kind: type
    values: np.ndarray
    filled: np.ndarray | None = None
    texts: Any = None


def read_column(frame: Frame, name: str, wanted: Any = None, blanks: Collection[str] | None = None) -> Typed:
    """`wanted` is a kind, or the format of dates. Without it the cells decide."""
    typed = _read_column(frame, name, wanted, blanks)
    codes = [float(blank) for blank in blanks or () if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", blank)]
    if not codes or typed.kind not in (int, float) or not (is_code := np.isin(typed.values, codes)).any():
        return typed
    # A blank such as -99 may be spelled -99.0, or be one of Parquet's numbers.
    filled = ~is_code if typed.filled is None else typed.filled & ~is_code
    typed = Typed(typed.kind, np.where(is_code, 0, typed.values), filled)
    return typed if wanted else _whole_again(typed)


def _read_column(frame: Frame, name: str, wanted: Any, blanks: Collection[str] | None) -> Typed:
    if frame.names.count(name) > 1:
        raise HenadError(f"two columns are named '{name}'")
    try:
        column = frame.column(name)
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if frame.separator is None and (stored := _as_stored(column, wanted, name)):
            return stored
        text = column if column.type == pa.string() else column.cast(pa.large_string())
    except (pa.ArrowException, OSError) as error:
        raise HenadError(f"cannot read the column '{name}': {error}") from None
    if not frame.length:
        return Typed(wanted if wanted in DTYPES else int, np.zeros(0, DTYPES.get(wanted, np.int64)))
    codes, cells = _encoded(text)
    if frame.separator is None:  # such a file tells text from numbers, and from nulls
        is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
        wanted, blanks = wanted or (str if is_text else None), blanks or ()
    try:
        return _from_text(codes, cells, _Reader(name, frame.separator or ",", wanted), blanks)
    except BadCell as error:
        row = int(np.argmax(np.isin(codes, np.flatnonzero(numpy_of(pc.equal(cells, error.cell).fill_null(False))))))
        raise HenadError(f"{frame.place_of(row)}, column '{name}': {error}") from None


def common_kind(columns: Sequence[Typed]) -> type:
    """For one column of several files."""
    kinds = {each.kind for each in columns if each.filled is None or each.filled.any()} or {columns[0].kind}
    return float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else str


def concatenated(columns: Sequence[Typed]) -> Typed:
    """They have one kind."""
    if len(columns) == 1:
        return columns[0]
    starts = np.cumsum([0, *(len(each.texts) if each.kind is str else 0 for each in columns)]).tolist()
    values = [each.values + start if start else each.values for each, start in zip(columns, starts, strict=False)]
    filled = np.concatenate([np.ones(len(x.values), bool) if x.filled is None else x.filled for x in columns])
    texts = pa.concat_arrays([x.texts.cast(pa.large_string()) for x in columns]) if columns[0].kind is str else None
    return Typed(columns[0].kind, np.concatenate(values), None if filled.all() else filled, texts)


def numpy_of(array: Any) -> np.ndarray:
    """Of numbers or bools without nulls. Arrow's `to_numpy` imports pandas, which takes longer than most tables."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    is_bool = array.type == pa.bool_()
    return np.from_dlpack(array.cast(pa.uint8())).view(bool) if is_bool else np.from_dlpack(array)


def _encoded(column: Any) -> tuple[np.ndarray, Any]:
    """Each row's place among fewer cells, and those cells. They need not all differ."""
    head = column[:_HEAD_ROWS].combine_chunks()
    if len(column) > _HEAD_ROWS and len(head.unique()) == len(pc.run_end_encode(head).values):
        # Equal cells lie together, as the ids of households do. That spares a hash table too large for the caches.
        runs = pc.run_end_encode(column).chunks
        lengths = np.concatenate([np.diff(numpy_of(each.run_ends), prepend=0) for each in runs])
        codes = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        cells = pa.concat_arrays([each.values.cast(pa.large_string()) for each in runs])
    else:
        chunks = column.dictionary_encode("encode").chunks
        codes, cells = np.concatenate([numpy_of(each.indices) for each in chunks]), chunks[-1].dictionary
    return codes, pc.utf8_trim_whitespace(cells)


def _as_stored(column: Any, wanted: Any, name: str) -> Typed | None:
    """None if the column is to be read as text."""
    stored, is_a = column.type, pa.types
    kind: Any = bool if is_a.is_boolean(stored) else int if is_a.is_integer(stored) else None
    kind = float if is_a.is_floating(stored) else datetime.date if is_a.is_date(stored) else kind
    if kind is None or wanted not in (None, kind) or (kind is int and (pc.max(column).as_py() or 0) >= 2**63):
        return None
    filled = ~numpy_of(column.is_null(nan_is_null=True))
    present = column.filter(pc.invert(column.is_null(nan_is_null=True)))
    if kind is datetime.date:
        present = present.cast(pa.date32()).cast(pa.int32())
    values = np.zeros(len(column), DTYPES[kind])
    values[filled] = numpy_of(present) + _EPOCH if kind is datetime.date else numpy_of(present)
    if kind is float and not wanted and _ID_NAME.search(name) and np.abs(values).max(initial=0) >= _EXACT:
        return None  # where it is refused with its row
    typed = Typed(kind, values, None if filled.all() else filled)
    return typed if wanted else _whole_again(typed)


def _whole_again(typed: Typed) -> Typed:
    """pandas turns whole numbers into floats where one is missing."""
    values = typed.values
    if typed.kind is float and typed.filled is not None and np.all((abs(values) < _EXACT) & (values == values.round())):
        return replace(typed, kind=int, values=values.astype(np.int64))
    return typed


def _from_text(codes: np.ndarray, cells: Any, reader: "_Reader", blanks: Collection[str] | None) -> Typed:
    is_blank = pc.or_kleene(cells.is_null(), pc.is_in(cells, _texts(["", *(BLANKS if blanks is None else blanks)])))
    has_cell = ~numpy_of(is_blank)
    present = cells if has_cell.all() else cells.filter(pc.invert(is_blank))
    kind, distinct = reader.read(present)
    if blanks is None and kind is str and len(present) < 1000 and not has_cell.all():
        _refuse_namibia(cells.to_pylist(), present.to_pylist())
    if has_cell.all():
        return Typed(str, codes, None, present) if kind is str else Typed(kind, distinct[codes])
    by_code = np.zeros(len(cells), distinct.dtype)
    by_code[has_cell] = distinct
    typed = Typed(kind, by_code[codes], has_cell[codes], present if kind is str else None)
    return typed if reader.wanted else _whole_again(typed)


def _texts(texts: list[str]) -> Any:
    """`pa.array` imports pandas too."""
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def _refuse_namibia(cells: list[str], present: list[str]) -> None:
    if "NA" in cells and present and all(re.fullmatch("[A-Z]{2}", cell) for cell in present):
        raise BadCell(
            "NA", f"'NA' may be a blank, or a code like '{present[0]}'. Say which, with blanks=[\"NA\"] or blanks=[]"
        )


@dataclass(frozen=True)
class _Reader:
    """Reads a column's distinct cells, none of which is blank."""

    name: str
    separator: str
    wanted: Any

    def read(self, cells: Any) -> tuple[type, np.ndarray]:
        kind = datetime.date if isinstance(self.wanted, str) else self.wanted or self._likely_kind(cells)
        if kind is str:
            return str, np.arange(len(cells), dtype=np.int32)
        if kind is datetime.date:
            format = self.wanted if isinstance(self.wanted, str) else None
            dates = read_dates(cells.to_pylist(), format, f'types={{"{self.name}": "{{}}"}}')
            return kind, np.array([date.toordinal() for date in dates], np.int64)
        if kind is bool:
            return bool, np.array([self._truth(cell) for cell in cells.to_pylist()], bool)
        if self.wanted is None and _first(cells, r"^-?[0-9]+$", r"^-?0[0-9]|^-?[0-9]{19}", _is_code):
            return str, np.arange(len(cells), dtype=np.int32)
        return self._numbers(cells)

    def _likely_kind(self, cells: Any) -> type:
        sample = cells[:_SAMPLE].to_pylist()
        sample = [cell for cell in sample if re.search(r"\w", cell)] or sample  # `?` and `-` stand in any column
        if sample and all(cell.lower() in _TRUTHS for cell in sample):
            return bool
        if 2 * sum(map(is_date, sample)) > len(sample):
            return str if any(is_time(cell) and not is_date(cell) for cell in sample) else datetime.date
        numbers = (cell.replace("\u2212", "-") for cell in sample)
        return float if 2 * sum(is_number(x) or bool(SPACED.fullmatch(x)) for x in numbers) >= len(sample) else str

    def _truth(self, cell: str) -> bool:
        truth = {**_TRUTHS, "1": True, "0": False, "yes": True, "no": False}.get(cell.lower())
        if truth is None:
            raise BadCell(cell, f"'{cell}' is neither true nor false")
        return truth

    def _numbers(self, cells: Any) -> tuple[type, np.ndarray]:
        plain = self._plain(cells)
        is_whole = numpy_of(pc.match_substring_regex(plain, _WHOLE))
        if self.wanted is int and not is_whole.all():
            cell = cells[int(np.argmin(is_whole))].as_py()
            raise BadCell(cell, f"'{cell}' is not a whole number")
        if is_whole.all() and self.wanted is not float:
            if cell := _first(plain, _WHOLE, r"[0-9]{19}", lambda cell: not -(2**63) <= int(cell) < 2**63):
                raise BadCell(cells[pc.index(plain, cell).as_py()].as_py(), f"{cell} does not fit 64 bits")
            return int, numpy_of(plain.cast(pa.int64()))
        values = numpy_of(plain.cast(pa.float64()))
        is_id = self.wanted is None and _ID_NAME.search(self.name)
        if np.abs(values).max(initial=0) >= 1e11 and self.wanted is None:
            if cell := _first(cells, _WHOLE, r"[0-9]{16}", lambda cell: float(cell) != int(cell)):
                raise BadCell(cell, f"{cell} would be rounded, since other numbers have decimals. {self._ways}")
            if is_id and (cell := _first(cells, r"[eE]\+?(1[1-9]|[2-9][0-9])$|^[0-9]{17,}\.", "", bool)):
                raise BadCell(cell, f"the id {cell} has lost its last digits. Save the column as text")
        if (is_id or (self.wanted is None and _may_be_codes(cells))) and (pair := _respelled(cells, values)):
            ways = f'give types={{"{self.name}": str}} if they differ, or types={{"{self.name}": float}} if not'
            raise BadCell(pair[1], f"as numbers, {pair[0]} and {pair[1]} would be equal: {ways}")
        return float, values

    def _plain(self, cells: Any) -> Any:
        """As digits with a decimal point. Python reads only the cells that leave some doubt."""
        grouped = r"^-?[1-9][0-9]{0,2}" + ("," if self.separator == "," else "[.,]") + "[0-9]{3}$|,$"
        is_sure = pc.match_substring_regex(cells, _WHOLE if self.wanted is int else _PLAIN)
        is_odd = pc.invert(pc.and_not(is_sure, pc.match_substring_regex(cells, grouped)))
        numerals = Numerals(cells.to_pylist, self.separator)
        odd = [self._digits(numerals, cell) for cell in cells.filter(is_odd).to_pylist()]
        pointed = pc.replace_substring(cells, ",", ".")
        return pc.replace_with_mask(pointed, is_odd, _texts(odd).cast(cells.type)) if odd else pointed

    def _digits(self, numerals: Numerals, cell: str) -> str:
        try:
            digits = numerals.plain(cell, whole=self.wanted is int).removeprefix("+")
            return digits if re.fullmatch(_WHOLE, digits) else repr(parse_double(digits))
        except HenadError as error:
            raise BadCell(cell, f"{error}. {self._ways}" if not is_number(cell) else str(error)) from None

    @property
    def _ways(self) -> str:
        return (
            f'To read the column as text, give types={{"{self.name}": str}}. To leave a cell blank, list it in blanks'
        )


def _is_code(cell: str) -> bool:
    """Digits that an integer would not keep, as those of a postcode."""
    return cell.lstrip("-").startswith("0") or not -(2**63) <= int(cell) < 2**63


def _may_be_codes(cells: Any) -> bool:
    """Whether all are numbered as sections or versions are. A cell such as 0.05 or -1.5 shows a quantity."""
    return all(pc.all(pc.match_substring_regex(part, _DOTTED_CODE)).as_py() for part in (cells[:_SAMPLE], cells))


def _respelled(cells: Any, values: np.ndarray) -> tuple[str, str] | None:
    """The first two cells that spell one number differently, as 1.1 and 1.10 do. But 12.0 is the id 12."""
    _, firsts, places = np.unique(values, return_index=True, return_inverse=True)
    repeats = np.flatnonzero(firsts[places] != np.arange(len(values)))
    if not len(repeats):
        return None
    spelled = pc.replace_substring_regex(cells, r"\.0+$", "")
    differs = pc.not_equal(spelled.take(repeats), spelled.take(firsts[places[repeats]]))
    if not pc.any(differs).as_py():
        return None
    repeat = int(repeats[numpy_of(differs).argmax()])
    return cells[int(firsts[places[repeat]])].as_py(), cells[repeat].as_py()


def _first(cells: Any, pattern: str, rarer_pattern: str, test: Any) -> str | None:
    """The first cell that has both patterns and passes the test."""
    for each in (rarer_pattern, pattern):
        cells = cells.filter(pc.match_substring_regex(cells, each))
    return next(filter(test, cells.to_pylist()), None)
