"""What the page needs for the interval of a mean that pools configs on common seeds: their runs, seed by seed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from henad.analysis.grouping import RunsByConfig
from henad.analysis.results import Results
from henad.analysis.statistics import sound_values
from henad.report.cells import Json
from henad.report.excerpt import Excerpt
from henad.report.survey import Survey

# At full room, for the outputs that the page opens on, and as many again for the others.
_CELLS = 100_000
_FEWEST_BATCHES, _MOST_BATCHES = 4, 1000


def take_batches(
    results: Results, groups: RunsByConfig, survey: Survey, excerpt: Excerpt, opening: Sequence[str], room: float
) -> Json | None:
    """Each drawn config's count of values in each batch, and the sum of their residuals about its mean.

    A batch is one replicate, unless there is no room for that. None if no interval pools configs on common seeds.
    """
    grids = [block for block in survey.blocks.values() if block.is_grid and not block.is_confounded]
    replicates = (
        int(results.rounds.replicates.max()) if results.manifest.precision else results.manifest.plan.replicates
    )
    if not results.common_seeds or replicates < 2 or sum(len(block.axes) for block in grids) < 2:
        return None
    ids = excerpt.configs.index[excerpt.configs["block"].isin([block.id for block in grids])]
    others = [output for output in results.outputs if output not in opening]
    batches = {
        output: _batch_count(replicates, room * _CELLS / len(ids) / len(outputs))
        for outputs in (opening, others)
        for output in outputs
    }
    counts = {output: np.zeros(len(ids) * count, np.int64) for output, count in batches.items()}
    residuals = {output: np.zeros(len(ids) * count) for output, count in batches.items()}
    for group in groups.each("pooling the replicates"):
        runs = group[group["config_id"].isin(ids)]
        rows, reps = ids.get_indexer(runs["config_id"]), runs["rep"].to_numpy()
        values = sound_values(runs, results.outputs)
        cells = {count: rows * count + reps % count for count in set(batches.values())}
        for output, deviations in (values - values.groupby(rows).transform("mean")).items():
            has_value = deviations.notna().to_numpy()
            filled, size = cells[batches[output]][has_value], len(counts[output])
            counts[output] += np.bincount(filled, minlength=size)
            residuals[output] += np.bincount(filled, deviations.to_numpy()[has_value], size)
    return {
        "config_ids": ids.tolist(),
        "outputs": {
            output: {
                "count": count,
                "counts": pd.Series(counts[output]),
                "residuals": pd.Series(residuals[output]),
            }
            for output, count in batches.items()
        },
    }


def _batch_count(replicates: int, room: float) -> int:
    return min(replicates, int(np.clip(room, _FEWEST_BATCHES, _MOST_BATCHES)))
