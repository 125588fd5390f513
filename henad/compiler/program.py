"""The compiler's front door: Python functions in, routines out."""

import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from henad.compiler import ir
from henad.compiler.annotated import deep_recursion, specialisation_of
from henad.compiler.backends import llvm, native
from henad.compiler.backends.side_table import SideTable
from henad.compiler.constant_pool import ConstantPool
from henad.compiler.errors import Refusal, compile_error
from henad.compiler.frontend import functions
from henad.compiler.frontend.annotations import declared_type
from henad.compiler.frontend.inference import Inference, Specialisation
from henad.compiler.frontend.translator import Translator
from henad.compiler.library.lists import List
from henad.compiler.passes.checkpoints import place_checkpoints
from henad.compiler.printing import program_text
from henad.compiler.routines import Entry, JobSize, Lowered, Routine, Translation
from henad.compiler.runtime import calls, heap
from henad.compiler.state import Column, StateLayout
from henad.compiler.strategies import Decision
from henad.compiler.strategies.filters import filter_without_branches
from henad.compiler.strategies.loops.scans import make_scans
from henad.compiler.strategies.prefetching import prefetch_later_turns
from henad.compiler.strategies.stack import keep_on_stack
from henad.compiler.types import INT, NEVER, NONE, Type, slots_within
from henad.errors import ModelError, PlacedError
from henad.tuning import on_roomy_stack

if TYPE_CHECKING:
    from henad.compiler.strategies.loops.threads import LoopsOnThreads

ir_log = logging.getLogger("henad.ir")
_WIDENED = (
    "a color mixes a field's container with one of other items, as in `self.counts or [0.5]`; "
    "annotate the field in full, as in `counts: list[float]`"
)


class Program:
    """Functions that share a state, and so the types of what is in it.

    Args:
        is_authors: Whether a function or a class is the program's own. Errors are given their lines.
        uses_strategies: False compiles each function as it is written.

    Attributes:
        is_profiled: Whether the routines that are made from now on can tell their lines.
        is_spoilt: Whether a later entry has changed the types of the state, so that no more routines can be made.
    """

    def __init__(self, layout: StateLayout, is_authors: Callable[[Any], bool], uses_strategies: bool = True) -> None:
        self.uses_strategies, self.decisions = uses_strategies and not layout.for_gpu, list[Decision]()
        self.is_profiled = self.is_spoilt = False
        self.layout, self._inference = layout, Inference(is_authors, uses_strategies, layout.for_gpu)
        self._translated: dict[Entry, Specialisation] = {}
        self._routines: dict[Any, Routine] = {}
        self._lowered: dict[Entry, Lowered] = {}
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
        """Infer the types of all these together. Later entries can read the state, but must not widen its types.

        Raises:
            ModelError: With everything that cannot be compiled, for a reason of the class `reported`.
        """
        with deep_recursion():
            are_new = any(entry not in self._translated for entry in entries)
            in_state = slots_within(each.slot for each in self.layout.growing) if are_new and self._lowered else []
            layouts = [slot.read().layout for slot in in_state]
            for entry in entries:
                self._translated[entry] = specialisation_of(self._inference, entry.function)
            translated = [self._translated[entry] for entry in entries]
            while stale := [function for function in translated if function.is_stale]:
                on_roomy_stack(functions.bring_up_to_date, Translator, self._inference, stale[0])
            if self.is_spoilt or layouts != [slot.read().layout for slot in in_state]:
                self.is_spoilt = True
                raise ModelError(_WIDENED)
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
            translated = specialisation_of(self._inference, function)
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
                self._routines[entry] = self._lowered_routine(entry).load(self)
            return self._routines[entry]

    def _lowered_routine(self, entry: Entry) -> Lowered:
        if entry not in self._lowered:
            self.translate([entry])
            function = self._translated[entry]
            assert function.result.read() in (INT, NONE, NEVER), function.result.read()
            section = 1 + list(self._translated).index(entry)
            self._lowered[entry] = Lowered(*self.lowered(entry), len(function.parameters), section)
        return self._lowered[entry]

    def _loops_on_threads(self, entry: Entry) -> "LoopsOnThreads":
        from henad.compiler.strategies.loops.threads import LoopsOnThreads

        with deep_recursion():
            if entry not in self._on_threads:
                self._lowered_routine(entry)
                self._on_threads[entry] = LoopsOnThreads(self._translated[entry].function, self.layout, self.decisions)
            return self._on_threads[entry]

    def job_sizes(self, entry: Entry) -> list[JobSize]:
        """Of each loop of a sequential routine that threads can share."""
        loops = ((each, each.loop.rows) for each in self._loops_on_threads(entry).loops)
        return [JobSize(rows.table, rows.rows_per_turn * each.turns_per_job, each.fewest_jobs) for each, rows in loops]

    def routine_on_threads(self, entry: Entry) -> Routine:
        """The form of a sequential routine that shares its loops."""
        with deep_recursion():
            if (entry, "on threads") not in self._routines:
                self.routine(entry)  # whose section has their constants
                self._routines[entry, "on threads"] = self._lowered_on_threads(entry).load(self)
            return self._routines[entry, "on threads"]

    def _lowered_on_threads(self, entry: Entry) -> Lowered:
        def lower(function: ir.Function, is_parallel: bool = True) -> Any:
            text, table = llvm.routine_text(function, is_parallel, 8 * self.layout.words, self.is_profiled)
            return Lowered(text, table, len(function.parameters))

        lowered: Lowered = lower(self._loops_on_threads(entry).rewritten(lower), False)
        return lowered

    def finished(self, entries: Sequence[Entry], with_loops: Sequence[Entry]) -> Translation | None:
        """Do now all that runs could ask for later. The program is of no use after this.

        Args:
            with_loops: The entries whose loops threads may share.

        Returns:
            None if a later entry has widened a type of the earlier ones.
        """
        made, earlier = Translation({}, {}, {}), list(self._translated.values())
        with deep_recursion():
            for entry in entries:
                name = entry.function.__name__
                try:
                    made.routines[name] = self._lowered_routine(entry)
                except PlacedError as error:
                    made.mistakes[name] = error.mistakes
                if any(each.is_stale for each in earlier):
                    return None
                if entry in with_loops and self.uses_strategies and (sizes := self.job_sizes(entry)):
                    made.on_threads[name] = self._lowered_on_threads(entry), sizes
        return made

    @property
    def reads(self) -> list[tuple[dict[str, Any], str]]:
        """The variables of modules that translation has read."""
        return [(names, name) for (_, name), names in self._inference.reads.items()]

    @property
    def static_calls(self) -> list[tuple[Any, list[Any]]]:
        """Those that translation has made, in order."""
        return self._inference.static_calls

    def loaded_code(self) -> list[native.LoadedCode]:
        return [each.code for routine in self._routines.values() for each in (routine, *routine.called)]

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
