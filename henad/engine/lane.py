"""A lane holds one CPU kernel and steps one run at a time on it."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import NumbaError

from henad.engine import loop
from henad.engine.faults import authors_place, fault_of
from henad.engine.stepper import Stepper
from henad.engine.tally import derived_columns
from henad.engine.team import helpers, new_team
from henad.errors import ModelError
from henad.jit.ahead import Entry, compile_ahead
from henad.jit.record import Record
from henad.jit.routine import address_of, compiled_routine, python_routine
from henad.jit.system import now
from henad.kernels.kernel import Kernel, Routines, View
from henad.kernels.opening import open_kernel
from henad.model.base import Build, Model
from henad.plan.measure import LAST_TICK

# Each routine's arguments after the state, and whether it returns a value. Those compiled ahead come last.
_SIGNATURES = {
    "init": ((types.uint64, types.int64), False),
    "act": ((types.int64,) * 3, True),
    "sample": ((types.int64,), True),
    "step": ((types.int64,) * 2, True),
    "work": ((types.int64,) * 4, False),
}
# Compiled code cannot take Ctrl-C, so `advance` comes back to Python this often.
_RETURN_NS = 200_000_000
# With fewer jobs each, threads cost more than they save.
JOBS_PER_THREAD = 2


class Lane(Stepper):
    def __init__(
        self,
        model: type[Model],
        build: Build,
        actions: Sequence[int],
        threads: int = 1,
        cancelled: np.ndarray | None = None,
    ) -> None:
        """Setting `cancelled[0]`, an int64, or `record.dropped[0]` makes the loop return when it reads the clock."""
        self.model, self._build, self.threads = model, build, threads
        schema = model.schema()
        self.size_columns = [schema.param_index(id) for id in model.size_params]
        self.kernel: Kernel | None = None
        self._size: list[float] = []
        self._callbacks: dict[str, Any] = {}
        self._seed: int | None = None
        self._repeatable = True
        self.record = Record(
            **dict.fromkeys(("state", "init", "step", "act", "sample"), 0),
            team=new_team(),
            values=np.zeros(0),
            stats=np.zeros(0),
            derived=derived_columns(schema),
            actions=np.array(actions, np.int64),
            action_ticks=np.zeros(len(actions), np.int64),
            refused=np.zeros(len(actions), np.bool_),
            firings=np.zeros(len(schema.actions), np.int64),
            cancelled=np.zeros(1, np.int64) if cancelled is None else cancelled,
            dropped=np.zeros(1, np.int64),
            **dict.fromkeys(("tick", "next_action_tick", "doing", "action", "slice", "slice_left", "slice_began"), 0),
        )

    def allocate(self, values: np.ndarray) -> Kernel:
        """Hold a kernel of the size that `values` needs, with its routines ready."""
        size = values[self.size_columns].tolist()
        if self.kernel is None or size != self._size:
            self.release()
            self.record.doing = loop.BUILDING
            try:
                kernel = open_kernel(self.model, values, self._build)
            except ModelError:
                raise
            except Exception as error:
                raise fault_of(error, building=True) from error
            self._link(kernel)
            self.kernel, self._size = kernel, size
        return self.kernel

    def release(self) -> None:
        self.kernel, self._callbacks = None, {}

    def _link(self, kernel: Kernel) -> None:
        record, state = self.record, kernel.state
        record.values, record.stats = state.values, state.stats
        record.state = record.team.state = state.address if kernel.compiled else 0
        for name, address in (self._compile(kernel) if kernel.compiled else self._call_back(kernel)).items():
            setattr(record.team if name == "work" else record, name, address)

    def _compile(self, kernel: Kernel) -> dict[str, int]:
        entries = {
            name: compiled_routine(getattr(kernel.routines, name), kernel.state._numba_type_, *signature)
            for name, signature in _SIGNATURES.items()
        }
        compile_ahead([self.entry()])
        compile_ahead([entries["step"], entries["work"]])
        try:
            return {name: address_of(entry) for name, entry in entries.items()}
        except Exception as error:
            raise kernel.explain_compile_error(error) from None

    def _call_back(self, kernel: Kernel) -> dict[str, int]:
        self._callbacks = {
            name: python_routine(getattr(kernel.routines, name), kernel.state, arguments)
            for name, (arguments, _) in _SIGNATURES.items()
        }
        return {name: ctypes.cast(callback, ctypes.c_void_p).value or 0 for name, callback in self._callbacks.items()}

    def entry(self) -> Entry:
        return loop.perform, (self.record._numba_type_, types.int64, types.int64, types.int64)

    def useful_threads(self) -> int:
        kernel = self._kernel()
        return max(1, min(self.threads, kernel.parallel_jobs() // JOBS_PER_THREAD)) if kernel.compiled else 1

    def enter(self, entry: Callable[..., int], *arguments: Any, threads: int, seed: Callable[[], int | None]) -> int:
        """Call into the loop. A failure of the model becomes a `Fault`; `seed` then gives the failed run's."""
        try:
            with helpers(self.record.team, threads, self.parallel_jobs() if threads > 1 else 0):
                return entry(self.record, *arguments)
        except (ModelError, NumbaError):
            raise
        except (Exception, SystemExit) as error:
            building = self.record.doing == loop.BUILDING
            cause = self._retraced(error, seed(), threads)
            raise fault_of(cause, building=building) from cause

    def _retraced(self, error: BaseException, seed: int | None, threads: int) -> BaseException:
        """The error with its line: repeat the run on one thread, then do the failing piece in Python."""
        traceable = self._kernel().traceable_routines()
        if traceable is None or not self._repeatable or isinstance(error, MemoryError):
            return error
        if threads == 1 and authors_place(error):
            return error
        record = self.record
        tick, doing, refused = record.tick, record.doing, record.refused.copy()
        try:
            with helpers(record.team, 1), np.errstate(all="ignore"):
                self._repeat(traceable, seed, tick, doing)
        except Exception as traced:
            error = traced
        record.tick, record.refused[:] = tick, refused
        return error

    def _repeat(self, traceable: Routines, seed: int | None, tick: int, doing: int) -> None:
        record, state = self.record, self._kernel().state
        if doing == loop.BUILDING:
            traceable.init(state, seed or 0, int(seed is not None))
            return
        loop.perform(record, loop.BUILD, _signed(seed), int(seed is not None))
        if not loop.perform(record, loop.ADVANCE, tick, LAST_TICK):
            return
        if doing == loop.ACTING:
            for action in record.actions[record.action_ticks == tick].tolist():
                traceable.act(state, tick, action, int(record.firings[action]))
                record.firings[action] += 1
            return
        loop.perform(record, loop.FIRE_DUE, 0, 0)
        if doing == loop.SAMPLING:
            traceable.sample(state, tick)
            return
        stage = 0
        while jobs := traceable.step(state, tick, stage):
            traceable.work(state, tick, stage, 0, jobs)
            stage += 1

    def _perform(self, command: int, first: int = 0, second: int = 0, threads: int = 1) -> int:
        return self.enter(loop.perform, command, first, second, threads=threads, seed=lambda: self._seed)

    def _kernel(self) -> Kernel:
        assert self.kernel is not None, "build a run first"
        return self.kernel

    def build(self, values: Sequence[float], seed: int | None, action_ticks: Sequence[int]) -> None:
        row = np.array(values, np.float64)
        self.allocate(row)
        self.record.values[:] = row
        self.record.action_ticks[:] = [min(tick, LAST_TICK) for tick in action_ticks]
        self._seed, self._repeatable = seed, True
        self._perform(loop.BUILD, _signed(seed), int(seed is not None))

    def advance(self, target: int) -> None:
        while self.tick < target:
            self._perform(loop.ADVANCE, min(target, LAST_TICK), now() + _RETURN_NS, self.useful_threads())

    def fire_due(self) -> None:
        if self.tick == self.record.next_action_tick:
            self._perform(loop.FIRE_DUE)

    def fire(self, action: int) -> bool:
        self._repeatable = False
        return bool(self._perform(loop.FIRE, action))

    def sample(self) -> tuple[np.ndarray, int]:
        population = self._perform(loop.SAMPLE)
        return self.record.stats.copy(), population

    def edit(self, param: int, value: float) -> None:
        self._repeatable = False
        self.record.values[param] = value

    def view(self) -> View:
        return self._kernel().view(self.tick)

    @property
    def tick(self) -> int:
        return int(self.record.tick)

    def heap_bytes(self) -> int:
        return self._kernel().heap_bytes()

    def parallel_jobs(self) -> int:
        return self._kernel().parallel_jobs()


def _signed(seed: int | None) -> int:
    """The seed's bits as an int64, which is what the loop passes around."""
    return ctypes.c_int64(seed or 0).value
