"""Notes a run's stats at the observed ticks. `scoring.py` makes distances of them."""

import numpy as np

from henad.compiler.marks import rare
from henad.compiler.structs import Floats, Ints, Struct
from henad.plan.measure import Protocol

UNCHECKED = True


class Fit(Struct):
    column: int
    is_incidence: int
    # Its observations.
    first: int
    stop: int


class Fits(Struct):
    rules: tuple[Fit, ...]
    next: Ints  # for each fit, the first observation that the run has not reached
    # For each observation.
    ticks: Ints
    levels: Floats
    stored: Ints  # the indices of the levels that have a column in the table


def new_fits(protocol: Protocol) -> Fits:
    rules = []
    ticks: list[int] = []
    places: dict[str, int] = {}
    for reducer in protocol.reducers:
        if observed := reducer.observed:
            first, stop = len(ticks), len(ticks) + len(observed.ticks)
            rules.append(Fit(column=reducer.column, is_incidence=observed.is_incidence, first=first, stop=stop))
            places.update(zip(observed.columns, range(first, stop), strict=True))
            ticks += observed.ticks
    return Fits(
        rules=tuple(rules),
        next=np.array([fit.first for fit in rules], np.int64),
        ticks=np.array(ticks, np.int64),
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
def finish_fits(fits: Fits, last_stats: Floats, stored_levels: Floats) -> None:
    levels = fits.levels
    for row in range(len(fits.rules)):
        fit = fits.rules[row]
        # Leaving out what a stopped run never reached would reward it for stopping.
        for index in range(fits.next[row], fit.stop):
            levels[index] = 0.0 if fit.is_incidence else last_stats[fit.column]
    for column in range(len(fits.stored)):
        stored_levels[column] = levels[fits.stored[column]]
