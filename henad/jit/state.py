"""Named scalars and arrays that Python and compiled code share.

Compiled code sees a `Record` as one pointer. So it is free to pass around, its arrays need no reference counting,
and the engine can hold any model's state without knowing its type.
"""

import ctypes
import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

# The words of an array field. Its shape is the last, with a word for each axis.
_HOLDER, DATA, SHAPE = range(3)

_free = ctypes.CDLL(None).free
_free.argtypes, _free.restype = [ctypes.c_void_p], None


@dataclass(frozen=True)
class Growable:
    """Declares a one-dimensional array that starts empty, and that compiled code can `resize`."""

    dtype: Any


@dataclass(frozen=True)
class Items:
    """The type of an array or, with no axes, of a scalar."""

    dtype: np.dtype
    axes: int


@dataclass(frozen=True)
class RecordLayout:
    """The type of a record."""

    fields: tuple[tuple[str, "Items | RecordLayout"], ...]

    @functools.cached_property
    def words(self) -> dict[str, slice]:
        """Those of each field."""
        words, start = {}, 0
        for name, kind in self.fields:
            words[name] = slice(start, start + (SHAPE + kind.axes if isinstance(kind, Items) and kind.axes else 1))
            start = words[name].stop
        return words


def _type_of(value: Any) -> Items | RecordLayout:
    if isinstance(value, Record):
        return value.layout
    if isinstance(value, Growable):
        return Items(np.dtype(value.dtype), 1)
    return Items(np.asarray(value).dtype, np.ndim(value))


class Record:
    """Fields given by keyword: scalars, C-ordered arrays, `Growable` arrays and other records.

    Python can read any field, and write to arrays. Compiled code can also assign scalars, and `swap` two arrays.
    A view of a growable array is valid until its next `resize`.
    """

    __slots__ = ("_growable", "_held", "_types", "_words", "address", "layout")

    def __init__(self, **fields: Any) -> None:
        self._growable: set[str] = set()
        self._types = {name: _type_of(value) for name, value in fields.items()}
        self.layout = RecordLayout(tuple(self._types.items()))
        words = np.zeros(max(span.stop for span in self.layout.words.values()), np.int64)
        self._words = {name: words[span] for name, span in self.layout.words.items()}
        self.address: int = words.ctypes.data
        self._held = fields
        for number, (name, value) in enumerate(fields.items()):
            if isinstance(value, Growable):
                self._growable.add(name)
            elif isinstance(value, Record):
                self._words[name][0] = value.address
            elif not isinstance(value, np.ndarray):
                self._words[name].view(np.asarray(value).dtype)[0] = value
            elif value.flags.c_contiguous:
                self._words[name][:] = number, value.ctypes.data, *value.shape
            else:
                raise TypeError(f"field '{name}' needs a C-ordered array")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._types:
            raise AttributeError(name)
        kind, words = self._types[name], self._words[name]
        if isinstance(kind, RecordLayout):
            return self._held[name]
        if not kind.axes:
            return words.view(kind.dtype).item(0)
        if name not in self._growable:
            return self._held[self.layout.fields[words.item(_HOLDER)][0]]  # that word travels in a `swap`
        data, length = words[DATA:].tolist()
        memory = (ctypes.c_char * (length * kind.dtype.itemsize)).from_address(data) if length else bytearray()
        return np.frombuffer(memory, kind.dtype)

    if TYPE_CHECKING:  # for compiled code

        def __setattr__(self, name: str, value: Any) -> None: ...

    @property
    def nbytes(self) -> int:
        """The bytes of all arrays, those of inner records included. Any thread can ask."""
        return sum(getattr(getattr(self, name), "nbytes", 0) for name in self._types)

    def __del__(self, free: Any = _free, data: int = DATA) -> None:  # globals may be gone at exit
        for name in self._growable:
            free(self._words[name].item(data))


# These are for compiled code. Each name is a constant.


def resize(record: Record, name: str, length: int) -> None:
    """Give the growable array `name` a new length. Items are kept, and new ones are zero."""
    raise NotImplementedError


def swap(record: Record, first: str, second: str) -> None:
    """Exchange two arrays of one type, as a double buffer does. Both are growable, or neither is."""
    raise NotImplementedError


def atomic_add(array: np.ndarray, index: int, value: int) -> None:
    """Add to an item of an int64 array, to which other threads may be adding."""
    raise NotImplementedError
