"""A factor's target and levels, checked against the model. A range is never expanded: its levels are computed."""

import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any

import numpy as np

from henad.errors import HenadError, about, unknown
from henad.model.params import Listed, Number, Param, value_text
from henad.plan import portable
from henad.plan.distributions import Quantiles, density_of
from henad.plan.spec_tables import LIMIT, Distribution, Factor, Range
from henad.plan.targets import Target
from henad.text import U64_MAX, number_text, to_f32

_MOST_LOG_LEVELS = 65_536
_MOST_CUT_UNASKED = 0.01  # of a distribution, by its parameter's own bounds
_LAST_DRAWN_TICK = 2.0**53


class Levels(ABC):
    """Countable values."""

    count: int

    @abstractmethod
    def at(self, positions: np.ndarray) -> np.ndarray: ...


class Values(Levels):
    def __init__(self, values: np.ndarray) -> None:
        self.values, self.count = values, len(values)

    def at(self, positions: np.ndarray) -> np.ndarray:
        return self.values[positions]


@dataclass
class WholeSteps(Levels):
    first: int
    step: int
    count: int
    dtype: type

    def at(self, positions: np.ndarray) -> np.ndarray:
        exact = np.uint64 if self.dtype is np.uint64 else np.int64
        step = self.step if self.count > 1 else 0
        return (exact(self.first) + positions.astype(exact) * exact(step)).astype(self.dtype)


class RealSteps(Levels):
    def __init__(self, param: Param, low: float, high: float, step: float) -> None:
        span = (high - low) / step
        if not span < 2 * LIMIT:
            raise HenadError(f"the range has more than the limit of {LIMIT} levels")
        tolerance = max(span, 1) * 1e-9
        self.count = math.floor(span + tolerance) + 1
        self._ends_on_high = span - (self.count - 1) <= tolerance
        self._single, self._low, self._high, self._step = param.kind == "f32", low, high, step

    def at(self, positions: np.ndarray) -> np.ndarray:
        values = self._low + positions * self._step if self._single else self._decimal_levels(positions)
        if self._ends_on_high:
            values[positions == self.count - 1] = self._high
        return values.astype(np.float32).astype(np.float64) if self._single else values

    def _decimal_levels(self, positions: np.ndarray) -> np.ndarray:
        """Summed as decimals, so that 0.1 + 2 * 0.1 is the 0.3 that a list or `--set` would give."""
        low, step = Decimal(repr(self._low)), Decimal(repr(self._step))
        distinct, inverse = np.unique(positions, return_inverse=True)
        return np.array([float(low + position * step) for position in distinct.tolist()])[inverse]


@dataclass(frozen=True)
class Continuous:
    """Every value of a real parameter from `low` to `high`."""

    low: float
    high: float
    single: bool

    def between(self, shares: np.ndarray) -> np.ndarray:
        values = self.low + shares * (self.high - self.low)
        precision = np.float32 if self.single else np.float64
        return np.clip(values.astype(precision), precision(self.low), precision(self.high)).astype(np.float64)


@dataclass(frozen=True)
class Distributed(Continuous):
    """The values from `low` to `high`, not all equally likely. A whole `target` takes the nearest whole number."""

    quantile: Callable[[Any], Any]
    target: Target

    def between(self, shares: np.ndarray) -> np.ndarray:
        values = np.minimum(np.maximum(self.quantile(shares), self.low), self.high)
        if self.target.whole:
            values = np.floor(values + 0.5)
        return (values.astype(np.float32) if self.single else values).astype(self.target.dtype)


@dataclass(frozen=True)
class Varied:
    """A checked factor. It is `ordered` if it is a distribution, or a range without a step."""

    target: Target
    levels: Levels | Continuous
    ordered: bool = False

    def decode(self, shares: np.ndarray) -> np.ndarray:
        """The value for each number from 0 to 1."""
        if isinstance(self.levels, Continuous):
            return self.levels.between(shares)
        return self.levels.at(self.positions(shares))

    def positions(self, shares: np.ndarray) -> np.ndarray:
        """Among countable levels."""
        assert isinstance(self.levels, Levels)
        count = self.levels.count
        return np.array([min(int(share * count), count - 1) for share in shares.tolist()], np.uint64)

    @property
    def extremes(self) -> np.ndarray:
        """Its least and its greatest value."""
        values = self.levels.values if isinstance(self.levels, Values) else self.decode(np.array([0.0, 1.0]))
        return np.array([values.min(), values.max()])

    def key(self, share: float) -> Hashable:
        """Equal for two numbers that decode to the same value. For one number, this is far quicker than `decode`."""
        levels = self.levels
        if not isinstance(levels, Continuous):
            return min(int(share * levels.count), levels.count - 1)
        if isinstance(levels, Distributed):
            return float(levels.between(np.asarray(share)))
        value = min(max(levels.low + share * (levels.high - levels.low), levels.low), levels.high)
        return struct.pack("<d", to_f32(value) if levels.single else value)


def check_factors(
    factors: Sequence[Factor], targets: dict[str, Target], fixed: Sequence[str], *, sampled: bool
) -> list[Varied]:
    """Where factors are `sampled`, a range without a step stands for all of its values."""
    varied = []
    for factor in factors:
        target = _target(factor, targets)
        with about(f"factor '{target.column}'"):
            varied.append(Varied(target, _levels(factor, target, sampled), _stepless(factor)))
    check_targets([factor.target for factor in varied], fixed)
    return varied


def check_targets(varied: Sequence[Target], fixed: Sequence[str]) -> None:
    for number, target in enumerate(varied):
        if target in varied[:number]:
            raise HenadError(f"'{target.column}' is varied twice")
        if target.column in fixed:
            raise HenadError(f"'{target.column}' is both fixed and varied")


def _stepless(factor: Factor) -> bool:
    return factor.distribution is not None or (factor.range is not None and factor.range.step is None)


def _target(factor: Factor, targets: dict[str, Target]) -> Target:
    if sum(name is not None for name in (factor.param, factor.action, factor.change)) != 1:
        raise HenadError("a factor needs exactly one of `param`, `action` and `change`")
    if factor.param is not None:
        ids = [column for column, target in targets.items() if target.array == "values"]
        if factor.param not in ids:
            raise unknown("parameter", factor.param, ids)
    elif factor.column not in targets:
        kind, _, name = factor.column.partition(".")
        names = [column.removeprefix(f"{kind}.") for column in targets if column.startswith(f"{kind}.")]
        if kind == "change":
            raise HenadError(f"{unknown('change', name, names)}: write NAME.KEY, for a key that the change has")
        raise HenadError(f"{unknown('action name', name, names)}: schedule it with --act or [[action]]")
    return targets[factor.column]


def _levels(factor: Factor, target: Target, sampled: bool) -> Levels | Continuous:
    if sum(form is not None for form in (factor.values, factor.range, factor.levels, factor.distribution)) != 1:
        raise HenadError("give exactly one of `values`, `range`, `levels` and `distribution`")
    if factor.distribution:
        if not sampled:
            raise HenadError("a distribution needs a design that samples it, such as 'lhs', or a search")
        return _distributed(factor.distribution, target)
    if factor.values is not None:
        if not factor.values:
            raise HenadError("its list of values is empty")
        return Values(np.array([target.parse(value_text(value).strip()) for value in factor.values], target.dtype))
    if factor.range is None:
        if not isinstance(target.param, Listed):
            raise HenadError("'all' is for a bool or a choice; list the values or give a range")
        return Values(np.arange(len(target.param.options), dtype=np.float64))
    levels = _range_levels(factor.range, target)
    if not (sampled and _stepless(factor)):
        if isinstance(levels, Continuous):
            kind = "on a log scale" if factor.range.scale == "log" else "of real numbers"
            raise HenadError(f"a range {kind} needs a step, unless the design samples it")
        if levels.count > LIMIT:
            raise HenadError(f"the range has {levels.count} levels, over the limit of {LIMIT}")
    return levels


def _range_levels(span: Range, target: Target) -> Levels | Continuous:
    param, low, high, step = target.param, span.min, span.max, span.step
    if isinstance(param, Listed):
        raise HenadError("a bool or a choice takes a list or 'all', not a range")
    if not all(math.isfinite(number) for number in (low, high, high - low, 1 if step is None else step)):
        raise HenadError("a range's numbers must be finite")
    if low > high:
        raise HenadError(f"the range's min {number_text(low)} is above its max {number_text(high)}")
    if step is not None and step <= 0:
        raise HenadError("a range's step must be above 0")
    for end in (low, high):
        _check_end(end, param)
    if span.scale == "log":
        return _log_levels(low, high, step, target)
    if param and not target.whole:
        return Continuous(low, high, param.kind == "f32") if step is None else RealSteps(param, low, high, step)
    if not all(float(number).is_integer() for number in (low, high, step or 1)):
        raise HenadError("this range's min, max and step must be whole numbers")
    stride = int(step or 1)
    return WholeSteps(int(low), stride, (int(high) - int(low)) // stride + 1, target.dtype)


def _check_end(end: float, param: Param | None) -> None:
    if isinstance(param, Number):
        param.checked(param.rounded(end), number_text(end))
    elif not 0 <= end <= U64_MAX:
        raise HenadError(f"{number_text(end)} is not a tick")


def _drawn(quantile: Callable[[Any], Any], low: float, high: float, target: Target) -> Distributed:
    if target.whole and not (float(low).is_integer() and float(high).is_integer()):
        raise HenadError("its min and max must be whole numbers")
    return Distributed(low, high, target.param is not None and target.param.kind == "f32", quantile, target)


def _log_levels(low: float, high: float, ratio: float | None, target: Target) -> Levels | Continuous:
    if low <= 0:
        raise HenadError("a range on a log scale needs a min above 0")
    if target.param is None and high > _LAST_DRAWN_TICK:
        raise HenadError(f"a range on a log scale must end by tick {number_text(_LAST_DRAWN_TICK)}")
    first, last = portable.log(low), portable.log(high + 1 if target.whole and ratio is None else high)
    # The whole number n stands for the values from n to n + 1.
    shift = 0.5 if target.whole else 0.0
    drawn = _drawn(lambda shares: portable.exp(first + shares * (last - first)) - shift, low, high, target)
    if ratio is None:
        return drawn
    if ratio <= 1:
        raise HenadError("on a log scale, `step` is the ratio of each level to the one before, and must be above 1")
    span = (last - first) / portable.log(ratio)
    if span >= _MOST_LOG_LEVELS:
        raise HenadError(f"the range has more than the limit of {_MOST_LOG_LEVELS} levels on a log scale")
    # As decimals, so that 0.001 * 10 * 10 is the 0.1 that a list or `--set` would give.
    exact, shortened, level, levels = Context(prec=40), Context(prec=15), Decimal(repr(low)), []
    for _ in range(math.floor(span + 1e-8) + 1):
        levels.append(min(max(float(shortened.plus(level)), low), high))
        level = exact.multiply(level, Decimal(repr(ratio)))
    return Values(np.unique(_drawn(np.asarray, low, high, target).between(np.array(levels))))


def _distributed(distribution: Distribution, target: Target) -> Distributed:
    param, density = target.param, density_of(distribution)
    if isinstance(param, Listed):
        raise HenadError("a bool or a choice takes a list or 'all', not a distribution")
    least, most = (param.min, param.max) if isinstance(param, Number) else (0.0, _LAST_DRAWN_TICK)
    for end in (distribution.min, distribution.max):
        if end is not None:
            _check_end(end, param)
    asked_low = -math.inf if distribution.min is None else distribution.min
    asked_high = math.inf if distribution.max is None else distribution.max
    if asked_low >= asked_high:
        raise HenadError(f"its min {number_text(asked_low)} is not below its max {number_text(asked_high)}")
    low, high, margin = max(least, asked_low), min(most, asked_high), 0.5 * target.whole
    quantiles = Quantiles(density, low - margin, high + margin)
    cut = 1 - quantiles.weight / Quantiles(density, asked_low - margin, asked_high + margin).weight
    if cut > _MOST_CUT_UNASKED:
        bounds = f"{param.bound_text(least)}..={param.bound_text(most)}" if isinstance(param, Number) else "the ticks"
        raise HenadError(
            f"{cut:.0%} of this distribution lies outside {bounds}. Choose another, or truncate it with `min` or `max`"
        )
    return _drawn(quantiles, low, high, target)
