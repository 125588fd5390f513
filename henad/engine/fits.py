"""Distances between a run's samples and observations."""

import math

import numpy as np

from henad.jit.helpers import helper, inlined
from henad.jit.record import Record
from henad.plan.distances import LEAST_POISSON_MEAN
from henad.plan.measure import Protocol

_DISTANCES = ("rmse", "mae", "poisson")
_RMSE, _MAE, _POISSON = range(len(_DISTANCES))
# `first` and `stop` delimit a fit's observations, and `next` is the first that the run has not reached.
_FIT = np.dtype(
    [(name, "i8") for name in ("reducer", "column", "distance", "changes", "first", "stop", "next")] + [("scale", "f8")]
)


def new_fits(protocol: Protocol) -> Record:
    rules = []
    ticks: list[int] = []
    values: list[float] = []
    places: dict[str, int] = {}
    for index, reducer in enumerate(protocol.reducers):
        if observed := reducer.observed:
            first, stop = len(ticks), len(ticks) + len(observed.ticks)
            distance = _DISTANCES.index(observed.distance)
            rules.append((index, reducer.column, distance, observed.changes, first, stop, first, observed.scale))
            places.update(zip(observed.columns, range(first, stop), strict=True))
            ticks += observed.ticks
            values += observed.values
    return Record(
        rules=np.array(rules, _FIT),
        ticks=np.array(ticks, np.int64),
        observed=np.array(values, np.float64),
        levels=np.zeros(len(ticks)),
        stored=np.array([places[column] for column in protocol.level_columns], np.int64),  # indices of `levels`
    )


@inlined
def begin_fits(fits: Record) -> None:
    for fit in fits.rules:
        fit["next"] = fit["first"]  # Python calls this too, and has no attributes on a record


@inlined
def observe(fits: Record, tick: int, stats: np.ndarray) -> None:
    for fit in fits.rules:
        if fit.next < fit.stop and fits.ticks[fit.next] == tick:
            fits.levels[fit.next] = stats[fit.column]
            fit.next += 1


@helper
def finish_fits(fits: Record, last_stats: np.ndarray, reducers: np.ndarray, stored_levels: np.ndarray) -> None:
    levels = fits.levels
    for fit in fits.rules:
        # Leaving out what a stopped run never reached would reward it for stopping.
        for index in range(fit.next, fit.stop):
            levels[index] = last_stats[fit.column]
        total, count = 0.0, 0
        for index in range(fit.first, fit.stop):
            if not math.isnan(fits.observed[index]):
                modelled = fit.scale * (levels[index] - levels[index - 1] if fit.changes else levels[index])
                total += _term(fit.distance, fits.observed[index], modelled)
                count += 1
        if math.isfinite(total):
            mean = total / count
            reducers[fit.reducer] = (
                math.sqrt(mean) if fit.distance == _RMSE else mean if fit.distance == _MAE else total
            )
    for column in range(len(fits.stored)):
        stored_levels[column] = levels[fits.stored[column]]


@inlined
def _term(distance: int, observed: float, modelled: float) -> float:
    if distance == _RMSE:
        return (modelled - observed) * (modelled - observed)
    if distance == _MAE or not math.isfinite(modelled):
        return abs(modelled - observed)
    if observed == 0:
        return 2 * max(modelled, 0.0)
    mean = max(modelled, LEAST_POISSON_MEAN)
    return 2 * (observed * math.log(observed / mean) - (observed - mean))
