"""A lane holds one CPU kernel and steps one run at a time on it."""

import contextlib
import ctypes
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from henad.compiler import cache, signals
from henad.compiler.exports import Failed, compiled, entry_point
from henad.compiler.runtime.layout import MOST_THREADS
from henad.engine import loop
from henad.engine.changes import new_schedule
from henad.engine.faults import fault_of
from henad.engine.routines import PythonRoutines
from henad.engine.snapshots import Snapshot, gathered, scatter
from henad.engine.stepper import Stepper
from henad.engine.tally import derived_columns
from henad.engine.team import JOBS_PER_THREAD, Helpers, Team, fork
from henad.engine.watchdog import watched
from henad.errors import HenadError, Interrupted, ModelError
from henad.kernels.clock import now
from henad.kernels.kernel import Kernel, View
from henad.kernels.opening import Compile, compiled_model, open_kernel
from henad.model.base import Build, Model, schema_of
from henad.plan.measure import LAST_TICK, ChangeRule
from henad.plan.records import RunRecords

# For Ctrl-C, `advance` comes back to Python this often.
_RETURN_NS = 200_000_000


class _Edit(NamedTuple):
    """An action that was fired by hand, or an edit of a parameter."""

    tick: int
    action: int | None = None
    param: int | None = None
    value: float = 0.0


class Lane(Stepper):
    def __init__(
        self,
        model: type[Model],
        build: Build,
        actions: Sequence[int],
        threads: int = 1,
        cancelled: np.ndarray | None = None,
        changes: Sequence[ChangeRule] = (),
        scratch: Path | None = None,
        compile: Compile = compiled_model,
    ) -> None:
        """Setting `cancelled[0]`, an int64, or `state.dropped[0]` makes the loop return when it reads the clock.

        `changes` are for runs in batches. `scratch` is where the rows of the build's tables wait.
        """
        self.model, self._build, self.threads, self._compile = model, build, threads, compile
        schema = schema_of(model)
        self.size_columns = [schema.param_index(id) for id in model.size_params]
        self.kernel: Kernel | None = None
        self._scratch = scratch
        self.records = RunRecords(len(build.tables), scratch)  # what `drain` has taken from the run in hand
        self._size: list[float] = []
        self._routines: Any = None  # the kernel, or its `PythonRoutines`
        self._seed: int | None = None
        self._first_values, self._edits = np.zeros(0), list[_Edit]()
        self._helpers: Helpers | None = None
        self._most_threads = 1
        self._origin: Snapshot | None = None  # from which the run can be repeated
        # Another thread asks these.
        self.is_overdue: Callable[[], bool] | None = None
        self.may_finish_step: Callable[[], bool] = lambda: False  # in spite of a cancel
        self.state = loop.LaneState(
            team=Team(threads=1),
            derived=derived_columns(schema),
            actions=np.array(actions, np.int64),
            action_ticks=np.zeros(len(actions), np.int64),
            refused=np.zeros(len(actions), np.bool_),
            changes=new_schedule(schema, changes),
            firings=np.zeros(len(schema.actions), np.int64),
            cancelled=np.zeros(1, np.int64) if cancelled is None else cancelled,
            dropped=np.zeros(1, np.int64),
        )

    def allocate(self, values: np.ndarray) -> Kernel:
        """Hold a kernel of the size that `values` needs, with its routines ready."""
        size = values[self.size_columns].tolist()
        if self.kernel is None or size != self._size:
            self.release()
            self.state.doing = loop.BUILDING
            kernel = opened_kernel(self.model, values, self._build, self._compile)
            self._link(kernel)
            self.kernel, self._size = kernel, size
        return self.kernel

    def release(self) -> None:
        self.kernel = self._routines = None

    def _link(self, kernel: Kernel) -> None:
        state = self.state
        state.values, state.stats, state.held_cells = kernel.values, kernel.stats, kernel.held_cells
        state.state = state.team.state = kernel.state.address if kernel.compiled else 0
        self._routines = kernel if kernel.compiled else PythonRoutines(kernel)
        state.act = 0  # most runs fire no action, so that is compiled when one does
        later = ("step", "work", "sample", *["act"] * bool(len(state.actions)))
        for name in ("init", *(later if self._build.device == "cpu" else ())):  # a GPU does all else
            setattr(state, name, self._routines.address_of(name))

    def forget_run(self) -> None:
        self.records, self._origin, self._edits = RunRecords(len(self._build.tables), self._scratch), None, []

    def snapshot(self, carried: Sequence[np.ndarray] = (), *, has_fired: bool = True) -> Snapshot | None:
        state, image = self.state, self._kernel().image()
        own = [np.array([has_fired], np.int64), state.firings, state.refused[self._firing_order()].astype(np.int64)]
        return Snapshot(self.tick, image, gathered([*own, *carried])) if image else None

    def restore(self, snapshot: Snapshot, carried: Sequence[np.ndarray] = ()) -> None:
        """The run's own actions and changes have to be in place."""
        state, has_fired, refused = self.state, np.zeros(1, np.int64), np.zeros(len(self.state.refused), np.int64)
        state.doing = loop.BUILDING
        try:
            self._kernel().restore(snapshot.image)
        except MemoryError as error:
            raise fault_of(error, building=True) from error
        scatter(snapshot.numbers, [has_fired, state.firings, refused, *carried])
        state.refused[self._firing_order()] = refused
        compiled(loop.go_on)(state, snapshot.tick, int(has_fired[0]))
        self._origin = snapshot if self.threads > 1 else None

    def _firing_order(self) -> np.ndarray:
        """Runs that have fired the same actions may have them in different slots."""
        return self.state.action_ticks.argsort(kind="stable")

    def code_identity(self) -> str | None:
        code = self._kernel().code_identity(acts=bool(self.state.act))
        return code and f"{cache.package_digest()} {code}"

    def drain(self) -> None:
        """Move the kernel's rows to `records`."""
        for table, piece in self._kernel().take_rows().items():
            self.records.add(table, piece)

    def list_agents(self) -> None:
        try:
            self._kernel().list_agents(self.tick)
        except MemoryError:
            raise HenadError("there is no memory to list a run's agents; record fewer of their fields") from None

    def useful_threads(self) -> int:
        if self.threads == 1 or not self._kernel().compiled:
            return 1
        return max(1, min(self.threads, MOST_THREADS, self.parallel_jobs() // JOBS_PER_THREAD))

    def enter(self, entry: Callable[..., Any], *arguments: Any, threads: int, seed: Callable[[], int | None]) -> int:
        """Call into the loop. A failure of the model becomes a `Fault`; `seed` then gives the failed run's."""
        compiled(entry)  # a failure to load it is not the model's
        threads = min(threads, MOST_THREADS) if self._kernel().compiled else 1
        try:
            return self._call(entry, arguments, threads)
        except ModelError:
            raise
        except (Exception, SystemExit, Interrupted) as error:
            building = self.state.doing == loop.BUILDING
            cause = self._first_failure(error, seed()) if threads > 1 else error
            raise fault_of(cause, building=building) from cause

    def _call(self, entry: Callable[..., Any], arguments: Sequence[Any], threads: int) -> int:
        kernel = self._kernel()
        is_watched = kernel.compiled or self.is_overdue is not None
        watching = watched(kernel, self._must_stop) if is_watched else contextlib.nullcontext()
        try:
            with self._share_among(threads), watching:
                return compiled(entry)(self.state, *arguments)
        except Failed as failure:
            signalled, error = signals.take_raised(), self._routines.take_error()
            raise signalled or error or failure from None

    def _share_among(self, threads: int) -> contextlib.AbstractContextManager[None]:
        kernel, state = self._kernel(), self.state
        if threads == 1:
            if self._helpers:
                state.step, state.sample = map(self._routines.address_of, ("step", "sample"))
            return contextlib.nullcontext()
        self._helpers, self._most_threads = self._helpers or Helpers(state.team), max(self._most_threads, threads)
        kernel.admit_threads(self._most_threads, entry_point(fork), state.team.address)
        state.step, state.sample = map(kernel.address_on_threads, ("step", "sample"))
        return self._helpers.at_work(threads)

    def _must_stop(self) -> bool:
        if (self._helpers and self._helpers.have_failed) or (self.is_overdue is not None and self.is_overdue()):
            return True
        is_cancelled = self.state.cancelled[0] and not self.may_finish_step()
        return self._kernel().compiled and bool(is_cancelled or self.state.dropped[0])

    def _first_failure(self, error: BaseException, seed: int | None) -> BaseException:
        """Which of a pass's failures threads come to first is chance, so the run is repeated on one."""
        state = self.state
        if state.doing not in (loop.STEPPING, loop.SAMPLING) or isinstance(error, MemoryError | Interrupted):
            return error
        doing, tick, refused = state.doing, state.tick, state.refused.copy()
        try:
            self._repeat_until(tick, seed)
            if doing == loop.SAMPLING:
                self._call(loop.sample, (), 1)
            else:
                self._repeat_steps(tick + 1)
        except Interrupted:
            pass
        except Exception as first:
            error = first
        state.tick, state.refused[:] = tick, refused
        return error

    def _repeat_until(self, tick: int, seed: int | None) -> None:
        values = self.state.values
        if self._origin:
            self.restore(self._origin)
        else:
            if self._edits:
                values[:] = self._first_values
            self._call(loop.build, (_signed(seed), int(seed is not None)), 1)
        for edit in (*self._edits, _Edit(tick)):
            self._repeat_steps(edit.tick)
            self._call(loop.fire_due, (), 1)
            if edit.action is not None:
                self._call(loop.fire, (edit.action,), 1)
            if edit.param is not None:
                values[edit.param] = edit.value

    def _repeat_steps(self, target: int) -> None:
        while self._call(loop.advance, (target, LAST_TICK), 1) == loop.PAUSED:
            self._kernel().take_rows()

    def _perform(self, entry: Callable[..., Any], *arguments: int, threads: int = 1) -> int:
        return self.enter(entry, *arguments, threads=threads, seed=lambda: self._seed)

    def _kernel(self) -> Kernel:
        assert self.kernel is not None, "build a run first"
        return self.kernel

    def build(self, values: Sequence[float], seed: int | None, action_ticks: Sequence[int]) -> None:
        self.prepare(values, seed, action_ticks)
        self._perform(loop.build, _signed(seed), int(seed is not None))
        with self._share_among(self.useful_threads()):
            pass  # the threads and their code are then ready for the first step

    def prepare(
        self, values: Sequence[float], seed: int | None, action_ticks: Sequence[int], *, acts: bool = False
    ) -> None:
        row = np.array(values, np.float64)
        self.allocate(row)
        self.state.values[:] = row
        self.state.action_ticks[:] = [min(tick, LAST_TICK) for tick in action_ticks]
        self._seed, self._first_values = seed, row
        self.forget_run()
        if acts:
            self.state.act = self._routines.address_of("act")

    def advance(self, target: int) -> None:
        while self.tick < target:
            self._perform(loop.advance, min(target, LAST_TICK), now() + _RETURN_NS, threads=self.useful_threads())
            self.drain()

    def fire_due(self) -> None:
        if self.tick == self.state.next_action_tick:
            self._perform(loop.fire_due)

    def fire(self, action: int) -> bool:
        self._edits.append(_Edit(self.tick, action))
        self.state.act = self.state.act or self._routines.address_of("act")
        return bool(self._perform(loop.fire, action))

    def sample(self) -> tuple[np.ndarray, int]:
        population = self._perform(loop.sample, threads=self.useful_threads())
        return self.state.stats.copy(), population

    def sample_at(self, tick: int) -> tuple[np.ndarray, int]:
        """Of a state that a GPU has stepped to there. As in a GPU's own samples, no column is derived yet."""
        self.state.tick, self.state.sample, self.state.derived = tick, self._routines.address_of("sample"), ()
        return self.sample()

    def edit(self, param: int, value: float) -> None:
        self._edits.append(_Edit(self.tick, param=param, value=value))
        self.state.values[param] = value

    def view(self) -> View:
        return self._kernel().view(self.tick)

    @property
    def tick(self) -> int:
        return self.state.tick

    def heap_bytes(self) -> int:
        return self._kernel().heap_bytes()

    def parallel_jobs(self) -> int:
        return self._kernel().parallel_jobs()


def opened_kernel(model: type[Model], values: np.ndarray, build: Build, compile: Compile = compiled_model) -> Kernel:
    """A failure that is the config's own becomes a `Fault`."""
    try:
        return open_kernel(model, values, build, compile)
    except ModelError:
        raise
    except Exception as error:
        raise fault_of(error, building=True) from error


def _signed(seed: int | None) -> int:
    """The seed's bits as an int64, which is what the loop passes around."""
    return ctypes.c_int64(seed or 0).value
