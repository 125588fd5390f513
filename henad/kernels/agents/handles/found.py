"""The list that a query adds its rows to. In compiled code it is on the stack until it outgrows it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from henad.kernels.agents.handles.code import WORD, Code, Value
from henad.kernels.rules.objects import Emit, ObjectType, primitive

_ROW = ir.IntType(32)
_ROW_BYTES = 4
_ON_STACK = 256
RUN = 8  # `take_run` copies this many rows at a time
_AHEAD = 128  # the next runs usually follow this one, with gaps that hide that from the processor
MEMBERS = [
    ("data", types.CPointer(types.int32)),
    ("count", types.int64),
    ("capacity", types.int64),
    ("borrows", types.boolean),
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

    def take_run(self, column: Any, start: int, count: int, shift: int) -> None:
        """Hold a column's int32 items, shifted right. Compiled code reads up to `RUN` more, to save a branch."""
        assert not self and start + count + RUN <= len(column)
        self.extend(item >> shift for item in column[start : start + count])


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
    """An unordered load costs nothing, and keeps LLVM from turning a short loop over neighbours into slow gathers."""
    row = code.builder.load_atomic(code.builder.gep(data, [index]), "unordered", _ROW_BYTES)
    return code.builder.zext(code.tagged(row, "found"), WORD)


class Rows:
    """The compiled form of a `Found`."""

    def __init__(self, code: Code, pointer: Any = None) -> None:
        self.code, self.struct = code, code.context.make_helper(code.builder, _ROWS, ref=pointer)

    @classmethod
    def empty(cls, code: Code, *, borrows: bool) -> "Rows":
        """It `borrows` a run where it lies, rather than copying it, if no column can change while it is used."""
        rows = cls(code)
        with code.builder.goto_entry_block():
            stack = code.builder.alloca(_ROW, _ON_STACK)
        rows.struct.data, rows.struct.count, rows.struct.capacity = stack, WORD(0), WORD(_ON_STACK)
        rows.struct.borrows, rows.struct.heap = cgutils.bool_t(borrows), cgutils.voidptr_t(None)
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

    def take_run(self, source: Any, count: Any, shift: Any) -> None:
        builder, struct = self.code.builder, self.struct
        ahead = builder.bitcast(builder.gep(source, [WORD(_AHEAD)]), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _ROW, _ROW, _ROW])
        prefetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(prefetch, [ahead, _ROW(0), _ROW(3), _ROW(1)])  # to read, to keep, and data
        with builder.if_else(builder.and_(struct.borrows, cgutils.is_null(builder, shift))) as (borrow, copy):
            with borrow:
                struct.data = source
            with copy:
                self._copy_run(source, count, shift)
        struct.count = count

    def _copy_run(self, source: Any, count: Any, shift: Any) -> None:
        builder, run = self.code.builder, ir.VectorType(_ROW, RUN)
        self.reserve(builder.add(count, WORD(RUN)))
        target, before = self.struct.data, builder.block
        shifts = builder.insert_element(run(None), builder.trunc(shift, _ROW), _ROW(0))
        shifts = builder.shuffle_vector(shifts, shifts, run(None))
        copy, done = builder.append_basic_block("copy"), builder.append_basic_block("done")
        builder.branch(copy)
        builder.position_at_end(copy)
        offset = builder.phi(WORD)
        origin, goal = (builder.bitcast(builder.gep(each, [offset]), run.as_pointer()) for each in (source, target))
        rows = builder.lshr(builder.load(origin, align=_ROW_BYTES), shifts)
        self.code.tagged(builder.store(rows, goal, align=_ROW_BYTES), "found")
        following = builder.add(offset, WORD(RUN))
        offset.add_incoming(WORD(0), before)
        offset.add_incoming(following, copy)
        builder.cbranch(builder.icmp_signed("<", following, count), copy, done).set_weights([1, 9])
        builder.position_at_end(done)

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


@primitive(Found.take_run)
def _take_run(found: Any, items: Any, *numbers: Any) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        code = Code(context, builder)
        start, count, shift = (code.cast(each, types.int64) for each in map(Value, numbers, values[2:]))
        source = items.column.pointer(code, code.world(Value(items, values[1])), start)
        Rows(code, values[0]).take_run(source, count, shift)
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
