"""One run on the GPU, for `Simulation`, the benchmark and the exports: a batch of one."""

import time
from collections.abc import Sequence

import numpy as np

from henad.engine.executor import Resources
from henad.engine.gpu.adapters import open_device
from henad.engine.gpu.batch import Batch
from henad.engine.gpu.faults import as_faults, reported_fault
from henad.engine.gpu.memory import most_runs
from henad.engine.gpu.pace import Pace
from henad.engine.stepper import Stepper
from henad.kernels.kernel import View
from henad.kernels.opening import open_program
from henad.model.base import Build, Model, checked_build, schema_of
from henad.model.gpu import GpuModel
from henad.plan.measure import LAST_TICK


class GpuStepper(Stepper):
    _batch: Batch

    def __init__(self, model: type[Model], build: Build, actions: Sequence[int], resources: Resources) -> None:
        assert issubclass(model, GpuModel)
        checked_build(model, build)
        self._model, self._schema, self._actions = model, schema_of(model), actions
        self.device = open_device(resources.gpu_adapter, resources.require_gpu)
        self._values, self._pace = np.zeros((1, 0)), Pace()

    def build(self, values: Sequence[float], seed: int | None, action_ticks: Sequence[int]) -> None:
        row = np.array([values], np.float64)
        if not np.array_equal(row, self._values):
            self._pace = Pace()
        self._values = row
        vars(self).pop("_batch", None)  # frees the old one first
        program = open_program(self._model, [values[self._schema.param_index(id)] for id in self._model.size_params])
        seeds = np.array([seed or 0], np.uint64)
        ticks = np.array([[min(tick, LAST_TICK) for tick in action_ticks]], np.uint64)
        with as_faults(building=True):
            most_runs(program, self.device.adapter)
            self._batch = Batch(self.device, self._schema, program, row, seeds, self._actions, ticks)
        _raise_any(self._batch.build_faults, building=True)

    def _finish(self) -> None:
        with as_faults():
            _raise_any(self._batch.faults())

    def advance(self, target: int) -> None:
        while (first := self.tick) < target:
            began = time.perf_counter()
            self._batch.advance(min(target, first + self._pace.ticks))
            self._finish()
            self._pace.update(self.tick - first, time.perf_counter() - began)

    def fire_due(self) -> None:
        self._batch.fire_due()

    def fire(self, action: int) -> bool:
        self._batch.fire(action, self._batch.live)
        self._finish()
        return True

    def sample(self) -> tuple[np.ndarray, int]:
        self._batch.sample()
        with as_faults():
            words, faults = self._batch.collect()
        _raise_any(faults[-1])
        return self._batch.program.stats(words)[-1, 0], self._batch.program.population

    def edit(self, param: int, value: float) -> None:
        self._values[0, param] = value
        self._batch.edit(self._values)

    def view(self) -> View:
        self._finish()  # a failed run has no state to show
        values = {param.id: value for param, value in zip(self._schema.params, self._values[0].tolist(), strict=True)}
        with as_faults():
            return self._batch.program.view(self._batch.read, values)

    @property
    def tick(self) -> int:
        return self._batch.tick


def _raise_any(codes: np.ndarray, *, building: bool = False) -> None:
    if codes[0]:
        raise reported_fault(int(codes[0]), building=building)
