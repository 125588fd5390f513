"""A table with a header that a model reads, such as a population."""

import datetime
import functools
import os
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, overload

from henad.compiler.marks import expanded, static
from henad.errors import ModelError, unknown
from henad.model.data import Declaration
from henad.model.file_choice import ChosenFile, reading
from henad.model.rows import Rows, Source

if TYPE_CHECKING:
    from henad.sheets.columns import Typed
    from henad.sheets.frame import Frame

_KINDS = (int, float, bool, str, datetime.date)


@dataclass(frozen=True)
class Part:
    """One file's rows of a table. `read` takes a column's name and the type that is wanted, if any."""

    names: list[str]
    length: int
    read: Callable[[str, Any], "Typed"]


class TypedFile(ChosenFile):
    """Its cells get their types by column. A column has one type in all files, since a rule is compiled once."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        declared: Declaration,
        types: Mapping[str, type | str] | None,
        blanks: Collection[str] | None,
    ) -> None:
        super().__init__(path, declared)
        self._types = dict(types or {})
        self._blanks = None if blanks is None else sorted(map(str, [blanks] if isinstance(blanks, str) else blanks))
        for name, kind in self._types.items():
            if kind not in _KINDS and not (isinstance(kind, str) and "%" in kind):
                raise ModelError(
                    f"the type of '{name}' is int, float, bool, str, datetime.date or a form such as \"%d/%m/%Y\","
                    f" not {kind!r}"
                )

    def fingerprint(self) -> tuple[Any, ...]:
        types = sorted((name, getattr(kind, "__name__", kind)) for name, kind in self._types.items())
        return *super().fingerprint(), types, self._blanks

    def check_types(self, columns: list[str]) -> None:
        for name in self._types.keys() - columns:
            raise unknown("column in types,", name, columns)

    def part_of(self, frame: "Frame") -> Part:
        from henad.sheets.columns import read_column

        return Part(frame.names, frame.length, lambda name, wanted: read_column(frame, name, wanted, self._blanks))

    def source_of(self, parts: list[Part]) -> Source:
        names = list(dict.fromkeys(name for part in parts for name in part.names))
        return Source(self.name, names, [part.length for part in parts], functools.partial(self._column, parts))

    def _column(self, parts: list[Part], name: str) -> "Typed":
        from henad.sheets.columns import common_kind, concatenated

        def read(number: int, wanted: Any) -> "Typed":
            with reading(self.names[number]):
                if name not in parts[number].names:
                    raise unknown("column", name, parts[number].names)
                return parts[number].read(name, wanted)

        columns = [read(number, self._types.get(name)) for number in range(len(parts))]
        kind = common_kind(columns)
        return concatenated([each if each.kind is kind else read(number, kind) for number, each in enumerate(columns)])


class Table(TypedFile):
    """A table with a header, declared as an attribute of a model's class. A rule reads its rows, or a column by name.

    Args:
        path: A CSV file, which may be gzipped, or a Parquet file. It is relative to the file that declares it. In
            `"{town}.csv"`, the `henad.Choice` named `town` chooses the file.
        types: For the columns whose cells would mislead: `int`, `float`, `bool`, `str`, `datetime.date`, or the form
            of their dates, such as `"%d/%m/%Y"`.
        blanks: What is read as None, besides an empty cell. By default that is `NA`, `NaN`, `NULL` and their like.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        types: Mapping[str, type | str] | None = None,
        blanks: Collection[str] | None = None,
    ) -> None:
        super().__init__(path, Declaration(sys._getframe(1)), types, blanks)

    @overload
    def __get__(self, model: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, model: object, owner: type | None = None) -> Rows: ...
    @expanded
    def __get__(self, model: Any, owner: type | None = None) -> Any:
        return self if model is None else self._opened().rows(self.number_for(model))

    def read(self, option: str | None = None) -> Rows:
        """Its rows, outside a model. `option` names the file where a parameter chooses it."""
        return self._source.rows(self.number_of(option))

    def member_for(self, model: type) -> Self:
        self._opened()
        return self

    @static
    def _opened(self) -> Source:
        return self._source

    @functools.cached_property
    def _source(self) -> Source:
        from henad.sheets.frame import read_frame

        parts = []
        for file in self.files:
            with reading(file.name):
                parts.append(self.part_of(read_frame(file.content, file.name)))
                self.check_types(parts[-1].names)
        return self.source_of(parts)
