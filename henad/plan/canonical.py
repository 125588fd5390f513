"""One spelling for each spec, so that two specs can be compared and a manifest can hold one."""

import contextlib
import copy
import itertools
import operator

import msgspec

from henad.errors import HenadError, about
from henad.model.params import value_text
from henad.plan.conditions import condition_text
from henad.plan.fits import TOTAL
from henad.plan.precision import FIRST_ROUND
from henad.plan.reducers import listed_reducers
from henad.plan.scenario_tables import pool_interventions
from henad.plan.spec import Spec
from henad.plan.spec_tables import Change, Measure, Objective, Reducers, Seed, Value, seed_value
from henad.search import METHODS
from henad.text import parse_double

_TOML_INTEGERS = range(-(2**63), 2**63)


def canonical(spec: Spec) -> Spec:
    """A copy with the defaults filled in, and the scenarios' actions and changes among its own. Needs no model."""
    spec = copy.deepcopy(spec)
    spec.set = {id: _value(value) for id, value in spec.set.items()}
    if spec.run.stop:
        with about("stop condition"):
            spec.run.stop.condition = condition_text(spec.run.stop.condition)
    if (precision := spec.run.precision) and spec.run.replicates == 1:
        spec.run.replicates = min(FIRST_ROUND, precision.max_replicates)
    measure = spec.measure
    if measure.series_every is None:
        measure.series_every = measure.stats_every
    measure.logs, measure.agents = sorted(set(measure.logs)), list(dict.fromkeys(measure.agents))
    with about("reducer"):
        by_column = itertools.groupby(listed_reducers(measure), key=operator.itemgetter(0))
        measure.reducers = [Reducers(column=column, kinds=[kind for _, kind in kinds]) for column, kinds in by_column]
    with about("seeds.root"):
        spec.seeds.root = _seed(spec.seeds.root)
    with about("execution"):
        spec.execution.concurrent = spec.execution.lanes or "auto"
    for scenario in spec.scenario:
        scenario.set = {column: _value(value) for column, value in scenario.set.items()}
        _spell_changes(scenario.change)
    pool_interventions(spec.scenario, spec.action, spec.change)
    for action in spec.action:
        action.name = None if action.name == action.id else action.name
    _spell_changes(spec.change)
    for change in spec.change:
        change.name = None if change.name == change.param else change.name
    for block in spec.block:
        with about("design_seed"):
            block.design_seed = None if block.design_seed is None else _seed(block.design_seed)
    factors = [factor for block in spec.block for factor in block.factors]
    if search := spec.search:
        factors += search.space
        method = METHODS[search.algorithm]
        if method.scores_single_runs:
            spec.seeds.scheme = "independent"
            if search.objective is None and measure.fit:
                fit, *others = measure.fit
                column = TOTAL if others else f"{fit.column}:{fit.name or fit.distance}"
                search.objective = Objective(column=column, goal="minimize")
        for objective in search.all_objectives:
            for fit in measure.fit if objective.column == TOTAL else ():
                fit.weight = 1.0 if fit.weight is None else fit.weight
            has_curve = _is_fit(objective.column, measure) and not method.scores_single_runs
            objective.aggregate = objective.aggregate or ("mean_curve" if has_curve else "median")
        table = method.Settings
        if table and not search.tuning and not any(key.required for key in msgspec.structs.fields(table)):
            setattr(search, search.algorithm, table())
    for factor in factors:
        factor.values = None if factor.values is None else [_value(value) for value in factor.values]
        if factor.range and factor.range.scale == "linear":
            factor.range.scale = None
    return spec


def _spell_changes(changes: list[Change]) -> None:
    for change in changes:
        change.value = None if change.value is None else _value(change.value)
        with about(f"change '{change.label}'"):
            change.when = None if change.when is None else condition_text(change.when)


def _is_fit(column: str, measure: Measure) -> bool:
    """A fit may name a vector or a histogram by its label."""
    endings = itertools.product(measure.fit, ("", ".magnitude", ".total"))
    is_total = column == TOTAL and bool(measure.fit)
    return is_total or any(column == f"{fit.column}{part}:{fit.name or fit.distance}" for fit, part in endings)


def _seed(seed: Seed) -> Seed:
    value = seed_value(seed)
    return value if value in _TOML_INTEGERS else str(value)


def _value(value: Value) -> Value:
    """Typed where that gives the same text again."""
    text = value_text(value)
    if text in ("true", "false"):
        return text == "true"
    with contextlib.suppress(HenadError, ValueError):
        number = int(text) if text.lstrip("-").isdigit() and text != "-0" else parse_double(text)
        if value_text(number) == text and abs(number) < _TOML_INTEGERS.stop:
            return number
    return text
