"""Values between Python and compiled code's memory.

A class of the library takes part through two static methods: `_fields_(object)` gives its fields by name, with a
sequence for each buffer, and `_from_fields_(fields)` makes the object again. In place of a sequence, a constant can
have an object that lays out items of its `_item_class_` in bulk, with `_write_buffer_(item, allocate)`.
"""

import ctypes
import enum
import functools
import itertools
import numbers
import struct
import threading
import weakref
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from henad.compiler import ir
from henad.compiler.library import implementation
from henad.compiler.runtime import layout as at
from henad.compiler.types import (
    COMPLEX,
    NUMBERS,
    BufferType,
    EnumType,
    NumberType,
    ObjectType,
    RecordType,
    RowType,
    StaticType,
    Type,
    UnionType,
    storage,
)

_FORMATS = {"bool": "?", "i8": "b", "i16": "h", "i32": "i", "i64": "q", "f32": "f", "f64": "d", "ref": "q", "ptr": "q"}
_LARGE = 2**22  # bytes, from which numpy asks for huge pages
HANDLE = NumberType(int, "i", "i64")  # stands for a Python object, which compiled code only passes back
ADDRESS = NumberType(int, "i", "i64")  # stands for an object with the `address` of a function
# In a call from compiled code, `caught` makes the exception for a status. In one of an author's helper, `copies` lists
# the containers that Python has read, and `views` the arrays, weakly and with the addresses of their buffers.
latest = threading.local()
_constant_blocks: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


@dataclass
class InterpreterCall:
    """`arguments` is the type of the tuple of them all, those with `keywords` last. Some are to be `spread`."""

    function: Any
    arguments: RecordType
    spread: tuple[bool, ...]
    keywords: tuple[str, ...]
    result: Type
    mode: Any
    is_fallback: bool


def compiled_function(*arguments: Any, **keywords: Any) -> None:
    """What Python gets in place of a closure, such as the one in a defaultdict."""
    raise TypeError(ir.Limit("Python cannot call a function that a rule has made; define it at the top of the file"))


def bytes_at(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address)).cast("B")


def allocate_constant(memory: list[Any], size: int, shape: int) -> int:
    """Its stamp is 0, so nothing changes it or collects it. It lasts as long as `memory`, or a view of it."""
    words = ctypes.c_int64 * (count := (at.HEADER_BYTES + size + 7) // 8)
    memory.append(block := words.from_buffer(np.zeros(count, np.int64).data) if size > _LARGE else words())
    block[at.SIZE + at.HEADER_BYTES // 8], block[at.SHAPE + at.HEADER_BYTES // 8] = size, shape
    _constant_blocks[address := ctypes.addressof(block) + at.HEADER_BYTES] = block
    return address


def read_parts(layout: tuple[ir.Scalar, ...], address: int) -> list[Any]:
    stored = storage(layout)
    memory = ctypes.string_at(address, stored.size)
    return [
        int.from_bytes(memory[offset : offset + 16], "little", signed=True)
        if scalar == "i128"
        else struct.unpack_from(_FORMATS[scalar], memory, offset)[0]
        for scalar, offset in zip(layout, stored.offsets, strict=True)
    ]


def write_parts(layout: tuple[ir.Scalar, ...], address: int, parts: Sequence[Any]) -> None:
    stored = storage(layout)
    memory = bytes_at(address, stored.size) if stored.size else memoryview(b"")
    for scalar, offset, part in zip(layout, stored.offsets, parts, strict=True):
        if scalar[0] == "i":
            size = ir.BYTES[scalar]
            memory[offset : offset + size] = (int(part) % (1 << 8 * size)).to_bytes(size, "little")
        else:
            struct.pack_into(_FORMATS[scalar], memory, offset, part)


def _field_types(type: ObjectType) -> list[Type]:
    return [slot.read() for slot in type.fields.values()]


def _layout_of(types: Sequence[Type]) -> tuple[ir.Scalar, ...]:
    return tuple(scalar for type in types for scalar in type.layout)


class Items:
    """The items in a buffer or a column, each read when it is asked for."""

    def __init__(self, reader: "Reader", item: Type, address: int, stride: int = 0) -> None:
        self._reader, self._item, self.address = reader, item, address
        self._size = stride or storage(item.layout).size

    def __getitem__(self, index: int) -> Any:
        return self._reader.read(self._item, self.address + index * self._size)

    def __setitem__(self, index: int, value: Any) -> None:
        raise TypeError(
            "a helper that runs in Python can assign only numbers; return the value, and assign it in the rule"
        )

    def distinct(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One index for each pattern of bits among these items, and the place in those of each of `indices`."""
        if not len(indices) or not self._size:
            return indices[:1], np.zeros(len(indices), np.intp)
        memory = (ctypes.c_char * ((int(indices.max()) + 1) * self._size)).from_address(self.address)
        bits = np.frombuffer(memoryview(memory), f"{'u' if self._size in (1, 2, 4, 8) else 'V'}{self._size}")[indices]
        _, firsts, places = np.unique(bits, return_index=True, return_inverse=True)
        return indices[firsts], places

    def description_of(self, view: np.ndarray) -> list[int] | None:
        """The scalars of an array that lies among these items."""
        if self._item.python is not view.dtype.type or not np.may_share_memory(view, items := self.array()):
            return None
        distances = [view.ctypes.data - items.ctypes.data, *view.strides]
        offset, *strides = (each // view.itemsize for each in distances)
        return (
            None if any(each % view.itemsize for each in distances) else [self.address, offset, *view.shape, *strides]
        )

    def first(self, count: int) -> list[Any]:
        is_plain = self._item in (NUMBERS[int], NUMBERS[float], NUMBERS[bool])
        return self.array()[:count].tolist() if is_plain else [self[index] for index in range(count)]

    def array(self) -> np.ndarray:
        """A view, for numbers."""
        size = ctypes.c_int64.from_address(self.address + 8 * at.SIZE).value & at.SIZE_BITS if self.address else 0
        if not size:
            return np.zeros(0, self._item.python)
        block = _constant_blocks.get(self.address)
        memory = memoryview(block).cast("B")[at.HEADER_BYTES :][:size] if block else bytes_at(self.address, size)
        array = np.frombuffer(memory, self._item.python)
        array.flags.writeable = self._reader.is_writable(self.address)
        if not block and (views := getattr(latest, "views", None)) is not None:
            views.append((weakref.ref(array), self.address))
        return array


class Reader:
    """Makes Python's objects. Containers are copies, but those that were one are still one."""

    def __init__(self, live_object: Callable[[Any, int], Any], writable_from: int = 2**63) -> None:
        self._live_object, self._writable_from = live_object, writable_from
        self._made: dict[int, Any] = {}
        self.buffers: dict[int, Items] = {}

    def is_writable(self, address: int) -> bool:
        return ctypes.c_int64.from_address(address + 8 * at.STAMP).value >= self._writable_from

    def read(self, type: Type, address: int) -> Any:
        return self.value(type, read_parts(type.layout, address))

    def _values(self, types: Sequence[Type], parts: Sequence[Any]) -> list[Any]:
        bounds = itertools.pairwise(itertools.accumulate((len(type.layout) for type in types), initial=0))
        return [self.value(type, parts[start:end]) for type, (start, end) in zip(types, bounds, strict=True)]

    def value(self, type: Any, parts: Sequence[Any]) -> Any:
        match type:
            case NumberType():
                return type.python(parts[0] % 2**type.bits if type.kind == "u" else parts[0])
            case StaticType():
                return self._live_object(type.value, 0) if hasattr(type.python, "_is_template_") else type.value
            case EnumType():
                return type.member(parts[0])
            case UnionType():
                member, start = type.members[parts[0]], type.start(parts[0])
                return self.value(member, parts[start : start + len(member.layout)])
            case RowType():
                return self._live_object(type.table, parts[0])
            case BufferType():
                self.buffers[parts[0]] = Items(self, type.item.read(), parts[0])
                return self.buffers[parts[0]]
            case RecordType() if type.is_tuple:
                items = self._values(type.items, parts)
                return tuple(items) if type.cls is tuple else type.cls(*items)
            case RecordType() if hasattr(type.cls, "_from_fields_"):
                return type.cls._from_fields_(dict(zip(type.names, self._values(type.items, parts), strict=True)))
            case RecordType() if type.python in (FunctionType, MethodType, functools.partial):
                return compiled_function
            case ObjectType():
                return self._object(type, parts[0]) if parts[0] else None
        raise TypeError(ir.Limit(f"a {type.name(0)} cannot leave compiled code"))

    def _object(self, type: ObjectType, address: int) -> Any:
        if address not in self._made:
            types, is_library = _field_types(type), hasattr(type.cls, "_from_fields_")
            made = self._made[address] = None if is_library else _blank(type.cls)
            values = self._values(types, read_parts(_layout_of(types), address))
            fields = dict(zip(type.fields, values, strict=True))
            if is_library:
                self._made[address] = type.cls._from_fields_(fields)
            for name, value in {} if is_library else fields.items():
                if not hasattr(value, "_type_name_"):
                    object.__setattr__(made, name, value)
        return self._made[address]


def _blank(cls: Any) -> Any:
    """An instance whose `__init__` has not run."""
    builtin: Any = next(base for base in cls.__mro__ if base.__module__ == "builtins")
    return builtin.__new__(cls)


class Writer:
    """`allocate(size, shape)` gives the address of a new object. Python's objects that are one stay one.

    A view of one of the `buffers` stays a view of it.
    """

    def __init__(self, allocate: Callable[[int, int], int], buffers: Collection[Items] = ()) -> None:
        self._allocate, self._buffers = allocate, buffers
        self._written: dict[Any, tuple[Any, Any]] = {}

    def write(self, type: Type, address: int, value: Any) -> None:
        write_parts(type.layout, address, self._parts(type, value))

    def _parts(self, type: Any, value: Any) -> list[Any]:
        if type is HANDLE:
            return [id(value)]
        if type is ADDRESS:
            return [value.address]
        if isinstance(type, UnionType):
            return self._union_parts(type, value)
        if not _fits(type, value, exactly=False):
            found = (
                f"{value.ndim}-d array of {value.dtype}" if isinstance(value, np.ndarray) else value.__class__.__name__
            )
            raise TypeError(f"expected {type}, not {'None' if value is None else found}")
        match type:
            case NumberType():
                if type.kind != "f" and not type.lowest <= int(value) <= type.highest:
                    raise OverflowError(ir.Limit(f"{value} does not fit the {type.bits} bits of a compiled integer"))
                return [value]
            case EnumType():
                return [type.code(value)]
            case RowType():
                return [value._row_]
            case BufferType():
                return [self._buffer(type.item.read(), value)]
            case RecordType() if view := self._view(type, value):
                return view
            case RecordType() if isinstance(value, np.ndarray):
                if (id(value), type) not in self._written:
                    self._written[id(value), type] = value, self._record(type, value)
                return list(self._written[id(value), type][1])
            case RecordType():
                return self._record(type, value)
            case ObjectType():
                return [self._object(type, value)]
        return []

    def _record(self, type: RecordType, value: Any) -> list[Any]:
        items = value if type.is_tuple else type.cls._fields_(value).values()
        return [part for each, item in zip(type.items, items, strict=True) for part in self._parts(each, item)]

    def _view(self, type: RecordType, value: Any) -> list[int] | None:
        is_alike = isinstance(value, np.ndarray) and type.array_form == (value.ndim, value.dtype.type)
        return next(filter(None, (each.description_of(value) for each in self._buffers)), None) if is_alike else None

    def _union_parts(self, union: UnionType, value: Any) -> list[Any]:
        for exactly in (True, False):
            for index, member in enumerate(union.members):
                if _fits(member, value, exactly=exactly):
                    parts = [index, *[0] * (len(union.layout) - 1)]
                    parts[union.start(index) : union.start(index) + len(member.layout)] = self._parts(member, value)
                    return parts
        raise TypeError(f"expected {union}, not {value.__class__.__name__}")

    def _buffer(self, item: Type, values: Any) -> int:
        if hasattr(values, "_write_buffer_"):
            if id(values) not in self._written:
                self._written[id(values)] = values, values._write_buffer_(item, self._allocate)
            return self._written[id(values)][1]
        stored = storage(item.layout)
        address = self._allocate(len(values) * stored.size, stored.shape)
        if isinstance(values, np.ndarray):
            array = np.ascontiguousarray(values.astype(item.python, casting="same_kind", copy=False))
            ctypes.memmove(address, array.ctypes.data, array.nbytes)
        else:
            for index, value in enumerate(values):
                self.write(item, address + index * stored.size, value)
        return address

    def _object(self, type: ObjectType, value: Any) -> int:
        key = value if isinstance(value, str) else id(value)
        if key not in self._written:
            types = _field_types(type)
            stored = storage(_layout_of(types))
            self._written[key] = value, self._allocate(stored.size, stored.shape)
            fields = (
                type.cls._fields_(value)
                if hasattr(type.cls, "_fields_")
                else {name: getattr(value, name) for name in type.fields}
            )
            pairs = zip(type.fields, types, strict=True)
            parts = [
                part
                for name, each in pairs
                for part in (self._parts(each, fields[name]) if name in fields else [0] * len(each.layout))
            ]
            write_parts(_layout_of(types), self._written[key][1], parts)
        return self._written[key][1]


def _fits(type: Any, value: Any, *, exactly: bool) -> bool:
    match type:
        case NumberType():
            if not isinstance(value, int | float | np.number | np.bool_) or (exactly and isinstance(value, enum.Enum)):
                return False
            kind = "b" if isinstance(value, bool | np.bool_) else "f" if isinstance(value, float | np.floating) else "i"
            is_same = kind == type.kind.replace("u", "i") and (
                type.bits >= 64 or kind == "b" or value.__class__ is type.python
            )
            return is_same or (not exactly and (type.kind == "f" or kind != "f"))
        case StaticType():
            return value is type.value or (value.__class__ is type.python and value == type.value)
        case RowType():
            return any(getattr(value, "_declared_as_", None) is cls._declared_as_ for cls in type.classes.values())
        case BufferType():
            return True
        case RecordType() if type.is_tuple:
            is_like = value.__class__ is type.cls if exactly else isinstance(value, tuple | list | np.ndarray)
            return is_like and len(value) == len(type.items)
        case RecordType() if isinstance(value, np.ndarray) and type.array_form:
            return value.ndim == type.array_form[0] and (not exactly or value.dtype == type.array_form[1])
        case RecordType() if issubclass(type.python, COMPLEX) and not exactly:
            return isinstance(value, numbers.Number)
        case RecordType() | ObjectType():
            is_instance = not exactly and isinstance(value, type.python)  # which needs no import of the library
            return is_instance or (implementation(value.__class__) or value.__class__) is type.cls
    return isinstance(value, type.python) and type.python is not object
