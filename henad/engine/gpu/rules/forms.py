"""Picks the fastest form of a rule that can take some runs. None changes a result."""

from collections.abc import Callable, Sequence

import numpy as np

from henad.compiler.gpu.memory import Capacity
from henad.compiler.strategies import Decision, Obstacle
from henad.engine.gpu.adapters import Device
from henad.engine.gpu.rules.batch import RuleBatch, Starts
from henad.engine.gpu.rules.grids import GridBatch, GridPlacement
from henad.engine.gpu.rules.host import Host
from henad.engine.gpu.rules.placement import Placement
from henad.kernels.gpu.rule import Form, GpuRule
from henad.plan.measure import Stop

AnyPlacement = Placement | GridPlacement
AnyBatch = RuleBatch | GridBatch


def place(
    rule: GpuRule,
    device: Device,
    host: Host,
    values: np.ndarray,
    seed: int | None,
    runs: int,
    actions: Sequence[int],
    acts: bool,
    first: int,
) -> AnyPlacement:
    """In the form `first` or a later one. `actions` are sure to be fired, and any may be if it `acts`.

    Raises `Fault` for a size that cannot be.
    """
    example, decisions = host.example(values.tolist(), seed), list[Decision]()
    for form in (Form.PLANES, Form.CELLS)[first:] if rule.is_grid and rule.build.strategies else ():
        code = rule.grid_code(form)
        if not isinstance(code, Obstacle):
            code = next((code.missing_actions[each] for each in actions if each in code.missing_actions), code)
        if isinstance(code, Obstacle):
            decisions.append(Decision(form.text, code.place, code.cause))
            continue
        placement = GridPlacement(rule, form, code, device, values, decisions)
        if cause := placement.slow_on_host(runs):
            decisions.append(Decision(form.text, None, cause))
        elif placement.holds(placement.capacity):
            return placement
    return Placement(rule, device.adapter, example, runs, acts, decisions)


def start(
    device: Device,
    host: Host,
    placement: AnyPlacement,
    capacity: Capacity,
    starts: Starts,
    stop: Stop | None = None,
    cancelled: Callable[[], bool] = bool,
) -> AnyBatch:
    """Builds tick 0. Raises `Outgrown` if the host's `init` makes more than `capacity` holds."""
    if isinstance(placement, GridPlacement):
        return GridBatch(device, host, placement, starts, cancelled)
    return RuleBatch(device, host, placement, capacity, starts, stop, cancelled)
