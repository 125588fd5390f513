"""A structured array of one axis: an array for each of its fields, or a list if that holds text."""

import collections
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from henad.compiler.library import package_of
from henad.compiler.library.builtins import place_in
from henad.compiler.library.primitives import is_fixed_tuple, is_known, map_tuple, mismatch, refuse
from henad.compiler.marks import by_value, expanded, static
from henad.errors import unknown

UNCHECKED = True

_ONE_AXIS = "a structured array has one axis in compiled code; flatten this one, or keep an array for each field"


@functools.cache
def _columns_class(count: int) -> Any:
    """A tuple whose length is part of its type, however long it is."""
    return collections.namedtuple("Columns", [f"column{number}" for number in range(count)])


@static
def _column_number(dtype: Any, name: Any) -> int:
    if name not in dtype.names:
        raise TypeError(str(unknown("field", name, dtype.names)))
    return int(dtype.names.index(name))


@expanded
def _column(records: Any, name: str) -> Any:
    if not is_known(name):
        refuse("write out the name of this field, since compiled code cannot look one up")
    return records._columns[_column_number(records.dtype, name)]


@by_value
class Records:
    _is_data_, _python_ = True, np.ndarray

    dtype: Any
    _columns: Any

    @staticmethod
    def _fields_(array: Any) -> dict[str, Any]:
        if array.ndim != 1:
            raise TypeError(_ONE_AXIS)
        columns = [
            array[name] if array.dtype[name].kind not in "UO" else array[name].tolist() for name in array.dtype.names
        ]
        return {"dtype": array.dtype, "_columns": _columns_class(len(columns))(*map(_plain, columns))}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> Any:
        array = np.zeros(len(fields["_columns"][0]), fields["dtype"])
        for name, column in zip(fields["dtype"].names, fields["_columns"], strict=True):
            array[name] = column
        return array

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def size(self) -> int:
        return len(self)

    @property
    @expanded
    def ndim(self) -> int:
        return 1

    @expanded
    def __len__(self) -> int:
        return len(self._columns[0])

    def __iter__(self) -> Iterator[Any]:
        for place in range(len(self)):
            yield Record(self, place)

    @expanded
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return _column(self, key)
        if isinstance(key, int | np.integer):
            return Record(self, place_in(key, len(self), "index is out of bounds"))
        return self._with_each_column(lambda column: _rows(column, key))

    @expanded
    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, str):
            _column(self, key)[:] = value
            return
        fields = (
            value._values() if isinstance(value, Record) else value._columns if isinstance(value, Records) else value
        )
        if not is_fixed_tuple(fields) or len(fields) != len(self._columns):
            mismatch(f"a row of this array takes a tuple of {len(self._columns)} items", ValueError)
        map_tuple(lambda column, field: column.__setitem__(key, field), self._columns, fields)

    def copy(self) -> Any:
        return self._with_each_column(lambda column: column.copy())

    @expanded
    def _with_each_column(self, change: Any) -> Any:
        return Records(self.dtype, type(self._columns)(*map_tuple(change, self._columns)))

    __getattr__ = _column


@static
def is_structured(dtype: Any) -> bool:
    return package_of(dtype) != "numba" and bool(np.dtype(dtype).names)


@static
def _column_forms(dtype: Any) -> Any:
    """The dtype, the class of its columns, and the shape and the type of each field."""
    found = np.dtype(dtype)
    forms = [(found[name].shape, found[name].base) for name in found.names or ()]
    return found, _columns_class(len(forms)), _columns_class(len(forms))(*forms)


@expanded
def new_records(shape: Any, dtype: Any) -> Any:
    if len(shape) != 1:
        refuse(_ONE_AXIS)
    found, cls, forms = _column_forms(dtype)
    return Records(found, cls(*map_tuple(lambda form: np.zeros((*shape, *form[0]), form[1]), forms)))


def _plain(column: Any) -> Any:
    return np.asarray(column) if isinstance(column, np.ndarray) else column


@expanded
def _rows(column: Any, key: Any) -> Any:
    return [column[place] for place in np.arange(len(column))[key]] if isinstance(column, list) else column[key]


@by_value
class Record:
    _python_, _name_ = np.void, "a row of a structured array"

    _records: Any
    _place: int

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> Any:
        return fields["_records"][fields["_place"]]

    @expanded
    def __len__(self) -> int:
        return len(self._records._columns)

    def item(self) -> Any:
        return map_tuple(lambda value: value.item() if hasattr(value, "item") else value, self._values())

    def _values(self) -> Any:
        return map_tuple(lambda column: column[self._place], self._records._columns)

    def __iter__(self) -> Iterator[Any]:
        yield from self._values()

    @expanded
    def __getitem__(self, key: Any) -> Any:
        return _column(self._records, key)[self._place] if isinstance(key, str) else self._values()[key]

    @expanded
    def __setitem__(self, key: Any, value: Any) -> None:
        _column(self._records, key)[self._place] = value

    __getattr__ = __getitem__
