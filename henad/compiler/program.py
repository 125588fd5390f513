"""The compiler's front door: Python functions in, routines out."""

import contextlib
import ctypes
import functools
import hashlib
import logging
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from henad.compiler import cache, ir
from henad.compiler.backends import llvm, native
from henad.compiler.backends.side_table import SideTable
from henad.compiler.constant_pool import ConstantPool
from henad.compiler.errors import Refusal, compile_error
from henad.compiler.frontend import functions
from henad.compiler.frontend.annotations import declared_type
from henad.compiler.frontend.inference import Inference, Specialisation
from henad.compiler.frontend.source import definition_of
from henad.compiler.frontend.translator import Translator
from henad.compiler.library.lists import List
from henad.compiler.marks import treatment_of
from henad.compiler.passes.checkpoints import place_checkpoints
from henad.compiler.printing import program_text
from henad.compiler.runtime import calls, columns, heap
from henad.compiler.state import Column, StateLayout
from henad.compiler.strategies import Decision
from henad.compiler.strategies.filters import filter_without_branches
from henad.compiler.strategies.loops.scans import make_scans
from henad.compiler.strategies.prefetching import prefetch_later_turns
from henad.compiler.strategies.stack import keep_on_stack
from henad.compiler.structs import Struct
from henad.compiler.types import FLOAT, INT, NEVER, NONE, Type, record_type
from henad.errors import ModelError
from henad.tuning import collector_paused, on_roomy_stack

if TYPE_CHECKING:
    from henad.compiler.strategies.loops.threads import LoopsOnThreads

ir_log = logging.getLogger("henad.ir")
_RECURSION_LIMIT = 30_000


@dataclass(frozen=True)
class Entry:
    """A function of integers that gives an integer or None. Several threads can call one that `is_parallel` at once."""

    function: Any
    is_parallel: bool = False


class Routine:
    """An entry as machine code. `address` is that of a C function, which takes a state before the integers.

    Routines of one `identity` lay out their state and their constants alike.
    """

    by_table: "weakref.WeakValueDictionary[int, Routine]" = weakref.WeakValueDictionary()

    def __init__(self, text: str, table: SideTable, program: "Program", arguments: int, section: int = 0) -> None:
        load_runtime()
        self.code, self._constants = _loaded(text, program.is_profiled), program.constants
        self.address, self.table = self.code.address(llvm.ENTRY), table
        start = self.code.address(llvm.CONSTANTS)
        for constant, offset in table.constants.items():
            program.constants.write(constant.type, start + offset, constant.value, section)
        self.identity = f"{hashlib.sha256(text.encode()).hexdigest()} {program.constants.section_bytes(section)}"
        self.by_table[start] = self
        self.call = ctypes.CFUNCTYPE(*[ctypes.c_int64] * (2 + arguments))(self.address)


def _loaded(text: str, is_profiled: bool) -> native.LoadedCode:
    if not is_profiled:
        return native.LoadedCode(native.object_code(text, lambda: text))
    from henad.compiler.backends.lines import LocatedCode

    return LocatedCode(text)


class Program:
    """Functions that share a state, and so the types of what is in it.

    Args:
        is_authors: Whether a function or a class is the program's own. Errors are given their lines.
        uses_strategies: False compiles each function as it is written.

    Attributes:
        is_profiled: Whether the routines that are made from now on can tell their lines.
    """

    def __init__(self, layout: StateLayout, is_authors: Callable[[Any], bool], uses_strategies: bool = True) -> None:
        self.uses_strategies, self.decisions = uses_strategies and not layout.for_gpu, list[Decision]()
        self.is_profiled = False
        self.layout, self._inference = layout, Inference(is_authors, uses_strategies, layout.for_gpu)
        self._translated: dict[Entry, Specialisation] = {}
        self._routines: dict[Any, Routine] = {}
        self._on_threads: dict[Entry, LoopsOnThreads] = {}
        self._unaliased: dict[str, str] = {}
        self.constants = ConstantPool()

    def declare_class(self, cls: type, type: Type) -> None:
        """Say which rows an annotation means by `cls`."""
        self._inference.classes[cls] = type

    def declare_column(self, column: Column, hint: Any, holder: str) -> None:
        try:
            type = declared_type(self._inference, hint, holder)
        except Refusal as refusal:
            raise ModelError(refusal.message) from None
        column.slot.type, column.slot.holder = (type, holder) if type else (NEVER, "")

    def refuse_changed_aliases(self, column: Column, name: str) -> None:
        """Where a variable's list is assigned to the column, and a change to one would show in the other."""
        self._unaliased[f"{column.may_alias.name} ref"] = name

    def translate(self, entries: Sequence[Entry], reported: type[Refusal] = Refusal) -> None:
        """Infer the types of all these together. Later entries can read the state, but cannot widen its types.

        Raises:
            ModelError: With everything that cannot be compiled, for a reason of the class `reported`.
        """
        with deep_recursion():
            are_new = any(entry not in self._translated for entry in entries)
            for entry in entries:
                self._translated[entry] = _specialisation(self._inference, entry.function)
            translated = [self._translated[entry] for entry in entries]
            while stale := [function for function in translated if function.is_stale]:
                on_roomy_stack(functions.bring_up_to_date, Translator, self._inference, stale[0])
            found = [refusal for function in translated for each in function.reached() for refusal in each.refusals]
            if are_new and self._unaliased:
                from henad.compiler.passes.aliases import refuse_aliases

                found += refuse_aliases((each.function for each in translated), self._unaliased)
        found += (function.failure for function in translated if function.failure)
        if found := [refusal for refusal in found if isinstance(refusal, reported)]:
            raise compile_error(found)

    def translations(self, function: Any, mode: Any = ...) -> list[ir.Function]:
        """Of a Python function so far, in one mode or in any."""
        found = (each for each in self._inference.specialisations.values() if each.definition.function is function)
        return [each.function for each in found if mode in (..., each.mode) and not each.definition.is_nested]

    def stack_allocation(self) -> Callable[[ir.Function], list[Decision]] | None:
        """The one strategy that rewrites code for a GPU too."""
        allocate, fields = functions.runtime_function(heap.allocate), self._inference.room_fields
        return (lambda entry: list(keep_on_stack(entry, allocate, fields))) if self._inference.uses_strategies else None

    def translation_of(self, entry: Entry) -> ir.Function:
        self.translate([entry])
        return self._translated[entry].function

    def function_of(self, function: Any) -> ir.Function | None:
        """The IR of a function of integers, for a strategy to study. None if it cannot be compiled."""
        with deep_recursion():
            translated = _specialisation(self._inference, function)
            while translated.is_stale:
                functions.bring_up_to_date(Translator, self._inference, translated)
        return (
            None if translated.failure or any(each.refusals for each in translated.reached()) else translated.function
        )

    def routine(self, entry: Entry) -> Routine:
        if ready := self._routines.get(entry):  # lanes ask after each run, and must not queue for the lock
            return ready
        with deep_recursion():
            if entry not in self._routines:
                self.translate([entry])
                function = self._translated[entry]
                assert function.result.read() in (INT, NONE, NEVER), function.result.read()
                section = 1 + list(self._translated).index(entry)
                self._routines[entry] = Routine(*self.lowered(entry), self, len(function.parameters), section)
            return self._routines[entry]

    def loops_on_threads(self, entry: Entry) -> "LoopsOnThreads":
        from henad.compiler.strategies.loops.threads import LoopsOnThreads

        with deep_recursion():
            if entry not in self._on_threads:
                self.routine(entry)
                self._on_threads[entry] = LoopsOnThreads(self._translated[entry].function, self.layout, self.decisions)
            return self._on_threads[entry]

    def routine_on_threads(self, entry: Entry) -> Routine:
        """The form of a sequential routine that shares its loops."""

        def load(function: ir.Function, is_parallel: bool = True) -> Routine:
            text, table = llvm.routine_text(function, is_parallel, 8 * self.layout.words, self.is_profiled)
            self._routines[function] = Routine(text, table, self, len(function.parameters))
            return self._routines[function]

        with deep_recursion():
            if (loops := self.loops_on_threads(entry)) not in self._routines:
                self._routines[loops] = load(loops.rewritten(lambda turns: load(turns).address), False)
            return self._routines[loops]

    def loaded_code(self) -> list[native.LoadedCode]:
        return list(dict.fromkeys(routine.code for routine in self._routines.values()))

    def _build_look_aheads(self) -> None:
        for plan in self._inference.look_aheads.values():
            if not plan.replay.body:
                from henad.compiler.strategies.lanes.building import build

                self.decisions += build(plan, frozenset(column.word for column in self.layout.table(plan.table)))

    def lowered(self, entry: Entry) -> tuple[str, SideTable]:
        function = self._translated[entry].function
        allocate, *others = map(functions.runtime_function, (heap.allocate, heap.collect, calls.must_stop))
        if self.uses_strategies:
            self._build_look_aheads()
            make_scans(function, self.layout, self.decisions)
            self.decisions += filter_without_branches(function, self.translations(List._append))
            self.decisions += prefetch_later_turns(function)
            self.decisions += (Decision("a dict that is never built", place) for place in self._inference.lookups)
            self._inference.lookups.clear()
            self.decisions += keep_on_stack(function, allocate, self._inference.room_fields)
        if ir_log.isEnabledFor(logging.DEBUG):
            ir_log.debug("%s", program_text(function))
        place_checkpoints(function, allocate, *others)
        return llvm.routine_text(function, entry.is_parallel, 8 * self.layout.words, self.is_profiled)


def _specialisation(inference: Inference, function: Any) -> Specialisation:
    definition = definition_of(function)
    parameters = {name: _parameter_type(function.__annotations__.get(name)) for name in definition.scope.parameters}
    return functions.specialisation(inference, definition, parameters, None)


def _parameter_type(hint: Any) -> Type:
    if isinstance(hint, type) and issubclass(hint, Struct):
        return record_type(hint, [INT], ["address"])
    return FLOAT if hint is float else INT


@contextlib.contextmanager
def deep_recursion() -> Iterator[None]:
    """The front end follows calls as deep as they go."""
    with cache.compiling_or_loading, collector_paused():
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def translated_alone(function: Any, inference: Inference) -> ir.Function:
    """One of the package's own functions, which has no state. Its annotations give the types."""
    translated = _specialisation(inference, function)
    while translated.is_stale:
        functions.bring_up_to_date(Translator, inference, translated)
    assert not translated.failure, f"{translated.definition.name}: {translated.failure.message}"
    return translated.function


def _alone(named: dict[str, Any]) -> dict[str, ir.Function]:
    inference = Inference(lambda value: False)
    return {symbol: translated_alone(function, inference) for symbol, function in named.items()}


def exports_text(exported: Sequence[Any]) -> str:
    with deep_recursion():
        return llvm.exports_text(_alone({function.__name__: function for function in exported}))


@functools.cache
def load_runtime() -> native.LoadedCode:
    """Threads that come together must get one copy, since any other is unloaded while they still call it."""
    with cache.compiling_or_loading:
        return _only_runtime()


@functools.cache
def _only_runtime() -> native.LoadedCode:
    members = (member for module in (heap, calls, columns) for member in vars(module).values())
    shared = {functions.runtime_function(each).symbol: each for each in members if treatment_of(each) == "shared"}
    identity = cache.source_digest(str(Path(__file__).parent))
    with deep_recursion():
        code = native.LoadedCode(native.object_code(identity, lambda: llvm.runtime_text(_alone(shared))))
    for symbol in shared:
        code.publish(symbol)
    return code
