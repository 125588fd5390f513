"""Where everything lies in a run's block of memory."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from henad.compiler.gpu import words
from henad.compiler.gpu.shader import Shader
from henad.compiler.runtime import layout as at
from henad.compiler.state import Column, StateLayout
from henad.compiler.types import storage


@dataclass(frozen=True)
class Capacity:
    """What a run has room for. `rows` is by table, and `recursion` is the bytes of stack for that.

    `avoids` has the faults of `words.py` that its shader has to go round.
    """

    rows: Mapping[str, int]
    heap: int
    recursion: int = 2048
    avoids: frozenset[int] = frozenset()

    def with_room_for(self, other: "Capacity") -> "Capacity":
        rows = {table: max(self.rows.get(table, 0), other.rows.get(table, 0)) for table in (*self.rows, *other.rows)}
        return Capacity(
            rows, max(self.heap, other.heap), max(self.recursion, other.recursion), self.avoids | other.avoids
        )


def item_bytes(column: Column) -> int:
    return column.stride(storage(column.slot.read().layout).size)


class MemoryMap:
    """In order: the state, the columns, the table of contexts, the heap, and each thread's context and stack.

    Attributes:
        columns: The address of each that can grow, and `room` its bytes. One that is not `used` gets none.
    """

    def __init__(
        self, layout: StateLayout, used: Collection[Column], shader: Shader, capacity: Capacity, threads: int
    ) -> None:
        self.layout, self.capacity, self.threads = layout, capacity, threads
        self.strides = np.array([item_bytes(each) * (each in used) for each in layout.growing], np.int64)
        rows = [1 if each.is_scalar else capacity.rows.get(each.table, 0) for each in layout.growing]
        self.room = self.strides * np.array(rows, np.int64) + 7 & -8
        ends = words.STATE + 8 * layout.words + np.cumsum([0, *(self.room + at.HEADER_BYTES)])
        self.columns, self.context_table = ends[:-1] + at.HEADER_BYTES, int(ends[-1])
        self._contexts = threads if shader.threads_allocate else int(not shader.work)
        self.context = self.context_table + 8 * (self._contexts + 2)
        self.heap_start = self.context + words.CONTEXT_BYTES
        self.stack_limit = self.heap_start + (capacity.heap + 7 & -8)
        self.stack_top = self.stack_limit + shader.main.stack_bytes + capacity.recursion * shader.main.is_recursive
        work = shader.work
        self.thread_stack_bytes = work.stack_bytes + capacity.recursion * work.is_recursive if work else 0
        self.thread_bytes = self.thread_stack_bytes + words.CONTEXT_BYTES * bool(self._contexts)
        self.bytes = self.stack_top + threads * self.thread_bytes

    def contexts(self) -> np.ndarray:
        """The table of them."""
        return np.array([self.context, *(self.stack_top + self.thread_bytes * np.arange(self._contexts)), 0], np.int64)
