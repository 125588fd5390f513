"""Checks a `[search]` table against the model."""

from dataclasses import dataclass

import msgspec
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

    `fit` has the observations, if the objective judges the replicates' mean curve. With several objectives,
    `parts` has for each the plan of a search for it alone. `has_likelihood` says that single runs are scored by
    -2 log L.
    """

    settings: Search
    space: list[Varied]
    watched: list[str]
    seed: int
    fit: Distance | None = None
    parts: tuple["SearchPlan", ...] = ()
    has_likelihood: bool = False

    @property
    def told(self) -> list[str]:
        """The columns of `runs.csv` that the method is told."""
        fits = (search.fit for search in (self, *self.parts) if search.fit)
        return [*self.watched, *dict.fromkeys(column for fit in fits for column in fit.columns)]

    def values_of(self, part: "SearchPlan", values: np.ndarray) -> np.ndarray:
        """What `part` is told of `values[..., told column]`."""
        return values[..., list(map(self.told.index, part.told))]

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
    method = METHODS[search.algorithm]
    if search.objectives is not None and not method.has_objectives:
        raise HenadError(f"the algorithm '{search.algorithm}' takes no `objectives`. For several, choose 'nsga2'")
    if method.scores_single_runs and spec.run.replicates > 1:
        raise HenadError(
            f"the algorithm '{search.algorithm}' scores single runs, each on its own seed. Leave out run.replicates"
        )
    watched = method.check(search)
    for column in watched:
        if column not in reducers:
            raise HenadError(f"search: {unknown('reducer column', column, reducers)}")
    with about("search.space"):
        space = check_factors(search.space, targets, list(spec.set), sampled=True)
    seed = search_seed(seed_value(spec.seeds.root))
    space = list(map(_without_repeats, space))
    singles = (msgspec.structs.replace(search, objective=one, objectives=None) for one in search.objectives or ())
    parts = tuple(
        SearchPlan(single, space, [column], seed, _judged_fit(single, protocol))
        for single, column in zip(singles, watched, strict=False)
    )
    has_likelihood = method.scores_single_runs and _is_likelihood(watched[0], protocol)
    return SearchPlan(search, space, watched, seed, _judged_fit(search, protocol), parts, has_likelihood)


def _is_likelihood(column: str, protocol: Protocol) -> bool:
    kinds = (
        {target.kind.is_likelihood for target in protocol.fits[column].targets} if column in protocol.fits else set()
    )
    if len(kinds) > 1:
        raise HenadError(
            f"'{column}' adds a likelihood to a plain distance, which gives no posterior. Give each fit a likelihood,"
            " or name one fit's column in search.objective"
        )
    return True in kinds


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
