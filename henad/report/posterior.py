"""What the page has of a posterior: its marginals beside the priors, its particles, and the curves of their runs."""

import math

import numpy as np
import pandas as pd

from henad.analysis.posterior import weighted_quantiles
from henad.analysis.tables import codes
from henad.plan.distances import Distance
from henad.plan.fits import TOTAL
from henad.plan.levels import Distributed, Levels, Varied
from henad.report.axes import Axis
from henad.report.cells import Json
from henad.report.contents import Contents
from henad.search.perturbation import effective_size
from henad.store.files import PARTICLES, RUNS

_MOST_DOTS, _MOST_BARS, _MOST_BINS, _HALVINGS, _FEWEST_DRAWS = 2000, 40, 120, 50, 5000
_PRIOR_ENDS = np.array([0.001, 0.999])  # a distribution has none of its own
_BAND = {"low": 0.05, "q25": 0.25, "value": 0.5, "q75": 0.75, "high": 0.95}


def posterior_data(contents: Contents) -> Json | None:
    results, standing = contents.results, contents.standing
    if not (standing and PARTICLES in results.tables.columns):
        return None
    search = results.manifest.replan().search
    assert search is not None
    data = {
        "distance": search.watched[0],
        "particles": search.settings.tuning.particles,
        "has_likelihood": search.has_likelihood,
        "wanted": search.settings.tuning.tolerance,
        "generations": results.generations,
    }
    weights = standing.particles.set_index("candidate_id")["weight"]
    chunks = [chunk[chunk["config_id"].isin(weights.index)] for chunk in results.chunks(RUNS)] if len(weights) else []
    if not sum(map(len, chunks)):
        return data
    runs = pd.concat(chunks)
    weights = weights[runs["config_id"]].to_numpy()
    weights = weights / weights.sum()  # after a crash, runs.csv may lack the last particles
    axes = [contents.axes[results.tables.config_names[factor.target.column]] for factor in search.space]
    return data | {
        "marginals": [
            _marginal(axis, factor, codes(runs[axis.name]).astype(float), weights)
            for axis, factor in zip(axes, search.space, strict=True)
        ],
        "dots": {
            "values": [axis.drawn(runs[axis.name]).head(_MOST_DOTS) for axis in axes],
            "candidates": runs["config_id"].head(_MOST_DOTS),
            "weights": pd.Series(weights[:_MOST_DOTS]),
        },
        "predictive": {
            output: _band(fit, runs, weights) for output, fit in results.protocol.fits.items() if output != TOTAL
        },
    }


def _marginal(axis: Axis, factor: Varied, values: np.ndarray, weights: np.ndarray) -> Json:
    low, median, high = weighted_quantiles(values, weights, [0.05, 0.5, 0.95]).tolist()
    estimate = {"axis": axis, "low": low, "median": median, "high": high}
    if isinstance(factor.levels, Levels) and factor.levels.count <= _MOST_BARS:
        levels = np.sort(factor.levels.at(np.arange(factor.levels.count)))
        bars = {
            "level": [factor.target.text(level) for level in levels.tolist()],
            "posterior": np.bincount(np.abs(values[:, None] - levels).argmin(axis=1), weights, len(levels)),
            "prior": 1 / len(levels),
        }
        return estimate | {"levels": pd.DataFrame(bars)}
    first, last, count, is_zoomed = _extent(axis, factor, values, weights)
    edges, fine = (_edges(axis, factor, first, last, bins) for bins in (count, _MOST_BINS if factor.ordered else count))
    prior = np.diff(_prior_below(factor, np.append(fine[:-1], np.nextafter(fine[-1], np.inf))))
    return estimate | {
        "posterior": _densities(axis, edges, np.histogram(values, edges, weights=weights)[0]),
        "prior": _densities(axis, fine, prior),
        "is_zoomed": is_zoomed,
    }


def _densities(axis: Axis, edges: np.ndarray, chances: np.ndarray) -> pd.DataFrame:
    """By decade on a log scale, so that areas are probabilities as drawn."""
    widths = np.diff(np.log10(edges) if axis.is_log else edges)
    return pd.DataFrame({"from": edges[:-1], "to": edges[1:], "value": chances / widths})


def _extent(axis: Axis, factor: Varied, values: np.ndarray, weights: np.ndarray) -> tuple[float, float, int, bool]:
    """A histogram's ends and bins. It spans the prior, unless the posterior would be a spike there. Also says which."""
    scaled, unscaled = (np.log, np.exp) if axis.is_log else (np.asarray, np.asarray)
    is_range = axis.is_log or not isinstance(factor.levels, Distributed)
    ends = scaled((factor.extremes if is_range else factor.decode(_PRIOR_ENDS)).astype(float))
    low, q25, q75, high = scaled(weighted_quantiles(values, weights, [0.001, 0.25, 0.75, 0.999]))
    first, last = min(ends[0], low), max(ends[1], high)
    if is_zoomed := bool(0 < high - low < (last - first) / 5):
        first, last = max(first, low - (high - low) / 2), min(last, high + (high - low) / 2)
    last = last if last > first else first + max(abs(first), 1) * 1e-6
    width = 2 * (q75 - q25) / effective_size(weights) ** (1 / 3)  # Freedman and Diaconis
    count = min(max(math.ceil((last - first) / (width or math.inf)), 10), _MOST_BINS)
    return float(unscaled(first)), float(unscaled(last)), count, is_zoomed


def _edges(axis: Axis, factor: Varied, first: float, last: float, count: int) -> np.ndarray:
    spaced = np.geomspace if axis.is_log else np.linspace
    if factor.target.whole:
        return np.unique(np.round(spaced(first, last + 1, count + 1))) - 0.5
    return np.unique(spaced(first, last, count + 1))


def _prior_below(factor: Varied, bounds: np.ndarray) -> np.ndarray:
    if isinstance(factor.levels, Levels) and not factor.ordered:
        levels = np.sort(factor.levels.at(np.arange(factor.levels.count)))
        return np.asarray(levels.searchsorted(bounds) / len(levels))
    low, high = np.zeros(len(bounds)), np.ones(len(bounds))
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        is_below = factor.decode(middle) < bounds
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return low


def _band(fit: Distance, runs: pd.DataFrame, weights: np.ndarray) -> pd.DataFrame:
    """Of what could have been observed of the runs. As in `fits_data`, a count out of trials is drawn as a share."""
    [observed] = fit.targets
    repeats = -(-_FEWEST_DRAWS // len(runs)) if observed.kind.is_likelihood else 1
    values, weights = np.repeat(runs[fit.columns].to_numpy(float), repeats, axis=0), np.repeat(weights, repeats)
    draws = fit.draw_observations(values, np.random.default_rng(0))
    quantiles = [weighted_quantiles(column, weights, list(_BAND.values())) for column in draws.T]
    band = pd.DataFrame(quantiles, columns=list(_BAND)).assign(observed=observed.data)
    is_observed = ~np.isnan(observed.values)
    trials = np.array(observed.trials)[is_observed] if observed.trials else 1
    return band.div(trials, axis=0).assign(tick=np.array(observed.ticks)[is_observed])
