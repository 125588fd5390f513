"""Holds a few ticks of a new shader against the CPU's. Drivers have faults that change a result silently."""

import contextlib
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from henad.compiler.gpu.memory import Capacity
from henad.compiler.gpu.packing import Outgrown
from henad.engine.faults import Fault
from henad.engine.gpu.adapters import Device
from henad.engine.gpu.driver import Driver
from henad.engine.gpu.messages import GpuError, OutOfMemory
from henad.engine.gpu.rules import orders, verdicts
from henad.engine.gpu.rules.batch import Starts
from henad.engine.gpu.rules.forms import AnyBatch, AnyPlacement, start
from henad.engine.gpu.rules.grids import GridPlacement
from henad.engine.gpu.rules.host import Host, limit_time
from henad.engine.gpu.shader import one_line
from henad.engine.lane import Lane
from henad.errors import HenadError
from henad.plan.runs import Status

_TICKS, _ACTION_TICK = (0, 1, 2, 3, 7), 2  # the gap lets one dispatch take several ticks
_CPU_S, _GPU_S = 0.1, 1.0  # after which a slow run is compared no further
_checked: "weakref.WeakKeyDictionary[Driver, set[object]]" = weakref.WeakKeyDictionary()


def compile_and_check(
    device: Device,
    host: Host,
    placement: AnyPlacement,
    capacity: Capacity,
    values: np.ndarray,
    seed: int | None,
    actions: Sequence[int],
    cancelled: Callable[[], bool],
) -> Capacity:
    """The CPU does its part while the driver compiles. A rule with inexact maths is run, and not compared.

    Neither is a shader that has passed on this device before. Returns the capacity to go on with, which may
    avoid more.
    """
    avoids, shader = capacity.avoids, placement.shader_for(capacity)
    variant = f"{sorted(avoids)} {sorted(set(actions))}"  # an action's code is compared only where it is fired
    if (shader, variant) in _checked.setdefault(device.driver, set()):
        return capacity
    if isinstance(placement, GridPlacement):
        placement, values = placement.for_trial(device)
    starts = Starts(values[None], [seed], actions, np.full((1, len(actions)), _ACTION_TICK, np.uint64))
    has_left, name, text = threading.Event(), device.adapter.name, f"{variant} {shader.text}"
    ticks = _TICKS if not placement.rule.inexact and verdicts.recall(device.adapter, text) is None else ()
    with ThreadPoolExecutor(1) as pool:
        on_cpu = pool.submit(
            _cpu_samples, placement, starts, ticks, host.timeout_s, lambda: has_left.is_set() or cancelled()
        )
        try:
            placement.compile(device, capacity, cancelled)
            expected = on_cpu.result()
        except GpuError as error:
            raise HenadError(f"adapter '{name}' cannot compile the rule: {one_line(str(error))}") from None
        finally:
            has_left.set()
    if placement.holds(capacity):
        with contextlib.suppress(Outgrown, OutOfMemory):  # the runs themselves deal with these
            batch = start(device, host, placement, capacity, starts, None, cancelled)
            compared, difference = _compare(batch, expected)
            for failure in batch.failures().values():
                if failure.larger and failure.larger.avoids != avoids:  # its samples may be wrong
                    return compile_and_check(device, host, placement, failure.larger, values, seed, actions, cancelled)
            if difference:
                raise HenadError(
                    f"adapter '{name}' does not compute '{batch.schema.id}' as the CPU does: {difference}."
                    " Its driver may be at fault; update that, or run on the CPU"
                )
            _checked[device.driver].add((shader, variant))
            if compared > 1 and not cancelled():  # so at least one step
                verdicts.keep(device.adapter, text)
    return capacity


def _cpu_samples(
    placement: AnyPlacement,
    starts: Starts,
    ticks: Sequence[int],
    timeout_s: float | None,
    cancelled: Callable[[], bool],
) -> list[np.ndarray]:
    rule, samples = placement.rule, list[np.ndarray]()
    if not ticks:
        return samples
    lane = Lane(rule.model, replace(rule.build, device="cpu"), starts.actions)
    with contextlib.suppress(Fault):
        lane.allocate(starts.values[0])
        limit_time(lane, timeout_s, cancelled)
        lane.build(starts.values[0].tolist(), starts.seeds[0], starts.action_ticks[0].tolist())
        limit_time(lane, _CPU_S, cancelled)
        for tick in ticks:
            lane.advance(tick)
            lane.fire_due()
            samples.append(lane.sample()[0])
    return samples


def _compare(batch: AnyBatch, expected: list[np.ndarray]) -> tuple[int, str | None]:
    """How many samples the device gave, and the first difference."""
    batch.follow([])  # a driver may compile at the first dispatch, which is no run's time
    given = [
        (order, tick) for tick in _TICKS[: len(expected)] for order in (orders.ADVANCE, orders.FIRE_DUE, orders.SAMPLE)
    ]
    if not given or not batch.follow(batch.first_orders(batch.starts.seeds[0] is not None) + given, np.array([_GPU_S])):
        return 0, None
    (count,), _, stats = batch.samples(np.zeros(1, int))
    for tick, wanted, found in zip(_TICKS, expected[:count], stats(slice(1))[:, 0], strict=False):
        for column in np.flatnonzero((wanted != found) & ~(np.isnan(wanted) & np.isnan(found)))[:1]:
            label = batch.schema.stat_columns[column]
            return count, f"'{label}' is {found[column]} at tick {tick}, and not {wanted[column]}"
    fault = next((failure.fault for failure in batch.failures().values()), None)
    return count, str(fault) if fault and fault.status not in (Status.TIMED_OUT, Status.GPU_ERROR) else None
