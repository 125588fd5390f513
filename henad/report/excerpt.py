"""The second pass over a study's runs: the part of them that a page has room for."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from henad.analysis import statistics
from henad.analysis.grouping import RunsByConfig
from henad.analysis.results import Results
from henad.analysis.statistics import Moments, is_failed, sound_values
from henad.analysis.tables import codes
from henad.report.survey import BlockSurvey, Survey

# How many numbers the page spends on each part, at full room.
_MOMENT_CELLS, _RUN_CELLS, _DETAIL_CELLS = 250_000, 100_000, 100_000
_MOST_DOTS, _MOST_RUNS, _MOST_DETAILED = 4096, 4000, 500
_FEWEST_LISTED_REPLICATES, _DOTS_OF_A_WANTED_CONFIG = 20, 200
_CELLS_IN_A_DETAIL = 18
_MOST_CURVE_RUNS = 500_000
_RUNS_AT_ONCE = 10_000


def evenly(values: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `values`, evenly spaced, with both ends."""
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)]


@dataclass(frozen=True)
class Excerpt:
    """What the page holds.

    Attributes:
        configs: The configs that the views of a block draw, by id, with their counts of runs. `moments` is theirs,
            and `cut` their runs that were stopped within or before each `mean@` window.
        detailed: The configs that a reader can choose, most wanted first. `quantiles` and `contrasts` are theirs, and
            `sound_runs` has the ids and last ticks of their unfailed runs.
        runs: The runs that are listed.
        left_out: Sentences on what the page lacks.
    """

    configs: pd.DataFrame
    moments: Moments
    cut: pd.DataFrame
    detailed: pd.DataFrame
    quantiles: pd.DataFrame
    contrasts: pd.DataFrame | None
    sound_runs: pd.DataFrame
    runs: pd.DataFrame
    left_out: list[str]


def take_excerpt(
    results: Results,
    groups: RunsByConfig,
    survey: Survey,
    wanted: Sequence[int],
    baseline: pd.DataFrame | None,
    room: float,
    particles: np.ndarray | None = None,
) -> Excerpt:
    """`wanted` configs are detailed whatever the `room`, a share of the usual sizes.

    Of a search for a posterior only the `particles` are drawn: beside runs from the prior they would be a speck.
    """
    outputs, windows, width = results.outputs, results.protocol.windows, len(survey.axes)
    all_ids = np.concatenate([np.empty(0, np.int64), *(block.config_ids for block in survey.blocks.values())])
    most_configs = int(room * _MOMENT_CELLS / (3 * len(outputs) + width + 4))
    most_runs = int(room * min(_MOST_RUNS, _RUN_CELLS / (len(outputs) + width + 8)))
    most_detailed = int(room * min(_MOST_DETAILED, _DETAIL_CELLS / _CELLS_IN_A_DETAIL / max(1, len(outputs))))
    lists_all = survey.runs <= most_runs
    if not lists_all:
        most_detailed = min(
            most_detailed, most_runs // min(results.manifest.plan.replicates, _FEWEST_LISTED_REPLICATES)
        )
    detailed_ids = list(dict.fromkeys([*wanted, *evenly(all_ids, most_detailed).tolist()]))[
        : max(most_detailed, len(wanted))
    ]
    listed_replicates = max(1, most_runs // max(1, len(detailed_ids)))
    wanted_replicates = max(listed_replicates, int(room * _DOTS_OF_A_WANTED_CONFIG))  # enough to show two clusters
    allowances = _fair_shares([len(block.config_ids) for block in survey.blocks.values()], most_configs)
    choices = [_Choice(block, most, particles) for block, most in zip(survey.blocks.values(), allowances, strict=True)]

    def is_drawn(runs: pd.DataFrame) -> np.ndarray:
        return np.logical_or.reduce([np.zeros(len(runs), bool), *(choice.holds(runs) for choice in choices)])

    def needed(runs: pd.DataFrame) -> pd.DataFrame:
        return runs if lists_all else runs[is_drawn(runs) | runs["config_id"].isin(detailed_ids) | is_failed(runs)]

    parts: dict[str, list[pd.DataFrame]] = {}
    failures_to_list = most_runs // 4
    for runs in _gathered(map(needed, groups.each("taking statistics"))):
        configs = statistics.config_counts(runs, results.config_columns)
        drawn_runs, close = runs[is_drawn(runs)], runs[runs["config_id"].isin(detailed_ids)]
        sound = close.loc[~is_failed(close), ["run_id", "config_id", "ticks"]]
        failures = runs.index[is_failed(runs)][:failures_to_list]
        failures_to_list -= len(failures)
        limits = np.where(close["config_id"].isin(wanted), wanted_replicates, listed_replicates)
        listed = close.index[close.groupby("config_id").cumcount() < limits]
        found = {
            "configs": configs[configs.index.isin(drawn_runs["config_id"].unique())],
            **vars(Moments.of(sound_values(drawn_runs, outputs), drawn_runs["config_id"])),
            "cut": statistics.cut_counts(drawn_runs, windows),
            "detailed": configs[configs.index.isin(detailed_ids)],
            "quantiles": statistics.quantiles(close, outputs, windows),
            "sound_runs": sound.groupby("config_id").head(_MOST_CURVE_RUNS // max(1, len(detailed_ids))),
            "runs": runs if lists_all else runs.loc[listed.union(failures)],
        }
        if baseline is not None:
            found["contrasts"] = statistics.contrasts(close, baseline, outputs, paired=results.common_seeds)
        for name, part in found.items():
            parts.setdefault(name, []).append(part)

    whole = {name: pd.concat(pieces) for name, pieces in parts.items()}
    left_out = [choice.left_out for choice in choices if choice.left_out]
    if len(detailed_ids) < len(all_ids):
        left_out.append(f"{len(detailed_ids):,} of {len(all_ids):,} configs can be chosen; --config ID adds one.")
    if not lists_all:
        failures_too = f", and up to {most_runs // 4:,} failed runs" if survey.sound < survey.runs else ""
        left_out.append(
            f"{len(whole['runs']):,} of {survey.runs:,} runs are listed: the first replicates of the configs that "
            f"can be chosen{failures_too}."
        )
    return Excerpt(
        whole["configs"],
        Moments(whole["n"], whole["mean"], whole["sd"]),
        whole["cut"],
        whole["detailed"].loc[detailed_ids],
        whole["quantiles"],
        whole.get("contrasts"),
        whole["sound_runs"],
        whole["runs"].sort_values("run_id", ignore_index=True),
        left_out,
    )


def _gathered(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Small frames are joined, since the statistics of a few rows take as long as those of thousands."""
    held: list[pd.DataFrame] = []
    for frame in frames:
        held.append(frame)
        if sum(map(len, held)) >= _RUNS_AT_ONCE:
            yield pd.concat(held, ignore_index=True)
            held = []
    if held:
        yield pd.concat(held, ignore_index=True)


def _fair_shares(wishes: list[int], room: int) -> list[int]:
    """Equal shares of `room`, where what a modest wish leaves goes to the others."""
    shares = [0] * len(wishes)
    for served, place in enumerate(np.argsort(wishes)):
        shares[place] = max(1, min(wishes[place], room // (len(wishes) - served)))
        room -= shares[place]
    return shares


class _Choice:
    """The configs of one block that are drawn. A factorial loses whole levels, so that pooling stays balanced."""

    def __init__(self, block: BlockSurvey, most: int, particles: np.ndarray | None) -> None:
        ids = block.config_ids if particles is None else particles
        self._block, self._levels, self._ids, self.left_out = block, dict[str, np.ndarray](), ids, ""
        most = min(most, _MOST_DOTS) if block.is_sample else most
        if len(ids) <= most:
            return
        if block.design == "factorial" and block.axes:
            counts = {name: len(block.levels[name]) for name in block.axes}
            while math.prod(counts.values()) > most:
                widest = max(counts, key=counts.__getitem__)
                counts[widest] -= max(1, counts[widest] // 20)
            self._levels = {name: evenly(block.levels[name], count) for name, count in counts.items()}
            kept = [f"{count:,} of {len(block.levels[name]):,} levels of {name}" for name, count in counts.items()]
            self.left_out = f"Block {block.id} is drawn at {', '.join(kept)}, evenly spaced."
        else:
            self._ids = evenly(ids, most)
            what = f"configs of block {block.id}" if particles is None else "particles"
            self.left_out = f"Of the {len(ids):,} {what}, {most:,} are drawn."

    def holds(self, runs: pd.DataFrame) -> np.ndarray:
        if not self._levels:
            return np.isin(runs["config_id"], self._ids)
        at_levels = (np.isin(codes(runs[name]), levels) for name, levels in self._levels.items())
        return np.logical_and.reduce([runs["block"].to_numpy() == self._block.id, *at_levels])
