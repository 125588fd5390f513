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
from henad.engine.gpu.rules.failures import gpu_limit
from henad.engine.gpu.rules.grids import GridBatch, GridPlacement, shortened
from henad.engine.gpu.rules.host import Host
from henad.engine.gpu.rules.placement import Placement
from henad.errors import NOWHERE, placed_error
from henad.kernels.gpu.grid_rules.doubles import NEEDS_A_DOUBLE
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

    Raises `Fault` for a size that cannot be. A device without doubles has no general shader, which refuses the rule,
    or else fails the runs that have come to need it.
    """
    decisions = list[Decision]()
    if own := _own_shader(rule, device, host, values, runs, actions, first, decisions):
        return own
    if not device.adapter.has_doubles:
        raise _without_doubles(rule, device.adapter.name, decisions, has_given_up=first > 0)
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
    has_doubles = device.adapter.has_doubles
    for form in rule.own_forms[first:]:
        code = rule.grid_code(form, has_doubles)
        if not isinstance(code, Obstacle):
            code = next((code.missing_actions[each] for each in actions if each in code.missing_actions), code)
        if isinstance(code, Obstacle):
            decisions.append(Decision(form.text, code.place, code.cause))
            continue
        placement = GridPlacement(rule, form, code, device, values, decisions)
        if has_doubles and (cause := placement.slow_on_host(runs)):
            decisions.append(Decision(form.text, None, cause))
        elif placement.holds(placement.capacity):
            return placement
        else:
            decisions.append(Decision(form.text, None, "the grid needs more than a buffer holds"))
    return None


def _without_doubles(rule: GpuRule, adapter: str, decisions: list[Decision], has_given_up: bool) -> Exception:
    lack = f"adapter '{adapter}' has no 64-bit floats"
    if has_given_up:
        cause = f"the run has failed, or met something else that needs the general shader, and {lack} for that"
        return gpu_limit(cause, None, is_building=False)
    if decisions and NEEDS_A_DOUBLE in decisions[-1].obstacle:
        place, cause = decisions[-1].place, f"{NEEDS_A_DOUBLE}, and adapter '{adapter}' has none"
    elif decisions:
        place, cause = decisions[-1].place, f"{decisions[-1].obstacle}, and {lack} for the general shader"
    elif rule.first_double:
        place, cause = rule.first_double, f"{NEEDS_A_DOUBLE}, and adapter '{adapter}' has none"
    else:
        place, cause = None, f"this rule needs the general shader, and {lack} for that"
    return placed_error([(place or NOWHERE, f"{cause}; run it on the CPU")])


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
