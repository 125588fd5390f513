"""The values that a run's changes give its parameters. Every device and kind of run works them out here.

They follow from the config and from each change's start alone. A `when` change starts at `LAST_TICK` until it fires.
One that the run's scenario is without has an infinite amount, and is never in force.
"""

import math
from collections.abc import Sequence

import numpy as np

from henad.compiler.structs import Floats, Ints, Struct
from henad.engine.conditions import LinkedTest, linked_tests
from henad.model.params import Number
from henad.model.schema import Schema
from henad.plan.measure import LAST_TICK, ChangeRule

UNCHECKED = True


class Effect(Struct):
    """What a change does in every run. `reducer` is the tally's record of when it fired, if it has `tests`."""

    param: int
    multiplies: int
    has_duration: int
    tests: tuple[LinkedTest, ...]
    reducer: int
    # Of the parameter.
    is_whole: int
    is_single: int
    low: float
    high: float


class Schedule(Struct):
    """One run's changes."""

    effects: tuple[Effect, ...]
    base: Floats  # each parameter's value in the config
    # For each change.
    starts: Ints
    ends: Ints  # `until`, or the duration
    amounts: Floats  # `value`, or `times`


def new_schedule(schema: Schema, rules: Sequence[ChangeRule]) -> Schedule:
    effects = []
    for rule in rules:
        param, tests = schema.params[rule.param], linked_tests(rule.when)
        effect = Effect(param=rule.param, multiplies=rule.multiplies, has_duration=rule.has_duration, tests=tests)
        effect.reducer, effect.low, effect.high = rule.reducer, -math.inf, math.inf
        if isinstance(param, Number):
            effect.is_whole, effect.is_single = param.whole, param.kind == "f32"
            effect.low, effect.high = param.min, param.max
        effects.append(effect)
    starts, ends = np.full(len(rules), LAST_TICK), np.full(len(rules), LAST_TICK)
    base, amounts = np.zeros(len(schema.params)), np.zeros(len(rules))
    return Schedule(effects=tuple(effects), base=base, starts=starts, ends=ends, amounts=amounts)


def as_ticks(ticks: np.ndarray) -> np.ndarray:
    """A config's ticks as the loop has them."""
    return np.minimum(ticks, LAST_TICK).astype(np.int64, order="C")


def end_of(schedule: Schedule, change: int) -> int:
    start, end = schedule.starts[change], schedule.ends[change]
    return int(start + min(end, LAST_TICK - start) if schedule.effects[change].has_duration else end)


def next_change_tick(schedule: Schedule, earliest: int) -> int:
    found = LAST_TICK
    for change in range(len(schedule.effects)):
        start, end = schedule.starts[change], end_of(schedule, change)
        if earliest <= start < found:
            found = start
        if earliest <= end < found:
            found = end
    return found


def _is_in_force(schedule: Schedule, change: int, tick: int, is_sampled: bool) -> bool:
    start = schedule.starts[change]
    awaits_sample = start == tick and len(schedule.effects[change].tests) > 0 and not is_sampled
    return start <= tick < end_of(schedule, change) and not awaits_sample and schedule.amounts[change] != math.inf


def value_at(schedule: Schedule, effect: Effect, tick: int, is_sampled: bool) -> float:
    """Of the effect's parameter: the `value` in force that began last, by each `times` in force that began after it.

    A change that a sample sets off is in force at that tick only once it `is_sampled`.
    """
    effects, starts = schedule.effects, schedule.starts
    value, since, latest = schedule.base[effect.param], -1, -1
    for change in range(len(effects)):
        sets = effects[change].param == effect.param and not effects[change].multiplies
        if sets and starts[change] >= since and _is_in_force(schedule, change, tick, is_sampled):
            value, since, latest = schedule.amounts[change], starts[change], change
    for change in range(len(effects)):
        multiplies = effects[change].param == effect.param and effects[change].multiplies
        is_later = starts[change] > since or (starts[change] == since and change > latest)
        if multiplies and is_later and _is_in_force(schedule, change, tick, is_sampled):
            value *= schedule.amounts[change]
    if effect.is_whole:
        value = float(math.floor(value) + (value - math.floor(value) >= 0.5))
    if effect.is_single:
        value = float(np.float32(value))
    return float(min(max(value, effect.low), effect.high))  # the plan lets only a rounding error get beyond them


def apply_due(schedule: Schedule, values: Floats, tick: int, is_sampled: bool) -> None:
    """Set the parameters of the changes that start or end at `tick`."""
    for change in range(len(schedule.effects)):
        if schedule.starts[change] == tick or end_of(schedule, change) == tick:
            effect = schedule.effects[change]
            values[effect.param] = value_at(schedule, effect, tick, is_sampled)
