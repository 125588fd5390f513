"""The page's interactive views as they open, for PDFs. The scripts in `assets` build the same rows in the browser."""

import itertools
from collections.abc import Iterator

import pandas as pd

from henad.analysis.statistics import is_failed, pool
from henad.report.axes import Axis
from henad.report.contents import Contents
from henad.report.figure import LEGEND_BELOW, Figure
from henad.report.survey import BlockSurvey, codes, is_first

_MOST_LEVELS, _MOST_PRINTED, _MOST_PAIRS, _MOST_WHISKERS = 64, 100, 6, 200
_COUNTS = ["n", "share", "failed", "failed_share"]


def all_figures(contents: Contents) -> Iterator[Figure]:
    """A figure of each view, for each of the chosen outputs, each block and each axis."""
    for gallery in contents.galleries:
        chosen = [plate for name, plate in gallery.plates.items() if name in contents.outputs or not name]
        for plate in chosen if chosen and gallery.id != "fit" else gallery.plates.values():
            yield from plate.figures
    for stat in contents.curves.bands:
        yield series(contents, stat)
    for output in contents.outputs if contents.configs else ():
        yield spread(contents, output)
        if contents.baseline is not None and contents.configs != [contents.baseline]:
            yield contrasts(contents, output)
        for block in contents.survey.blocks.values():
            axes = [contents.axes[name] for name in block.axes]
            pairs = list(itertools.combinations(axes, 2))[:_MOST_PAIRS]
            if block.is_grid:
                yield from (response(contents, block, output, axis) for axis in axes)
            if block.is_crossed:
                yield from (heatmap(contents, block, output, *pair) for pair in pairs)
            if block.is_sample:
                yield from (scatter(contents, block, output, axis) for axis in axes)
                yield from (sample_map(contents, block, output, *pair) for pair in pairs)


def series(contents: Contents, stat: str) -> Figure:
    bands = _chosen(contents, contents.curves.bands[stat].reset_index())
    rows = bands[["group", "tick"]].assign(value=bands["median"], low=bands["q10"], high=bands["q90"], runs=bands["n"])
    dwindles = (rows.groupby("group")["runs"].nunique() > 1).any()
    blanks = {"y": f"{stat} (median, 10\N{EN DASH}90%)", "groups": _groups(contents), "legend": LEGEND_BELOW}
    return Figure(f"series {stat}", ["series", "remaining"] if dwindles else ["series"], blanks, rows)


def spread(contents: Contents, output: str) -> Figure:
    quantiles, runs = contents.excerpt.quantiles, contents.excerpt.runs
    boxes = _chosen(contents, quantiles[quantiles["output"] == output]).set_index("config_id").drop(columns="output")
    counts = "\n" + boxes["n"].astype(str) + " of " + boxes["runs"].astype(str)
    counts += " reached it" if is_first(output) else " with a value"
    boxes["group"] += counts.where((boxes["n"] < boxes["runs"]) | is_first(output), "")
    runs = runs[~is_failed(runs) & runs["config_id"].isin(contents.configs)]
    dots = pd.DataFrame(
        {"group": runs["config_id"].map(boxes["group"]), "run_id": runs["run_id"], "value": runs[output]}
    )
    blanks = {"x": output, "groups": list(boxes["group"][contents.configs]), "width": 400}
    return Figure(f"spread {output}", ["spread"], blanks, pd.concat([boxes, dots], ignore_index=True))


def contrasts(contents: Contents, output: str) -> Figure:
    assert contents.excerpt.contrasts is not None
    found = _chosen(contents, contents.excerpt.contrasts[contents.excerpt.contrasts["output"] == output])
    rows = found[["group", "n"]].assign(value=found["difference"], low=found["ci95_low"], high=found["ci95_high"])
    if contents.baseline in contents.configs:
        rows = pd.concat([pd.DataFrame({"group": [contents.labels[contents.baseline]], "value": 0.0}), rows])
    blanks = {
        "x": f"{output} less that of config {contents.baseline} (mean, 95% CI)",
        "groups": _groups(contents),
        "width": 400,
    }
    return Figure(f"contrasts {output}", ["contrasts"], blanks, rows)


def response(contents: Contents, block: BlockSurvey, output: str, axis: Axis) -> Figure:
    rows = _with_intervals(_pools(contents, block, output, {"x": axis}), ["x"])
    share = "Reached it" if is_first(output) else "With a value"
    blanks = axis.blanks("x") | {"y": f"{output} (mean, 95% CI)", "groups": ["all"], "share": share, "width": 400}
    needed = {"response": True, "share": (rows["share"] < 1).any(), "failed": rows["failed"].any()}
    panels = [panel for panel, is_needed in needed.items() if is_needed]
    return Figure(f"response {output} block {block.id} {axis.name}", panels, blanks, rows)


def heatmap(contents: Contents, block: BlockSurvey, output: str, x: Axis, y: Axis) -> Figure:
    rows = _pools(contents, block, output, {"x": x, "y": y}).rename(columns={"mean": "value"})[
        ["x", "y", "value", *_COUNTS]
    ]
    levels = {}
    for channel, axis in (("x", x), ("y", y)):
        found = sorted(set(codes(rows[channel]).tolist()))
        levels[channel] = [axis.text(code) for code in found[:: -(-len(found) // _MOST_LEVELS)]]
        rows[channel] = [axis.text(code) for code in codes(rows[channel]).tolist()]
    rows = rows[rows["x"].isin(levels["x"]) & rows["y"].isin(levels["y"])]
    if len(levels["x"]) * len(levels["y"]) <= _MOST_PRINTED:
        rows = rows.assign(text=list(map(_cell_text, rows["value"], rows["share"], rows["failed"])))
    blanks = {
        "x": x.title,
        "y": y.title,
        "x_levels": levels["x"],
        "y_levels": levels["y"][::-1],
        "color": f"{output} (mean)",
    }
    return Figure(f"heatmap {output} block {block.id} {x.name} {y.name}", ["heatmap"], blanks, rows)


def scatter(contents: Contents, block: BlockSurvey, output: str, axis: Axis) -> Figure:
    rows = _with_intervals(_pools(contents, block, output, {"x": axis}, each=True), ["config_id", "x"])
    whiskers = len(rows) <= _MOST_WHISKERS
    blanks = axis.blanks("x") | {
        "y": f"{output} (mean{', 95% CI' * whiskers})",
        "size": _dot_size(len(rows)),
        "width": 400,
    }
    rows = rows if whiskers else rows.drop(columns=["low", "high"])
    return Figure(f"scatter {output} block {block.id} {axis.name}", ["scatter"], blanks, rows)


def sample_map(contents: Contents, block: BlockSurvey, output: str, x: Axis, y: Axis) -> Figure:
    rows = _pools(contents, block, output, {"x": x, "y": y}, each=True).rename(columns={"mean": "value"})
    blanks = x.blanks("x") | y.blanks("y") | {"color": f"{output} (mean)", "size": 2.5 * _dot_size(len(rows))}
    return Figure(
        f"map {output} block {block.id} {x.name} {y.name}",
        ["map"],
        blanks,
        rows[["config_id", "x", "y", "value", *_COUNTS]],
    )


def _groups(contents: Contents) -> list[str]:
    return [contents.labels[config_id] for config_id in contents.configs]


def _chosen(contents: Contents, rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows[rows["config_id"].isin(contents.configs)]
    return rows.assign(group=rows["config_id"].map(contents.labels).astype(str))


def _pools(
    contents: Contents, block: BlockSurvey, output: str, axes: dict[str, Axis], *, each: bool = False
) -> pd.DataFrame:
    """The block's configs pooled by their levels of `axes`, or `each` on its own."""
    configs = contents.excerpt.configs[contents.excerpt.configs["block"] == block.id]
    configs = configs if each else configs.drop_duplicates(block.axes)
    moments = {name: part[output] for name, part in vars(contents.excerpt.moments).items()}
    levels = {channel: axis.drawn(configs[axis.name]) for channel, axis in axes.items()}
    rows = configs[["runs", "failed"]].assign(**levels, **moments).reset_index()
    return pool(rows, ["config_id", *axes] if each else list(axes), common_seeds=contents.results.common_seeds)


def _with_intervals(pools: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    mean, half = pools["mean"], pools["half"]
    return pools[keys].assign(group="all", value=mean, low=mean - half, high=mean + half).join(pools[_COUNTS])


def _cell_text(value: float, share: float, failed: int) -> str:
    number = "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{float(f'{value:.3g}'):g}"
    first_line = f"{number} ({share:.0%})".strip() if share < 1 else number
    return f"{first_line}\n{failed:,} failed".strip() if failed else first_line


def _dot_size(count: int) -> int:
    return 8 if count > 1000 else 18 if count > 200 else 40
