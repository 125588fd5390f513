"""An agent model's kernel: the world's five routines, compiled or in Python, over one record."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from henad.errors import ModelError
from henad.jit import compiled, specialise
from henad.jit.record import Record
from henad.kernels.agents.handles.code import WORD, Code
from henad.kernels.agents.handles.columns import Memory
from henad.kernels.agents.program import Program
from henad.kernels.agents.view import Viewer
from henad.kernels.kernel import Kernel, Routines, View
from henad.kernels.rules.objects import Emit, primitive
from henad.model.base import HENAD_0_3, Build

WORLD: Any = None  # each model's copy of a routine has its own, which gives the handle of the record's world


def init(state: Record, seed: int, seeded: int) -> None:
    WORLD(state).init(seed, seeded)


def step(state: Record, tick: int, stage: int) -> Any:
    return WORLD(state).step(tick, stage)


def work(state: Record, tick: int, stage: int, first: int, stop: int) -> None:
    WORLD(state).work(tick, stage, first, stop)


def act(state: Record, tick: int, action: int, firing: int) -> Any:
    return WORLD(state).act(tick, action, firing)


def sample(state: Record, tick: int) -> Any:
    return WORLD(state).sample(tick)


def paint(state: Record, tick: int) -> None:
    WORLD(state).paint(tick)


def _routines(key: str, world: Callable[..., Any]) -> tuple[Routines, Any]:
    *five, painter = (specialise(each, key, WORLD=world) for each in (init, step, work, act, sample, paint))
    return Routines(*five), painter


@functools.cache
def _compiled_routines(program: Program) -> tuple[Routines, Any]:
    def world(state: Record) -> None: ...

    @primitive(world)
    def emit_world(state: Any) -> tuple[Any, Emit]:
        def emit(context: Any, builder: Any, values: Any) -> Any:
            record = context.call_conv.get_arguments(builder.function)[0]
            program.layout.promise_readable(record)
            return Code(context, builder).struct(program.world.type, record, WORD(0)).llvm

        return program.world.type, emit

    routines, painter = _routines(program.key, world)
    return routines, compiled(painter)


def _python_routines(program: Program, memory: Memory) -> tuple[Routines, Any]:
    def world(state: Record) -> Any:
        memory.clear()
        return program.world.make(memory, 0)

    return _routines(program.key, world)


class AgentKernel(Kernel):
    viewer: type[Viewer] = Viewer

    def __init__(self, program: Program, values: np.ndarray, build: Build) -> None:
        self._program, self.compiled = program, build.jit
        self._memory = Memory(program.layout)
        self.state = self._memory.state
        self.state.values[:] = values
        self.state.shared_streams = int(build.streams == HENAD_0_3)
        weakref.finalize(self, self._memory.handles.clear)  # they and the memory hold each other, and so the state
        self.routines, self._paint = _compiled_routines(program) if build.jit else self._in_python

    @functools.cached_property
    def _in_python(self) -> tuple[Routines, Any]:
        return _python_routines(self._program, self._memory)

    def traceable_routines(self) -> Routines | None:
        return self._in_python[0] if self.compiled else None

    def explain_compile_error(self, error: Exception) -> Exception:
        return self._program.translator.explain(error)

    def parallel_jobs(self) -> int:
        passes = self._program.structure.passes
        rows = [self.state.cell_count if each.on_cells else self.state.top * bool(each.kinds) for each in passes]
        return max(1, -(-int(max(rows)) // self._program.structure.model.chunk_size))

    def view(self, tick: int) -> View:
        try:
            with np.errstate(over="ignore"):
                self._paint(self.state, tick)
        except Exception as error:
            explained = self.explain_compile_error(error)
            raise explained if isinstance(explained, ModelError) else ModelError(f"a color failed: {error}") from None
        return self.viewer(self._program, self._memory).view()
