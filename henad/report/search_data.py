"""What the page has of a search's own tables."""

from collections.abc import Iterable

import pandas as pd

from henad.analysis.results import Results
from henad.report.cells import Json
from henad.report.standing import Standing
from henad.search.pattern_space import Pse
from henad.store.files import ARCHIVE, BATCHES, GENERATIONS

_MOST_STEPS, _MOST_DOTS, _MOST_CELLS = 2000, 3000, 65_536


def thinned(chunks: Iterable[pd.DataFrame], most: int) -> pd.DataFrame:
    """Every 2**k-th row, for the least k that leaves at most `most`, and the last row."""
    kept, last, stride, seen = pd.DataFrame(), pd.DataFrame(), 1, 0
    for chunk in chunks:
        chunk = chunk.set_axis(pd.RangeIndex(seen, seen := seen + len(chunk)))
        kept, last = pd.concat([kept, chunk[chunk.index % stride == 0]]), chunk.tail(1)
        while len(kept) > most:
            stride *= 2
            kept = kept[kept.index % stride == 0]
    return kept if last.index.isin(kept.index).all() else pd.concat([kept, last])


def search_data(results: Results, standing: Standing, room: float) -> Json | None:
    """For one objective or a pattern space. None until a batch has been evaluated."""
    search, evaluations = standing.search, standing.evaluations
    if not (standing.objective or search.pse):
        return None
    batches = thinned(results.chunks(BATCHES), _MOST_STEPS)
    if batches.empty or evaluations.empty:
        return None
    data = {
        "batches": batches,
        "evaluations": len(evaluations),
        "dots": thinned([evaluations.filter(["candidate_id", "objective", "x", "y"])], _MOST_DOTS),
        "unscored": int(evaluations["objective" if search.objective else "x"].isna().sum()),
    }
    if pse := search.pse:
        return data | {
            "pattern": [pse.x_axis.column, pse.y_axis.column],
            "aggregate": pse.aggregate,
            "archive": _archive(results, evaluations, pse, int(room * _MOST_CELLS)),
        }
    assert search.objective
    has_generations = GENERATIONS in results.tables.columns
    return data | {
        "objective": search.objective.column,
        "aggregate": search.objective.aggregate,
        "repeats": len(standing.repeats),
        "leaders": standing.leaders.reset_index(),
        "generations": thinned(results.chunks(GENERATIONS), _MOST_STEPS) if has_generations else None,
    }


def _archive(results: Results, points: pd.DataFrame, pse: Pse, most_cells: int) -> Json | None:
    ranges = results.manifest.search.axis_ranges if results.manifest.search else None
    columns = ["x_min", "x_max", "y_min", "y_max", "hits", "candidate_id"]
    chunks = [chunk[columns] for chunk in results.chunks(ARCHIVE)]
    if ranges is None or not chunks:
        return None
    cells = pd.concat(chunks)
    drawn = cells.nlargest(most_cells, "hits")
    inside = points["x"].between(ranges.x_min, ranges.x_max) & points["y"].between(ranges.y_min, ranges.y_max)
    return {
        "ranges": ranges,
        "cells": drawn.drop(columns="candidate_id"),
        "candidates": drawn["candidate_id"],
        "filled": len(cells),
        "all_cells": pse.x_axis.cells * pse.y_axis.cells,
        "outside": int((points["x"].notna() & ~inside).sum()),
    }
