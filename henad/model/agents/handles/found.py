"""The list that a query adds its rows to. In compiled code it is on the stack until it outgrows it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from henad.model.agents.handles.code import WORD, Code, Value
from henad.model.rules.objects import Emit, ObjectType, primitive

_ROW = ir.IntType(32)
_ROW_BYTES = 4
_ON_STACK = 256
MEMBERS = [
    ("data", types.CPointer(types.int32)),
    ("count", types.int64),
    ("capacity", types.int64),
    ("heap", types.MemInfoPointer(types.voidptr)),
]


class Found(list[int]):
    _room = 0

    def reserve(self, calls: int) -> None:
        """Make room for this many more calls of `add`. Compiled code trusts that, so Python checks it."""
        self._room = max(self._room, len(self) + calls)

    def add(self, row: int, wanted: bool) -> None:
        """Compiled, this has no branch on `wanted`, which is often a toss-up."""
        assert len(self) < self._room
        if wanted:
            self.append(row)


class _FoundType(ObjectType):
    def method(self, name: str) -> Any:
        return vars(Found).get(name)


class _RowsType(types.Type):
    pass


FOUND, _ROWS = _FoundType("found"), _RowsType("rows")


@register_model(_RowsType)
class _RowsModel(models.StructModel):
    def __init__(self, manager: Any, kind: _RowsType) -> None:
        super().__init__(manager, kind, MEMBERS)


@register_model(_FoundType)
class _FoundModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _FoundType) -> None:
        super().__init__(manager, kind, manager[_ROWS].get_value_type().as_pointer())


def row_at(code: Code, data: Any, index: Any) -> Any:
    return code.builder.zext(code.tagged(code.builder.load(code.builder.gep(data, [index])), "found"), WORD)


class Rows:
    """The compiled form of a `Found`."""

    def __init__(self, code: Code, pointer: Any = None) -> None:
        self.code, self.struct = code, code.context.make_helper(code.builder, _ROWS, ref=pointer)

    @classmethod
    def empty(cls, code: Code) -> "Rows":
        rows = cls(code)
        with code.builder.goto_entry_block():
            stack = code.builder.alloca(_ROW, _ON_STACK)
        rows.struct.data, rows.struct.count, rows.struct.capacity = stack, WORD(0), WORD(_ON_STACK)
        rows.struct.heap = cgutils.voidptr_t(None)
        return rows

    @property
    def value(self) -> Value:
        return Value(FOUND, self.struct._getpointer())

    def members(self) -> list[Any]:
        return [getattr(self.struct, name) for name, _ in MEMBERS]

    def release(self) -> None:
        builder = self.code.builder
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, self.struct.heap)):
            self.code.context.nrt.decref(builder, dict(MEMBERS)["heap"], self.struct.heap)

    def add(self, row: Any, wanted: Any) -> None:
        builder, struct = self.code.builder, self.struct
        count = struct.count
        self.code.tagged(builder.store(builder.trunc(row, _ROW), builder.gep(struct.data, [count])), "found")
        struct.count = builder.add(count, builder.zext(wanted, WORD))

    def reserve(self, calls: Any) -> None:
        builder, struct, runtime = self.code.builder, self.struct, self.code.context.nrt
        needed = builder.add(struct.count, calls)
        with cgutils.if_unlikely(builder, builder.icmp_signed(">", needed, struct.capacity)):
            capacity = builder.add(needed, builder.mul(struct.count, WORD(3)))
            heap = runtime.meminfo_alloc(builder, builder.mul(capacity, WORD(_ROW_BYTES)))
            data = builder.bitcast(runtime.meminfo_data(builder, heap), _ROW.as_pointer())
            cgutils.raw_memcpy(builder, data, struct.data, struct.count, _ROW_BYTES)
            self.release()
            struct.data, struct.capacity, struct.heap = data, capacity, heap


@primitive(Found.reserve)
def _reserve(found: Any, calls: Any) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        code = Code(context, builder)
        Rows(code, values[0]).reserve(code.cast(Value(calls, values[1]), types.int64))
        return code.nothing().llvm

    return types.none, emit


@primitive(Found.add)
def _add(found: Any, row: Any, wanted: Any) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        code = Code(context, builder)
        is_wanted = code.cast(Value(wanted, values[2]), types.boolean)
        Rows(code, values[0]).add(code.cast(Value(row, values[1]), types.int64), is_wanted)
        return code.nothing().llvm

    return types.none, emit
