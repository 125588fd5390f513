"""The quantiles of the named distributions, with the same bits on every machine, which scipy's do not have.

Each has a smooth density with one peak on a suitable scale: the value's own, its logarithm or its log-odds. That
density is integrated once on a fine grid, and quantiles are interpolated.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from henad.errors import HenadError
from henad.plan.portable import exp, log
from henad.plan.spec_tables import Distribution
from henad.text import number_text

_CELLS = 8192  # on each side of the peak
_TAIL = 25.0  # the grid ends where the log density has fallen by this much, which is 7 SD of a normal
_LARGEST_SHAPE, _SMALLEST_SHAPE = 1e8, 1e-3
FORMS = {
    "normal": [("mean", "sd")],
    "lognormal": [("mean", "sd"), ("meanlog", "sdlog")],
    "gamma": [("mean", "sd"), ("shape", "scale"), ("shape", "rate")],
    "beta": [("mean", "sd"), ("alpha", "beta")],
}


@dataclass(frozen=True)
class Density:
    """A distribution of `value(y)`, where `y` has `log_density` but for a constant. `position` inverts `value`."""

    log_density: Callable[[Any], Any]
    peak: float
    value: Callable[[Any], Any]
    position: Callable[[float], float]


class Quantiles:
    """Those of `density`, truncated to the values from `low` to `high`.

    Attributes:
        weight: The integral of the density between them.
    """

    def __init__(self, density: Density, low: float = -math.inf, high: float = math.inf) -> None:
        first, last = density.position(low), density.position(high)
        top = min(max(density.peak, first), last)
        if not (
            first < last and abs(top) < 1e100 and density.log_density(top) > density.log_density(density.peak) - 500
        ):
            raise HenadError("the distribution has no weight between the least and the greatest value allowed")
        steps = np.arange(_CELLS + 1) / _CELLS
        sides = (top + (_end(density, top, bound) - top) * (steps * steps) for bound in (first, last))
        self._value, self._grid = density.value, np.unique(np.concatenate(list(sides)))
        left, right = self._grid[:-1], self._grid[1:]
        at_left, at_middle, at_right = (
            exp(density.log_density(y) - density.log_density(density.peak)) for y in (left, (left + right) / 2, right)
        )
        totals = np.cumsum((right - left) * (at_left + 4 * at_middle + at_right) / 6)
        self.weight = float(totals[-1])
        self._shares, firsts = np.unique(np.append(0.0, totals / self.weight), return_index=True)
        self._grid = self._grid[firsts]

    def __call__(self, shares: Any) -> Any:
        cell = self._shares[1:-1].searchsorted(shares)
        within = (shares - self._shares[cell]) / (self._shares[cell + 1] - self._shares[cell])
        return self._value(self._grid[cell] + within * (self._grid[cell + 1] - self._grid[cell]))


def _end(density: Density, top: float, bound: float) -> float:
    """From `top` towards `bound`, as far as the density matters."""
    floor, inside, outside = density.log_density(top) - _TAIL, top, top + math.copysign(1.0, bound - top)
    while density.log_density(outside) > floor:
        outside += outside - top
    for _ in range(40):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if density.log_density(middle) > floor else (inside, middle)
    return float(min(outside, bound) if bound >= top else max(outside, bound))


def density_of(distribution: Distribution) -> Density:
    name, given = distribution.name, distribution.settings
    if set(given) not in map(set, FORMS[name]):
        forms = ", or ".join(" and ".join(f"`{key}`" for key in form) for form in FORMS[name])
        raise HenadError(f"a {name} distribution takes {forms}")
    for key, number in given.items():
        least = -1e100 if key == "meanlog" or (name, key) == ("normal", "mean") else 1e-100
        if not least <= number <= 1e100:
            kind = "a finite number" if least < 0 else "a finite number above 0"
            raise HenadError(f"the `{key}` of a {name} distribution must be {kind}, not {number_text(number)}")
    return {"normal": _normal, "lognormal": _lognormal, "gamma": _gamma, "beta": _beta}[name](given)


def _logarithm(x: float) -> float:
    return -math.inf if x <= 0 else math.inf if x == math.inf else float(log(x))


def _normal(given: dict[str, float]) -> Density:
    mean, sd = given["mean"], given["sd"]
    return Density(lambda y: -y * y / 2, 0.0, lambda y: mean + sd * y, lambda x: (x - mean) / sd)


def _lognormal(given: dict[str, float]) -> Density:
    if "mean" in given:
        spread = given["sd"] / given["mean"]
        variance = _logarithm(1 + spread * spread) if spread > 1e-4 else spread * spread
        given = {"meanlog": _logarithm(given["mean"]) - variance / 2, "sdlog": math.sqrt(variance)}
    if not (given["sdlog"] >= 1e-100 and abs(given["meanlog"]) + 8 * given["sdlog"] < 700):
        raise HenadError("this lognormal distribution's values do not fit a float. `meanlog` is the mean of their log")
    normal = _normal({"mean": given["meanlog"], "sd": given["sdlog"]})
    return Density(normal.log_density, 0.0, lambda y: exp(normal.value(y)), lambda x: normal.position(_logarithm(x)))


def _gamma(given: dict[str, float]) -> Density:
    if "mean" in given:
        mean, shape = given["mean"], (given["mean"] / given["sd"]) * (given["mean"] / given["sd"])
    else:
        shape = given["shape"]
        mean = shape * given["scale"] if "scale" in given else shape / given["rate"]
    _check_shapes(shape)
    return Density(
        lambda y: shape * (y - exp(np.minimum(y, 100.0))), 0.0, lambda y: mean * exp(y), lambda x: _logarithm(x / mean)
    )


def _beta(given: dict[str, float]) -> Density:
    if "mean" in given:
        mean = given["mean"]
        total = mean * (1 - mean) / (given["sd"] * given["sd"]) - 1
        if total <= 0:
            raise HenadError("a beta distribution needs a `mean` below 1, and an `sd` below sqrt(mean * (1 - mean))")
        given = {"alpha": mean * total, "beta": (1 - mean) * total}
    alpha, beta = given["alpha"], given["beta"]
    _check_shapes(alpha, beta)
    return Density(
        lambda y: alpha * np.minimum(y, 0) - beta * np.maximum(y, 0) - (alpha + beta) * log(1 + exp(-abs(y))),
        _logarithm(alpha / beta),
        lambda y: 1 / (1 + exp(-y)),
        lambda x: math.inf if x >= 1 else _logarithm(max(x, 0) / (1 - max(x, 0))),
    )


def _check_shapes(*shapes: float) -> None:
    for shape in shapes:
        if not _SMALLEST_SHAPE <= shape <= _LARGEST_SHAPE:
            raise HenadError(
                f"this distribution has a shape of {shape:.3g}, outside {_SMALLEST_SHAPE:g} to {_LARGEST_SHAPE:g}"
            )
