"""Runs of a grid model by its own shader. These two classes stand in for `Placement` and `RuleBatch`."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from henad.compiler.backends.wgsl.definitions import FloatSupport
from henad.compiler.gpu.memory import Capacity
from henad.compiler.strategies import Decision
from henad.engine.executor import GpuUse
from henad.engine.faults import Fault
from henad.engine.gpu import memory
from henad.engine.gpu.adapters import Device
from henad.engine.gpu.batch import Batch
from henad.engine.gpu.messages import GpuError, OutOfMemory
from henad.engine.gpu.rules import orders
from henad.engine.gpu.rules.arithmetic import require_exact
from henad.engine.gpu.rules.batch import Failure, Order, Starts, with_derived
from henad.engine.gpu.rules.host import Host
from henad.errors import Refused
from henad.kernels.gpu.grid_rules.program import GridCode
from henad.kernels.gpu.program import Values
from henad.kernels.gpu.rule import Form, GpuRule
from henad.kernels.grid.kernel import view_of
from henad.kernels.kernel import Kernel, View
from henad.model.base import schema_of

_MOST_CELLS = 2**31 - 1  # shaders number them in 32 bits
_BYTES_THAT_FILL_A_CARD = 256 << 20
_FEW_ENTRIES, _CELLS_PER_ENTRY = 2000, 1000
_FEW_INITS, _MANY_CELLS = 10_000, 512**2
_SHORT_ROWS, _SHORT_CELLS = 256, 2**20  # enough for the same shader, and for several tiles


def shortened(rule: GpuRule, values: np.ndarray) -> np.ndarray:
    """With fewer rows if the grid is large, since the host would need gigabytes for one that a card holds in bits."""
    width, height = (schema_of(rule.model).param_index(id) for id in ("grid_width", "grid_height"))
    short = values.copy()
    short[height] = min(values[height], max(_SHORT_ROWS, _SHORT_CELLS // max(1, values[width])))
    return short


class _Shader(NamedTuple):
    text: str


class GridPlacement:
    """For the runs of one size. `decisions` says why they have no faster form."""

    capacity = Capacity({}, 0)  # nothing grows

    def __init__(
        self, rule: GpuRule, form: Form, code: GridCode, device: Device, values: np.ndarray, decisions: list[Decision]
    ) -> None:
        self.rule, self.form, self.code, self.schema = rule, form, code, schema_of(rule.model)
        self._adapter, self._decisions = device.adapter, decisions
        self.size = [int(values[self.schema.param_index(id)]) for id in ("grid_width", "grid_height")]
        floats = FloatSupport(require_exact(device, code.has_floats).flushes, device.adapter.has_doubles)
        self.program = code.program(self.size, floats)
        self.shader = _Shader("\n".join(source.text for source in self.program.sources))
        self._values = values

    def for_trial(self, device: Device) -> tuple["GridPlacement", np.ndarray]:
        """One with the same shader, and its values. An `init` of the whole grid may insist on its size."""
        values = shortened(self.rule, self._values)
        short = GridPlacement(self.rule, self.form, self.code, device, values, [])
        return (short, values) if self.code.inits and short.shader == self.shader else (self, self._values)

    def shader_for(self, capacity: Capacity) -> _Shader:
        return self.shader

    def use(self) -> GpuUse:
        name, has_doubles = self._adapter.name, self._adapter.has_doubles
        return GpuUse(name, self.code.inits, True, [], has_doubles, form=self.form.text, slower=self._decisions)

    def compile(self, device: Device, capacity: Capacity, cancelled: Callable[[], bool]) -> None:
        """A driver may compile each kernel at its first dispatch, which is no run's time."""
        with contextlib.suppress(OutOfMemory):
            batch = self._one_run(device, cancelled)
            batch.advance(1)
            batch.sample()
            batch.collect()

    def builds(self, device: Device, cancelled: Callable[[], bool]) -> bool:
        """Whether the device does the `init` of these values without a failure."""
        with contextlib.suppress(GpuError):
            return self.code.inits and not self._one_run(device, cancelled).build_faults[0]
        return False

    def _one_run(self, device: Device, cancelled: Callable[[], bool]) -> Batch:
        values, none = self._values[None], np.zeros((1, 0), np.uint64)
        return Batch(device, self.schema, self.program, values, np.zeros(1, np.uint64), (), none, cancelled)

    def run_bytes(self, capacity: Capacity, runs: int) -> int:
        return memory.run_bytes(self.program) + self.code.table_bytes

    def bytes_at(self, size: Sequence[float]) -> int:
        """Of a run of another size."""
        return (
            memory.run_bytes(self.code.program([max(1, side) for side in size], FloatSupport())) + self.code.table_bytes
        )

    def most_runs(self, capacity: Capacity, budget: int) -> int:
        """In a batch. 0 if the device cannot hold one. A run that is larger than the `budget` steps alone."""
        affordable = max(1, min(budget, _BYTES_THAT_FILL_A_CARD) // self.run_bytes(capacity, 1))
        limit = self._adapter.limits["max_storage_buffer_binding_size"]
        with contextlib.suppress(Refused):
            if self.program.population <= _MOST_CELLS and all(x.nbytes <= limit for x in self.code.constants.values()):
                tables = limit // (2 * self.code.table_bytes)
                return min(memory.most_runs(self.program, self._adapter), affordable, tables)
        return 0

    def slow_on_host(self, runs: int) -> str | None:
        """Why the host's part would take longer than the general shader takes for everything, if it would."""
        code, cells = self.code, self.program.population
        entries = code.table_bytes // 8 // code.table_rows
        if code.table_rows > 1 and runs * entries > _FEW_ENTRIES and cells < _CELLS_PER_ENTRY * entries:
            return "the host would fill a table for each tick of many small runs"
        if self.rule.can_init and not code.inits and runs > _FEW_INITS and cells < _MANY_CELLS:
            return "the host would compute init for many small runs"
        return None

    def holds(self, capacity: Capacity) -> bool:
        return self.most_runs(capacity, 0) > 0


class GridBatch:
    """A run that meets its stop condition follows the remaining orders, and the ledger drops its later samples."""

    def __init__(
        self, device: Device, host: Host, placement: GridPlacement, starts: Starts, cancelled: Callable[[], bool]
    ) -> None:
        self.placement, self.schema, self.starts = placement, placement.schema, starts
        self._host, self._values, self._cancelled, runs = host, starts.values, cancelled, len(starts.values)
        seeds, program = np.array([seed or 0 for seed in starts.seeds], np.uint64), placement.program
        self._batch = Batch(
            device, self.schema, program, starts.values, seeds, starts.actions, starts.action_ticks, cancelled
        )
        self._gave_up, self._is_dropped = self._batch.build_faults != 0, np.zeros(runs, np.bool_)
        self._unbuilt: dict[int, Fault] = {}
        self.seconds, self._words = np.zeros(runs), np.zeros((0, runs, program.sample_words), np.uint32)
        self._ticks = list[int]()  # of those samples, which are of the batch's live runs
        if not placement.code.inits:
            self._init_on_host()

    def _init_on_host(self) -> None:
        for run, (values, seed) in enumerate(zip(self.starts.values.tolist(), self.starts.seeds, strict=True)):
            try:
                words = self.placement.program.packed(self._cells_of(self._host.built(values, seed)))
            except Fault as fault:
                self._unbuilt[run], self._is_dropped[run] = fault, True
                continue
            if words is None:
                self._gave_up[run] = True
            else:
                self._batch.write("current", run, words)

    def _cells_of(self, kernel: Kernel) -> list[np.ndarray]:
        width, height = self.placement.size
        columns = (kernel.state.array(field.now)[: (height + 2) * (width + 2)] for field in self.placement.code.fields)
        return [column.reshape(height + 2, width + 2)[1:-1, 1:-1] for column in columns]

    def first_orders(self, is_seeded: bool) -> list[Order]:
        return []

    def edit(self, values: np.ndarray) -> Order:
        self._values = values
        return orders.SET_VALUES, 0

    def drop(self, runs: np.ndarray) -> None:
        self._is_dropped[runs] = True

    def follow(self, given: Sequence[Order], seconds_left: np.ndarray | None = None) -> bool:
        """No loop can be endless here, so a run that is late ends between two slices."""
        batch, code, live = self._batch, self.placement.code, self.live()
        ticks, began = list[int](), time.perf_counter()
        self.seconds, self._words, self._ticks = np.zeros(len(self.seconds)), self._words[:0], ticks
        if not (given and len(live)):
            return True
        if len(live) < len(batch.live):
            batch.keep(live)
        for order, argument in given:
            if order == orders.SET_VALUES:
                batch.edit(self._values.copy())
            elif order == orders.ADVANCE:
                batch.advance(argument)
            elif order == orders.FIRE_DUE:
                batch.fire_due()
            elif order == orders.FIRE:
                batch.fire(argument, live)
            else:
                batch.sample()
                ticks.append(batch.tick)
        if ticks:
            self._words = batch.collect()[0]
            self._gave_up[live] |= code.stats_fail(self._words, self._values_of(live), ticks)
        self._gave_up |= batch.faults() != 0
        self.seconds[live] = (time.perf_counter() - began) / len(live)
        return not self._cancelled()

    def live(self) -> np.ndarray:
        return np.flatnonzero(~(self._is_dropped | self._gave_up))

    def failures(self) -> dict[int, Failure]:
        unbuilt, self._unbuilt = self._unbuilt, {}
        gave_up = np.flatnonzero(self._gave_up & ~self._is_dropped).tolist()
        found = dict.fromkeys(gave_up, Failure(None, gave_up=True))
        return dict(sorted((found | {run: Failure(fault) for run, fault in unbuilt.items()}).items()))

    def samples(self, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray, Callable[[slice], np.ndarray]]:
        """The stats are worked out a part at a time, on the threads that fold them."""
        sampled = self._batch.live

        def stats(part: slice) -> np.ndarray:
            # One that was not sampled has given up, so its row is never read.
            words = self._words.take(np.searchsorted(sampled, runs[part]), axis=1, mode="clip")
            return with_derived(self.schema, self.placement.code.stats(words, self._values_of(runs[part]), self._ticks))

        populations = np.broadcast_to(self.placement.program.population, (len(self._ticks), len(runs)))
        return np.where(self._gave_up[runs], 0, len(self._ticks)), populations, stats

    def _values_of(self, runs: np.ndarray) -> Values:
        return {param.id: self._values[runs, index] for index, param in enumerate(self.schema.params)}

    def refused(self, runs: np.ndarray) -> np.ndarray:
        """Only an action of the whole grid can refuse."""
        return np.zeros((len(runs), len(self.starts.actions)), np.bool_)

    def has_accepted(self) -> bool:
        return True

    def tick_of(self, run: int) -> int:
        return self._batch.tick

    def view(self) -> View:
        return view_of(self.placement.rule.model, self.placement.program.view(self._batch.read, {}).arrays)
