"""Reducers and stop conditions, from their text to a `Protocol`."""

import itertools
import math
import re

from henad.errors import HenadError, about
from henad.model.schema import Schema
from henad.plan.calendar import tick_text
from henad.plan.changes import change_rules
from henad.plan.conditions import condition_of, condition_text, parse_comparison
from henad.plan.distances import Observed
from henad.plan.folds import Comparison, Fold, parse_kind
from henad.plan.measure import Protocol, Reducer, Stop
from henad.plan.observations import within_run
from henad.plan.recording import recorded_tables
from henad.plan.spec import Spec
from henad.plan.spec_tables import Fit, Measure
from henad.text import U64_MAX

_DEFAULT_KINDS = ("final", "min", "max", "mean")


def parse_condition(text: str) -> tuple[str, Comparison]:
    """As a run's key has it: the last comparison, after all the text that precedes it."""
    return parse_comparison(condition_text(text).rstrip(")"))


def kind_text(text: str) -> str:
    """A kind's canonical text. `first` may go on as a condition does, as in `first>15 and Deaths > 0`."""
    if not _is_compound(text):
        return parse_kind(text)[0]
    comparator, rest = condition_text(text).removeprefix("first ").split(" ", 1)
    return f"first{comparator}{rest}"


def _is_compound(kind: str) -> bool:
    return bool(re.fullmatch(r"first\s*[<>=!].*\b(and|or)\b.*", kind, re.DOTALL))


def listed_reducers(measure: Measure) -> list[tuple[str, str]]:
    """Each added reducer's column as typed, and its kind in canonical text."""
    return [(entry.column, kind_text(kind)) for entry in measure.reducers for kind in entry.kinds]


def fit_name(fit: Fit, schema: Schema) -> str:
    """The reducer column of a fit."""
    return f"{schema.stat_columns[schema.column_index(fit.column)]}:{fit.name or fit.distance}"


def protocol_of(spec: Spec, schema: Schema) -> Protocol:
    run, measure = spec.run, spec.measure
    series_every = measure.stats_every if measure.series_every is None else measure.series_every
    if run.warmup + run.steps > U64_MAX:
        raise HenadError("warmup + steps does not fit 64 bits")
    if measure.stats_every == 0:
        raise HenadError("stats_every must be at least 1")
    if series_every % measure.stats_every:
        raise HenadError(
            f"series_every ({series_every}) must be 0 or a multiple of stats_every ({measure.stats_every})"
        )
    stop = None
    if run.stop:
        with about("stop condition"):
            stop = Stop(condition_of(run.stop.condition, schema), run.stop.min_tick)
    actions = tuple(schema.action_index(action.id) for action in spec.action)
    reducers = _reducers(spec, schema)
    changes = change_rules(spec.change, schema, len(reducers))
    for change, rule in zip(spec.change, changes, strict=True):
        if rule.when:
            reducers += (Reducer(change.fired_column, rule.when[0].column, condition=rule.when),)
    cadence = run.warmup, run.steps, measure.stats_every, series_every
    tables = recorded_tables(measure, schema)
    return Protocol(*cadence, stop, reducers, actions, run.timeout_s, changes, tables, measure.agents_every)


def _reducers(spec: Spec, schema: Schema) -> tuple[Reducer, ...]:
    wanted: list[tuple[str, str]] = []
    if spec.measure.default_reducers:
        for stat in schema.stats:
            kinds = (*_DEFAULT_KINDS, "sum") if stat.is_incidence else _DEFAULT_KINDS
            wanted += itertools.product(stat.columns[-1 if stat.is_histogram else 0 :], kinds)
    reducers: dict[str, Reducer] = {}
    with about("reducer"):
        for column, text in [*wanted, *listed_reducers(spec.measure)]:
            index = schema.column_index(column)
            name = f"{schema.stat_columns[index]}:{text}"
            if _is_compound(text):
                condition = condition_of(schema.stat_columns[index] + text.removeprefix("first"), schema)
                reducers.setdefault(name, Reducer(name, index, condition=condition))
                continue
            reducers.setdefault(name, Reducer(name, index, kind := parse_kind(text)[1]))
            if kind.fold == Fold.AT:
                _require_sampled(kind.start, spec, f"'{name}' needs tick {kind.start}")
    for number, fit in enumerate(spec.measure.fit):
        with about(f"measure.fit[{number}]"):
            name = fit_name(fit, schema)
            if name in reducers:
                raise HenadError(f"there is already a column '{name}'; give this fit a `name`")
            index = schema.column_index(fit.column)
            reducers[name] = Reducer(name, index, observed=_observed(fit, spec, schema.stat_columns[index]))
    return tuple(reducers.values())


def _require_sampled(tick: int, spec: Spec, need: str) -> None:
    first, last, every = spec.run.warmup, spec.run.warmup + spec.run.steps, spec.measure.stats_every
    if not first <= tick <= last or (tick != last and (tick - first) % every):
        raise HenadError(f"{need}, but runs are sampled every {every} from tick {first} to {last}")


def _observed(fit: Fit, spec: Spec, stat: str) -> Observed:
    if fit.ticks is None or fit.values is None or len(fit.ticks) != len(fit.values):
        raise HenadError("give `file` in a spec file, or `ticks` and `values` of one length")
    if any(earlier >= later for earlier, later in itertools.pairwise(fit.ticks)):
        raise HenadError("the observations' ticks must rise")
    first, changes, kept = spec.run.warmup, fit.compare == "changes", within_run(fit, spec.run)
    ticks, values = kept.ticks or [], [math.nan if value == "" else float(value) for value in kept.values or ()]
    if all(map(math.isnan, values)) and any(value != "" for value in fit.values):
        raise HenadError(
            f"no observation lies within the run: they span the ticks {fit.ticks[0]} to {fit.ticks[-1]}, and it"
            f" spans {first} to {first + spec.run.steps}"
        )
    if all(map(math.isnan, values)) or any(map(math.isinf, values)) or not math.isfinite(fit.scale):
        raise HenadError("a fit needs at least one observation, and finite numbers")
    if fit.distance == "poisson" and any(value < 0 for value in values):
        raise HenadError("the Poisson deviance needs counts, and an observation is negative")
    calendar = spec.run.calendar
    for tick in ticks:
        _require_sampled(tick, spec, f"{tick_text(tick, calendar)} is observed")
    if changes and fit.ticks[0] > first:
        ticks, values = [first, *ticks], [math.nan, *values]
    return Observed(
        tuple(ticks), tuple(values), fit.scale, changes, fit.distance, tuple(f"{stat}@{tick}" for tick in ticks)
    )
