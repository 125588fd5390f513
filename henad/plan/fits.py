"""Checks a spec's `[[measure.fit]]` tables against the model, and makes reducers of them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

from henad.errors import HenadError, about, unknown
from henad.model.params import Float, Float32, Number
from henad.model.schema import FIT_PREFIX, Schema
from henad.plan.calendar import tick_text
from henad.plan.distances import Observed
from henad.plan.likelihoods import DISTANCE_KINDS
from henad.plan.measure import Reducer
from henad.plan.observations import within_run
from henad.plan.spec import Spec
from henad.plan.spec_tables import Fit

TOTAL = "fit:total"
_NOISE_KEYS = ("dispersion", "sd")


def fit_name(fit: Fit, schema: Schema) -> str:
    """The reducer column of a fit."""
    return f"{schema.stat_columns[schema.column_index(fit.column)]}:{fit.name or fit.distance}"


def fit_names(fits: Sequence[Fit], schema: Schema) -> list[str]:
    """Those of `fit_reducers`, which need no observations."""
    with about("measure.fit"):
        return [fit_name(fit, schema) for fit in fits] + [TOTAL] * any(fit.weight is not None for fit in fits)


def with_fit_params(schema: Schema, fits: Sequence[Fit]) -> Schema:
    """The fits' own parameters follow the model's, by name. They are part of a config, but no run sees them."""
    params = list(schema.model_params)
    chances = {rate for fit in fits if fit.distance == "binomial" and fit.trials is None for rate in fit.rates}
    for id in sorted({id for fit in fits for id in fit.params if id.startswith(FIT_PREFIX)}):
        name = id.removeprefix(FIT_PREFIX)
        if not name.isidentifier():
            raise HenadError(
                f"'{id}' cannot name a parameter; after '{FIT_PREFIX}', use letters, digits and underscores"
            )
        label = name.replace("_", " ").capitalize()
        params.append(Float(1.0, min=0, max=1 if id in chances else None, label=label, live=False))
        params[-1].__set_name__(None, id)
    return replace(schema, params=tuple(params))


def require_sampled(tick: int, spec: Spec, need: str) -> None:
    first, last, every = spec.run.warmup, spec.run.warmup + spec.run.steps, spec.measure.stats_every
    if not first <= tick <= last or (tick != last and (tick - first) % every):
        raise HenadError(f"{need}, but runs are sampled every {every} from tick {first} to {last}")


def fit_reducers(spec: Spec, schema: Schema, taken: Sequence[str]) -> list[Reducer]:
    """One for each fit, and one for their total if any has a weight."""
    fits, reducers = spec.measure.fit, list[Reducer]()
    is_weighted = any(fit.weight is not None for fit in fits)
    for number, fit in enumerate(fits):
        with about(f"measure.fit[{number}]"):
            name, column = fit_name(fit, schema), schema.column_index(fit.column)
            if name in (*taken, *(reducer.name for reducer in reducers), *[TOTAL] * is_weighted):
                raise HenadError(f"there is already a column '{name}'; give this fit a `name`")
            _check_likelihood(fit)
            for id in fit.params:
                _check_param(id, spec, schema)
            reducers.append(Reducer(name, column, observed=_observed(fit, spec, schema, column)))
    if is_weighted:
        weights = {
            each.name: 1.0 if fit.weight is None else fit.weight for each, fit in zip(reducers, fits, strict=True)
        }
        if not any(weights.values()):
            raise HenadError("every fit has the weight 0")
        reducers.append(Reducer(TOTAL, reducers[0].column, weights=tuple(each for each in weights.items() if each[1])))
    return reducers


def _check_likelihood(fit: Fit) -> None:
    needed = DISTANCE_KINDS[fit.distance].noise_key
    for key in _NOISE_KEYS:
        if key == needed and getattr(fit, key) is None:
            raise HenadError(f"the distance '{fit.distance}' needs `{key}`: a number, or a name such as \"fit.{key}\"")
        if key != needed and getattr(fit, key) is not None:
            raise HenadError(f"`{key}` does not belong to the distance '{fit.distance}'")
    if fit.distance != "binomial" and (fit.trials is not None or fit.trials_column):
        raise HenadError(f"trials do not belong to the distance '{fit.distance}'")
    if fit.trials_column and fit.trials is None:
        raise HenadError("`trials_column` names a column of `file`; without one, give `trials`")
    if fit.distance == "binomial" and fit.trials is None and not fit.rates and not 0 < abs(fit.factor) < 1:
        raise HenadError(
            "a binomial needs `trials`, such as the number tested, or else a `scale` below 1, which is then the chance"
            " that each one that the model counts is reported"
        )


def _check_param(id: str, spec: Spec, schema: Schema) -> None:
    ids = [param.id for param in schema.params]
    if id not in ids:
        raise HenadError(f'{unknown("parameter", id, ids)}. For one that is the fit\'s own, write "{FIT_PREFIX}{id}"')
    param = schema.params[ids.index(id)]
    if not isinstance(param, Number) or isinstance(param, Float32):
        raise HenadError(f"a fit can read only a henad.Float or a whole number, and '{id}' is neither")
    if any(change.param == id for change in spec.change):
        raise HenadError(f"a fit needs one value of '{id}' for a whole run, but it has a change. Use it in a stat")


def _observed(fit: Fit, spec: Spec, schema: Schema, column: int) -> Observed:
    if fit.ticks is None or fit.values is None or len(fit.ticks) != len(fit.values):
        raise HenadError("give `file` in a spec file, or `ticks` and `values` of one length")
    if isinstance(fit.trials, list) and len(fit.trials) != len(fit.ticks):
        raise HenadError("`trials` is one number, or a list as long as `ticks`")
    if any(earlier >= later for earlier, later in itertools.pairwise(fit.ticks)):
        raise HenadError("the observations' ticks must rise")
    first, changes, kept = spec.run.warmup, fit.compare == "changes", within_run(fit, spec.run)
    ticks, values = kept.ticks or [], [math.nan if value == "" else float(value) for value in kept.values or ()]
    if all(map(math.isnan, values)) and any(value != "" for value in fit.values):
        ends = [
            tick_text(tick, spec.run.calendar) for tick in (fit.ticks[0], fit.ticks[-1], first, first + spec.run.steps)
        ]
        raise HenadError("no observation lies within the run: they span {} to {}, and it spans {} to {}".format(*ends))
    if all(map(math.isnan, values)) or any(map(math.isinf, values)) or not math.isfinite(fit.factor):
        raise HenadError("a fit needs at least one observation, and finite numbers")
    kind, calendar, stat = DISTANCE_KINDS[fit.distance], spec.run.calendar, schema.stat_columns[column]
    if kind.needs_counts and any(value < 0 for value in values):
        raise HenadError(f"the {kind.title} needs counts, and an observation is negative")
    if fit.distance == "binomial" and (fractions := [value for value in values if value % 1 > 0]):
        raise HenadError(f"a binomial needs whole counts, not shares, and an observation is {fractions[0]}")
    if is_incidence := column in schema.incidence_columns:
        _check_intervals(fit, stat, spec.measure.stats_every)
    for tick in ticks:
        require_sampled(tick, spec, f"{tick_text(tick, calendar)} is observed")
    if changes and fit.ticks[0] > first:
        ticks, values = [first, *ticks], [math.nan, *values]
    return Observed(
        tuple(ticks),
        tuple(values),
        fit.factor,
        changes,
        fit.distance,
        tuple(f"{stat}@{tick}" for tick in ticks),
        fit.rates,
        fit.noise or 1.0,
        _trials(fit, dict(zip(ticks, values, strict=True)), spec),
        is_incidence,
    )


def _check_intervals(fit: Fit, stat: str, every: int) -> None:
    """Weekly counts must not be compared with those of one day in seven."""
    advice = 'or fit a stat of the running total with compare = "changes"'
    if fit.compare == "changes":
        raise HenadError(f"'{stat}' already counts what happened since the last sample. Leave out `compare`, {advice}")
    spacing = min((later - earlier for earlier, later in itertools.pairwise(fit.ticks or ())), default=every)
    if spacing > every:
        raise HenadError(
            f"'{stat}' counts what happened since the last sample, and stats_every is {every}, but the observations"
            f" are {spacing} ticks apart. Set stats_every = {spacing}, {advice}"
        )


def _trials(fit: Fit, observed: dict[int, float], spec: Spec) -> tuple[float, ...]:
    if fit.trials is None:
        return ()
    listed = fit.trials if isinstance(fit.trials, list) else itertools.repeat(fit.trials)
    trials = {
        tick: math.nan if count == "" else float(count) for tick, count in zip(fit.ticks or (), listed, strict=False)
    }
    for tick, value in observed.items():
        if not (math.isnan(value) or (value <= trials[tick] and trials[tick].is_integer())):
            when = tick_text(tick, spec.run.calendar)
            raise HenadError(f"{when} needs a whole number of trials, and at least its {value:g} observed")
    return tuple(trials.get(tick, math.nan) for tick in observed)
