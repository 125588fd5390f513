"""`henad.load`: a study's frames, with its report and its figures as things that a notebook shows."""

import html
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from henad.analysis import results as frames
from henad.durable import replacing
from henad.errors import HenadError
from henad.plan.report_table import Choices
from henad.plan.spec import Spec
from henad.store.files import MANIFEST, is_result_name

if TYPE_CHECKING:
    from henad.report.figures import Figure

_FRAME_PIXELS, _DOTS_PER_INCH = 800, 300


@dataclass(frozen=True, repr=False)
class Page:
    """A report. `html` is the whole page."""

    html: str

    def __repr__(self) -> str:
        return f"<report of {len(self.html) / 1e6:.1f} MB: show it in a notebook, or save(path)>"

    def _repr_html_(self) -> str:
        """In a frame, where its scripts and styles meet none of the notebook's."""
        from henad.report.page import for_frame

        size = f'style="width: 100%; height: {_FRAME_PIXELS}px; border: 0"'
        page = for_frame(self.html)
        return f'<iframe sandbox="allow-scripts allow-downloads" {size} srcdoc="{html.escape(page)}"></iframe>'

    def save(self, path: str | os.PathLike[str]) -> None:
        from henad.report.page import require_room_for_page

        require_room_for_page(Path(path))
        _write(Path(path), self.html.encode())


class Plot:
    """One figure of a report.

    Attributes:
        name: As `--figures` names its files.
        caption: Says what is pooled or left out.
        vega_lite: The chart as the page draws it.
    """

    def __init__(self, figure: "Figure", width_mm: float | None) -> None:
        self._figure, self._width_mm = figure, width_mm
        self.name, self.caption, self.vega_lite = figure.name, figure.caption, figure.vega_lite

    def __repr__(self) -> str:
        return f"<figure '{self.name}': show it in a notebook, or save(path)>"

    @cached_property
    def data(self) -> pd.DataFrame:
        """The rows that are drawn."""
        return pd.DataFrame(self.vega_lite["data"]["values"])

    @cached_property
    def _drawn(self) -> str:
        from henad.report.pdf import svg_of

        return svg_of(self.vega_lite, self._width_mm)

    def _repr_svg_(self) -> str:
        from henad.report.column import in_points

        return in_points(self._drawn) if self._width_mm else self._drawn

    def save(self, path: str | os.PathLike[str]) -> None:
        """As PDF, SVG or PNG, or its data as CSV, by the name's ending."""
        import vl_convert

        formats = {
            ".pdf": lambda: vl_convert.svg_to_pdf(self._drawn),
            ".svg": lambda: self._repr_svg_().encode(),
            ".png": lambda: vl_convert.svg_to_png(self._drawn, ppi=_DOTS_PER_INCH),
            ".csv": self._figure.csv.encode,
        }
        path = Path(path)
        if path.suffix.lower() not in formats:
            raise HenadError(f"a figure's file ends in one of {', '.join(formats)}, and '{path.name}' does not")
        if is_result_name(path.name) and (path.parent / MANIFEST).exists():
            raise HenadError(f"'{path}' has the name of a result file, which a figure must not replace")
        _write(path, formats[path.suffix.lower()]())


class Results(frames.Results):
    """Its methods take the keys of a spec's `[report]`, in place of the study's own."""

    def report(self, **choices: Any) -> Page:
        """The page that `henad report` writes."""
        from henad.report.page import made_page

        return Page(made_page(self, _table_of(choices))[0].decode())

    def plot(self, figure: str | None = None, *, output: str | None = None, **choices: Any) -> Plot:
        """One figure of the report.

        Args:
            figure: Its name, or the first words of that, such as "series" or "scenarios averted". By default the first.
            output: The output to draw, such as "Infected:max".
            **choices: Also the menus of the figure's view, such as `stat="Deaths"` or `band="mean ± SD"`.
        """
        from henad.report.contents import Contents
        from henad.report.figures import figure_named
        from henad.report.page_data import page_data

        keys = {key: choices.pop(key) for key in Choices.__struct_fields__ if key in choices}
        contents = Contents(self, _table_of(keys | ({"outputs": [output]} if output else {})))
        for caveat in contents.caveats:
            warnings.warn(caveat, stacklevel=2)
        return Plot(figure_named(page_data(contents), figure or "", choices), contents.choices.width_mm)


def load(directory: frames.Directory | Iterable[frames.Directory], *more: frames.Directory) -> Results:
    """Open a result directory, finished or not, or several shards of one sweep as if they were merged.

    A folder that only holds the shards' directories stands for all of them.
    """
    return Results(frames.directories_of(directory, *more))


def _table_of(keys: dict[str, Any]) -> Choices:
    return Spec.from_dict({"model": "", "report": keys}).report or Choices()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content)
