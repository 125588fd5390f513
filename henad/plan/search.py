"""Checks a `[search]` table against the model."""

from dataclasses import dataclass

import numpy as np

from henad.errors import HenadError, about, unknown
from henad.plan.distances import Distance
from henad.plan.levels import Levels, Values, Varied, check_factors
from henad.plan.measure import Protocol
from henad.plan.seeds import generator_start, search_seed
from henad.plan.spec import Spec
from henad.plan.spec_tables import LIMIT, Search, seed_value
from henad.plan.targets import Target
from henad.search import METHODS
from henad.text import U64_MAX

_PSE_COLUMNS = {"x", "y", "x_index", "y_index", "x_min", "x_max", "y_min", "y_max", "outside", "new_cell", "hits"}


@dataclass(frozen=True)
class SearchPlan:
    """A checked search. `watched` holds the reducer columns that it reads: its objective's, or its axes'.

    `fit` has the observations, if the objective judges the replicates' mean curve.
    """

    settings: Search
    space: list[Varied]
    watched: list[str]
    seed: int
    fit: Distance | None = None

    @property
    def told(self) -> list[str]:
        """The columns of `runs.csv` that the method is told."""
        return [*self.watched, *(self.fit.columns if self.fit else ())]

    @property
    def generator_state(self) -> int:
        return generator_start(self.seed)


def check_search(spec: Spec, search: Search, targets: dict[str, Target], protocol: Protocol) -> SearchPlan:
    if spec.block:
        raise HenadError("a spec has either [search] or [[block]] tables, not both")
    for algorithm in METHODS:
        if getattr(search, algorithm, None) and algorithm != search.algorithm:
            raise HenadError(f"[search.{algorithm}] does not belong to the algorithm '{search.algorithm}'")
    if search.batch_size * spec.run.replicates > LIMIT:
        raise HenadError(f"batch_size x replicates is over the limit of {LIMIT} runs in a batch")
    if search.max_evaluations * spec.run.replicates > U64_MAX:
        raise HenadError("max_evaluations x replicates does not fit 64 bits")
    if not search.space:
        raise HenadError("search.space needs at least one factor")
    if search.pse and (clash := _PSE_COLUMNS & targets.keys()):
        raise HenadError(f"the tables of a 'pse' search have a column '{min(clash)}'; rename that parameter")
    reducers = [reducer.name for reducer in protocol.reducers]
    watched = METHODS[search.algorithm].check(search)
    for column in watched:
        if column not in reducers:
            raise HenadError(f"search: {unknown('reducer column', column, reducers)}")
    with about("search.space"):
        space = check_factors(search.space, targets, list(spec.set), sampled=True)
    seed = search_seed(seed_value(spec.seeds.root))
    return SearchPlan(search, list(map(_without_repeats, space)), watched, seed, _judged_fit(search, protocol))


def _judged_fit(search: Search, protocol: Protocol) -> Distance | None:
    objective = search.objective
    if objective is None or objective.aggregate != "mean_curve":
        return None
    if objective.column not in protocol.fits:
        raise HenadError(f"search.objective: 'mean_curve' needs the column of a fit, and '{objective.column}' is none")
    return protocol.fits[objective.column]


def _without_repeats(factor: Varied) -> Varied:
    if factor.ordered or not isinstance(factor.levels, Levels):
        return factor
    values = factor.levels.at(np.arange(factor.levels.count))
    return Varied(factor.target, Values(values[np.sort(np.unique(values, return_index=True)[1])]))
