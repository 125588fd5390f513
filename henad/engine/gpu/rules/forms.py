"""Picks the fastest form of a rule that can take some runs. None changes a result."""

import contextlib
from collections.abc import Callable, Sequence

import numpy as np

from henad.compiler.gpu.memory import Capacity
from henad.compiler.strategies import Decision, Obstacle
from henad.engine.faults import Fault
from henad.engine.gpu.adapters import Device
from henad.engine.gpu.rules.arithmetic import require_exact
from henad.engine.gpu.rules.batch import RuleBatch, Starts
from henad.engine.gpu.rules.grids import GridBatch, GridPlacement, shortened
from henad.engine.gpu.rules.host import Host
from henad.engine.gpu.rules.placement import Placement
from henad.kernels.gpu.rule import GpuRule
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
    decisions = list[Decision]()
    if own := _own_shader(rule, device, host, values, runs, actions, first, decisions):
        return own
    require_exact(device, has_floats=True)
    return Placement(rule, device.adapter, host.example(values.tolist(), seed), runs, acts, decisions)


def _own_shader(
    rule: GpuRule,
    device: Device,
    host: Host,
    values: np.ndarray,
    runs: int,
    actions: Sequence[int],
    first: int,
    decisions: list[Decision],
) -> GridPlacement | None:
    """It adds to `decisions` why each faster form will not do."""
    if rule.own_forms:
        host.blank(shortened(rule, values).tolist())  # which refuses a grid without cells, or a bad `outside`
    for form in rule.own_forms[first:]:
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
        else:
            decisions.append(Decision(form.text, None, "the grid needs more than a buffer holds"))
    return None


def refuse_unbuildable(
    rule: GpuRule, device: Device, host: Host, configs: np.ndarray, cancelled: Callable[[], bool]
) -> None:
    """One of a sweep's first `configs` has to build. The host is slow to find that out for a large grid."""
    with contextlib.suppress(Fault):
        if (own := _own_shader(rule, device, host, configs[0], 1, (), 0, [])) and own.builds(device, cancelled):
            return
    host.refuse_unbuildable(configs)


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
