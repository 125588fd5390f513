"""A figure: panels from `charts.py`, what fills their blanks, and the rows that they draw."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import vl_convert

from henad.analysis.spreadsheet import csv_bytes
from henad.report.charts import DEFAULTS, FRAME, PANELS, Json
from henad.store.files import replacing

LEGEND_BELOW = {"title": None, "orient": "bottom", "direction": "vertical", "symbolOpacity": 1}
LEGEND_ABOVE = {"title": None, "orient": "top", "symbolOpacity": 1, "columns": 5}
_DIGITS = 7


@dataclass(frozen=True)
class Figure:
    name: str
    panels: list[str]
    blanks: Json
    rows: pd.DataFrame

    def vega_lite(self) -> Json:
        blanks = DEFAULTS | self.blanks
        values = self.rows.astype(object).where(self.rows.notna(), None).to_dict("records")
        return {**FRAME, "data": {"values": values}, "vconcat": [_filled(PANELS[name], blanks) for name in self.panels]}

    def for_page(self) -> Json:
        return {"name": self.name, "panels": self.panels, "blanks": self.blanks, "rows": columns(self.rows)}


@dataclass(frozen=True)
class Plate:
    """Figures that share a caption."""

    figures: list[Figure]
    caption: str


@dataclass(frozen=True)
class Gallery:
    """A section of the page whose figures are ready made. A control named `control` picks among the plates."""

    id: str
    title: str
    plates: dict[str, Plate]
    control: str = ""

    def for_page(self) -> Json:
        plates = [
            {"name": name, "caption": plate.caption, "figures": [figure.for_page() for figure in plate.figures]}
            for name, plate in self.plates.items()
        ]
        return {"id": self.id, "control": self.control, "plates": plates}


def _filled(template: Any, blanks: Json) -> Any:
    if isinstance(template, dict):
        return {key: _filled(value, blanks) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(value, blanks) for value in template]
    return blanks[template[1:]] if isinstance(template, str) and template.startswith("@") else template


def cells(column: pd.Series, *, exact: bool = False) -> list[Any]:
    """A column as JSON values. Fractions keep only the digits that a page can use, unless `exact`."""
    if column.dtype.kind != "f":
        return column.astype(object).where(column.notna(), None).tolist()

    def cell(value: float) -> float | None:
        if value.is_integer() and abs(value) < 2**53:
            return int(value)
        return (value if exact else float(f"{value:.{_DIGITS}g}")) if np.isfinite(value) else None

    return [cell(value) for value in column.tolist()]


def columns(frame: pd.DataFrame, exact: Iterable[str] = ()) -> Json:
    return {name: cells(frame[name], exact=name in exact) for name in frame}


def save_figures(figures: Iterable[Figure], directory: Path) -> list[Path]:
    """Write each figure as NAME.pdf, beside its rows in NAME.csv."""
    directory.mkdir(parents=True, exist_ok=True)
    stems: list[str] = []
    for figure in figures:
        stem = base = re.sub(r"[^\w]+", "-", figure.name.lower())[:120].strip("-")
        while stem in stems:
            stem = f"{base}-{len(stems)}"
        stems.append(stem)
        with replacing(directory / f"{stem}.pdf") as pdf, replacing(directory / f"{stem}.csv") as csv:
            pdf.write(vl_convert.vegalite_to_pdf(figure.vega_lite(), allowed_base_urls=[]))
            csv.write(csv_bytes(figure.rows))
    return [directory / f"{stem}.pdf" for stem in stems]
