"""Reducers and stop conditions, from their text to a `Protocol`."""

import itertools
import math
import re

from henad.errors import HenadError, about, unknown
from henad.model.schema import Schema
from henad.plan.measure import COMPARATORS, Comparison, Fold, Observed, Protocol, Reducer, Stop
from henad.plan.spec import Fit, Measure, Spec
from henad.text import U64_MAX, number_text, parse_double, parse_whole

_PLAIN_FOLDS = {
    "final": Fold.FINAL,
    "min": Fold.MIN,
    "max": Fold.MAX,
    "mean": Fold.MEAN,
    "argmin": Fold.ARGMIN,
    "argmax": Fold.ARGMAX,
}
_DEFAULT_KINDS = ("final", "min", "max", "mean")
_DISTANCES = {"rmse": Fold.RMSE, "mae": Fold.MAE, "poisson": Fold.POISSON}


def parse_condition(text: str) -> tuple[str, Comparison]:
    """Splits at the last run of comparator characters, since a column's name may hold them too."""
    match = re.fullmatch(r"(.*?)([<>=!]+)([^<>=!]*)", text, re.DOTALL)
    if not match or not match[1].strip():
        raise HenadError(f"'{text}' is not a condition such as 'Infected <= 0'")
    return match[1].strip(), _comparison(match[2], match[3])


def condition_text(text: str) -> str:
    column, test = parse_condition(text)
    return f"{column} {test.comparator} {number_text(test.threshold)}"


def _comparison(comparator: str, threshold: str) -> Comparison:
    if comparator not in COMPARATORS:
        raise unknown("comparator", comparator, COMPARATORS)
    value = parse_double(threshold.strip())
    if not math.isfinite(value):
        raise HenadError(f"the threshold {threshold.strip()} is not finite")
    return Comparison(comparator, value)


def parse_kind(text: str) -> Reducer:
    """A reducer over column 0, named by the kind's canonical text."""
    if text in _PLAIN_FOLDS:
        return Reducer(text, 0, _PLAIN_FOLDS[text])
    if match := re.fullmatch(r"first\s*([<>=!]+)(.*)", text, re.DOTALL):
        test = _comparison(match[1], match[2])
        return Reducer(f"first{test.comparator}{number_text(test.threshold)}", 0, Fold.FIRST, test)
    if match := re.fullmatch(r"mean@(.*?)\.\.(.*)", text, re.DOTALL):
        start, end = parse_whole(match[1].strip()), parse_whole(match[2].strip())
        if start > end:
            raise HenadError(f"the window of '{text}' ends before it starts")
        return Reducer(f"mean@{start}..{end}", 0, Fold.MEAN, start=start, end=end)
    raise unknown("reducer kind", text, [*_PLAIN_FOLDS, "first<=THRESHOLD", "mean@START..END"])


def listed_reducers(measure: Measure) -> list[tuple[str, str]]:
    """Each added reducer's column as typed, and its kind in canonical text."""
    return [(entry.column, parse_kind(kind).name) for entry in measure.reducers for kind in entry.kinds]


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
            column, test = parse_condition(run.stop.condition)
            stop = Stop(schema.column_index(column), test, run.stop.min_tick)
    actions = tuple(schema.action_index(action.id) for action in spec.action)
    reducers = _reducers(spec, schema)
    return Protocol(run.warmup, run.steps, measure.stats_every, series_every, stop, reducers, actions, run.timeout_s)


def _reducers(spec: Spec, schema: Schema) -> tuple[Reducer, ...]:
    wanted: list[tuple[str, str]] = []
    if spec.measure.default_reducers:
        columns = [column for stat in schema.stats for column in stat.columns[-1 if stat.is_histogram else 0 :]]
        wanted += itertools.product(columns, _DEFAULT_KINDS)
    reducers: dict[str, Reducer] = {}
    with about("reducer"):
        for column, text in [*wanted, *listed_reducers(spec.measure)]:
            index, kind = schema.column_index(column), parse_kind(text)
            name = f"{schema.stat_columns[index]}:{kind.name}"
            reducers.setdefault(name, Reducer(name, index, kind.fold, kind.test, kind.start, kind.end))
    for number, fit in enumerate(spec.measure.fit):
        with about(f"measure.fit[{number}]"):
            name = fit_name(fit, schema)
            if name in reducers:
                raise HenadError(f"there is already a column '{name}'; give this fit a `name`")
            observed = _observed(fit, spec)
            reducers[name] = Reducer(name, schema.column_index(fit.column), _DISTANCES[fit.distance], observed=observed)
    return tuple(reducers.values())


def _observed(fit: Fit, spec: Spec) -> Observed:
    if fit.ticks is None or fit.values is None or len(fit.ticks) != len(fit.values):
        raise HenadError("give `file` in a spec file, or `ticks` and `values` of one length")
    values = [math.nan if value == "" else float(value) for value in fit.values]
    if all(map(math.isnan, values)) or any(map(math.isinf, values)) or not math.isfinite(fit.scale):
        raise HenadError("a fit needs at least one observation, and finite numbers")
    if fit.distance == "poisson" and any(value < 0 for value in values):
        raise HenadError("the Poisson deviance needs counts, and an observation is negative")
    if any(earlier >= later for earlier, later in itertools.pairwise(fit.ticks)):
        raise HenadError("the observations' ticks must rise")
    first, last, every = spec.run.warmup, spec.run.warmup + spec.run.steps, spec.measure.stats_every
    for tick in fit.ticks:
        if not first <= tick <= last or (tick != last and (tick - first) % every):
            raise HenadError(f"tick {tick} is observed, but runs are sampled every {every} from tick {first} to {last}")
    if fit.compare == "levels":
        return Observed(tuple(fit.ticks), tuple(values), fit.scale, changes=False)
    if fit.ticks[0] > first:
        return Observed((first, *fit.ticks), (math.nan, *values), fit.scale, changes=True)
    if not math.isnan(values[0]):
        raise HenadError(f"no interval ends at tick {first}, the first sample, so leave its change empty")
    return Observed(tuple(fit.ticks), tuple(values), fit.scale, changes=True)
