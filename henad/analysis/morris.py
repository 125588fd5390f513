"""The elementary effects of each factor of a Morris design, from the config means.

`mu`, `mu_star` and `sigma` are SALib's. It has no place for replicates or failed runs, which the rest allows for.
"""

import math
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from henad.analysis.grouping import RunsByConfig
from henad.analysis.results import Results
from henad.analysis.statistics import sound_values, student
from henad.plan.levels import check_factors
from henad.plan.morris import DEFAULT_LEVELS, grid_shares, trajectories

_MOST_BATCHES = 32
_FEWEST_TRUSTED_SAMPLES = 10


@dataclass(frozen=True)
class Screening:
    """`effects` has a row for each Morris block, output and factor."""

    effects: pd.DataFrame

    @property
    def warnings(self) -> list[str]:
        """Each caveat once, with the outputs that it concerns."""
        outputs = self.effects.groupby("caveat", sort=False)["output"].unique()
        return [f"Morris effects on {', '.join(names)}: {caveat}" for caveat, names in outputs.items() if caveat]


def screening(results: Results, groups: RunsByConfig) -> Screening | None:
    """None unless the study has a Morris block and an output."""
    numbers = [number for number, block in enumerate(results.spec.block) if block.design == "morris"]
    if not (numbers and results.outputs):
        return None
    return Screening(pd.concat([_block_effects(results, groups, number) for number in numbers], ignore_index=True))


def _block_effects(results: Results, groups: RunsByConfig, number: int) -> pd.DataFrame:
    block, plan = results.spec.block[number], results.manifest.plan
    factors, levels, samples = len(block.factors), block.levels or DEFAULT_LEVELS, block.samples or 0
    places = trajectories(factors, levels, samples, plan.blocks[number].design_seed or 0)
    varied = check_factors(block.factors, results.plan.targets, (), sampled=True)
    shares = np.array([grid_shares(factor, levels) for factor in varied])
    moves = np.diff(shares[np.arange(factors), places], axis=1)
    turns, steps = np.abs(moves).argmax(axis=1), moves.sum(axis=1)
    sizes = np.bincount(np.arange(plan.replicates) % _MOST_BATCHES)
    tables = []
    for output, means in zip(results.outputs, _batch_means(results, groups, number, sizes), strict=True):
        changes = np.diff(means.reshape(len(sizes), samples, -1), axis=2)
        table = _measures(np.take_along_axis(changes, turns[None], axis=2) / steps, sizes, results.common_seeds)
        names = {"block": number, "output": output, "factor": [factor.column for factor in block.factors]}
        tables.append(pd.DataFrame(names | table).assign(caveat=_caveat(table["n"], samples, plan.replicates)))
    return pd.concat(tables)


def _batch_means(results: Results, groups: RunsByConfig, number: int, sizes: np.ndarray) -> np.ndarray:
    """`[output, batch of replicates, config]`, with NaN where a run is missing, has failed or has no value."""
    counts = [block.configs for block in results.manifest.plan.blocks]
    sums = np.zeros((len(sizes), counts[number], len(results.outputs)))
    found = np.zeros(sums.shape[:2], int)
    for group in groups.each("taking config means"):
        runs = group[group["block"] == number]
        places = runs["rep"].to_numpy() % len(sizes), runs["config_id"].to_numpy() - sum(counts[:number])
        np.add.at(sums, places, sound_values(runs, results.outputs).to_numpy(float))
        np.add.at(found, places, 1)
    sums[found < sizes[:, None]] = np.nan
    return sums.transpose(2, 0, 1) / sizes[:, None]


def _measures(by_batch: np.ndarray, sizes: np.ndarray, common_seeds: bool) -> dict[str, np.ndarray]:
    """From the effects `[batch, trajectory, factor]` of batches of `sizes` replicates."""
    weights, degrees = (sizes / sizes.sum())[:, None, None], len(sizes) - 1
    with warnings.catch_warnings(action="ignore"):  # too few effects or replicates give NaN
        effects = (weights * by_batch).sum(axis=0)
        count, mu_star = np.isfinite(effects).sum(axis=0), np.nanmean(np.abs(effects), axis=0)
        half = student(np.maximum(count - 1, 1)) * np.nanstd(np.abs(effects), axis=0, ddof=1) / np.sqrt(count)
        # Independent seeds differ between trajectories too, so their noise is in that interval already.
        if common_seeds and degrees:
            left_out = np.nanmean(np.abs((effects - weights * by_batch) / (1 - weights)), axis=1)
            half = np.hypot(half, student(np.array(degrees)) * np.sqrt(degrees * left_out.var(axis=0)))
        error_variances = (weights * (by_batch - effects) ** 2).sum(axis=0) / (degrees or math.nan)
        return {
            "mu_star": mu_star,
            "ci95_low": np.maximum(mu_star - half, 0),
            "ci95_high": mu_star + half,
            "mu": np.nanmean(effects, axis=0),
            "sigma": np.nanstd(effects, axis=0, ddof=1),
            "noise": np.sqrt(2 / math.pi * np.nanmean(error_variances, axis=0)),
            "n": count,
        }


def _caveat(counts: np.ndarray, samples: int, replicates: int) -> str:
    lost, planned = samples * len(counts) - counts.sum(), samples * len(counts)
    doubts = {
        f"{lost} of {planned} effects are left out, since their runs are missing, failed or have no value.": lost,
        f"{samples} trajectories are too few to rank the factors. Raise `samples`.": samples < _FEWEST_TRUSTED_SAMPLES,
        "One replicate cannot tell effects from noise. Raise `replicates` unless the model has none.": replicates == 1,
    }
    return " ".join(doubt for doubt, applies in doubts.items() if applies)
