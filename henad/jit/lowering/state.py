"""`henad.jit.state` in compiled code."""

import functools
import hashlib
from typing import Any

from numba import from_dtype, types
from numba.extending import lower_setattr_generic, models, overload, overload_attribute, register_model

from henad.jit import state
from henad.jit.helpers import OPTIONS
from henad.jit.lowering.operations import BYTE, INT, WORD, Emitter, constant, operation
from henad.jit.state import DATA, SHAPE, Items, RecordLayout

_INLINED = {**OPTIONS, "forceinline": True}


class RecordType(types.Type):
    def __init__(self, layout: RecordLayout) -> None:
        self.words = layout.words
        self.fields = {name: numba_type(kind) for name, kind in layout.fields}
        super().__init__(f"Record_{hashlib.sha256(repr(layout).encode()).hexdigest()[:16]}")
        for name in self.fields:
            _declare_field(name)

    def word(self, builder: Any, record: Any, name: str, index: int = 0) -> Any:
        """The address of one of a field's words."""
        return builder.gep(record, [WORD(self.words[name].start + index)])

    def scalar(self, context: Any, builder: Any, record: Any, name: str) -> Any:
        """The address of a field that is no array."""
        return builder.bitcast(self.word(builder, record, name), context.get_data_type(self.fields[name]).as_pointer())


def numba_type(kind: Items | RecordLayout) -> Any:
    if isinstance(kind, RecordLayout):
        return RecordType(kind)
    return types.Array(from_dtype(kind.dtype), kind.axes, "C") if kind.axes else from_dtype(kind.dtype)


@register_model(RecordType)
class _RecordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: RecordType) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


def _field(record: Any, name: str) -> Any: ...


def _reallocate(record: Any, name: str, length: int) -> Any:
    """Whether there was memory for it."""


@functools.cache
def _declare_field(name: str) -> None:
    @overload_attribute(RecordType, name, strict=False, jit_options=_INLINED)
    def read(record: Any) -> Any:
        return (lambda record: _field(record, name)) if name in record.fields else None


@operation(_field)
def _read_field(kind: Any, label: Any) -> Any:
    name = constant(label)
    field = kind.fields[name]

    def emit(out: Emitter, record: Any, _: Any) -> Any:
        if not isinstance(field, types.Array):
            return out.context.unpack_value(out.builder, field, kind.scalar(out.context, out.builder, record, name))
        data = out.builder.bitcast(kind.word(out.builder, record, name, DATA), BYTE.as_pointer().as_pointer())
        shape = [out.builder.load(kind.word(out.builder, record, name, SHAPE + axis)) for axis in range(field.ndim)]
        return out.array(out.builder.load(data), shape)

    return field, emit


@lower_setattr_generic(RecordType)
def _write_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    kind, given = signature.args
    field = kind.fields[name]
    if isinstance(field, types.Array | RecordType):
        raise TypeError(f"compiled code can assign only scalars, not '{name}'")
    value = context.cast(builder, arguments[1], given, field)
    context.pack_value(builder, field, value, kind.scalar(context, builder, arguments[0], name))


@operation(_reallocate)
def _reallocate_field(kind: Any, label: Any, _length: Any) -> Any:
    name = constant(label)

    def emit(out: Emitter, record: Any, _: Any, length: Any) -> Any:
        builder, size, length = out.builder, out.item_size(kind.fields[name]), out.word(length, 2)
        data_at, length_at = (kind.word(builder, record, name, index) for index in (DATA, SHAPE))
        old_bytes, new_bytes = builder.mul(builder.load(length_at), size), builder.mul(length, size)
        old = builder.inttoptr(builder.load(data_at), BYTE.as_pointer())
        # One byte more, since a request for none may give null.
        data = out.call_c("realloc", old.type, old, builder.or_(new_bytes, WORD(1)))
        succeeded = builder.icmp_unsigned("!=", data, data.type(None))
        with builder.if_then(succeeded, likely=True):
            with builder.if_then(builder.icmp_signed(">", new_bytes, old_bytes)):
                added = builder.gep(data, [old_bytes])
                out.call_c("memset", added.type, added, INT(0), builder.sub(new_bytes, old_bytes))
            builder.store(builder.ptrtoint(data, WORD), data_at)
            builder.store(length, length_at)
        return succeeded

    return types.boolean, emit


@overload(state.resize, prefer_literal=True, strict=False, jit_options=_INLINED)
def _resize(record: Any, name: Any, length: Any) -> Any:
    def resize(record: Any, name: Any, length: Any) -> None:
        if not _reallocate(record, name, length):
            raise MemoryError

    return resize if isinstance(name, types.StringLiteral) else None


@operation(state.swap)
def _swap(kind: Any, first: Any, second: Any) -> Any:
    names = constant(first), constant(second)
    if kind.fields[names[0]] != kind.fields[names[1]]:
        raise TypeError(f"the fields {names} differ in type")

    def emit(out: Emitter, record: Any, *_: Any) -> None:
        for index in range(SHAPE + kind.fields[names[0]].ndim):
            one, other = (kind.word(out.builder, record, name, index) for name in names)
            one_value, other_value = out.builder.load(one), out.builder.load(other)
            out.builder.store(other_value, one)
            out.builder.store(one_value, other)

    return types.none, emit


@operation(state.atomic_add)
def _atomic_add(_array: Any, _index: Any, _value: Any) -> Any:
    return types.none, lambda out, array, index, value: out.builder.atomic_rmw(
        "add", out.address(array, index, WORD), out.word(value, 2), "acq_rel"
    )
