"""The executor for GPU models. It takes a window of runs, and steps those of each size as one batch."""

import functools
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any

import numpy as np

from henad.engine.executor import Cancel, Executor, Layout, Resources, Workload
from henad.engine.faults import Fault
from henad.engine.gpu.batch import Batch
from henad.engine.gpu.driver import Abandoned
from henad.engine.gpu.faults import gpu_fault
from henad.engine.gpu.memory import MOST_GROUPS, most_runs, run_bytes
from henad.engine.gpu.messages import GpuError, OutOfMemory
from henad.engine.gpu.slices import run_slices
from henad.engine.gpu.stepper import GpuStepper
from henad.errors import DeviceLost, HenadError, Refused
from henad.model.gpu.program import GpuModel, Program
from henad.plan.runs import Outcomes, Runs, RunSource, Status
from henad.text import counted

if TYPE_CHECKING:
    from henad.engine.gpu.ledger import Ledger

_Groups = list[tuple[Program, np.ndarray]]  # the rows of each size
_Window = tuple[Runs, _Groups]
_Result = tuple[tuple[Runs, Outcomes] | None, DeviceLost | None]

# A window is measured by the device memory of its runs. A kill loses it, so it grows only while it is soon done, or
# while its ticks are so short that the device waits for the host.
_FIRST_WINDOW_BYTES, _FIRST_SOFTWARE_WINDOW_BYTES, _MOST_WINDOW_BYTES = 32 << 20, 256 << 10, 1 << 30
_SHORT_WINDOW_S, _SHORT_TICK_S = 0.25, 1e-3
_MOST_SIZES_PER_WINDOW = 64
_MOST_HOST_CELLS = 1 << 22  # a window's series and reducers
_SERIES_ROWS_BEFORE_A_STOP = 4096  # a guess, for runs that are given far more steps than they will take
_QUIET_S = 0.5
_REFUSALS_SHOWN = 3


class GpuExecutor(Executor):
    def __init__(self, workload: Workload, resources: Resources, cancel: Cancel) -> None:
        model, protocol = workload.model, workload.protocol
        assert issubclass(model, GpuModel)
        self._schema, self._protocol, self._cancel = model.schema(), protocol, cancel
        self._program = functools.lru_cache(4 * _MOST_SIZES_PER_WINDOW)(model.program)
        self._size_columns = [self._schema.param_index(id) for id in model.size_params]
        self._worker, self._caller_left = ThreadPoolExecutor(1, thread_name_prefix="gpu"), False
        self._folders = ThreadPoolExecutor(resources.workers, thread_name_prefix="fold")
        # Opening a device takes about a second, in which numba and the ledger's compiled code can load.
        loading = self._worker.submit(lambda: self._new_ledger(1).cut_short(np.arange(1), Status.TIMED_OUT))
        stepper = GpuStepper(model, workload.build, (), resources)
        self._device = stepper.device
        adapter = self._device.adapter

        series_rows = min(protocol.series_rows, _SERIES_ROWS_BEFORE_A_STOP) if protocol.stop else protocol.series_rows
        observations = sum(len(reducer.observed.ticks) for reducer in protocol.reducers if reducer.observed)
        host_cells = series_rows * (len(self._schema.stat_columns) + 1) + observations + len(protocol.reducers) + 1
        automatic = max(1, _MOST_HOST_CELLS // host_cells)
        self._most_runs = max(1, min(resources.concurrent or automatic, workload.runs, MOST_GROUPS))
        self._memory = adapter.limits["max_buffer_size"] if resources.gpu_memory is None else resources.gpu_memory
        self._adapts = resources.concurrent is None
        if self._adapts:
            self._memory = min(self._memory, _MOST_WINDOW_BYTES)
        first_window = _FIRST_SOFTWARE_WINDOW_BYTES if adapter.is_software else _FIRST_WINDOW_BYTES
        self._window_bytes = first_window if self._adapts else self._memory
        self.layout = self._layout(workload)
        _build_one(stepper, workload)
        loading.result()

    def _layout(self, workload: Workload) -> Layout:
        tracks, projected, refusals = 1, 0, []
        for size in dict.fromkeys(map(tuple, workload.sizes[:, self._size_columns].tolist())):
            try:
                runs = self._batch_runs(self._program(size))
            except Refused as error:
                params = [self._schema.params[column] for column in self._size_columns]
                config = ", ".join(f"{param.id}={param.text(value)}" for param, value in zip(params, size, strict=True))
                refusals.append(f"\n  {config}: {error}")
            else:
                tracks, projected = max(tracks, runs), max(projected, runs * run_bytes(self._program(size)))
        if refusals and workload.sizes_must_fit:
            more = "\n  and others" * (len(refusals) > _REFUSALS_SHOWN)
            name = self._device.adapter.name
            raise HenadError(f"adapter '{name}' cannot hold every config:{''.join(refusals[:_REFUSALS_SHOWN])}{more}")
        return Layout(gpu_tracks=tracks, projected_bytes=projected)

    def _batch_runs(self, program: Program) -> int:
        """A run that is larger than the memory budget steps alone."""
        affordable = max(1, self._memory // run_bytes(program))
        return min(most_runs(program, self._device.adapter), affordable, self._most_runs)

    def run(self, source: RunSource) -> Iterator[tuple[Runs, Outcomes] | None]:
        """A second thread computes the next window while the caller writes this one."""
        windows = self._windows(source)
        future = self._start(next(windows, None))
        try:
            while future:
                if not wait([future], _QUIET_S).done:
                    yield None
                    continue
                finished, lost = future.result()
                future = None if lost or self._cancel else self._start(next(windows, None))
                yield finished
                if lost:
                    raise lost
        finally:
            if future:  # the caller has left
                self._caller_left = True
                wait([future])
                self._caller_left = False

    def _start(self, window: _Window | None) -> Future[_Result] | None:
        return self._worker.submit(self._run_window, *window) if window else None

    def _stopping(self) -> bool:
        return self._caller_left or bool(self._cancel)

    def _windows(self, source: RunSource) -> Iterator[_Window]:
        taken = min(source.count, self._most_runs)
        waiting = source.take(0, taken) if taken else None
        while waiting:
            groups = self._first_groups(waiting)
            count = sum(len(rows) for _, rows in groups)
            yield waiting[:count], groups
            waiting = waiting[count:]
            if taken < source.count and 2 * len(waiting) <= self._most_runs:
                stop = min(source.count, taken + self._most_runs - len(waiting))
                waiting, taken = Runs.join([waiting, source.take(taken, stop)]), stop

    def _first_groups(self, runs: Runs) -> _Groups:
        """As many of the first runs as make a window."""
        sizes = runs.values[:, self._size_columns]
        kinds, programs = np.full(len(runs), -1), list[Program]()
        while len(programs) < _MOST_SIZES_PER_WINDOW and kinds[first := kinds.argmin()] < 0:
            kinds[(sizes == sizes[first]).all(axis=1)] = len(programs)
            programs.append(self._program(tuple(sizes[first].tolist())))
        costs = np.array([*map(run_bytes, programs), np.inf])[kinds]
        kinds = kinds[: max(1, int(np.searchsorted(np.cumsum(costs), self._window_bytes, side="right")))]
        return [(programs[kind], np.flatnonzero(kinds == kind)) for kind in range(kinds.max() + 1)]

    def _run_window(self, runs: Runs, groups: _Groups) -> _Result:
        ledger, lost = self._new_ledger(len(runs)), None
        try:
            for program, rows in groups:
                while len(rows) and not self._stopping():
                    rows = rows[self._run_batch(program, runs, rows, ledger) :]
        except DeviceLost as error:
            lost = error
        except Abandoned:
            pass
        if not ledger.ended.any():
            return None, lost
        outcomes = ledger.outcomes()
        self._resize_window(outcomes, groups)
        return (runs if ledger.ended.all() else runs[ledger.ended], outcomes), lost

    def _new_ledger(self, runs: int) -> "Ledger":
        from henad.engine.gpu.ledger import Ledger

        return Ledger(self._schema, self._protocol, runs, self._folders)

    def _run_batch(self, program: Program, runs: Runs, rows: np.ndarray, ledger: "Ledger") -> int:
        """Computes the first of `rows`, as many as fit. Returns how many."""
        began = time.perf_counter()
        try:
            rows = rows[: self._batch_runs(program)]
            values, seeds, ticks = runs.values[rows], runs.seeds[rows], runs.action_ticks[rows]
            batch = Batch(
                self._device, self._schema, program, values, seeds, self._protocol.actions, ticks, self._stopping
            )
        except (GpuError, Refused) as error:
            if isinstance(error, OutOfMemory) and len(rows) > 1:
                self._memory = len(rows) // 2 * run_bytes(program)
                return 0
            ledger.fail(rows, gpu_fault(error, building=True))
        else:
            ledger.build_ms[rows] = 1e3 * (time.perf_counter() - began) / len(rows)
            run_slices(batch, self._protocol, ledger, rows, self._stopping)
        return len(rows)

    def _resize_window(self, outcomes: Outcomes, groups: _Groups) -> None:
        if not self._adapts:
            return
        seconds = float(outcomes.wall_ms.sum()) / 1e3
        tick_s = seconds / len(groups) / max(1, int(outcomes.ticks.max()))
        room = max(_SHORT_WINDOW_S / max(seconds, 1e-6), _SHORT_TICK_S / max(tick_s, 1e-9))
        used = sum(run_bytes(program) * len(rows) for program, rows in groups)
        self._window_bytes = min(int(used * min(room, 8.0)), _MOST_WINDOW_BYTES)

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
    configs, faults = workload.sizes[:1] if workload.first_configs is None else workload.first_configs, []
    for values in configs:
        try:
            return stepper.build(values.tolist(), 0, ())
        except Fault as fault:
            faults.append(str(fault))
    if workload.first_configs is not None:
        raise HenadError(f"the sweep's first {counted(len(configs), 'config')} could not be built: {faults[0]}")
