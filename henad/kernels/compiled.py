"""What the kernels of grid, agent and network models share: one world, whose methods are compiled or run as they are.

A world is a class whose attributes are columns, and whose methods are the kernel's routines. The compiler reads an
instance without a state, as a constant. Python runs an instance that has one.
"""

import contextlib
import functools
import logging
import random
import threading
import weakref
from abc import abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from henad.compiler.constant_pool import NotAConstant
from henad.compiler.errors import NoSource, Refusal, WrongInPython
from henad.compiler.execution import CompiledState
from henad.compiler.image import Image
from henad.compiler.imaging import image_of, restore
from henad.compiler.library.primitives import call_in_mode, is_compiled
from henad.compiler.marks import expanded, static
from henad.compiler.routines import Entry, TranslatedProgram
from henad.compiler.runtime import heap
from henad.compiler.state import Column, PythonState, StateLayout
from henad.errors import NOWHERE, Place, PlacedError, placed_error
from henad.kernels import translations
from henad.kernels.access import SEQUENTIAL
from henad.kernels.kernel import Kernel, Routines
from henad.loading.fingerprint import Fingerprint
from henad.loading.references import code_text, references
from henad.model.authors import is_authors
from henad.model.base import Build, Model, schema_of
from henad.model.mistakes import Mistakes
from henad.model.places import member_place
from henad.tuning import collector_paused

if TYPE_CHECKING:
    from henad.compiler.program import Program

log = logging.getLogger("henad")
# Compiled models. Each load of a file makes new classes, so a script that runs spec after spec would pile them up.
MOST_KEPT = 32
_AS_NEEDED = (
    "init",
    "step",
    "work",
    "sample",
    "act",
    "list_agents",
    "paint",
)  # in the order that runs ask


class Open:
    """Tells a type checker that the class has more attributes once it is put together."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...


class World:
    _is_template_ = True
    layout: ClassVar[StateLayout]

    def __init__(self, state: Any = None) -> None:
        self.state = state

    def live_object(self, template: Any, row: int) -> Any:
        """This world's own, for an object that has left compiled code."""
        return self

    def list_agents(self, tick: int) -> None:
        """A grid has none."""

    @static
    def _span(self, table: str) -> tuple[int, int]:
        return self.layout.span(table)

    @expanded
    def resize(self, table: str, rows: int) -> None:
        """New items are zero. Do not keep a column in a variable across this."""
        if not is_compiled():
            self.state.resize(table, rows)
        elif not heap.resize_columns(*self._span(table), rows):
            raise MemoryError("the run needs more memory than it may have")


def world_class(
    model: type[Model], build: Build, bases: tuple[type, ...], members: dict[str, Any], columns: dict[str, Column]
) -> Any:
    """`columns` are laid out with the engine's two, and with those of `members`."""
    schema = schema_of(model)
    members = {
        "values": Column(float, "values", max(1, len(schema.params))),
        "stats": Column(float, "stats", max(1, len(schema.stat_columns))),
        **members,
    }
    columns = {name: each for name, each in members.items() if isinstance(each, Column)} | columns
    layout = StateLayout(columns, for_gpu=build.device == "gpu")
    return type("World", (*bases, World), {**members, "layout": layout})


def _entries(world: Any) -> dict[str, Callable[..., Any]]:
    def init(seed: int, seeded: int) -> None:
        call_in_mode(SEQUENTIAL, world.init, np.uint64(seed), seeded)
        if is_compiled():
            heap.collect(0)  # what the run before has left

    def step(tick: int, stage: int) -> Any:
        return call_in_mode(SEQUENTIAL, world.step, tick, stage)

    def work(tick: int, stage: int, first: int, stop: int) -> None:
        world.work(first, stop)

    def act(tick: int, action: int, firing: int) -> Any:
        return call_in_mode(SEQUENTIAL, world.act, tick, action, firing)

    def sample(tick: int) -> Any:
        return world.sample(tick)

    def paint(tick: int) -> None:
        world.paint(tick)

    def list_agents(tick: int) -> None:
        world.list_agents(tick)

    return {function.__name__: function for function in (init, step, work, act, sample, paint, list_agents)}


class _Spoilt(Exception):
    """Translating a routine that runs may never need has failed, or has changed the types of the others."""


class CompiledModel:
    """One model's world class, and its machine code unless `jit` is off. Every kernel of the model shares it."""

    world: Any
    with_loops: ClassVar[tuple[str, ...]] = ()  # the routines whose loops threads may share
    _made: ClassVar[dict[Any, Any]] = {}
    _making = threading.Lock()

    @classmethod
    def of(cls, model: type[Model], build: Build) -> Self:
        """It follows the code and the constants now in memory, which a notebook can change."""
        fingerprint = Fingerprint(is_authors, _text_of)
        fingerprint.add(model)
        key = (model, build, fingerprint.hexdigest())
        with cls._making:
            made: Self | None = cls._made.pop(key, None)
            if made is None or (made.program and made.program.is_spoilt):
                with collector_paused():
                    try:
                        made = cls(model, build, fingerprint, is_cached=translations.is_wanted(build))
                    except _Spoilt:
                        made = cls(model, build, fingerprint, is_cached=False)
            cls._made[key] = made  # the latest to be used comes last
            if len(cls._made) > MOST_KEPT:
                del cls._made[next(iter(cls._made))]
        return made

    def __init__(self, model: type[Model], build: Build, reached: Fingerprint, *, is_cached: bool) -> None:
        self.model, self.build, self.names_used = model, build, reached.names
        self.mistakes = Mistakes()  # in declarations, which have stand-ins until the rules are read too
        self.mistakes.found += _shared_draws(reached)
        self.world = self.make_world()
        self.template = self.world()
        self.link_to(self.template)
        kept = translations.CacheEntry.of(model, [vars(self).copy()]) if is_cached and not self.mistakes.found else None
        self.world.constants = reached.objects_by_id()  # for Python alone
        self.entries = {name: Entry(function, name == "work") for name, function in _entries(self.template).items()}
        self.program: Any = self._from_cache(kept) if kept else None
        if not self.program:
            program = self._translated(build.jit)
            self.mistakes.raise_any()
            self.program = program if build.jit else None
            if program and kept and kept.can_hold(program):
                self.program = self._to_cache(kept, program)

    def _from_cache(self, kept: translations.CacheEntry) -> TranslatedProgram | None:
        if not (stored := kept.read()):
            return None
        translation, types, findings = stored
        for column, type in zip(self.world.layout.growing, types, strict=True):
            column.slot.type = type
        self.take_findings(findings)
        return TranslatedProgram(translation, self.build.strategies)

    def _to_cache(self, kept: translations.CacheEntry, program: "Program") -> TranslatedProgram:
        with_loops = [self.entries[name] for name in self.with_loops]
        try:
            translation = program.finished([self.entries[name] for name in _AS_NEEDED], with_loops)
        except Exception as error:  # it is raised again if a run asks for that routine
            raise _Spoilt from error
        if not translation:
            raise _Spoilt
        findings = self.findings()
        if kept.can_hold(program):
            kept.write((translation, [column.slot.read() for column in self.world.layout.growing], findings), program)
        self.take_findings(findings)
        return TranslatedProgram(translation, self.build.strategies)

    @abstractmethod
    def make_world(self) -> Any: ...

    def link_to(self, template: Any) -> None:
        """Tell the classes that authors see of the world that the compiler reads."""

    def declare_types(self, program: "Program") -> None:
        pass

    def apply_strategies(self, program: "Program") -> None:
        """Those that need to know the world, once all is translated."""

    def choose_strategies(self, program: "Program") -> None:
        """Those that the world's own code has to know of."""

    def findings(self) -> Any:
        """What the strategies have told the world that its kernels need too, as plain values."""

    def take_findings(self, findings: Any) -> None:
        pass

    def _translated(self, jit: bool) -> "Program | None":
        """Python can run all that the compiler refuses, but its runs must repeat too."""
        from henad.compiler.program import Program

        program = Program(self.world.layout, is_authors, jit and self.build.strategies)
        program.is_profiled = self.build.is_profiled
        self.declare_types(program)
        try:
            if program.uses_strategies:
                self.choose_strategies(program)
            program.translate([self.entries[name] for name in Routines._fields], Refusal if jit else WrongInPython)
        except PlacedError as error:
            placed = [(at if at.file else self._stat_place(message), message) for at, message in error.mistakes]
            raise placed_error([*self.mistakes.found, *placed]) from None
        except NoSource as error:
            if jit:
                log.warning("%s. It runs in Python, about a thousand times slower; put the model in a file", error)
            return None
        self.apply_strategies(program)
        return program

    def _stat_place(self, message: str) -> Place:
        """What a stat gives is checked after its own code, where no line is its author's."""
        labels = [label for label in self.model.stats if message.startswith(f"stat '{label}' ")]
        return member_place(self.model, "stats", labels[0]) if labels else NOWHERE

    def routine(self, name: str) -> Any:
        assert self.program
        return self.program.routine(self.entries[name])


def _shared_draws(reached: Fingerprint) -> Iterator[tuple[Place, str]]:
    """Lanes are threads, so no seed decides what a helper gets from a generator that outlives its call."""
    for helper in reached.helpers:
        for reference, (*_, value) in references(helper):
            if isinstance(
                getattr(value, "__self__", value), random.Random | np.random.RandomState | np.random.Generator
            ):
                advice = "pass the helper a number from the rule's rng, and seed np.random.default_rng with it there"
                place = Place(helper.__code__.co_filename, reference.line)
                yield place, f"{'.'.join(reference.path)} ignores the run's seed; {advice}"


def _text_of(function: Any) -> str:
    code = function.__code__  # an error gives its file and line
    return repr((code_text(code), Path(code.co_filename).name, code.co_firstlineno, code.co_linetable))


class WorldKernel(Kernel):
    def __init__(self, compiled: CompiledModel, values: np.ndarray) -> None:
        self._model, self.program, self.compiled = compiled, compiled.program, compiled.program is not None
        self.world, layout = compiled.world(), compiled.world.layout
        live_object = functools.partial(compiled.world.live_object, weakref.proxy(self.world))
        self.state = self.world.state = CompiledState(layout, live_object) if self.compiled else PythonState(layout)
        schema = schema_of(compiled.model)
        self.values = self.state.array(layout.columns["values"])[: len(schema.params)]
        self.stats = self.state.array(layout.columns["stats"])[: len(schema.stat_columns)]
        self.values[:] = values
        self._in_python = _entries(self.world)
        self.routines = Routines(*(self._in_python[name] for name in Routines._fields))
        weakref.finalize(self, vars(self.world).clear)  # the objects that it hands out refer back to it

    def image(self) -> Image | None:
        with contextlib.suppress(NotAConstant):
            return image_of(self.state, self.program.constants) if self.program else None
        return None

    def restore(self, image: Image) -> None:
        assert self.program
        restore(self.state, self.program.constants, image)

    def code_identity(self, *, acts: bool) -> str | None:
        names = [name for name in Routines._fields if acts or name != "act"]
        return " ".join(self._model.routine(name).identity for name in names) if self.compiled else None

    def address_of(self, routine: str) -> int:
        return int(self._model.routine(routine).address)

    def admit_threads(self, threads: int, fork: int, team: int) -> None:
        self.state.admit_threads(threads, fork, team)

    def take_error(self) -> BaseException | None:
        return self.state.take_error() if self.compiled else None

    def interrupt(self, request: int) -> None:
        if self.compiled:
            self.state.interrupt(request)

    def paint(self, tick: int) -> None:
        self._call("paint", tick)

    def _call(self, routine: str, tick: int) -> None:
        if self.compiled:
            self.state.call(self._model.routine(routine), tick)
        else:
            self._in_python[routine](tick)

    def heap_bytes(self) -> int:
        return int(self.state.heap_bytes())
