"""The executor for GPU models. It takes a window of runs, and steps those of each size as one batch."""

import contextlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any

import numpy as np

from henad.engine.executor import Cancel, Executor, Layout, Resources, Workload
from henad.engine.faults import Fault
from henad.engine.gpu.batch import Batch
from henad.engine.gpu.driver import Abandoned
from henad.engine.gpu.faults import gpu_fault
from henad.engine.gpu.memory import most_runs, run_bytes
from henad.engine.gpu.messages import GpuError, OutOfMemory
from henad.engine.gpu.slices import Attempt, run_slices
from henad.engine.gpu.stepper import GpuStepper
from henad.engine.gpu.windows import Backlog, Window, Windows
from henad.engine.stepper import build_first
from henad.errors import DeviceLost, HenadError, Refused
from henad.kernels.gpu.program import ShaderProgram
from henad.model.base import schema_of
from henad.plan.measure import LAST_TICK
from henad.plan.runs import Outcomes, Runs, RunSource, Status
from henad.plan.series import SpillFile

if TYPE_CHECKING:
    from henad.engine.gpu.ledger import Ledger

_Result = tuple[tuple[Runs, Outcomes] | None, DeviceLost | None]

_QUIET_S = 0.5
_REFUSALS_SHOWN = 3


class GpuExecutor(Executor):
    def __init__(self, workload: Workload, resources: Resources, cancel: Cancel) -> None:
        self._schema, self._protocol, self._cancel = schema_of(workload.model), workload.protocol, cancel
        self._scratch = workload.scratch
        self._worker, self._caller_left = ThreadPoolExecutor(1, thread_name_prefix="gpu"), False
        self._folders = ThreadPoolExecutor(resources.workers, thread_name_prefix="fold")
        # Opening a device takes about a second, in which the ledger's compiled code can load.
        loading = self._worker.submit(lambda: self._new_ledger(1).cut_short(np.arange(1), Status.TIMED_OUT))
        stepper = GpuStepper(workload.model, workload.build, (), resources)
        self._device = stepper.device
        adapter = self._device.adapter
        memory = adapter.limits["max_buffer_size"] if resources.gpu_memory is None else resources.gpu_memory
        self._windows = Windows(workload, resources.concurrent, memory, adapter.is_software)
        self.layout = self._layout(workload)
        _build_one(stepper, workload)
        loading.result()

    def _layout(self, workload: Workload) -> Layout:
        tracks, projected, refusals, columns = 1, 0, [], self._windows.size_columns
        for size in dict.fromkeys(map(tuple, workload.sizes[:, columns].tolist())):
            program = self._windows.program(size)
            try:
                runs = self._batch_runs(program)
            except Refused as error:
                params = [self._schema.params[column] for column in columns]
                config = ", ".join(f"{param.id}={param.text(value)}" for param, value in zip(params, size, strict=True))
                refusals.append(f"\n  {config}: {error}")
            else:
                tracks, projected = max(tracks, runs), max(projected, runs * run_bytes(program))
        if refusals and workload.sizes_must_fit:
            more = "\n  and others" * (len(refusals) > _REFUSALS_SHOWN)
            name = self._device.adapter.name
            raise HenadError(f"adapter '{name}' cannot hold every config:{''.join(refusals[:_REFUSALS_SHOWN])}{more}")
        return Layout(gpu_tracks=tracks, projected_bytes=projected)

    def _batch_runs(self, program: ShaderProgram) -> int:
        """A run that is larger than the memory budget steps alone."""
        affordable = max(1, self._windows.most_bytes // run_bytes(program))
        return min(most_runs(program, self._device.adapter), affordable, self._windows.most_runs)

    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        """A second thread computes the next window while the caller writes this one."""
        backlog = Backlog(source)
        future = self._start(backlog)
        try:
            while future:
                if not wait([future], _QUIET_S).done:
                    yield None
                    continue
                finished, lost = future.result()
                backlog.drop(len(finished[0]) if finished else 0)
                future = None if lost or self._cancel else self._start(backlog)
                yield finished
                if lost:
                    raise lost
        finally:
            if future:  # the caller has left
                self._caller_left = True
                wait([future])
                self._caller_left = False

    def _start(self, backlog: Backlog) -> Future[_Result] | None:
        window = self._windows.cut(backlog)
        return self._worker.submit(self._run_window, window) if window else None

    def _stopping(self) -> bool:
        return self._caller_left or bool(self._cancel)

    def _run_window(self, window: Window) -> _Result:
        """Gives all the window's runs, none if it has to be cut again, or after a cancel or a loss the finished."""
        runs, ledger, lost = window.runs, self._new_ledger(len(window.runs)), None
        file = SpillFile(self._scratch, len(self._schema.stat_columns))

        def must_end() -> bool:
            if self._windows.must_spill(window, ledger.series_rows()):
                ledger.spill(file)
            return self._stopping() or self._windows.overflows(window, ledger.series_rows())

        try:
            for program, rows in window.groups:
                attempts = [Attempt(rows, min(self._protocol.warmup, LAST_TICK))]
                while attempts and not must_end():
                    attempts += reversed(self._run_batch(program, runs, attempts.pop(), ledger, must_end))
        except DeviceLost as error:
            lost = error
        except Abandoned:
            pass
        if not (ledger.ended.all() or lost or self._stopping()):
            self._windows.give_up(window)
            return None, None
        if not ledger.ended.any():
            return None, lost
        outcomes = ledger.outcomes()
        self._windows.learn(window, outcomes)
        return (runs if ledger.ended.all() else runs[ledger.ended], outcomes), lost

    def _new_ledger(self, runs: int) -> "Ledger":
        from henad.engine.gpu.ledger import Ledger

        return Ledger(self._schema, self._protocol, runs, self._folders)

    def _run_batch(
        self, program: ShaderProgram, runs: Runs, attempt: Attempt, ledger: "Ledger", must_end: Callable[[], bool]
    ) -> list[Attempt]:
        """Computes the attempt's first runs, as many as fit. Returns what is left to do, in order."""
        began, rows, rest = time.perf_counter(), attempt.rows, []
        try:
            if len(rows) > (fitting := self._batch_runs(program)):
                rows, rest = rows[:fitting], [attempt._replace(rows=rows[fitting:])]
            values, seeds, ticks = runs.values[rows], runs.seeds[rows], runs.action_ticks[rows]
            batch = Batch(
                self._device, self._schema, program, values, seeds, self._protocol.actions, ticks, self._stopping
            )
        except (GpuError, Refused) as error:
            if isinstance(error, OutOfMemory) and len(rows) > 1:
                self._windows.most_bytes = len(rows) // 2 * run_bytes(program)
                return [attempt]
            if isinstance(error, GpuError) and len(rows) > 1:
                return [*attempt._replace(rows=rows).halves(), *rest]
            ledger.fail(rows, gpu_fault(error, building=True))
            return rest
        ledger.build_ms[rows] = 1e3 * (time.perf_counter() - began) / len(rows)
        return [*run_slices(batch, self._protocol, ledger, attempt._replace(rows=rows), must_end), *rest]

    def device(self) -> dict[str, Any]:
        adapter = self._device.adapter
        limits = {name: value for name, value in adapter.limits.items() if not name.endswith("per_shader_stage")}
        names = {"adapter": adapter.name, "adapter_backend": adapter.backend, "adapter_type": adapter.type}
        return {**names, "driver": adapter.driver, "limits": limits}

    def close(self) -> None:
        """The device stays open for the next study, without this one's buffers."""
        self._caller_left = True
        self._worker.shutdown()
        self._folders.shutdown()
        self._device.free_unused()


def _build_one(stepper: GpuStepper, workload: Workload) -> None:
    """Compiles the shader before anything is written. As on the CPU, one of a sweep's first configs has to build."""
    if workload.first_configs is not None:
        build_first(stepper, workload.first_configs)
        return
    with contextlib.suppress(Fault):
        stepper.build(workload.sizes[0].tolist(), 0, ())
