"""A simulation as the value of a notebook's cell. Showing it changes nothing of the run."""

import io
from collections.abc import Mapping
from typing import Any

from henad import cell_html
from henad.engine.picture import NothingToDraw, draw
from henad.kernels.kernel import View
from henad.model.schema import Schema

_PICTURE_PIXELS = 320
_MOST_STATS = 16


def simulation_html(
    schema: Schema, note: str, view: View, totals: Mapping[str, float | None], params: Mapping[str, Any]
) -> str:
    """`totals` are the stats, with each incidence as its running total."""
    running = {schema.stat_columns[index] for index in schema.incidence_columns}
    columns = schema.stat_columns
    if len(columns) > _MOST_STATS:  # the last of a histogram or of strata is their total
        columns = [stat.columns[-1] for stat in schema.stats]
    stats = [(f"{column}, so far" if column in running else column, totals[column]) for column in columns]
    footnote = f"sample() has all {len(totals)} columns" if len(stats) < len(totals) else ""
    tables = (
        cell_html.table(("Stat", "Value"), stats, footnote),
        cell_html.table(("Parameter", "Value"), params.items()),
    )
    return cell_html.card(schema.name, note, _picture(view), *tables)


def _picture(view: View) -> str:
    png = io.BytesIO()
    try:
        draw(view, _PICTURE_PIXELS).save(png, "PNG")
    except NothingToDraw:
        return ""
    return cell_html.picture(png.getvalue(), "The model's state")
