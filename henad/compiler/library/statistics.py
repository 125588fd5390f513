"""`statistics`. Python works with exact fractions, so a mean of whole numbers is an int if it comes out whole.

Here floats get twice their digits. Python itself takes the data for which that may not be enough.
"""

import math
import operator
import statistics
from collections import Counter
from statistics import StatisticsError
from typing import Any

import numpy as np

from henad.compiler.library import replaces
from henad.compiler.library.numbers import whole
from henad.compiler.library.precise import Precise, exact_sum, precise_sum
from henad.compiler.library.primitives import cast, each_type, fall_back, in_interpreter, may_hold, mismatch, type_name
from henad.compiler.marks import expanded, outlined

# Python gives each of these its own rounding.
_NARROW = (np.integer, np.float32, np.bool_)


@expanded
def _number(value: Any) -> Any:
    if not isinstance(value, int | float | np.number | np.bool_):
        mismatch(f"the data have to be numbers, not {type_name(value)}")
    return value


@expanded
def _numbers(data: Any, least: int, name: str) -> list[Any]:
    values = [each_type(_number, value) for value in data]
    if len(values) < least:
        raise StatisticsError(f"{name} requires at least {'one data point' if least == 1 else 'two data points'}")
    return values


def _is_moderate(value: Any) -> bool:
    """Whether a float holds it, and neither its square nor the last digits of that leave a float's range."""
    return bool(-(2**53) < value < 2**53 if isinstance(value, int) else value == 0 or 1e-100 < abs(value) < 1e100)


def _total(values: list[Any]) -> Precise | None:
    return precise_sum(values) if all(map(_is_moderate, values)) else None


@expanded
def _like(values: list[Any], result: float) -> Any:
    return np.float64(result) if may_hold(values._items, np.float64) else result


def _are_whole(values: list[Any]) -> bool:
    return all(isinstance(value, int) for value in values)


def _whole_sum(values: list[Any], power: int) -> int:
    total = cast(0, "wide")
    for value in values:
        total += cast(value, "wide") * (cast(value, "wide") if power == 2 else 1)
    return int(total)


def _fraction(numerator: int, denominator: int) -> Any:
    return numerator / denominator if numerator % denominator else whole(numerator // denominator)


@expanded
def _in_type_of(sample: Any, function: Any, *arguments: Any) -> Any:
    return in_interpreter(function, type(sample), *arguments)


@replaces(statistics.mean)
def _mean(data: Any) -> Any:
    values = _numbers(data, 1, "mean")
    if may_hold(values._items, _NARROW):
        return each_type(_in_type_of, values[0], statistics.mean, values)
    if may_hold(values._items, int) and _are_whole(values):
        return _fraction(_whole_sum(values, 1), len(values))
    total = _total(values)
    if total is None:
        return _like(values, fall_back(statistics.mean, float, values))
    return _like(values, (total / float(len(values))).rounded)


@outlined
def _sum_of_squares(values: list[Any]) -> Precise | None:
    """Of the deviations from the mean."""
    total = _total(values)
    if total is None:
        return None
    centre, offset, squares = (total / float(len(values))).rounded, Precise(0.0, 0.0), Precise(0.0, 0.0)
    for value in values:
        deviation = exact_sum(float(value), -centre)
        offset, squares = offset + deviation, squares + deviation.squared()
    return squares + -(offset.squared() / float(len(values)))


def _spread(original: Any, lost_degrees: int, is_root: bool) -> None:
    name = original.__name__

    def of(data: Any, centre: Any) -> Any:
        values = _numbers(data, 1 + lost_degrees, name)
        count, degrees = len(values), len(values) - lost_degrees
        if may_hold(values._items, _NARROW):
            return each_type(_in_type_of, 0.0 if is_root else values[0], original, values, centre)
        if centre is None:
            if not is_root and may_hold(values._items, int) and _are_whole(values):
                return _fraction(count * _whole_sum(values, 2) - _whole_sum(values, 1) ** 2, count * degrees)
            terms, squares = values, _sum_of_squares(values)
        else:
            terms = [(value - centre) * (value - centre) for value in values]
            if not is_root and may_hold(terms._items, int) and _are_whole(terms):
                return _fraction(_whole_sum(terms, 1), degrees)
            squares = _total(terms)
        if squares is None:
            result = fall_back(original, float, values, centre)
        else:
            variance = squares / float(degrees)
            result = variance.square_root() if is_root else variance.rounded
        return result if is_root else _like(terms, result)

    replaces(original)(
        (lambda data, xbar=None: of(data, xbar)) if lost_degrees else (lambda data, mu=None: of(data, mu))
    )


_spread(statistics.variance, 1, is_root=False)
_spread(statistics.pvariance, 0, is_root=False)
_spread(statistics.stdev, 1, is_root=True)
_spread(statistics.pstdev, 0, is_root=True)


@replaces(statistics.fmean)
def _fmean(data: Any, weights: Any = None) -> float:
    values = _numbers(data, 1, "fmean")
    if weights is None:
        return math.fsum(values) / len(values)
    shares = list(weights)
    if len(shares) != len(values):
        raise StatisticsError("data and weights must be the same length")
    total = math.fsum(shares)
    if not total:
        raise StatisticsError("sum of weights must be non-zero")
    return math.fsum(map(operator.mul, values, shares)) / total


@replaces(statistics.geometric_mean)
def _geometric_mean(data: Any) -> float:
    values = _numbers(data, 1, "geometric_mean")
    if not all(value > 0 for value in values):
        return float(fall_back(statistics.geometric_mean, float, values))
    return math.exp(statistics.fmean(map(math.log, values)))


@replaces(statistics.harmonic_mean)
def _harmonic_mean(data: Any, weights: Any = None) -> Any:
    return in_interpreter(statistics.harmonic_mean, int | float, data, weights)


@expanded
def _in_order(data: Any) -> list[Any]:
    values = sorted(data)
    if not values:
        raise StatisticsError("no median for empty data")
    return values


@replaces(statistics.median)
def _median(data: Any) -> Any:
    values = _in_order(data)
    middle = len(values) // 2
    return values[middle] if len(values) % 2 else (values[middle - 1] + values[middle]) / 2


@replaces(statistics.median_low)
def _median_low(data: Any) -> Any:
    values = _in_order(data)
    return values[(len(values) - 1) // 2]


@replaces(statistics.median_high)
def _median_high(data: Any) -> Any:
    values = _in_order(data)
    return values[len(values) // 2]


@replaces(statistics.median_grouped)
def _median_grouped(data: Any, interval: Any = 1.0) -> Any:
    return in_interpreter(statistics.median_grouped, float, data, interval)


@replaces(statistics.mode)
def _mode(data: Any) -> Any:
    counts = Counter(iter(data))
    if not counts:
        raise StatisticsError("no mode for empty data")
    return max(counts, key=counts.__getitem__)


@replaces(statistics.multimode)
@expanded
def _multimode(data: Any) -> Any:
    counts = Counter(iter(data))
    most = max(counts.values(), default=0)
    return [value for value, count in counts.items() if count == most]


@replaces(statistics.quantiles)
@expanded
def _quantiles(data: Any, *, n: Any = 4, method: str = "exclusive") -> Any:
    values = sorted(data)
    if whole(n, "n") < 1 or len(values) < 2 or method not in ("exclusive", "inclusive"):
        fall_back(_check_quantiles, None, values, n, method)
        return values * (n - 1)
    return [_cut(values, number, whole(n), method == "inclusive") for number in range(1, n)]


def _check_quantiles(values: list[Any], parts: int, method: str) -> None:
    """It raises, except that from Python 3.13 one value is enough."""
    statistics.quantiles(values, n=parts, method=method)


def _cut(values: list[Any], number: int, parts: int, is_inclusive: bool) -> Any:
    position = number * (len(values) - 1) + parts if is_inclusive else number * (len(values) + 1)
    above = min(max(position // parts, 1), len(values) - 1)
    share = position - above * parts
    return (values[above - 1] * (parts - share) + values[above] * share) / parts


def _sum_of_products(x: Any, y: Any, name: str) -> float:
    """Of the deviations from the means."""
    if len(x) != len(y):
        raise StatisticsError(f"{name} requires that both inputs have same number of data points")
    if len(x) < 2:
        raise StatisticsError(f"{name} requires at least two data points")
    x_mean, y_mean = statistics.fmean(x), statistics.fmean(y)
    return math.fsum((one - x_mean) * (other - y_mean) for one, other in zip(x, y))  # noqa: B905


@replaces(statistics.covariance)
def _covariance(x: Any, y: Any, /) -> float:
    return _sum_of_products(x, y, "covariance") / (len(x) - 1)


@replaces(statistics.linear_regression)
def _linear_regression(x: Any, y: Any, /) -> Any:
    together, spread = _sum_of_products(x, y, "linear regression"), _sum_of_products(x, x, "linear regression")
    if not spread:
        raise StatisticsError("x is constant")
    return statistics.LinearRegression(together / spread, statistics.fmean(y) - together / spread * statistics.fmean(x))


@replaces(statistics.correlation)
def _correlation(x: Any, y: Any, /) -> float:
    together = _sum_of_products(x, y, "correlation")
    apart = math.sqrt(_sum_of_products(x, x, "correlation") * _sum_of_products(y, y, "correlation"))
    if not apart:
        raise StatisticsError("at least one of the inputs is constant")
    return together / apart
