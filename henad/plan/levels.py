"""A factor's target and levels, checked against the model. A range is never expanded: its levels are computed."""

import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from henad.errors import HenadError, about, unknown
from henad.model.params import Listed, Number, Param, value_text
from henad.model.schema import Schema
from henad.plan.spec_tables import LIMIT, Factor, Range
from henad.text import U64_MAX, number_text, parse_whole, to_f32


@dataclass(frozen=True)
class Target:
    """A config column: a parameter, whose values are float64, or an action's tick, a uint64."""

    column: str
    index: int
    param: Param | None

    @property
    def dtype(self) -> type:
        return np.uint64 if self.param is None else np.float64

    @property
    def whole(self) -> bool:
        return self.param is None or (isinstance(self.param, Number) and self.param.whole)

    def parse(self, text: str) -> float:
        return parse_whole(text) if self.param is None else self.param.parse(text)

    def text(self, value: float) -> str:
        return str(value) if self.param is None else self.param.text(value)


def targets_of(schema: Schema, action_names: Sequence[str]) -> dict[str, Target]:
    """By column, in the tables' order."""
    params = [Target(param.id, index, param) for index, param in enumerate(schema.params)]
    actions = [Target(f"action.{name}", index, None) for index, name in enumerate(action_names)]
    return {target.column: target for target in (*params, *actions)}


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
class Varied:
    """A checked factor. It is `ordered` if it is a range without a step."""

    target: Target
    levels: Levels | Continuous
    ordered: bool = False

    def decode(self, shares: np.ndarray) -> np.ndarray:
        """The value for each number from 0 to 1."""
        if isinstance(self.levels, Continuous):
            return self.levels.between(shares)
        count = self.levels.count
        positions = [min(int(share * count), count - 1) for share in shares.tolist()]
        return self.levels.at(np.array(positions, np.uint64))

    def key(self, share: float) -> Hashable:
        """Equal for two numbers that decode to the same value. For one number, this is far quicker than `decode`."""
        levels = self.levels
        if not isinstance(levels, Continuous):
            return min(int(share * levels.count), levels.count - 1)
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
            varied.append(Varied(target, _levels(factor, target, sampled), bool(factor.range) and _stepless(factor)))
    check_targets([factor.target for factor in varied], fixed)
    return varied


def check_targets(varied: Sequence[Target], fixed: Sequence[str]) -> None:
    for number, target in enumerate(varied):
        if target in varied[:number]:
            raise HenadError(f"'{target.column}' is varied twice")
        if target.column in fixed:
            raise HenadError(f"'{target.column}' is both fixed and varied")


def _stepless(factor: Factor) -> bool:
    return factor.range is not None and factor.range.step is None


def _target(factor: Factor, targets: dict[str, Target]) -> Target:
    if (factor.param is None) == (factor.action is None):
        raise HenadError("a factor needs exactly one of `param` and `action`")
    if factor.param is not None:
        ids = [column for column, target in targets.items() if target.param]
        if factor.param not in ids:
            raise unknown("parameter", factor.param, ids)
    elif factor.column not in targets:
        names = [column.removeprefix("action.") for column, target in targets.items() if not target.param]
        raise HenadError(f"{unknown('action name', factor.action or '', names)}: schedule it with --act or [[action]]")
    return targets[factor.column]


def _levels(factor: Factor, target: Target, sampled: bool) -> Levels | Continuous:
    if sum(form is not None for form in (factor.values, factor.range, factor.levels)) != 1:
        raise HenadError("give exactly one of `values`, `range` and `levels`")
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
            raise HenadError("a range of real numbers needs a step, unless the design samples it")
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
        if isinstance(param, Number):
            param.checked(param.rounded(end), number_text(end))
        elif not 0 <= end <= U64_MAX:
            raise HenadError(f"{number_text(end)} is not a tick")
    if param and not target.whole:
        return Continuous(low, high, param.kind == "f32") if step is None else RealSteps(param, low, high, step)
    if not all(float(number).is_integer() for number in (low, high, step or 1)):
        raise HenadError("this range's min, max and step must be whole numbers")
    stride = int(step or 1)
    return WholeSteps(int(low), stride, (int(high) - int(low)) // stride + 1, target.dtype)
