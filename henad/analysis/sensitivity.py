"""Sobol indices of each output, from the config means of a Sobol block."""

import itertools
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from henad.analysis.grouping import RunsByConfig
from henad.analysis.results import Results
from henad.analysis.statistics import Moments, is_failed, sound_values
from henad.errors import HenadError
from henad.progress import tracked
from henad.text import counted

_FEWEST_SAMPLES = 8  # where the convergence plot starts
_BOOTSTRAP_CELLS = 1_000_000  # SALib holds every resample at once


@dataclass(frozen=True)
class SobolDesign:
    block: int
    first_config: int
    configs: int
    samples: int
    factors: list[str]
    second_order: bool


@dataclass(frozen=True)
class Sensitivity:
    """The indices of every output that can have them.

    Attributes:
        convergence: `output`, `samples`, `order`, `factor`, `index`, `ci95_low` and `ci95_high`, for the first 8, 16,
            32, ... base samples. The order is `first`, `total` or `second`, which has a second factor in `with`.
        noise: For each output, `noise_share` is the part of the variance of single runs that replicates account for,
            and `noise_share_of_means` what is left of it in the means that the indices use. NaN with one replicate.
        refusals: Why an output has no indices.
    """

    design: SobolDesign
    convergence: pd.DataFrame
    noise: pd.DataFrame
    refusals: dict[str, str]

    @property
    def indices(self) -> pd.DataFrame:
        """Those of the whole design, beside the shares of noise."""
        whole = self.convergence[self.convergence["samples"] == self.design.samples]
        return whole.join(self.noise, on="output").reset_index(drop=True)

    def noise_text(self, output: str) -> str:
        single, means = self.noise.loc[output]
        if np.isnan(single):
            return "one replicate cannot show how much of the variance is noise"
        return f"replicate noise is {single:.1%} of the variance of single runs, and {means:.1%} in the config means"


def has_sobol_block(results: Results) -> bool:
    return any(block.design == "sobol" for block in results.spec.block)


def sobol_design(results: Results) -> SobolDesign:
    """Raises `HenadError` unless the manifest records a Sobol design."""
    counts = [block.configs for block in results.manifest.plan.blocks]
    for number, block in enumerate(results.spec.block):
        if block.design == "sobol":
            factors = [factor.column for factor in block.factors]
            return SobolDesign(
                number, sum(counts[:number]), counts[number], block.samples or 0, factors, bool(block.second_order)
            )
    designs = ", ".join(dict.fromkeys(block.design for block in results.manifest.plan.blocks))
    found = f"the design {designs}" if designs else "a search"
    raise HenadError(f'no Sobol indices: they need a block with design = "sobol", and the manifest records {found}')


def sensitivity(results: Results, groups: RunsByConfig) -> Sensitivity:
    """Raises `HenadError` if the design is wrong, or any of its runs is missing or has failed."""
    design, outputs, replicates = sobol_design(results), results.outputs, results.manifest.plan.replicates
    means = np.full((len(outputs), design.configs), np.nan)
    within, gaps = np.zeros(len(outputs)), np.zeros(len(outputs), int)
    replicate_sums = np.zeros((replicates, len(outputs)))
    present = failed_configs = 0
    for group in groups.each("taking config means"):
        runs = group[group["block"] == design.block]
        values = sound_values(runs, outputs)
        moments = Moments.of(values, runs["config_id"])
        means[:, moments.mean.index - design.first_config] = moments.mean.to_numpy().T
        within += (moments.sd**2).sum().to_numpy() / design.configs
        gaps += values.isna().sum().to_numpy()
        sums = values.groupby(runs["rep"]).sum()
        replicate_sums[sums.index] += sums.to_numpy()
        present += len(runs)
        failed_configs += runs["config_id"][is_failed(runs)].nunique()

    planned = design.configs * replicates
    if failed_configs:
        raise HenadError(
            f"no Sobol indices: {failed_configs} of {counted(design.configs, 'config')} have failed runs, and leaving "
            "points out would bias the indices. Narrow the ranges, or repair the model"
        )
    if present < planned:
        raise HenadError(f"no Sobol indices: {planned - present} of the design's {planned} runs are missing")

    tables, refusals = [], {}
    for output, row, gap in tracked("estimating Sobol indices", zip(outputs, means, gaps, strict=True), len(outputs)):
        if gap:
            refusals[output] = f"{gap} of {planned} runs have no value"
        elif _is_flat(row):
            refusals[output] = "it does not vary between configs"
        else:
            tables += [_indices(design, output, row, samples) for samples in _sample_counts(design.samples)]
    if not tables:
        reasons = "; ".join(f"{output}: {reason}" for output, reason in refusals.items())
        raise HenadError(f"no Sobol indices: {reasons or 'the study has no reducer'}")
    noise = _noise(means, within, replicate_sums / design.configs).set_axis(outputs)
    return Sensitivity(design, pd.concat(tables, ignore_index=True), noise.drop(index=list(refusals)), refusals)


def _is_flat(values: np.ndarray) -> bool:
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def _sample_counts(samples: int) -> list[int]:
    """The first 2**k points of a Sobol sequence are a balanced design of their own."""
    return [samples >> halvings for halvings in range(max(1, (samples // _FEWEST_SAMPLES).bit_length()))][::-1]


def _indices(design: SobolDesign, output: str, means: np.ndarray, samples: int) -> pd.DataFrame:
    from SALib.analyze import sobol

    problem = {"num_vars": len(design.factors), "names": design.factors}
    values = means[: samples * design.configs // design.samples]
    resamples = int(np.clip(_BOOTSTRAP_CELLS // samples, 30, 500))
    with warnings.catch_warnings(action="ignore"):  # a short start of the sequence may not vary yet
        found = sobol.analyze(problem, values, design.second_order, resamples, seed=1)
    rows: list[tuple[str, str, str | None, float, float]] = [
        (order, factor, None, found[key][place], found[f"{key}_conf"][place])
        for order, key in (("first", "S1"), ("total", "ST"))
        for place, factor in enumerate(design.factors)
    ]
    if design.second_order:
        pairs = itertools.combinations(enumerate(design.factors), 2)
        rows += [("second", one, other, found["S2"][i, j], found["S2_conf"][i, j]) for (i, one), (j, other) in pairs]
    table = pd.DataFrame(rows, columns=["order", "factor", "with", "index", "half"]).astype({"with": "string"})
    if _is_flat(values):  # SALib gives zeros for these
        table[["index", "half"]] = np.nan
    half = table.pop("half")
    table.insert(0, "output", output)
    table.insert(1, "samples", samples)
    return table.assign(ci95_low=table["index"] - half, ci95_high=table["index"] + half)


def _noise(means: np.ndarray, within: np.ndarray, replicate_means: np.ndarray) -> pd.DataFrame:
    replicates, between = len(replicate_means), means.var(axis=1, ddof=1)
    with warnings.catch_warnings(action="ignore"):  # one replicate gives NaN
        # What a seed does to every config alike is noise in single runs, but does not vary between config means.
        shared = replicate_means.var(axis=0, ddof=1)
        left_in_means = (within - shared) / replicates
        shares = {
            "noise_share": within / (within + np.maximum(between - left_in_means, 0)),
            "noise_share_of_means": left_in_means / between,
        }
    return pd.DataFrame(shares).clip(0, 1)
