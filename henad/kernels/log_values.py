"""How a value that goes into a log or a table of agents is checked, and made a whole number."""

import datetime
import enum
import operator
from collections.abc import Sequence
from types import NoneType
from typing import Any

import numpy as np

from henad.compiler.library.primitives import each_type, is_compiled, mismatch, refuse, reinterpret, type_name
from henad.compiler.marks import expanded, static
from henad.errors import unknown
from henad.kernels.stats import REAL
from henad.kernels.table_piece import MISSING, TablePiece, is_missing, narrowed, recoded
from henad.model.agents import Agent
from henad.model.logs import column_of, is_reference
from henad.model.table_schema import DeclaredTable

UNCHECKED = True
_WHOLE: Any = int | np.integer | np.bool_
_TAKEN: dict[str, tuple[Any, str]] = {
    "int": (_WHOLE, "whole numbers"),
    "float": (REAL, "numbers"),
    "bool": (bool | np.bool_, "True or False"),
    "str": (str, "text"),
    "date": (datetime.date, "dates"),
}
_FEW_ROWS = 1024  # which are not worth narrowing
_FIRST_DAY = datetime.date(1970, 1, 1).toordinal()


class LogColumn:
    """A text is kept as a number that its table gives it, an `IntEnum` as its value, and a date as days from 1970."""

    def __init__(self, table: str, name: str, options: tuple[Any, ...]) -> None:
        schema, classes = column_of(name, options), tuple(each for each in options if each is not NoneType)
        assert schema is not None
        self.name, self.is_optional, self.is_float = name, schema.is_optional, schema.type == "float"
        self.is_reference, self.is_agent = is_reference(options), issubclass(classes[0], Agent)
        self.int_enum: Any = classes[0] if issubclass(classes[0], enum.Enum) and issubclass(classes[0], int) else None
        self.is_enum = issubclass(classes[0], enum.Enum) and not self.int_enum
        self.is_date = schema.type == "date"
        self.is_text = schema.type == "str" and not self.int_enum
        self.takes, noun = _TAKEN["int" if self.int_enum else schema.type]
        if self.is_reference or self.is_enum:
            self.takes, noun = classes, " or ".join(each.__name__ for each in classes)
        self.holds = f"the column '{name}' of '{table}' holds {noun}"
        self.lacks_none = f"{self.holds}, not None; to allow that, declare it as {classes[0].__name__} | None"
        self.overflow = f"{self.holds} of at most 64 bits"

    @expanded
    def check(self, value: Any) -> None:
        """It is the same whether or not the log is asked for, so that this never decides how a run ends."""
        each_type(_check, value, self)

    @expanded
    def word(self, value: Any, texts: Any) -> int:
        return int(each_type(_word, value, self, texts))


@expanded
def _check(value: Any, column: LogColumn) -> None:
    if value is None:
        if not column.is_optional:
            mismatch(column.lacks_none)
    elif not isinstance(value, column.takes):
        mismatch(f"{column.holds}, not {type_name(value)}")
    elif not column.is_float and _may_overflow(value) and not -(2**63) <= value <= 2**63 - 1:
        raise OverflowError(column.overflow)


@expanded
def _may_overflow(value: Any) -> bool:
    return isinstance(value, np.uint64) or (not is_compiled() and isinstance(value, int))


@expanded
def _word(value: Any, column: LogColumn, texts: Any) -> int:
    if value is None or not isinstance(value, column.takes):
        return MISSING
    if column.is_reference:
        return int(value._world_.public_id(value._row_) if column.is_agent else value._row_)
    if column.is_text:
        return int(texts.code_of(value.name if column.is_enum else value))
    if column.is_date:
        return int(value.toordinal() - _FIRST_DAY)
    if column.is_float:
        return int(reinterpret(float(value), int))
    return int(value) if isinstance(value, bool | np.bool_) else operator.index(value)


def columns_of(name: str, log: DeclaredTable) -> tuple[LogColumn, ...]:
    return tuple(LogColumn(name, *column) for column in log._columns.items())


@static
def _naming_mistake(log: str, columns: tuple[LogColumn, ...], given: tuple[str, ...]) -> str:
    names = [column.name for column in columns]
    if strangers := [name for name in given if name not in names]:
        return f"{log}.add: {unknown('column', strangers[0], names)}"
    return next((f"{log}.add needs a value for '{name}'" for name in names if name not in given), "")


@expanded
def require_all_named(log: str, columns: tuple[LogColumn, ...], unnamed: tuple[Any, ...], values: Any) -> None:
    if unnamed:
        refuse(f"{log}.add takes each value with the name of its column")
    if _naming_mistake(log, columns, tuple(values.keys())):
        refuse(_naming_mistake(log, columns, tuple(values.keys())))


def piece_of(columns: Sequence[LogColumn], words: Sequence[np.ndarray], texts: Sequence[str]) -> TablePiece:
    """A copy of the `words`: the ticks, and then each of the columns."""
    copies = [each.copy() if len(each) < _FEW_ROWS or (narrow := narrowed(each)) is each else narrow for each in words]
    # Parquet holds only valid Unicode, and Python's text need not be.
    distinct: dict[str, int] = {}
    valid = (text.encode(errors="backslashreplace").decode() for text in texts)
    codes = [distinct.setdefault(text, len(distinct)) for text in valid]
    found = {}
    for number, column in enumerate(columns, 1):
        if column.int_enum:
            copies[number], found[number] = _member_names(copies[number], column.int_enum)
        elif column.is_text:
            found[number] = list(distinct)
            if len(distinct) < len(codes):
                copies[number] = recoded(copies[number], np.array(codes))
    return TablePiece(tuple(copies), found)


def _member_names(values: np.ndarray, members: Any) -> tuple[np.ndarray, list[str]]:
    """A field can hold a number that no member has, which then stands for itself."""
    missing, names = is_missing(values), {int(member): name for name, member in reversed(members.__members__.items())}
    distinct = np.unique(values if missing is None else values[~missing])
    codes = np.searchsorted(distinct, values)
    texts = [names.get(value, str(value)) for value in distinct.tolist()]
    return (narrowed(codes) if missing is None else np.where(missing, MISSING, codes)), texts
