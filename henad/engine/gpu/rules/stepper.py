"""One run of a compiled rule on a GPU: a batch of one."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from henad.compiler.gpu.packing import Outgrown
from henad.engine.executor import GpuUse, Resources
from henad.engine.faults import Fault
from henad.engine.gpu.adapters import Device
from henad.engine.gpu.faults import as_faults
from henad.engine.gpu.pace import Pace
from henad.engine.gpu.rules import orders
from henad.engine.gpu.rules.batch import Order, Starts
from henad.engine.gpu.rules.failures import CpuWitness, too_large
from henad.engine.gpu.rules.forms import AnyBatch, place, start
from henad.engine.gpu.rules.host import Host
from henad.engine.gpu.rules.opening import open_rule
from henad.engine.gpu.rules.placement import Placement
from henad.engine.gpu.rules.spot_check import compile_and_check
from henad.engine.stepper import Stepper
from henad.kernels.gpu.rule import GpuRule
from henad.kernels.kernel import View
from henad.model.base import Build, Model
from henad.plan.measure import LAST_TICK

_Call = tuple[str, tuple[Any, ...]]  # of a stepper's method


class _GoesAgain(Exception):
    """The run has outgrown its room, and its placement now has more. Or it gave up, and has another form."""


class _Unworded(Fault):
    """Only the CPU can give its message."""


class _OneRun(Stepper):
    _batch: AnyBatch

    def __init__(self, rule: GpuRule, device: Device, actions: Sequence[int]) -> None:
        self._rule, self._device, self._actions, self._host = rule, device, actions, Host(rule, None, bool)
        self._placed: list[float] | None = None
        self._form = 0

    def build(self, values: Sequence[float], seed: int | None, action_ticks: Sequence[int]) -> None:
        vars(self).pop("_batch", None)  # frees the old one first
        rule, device, host, row = self._rule, self._device, self._host, np.array(values, float)
        if is_new := self._placed != list(values):
            self.placement = place(rule, device, host, row, seed, 1, self._actions, rule.can_act, self._form)
            self._pace = Pace()
        placement = self.placement
        placement.capacity = compile_and_check(
            device, host, placement, placement.capacity, row, seed, self._actions, bool
        )
        self._placed = list(values)
        self._values, self._action_ticks = np.array([values], np.float64), action_ticks
        if not placement.holds(placement.capacity):
            raise too_large(placement.run_bytes(placement.capacity, 1), is_building=is_new)
        ticks = np.array([[min(tick, LAST_TICK) for tick in action_ticks]], np.uint64)
        try:
            with as_faults(building=True):
                starts = Starts(self._values, [seed], self._actions, ticks)
                self._batch = start(self._device, self._host, placement, placement.capacity, starts)
        except Outgrown as lack:
            assert isinstance(placement, Placement)
            placement.capacity = placement.grown(placement.capacity, lack)
            raise _GoesAgain from None
        self._follow(*self._batch.first_orders(seed is not None))

    def _follow(self, *given: Order) -> None:
        with as_faults():
            self._batch.follow(given)
        for fault, needs_cpu, larger, gave_up in self._batch.failures().values():
            if gave_up:
                self._form, self._placed = self.placement.form + 1, None
                raise _GoesAgain
            if larger:
                self.placement.capacity = larger
                raise _GoesAgain
            assert fault
            raise _Unworded(fault.status, str(fault)) if needs_cpu else fault

    def advance(self, target: int) -> None:
        while (first := self.tick) < target:
            began = time.perf_counter()
            self._follow((orders.ADVANCE, min(target, first + self._pace.ticks, LAST_TICK)))
            self._pace.update(self.tick - first, time.perf_counter() - began)

    def fire_due(self) -> None:
        if self.tick in self._action_ticks:
            self._follow((orders.FIRE_DUE, 0))

    def fire(self, action: int) -> bool:
        self._follow((orders.FIRE, action))
        return self._batch.has_accepted()

    def sample(self) -> tuple[np.ndarray, int]:
        self._follow((orders.SAMPLE, 0))
        _, populations, stats = self._batch.samples(np.zeros(1, int))
        return stats(slice(1))[0, 0], int(populations[0, 0])

    def edit(self, param: int, value: float) -> None:
        self._values[0, param] = value
        self._follow(self._batch.edit(self._values))

    def view(self) -> View:
        with as_faults():
            return self._batch.view()

    @property
    def tick(self) -> int:
        return self._batch.tick_of(0) if hasattr(self, "_batch") else 0


class RuleStepper(Stepper):
    """It notes each call that changes the run. One that outgrows its room, or is cut off by Ctrl-C, repeats them."""

    def __init__(self, model: type[Model], build: Build, actions: Sequence[int], resources: Resources) -> None:
        self.rule, self.device = open_rule(model, build, resources)
        if actions:
            self.rule.refuse_actions()
        self._actions, self._run = list(actions), _OneRun(self.rule, self.device, actions)
        self._history: list[_Call] = []
        self._is_sound = True

    def gpu_use(self) -> GpuUse:
        return self._run.placement.use()

    def _perform(self, name: str, *arguments: Any) -> Any:
        calls = [*self._history, (name, arguments)]
        while True:
            pending, self._is_sound = calls[-1:] if self._is_sound else calls, False
            try:
                result = _repeat(pending, self._run)
                self._is_sound = True
                return result
            except _GoesAgain:
                pass
            except _Unworded as fault:
                witness, tick = CpuWitness(self.rule, self._actions, None, bool), self._run.tick
                raise witness.worded(fault, tick, lambda lane: _repeat(calls, lane, tick + 1)) from None  # noqa: B023

    def _change(self, name: str, *arguments: Any) -> Any:
        result = self._perform(name, *arguments)
        goes_on = name == "advance" and self._history[-1][0] == "advance"
        self._history[len(self._history) - goes_on :] = [(name, arguments)]
        return result

    def build(self, values: Sequence[float], seed: int | None, action_ticks: Sequence[int]) -> None:
        self._history, self._action_ticks = [], list(action_ticks)
        self._change("build", list(values), seed, self._action_ticks)

    def advance(self, target: int) -> None:
        if target > self.tick:
            self._change("advance", target)

    def fire_due(self) -> None:
        if self.tick in self._action_ticks:
            self._change("fire_due")

    def fire(self, action: int) -> bool:
        self.rule.refuse_actions()
        return bool(self._change("fire", action))

    def sample(self) -> tuple[np.ndarray, int]:
        stats, population = self._perform("sample")
        return stats, population

    def edit(self, param: int, value: float) -> None:
        self._change("edit", param, value)

    def view(self) -> View:
        view: View = self._perform("view")
        return view

    @property
    def tick(self) -> int:
        return next((int(arguments[0]) for name, arguments in reversed(self._history) if name == "advance"), 0)


def _repeat(calls: Sequence[_Call], stepper: Stepper, last_tick: int = LAST_TICK) -> Any:
    """Returns what the last gives."""
    for name, arguments in calls:
        result = getattr(stepper, name)(*([min(arguments[0], last_tick)] if name == "advance" else arguments))
    return result
