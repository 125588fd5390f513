"""Copies a compiled state into an `Image`, and back."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from henad.compiler.constant_pool import ConstantPool
from henad.compiler.execution import CompiledState
from henad.compiler.exports import Failed, compiled
from henad.compiler.image import Image
from henad.compiler.library.primitives import address_of, c_function, peek, poke
from henad.compiler.marks import exported
from henad.compiler.routines import load_runtime
from henad.compiler.runtime import layout as at
from henad.compiler.runtime.heap import references, size_of
from henad.compiler.structs import Ints, Struct

UNCHECKED = True
_IDENTITY, _SIZE, _SHAPE, _ITEMS = range(4)  # the words of an object in an image


def image_of(state: CompiledState, constants: ConstantPool) -> Image:
    """Between two calls of its routines.

    Raises:
        NotAConstant: If it refers to memory that is neither its heap's nor a constant.
    """
    job = _job(state)
    compiled(_measure)(job)
    job.image, job.constants = np.empty(job.image_words, np.int64), np.empty(job.constant_count, np.int64)
    compiled(_save)(job)
    return Image(job.image, constants.places_of(job.constants), job.object_count)


def restore(state: CompiledState, constants: ConstantPool, image: Image) -> None:
    """Nothing in the image is checked, so it has to be one that this very code made."""
    job = _job(state)
    job.image, job.constants = image.words, constants.addresses_of(image.constants)
    job.objects = np.empty(image.objects, np.int64)
    try:
        compiled(_restore)(job)
    except Failed:
        raise MemoryError("the run needs more memory than it may have") from None


class _Job(Struct):
    state: int
    state_words: int
    # The runtime's functions.
    enter: int
    collect: int
    allocate: int
    resize_columns: int
    image: Ints
    constants: Ints  # addresses
    objects: Ints  # addresses
    image_words: int
    constant_count: int
    object_count: int


def _job(state: CompiledState) -> _Job:
    return _Job(state=state.address, state_words=state.layout.words, **_runtime_functions())


@functools.cache
def _runtime_functions() -> dict[str, int]:
    return {
        name: load_runtime().address(f"henad.{name}") for name in ("enter", "collect", "allocate", "resize_columns")
    }


def _start_of(words: Any) -> int:
    return address_of(words.items)


def _words_in(size: int) -> int:
    return (size + 7) >> 3


def _shape_of(address: int) -> int:
    return peek(address, at.SHAPE) * (peek(address, at.SHAPE) != at.KEPT_BY_PYTHON)


def _references_in(address: int) -> Iterator[int]:
    if _shape_of(address):
        yield from references(size_of(address), _shape_of(address))


def _first_scalar(job: _Job) -> int:
    return at.COLUMNS + peek(job.state, at.COLUMN_COUNT)


def _columns(job: _Job) -> Iterator[int]:
    for word in range(at.COLUMNS, _first_scalar(job)):
        yield peek(job.state, word)


def _objects(job: _Job) -> Iterator[int]:
    contexts, number = peek(job.state, at.CONTEXTS), 0
    while context := peek(contexts, number):
        for place in range(peek(context, at.OBJECT_COUNT)):
            yield peek(peek(context, at.OBJECTS), place)
        number += 1


def _collect(job: _Job) -> int:
    """Returns the sequential context."""
    context: int = c_function("", int, job.enter, job.state, 0, -1)
    c_function("", None, job.collect, job.state, context, 0)
    return context


def _copy(target: int, source: int, size: int) -> None:
    c_function("memcpy", int, target, source, size)


@exported
def _measure(job: _Job) -> None:
    _collect(job)
    job.image_words = job.state_words - _first_scalar(job)
    for column in _columns(job):
        _measure_items(job, column, 1)
    for address in _objects(job):
        _measure_items(job, address, _ITEMS)
        job.object_count += 1


def _measure_items(job: _Job, address: int, header_words: int) -> None:
    job.image_words += header_words + _words_in(size_of(address))
    for word in _references_in(address):
        if peek(address, word) and not peek(peek(address, word), at.STAMP):
            job.constant_count += 1


@exported
def _save(job: _Job) -> None:
    """Each object's stamp is minus its number meanwhile. Between calls, any old stamp is as good as another."""
    for number, address in enumerate(_objects(job), 1):
        poke(address, at.STAMP, -number)
    job.constant_count, target = 0, _start_of(job.image)
    scalar_bytes = 8 * (job.state_words - _first_scalar(job))
    _copy(target, job.state + 8 * _first_scalar(job), scalar_bytes)
    target += scalar_bytes
    for column in _columns(job):
        poke(target, 0, size_of(column))
        target = _save_items(job, column, target + 8)
    for address in _objects(job):
        poke(target, _IDENTITY, peek(address, at.NEXT) or address)
        poke(target, _SIZE, peek(address, at.SIZE))
        poke(target, _SHAPE, _shape_of(address))
        target = _save_items(job, address, target + 8 * _ITEMS)
    for address in _objects(job):
        poke(address, at.STAMP, 1)


def _save_items(job: _Job, address: int, target: int) -> int:
    """Returns where they end."""
    words = _words_in(size_of(address))
    if words:
        poke(target, words - 1, 0)  # so that no stray bytes get into a file
    _copy(target, address, size_of(address))
    for word in _references_in(address):
        if referent := peek(address, word):
            if peek(referent, at.STAMP):
                poke(target, word, -peek(referent, at.STAMP))
            else:
                job.constants[job.constant_count] = referent
                job.constant_count += 1
                poke(target, word, -job.constant_count)
    return target + 8 * words


@exported
def _restore(job: _Job) -> None:
    _forget_references(job)
    context, source = _collect(job), _start_of(job.image)
    scalar_bytes = 8 * (job.state_words - _first_scalar(job))
    _copy(job.state + 8 * _first_scalar(job), source, scalar_bytes)
    source += scalar_bytes
    for number in range(peek(job.state, at.COLUMN_COUNT)):
        size, item_bytes = peek(source, 0), peek(peek(job.state, at.COLUMNS + number), at.NEXT)
        if item_bytes and not c_function(
            "", int, job.resize_columns, job.state, 0, number, number + 1, size // item_bytes
        ):
            _give_up(job)
        _copy(peek(job.state, at.COLUMNS + number), source + 8, size)
        source += 8 + 8 * _words_in(size)
    for number in range(len(job.objects)):
        size = peek(source, _SIZE) & at.SIZE_BITS
        address = job.objects[number] = c_function(
            "", int, job.allocate, job.state, context, size, peek(source, _SHAPE)
        )
        if not address:
            _give_up(job)
        poke(address, at.NEXT, peek(source, _IDENTITY))
        poke(address, at.SIZE, peek(source, _SIZE))
        _copy(address, source + 8 * _ITEMS, size)
        source += 8 * (_ITEMS + _words_in(size))
    for column in _columns(job):
        _link(job, column)
    for address in job.objects:
        _link(job, address)


def _link(job: _Job, address: int) -> None:
    for word in _references_in(address):
        if number := peek(address, word):
            poke(address, word, job.objects[number - 1] if number > 0 else job.constants[-number - 1])


def _forget_references(job: _Job) -> None:
    for column in _columns(job):
        if _shape_of(column):
            c_function("memset", int, column, 0, size_of(column))


def _give_up(job: _Job) -> None:
    """The collector must not find numbers in place of references."""
    _forget_references(job)
    raise Failed
