"""Named scalars and arrays that Python and compiled code share.

Compiled code sees a `Record` as one pointer. So it is free to pass around, its arrays need no reference counting,
and the engine can hold any model's state without knowing its type.
"""

import ctypes
import functools
import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, intrinsic, models, overload, register_model, unbox
from numba.np.numpy_support import from_dtype

from henad.jit.linked import INLINED

_WORD = ir.IntType(64)
_BYTES = ir.IntType(8).as_pointer()
# The words of numba's array structure. The shape and the strides follow them.
_PARENT, _LENGTH, _ITEM_SIZE, _DATA, _SHAPE = 1, 2, 3, 4, 5
_SCALARS: dict[type, tuple[Any, str]] = {
    bool: (types.boolean, "?"),
    int: (types.int64, "q"),
    float: (types.float64, "d"),
    np.int64: (types.int64, "q"),
    np.uint64: (types.uint64, "Q"),
    np.float64: (types.float64, "d"),
    np.float32: (types.float32, "f"),
}

_free = ctypes.CDLL(None).free
_free.argtypes, _free.restype = [ctypes.c_void_p], None
_realloc = ctypes.CDLL(None).realloc
_realloc.argtypes, _realloc.restype = [ctypes.c_void_p, ctypes.c_size_t], ctypes.c_void_p


@dataclass(frozen=True)
class Growable:
    """Declares a one-dimensional array that starts empty and that `resize` can change, in compiled code too."""

    dtype: Any


class RecordType(types.Type):
    def __init__(self, label: str, fields: tuple[tuple[str, Any], ...]) -> None:
        self.fields = dict(fields)
        self.offsets: dict[str, int] = {}
        self.words = 0
        for name, kind in fields:
            self.offsets[name] = self.words
            self.words += _SHAPE + 2 * kind.ndim if isinstance(kind, types.Array) else 1
        layout = hashlib.sha256(repr([(name, str(kind)) for name, kind in fields]).encode()).hexdigest()
        super().__init__(f"{label}_{layout[:16]}")


_record_type = functools.cache(RecordType)


@functools.cache
def _array_type(dtype: np.dtype, dimensions: int) -> Any:
    return types.Array(from_dtype(dtype), dimensions, "C")


def _type_of(value: Any) -> Any:
    if isinstance(value, Record):
        return value._numba_type_
    if isinstance(value, Growable):
        return _array_type(np.dtype(value.dtype), 1)
    if isinstance(value, np.ndarray):
        return _array_type(value.dtype, value.ndim)
    return _SCALARS[type(value)][0]


class Record:
    """Fields given by keyword: scalars, C-ordered arrays, `Growable` arrays and other records.

    A field keeps the type of its first value. Python can assign any field but a growable one. Compiled code can
    assign scalars, and can `swap` two arrays. A view of a growable array is valid until its next `resize`.
    """

    _numba_type_: RecordType
    _words: np.ndarray
    _scalars: dict[str, np.ndarray]
    _growable: dict[str, np.dtype]
    _held: dict[int, Any]  # see `_holder`
    address: int

    def __init__(self, **fields: Any) -> None:
        kind = _record_type(type(self).__name__, tuple((name, _type_of(value)) for name, value in fields.items()))
        words = np.zeros(kind.words, np.int64)
        vars(self).update(_numba_type_=kind, _words=words, _scalars={}, _growable={}, _held={})
        vars(self)["address"] = words.ctypes.data
        for name, value in fields.items():
            offset = kind.offsets[name]
            if isinstance(value, Growable):
                self._growable[name] = np.dtype(value.dtype)
                words[offset + _ITEM_SIZE] = words[offset + _SHAPE + 1] = self._growable[name].itemsize
                continue
            if type(value) in _SCALARS:
                self._scalars[name] = words[offset : offset + 1].view(_SCALARS[type(value)][1])
            elif isinstance(value, np.ndarray):
                words[offset + _PARENT] = offset
            setattr(self, name, value)

    def __getattr__(self, name: str) -> Any:
        if name in self._scalars:
            cell = self._scalars[name]
            return cell[0] if cell.dtype in (np.uint64, np.float32) else cell.item(0)
        offset = self._numba_type_.offsets.get(name)
        if offset is None:
            raise AttributeError(name)
        if name in self._growable:
            length, size, data = self._words[offset + _LENGTH : offset + _SHAPE].tolist()
            memory = (ctypes.c_char * (length * size)).from_address(data) if length else bytearray()
            return np.frombuffer(memory, self._growable[name])
        return self._held[self._holder(name)]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._scalars:
            self._scalars[name][0] = value
            return
        kind = self._numba_type_
        if name in self._growable or _type_of(value) != kind.fields[name]:
            raise TypeError(f"field '{name}' cannot take this value")
        offset = kind.offsets[name]
        if isinstance(value, Record):
            self._words[offset] = value.address
        elif value.flags.c_contiguous:
            layout = [value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides]
            self._words[offset + _LENGTH : offset + _LENGTH + len(layout)] = layout
        else:
            raise TypeError(f"field '{name}' needs a C-ordered array")
        self._held[self._holder(name)] = value

    def _holder(self, name: str) -> int:
        """The key of a field's object. An array keeps it in a spare word, so that it travels in a `swap`."""
        offset = self._numba_type_.offsets[name]
        return self._words.item(offset + _PARENT) if isinstance(self._numba_type_.fields[name], types.Array) else offset

    @property
    def nbytes(self) -> int:
        """The bytes of all arrays, those of inner records included."""
        values = (getattr(self, name) for name in self._numba_type_.fields if name not in self._scalars)
        return sum(value.nbytes for value in values)

    def __del__(self, free: Any = _free, data: int = _DATA) -> None:  # globals may be gone at exit
        for name in vars(self).get("_growable", ()):
            free(int(self._words[self._numba_type_.offsets[name] + data]))


def resize(record: Record, name: str, length: int) -> None:
    """Give the growable array `name` a new length. Items are kept, and new ones are zero."""
    offset, old_length = record._numba_type_.offsets[name], len(getattr(record, name))
    words = record._words
    data = _realloc(int(words[offset + _DATA]), max(1, int(length) * int(words[offset + _ITEM_SIZE])))
    if not data:
        raise MemoryError("out of memory")
    words[offset + _DATA] = data
    words[offset + _LENGTH] = words[offset + _SHAPE] = length
    getattr(record, name)[old_length:] = 0


def swap(record: Record, first: str, second: str) -> None:
    """Exchange two arrays of one type, as a double buffer does. Both are growable, or neither is."""
    kind = record._numba_type_
    size = _SHAPE + 2 * kind.fields[first].ndim
    one, other = (record._words[kind.offsets[name] :][:size] for name in (first, second))
    one[:], other[:] = other.copy(), one.copy()


@register_model(RecordType)
class _RecordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: RecordType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@unbox(RecordType)
def _unbox(kind: RecordType, record: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(record, "address")
    pointer = context.builder.bitcast(context.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    context.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _RecordFields(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, kind: RecordType, name: str) -> Any:
        return kind.fields.get(name)


def field_pointer(context: Any, builder: Any, kind: RecordType, record: Any, name: str) -> Any:
    word = builder.gep(record, [_WORD(kind.offsets[name])])
    return builder.bitcast(word, context.get_data_type(kind.fields[name]).as_pointer())


@lower_getattr_generic(RecordType)
def load_field(context: Any, builder: Any, kind: RecordType, record: Any, name: str) -> Any:
    field = kind.fields[name]
    value = context.unpack_value(builder, field, field_pointer(context, builder, kind, record, name))
    if not isinstance(field, types.Array):
        return value
    # Constants in place of loads let LLVM drop the reference counting and the multiplications.
    array = context.make_array(field)(context, builder, value)
    array.meminfo, array.parent = array.meminfo.type(None), array.parent.type(None)
    array.itemsize = _WORD(context.get_abi_sizeof(context.get_data_type(field.dtype)))
    return array._getvalue()


@lower_setattr_generic(RecordType)
def _store_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    kind, given = signature.args
    field = kind.fields[name]
    if isinstance(field, types.Array | RecordType):
        raise TypeError(f"compiled code can assign only scalars, not '{name}'")
    value = context.cast(builder, arguments[1], given, field)
    context.pack_value(builder, field, value, field_pointer(context, builder, kind, arguments[0], name))


def emit_resize(context: Any, builder: Any, kind: RecordType, record: Any, name: str, length: Any) -> None:
    def word(index: int) -> Any:
        return builder.gep(record, [_WORD(kind.offsets[name] + index)])

    item_size = builder.load(word(_ITEM_SIZE))
    old_bytes, new_bytes = builder.mul(builder.load(word(_LENGTH)), item_size), builder.mul(length, item_size)
    realloc = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_BYTES, [_BYTES, _WORD]), "realloc")
    # One byte more, since a request for none may give null.
    data = builder.call(
        realloc, [builder.inttoptr(builder.load(word(_DATA)), _BYTES), builder.or_(new_bytes, _WORD(1))]
    )
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, data)):
        context.call_conv.return_user_exc(builder, MemoryError, ("out of memory",))
    with builder.if_then(builder.icmp_signed(">", new_bytes, old_bytes)):
        cgutils.memset(builder, builder.gep(data, [old_bytes]), builder.sub(new_bytes, old_bytes), 0)
    builder.store(builder.ptrtoint(data, _WORD), word(_DATA))
    builder.store(length, word(_LENGTH))
    builder.store(length, word(_SHAPE))


@intrinsic(prefer_literal=True)
def _resize(typing_context: Any, record: Any, name: Any, length: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emit_resize(context, builder, record, arguments[0], name.literal_value, arguments[2])
        return context.get_dummy_value()

    return types.none(record, name, types.int64), emit


@intrinsic(prefer_literal=True)
def _swap(typing_context: Any, record: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one, other = (field_pointer(context, builder, record, arguments[0], n.literal_value) for n in (first, second))
        one_value, other_value = builder.load(one), builder.load(other)
        builder.store(other_value, one)
        builder.store(one_value, other)
        return context.get_dummy_value()

    return types.none(record, first, second), emit


@overload(resize, prefer_literal=True, strict=False, jit_options=INLINED)
def _compiled_resize(record: Any, name: Any, length: Any) -> Any:
    if isinstance(name, types.StringLiteral):
        return lambda record, name, length: _resize(record, name, length)
    return None


@overload(swap, prefer_literal=True, strict=False, jit_options=INLINED)
def _compiled_swap(record: Any, first: Any, second: Any) -> Any:
    if isinstance(first, types.StringLiteral) and isinstance(second, types.StringLiteral):
        return lambda record, first, second: _swap(record, first, second)
    return None
