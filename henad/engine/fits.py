"""Distances between a run's samples and observations."""

import math

import numpy as np

from henad.compiler.library.primitives import c_function, operation
from henad.compiler.marks import rare
from henad.compiler.structs import Floats, Ints, Struct
from henad.kernels.stats import has_value
from henad.plan.distances import LEAST_POISSON_MEAN
from henad.plan.measure import Protocol

UNCHECKED = True
_DISTANCES = ("rmse", "mae", "poisson")
_RMSE, _MAE, _POISSON = range(len(_DISTANCES))


class Fit(Struct):
    reducer: int
    column: int
    distance: int
    changes: int
    scale: float
    # Its observations.
    first: int
    stop: int


class Fits(Struct):
    rules: tuple[Fit, ...]
    next: Ints  # for each fit, the first observation that the run has not reached
    # For each observation.
    ticks: Ints
    observed: Floats
    levels: Floats
    stored: Ints  # the indices of the levels that have a column in the table


def new_fits(protocol: Protocol) -> Fits:
    rules = []
    ticks: list[int] = []
    values: list[float] = []
    places: dict[str, int] = {}
    for index, reducer in enumerate(protocol.reducers):
        if observed := reducer.observed:
            fit = Fit(reducer=index, column=reducer.column, changes=observed.changes, scale=observed.scale)
            fit.distance = _DISTANCES.index(observed.distance)
            fit.first, fit.stop = len(ticks), len(ticks) + len(observed.ticks)
            rules.append(fit)
            places.update(zip(observed.columns, range(fit.first, fit.stop), strict=True))
            ticks += observed.ticks
            values += observed.values
    return Fits(
        rules=tuple(rules),
        next=np.array([fit.first for fit in rules], np.int64),
        ticks=np.array(ticks, np.int64),
        observed=np.array(values, np.float64),
        levels=np.zeros(len(ticks)),
        stored=np.array([places[column] for column in protocol.level_columns], np.int64),
    )


def begin_fits(fits: Fits) -> None:
    for row in range(len(fits.rules)):
        fits.next[row] = fits.rules[row].first


def observe(fits: Fits, tick: int, stats: Floats) -> None:
    for row in range(len(fits.rules)):
        fit, index = fits.rules[row], fits.next[row]
        if index < fit.stop and fits.ticks[index] == tick:
            fits.levels[index], fits.next[row] = stats[fit.column], index + 1


@rare
def finish_fits(fits: Fits, last_stats: Floats, reducers: Floats, stored_levels: Floats) -> None:
    levels = fits.levels
    for row in range(len(fits.rules)):
        fit = fits.rules[row]
        # Leaving out what a stopped run never reached would reward it for stopping.
        for index in range(fits.next[row], fit.stop):
            levels[index] = last_stats[fit.column]
        reducers[fit.reducer] = _distance(fit, fits.observed, levels)
    for column in range(len(fits.stored)):
        stored_levels[column] = levels[fits.stored[column]]


def _distance(fit: Fit, observed: Floats, levels: Floats) -> float:
    """Over the observations for which both the data and the stat have a value."""
    total, count = 0.0, 0
    for index in range(fit.first, fit.stop):
        if not math.isnan(observed[index]):
            level, before = levels[index], levels[index - 1] if fit.changes else 0.0
            if has_value(level) and has_value(before):
                total += _term(fit.distance, observed[index], fit.scale * (level - before))
                count += 1
    if not (count and math.isfinite(total)):
        return math.nan
    if fit.distance == _POISSON:
        return total
    return operation("sqrt", total / count) if fit.distance == _RMSE else total / count


def _term(distance: int, observed: float, modelled: float) -> float:
    if distance == _RMSE:
        return (modelled - observed) * (modelled - observed)
    if distance == _MAE or not math.isfinite(modelled):
        return abs(modelled - observed)
    if observed == 0:
        return 2 * max(modelled, 0.0)
    mean = max(modelled, LEAST_POISSON_MEAN)
    return float(2 * (observed * c_function("log", float, observed / mean) - (observed - mean)))
