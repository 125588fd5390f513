"""The curves of the best fits, in the terms of the observations."""

import numpy as np
import pandas as pd

from henad.analysis.fits import lacks_levels
from henad.analysis.results import Results
from henad.plan.distances import Observed
from henad.plan.measure import Protocol, Reducer
from henad.report.cells import Json
from henad.report.contents import Contents
from henad.report.excerpt import evenly

_MOST_RUNS, _MOST_TICKS = 100, 500  # that are read from the series
_BAND = {"low": 0.1, "high": 0.9}


def fits_data(contents: Contents) -> list[Json]:
    """For a total, each of its targets with the configs that are best in all."""
    reducers = {reducer.name: reducer for reducer in contents.results.protocol.reducers}
    pairs = [(total.name, reducers[name]) for total in reducers.values() for name, _ in total.weights]
    pairs += reducers.items()
    return [_fit(contents, output, reducer, reducer.observed) for output, reducer in pairs if reducer.observed]


def _fit(contents: Contents, output: str, reducer: Reducer, observed: Observed) -> Json:
    results, protocol = contents.results, contents.results.protocol
    stat = list(results.tables.stat_names.values())[reducer.column]
    aggregate, distances = contents.best_fits[output]
    runs = contents.fitted_runs[contents.fitted_runs["config_id"].isin(distances.index)].set_index("run_id")
    drawn, ticks = runs.groupby("config_id").head(_MOST_RUNS), _ticks(observed, protocol)
    between = ((ticks - protocol.warmup) % max(1, protocol.series_every) > 0) & (ticks != protocol.last_tick)
    # The series show the curve between the observations too, but the stored levels are exact.
    series_suffice = protocol.series_every and not between.any() and len(drawn) == len(runs)
    if from_series := series_suffice or lacks_levels(runs, reducer.name, protocol.fits[reducer.name]):
        levels = _levels_in_series(results, stat, ticks, drawn.index, observed)
    else:
        drawn, levels = runs, runs.reindex(columns=list(observed.columns)).set_axis(observed.ticks, axis=1)
    centre = "mean" if aggregate == "mean_curve" else "median"
    factors = observed.factor({id: drawn[id].reindex(levels.index).to_numpy(float)[:, None] for id in observed.rates})
    values = (levels.diff(axis=1) if observed.changes else levels) * factors
    with np.errstate(invalid="ignore"):
        shown = np.divide(observed.values, observed.trials or 1)
    return {
        "output": output,
        "target": reducer.name,
        "stat": stat,
        "scale": observed.scale,
        "rates": observed.rates,
        "changes": observed.changes,
        "is_share": bool(observed.trials),
        "is_incidence": observed.is_incidence,
        "is_likelihood": observed.kind.is_likelihood,
        "observed": pd.DataFrame({"tick": observed.ticks, "observed": shown}).dropna(),
        "aggregate": aggregate,
        "centre": centre,
        "distances": list(distances.items()),
        "curves": _bands(values, drawn["config_id"], centre),
        "most_runs": _MOST_RUNS if len(drawn) < len(runs) else None,
        "interpolated": bool(from_series and between.any()),
    }


def _levels_in_series(
    results: Results, stat: str, ticks: np.ndarray, run_ids: pd.Index, observed: Observed
) -> pd.DataFrame:
    """A row for each run, and a column for each tick."""
    chunks = [chunk[["run_id", "tick", stat]] for chunk in results.series_chunks(np.sort(run_ids), skim=True)]
    series = pd.concat(chunks).groupby("run_id") if chunks else ()
    # Past a stopped run's end, `interp` holds its last sample, as the distance does.
    past = 0.0 if observed.is_incidence else None
    return pd.DataFrame(
        {run_id: np.interp(ticks, rows["tick"], rows[stat], right=past) for run_id, rows in series}, ticks
    ).T


def _bands(values: pd.DataFrame, config_of_run: pd.Series, centre: str) -> pd.DataFrame | None:
    bands = {
        config_id: pd.DataFrame(
            {"value": runs.agg(centre)} | {name: runs.quantile(share) for name, share in _BAND.items()}
        ).dropna()
        for config_id, runs in values.groupby(config_of_run)
    }
    return pd.concat(bands, names=["config_id", "tick"]).reset_index() if bands else None


def _ticks(observed: Observed, protocol: Protocol) -> np.ndarray:
    """Where the series are drawn: a change only over an observed interval, a level in between too."""
    if observed.changes or not protocol.series_every:
        return np.array(observed.ticks)
    cadence = np.arange(protocol.warmup, observed.ticks[-1] + 1, protocol.series_every)
    return np.union1d(evenly(cadence, _MOST_TICKS), observed.ticks)
