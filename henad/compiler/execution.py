"""The memory that compiled routines work on, and Python's side of a call: its errors, callbacks and interruptions."""

import ctypes
import functools
import resource
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from henad.compiler import lending, marshal, signals
from henad.compiler.library.primitives import call_in_mode
from henad.compiler.routines import Routine, load_runtime
from henad.compiler.runtime import layout as at
from henad.compiler.state import Column, StateLayout, python_items
from henad.compiler.types import storage
from henad.errors import Interrupted
from henad.limits import usable_memory

_WORD = ctypes.c_int64
_c = ctypes.CDLL(None)
_calloc, _free = ctypes.CFUNCTYPE(_WORD, _WORD, _WORD)(("calloc", _c)), ctypes.CFUNCTYPE(None, _WORD)(("free", _c))
_CACHE_LINE_WORDS = 16
_STACK_MARGIN, _LARGEST_STACK = 2**20, 8 * 2**20


@functools.cache
def _runtime(name: str, arguments: int) -> Any:
    return ctypes.CFUNCTYPE(_WORD, *[_WORD] * (2 + arguments))(load_runtime().address(f"henad.{name}"))


def _words(address: int, count: int) -> Any:
    return (_WORD * count).from_address(address)


def _stack_bytes() -> int:
    """A thread's stack is as large as the main one, or 2 MiB if that has no limit."""
    limit = resource.getrlimit(resource.RLIMIT_STACK)[0]
    return max(
        _STACK_MARGIN // 4,
        (2 * 2**20 if limit == resource.RLIM_INFINITY else min(limit, _LARGEST_STACK)) - _STACK_MARGIN,
    )


class CompiledState:
    """A run's columns and heap. Make it once the program's types are inferred.

    Args:
        live_object: Gives Python's object for a row of a table. It also gives this state's own object in place
            of a static object whose class has `_is_template_`.
    """

    def __init__(self, layout: StateLayout, live_object: Callable[[Any, int], Any]) -> None:
        self.layout, self.live_object = layout, live_object
        words: Any = np.zeros(layout.words, np.int64)
        self._words: np.ndarray = words
        self._views_in_state: dict[Column, np.ndarray] = {}
        self.address: int = words.ctypes.data
        self._contexts = np.zeros(at.MOST_THREADS + 2, np.int64)
        self.admit_threads(1)
        words[at.CONTEXTS], words[at.COLUMN_COUNT] = self._contexts.ctypes.data, len(layout.growing)
        words[at.MEMORY_LIMIT], words[at.STACK_BYTES] = usable_memory() // 2, _stack_bytes()
        self._raised: dict[int, BaseException] = {}
        self._callback = ctypes.CFUNCTYPE(*[_WORD] * 4)(functools.partial(_call_interpreter, weakref.proxy(self)))
        words[at.INTERPRETER] = ctypes.cast(self._callback, ctypes.c_void_p).value
        words[at.COPY_ROWS] = load_runtime().address("henad.copy_rows")
        words[at.SIGNAL_HANDLER] = signals.HANDLER
        words[at.MAIN_THREAD] = threading.main_thread().ident
        for column in layout.growing:
            stored, rows = storage(column.slot.read().layout), int(column.is_scalar)
            stride = column.stride(stored.size)
            words[column.word] = _calloc(at.HEADER_BYTES + rows * stride + at.PADDING_BYTES, 1) + at.HEADER_BYTES
            _words(int(words[column.word]) - at.HEADER_BYTES, 3)[:] = stride, rows * stride, stored.shape
        weakref.finalize(self, _release, words, self._contexts, _runtime("free_objects", 0)).atexit = False

    def admit_threads(self, threads: int, fork: int = 0, team: int = 0) -> None:
        """Let this many threads make parallel calls. `runtime/layout.py` describes the other two."""
        for number in np.flatnonzero(self._contexts[: threads + 1] == 0).tolist():
            self._contexts[number] = _calloc(at.CONTEXT_WORDS + _CACHE_LINE_WORDS, 8)
        self._words[at.FORK], self._words[at.TEAM] = fork, team

    def array(self, column: Column) -> np.ndarray:
        """A view of a column of numbers, until it is resized."""
        if (view := self._views_in_state.get(column)) is not None:
            return view
        if column.is_in_state:
            view = self._views_in_state[column] = self._words[column.word :].view(column.dtype)[: max(1, column.length)]
            return view
        address = int(self._words[column.word])
        size = _WORD.from_address(address + 8 * at.SIZE).value
        items = np.frombuffer(marshal.bytes_at(address, size) if size else bytearray(), column.dtype)
        return items[:: column.stride(items.itemsize) // items.itemsize]

    def items(self, column: Column) -> Any:
        if column.dtype is None:
            item, address = column.slot.read(), int(self._words[column.word])
            stride = column.stride(storage(item.layout).size)
            return lending.FieldItems(marshal.Reader(self.live_object), item, address, stride)
        return python_items(self.array(column))

    def resize(self, table: str, rows: int) -> None:
        if not _runtime("resize_columns", 3)(self.address, 0, *self.layout.span(table), rows):
            raise MemoryError("out of memory")

    def rows(self, column: Column) -> int:
        stride, size = _words(int(self._words[column.word]) + 8 * at.NEXT, 2)
        return int(size // stride if stride else 0)

    def load(self, column: Column, address: int, rows: int) -> None:
        """Make a column a copy of the items at `address`."""
        number = column.word - at.COLUMNS
        if not _runtime("resize_columns", 3)(self.address, 0, number, number + 1, rows):
            raise MemoryError("out of memory")
        start = int(self._words[column.word])
        ctypes.memmove(start, address, _WORD.from_address(start + 8 * at.SIZE).value)

    def heap_bytes(self) -> int:
        """Any thread can ask."""
        return self.object_bytes() + int(self._words[at.COLUMN_BYTES])

    def object_bytes(self) -> int:
        contexts = self._contexts[self._contexts != 0].tolist()
        return sum(_words(context, at.CONTEXT_WORDS)[at.BYTES_HELD] for context in contexts)

    def limit_memory(self, size: int) -> None:
        self._words[at.MEMORY_LIMIT] = size

    def interrupt(self, request: int) -> None:
        """Any thread can set `STOP` or `HANDLE_SIGNALS`, or 0 to take that back."""
        self._words[at.INTERRUPT] = request

    def call(self, routine: Routine, *arguments: int) -> int:
        result: int = routine.call(self.address, *arguments)
        if result == at.FAILED and (error := self.take_error()):
            raise error
        return result

    def take_error(self) -> BaseException | None:
        """Why a routine has failed, once no thread is inside one."""
        errors = []
        for context in self._contexts[self._contexts != 0].tolist():
            words = _words(context, at.CONTEXT_WORDS)
            if words[at.STATUS]:
                errors.append(self.error(words[at.STATUS], words[at.ROUTINE], words[at.ERROR]))
            words[at.STATUS] = 0
        # When one thread fails, the others are stopped, and the call that they were doing jobs for knows least.
        return min(reversed(errors), key=lambda error: isinstance(error, Interrupted), default=None)

    def error(self, status: int, routine_table: int, box: int) -> BaseException:
        table, number = Routine.by_table[routine_table].table, status % (1 << at.ERROR_BITS)
        if number == at.INTERRUPTED:
            error = signals.take_raised() or Interrupted()
        elif number == at.RAISED_IN_PYTHON:
            error = self._raised[box]
        elif number == at.TOO_DEEP:
            error = RecursionError("maximum recursion depth exceeded")
        elif number == at.OUT_OF_MEMORY:
            error = MemoryError("the run needs more memory than it may have")
        else:
            site: Any = table.site_of(status)
            try:
                arguments = marshal.Reader(self.live_object).value(site.box, [box]) if site.box else site.arguments
            except TypeError:  # such as a generator, which only compiled code can hold
                arguments = ()
            error = arguments if isinstance(arguments, BaseException) else site.error(*arguments)
        vars(error)["compiled_at"] = table.place_of(status)
        return error


def _release(words: np.ndarray, contexts: np.ndarray, free_objects: Any) -> None:
    for context in contexts[contexts != 0].tolist():
        free_objects(words.ctypes.data, context)
        _free(context)
    for address in words[at.COLUMNS : at.COLUMNS + words[at.COLUMN_COUNT]].tolist():
        _free(address - at.HEADER_BYTES)


def _call_interpreter(state: CompiledState, context: int, handle: int, values: int) -> int:
    try:
        call: marshal.InterpreterCall = ctypes.cast(handle, ctypes.py_object).value
        with lending.views_returned(call.function):
            _make_call(state, context, call, values)
    except BaseException as error:
        # An empty object stands for it, so its place here is taken again once nothing can raise it any more.
        box = _words(context, at.CONTEXT_WORDS)[at.ERROR] = _runtime("allocate", 2)(state.address, context, 0, 0)
        state._raised[box] = error
        return 1
    return 0


def _make_call(state: CompiledState, context: int, call: marshal.InterpreterCall, values: int) -> None:
    def allocate(size: int, shape: int) -> int:
        if address := _runtime("allocate", 2)(state.address, context, size, shape):
            return int(address)
        raise MemoryError("the run needs more memory than it may have")

    marshal.latest.caught = state.error
    reader = marshal.Reader(state.live_object, _words(context, at.CONTEXT_WORDS)[at.WRITABLE_FROM])
    given = reader.read(call.arguments, values)
    arguments = [
        item for value, is_spread in zip(given, call.spread, strict=False) for item in (value if is_spread else [value])
    ]
    keywords = dict(zip(call.keywords, given[len(call.spread) :], strict=True))
    with lending.copies_unchanged(call.function, given):
        result = call_in_mode(call.mode, functools.partial(call.function, *arguments, **keywords))
    marshal.Writer(allocate, reader.buffers.values()).write(call.result, values, result)
