"""The CPU's part of a rule's runs: `init`, the states that a GPU starts from, and some runs' stats."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from henad.engine.faults import Fault
from henad.engine.lane import Lane, opened_kernel
from henad.engine.stepper import build_first
from henad.kernels.gpu.rule import GpuRule
from henad.kernels.kernel import Kernel

_OVERTIME_S = 0.2


class Host:
    """`init` has as long as the steps have."""

    def __init__(self, rule: GpuRule, timeout_s: float | None, cancelled: Callable[[], bool]) -> None:
        self._rule, self.timeout_s, self._cancelled = rule, timeout_s, cancelled
        self._lane = Lane(rule.model, rule.build, ())
        self.lane_for_stats = Lane(rule.model, rule.build, ())
        self._held: tuple[list[float], int | None] | None = None

    def build(self, values: Sequence[float], seed: int | None, action_ticks: Sequence[int] = ()) -> None:
        """Raises `Fault`. Nothing changes the state afterwards, so the same run is not built twice in a row."""
        if self._held != (list(values), seed):
            self._held = None
            self._lane.allocate(np.array(values, np.float64))  # which may compile
            limit_time(self._lane, self.timeout_s, self._cancelled)
            self._lane.build(values, seed, ())
            self._held = list(values), seed

    def built(self, values: Sequence[float], seed: int | None) -> Kernel:
        self.build(values, seed)
        assert self._lane.kernel
        return self._lane.kernel

    def refuse_unbuildable(self, configs: np.ndarray) -> None:
        build_first(self.build, configs)

    def blank(self, values: Sequence[float]) -> Kernel:
        """A new kernel, before any `init`. Raises `Fault`."""
        return opened_kernel(self._rule.model, np.array(values, np.float64), self._rule.build)

    def example(self, values: Sequence[float], seed: int | None) -> Kernel:
        """One to size a run by. A grid's size is known without `init`."""
        try:
            return self.blank(values) if self._rule.is_grid else self.built(values, seed)
        except Fault:
            return self.blank(values)


def limit_time(lane: Lane, seconds: float | None, cancelled: Callable[[], bool]) -> None:
    deadline = time.monotonic() + (float("inf") if seconds is None else seconds + _OVERTIME_S)
    lane.is_overdue = lambda: cancelled() or time.monotonic() > deadline
