"""The series of the best fits, in the terms of the observations."""

import numpy as np
import pandas as pd

from henad.analysis.results import Results
from henad.plan.measure import Observed, Protocol
from henad.plan.reducers import protocol_of
from henad.report.cells import Json
from henad.report.contents import Contents
from henad.report.excerpt import evenly

_MOST_RUNS, _MOST_TICKS = 100, 500
_BAND = {"value": 0.5, "low": 0.1, "high": 0.9}


def fits_data(contents: Contents) -> list[Json]:
    results, sound_runs = contents.results, contents.excerpt.sound_runs
    protocol, stats = protocol_of(results.spec, results.schema), list(results.tables.stat_names.values())
    found = []
    for reducer in protocol.reducers:
        if observed := reducer.observed:
            aggregate, distances = contents.best_fits[reducer.name]
            runs = sound_runs[sound_runs["config_id"].isin(distances.index)]
            drawn = runs.groupby("config_id").head(_MOST_RUNS).set_index("run_id")["config_id"]
            ticks = _ticks(observed, protocol)
            between = (ticks - protocol.warmup) % max(1, protocol.series_every) > 0
            found.append(
                {
                    "output": reducer.name,
                    "stat": stats[reducer.column],
                    "scale": observed.scale,
                    "changes": observed.changes,
                    "observed": pd.DataFrame({"tick": observed.ticks, "observed": observed.values}).dropna(),
                    "aggregate": aggregate,
                    "distances": list(distances.items()),
                    "curves": _curves(results, stats[reducer.column], observed, ticks, drawn),
                    "most_runs": _MOST_RUNS if len(drawn) < len(runs) else None,
                    "interpolated": bool((between & (ticks != protocol.last_tick)).any()),
                }
            )
    return found


def _curves(
    results: Results, stat: str, observed: Observed, ticks: np.ndarray, config_of_run: pd.Series
) -> pd.DataFrame | None:
    chunks = [chunk[["run_id", "tick", stat]] for chunk in results.series_chunks(np.sort(config_of_run.index))]
    series = pd.concat(chunks).groupby("run_id") if chunks else ()
    # Past a stopped run's end, `interp` holds its last sample, as the distance does.
    levels = pd.DataFrame({run_id: np.interp(ticks, rows["tick"], rows[stat]) for run_id, rows in series}, ticks)
    values = observed.scale * (levels.diff() if observed.changes else levels)
    bands = {
        config_id: runs.quantile(list(_BAND.values())).T.set_axis(list(_BAND), axis=1).dropna()
        for config_id, runs in values.T.groupby(config_of_run)
    }
    return pd.concat(bands, names=["config_id", "tick"]).reset_index() if bands else None


def _ticks(observed: Observed, protocol: Protocol) -> np.ndarray:
    """Where the model is drawn: a change only over an observed interval, a level in between too."""
    if observed.changes or not protocol.series_every:
        return np.array(observed.ticks)
    cadence = np.arange(protocol.warmup, observed.ticks[-1] + 1, protocol.series_every)
    return np.union1d(evenly(cadence, _MOST_TICKS), observed.ticks)
