"""The executor for models that are written in WGSL."""

import contextlib
import functools
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from henad.engine.executor import Layout, Resources, Workload
from henad.engine.faults import Fault
from henad.engine.gpu.batch import Batch
from henad.engine.gpu.executor import GpuExecutor
from henad.engine.gpu.faults import gpu_fault
from henad.engine.gpu.memory import most_runs, run_bytes
from henad.engine.gpu.messages import GpuError, OutOfMemory
from henad.engine.gpu.slices import Attempt, run_slices
from henad.engine.gpu.stepper import GpuStepper
from henad.engine.gpu.windows import Size, Windows, size_columns
from henad.engine.stepper import build_first
from henad.errors import HenadError, Refused
from henad.kernels.gpu.program import ShaderProgram
from henad.kernels.opening import open_program
from henad.plan.runs import Runs

if TYPE_CHECKING:
    from henad.engine.gpu.ledger import Ledger

_REFUSALS_SHOWN = 3


class ShaderExecutor(GpuExecutor):
    def _open(self, workload: Workload, resources: Resources) -> Layout:
        stepper = GpuStepper(workload.model, workload.build, (), resources)
        self._device, adapter = stepper.device, stepper.device.adapter
        self._program = functools.lru_cache(256)(functools.partial(open_program, workload.model))
        memory = adapter.limits["max_buffer_size"] if resources.gpu_memory is None else resources.gpu_memory
        self._windows = Windows(
            workload,
            resources.concurrent,
            memory,
            adapter.is_software,
            lambda size: run_bytes(self._program(size)),
            is_timed=True,
        )
        layout = self._layout(workload)
        _build_one(stepper, workload)
        return layout

    def _layout(self, workload: Workload) -> Layout:
        tracks, projected, refusals, columns = 1, 0, [], size_columns(workload)
        for size in dict.fromkeys(map(tuple, workload.sizes[:, columns].tolist())):
            program = self._program(size)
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

    def _run_batch(
        self, size: Size, runs: Runs, attempt: Attempt, ledger: "Ledger", must_end: Callable[[], bool]
    ) -> list[Attempt]:
        began, program, rows, rest = time.perf_counter(), self._program(size), attempt.rows, []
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


def _build_one(stepper: GpuStepper, workload: Workload) -> None:
    """Compiles the shader before anything is written. As on the CPU, one of a sweep's first configs has to build."""
    if workload.first_configs is not None:
        build_first(stepper.build, workload.first_configs)
        return
    with contextlib.suppress(Fault):
        stepper.build(workload.sizes[0].tolist(), 0, ())
