"""A table with a header that a model reads, such as a population."""

import datetime
import functools
import os
import sys
from collections.abc import Collection, Mapping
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


class Table(ChosenFile):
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
        super().__init__(path, Declaration(sys._getframe(1)))
        self._types = dict(types or {})
        self._blanks = None if blanks is None else sorted(map(str, [blanks] if isinstance(blanks, str) else blanks))
        for name, kind in self._types.items():
            if kind not in _KINDS and not (isinstance(kind, str) and "%" in kind):
                raise ModelError(
                    f"the type of '{name}' is int, float, bool, str, datetime.date or a form such as \"%d/%m/%Y\","
                    f" not {kind!r}"
                )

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

    def fingerprint(self) -> tuple[Any, ...]:
        types = sorted((name, getattr(kind, "__name__", kind)) for name, kind in self._types.items())
        return *super().fingerprint(), types, self._blanks

    def member_for(self, model: type) -> Self:
        self._opened()
        return self

    @static
    def _opened(self) -> Source:
        return self._source

    @functools.cached_property
    def _source(self) -> Source:
        from henad.sheets.frame import read_frame

        frames = []
        for file in self.files:
            with reading(file):
                frames.append(read_frame(file.content, file.name))
                for name in self._types.keys() - frames[-1].names:
                    raise unknown("column in types,", name, frames[-1].names)
        names = list(dict.fromkeys(name for frame in frames for name in frame.names))
        return Source(self.name, names, [frame.length for frame in frames], functools.partial(self._column, frames))

    def _column(self, frames: "list[Frame]", name: str) -> "Typed":
        """It has one type in all files, since a rule is compiled once."""
        from henad.sheets.columns import common_kind, concatenated, read_column

        def read(number: int, wanted: Any) -> "Typed":
            with reading(self.files[number]):
                if name not in frames[number].names:
                    raise unknown("column", name, frames[number].names)
                return read_column(frames[number], name, wanted, self._blanks)

        parts = [read(number, self._types.get(name)) for number in range(len(frames))]
        kind = common_kind(parts)
        return concatenated([part if part.kind is kind else read(number, kind) for number, part in enumerate(parts)])
