"""A lane holds one CPU kernel and steps one run at a time on it."""

import contextlib
import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import NumbaError

from henad.engine import loop
from henad.engine.faults import fault_of
from henad.engine.stepper import Stepper
from henad.engine.tally import derived_columns
from henad.engine.team import helpers, new_team
from henad.engine.watchdog import watched
from henad.errors import Interrupted, ModelError
from henad.jit.ahead import Entry, compile_ahead
from henad.jit.record import Record
from henad.jit.routine import RoutineFailed, python_routine
from henad.jit.system import now
from henad.kernels.kernel import Kernel, View
from henad.kernels.opening import open_kernel
from henad.model.base import Build, Model, schema_of
from henad.plan.measure import LAST_TICK

_ARGUMENTS = {"init": 2, "step": 2, "work": 4, "act": 3, "sample": 1}
# For Ctrl-C, `advance` comes back to Python this often.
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
        schema = schema_of(model)
        self.size_columns = [schema.param_index(id) for id in model.size_params]
        self.kernel: Kernel | None = None
        self._size: list[float] = []
        self._callbacks: dict[str, Any] = {}
        self._seed: int | None = None
        self._repeatable = True
        self.is_overdue: Callable[[], bool] | None = None  # another thread asks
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
        record = self.record
        record.values, record.stats = kernel.values, kernel.stats
        record.state = record.team.state = kernel.state.address if kernel.compiled else 0
        compile_ahead([self.entry()])
        record.act = 0  # most runs fire no action, so that is compiled when one does
        for name in ("init", "step", "work", "sample", *["act"] * bool(len(record.actions))):
            setattr(record.team if name == "work" else record, name, self._address_of(kernel, name))

    def _address_of(self, kernel: Kernel, name: str) -> int:
        if kernel.compiled:
            return kernel.address_of(name)
        arguments = (types.uint64 if name == "init" else types.int64,) + (types.int64,) * (_ARGUMENTS[name] - 1)
        self._callbacks[name] = python_routine(getattr(kernel.routines, name), kernel.state, arguments)
        return ctypes.cast(self._callbacks[name], ctypes.c_void_p).value or 0

    def entry(self) -> Entry:
        return loop.perform, (self.record._numba_type_, types.int64, types.int64, types.int64)

    def useful_threads(self) -> int:
        kernel = self._kernel()
        return max(1, min(self.threads, kernel.parallel_jobs() // JOBS_PER_THREAD)) if kernel.compiled else 1

    def enter(self, entry: Callable[..., int], *arguments: Any, threads: int, seed: Callable[[], int | None]) -> int:
        """Call into the loop. A failure of the model becomes a `Fault`; `seed` then gives the failed run's."""
        try:
            return self._call(entry, arguments, threads)
        except (ModelError, NumbaError):
            raise
        except (Exception, SystemExit, Interrupted) as error:
            building = self.record.doing == loop.BUILDING
            cause = self._first_failure(error, seed()) if threads > 1 else error
            raise fault_of(cause, building=building) from cause

    def _call(self, entry: Callable[..., int], arguments: Sequence[Any], threads: int) -> int:
        kernel = self._kernel()
        is_watched = kernel.compiled or self.is_overdue is not None
        try:
            with (
                watched(kernel, self._must_stop) if is_watched else contextlib.nullcontext(),
                helpers(self.record.team, threads, self.parallel_jobs() if threads > 1 else 0),
            ):
                return entry(self.record, *arguments)
        except RoutineFailed as error:
            raise kernel.take_error() or error from None

    def _must_stop(self) -> bool:
        is_overdue = self.is_overdue is not None and self.is_overdue()
        return is_overdue or (self._kernel().compiled and bool(self.record.cancelled[0] or self.record.dropped[0]))

    def _first_failure(self, error: BaseException, seed: int | None) -> BaseException:
        """Which of a pass's failures threads come to first is chance, so the run is repeated on one."""
        record = self.record
        if not self._repeatable or record.doing != loop.STEPPING or isinstance(error, MemoryError | Interrupted):
            return error
        tick, refused = record.tick, record.refused.copy()
        try:
            self._call(loop.perform, (loop.BUILD, _signed(seed), int(seed is not None)), 1)
            self._call(loop.perform, (loop.ADVANCE, tick + 1, LAST_TICK), 1)
        except Interrupted:
            pass
        except Exception as first:
            error = first
        record.tick, record.refused[:] = tick, refused
        return error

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
        self.record.act = self.record.act or self._address_of(self._kernel(), "act")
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
