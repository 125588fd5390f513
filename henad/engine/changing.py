"""Makes the changes of one run on any stepper, at the points where the run loop makes them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from henad.engine.changes import apply_due, as_ticks, new_schedule, next_change_tick
from henad.engine.conditions import holds
from henad.engine.executor import GpuUse
from henad.engine.incidence import SampledIntervals
from henad.engine.stepper import Stepper
from henad.kernels.kernel import View
from henad.model.schema import Schema
from henad.plan.changes import RunChanges
from henad.plan.measure import LAST_TICK

if TYPE_CHECKING:
    from henad.engine.snapshots import Snapshot


class ChangingStepper(Stepper):
    """Beside the `inner` run, it remembers only `schedule.starts`, `intervals` and the present `values`."""

    def __init__(self, inner: Stepper, schema: Schema, changes: RunChanges) -> None:
        self.inner, self.changes, self.schedule = inner, changes, new_schedule(schema, changes.rules)
        self._schema, self.values = schema, np.zeros(len(schema.params))

    def build(self, values: Sequence[float], seed: int | None, action_ticks: Sequence[int]) -> None:
        self._begin(values)
        self.inner.build(values, seed, action_ticks)

    def prepare(
        self, values: Sequence[float], seed: int | None, action_ticks: Sequence[int], *, acts: bool = False
    ) -> None:
        self._begin(values)
        self.inner.prepare(values, seed, action_ticks, acts=acts)

    def snapshot(self, carried: Sequence[np.ndarray] = ()) -> "Snapshot | None":
        return self.inner.snapshot(self._with_own(carried))

    def restore(self, snapshot: "Snapshot", carried: Sequence[np.ndarray] = ()) -> None:
        self.inner.restore(snapshot, self._with_own(carried))

    def code_identity(self) -> str | None:
        return self.inner.code_identity()

    def _with_own(self, carried: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [self.schedule.starts, self.intervals.numbers, self.values, *carried]

    def _begin(self, values: Sequence[float]) -> None:
        schedule, config = self.schedule, self.changes.config
        schedule.base[:] = self.values[:] = values
        schedule.starts[:], schedule.ends[:] = as_ticks(config.change_ticks[0]), as_ticks(config.change_ends[0])
        schedule.amounts[:] = config.change_values[0]
        self.intervals = SampledIntervals(self._schema, is_from_start=self.changes.warmup == 0)

    def _apply(self, *, is_sampled: bool) -> None:
        before = self.values.copy()
        apply_due(self.schedule, self.values, self.tick, is_sampled)
        for param in np.flatnonzero(before.view(np.int64) != self.values.view(np.int64)).tolist():
            self.inner.edit(param, float(self.values[param]))

    def advance(self, target: int) -> None:
        schedule, warmup, every = self.schedule, self.changes.warmup, self.changes.stats_every
        while (tick := self.tick) < target:
            self.fire_due()
            next_sample = LAST_TICK
            if waiting := [
                change
                for change, effect in enumerate(schedule.effects)
                if effect.tests and schedule.starts[change] == LAST_TICK
            ]:
                next_sample = max(warmup, tick + every - (tick - warmup) % every)
                if tick >= warmup and (tick - warmup) % every == 0:
                    stats = self.intervals.counts(tick, self.inner.sample()[0])
                    schedule.starts[[each for each in waiting if holds(schedule.effects[each].tests, stats)]] = tick
            self._apply(is_sampled=True)
            self.inner.advance(min(target, next_sample, int(next_change_tick(schedule, tick + 1))))

    def fire_due(self) -> None:
        self._apply(is_sampled=False)
        self.inner.fire_due()

    def fire(self, action: int) -> bool:
        return self.inner.fire(action)

    def sample(self) -> tuple[np.ndarray, int]:
        return self.inner.sample()

    def edit(self, param: int, value: float) -> None:
        """Of a parameter that has no change."""
        self.values[param] = value
        self.inner.edit(param, value)

    def view(self) -> View:
        return self.inner.view()

    @property
    def tick(self) -> int:
        return self.inner.tick

    def heap_bytes(self) -> int | None:
        return self.inner.heap_bytes()

    def gpu_use(self) -> GpuUse | None:
        return self.inner.gpu_use()

    def parallel_jobs(self) -> int | None:
        return self.inner.parallel_jobs()


def with_changes(stepper: Stepper, schema: Schema, changes: RunChanges | None) -> Stepper:
    return ChangingStepper(stepper, schema, changes) if changes else stepper
