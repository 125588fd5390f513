"""Checks a `[search]` table against the model."""

import math
from dataclasses import dataclass

import numpy as np

from henad.errors import HenadError, about, unknown
from henad.plan.levels import Levels, Target, Values, Varied, check_factors
from henad.plan.seeds import search_seed
from henad.plan.spec import LIMIT, Axis, Search, Spec, seed_value
from henad.text import U64_MAX

_PSE_COLUMNS = {"x", "y", "x_index", "y_index", "x_min", "x_max", "y_min", "y_max", "outside", "new_cell", "hits"}


@dataclass(frozen=True)
class SearchPlan:
    """A checked search. `watched` holds the reducer columns that it reads: its objective's, or its axes'."""

    settings: Search
    space: list[Varied]
    watched: list[str]
    seed: int


def check_search(spec: Spec, search: Search, targets: dict[str, Target], reducers: list[str]) -> SearchPlan:
    if spec.block:
        raise HenadError("a spec has either [search] or [[block]] tables, not both")
    for algorithm in ("hill_climb", "genetic", "pse"):
        if getattr(search, algorithm) and algorithm != search.algorithm:
            raise HenadError(f"[search.{algorithm}] does not belong to the algorithm '{search.algorithm}'")
    if search.batch_size * spec.run.replicates > LIMIT:
        raise HenadError(f"batch_size x replicates is over the limit of {LIMIT} runs in a batch")
    if search.max_evaluations * spec.run.replicates > U64_MAX:
        raise HenadError("max_evaluations x replicates does not fit 64 bits")
    if search.genetic and search.genetic.elite_count >= search.genetic.population:
        raise HenadError("search.genetic.elite_count must be below the population")
    if not search.space:
        raise HenadError("search.space needs at least one factor")
    if search.pse and (clash := _PSE_COLUMNS & targets.keys()):
        raise HenadError(f"the tables of a 'pse' search have a column '{min(clash)}'; rename that parameter")
    watched = _watched_columns(search)
    for column in watched:
        if column not in reducers:
            raise HenadError(f"search: {unknown('reducer column', column, reducers)}")
    with about("search.space"):
        space = check_factors(search.space, targets, list(spec.set), sampled=True)
    return SearchPlan(search, list(map(_without_repeats, space)), watched, search_seed(seed_value(spec.seeds.root)))


def _watched_columns(search: Search) -> list[str]:
    if search.algorithm != "pse":
        if search.objective is None:
            raise HenadError(f"the algorithm '{search.algorithm}' needs search.objective")
        return [search.objective.column]
    if search.objective or search.pse is None:
        raise HenadError("the algorithm 'pse' takes no objective, and needs [search.pse] with its two axes")
    for name, axis in (("x_axis", search.pse.x_axis), ("y_axis", search.pse.y_axis)):
        with about(f"search.pse.{name}"):
            _check_axis(axis, search.pse.initial_samples)
    return [search.pse.x_axis.column, search.pse.y_axis.column]


def _check_axis(axis: Axis, initial_samples: int) -> None:
    if axis.min is None and axis.max is None:
        if initial_samples == 0:
            raise HenadError("an automatic range needs initial_samples of at least 1")
    elif axis.min is None or axis.max is None:
        raise HenadError("give both min and max, or neither")
    elif not (math.isfinite(axis.min) and math.isfinite(axis.max) and axis.min < axis.max):
        raise HenadError("min and max must be finite, with min below max")


def _without_repeats(factor: Varied) -> Varied:
    if factor.ordered or not isinstance(factor.levels, Levels):
        return factor
    values = factor.levels.at(np.arange(factor.levels.count))
    return Varied(factor.target, Values(values[np.sort(np.unique(values, return_index=True)[1])]))
