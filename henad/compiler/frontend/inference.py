"""What is known so far about a whole program's types.

A function is translated once for each combination of argument types. When a slot that it has read widens, it and its
callers are stale, and are translated again. Types only widen, so this ends.
"""

from collections.abc import Callable
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import Refusal
from henad.compiler.frontend.source import Definition
from henad.compiler.types import Slot, Type


class Specialisation:
    """A function for arguments of these types, captured variables included.

    Attributes:
        refusals: Of its author's statements, each of which is then passed over.
        failure: Why a function of the library cannot take these types. Each caller reports that as its own.
        resume: For a generator with a state of its own, what gives its next item. `result` is then the item's type.
        power_operands: What it raises to a power, and the exponents, here or in a function that it calls.
        power_parameters: The places of the IR's parameters that those come from. A caller with a literal for one
            expands the function.
    """

    def __init__(self, definition: Definition, parameters: dict[str, Type], mode: Any, path: int) -> None:
        self.definition, self.parameters, self.mode, self.path = definition, parameters, mode, path
        self.function = ir.Function(definition.name)
        self.resume: ir.Function | None = None
        self.builder: Any = None  # while it is active
        self.variants: set[tuple[Type, ...]] = set()  # the types with which it has called itself
        self.power_operands: list[ir.Operand] = []
        self.power_parameters: list[int] = []
        self.result = Slot()
        self.refusals: list[Refusal] = []
        self.failure: Refusal | None = None
        self.callees: dict[Specialisation, None] = {}
        self.callers: dict[Specialisation, None] = {}
        self.is_stale, self.is_active = True, False

    def invalidate(self) -> None:
        if not self.is_stale:
            self.is_stale = True
            for caller in self.callers:
                caller.invalidate()

    def reached(self) -> list["Specialisation"]:
        found, seen = [self], {self}
        for each in found:  # which grows
            found += (callee for callee in each.callees if callee not in seen)
            seen.update(each.callees)
        return found


class Inference:
    """`is_authors` tells a program's own functions and classes from those of libraries."""

    def __init__(self, is_authors: Callable[[Any], bool], uses_strategies: bool = False, for_gpu: bool = False) -> None:
        self.is_authors, self.uses_strategies, self.for_gpu = is_authors, uses_strategies, for_gpu
        self.specialisations: dict[Any, Specialisation] = {}
        self.active: list[Specialisation] = []
        self.sites: dict[Any, Any] = {}
        self.shortcuts: dict[Any, Any] = {}
        self.constants: dict[Any, ir.Constant] = {}
        self.classes: dict[Any, Any] = {}
        self.look_aheads: dict[ir.Function, Any] = {}  # by method
        self.lookups: dict[ir.Place | None, None] = {}  # the lines of the dicts that are never built
        self.room_fields: set[str] = set()  # the regions of the fields that `room_for` has been given
        self.raises_stop = Slot()  # it has a type once any code raises `StopIteration`
        self.raised_objects = Slot()  # the types of the exceptions that have attributes of their author's
        self.reads: dict[tuple[int, str], dict[str, Any]] = {}  # by the id of a module's variables, and a name
        self.static_calls: list[tuple[Any, list[Any]]] = []  # each function with its arguments
        self._paths: dict[Any, int] = {}

    def note_read(self, names: dict[str, Any], name: str) -> None:
        """Of one of a module's variables. A translation is kept only if its key covers all of these."""
        self.reads[id(names), name] = names

    def note_unseen_reads(self) -> None:
        """Such as those of an author's code that Python itself runs."""
        self.note_read({}, "")

    def path(self, *steps: Any) -> int:
        return self._paths.setdefault(steps, len(self._paths))
