"""The figures of a search."""

import pandas as pd

from henad.analysis.results import Results
from henad.plan.spec import Objective
from henad.report.axes import Axis
from henad.report.charts import Json
from henad.report.figure import LEGEND_ABOVE, Figure, Gallery, Plate
from henad.report.standing import Standing, thinned
from henad.search.pattern_space import Pse
from henad.store.files import ARCHIVE, BATCHES, GENERATIONS
from henad.store.manifest import AxisRanges
from henad.text import counted

_MOST_STEPS, _MOST_CELLS = 2000, 65_536
_LOG_SPAN = 20


def search_galleries(results: Results, standing: Standing, room: float) -> list[Gallery]:
    search, batches = standing.search, thinned(results.chunks(BATCHES), _MOST_STEPS)
    if batches.empty or standing.evaluations.empty:
        return []
    if search.pse:
        return [
            Gallery(
                "search", "Pattern space", {"": _pattern_space(results, standing, search.pse, int(room * _MOST_CELLS))}
            ),
            Gallery("coverage", "Cells filled", {"": _coverage(batches)}),
        ]
    assert search.objective
    title = f"{search.objective.column} ({search.objective.aggregate})"
    galleries = [Gallery("search", "Best so far", {"": _progress(standing, batches, title)})]
    if search.algorithm == "genetic" and len(generations := thinned(results.chunks(GENERATIONS), _MOST_STEPS)):
        galleries.append(Gallery("generations", "Generations", {"": _generations(generations, title)}))
    return [*galleries, Gallery("leaders", "Leaders", {"": _leaders(standing.leaders, search.objective)})]


def _score_blanks(title: str, groups: list[str], scores: pd.Series) -> Json:
    """Where the good scores are a small part of the bad ones, as distances are, a linear scale would hide them."""
    blanks = {"y": title, "groups": groups, "legend": LEGEND_ABOVE}
    if 0 < _LOG_SPAN * scores.min() < scores.max() and scores.median() < scores.max() / 4:
        return blanks | {"y": f"{title}, log scale", "value_scale": {"type": "log", "nice": False, "padding": 12}}
    return blanks


def _progress(standing: Standing, batches: pd.DataFrame, title: str) -> Plate:
    groups, dots = ["Best so far", "One evaluation"], standing.dots
    best = {"evaluations": batches["evaluations"], "value": batches["best_objective"], "group": groups[0]}
    each = {"evaluations": dots["candidate_id"] + 1, "value": dots["objective"], "group": groups[1]}
    rows = pd.concat([pd.DataFrame(best), pd.DataFrame(each | {"candidate_id": dots["candidate_id"]})])
    caption = (
        "The line is the leader's score after each batch. It can fall back when a lucky leader is evaluated again."
    )
    if len(dots) < len(standing.evaluations):
        caption += f" The dots are {len(dots):,} of {len(standing.evaluations):,} evaluations."
    return Plate([Figure("best so far", ["progress"], _score_blanks(title, groups, rows["value"]), rows)], caption)


def _generations(generations: pd.DataFrame, title: str) -> Plate:
    rows = generations.melt("generation", var_name="group")
    blanks = _score_blanks(title, ["best", "median", "worst"], rows["value"])
    return Plate(
        [Figure("generations", ["generations"], blanks, rows)], "The scores of each finished generation's members."
    )


def _leaders(leaders: pd.DataFrame, objective: Objective) -> Plate:
    groups, names = ["In the search", "On new seeds (95% CI)"], [f"Candidate {id}" for id in leaders.index]
    searched = {"value": leaders["score"], "replicates": leaders["replicates"]}
    confirmed = {
        "value": leaders["confirmed_score"],
        "low": leaders["ci95_low"],
        "high": leaders["ci95_high"],
        "replicates": leaders["confirmed_replicates"],
    }
    caption = "The winner of a noisy search is partly lucky, so its score in the search flatters it. "
    if leaders["confirmed_replicates"].notna().any():
        caption += "Report the score on new seeds."
    else:
        groups, caption = (
            groups[:1],
            caption + "These leaders are not confirmed: henad confirm runs them on new seeds.",
        )
    parts = [
        pd.DataFrame({"candidate": names, "group": group, **part})
        for group, part in zip(groups, (searched, confirmed), strict=False)
    ]
    blanks = {
        "x": f"{objective.column} ({objective.aggregate})",
        "groups": groups,
        "candidates": names,
        "legend": LEGEND_ABOVE,
        "width": 520,
    }
    return Plate([Figure("leaders", ["leaders"], blanks, pd.concat(parts))], caption)


def _coverage(batches: pd.DataFrame) -> Plate:
    rows = pd.DataFrame({"evaluations": batches["evaluations"], "value": batches["filled_cells"], "group": "filled"})
    figure = Figure("cells filled", ["progress"], {"y": "Cells filled", "groups": ["filled"]}, rows)
    return Plate([figure], "While the line still rises, a larger budget would find more patterns.")


def _pattern_space(results: Results, standing: Standing, pse: Pse, most_cells: int) -> Plate:
    titles = {"x": f"{pse.x_axis.column} ({pse.aggregate})", "y": f"{pse.y_axis.column} ({pse.aggregate})"}
    ranges = results.manifest.search.axis_ranges if results.manifest.search else None
    cells = pd.concat(
        [
            chunk[["x_min", "x_max", "y_min", "y_max", "hits"]]
            for chunk in (results.tables.empty(ARCHIVE), *results.chunks(ARCHIVE))
        ]
    )
    if ranges is None or cells.empty:
        rows = (
            standing.dots[["candidate_id", "x", "y"]]
            .dropna()
            .rename(columns={"y": "value"})
            .assign(group="all", share=1)
        )
        blanks = Axis("x", titles["x"], None).blanks("x") | {"y": titles["y"], "size": 18}
        return Plate(
            [Figure("pattern space", ["scatter"], blanks, rows)],
            "The search has written no archive yet, so a dot is one evaluation.",
        )

    points = standing.evaluations
    caption = (
        f"{len(cells):,} of {pse.x_axis.cells * pse.y_axis.cells:,} cells are filled. "
        f"{counted(_outside(points, ranges), 'evaluation')} fell outside the axes, into the cells at the edge."
    )
    if nowhere := int(points["x"].isna().sum()):
        caption += f" {counted(nowhere, 'evaluation')} had no value, and no cell."
    if len(cells) > most_cells:
        caption += f" Only the {most_cells:,} cells with most hits are drawn."
    blanks = titles | {
        "x_range": [ranges.x_min, ranges.x_max],
        "y_range": [ranges.y_min, ranges.y_max],
        "color": "Hits",
    }
    return Plate([Figure("pattern space", ["archive"], blanks, cells.nlargest(most_cells, "hits"))], caption)


def _outside(points: pd.DataFrame, ranges: AxisRanges) -> int:
    inside = points["x"].between(ranges.x_min, ranges.x_max) & points["y"].between(ranges.y_min, ranges.y_max)
    return int((points["x"].notna() & ~inside).sum())
