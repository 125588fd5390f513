"""Moves a state from the host into a run's block of memory, and back. Each reference changes on the way."""

import ctypes
import functools
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from henad.compiler.execution import CompiledState
from henad.compiler.gpu import words
from henad.compiler.gpu.memory import MemoryMap
from henad.compiler.gpu.runtime import block_bytes, block_header
from henad.compiler.gpu.shader import Shader
from henad.compiler.library.primitives import c_function, peek, poke
from henad.compiler.marks import by_value
from henad.compiler.program import Program
from henad.compiler.routines import Entry
from henad.compiler.runtime import heap
from henad.compiler.runtime import layout as at
from henad.compiler.state import StateLayout
from henad.compiler.structs import Ints, Struct

UNCHECKED = True
_NO_LIMIT = 2**62  # `calloc` has the real one
_local = threading.local()


class _Packing(Struct):
    """`image` is the address of the block on the host. The other addresses count from there, but for `state`."""

    state: int
    state_words: int
    image: int
    columns: Ints
    strides: Ints
    room: Ints
    roots: Ints  # the constants, whose addresses are replaced
    context: int
    top: int  # of the heap. It goes on counting beyond `heap_end`
    heap_end: int


@by_value
@dataclass
class _Copier:
    """`moved` has each object's new address, and `order` the old ones as they were found."""

    packing: _Packing
    moved: Any
    order: Any

    def take(self, size: int) -> int:
        packing = self.packing
        block, packing.top = packing.top + 8, packing.top + 8 + block_bytes(size)
        if packing.top <= packing.heap_end:
            poke(packing.image + block, -1, block_header(size, packing.context))
        return block

    def new_address(self, address: int) -> int:
        if address not in self.moved:
            size = heap.size_class(heap.size_of(address)) * at.SIZE_CLASS_BYTES
            self.moved[address] = self.take(at.HEADER_BYTES + size) + at.HEADER_BYTES
            self.order.append(address)
        return int(self.moved[address])

    def copy(self, source: int, target: int, size: int, shape: int, has_room: bool) -> None:
        if has_room:
            c_function("memcpy", int, target, source, size)
            poke(target, at.SIZE, size)
            poke(target, at.SHAPE, shape)
        for word in heap.references(size, shape) if shape else ():
            address = self.new_address(peek(source, word))
            if has_room:
                poke(target, word, address)


def _pack(packing: _Packing) -> int:
    """Returns the number of a column that lacks room, plus one."""
    copier, image, state = _Copier(packing, {0: 0}, [0]), packing.image, packing.image + words.STATE
    for root in range(len(packing.roots)):  # first, so that all runs have them in the same places
        packing.roots[root] = copier.new_address(packing.roots[root])
    first_scalar = 8 * (at.COLUMNS + len(packing.columns))
    c_function(
        "memcpy", int, state + first_scalar, packing.state + first_scalar, 8 * packing.state_words - first_scalar
    )
    for column in range(len(packing.columns)):
        source, target = peek(packing.state, at.COLUMNS + column), image + packing.columns[column]
        size = heap.size_of(source) * (packing.strides[column] != 0)
        if size > packing.room[column]:
            return column + 1
        copier.copy(source, target, size, peek(source, at.SHAPE), True)
        poke(target, at.NEXT, packing.strides[column])
        poke(target, at.STAMP, packing.room[column])
        poke(state, at.COLUMNS + column, packing.columns[column])
    _pack_objects(copier)
    return 0


def _pack_objects(copier: _Copier) -> None:
    packing, collected, held = copier.packing, [0][:0], 0
    for address in copier.order:  # which grows
        if address:
            target, shape = packing.image + copier.moved[address], peek(address, at.SHAPE)
            has_room, size = packing.top <= packing.heap_end, heap.size_of(address)
            copier.copy(address, target, size, shape * (shape != at.KEPT_BY_PYTHON), has_room)
            if has_room:
                poke(target, at.NEXT, peek(address, at.NEXT) or address)  # its hash may have come from that
                poke(target, at.STAMP, peek(address, at.STAMP) != 0)
            if peek(address, at.STAMP):
                collected.append(copier.moved[address])
                held += size + at.HEADER_BYTES
    table, context = copier.take(8 * len(collected)), packing.image + packing.context
    if packing.top <= packing.heap_end:
        for place, address in enumerate(collected):
            poke(packing.image + table, place, address)
        for word, value in ((at.OBJECT_COUNT, len(collected)), (at.OBJECT_ROOM, len(collected)), (at.OBJECTS, table)):
            poke(context, word, value)
        for word, value in ((at.BYTES_HELD, held), (at.BUDGET, held), (at.NEW_STAMP, 1)):
            poke(context, word, value)


def _rebase(packing: _Packing) -> int:
    """Makes each reference in the image an address on the host, where the objects are then constants."""
    seen, pending = {0}, [peek(packing.image + words.STATE, at.COLUMNS + each) for each in range(len(packing.columns))]
    while pending:
        holder = packing.image + pending.pop()
        poke(holder, at.STAMP, 0)
        for word in heap.references(heap.size_of(holder), peek(holder, at.SHAPE)) if peek(holder, at.SHAPE) else ():
            if address := peek(holder, word):
                poke(holder, word, packing.image + address)
            if address not in seen:
                seen.add(address)
                pending.append(address)
    return 0


@functools.cache
def _program() -> Program:
    return Program(StateLayout({}), lambda value: False)


def _call(function: Any, packing: _Packing) -> int:
    routine = _program().routine(Entry(function))
    if not hasattr(_local, "state"):
        _local.state = CompiledState(_program().layout, lambda template, row: None)
    return int(_local.state.call(routine, packing.address))


class Outgrown(Exception):
    """`table` needs `amount` rows. None stands for the heap, which needs that many bytes."""

    def __init__(self, table: str | None, amount: int) -> None:
        self.table, self.amount = table, amount


class Packer:
    """`constants` is the shader's block of them for a GPU, once a state has been packed."""

    def __init__(self, memory: MemoryMap, shader: Shader) -> None:
        self._memory, self._shader, self.constants = memory, shader, shader.constants.copy()
        self._roots, self._contexts = shader.constants[shader.references], memory.contexts()
        self._packing = _Packing(
            state_words=memory.layout.words,
            columns=memory.columns,
            strides=memory.strides,
            room=memory.room,
            context=memory.context,
            heap_end=memory.stack_limit,
        )

    def pack(self, state: CompiledState, image: np.ndarray) -> int:
        """`image` has zeros up to the end of the heap. Returns how many of its words matter."""
        memory, packing = self._memory, self._packing
        packing.state, packing.image, packing.top = state.address, image.ctypes.data, memory.heap_start
        packing.roots = self._roots.copy()
        if lacking := _call(_pack, packing):
            column = memory.layout.growing[lacking - 1]
            raise Outgrown(column.table, state.rows(column))
        if packing.top > memory.stack_limit:
            raise Outgrown(None, packing.top - memory.heap_start)
        self.constants[self._shader.references] = packing.roots
        image[memory.context_table // 8 : memory.context // 8] = self._contexts
        own = image[words.STATE // 8 :]
        own[at.COLUMN_COUNT], own[at.CONTEXTS], own[at.MEMORY_LIMIT] = len(memory.room), memory.context_table, _NO_LIMIT
        own[at.HEAP_START], own[at.HEAP_BYTES] = packing.top, memory.stack_limit - packing.top
        return packing.top // 8

    def unpack(self, image: np.ndarray, state: CompiledState) -> None:
        """Into a state that is only to be read, and only while `image` lasts."""
        layout, start = self._memory.layout, image.ctypes.data
        self._packing.image = start
        _call(_rebase, self._packing)
        own = image[words.STATE // 8 :]
        for column, stride in zip(layout.growing, self._memory.strides.tolist(), strict=True):
            if stride:
                size = int(image[own[column.word] // 8 + at.SIZE])
                state.load(column, start + int(own[column.word]), size // stride)
        copy_scalars(own, state, layout)


def copy_scalars(own: np.ndarray, state: CompiledState, layout: StateLayout) -> None:
    """From the words of a GPU's state."""
    first = at.COLUMNS + len(layout.growing)
    ctypes.memmove(state.address + 8 * first, own[first:].ctypes.data, 8 * (layout.words - first))
