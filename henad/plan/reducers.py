"""Reducers and stop conditions, from their text to a `Protocol`."""

import itertools
import re

from henad.errors import HenadError, about
from henad.model.schema import Schema
from henad.plan.changes import change_rules
from henad.plan.conditions import condition_of, condition_text, parse_comparison
from henad.plan.fits import fit_reducers, require_sampled
from henad.plan.folds import Comparison, Fold, parse_kind
from henad.plan.measure import Protocol, Reducer, Stop
from henad.plan.recording import recorded_tables
from henad.plan.spec import Spec
from henad.plan.spec_tables import Measure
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
                require_sampled(kind.start, spec, f"'{name}' needs tick {kind.start}")
    return (*reducers.values(), *fit_reducers(spec, schema, list(reducers)))
