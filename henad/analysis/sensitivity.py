"""Sobol indices of each output, from the config means of a Sobol block."""

import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from henad.analysis.extent import Extent
from henad.analysis.grouping import RunsByConfig
from henad.analysis.results import Results
from henad.analysis.sobol_estimates import Estimates, estimate
from henad.analysis.statistics import is_failed, sound_values
from henad.errors import HenadError
from henad.model.params import Listed
from henad.progress import tracked
from henad.text import counted

_FEWEST_SAMPLES = 8  # where the convergence plot starts
_FEWEST_TRUSTED_SAMPLES, _WIDEST_READABLE = 64, 0.4
_FEWEST_BATCHES, _MOST_BATCHES, _CELLS_IN_MEMORY = 8, 32, 10_000_000
_TELLING_SHARE = 0.8  # of a factor's range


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
        doubts: For each output, why its intervals cannot be read as they stand. Empty if they can.
    """

    design: SobolDesign
    convergence: pd.DataFrame
    noise: pd.DataFrame
    refusals: dict[str, str]
    doubts: dict[str, str]

    @property
    def indices(self) -> pd.DataFrame:
        """Those of the whole design, beside the shares of noise and the doubts."""
        whole = self.convergence[self.convergence["samples"] == self.design.samples]
        return (
            whole.join(self.noise, on="output").assign(caveat=whole["output"].map(self.doubts)).reset_index(drop=True)
        )

    @property
    def warnings(self) -> list[str]:
        """Each doubt once, with the outputs that it concerns."""
        outputs: dict[str, list[str]] = {}
        for output, doubt in self.doubts.items():
            outputs.setdefault(doubt, []).append(output)
        return [f"Sobol indices of {', '.join(names)}: {doubt}" for doubt, names in outputs.items() if doubt]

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
    design, outputs = sobol_design(results), results.outputs
    sums = _Sums(results, design)
    for group in groups.each("taking config means"):
        sums.add(group[group["block"] == design.block])

    planned = design.configs * results.manifest.plan.replicates
    if sums.failed.runs:
        raise HenadError(
            f"no Sobol indices: {sums.failed.runs} of {counted(design.configs, 'config')} have failed runs, and "
            f"leaving points out would bias the indices. {_where_failed(results, sums)}"
        )
    if sums.present.runs < planned:
        raise HenadError(f"no Sobol indices: {planned - sums.present.runs} of the design's {planned} runs are missing")

    tables, refusals, doubts = [], {}, {}
    means = sums.by_batch.sum(axis=1) / sums.batch_sizes.sum()
    for place, output in tracked("estimating Sobol indices", enumerate(outputs), len(outputs)):
        if gaps := sums.gaps[place]:
            refusals[output] = f"{gaps} of {planned} runs have no value"
        elif _is_flat(means[place]):
            refusals[output] = "it does not vary between configs"
        else:
            by_sample = sums.by_batch[place].reshape(len(sums.batch_sizes), design.samples, -1)
            for samples in _sample_counts(design.samples):
                first = by_sample[:, :samples]
                found = estimate(first, sums.batch_sizes, len(design.factors), common_seeds=results.common_seeds)
                tables.append(_indices(design, output, samples, found, is_flat=_is_flat(first.sum(axis=0))))
            doubts[output] = " ".join(_doubts(results, design, found))
    if not tables:
        reasons = "; ".join(f"{output}: {reason}" for output, reason in refusals.items())
        raise HenadError(f"no Sobol indices: {reasons or 'the study has no reducer'}")
    noise = _noise(means, sums.within, sums.by_replicate / design.configs).set_axis(outputs)
    return Sensitivity(design, pd.concat(tables, ignore_index=True), noise.drop(index=list(refusals)), refusals, doubts)


class _Sums:
    """What the indices need of a design's runs.

    Attributes:
        by_batch: Sums `[output, batch, config]`. A batch is one replicate, or several where there are many.
        by_replicate: Sums `[replicate, output]`.
        within: Each output's mean variance within a config.
        failed: One run of each config that has failed ones.
    """

    def __init__(self, results: Results, design: SobolDesign) -> None:
        outputs, replicates = len(results.outputs), results.manifest.plan.replicates
        room = _CELLS_IN_MEMORY // max(1, outputs * design.configs)
        batches = min(replicates, int(np.clip(room, _FEWEST_BATCHES, _MOST_BATCHES)))
        self._results, self._design = results, design
        self.batch_sizes = np.bincount(np.arange(replicates) % batches)
        self.by_batch = np.zeros((outputs, batches, design.configs))
        self.by_replicate = np.zeros((replicates, outputs))
        self.within, self.gaps = np.zeros(outputs), np.zeros(outputs, int)
        self.present, self.failed = Extent(), Extent()

    def add(self, runs: pd.DataFrame) -> None:
        values = sound_values(runs, self._results.outputs)
        sums = values.groupby([runs["rep"] % len(self.batch_sizes), runs["config_id"]]).sum()
        batches, config_ids = (sums.index.get_level_values(level) for level in (0, 1))
        self.by_batch[:, batches, config_ids - self._design.first_config] = sums.to_numpy().T
        sums = values.groupby(runs["rep"]).sum()
        self.by_replicate[sums.index] += sums.to_numpy()
        self.within += values.groupby(runs["config_id"]).var().sum().to_numpy() / self._design.configs
        self.gaps += values.isna().sum().to_numpy()
        for extent, rows in ((self.present, runs), (self.failed, runs[is_failed(runs)].drop_duplicates("config_id"))):
            if len(rows):
                extent.add(rows, self._results.config_columns)


def _where_failed(results: Results, sums: _Sums) -> str:
    """The factors whose range the failures keep to a part of."""
    options = {param.id: param.options for param in results.schema.params if isinstance(param, Listed)}
    parts = []
    for column, name in results.tables.config_names.items():
        (low, high), (least, most) = (map(float, extent.bounds[name]) for extent in (sums.failed, sums.present))
        if high - low < _TELLING_SHARE * (most - least):
            ends = (options[column][int(end)] if column in options else f"{end:.4g}" for end in (low, high))
            parts.append(f"{column} {' to '.join(dict.fromkeys(ends))}")
    if not parts:
        return "They lie throughout the range of every factor, so repair the model"
    return f"They lie at {'; '.join(parts)}. Narrow the ranges, or repair the model"


def _doubts(results: Results, design: SobolDesign, found: Estimates) -> Iterator[str]:
    if results.manifest.plan.replicates == 1:
        yield (
            "With one seed, the indices and their intervals are that seed's alone, and another may give others."
            if results.common_seeds
            else "With one replicate, noise counts as interaction, which the intervals do not allow for."
        )
        yield "Raise `replicates` unless the model has no noise."
    if design.samples < _FEWEST_TRUSTED_SAMPLES:
        yield f"{design.samples} base samples are too few to trust the intervals. Raise `samples`."
    elif not np.max(found.high - found.low) <= _WIDEST_READABLE:
        remedy = "replicates" if found.limited_by_seeds else "samples"
        yield f"Some intervals are too wide to rank the factors. Raise `{remedy}`."


def _is_flat(values: np.ndarray) -> bool:
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def _sample_counts(samples: int) -> list[int]:
    """The first 2**k points of a Sobol sequence are a balanced design of their own."""
    return [samples >> halvings for halvings in range(max(1, (samples // _FEWEST_SAMPLES).bit_length()))][::-1]


def _indices(design: SobolDesign, output: str, samples: int, found: Estimates, *, is_flat: bool) -> pd.DataFrame:
    """A short start of the sequence may not vary yet."""
    rows: list[tuple[str, str, str | None]] = [
        (order, factor, None) for order in ("first", "total") for factor in design.factors
    ]
    if design.second_order:
        rows += [("second", one, other) for one, other in itertools.combinations(design.factors, 2)]
    table = pd.DataFrame(rows, columns=["order", "factor", "with"]).astype({"with": "string"})
    table.insert(0, "output", output)
    table.insert(1, "samples", samples)
    numbers = {"index": found.index, "ci95_low": found.low, "ci95_high": found.high}
    return table.assign(**(dict.fromkeys(numbers, np.nan) if is_flat else numbers))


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
