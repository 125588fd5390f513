"""Translated routines, as LLVM's text and as machine code. Loading them needs no front end."""

import ctypes
import functools
import hashlib
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from henad.compiler import cache
from henad.compiler.backends import native
from henad.compiler.backends.side_table import CONSTANTS, ENTRY, SideTable
from henad.compiler.constant_pool import ConstantPool
from henad.compiler.marks import treatment_of
from henad.compiler.runtime import calls, columns, heap
from henad.errors import Place, placed_error


@dataclass(frozen=True)
class Entry:
    """A function of integers that gives an integer or None. Several threads can call one that `is_parallel` at once."""

    function: Any
    is_parallel: bool = False


class Loader(Protocol):
    constants: ConstantPool
    is_profiled: bool


class Routine:
    """An entry as machine code. `address` is that of a C function, which takes a state before the integers.

    Routines of one `identity` lay out their state and their constants alike.
    """

    by_table: "weakref.WeakValueDictionary[int, Routine]" = weakref.WeakValueDictionary()

    def __init__(self, text: str, table: SideTable, program: Loader, arguments: int, section: int = 0) -> None:
        load_runtime()
        self.code, self._constants = _loaded(text, program.is_profiled), program.constants
        self.address, self.table = self.code.address(ENTRY), table
        self.called: list[Routine] = []
        start = self.code.address(CONSTANTS)
        for constant, offset in table.constants.items():
            if isinstance(value := constant.value, Lowered):
                self.called.append(value.load(program))
                value = self.called[-1].address
            program.constants.write(constant.type, start + offset, value, section)
        self.identity = f"{hashlib.sha256(text.encode()).hexdigest()} {program.constants.section_bytes(section)}"
        self.by_table[start] = self
        self.call = ctypes.CFUNCTYPE(*[ctypes.c_int64] * (2 + arguments))(self.address)


def _loaded(text: str, is_profiled: bool) -> native.LoadedCode:
    if not is_profiled:
        return native.LoadedCode(native.object_code(text, lambda: text))
    from henad.compiler.backends.lines import LocatedCode

    return LocatedCode(text)


@dataclass(eq=False)
class Lowered:
    """A routine that is not loaded yet. As a constant of another, it stands for its address."""

    text: str
    table: SideTable
    arguments: int
    section: int = 0

    def load(self, program: Loader) -> Routine:
        return Routine(self.text, self.table, program, self.arguments, self.section)


class JobSize(NamedTuple):
    """Of a loop over a table that threads can share. With under `fewest` jobs, it is left to one."""

    table: str
    rows: int
    fewest: int


@dataclass(eq=False)
class Translation:
    """All that runs need of a program, by the names of its entries' functions.

    Attributes:
        mistakes: Why an entry that a run may never ask for cannot be compiled.
        on_threads: For the entries with loops that threads can share, the form that does, and each loop's jobs.
    """

    routines: dict[str, Lowered]
    mistakes: dict[str, list[tuple[Place, str]]]
    on_threads: dict[str, tuple[Lowered, list[JobSize]]]


def most_jobs(sizes: list[JobSize], rows: Mapping[str, int]) -> int:
    """With these rows in each table. 0 if no loop would be shared."""
    return max((jobs for each in sizes if (jobs := rows[each.table] // each.rows) >= each.fewest), default=0)


class TranslatedProgram:
    """Gives the routines that a `Program` would, each loaded when it is first needed."""

    is_profiled = is_spoilt = False

    def __init__(self, translation: Translation, uses_strategies: bool) -> None:
        self._translation, self.uses_strategies, self.constants = translation, uses_strategies, ConstantPool()
        self._routines: dict[Lowered, Routine] = {}

    def routine(self, entry: Entry) -> Routine:
        if mistakes := self._translation.mistakes.get(entry.function.__name__):
            raise placed_error(mistakes)
        return self._loaded(self._translation.routines[entry.function.__name__])

    def job_sizes(self, entry: Entry) -> list[JobSize]:
        return self._translation.on_threads.get(entry.function.__name__, (None, []))[1]

    def routine_on_threads(self, entry: Entry) -> Routine:
        self.routine(entry)  # whose section has their constants
        return self._loaded(self._translation.on_threads[entry.function.__name__][0])

    def _loaded(self, lowered: Lowered) -> Routine:
        if lowered not in self._routines:  # lanes ask after each run, and must not queue for the lock
            with cache.compiling_or_loading:
                if lowered not in self._routines:
                    self._routines[lowered] = lowered.load(self)
        return self._routines[lowered]


@functools.cache
def load_runtime() -> native.LoadedCode:
    """Threads that come together must get one copy, since any other is unloaded while they still call it."""
    with cache.compiling_or_loading:
        return _only_runtime()


@functools.cache
def _only_runtime() -> native.LoadedCode:
    members = (member for module in (heap, calls, columns) for member in vars(module).values())
    shared = {f"henad.{each.__name__}": each for each in members if treatment_of(each) == "shared"}

    def text() -> str:
        from henad.compiler.annotated import runtime_text

        return runtime_text(shared)

    code = native.LoadedCode(native.object_code(cache.source_digest(str(Path(__file__).parent)), text))
    for symbol in shared:
        code.publish(symbol)
    return code
