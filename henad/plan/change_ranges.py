"""Refuses changes that could take a parameter out of its range, so that no run has to."""

from collections.abc import Callable, Sequence

import numpy as np

from henad.errors import HenadError
from henad.model.params import Number
from henad.model.schema import Schema
from henad.plan.measure import LAST_TICK
from henad.plan.runs import Configs
from henad.plan.spec_tables import Change

_ROUNDING = 1e-12  # as in 0.07 * 100
_CELLS_AT_ONCE = 1 << 18


def require_in_range(
    changes: Sequence[Change],
    schema: Schema,
    least: Configs,
    most: Configs,
    is_open: Sequence[bool],
    last_tick: int,
    subject: Callable[[int], str] = lambda row: "",
) -> None:
    """`least` and `most` bound each config's values. A change that `is_open` may be in force at any tick, or not."""
    for id in dict.fromkeys(change.param for change in changes if change.times is not None):
        index = schema.param_index(id)
        param, own = schema.params[index], {place: each for place, each in enumerate(changes) if each.param == id}
        assert isinstance(param, Number)
        count = _CELLS_AT_ONCE // (2 * len(own) + 1) + 1
        for first in range(0, len(least), count):
            rows = slice(first, first + count)
            with np.errstate(over="ignore", invalid="ignore"):
                ticks, bounds = _bounds(own, index, least[rows], most[rows], is_open, min(last_tick, LAST_TICK - 1))
                values = _rounded(bounds, param)
                is_near = np.abs(values - np.clip(values, param.min, param.max)) / _ROUNDING <= np.abs(values)
            for side, row, moment in np.argwhere(~(is_near & np.isfinite(values)))[:1]:
                is_sure = least is most and not any(is_open[place] for place in own)
                has = np.isfinite(most.change_values[first + row])
                names = [f"'{change.label}'" for place, change in own.items() if has[place]]
                raise HenadError(
                    subject(first + row)
                    + f"the change{'s' * (len(names) > 1)} {', '.join(names)}"
                    + f" {'would' if is_sure else 'could'} make '{id}'"
                    + f" {values[side, row, moment]:.7g}{f' at tick {ticks[row, moment]}' * is_sure}, which is outside"
                    + f" {param.bound_text(param.min)}..={param.bound_text(param.max)}"
                )


def _rounded(values: np.ndarray, param: Number) -> np.ndarray:
    if param.whole:
        return np.floor(values) + (values - np.floor(values) >= 0.5)
    return values.astype(np.float32).astype(np.float64) if param.kind == "f32" else values


def _bounds(
    own: dict[int, Change], index: int, least: Configs, most: Configs, is_open: Sequence[bool], last_tick: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ticks `[config, moment]` at which the parameter may change, and its least and greatest value at each."""
    timed = [place for place in own if not is_open[place]]
    starts, ends = (np.minimum(ticks, LAST_TICK).astype(np.int64) for ticks in (least.change_ticks, least.change_ends))
    for place in timed:
        if own[place].duration is not None:
            ends[:, place] = starts[:, place] + np.minimum(ends[:, place], LAST_TICK - starts[:, place])
    ticks = np.hstack([np.zeros((len(least), 1), np.int64), starts[:, timed], ends[:, timed]])
    ticks[ticks > last_tick] = 0
    amounts = np.stack([least.change_values, most.change_values])[..., None]
    amounts[np.isinf(amounts)] = np.nan  # of a change that the scenario is without, which `_hull` passes over

    def in_force(place: int) -> np.ndarray:
        found: np.ndarray = (starts[:, [place]] <= ticks) & (ticks < ends[:, [place]])
        return found

    # As `engine.changes.value_at` has it.
    bounds = np.stack([least.values, most.values])[:, :, [index]] + np.zeros(ticks.shape)
    since, latest = np.full(ticks.shape, -1), np.full(ticks.shape, -1)
    for place in timed:
        if own[place].times is None:
            sets = in_force(place) & (starts[:, [place]] >= since)
            bounds = np.where(sets, amounts[:, :, place], bounds)
            since, latest = np.where(sets, starts[:, [place]], since), np.where(sets, place, latest)
    # An open `value` may come before any of the timed changes, or after it.
    others = [
        amounts[:, :, place] + np.zeros(ticks.shape) for place in own if is_open[place] and own[place].times is None
    ]
    other = _hull(*others) if others else None
    for place in timed:
        if own[place].times is not None:
            is_later = (starts[:, [place]] > since) | ((starts[:, [place]] == since) & (place > latest))
            bounds = np.where(in_force(place) & is_later, _product(bounds, amounts[:, :, place]), bounds)
            if other is not None:
                other = np.where(in_force(place), _hull(other, _product(other, amounts[:, :, place])), other)
    bounds = bounds if other is None else _hull(bounds, other)
    for place in own:
        if is_open[place] and own[place].times is not None:
            bounds = _hull(bounds, _product(bounds, amounts[:, :, place]))
    return ticks, bounds


def _hull(*bounds: np.ndarray) -> np.ndarray:
    every = np.concatenate(bounds)
    return np.stack([np.fmin.reduce(every), np.fmax.reduce(every)])


def _product(bounds: np.ndarray, times: np.ndarray) -> np.ndarray:
    return _hull(bounds * times[0], bounds * times[1])
