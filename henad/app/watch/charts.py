"""Charts of the run's stats."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import panel as pn
import param
from bokeh.models import BasicTickFormatter, ColumnDataSource, DataRange1d
from bokeh.plotting import figure
from panel.custom import JSComponent

from henad.app.watch.samples import Samples
from henad.engine.coloring import CATEGORY_COLORS, css_color
from henad.model.base import Model, declared_stats, schema_of
from henad.model.schema import StatSchema
from henad.model.stats import Count
from henad.plan.choices import labels_of

_HEIGHT, _MOST_LINES, _MOST_POINTS = 150, 12, 400


@dataclass(frozen=True)
class _Line:
    """The sum of these columns."""

    label: str
    color: str
    columns: tuple[int, ...]


class Readout(JSComponent):
    heading = param.String()
    lines = param.List()
    texts = param.List()

    _esm = Path(__file__).with_name("readout.js").read_text("utf-8")


class Charts:
    """Counts share a chart, and any other stat has its own."""

    def __init__(self, model: type[Model]) -> None:
        schema, labels = schema_of(model), labels_of(model)
        self._incidence, self._charts = schema.incidence_columns, list[_Chart]()
        counts, first, per = list[_Line](), 0, f" per {(labels.tick or 'tick').lower()}"
        for stat, declared in zip(schema.stats, declared_stats(model).values(), strict=True):
            unit = f" ({labels.units[stat.label]})" if labels.units.get(stat.label) else ""
            title = labels.titles.get(stat.label, stat.label) + unit + per * stat.is_incidence
            last = _Line(title, css_color(stat.color), (first + len(stat.columns) - 1,))
            if stat.is_histogram:
                self._charts.append(_Histogram(last, first, declared.edges))
            elif stat.by:
                self._charts += [_Series(f"{title}, by {name}", lines) for name, lines in _strata(stat, first)] or [
                    _Series("", [last])
                ]
            elif stat.is_vector:
                axes = [_Line(axis, CATEGORY_COLORS[6 - number], (first + number,)) for number, axis in enumerate("xy")]
                self._charts.append(_Series("", [last, *axes]))
            elif isinstance(declared.source, Count) and not stat.is_incidence:
                counts.append(last)
            else:
                self._charts.append(_Series("", [last]))
            first += len(stat.columns)
        if counts:
            self._charts.insert(0, _Series("", counts))
        self.panes = [pane for chart in self._charts for pane in (chart.readout, chart.pane)]

    def __len__(self) -> int:
        return len(self._charts)

    def show(self, samples: Samples, *, only_recent: bool) -> None:
        ticks, stats = samples.table(only_recent=only_recent)
        stats[1:, self._incidence] /= np.diff(ticks)[:, None]
        with pn.io.unlocked():  # or Bokeh's own messages could overtake Panel's, which bring the charts
            for chart in self._charts:
                chart.show(ticks, stats)
        pn.io.push_notebook(*self.panes)


def _strata(stat: StatSchema, first: int) -> Iterator[tuple[str, list[_Line]]]:
    """For each attribute that has few levels, a line for each, summed over the other attributes."""
    columns = np.arange(first, first + len(stat.columns) - 1).reshape([len(levels) for _, levels in stat.by])
    for axis, (name, levels) in enumerate(stat.by):
        if len(levels) <= _MOST_LINES:
            parts = (tuple(columns.take(level, axis).ravel().tolist()) for level in range(len(levels)))
            yield name, list(itertools.starmap(_Line, zip(levels, CATEGORY_COLORS, parts, strict=False)))


class _Chart:
    def __init__(self, title: str, lines: list[_Line], columns: list[str]) -> None:
        self._lines = lines
        self._source = ColumnDataSource({name: np.zeros(0) for name in columns})
        self._plot = plot = figure(height=_HEIGHT, sizing_mode="stretch_width", tools="", toolbar_location=None)
        plot.update(min_border_left=52, min_border_top=4, min_border_right=14, outline_line_color=None)
        plot.x_range = DataRange1d(range_padding=0)
        plot.xgrid.visible, plot.ygrid.grid_line_color = False, "#eceef1"
        for axis in plot.axis:
            axis.update(minor_tick_line_color=None, axis_line_color="#c5cbd3", major_tick_line_color="#c5cbd3")
            axis.update(major_tick_in=0, major_tick_out=3, major_label_text_color="#5c6670")
            axis.formatter, axis.ticker.desired_num_ticks = BasicTickFormatter(power_limit_high=7), 4
        self.pane = pn.pane.Bokeh(plot, sizing_mode="stretch_width", margin=(0, 0, 6, 0))
        keys = [[line.color, line.label] for line in lines]
        self.readout = Readout(heading=title, lines=keys, sizing_mode="stretch_width", margin=(4, 6, 0, 6))

    def show(self, ticks: np.ndarray, stats: np.ndarray) -> None:
        self.readout.texts = [_number(stats[-1, line.columns].sum()) for line in self._lines]


class _Series(_Chart):
    def __init__(self, title: str, lines: list[_Line]) -> None:
        super().__init__(title, lines, ["tick", *map(str, range(len(lines)))])
        for number, line in enumerate(lines):
            self._plot.line("tick", str(number), source=self._source, color=line.color, line_width=1.5)

    def show(self, ticks: np.ndarray, stats: np.ndarray) -> None:
        super().show(ticks, stats)
        lines = np.stack([stats[:, line.columns].sum(axis=1) for line in self._lines])
        if len(ticks) > _MOST_POINTS:  # each stretch's extremes, since there are more samples than pixels
            starts = np.linspace(0, len(ticks), _MOST_POINTS // 2, endpoint=False).astype(int)
            extremes = np.stack([bound.reduceat(lines, starts, axis=1) for bound in (np.fmin, np.fmax)], axis=2)
            ends = np.append(starts[1:], len(ticks)) - 1
            falls = (lines[:, starts] > lines[:, ends])[..., None]
            lines = np.where(falls, extremes[..., ::-1], extremes).reshape(len(lines), -1)
            ticks = np.column_stack([ticks[starts], ticks[ends]]).ravel()
        self._source.data = {"tick": ticks.astype(float)} | {str(number): line for number, line in enumerate(lines)}


class _Histogram(_Chart):
    def __init__(self, total: _Line, first: int, edges: tuple[float, ...]) -> None:
        super().__init__("", [_Line(f"{total.label}, in all", total.color, total.columns)], ["left", "right", "top"])
        self._first, self._edges = first, np.array(edges)
        self._plot.quad("left", "right", "top", 0, source=self._source, color=total.color, line_color="white")

    def show(self, ticks: np.ndarray, stats: np.ndarray) -> None:
        super().show(ticks, stats)
        counts = stats[-1, self._first : self._first + len(self._edges) - 1]
        self._source.data = {"left": self._edges[:-1], "right": self._edges[1:], "top": counts}


def _number(value: float) -> str:
    return "none" if np.isnan(value) else f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:,.5g}"
