"""The best fits against the observations."""

import numpy as np
import pandas as pd

from henad.analysis.results import Results
from henad.plan.measure import Observed, Protocol, Reducer
from henad.plan.reducers import protocol_of
from henad.report.excerpt import evenly
from henad.report.figure import LEGEND_BELOW, Figure, Gallery, Plate

_MOST_RUNS, _MOST_TICKS = 100, 500


def fit_gallery(
    results: Results, best: dict[str, pd.Series], sound_runs: pd.DataFrame, labels: dict[int, str]
) -> Gallery:
    """`best` has each fit's leading distances by config id."""
    protocol, plates = protocol_of(results.spec, results.schema), {}
    for reducer in protocol.reducers:
        if reducer.observed:
            distances = best[reducer.name]
            names = {id: f"{labels[id]} (distance {distance:.4g})" for id, distance in distances.items()}
            runs = sound_runs[sound_runs["config_id"].isin(distances.index)].groupby("config_id").head(_MOST_RUNS)
            plates[reducer.name] = _plate(
                results, protocol, reducer, runs.set_index("run_id")["config_id"].map(names), list(names.values())
            )
    return Gallery("fit", "Fit to the observations", plates, "Fit")


def _plate(results: Results, protocol: Protocol, reducer: Reducer, group_of_run: pd.Series, groups: list[str]) -> Plate:
    assert reducer.observed
    observed, stat = reducer.observed, list(results.tables.stat_names.values())[reducer.column]
    ticks = _ticks(observed, protocol)
    chunks = [chunk[["run_id", "tick", stat]] for chunk in results.series_chunks(np.sort(group_of_run.index))]
    series = pd.concat(chunks).groupby("run_id") if chunks else ()
    # Past a stopped run's end, `interp` holds its last sample, as the distance does.
    levels = pd.DataFrame({run_id: np.interp(ticks, rows["tick"], rows[stat]) for run_id, rows in series}, ticks)
    values = observed.scale * (levels.diff() if observed.changes else levels)

    parts = [pd.DataFrame({"tick": observed.ticks, "observed": observed.values}).dropna()]
    for group, runs in values.T.groupby(group_of_run):
        band = runs.quantile([0.5, 0.1, 0.9]).T.set_axis(["value", "low", "high"], axis=1)
        parts.append(band.dropna().rename_axis("tick").reset_index().assign(group=group))
    blanks = {
        "y": f"{_title(observed, stat)} (median, 10\N{EN DASH}90%)",
        "groups": groups,
        "legend": LEGEND_BELOW,
        "width": 760,
    }

    caption = f"The configs with the lowest {reducer.name}."
    if len(group_of_run) >= _MOST_RUNS:
        caption += f" Each is drawn from {_MOST_RUNS} of its runs at most."
    if not groups:
        caption = "No config has a distance in every run, so there is no fit to draw."
    elif levels.empty:
        caption = (
            "The study kept no series, so only the observations are drawn. Set series_every above 0 to see the fits."
        )
    elif any((tick - protocol.warmup) % protocol.series_every and tick != protocol.last_tick for tick in ticks):
        caption += " The series lack some observed ticks, where the lines are interpolated; the distances are exact."
    return Plate([Figure(f"fit {reducer.name}", ["fit"], blanks, pd.concat(parts, ignore_index=True))], caption)


def _title(observed: Observed, stat: str) -> str:
    scale, title = observed.scale, stat
    if observed.changes:
        scale, title = abs(scale), f"{'Fall' if scale < 0 else 'Rise'} in {stat}"
    return title if scale == 1 else f"{title} \N{MULTIPLICATION SIGN} {scale:g}"


def _ticks(observed: Observed, protocol: Protocol) -> np.ndarray:
    """Where the model is drawn: a change only over an observed interval, a level in between too."""
    if observed.changes or not protocol.series_every:
        return np.array(observed.ticks)
    cadence = np.arange(protocol.warmup, observed.ticks[-1] + 1, protocol.series_every)
    return np.union1d(evenly(cadence, _MOST_TICKS), observed.ticks)
