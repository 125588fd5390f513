"""The copy of the fields that a parallel pass reads from others, while each agent or cell changes its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from henad.kernels.agents.handles import dispatch
from henad.kernels.agents.handles.classes import HandleType
from henad.kernels.agents.handles.code import WORD, Code, Value
from henad.kernels.agents.handles.columns import SCALARS, Column, Layout
from henad.kernels.agents.handles.primitives import Primitive


@dataclass(frozen=True, eq=False)
class Snapshot(Column):
    """The copy of `source`."""

    source: Column

    @staticmethod
    def of(source: Column) -> Column:
        layout, name, table = source.layout, f"{source.name} before", source.table
        same = (layout, name, source.dtype, table, source)
        if source.dtype != np.int64 or table != "agents":
            return layout.add(Snapshot(*same))
        small, is_small = layout.column(f"{name} small", np.int8, table), layout.column(f"{name} fits", bool, SCALARS)
        return layout.add(_WholeSnapshot(*same, small, is_small))

    def take(self, code: Code, world: Any, length: Any) -> None:
        ends = (column.pointer(code, world, WORD(0)) for column in (self, self.source))
        cgutils.raw_memcpy(code.builder, *ends, length, self.dtype.itemsize)


@dataclass(frozen=True, eq=False)
class _WholeSnapshot(Snapshot):
    """Others' fields are read at random, and an `int` is often a state. As bytes, eight times as many stay in cache."""

    small: Column
    is_small: Column

    def take(self, code: Code, world: Any, length: Any) -> None:
        builder = code.builder
        lost = cgutils.alloca_once_value(builder, WORD(0))
        with cgutils.for_range(builder, length) as loop:
            whole = self.source.load(code, world, loop.index)
            self.small.store(code, world, loop.index, whole)
            kept = self.small.load(code, world, loop.index)
            builder.store(builder.or_(builder.load(lost), builder.xor(whole.llvm, kept.llvm)), lost)
        fits = cgutils.is_null(builder, builder.load(lost))
        self.is_small.store(code, world, WORD(0), Value(types.boolean, fits))
        with builder.if_then(builder.not_(fits)):
            super().take(code, world, length)

    def load(self, code: Code, world: Any, row: Any) -> Value:
        builder = code.builder
        item = cgutils.alloca_once(builder, WORD)
        with builder.if_else(self.is_small.load(code, world, WORD(0)).llvm) as (small, wide):
            with small:
                builder.store(self.small.load(code, world, row).llvm, item)
            with wide:
                builder.store(super().load(code, world, row).llvm, item)
        return Value(types.int64, builder.load(item))


@dataclass(frozen=True)
class TakeSnapshots(Primitive):
    """`(length)`: copies the first rows of `table`. Compiled code copies only the columns that `owner.method` needs."""

    layout: Layout
    table: str
    owner: HandleType
    method: str

    def _snapshots(self) -> list[Snapshot]:
        return [column for column in self.layout.table(self.table) if isinstance(column, Snapshot)]

    def run(self, handle: Any, length: int) -> Any:
        for each in self._snapshots():
            handle._memory[each.name][:length] = handle._memory[each.source.name][:length]

    def emit(self, code: Code, this: Value, length: Value) -> Any:
        dispatch.call_type(self.owner, self.method, ())  # compiles it, which notes what it reads
        for each in self._snapshots():
            if each in self.layout.read:
                each.take(code, code.world(this), length.llvm)
