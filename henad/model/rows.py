"""A table as a rule sees it. The same classes run in Python and compiled, where a column's name is settled early."""

import datetime
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from henad.compiler.library import implements
from henad.compiler.library.primitives import is_compiled, is_known, mismatch, rarely, refuse, type_name
from henad.compiler.marks import by_value, expanded, static
from henad.errors import unknown

if TYPE_CHECKING:
    import pandas as pd

    from henad.sheets.columns import Typed


class _Shared:
    """It never changes, so a copy of a run can share it."""

    def __deepcopy__(self, memo: Any) -> Any:
        return self


class Cells(_Shared):
    """One column of a source."""

    def __init__(self, typed: "Typed") -> None:
        self.kind, self.values, self.filled, self._texts = typed.kind, typed.values, typed.filled, typed.texts
        self.is_array = self.kind in (int, float, bool) and self.filled is None
        self.values.flags.writeable = False

    @expanded
    def at(self, place: int) -> Any:
        if self.filled is not None and not self.filled[place]:
            return None
        if self.kind is str:
            return _packed(self)[self.values[place]] if is_compiled() else self.texts[self.values[place]]
        if self.kind is datetime.date:
            return datetime.date.fromordinal(int(self.values[place]))
        return self.kind(self.values[place])

    @functools.cached_property
    def texts(self) -> list[str]:
        return list(self._texts.to_pylist())

    @functools.cached_property
    def packed(self) -> Any:
        from henad.compiler.library.packed_texts import PackedTexts

        _, offsets, utf8 = (texts := self._texts.cast("large_string")).buffers()
        starts = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
        return PackedTexts(np.frombuffer(utf8 or b"", np.uint8), starts)

    def objects(self, start: int, stop: int) -> np.ndarray:
        """What `at` gives for each of these places."""
        values, made = self.values[start:stop], np.full(stop - start, None)
        filled = slice(None) if self.filled is None else self.filled[start:stop]
        if self.kind is datetime.date:
            values = np.datetime64("0000-12-31") + values
        made[filled] = np.array(self.texts, object)[values[filled]] if self.kind is str else values[filled].tolist()
        return made


class Source(_Shared):
    """The rows of one or more files, one after the other. A column is read when a rule first names it.

    Args:
        lengths: Of each file.
    """

    def __init__(self, name: str, names: list[str], lengths: list[int], read: Callable[[str], "Typed"]) -> None:
        self.name, self.names, self.starts = name, tuple(names), np.cumsum([0, *lengths])
        self._read, self._cells = read, dict[str, Cells]()

    @static
    def cells(self, name: str, error: type[Exception]) -> Cells:
        if name not in self._cells:
            if name not in self.names:
                raise error(f"{self.name}: {unknown('column', name, self.names)}")
            self._cells[name] = Cells(self._read(name))
        return self._cells[name]

    @expanded
    def rows(self, file: int) -> "Rows":
        return Rows(self, int(self.starts[file]), int(self.starts[file + 1]))


@static
def _packed(cells: Cells) -> Any:
    return cells.packed


@expanded
def _cells(owner: Any, name: str, error: type[Exception]) -> Any:
    if not is_compiled() and name.startswith("_") and error is AttributeError:  # as when `copy` looks for its hooks
        raise AttributeError(name)
    if not is_known(name):
        refuse("write out the name of this column, since compiled code cannot look one up")
    return owner._source.cells(name, TypeError if is_compiled() else error)


def passed_by_value(cls: Any) -> Any:
    """Compiled code holds an instance as its fields, and Python helpers get it as it is."""
    cls._fields_ = staticmethod(lambda value: dict(vars(value)))
    cls._from_fields_ = staticmethod(lambda fields: cls(**fields))
    return implements(cls)(by_value(cls))


def _place_in(span: Any, index: Any) -> int:
    if not isinstance(index, int | np.integer):
        mismatch(f"a row is chosen by a whole number, not {type_name(index)}")
    place = int(index) + (span._stop if index < 0 else span._start)
    if rarely(not span._start <= place < span._stop):
        raise IndexError("the table has no such row")
    return int(place)


def _bounds(span: Any, part: Any) -> tuple[int, int]:
    start, stop, step = part.indices(len(span))
    if step != 1:
        raise ValueError("a slice of a table takes no step; make a list of it first")
    return span._start + start, span._start + max(start, stop)


@passed_by_value
@dataclass(eq=False, repr=False)
class Row:
    """A row of a table. `row.age` or `row["age"]` is a number, a bool, a text or a date, or None where it is blank."""

    _name_ = "a row of a table"

    _source: Source
    _place: int

    @expanded
    def __getattr__(self, name: str) -> Any:
        return _cells(self, name, AttributeError).at(self._place)

    @expanded
    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            mismatch("a row's cells go by the names of their columns, as in row.age or row['age']")
        return _cells(self, name, KeyError).at(self._place)

    def __eq__(self, other: Any) -> Any:
        return self._source is other._source and self._place == other._place if type(other) is Row else NotImplemented

    def __hash__(self) -> int:
        return self._place

    def __repr__(self) -> str:
        return f"Row({', '.join(f'{name}={self[name]!r}' for name in self._source.names)})"

    def _cannot_assign_(self, name: str) -> None:
        refuse("a table cannot be changed; copy the value into a field")

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            self._cannot_assign_(name)
        object.__setattr__(self, name, value)


@passed_by_value
@dataclass(eq=False, repr=False)
class Column:
    """A column of text or dates, or one with blanks. It reads like a list, and `==` compares each cell."""

    _name_ = "a column of text, dates or blanks"

    _cells: Cells
    _start: int
    _stop: int

    @expanded
    def __len__(self) -> int:
        return self._stop - self._start

    def __iter__(self) -> Iterator[Any]:
        for place in range(self._start, self._stop):
            yield self._cells.at(place)

    @expanded
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Column(self._cells, *_bounds(self, index))
        return self._cells.at(_place_in(self, index))

    def __eq__(self, value: Any) -> Any:
        if isinstance(value, Column | list | tuple | np.ndarray):
            mismatch("such a column is compared with one value at a time; loop over the rows")
        return np.array([cell == value for cell in self], np.bool_) if is_compiled() else np.asarray(self) == value

    def __ne__(self, value: Any) -> Any:
        return ~(self == value)

    def tolist(self) -> list[Any]:
        return list(self) if is_compiled() else np.asarray(self).tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self._cells.objects(self._start, self._stop), dtype)

    def __repr__(self) -> str:
        return f"Column({self[:10].tolist()}{' and more' * (len(self) > 10)})"


@passed_by_value
@dataclass(eq=False, repr=False)
class Rows:
    """What a rule finds in place of a `henad.Table`.

    A loop, an index or a slice gives rows. `people.age` or `people["age"]` is a column: a read-only numpy array if it
    holds only numbers, and else a `Column`.
    """

    _name_ = "a table"

    _source: Source
    _start: int
    _stop: int

    @property
    @expanded
    def columns(self) -> tuple[str, ...]:
        """The names of the columns."""
        return self._source.names

    @expanded
    def __len__(self) -> int:
        return self._stop - self._start

    def __iter__(self) -> Iterator[Row]:
        for place in range(self._start, self._stop):
            yield Row(self._source, place)

    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: slice) -> "Rows": ...
    @overload
    def __getitem__(self, key: str) -> Any: ...
    @expanded
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._column(_cells(self, key, KeyError))
        if isinstance(key, slice):
            return Rows(self._source, *_bounds(self, key))
        return Row(self._source, _place_in(self, key))

    @expanded
    def __getattr__(self, name: str) -> Any:
        return self._column(_cells(self, name, AttributeError))

    @expanded
    def _column(self, cells: Cells) -> Any:
        return cells.values[self._start : self._stop] if cells.is_array else Column(cells, self._start, self._stop)

    def to_pandas(self) -> "pd.DataFrame":
        """A copy as a data frame, for a plain model or a helper marked `@henad.python`."""
        import pandas as pd

        columns = {name: self[name] for name in self.columns}
        return pd.DataFrame({name: pd.array(x.tolist()) if type(x) is Column else x for name, x in columns.items()})

    def __repr__(self) -> str:
        return f"<{len(self)} rows of {self._source.name}: {', '.join(self.columns)}>"
