"""Statistics over frames of runs. A frame must hold every run of each config that it holds at all.

Failed runs are left out, and so are empty cells. Each result says how many values it rests on.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from henad.plan.runs import FIRST_FAILED_STATUS, Status, StopReason

FAILED = [status.text for status in Status if status >= FIRST_FAILED_STATUS]
QUANTILES = {
    "min": 0,
    "q025": 0.025,
    "q10": 0.1,
    "q25": 0.25,
    "median": 0.5,
    "q75": 0.75,
    "q90": 0.9,
    "q975": 0.975,
    "max": 1,
}


def student(degrees: np.ndarray) -> np.ndarray:
    """The 97.5% quantile of Student's t. NaN without a degree of freedom."""
    positions, few = pd.factorize(np.ravel(degrees), use_na_sentinel=False)
    return stdtrit(few.astype(float), 0.975)[positions].reshape(np.shape(degrees))


def is_failed(runs: pd.DataFrame) -> pd.Series:
    status = runs["status"].astype("category").array
    return pd.Series(np.isin(status.categories.tolist(), FAILED).take(status.codes), runs.index)


def sound_values(runs: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """These columns, with a failed run's cells emptied."""
    values = np.empty((len(columns), len(runs)))
    for cells, column in zip(values, columns, strict=True):
        cells[:] = runs[column].to_numpy(float, na_value=np.nan)
    values[:, is_failed(runs).to_numpy()] = np.nan
    return pd.DataFrame(values.T, runs.index, pd.Index(columns, dtype=runs.columns.dtype), copy=False)


def cut_counts(runs: pd.DataFrame, windows: Mapping[str, int]) -> pd.DataFrame:
    """For each config and each of a protocol's `windows`, the unfailed runs that were stopped before its end."""
    stopped = (runs["stop_reason"] == StopReason.CONDITION.text) & ~is_failed(runs)
    cut = pd.DataFrame({output: stopped & (runs["ticks"] < end) for output, end in windows.items()}, runs.index)
    return cut.groupby(runs["config_id"]).sum().astype("int64")


@dataclass(frozen=True)
class Moments:
    """Three frames with a row for each group and a column for each quantity."""

    n: pd.DataFrame
    mean: pd.DataFrame
    sd: pd.DataFrame

    @staticmethod
    def of(values: pd.DataFrame, groups: pd.Series | list[pd.Series]) -> "Moments":
        grouped = values.groupby(groups)
        n = grouped.count()
        if len(n) == len(values) and isinstance(groups, pd.Series) and groups.is_monotonic_increasing:
            single = values.set_axis(n.index)  # as in a sample without replicates
            return Moments(n, single + 0.0, single * np.nan)
        return Moments(n, grouped.mean(), grouped.std())

    @property
    def half_width(self) -> pd.DataFrame:
        """Half of the 95% interval for the mean."""
        if not (self.n.to_numpy() > 1).any():
            return self.sd  # which is all NaN
        return student(self.n.to_numpy() - 1) * self.sd / np.sqrt(self.n)


def config_counts(runs: pd.DataFrame, config_columns: Sequence[str]) -> pd.DataFrame:
    """Each config's block, values and counts of runs, indexed by its id."""
    configs = runs.drop_duplicates("config_id").set_index("config_id")[["block", *config_columns]].sort_index()
    flags = pd.DataFrame({"runs": True, "ok": runs["status"] == Status.OK.text, "failed": is_failed(runs)})
    return configs.join(flags.groupby(runs["config_id"]).sum())


def summary(
    runs: pd.DataFrame, config_columns: Sequence[str], outputs: Sequence[str], windows: Mapping[str, int]
) -> pd.DataFrame:
    """The table of `summary.csv`, and then a column `OUTPUT:cut` for each of `windows`."""
    moments = Moments.of(sound_values(runs, ["ticks", *outputs]), runs["config_id"])
    half = moments.half_width
    parts = {
        "mean": moments.mean,
        "sd": moments.sd,
        "n": moments.n,
        "ci95_low": moments.mean - half,
        "ci95_high": moments.mean + half,
    }
    columns = {f"{output}:{name}": part[output] for output in outputs for name, part in parts.items()}
    statistics = pd.DataFrame({"ticks:mean": moments.mean["ticks"], **columns})
    return (
        config_counts(runs, config_columns)
        .join(statistics)
        .join(cut_counts(runs, windows).add_suffix(":cut"))
        .reset_index()
    )


def quantiles(runs: pd.DataFrame, outputs: Sequence[str], windows: Mapping[str, int] | None = None) -> pd.DataFrame:
    """A row for each config and output. `share` is the part of the config's unfailed runs that has a value."""
    values = sound_values(runs, outputs)
    grouped = values.groupby(runs["config_id"])
    n = grouped.count()
    sound = (~is_failed(runs)).groupby(runs["config_id"]).sum()
    points = quantiles_by_group(values.to_numpy(), grouped.ngroup().to_numpy(), list(QUANTILES.values()))
    columns = {"runs": sound.to_numpy()[:, None], "n": n, "share": n.div(sound, axis=0)}
    columns |= dict(zip(QUANTILES, points, strict=True))
    return long_table(n, columns | ({"cut": _cut(runs, windows, outputs)} if windows else {}))


def quantiles_by_group(values: np.ndarray, groups: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """`[share, group, column]` of `values[row, column]`, without its NaNs. `groups` numbers each row's from 0.

    It gives what pandas does, which sorts each group and column by itself. Here all groups of one size are one array.
    """
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    if len(sizes) == len(values):
        return np.repeat(values[None, order], len(shares), axis=0)
    starts, found = np.cumsum(sizes) - sizes, np.empty((len(shares), len(sizes), values.shape[1]))
    for size in np.unique(sizes).tolist():
        chosen = np.flatnonzero(sizes == size)
        ordered = values.T.take(order[starts[chosen, None] + np.arange(size)], axis=1)
        ordered.sort()
        last = np.maximum(size - 1 - np.isnan(ordered).sum(axis=2), 0)
        firsts = size * np.arange(last.size).reshape(last.shape)
        for points, share in zip(found, shares, strict=True):
            fraction, place = np.modf(share * last)
            below = firsts + place.astype(np.int64)
            low, high = ordered.take(below), ordered.take(below + (fraction > 0))
            with np.errstate(invalid="ignore", over="ignore"):
                points[chosen] = np.where(fraction > 0, low + (high - low) * fraction, low).T
    return found


def contrasts(
    runs: pd.DataFrame,
    baseline: pd.DataFrame,
    outputs: Sequence[str],
    *,
    paired: bool,
    windows: Mapping[str, int] | None = None,
) -> pd.DataFrame:
    """A row for each config and output: its mean less the baseline's, with a 95% interval.

    Args:
        baseline: The runs of the baseline config.
        paired: Take differences between runs of the same replicate, which is right where they share a seed.
            Otherwise the interval is Welch's.
    """
    baseline_id = baseline["config_id"].iloc[0]
    runs = runs[runs["config_id"] != baseline_id]
    values, base = sound_values(runs, outputs), sound_values(baseline, outputs)
    if paired:
        values -= base.set_axis(baseline["rep"]).reindex(runs["rep"]).to_numpy()
        moments = Moments.of(values, runs["config_id"])
        difference, half, baseline_n = moments.mean, moments.half_width, moments.n
    else:
        moments, baseline_n = Moments.of(values, runs["config_id"]), base.count()
        own, other = moments.sd**2 / moments.n, base.var() / baseline_n
        degrees = (own + other) ** 2 / (own**2 / (moments.n - 1) + other**2 / (baseline_n - 1))
        difference = moments.mean - base.mean()
        half = student(degrees.fillna(1).to_numpy()) * np.sqrt(own + other)
    columns = {"baseline_id": baseline_id, "paired": paired, "n": moments.n, "baseline_n": baseline_n}
    columns |= {"difference": difference, "ci95_low": difference - half, "ci95_high": difference + half}
    if windows:
        columns |= {"cut": _cut(runs, windows, outputs), "baseline_cut": _cut(baseline, windows, outputs)}
    return long_table(moments.n, columns)


def _cut(runs: pd.DataFrame, windows: Mapping[str, int], outputs: Sequence[str]) -> pd.DataFrame:
    return cut_counts(runs, windows).reindex(columns=outputs, fill_value=0)


def long_table(like: pd.DataFrame, columns: dict[str, object]) -> pd.DataFrame:
    """Turn arrays of [config, output], or what broadcasts to them, into a row for each config and output."""
    configs, outputs = like.shape
    keys = {
        "config_id": np.repeat(like.index.to_numpy(), outputs),
        "output": pd.Categorical.from_codes(np.tile(np.arange(outputs), configs), list(like.columns)),
    }
    for name, given in columns.items():
        cells = np.asarray(given)
        whole = cells if cells.shape == like.shape else np.broadcast_to(cells, like.shape)
        keys[name] = np.require(whole.ravel(), requirements="W")
    return pd.DataFrame(keys, copy=False)
