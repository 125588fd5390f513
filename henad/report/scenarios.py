"""Scenarios and draws in a report: the axes that they leave, and the comparison that the page has room for."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from henad.analysis.grouping import RunsByConfig
from henad.analysis.results import Results
from henad.analysis.tables import typed_column
from henad.report.excerpt import evenly

_ROWS = 5_000  # of the comparison, at full room
_MOST_SETTINGS = 24


def axis_columns(results: Results) -> list[str]:
    """The config columns, less a fit's parameters that no block varies. Its curves need each run's own."""
    if not (results.spec.scenario or results.spec.draws):
        return results.config_columns
    fitted = {id for fit in results.protocol.fits.values() for id in fit.params}
    fitted -= {target.column for design in results.plan.designs for target in design.targets}
    return [name for column, name in results.tables.config_names.items() if column not in fitted]


def as_axes(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    """With the blocks' values in place of the draws' and the scenarios', so that only factors and names vary."""
    configs, names = results.plan.block_configs(runs["config_id"].to_numpy()), results.tables.config_names
    axes = axis_columns(results)
    targets = [
        each for each in results.plan.targets.values() if each.array != "scenarios" and names[each.column] in axes
    ]
    return runs.assign(
        **{names[each.column]: typed_column(each, configs.column(each)).set_axis(runs.index) for each in targets}
    )


def compared_configs(results: Results, present: np.ndarray, chosen: Sequence[int], room: float) -> list[int]:
    """Every scenario of some of the blocks' configs: of those that are `chosen`, and of others that are spread out."""
    count = len(results.spec.scenario)
    if not count:
        return []
    most = int(np.clip(room * _ROWS / count / max(1, len(results.outputs)), 1, _MOST_SETTINGS))
    settings = [*(config_id // count for config_id in chosen), *evenly(np.unique(present // count), most)]
    ids: list[int] = present[np.isin(present // count, settings)].tolist()
    return ids


def comparison(results: Results, groups: RunsByConfig, ids: Sequence[int], baseline: int) -> pd.DataFrame:
    pieces = (runs[runs["config_id"].isin(ids)] for runs in groups.each("comparing the scenarios"))
    return pd.concat([results.scenarios_of(runs, baseline) for runs in pieces if len(runs)], ignore_index=True)
