"""Named numbers and arrays that Python and compiled code share. Compiled code sees a struct as its address.

Python owns all the memory. So compiled code assigns only numbers and items, and its indices are not checked.
"""

import ctypes
import inspect
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, get_args, get_origin

import numpy as np

from henad.compiler.library.primitives import address_of, atomic, buffer_at, is_compiled, peek, record_of
from henad.compiler.marks import expanded

UNCHECKED = True

# A C-ordered array, with the type of its items and its dimensions.
Ints = Annotated[np.ndarray, int, 1]
IntRows = Annotated[np.ndarray, int, 2]
Floats = Annotated[np.ndarray, float, 1]
FloatRows = Annotated[np.ndarray, float, 2]
Flags = Annotated[np.ndarray, bool, 1]
FlagRows = Annotated[np.ndarray, bool, 2]
Words = Annotated[np.ndarray, np.uint64, 1]
WordRows = Annotated[np.ndarray, np.uint64, 2]
Bytes = Annotated[np.ndarray, np.uint8, 1]
# So that the structs of two threads never share a cache line.
_PADDING_WORDS = 16


class Struct:
    """Its fields are its annotations: `int`, `float`, one of the arrays above, a struct, or `tuple[struct, ...]`.

    A number starts as 0, and an array without items.
    """

    _fields: ClassVar[dict[str, "_Field"]] = {}
    _words: ClassVar[int] = 0
    address: int

    def __init_subclass__(cls) -> None:
        cls._fields = dict(cls._fields)
        for name, hint in inspect.get_annotations(cls).items():
            cls._fields[name] = _field_class(hint)(name, cls._words, hint)
            cls._words += cls._fields[name].words
            setattr(cls, name, cls._fields[name])

    def __init__(self, **values: Any) -> None:
        memory = memoryview(words := (ctypes.c_int64 * (self._words + _PADDING_WORDS))()).cast("B")
        self.address, self._views = ctypes.addressof(words), {int: memory.cast("q"), float: memory.cast("d")}
        self._held: dict[str, Any] = {}
        for name, value in values.items():
            self._fields[name].__set__(self, value)

    def word(self, name: str) -> np.ndarray:
        """A view of an `int` field, as an array of one item."""
        return np.asarray(self._views[int])[self._fields[name].word :][:1]


@expanded
def atomically(operation: str, words: Any, index: int, value: int = 0) -> int:
    """`atomic` on an item of `Ints`. Compiled code only."""
    return atomic(operation, address_of(words.items), index, value)


class _Field:
    words = 1

    def __init__(self, name: str, word: int, hint: Any) -> None:
        self.name, self.word = name, word
        self.item, *self.dimensions = get_args(hint)[get_origin(hint) is Annotated :] or [hint]

    @expanded
    def __get__(self, struct: Any, cls: Any = None) -> Any:
        if is_compiled():
            return self.load(struct.address)
        return self if struct is None else struct._held[self.name]

    def __set__(self, struct: Any, value: Any) -> None:
        struct._views[int][self.word] = value.address
        struct._held[self.name] = value

    @expanded
    def load(self, address: int) -> Any:
        return record_of(self.item, address=peek(address, self.word))


class _Number(_Field):
    @expanded
    def __get__(self, struct: Any, cls: Any = None) -> Any:
        if is_compiled():
            return buffer_at(struct.address, self.item)[self.word]
        return self if struct is None else struct._views[self.item][self.word]

    @expanded
    def __set__(self, struct: Any, value: Any) -> None:
        if is_compiled():
            buffer_at(struct.address, self.item)[self.word] = value
        else:
            struct._views[self.item][self.word] = value


class _Array(_Field):
    """Its words are the address and the shape."""

    words = 3

    def __init__(self, name: str, word: int, hint: Any) -> None:
        super().__init__(name, word, hint)
        self.has_rows, self.item_bytes = self.dimensions == [2], np.dtype(self.item).itemsize

    def __set__(self, struct: Any, value: np.ndarray) -> None:
        if value.dtype != self.item or [value.ndim] != self.dimensions or not value.flags.c_contiguous:
            raise TypeError(f"field '{self.name}' cannot take this array")
        for word, number in enumerate((value.ctypes.data, *value.shape), self.word):
            struct._views[int][word] = number
        struct._held[self.name] = value

    @expanded
    def load(self, address: int) -> Any:
        start, length = peek(address, self.word), peek(address, self.word + 1)
        if self.has_rows:
            return record_of(_Rows, field=self, start=start, length=length, width=peek(address, self.word + 2))
        return record_of(_Items, items=buffer_at(start, self.item), length=length)


class _Structs(_Field):
    """Its words are the address of a table of addresses, and their number."""

    words = 2

    def __set__(self, struct: Any, value: tuple[Struct, ...]) -> None:
        table = struct._held[f"table of {self.name}"] = np.array([each.address for each in value], np.int64)
        struct._views[int][self.word], struct._views[int][self.word + 1] = table.ctypes.data, len(value)
        struct._held[self.name] = value

    @expanded
    def load(self, address: int) -> Any:
        return record_of(_Tuple, cls=self.item, table=peek(address, self.word), length=peek(address, self.word + 1))


def _field_class(hint: Any) -> type[_Field]:
    by_origin: dict[Any, type[_Field]] = {int: _Number, float: _Number, Annotated: _Array, tuple: _Structs}
    return by_origin.get(get_origin(hint) or hint, _Field)


# What compiled code gets for an array or a tuple.


class _Sequence:
    @expanded
    def __len__(self: Any) -> Any:
        return self.length

    def __iter__(self: Any) -> Iterator[Any]:
        index = 0
        while index < self.length:
            yield self[index]
            index += 1


class _Items(_Sequence):
    @expanded
    def __getitem__(self: Any, index: int) -> Any:
        return self.items[index]

    @expanded
    def __setitem__(self: Any, index: int, value: Any) -> None:
        self.items[index] = value


class _Rows(_Sequence):
    @expanded
    def __getitem__(self: Any, row: int) -> Any:
        items = buffer_at(self.start + row * self.width * self.field.item_bytes, self.field.item)
        return record_of(_Items, items=items, length=self.width)


class _Tuple(_Sequence):
    @expanded
    def __getitem__(self: Any, index: int) -> Any:
        return record_of(self.cls, address=peek(self.table, index))
