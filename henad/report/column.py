"""Lays a figure out for a journal's column: its plots give way, and its text keeps a size that can be read."""

import functools
import json
import math
import re
import textwrap
from collections.abc import Callable
from typing import Any

from henad.report.cells import Json

_POINTS_PER_MM = 72 / 25.4
_POINTS_PER_PIXEL = 0.68  # so that text of 11 and 12 pixels has 7.5 and 8.2 points
_LETTER_PIXELS, _LEAST_PLOT_PIXELS, _LEAST_FACET_PIXELS = 6.2, 40, 135
_LEAST_TALL_PIXELS, _PIXELS_PER_LABEL, _ROUNDS = 150, 65, 4
_LINE_PIXELS = 12
_BEFORE_LEGEND_LABEL_PIXELS = 110  # a legend starts where the plot does, past the y axis, and has its symbols first
_BREAK = re.compile(r" (?=\([^(]*\)$)|(?<=,) (?=against )")
_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)"')


def column_svg(vega_lite: Json, width_mm: float, draw: Callable[[Json], str]) -> str:
    """An SVG whose unit is a point. Labels take the room that they need, so the plots' share is found by trial."""
    points = width_mm * _POINTS_PER_MM
    room = points / _POINTS_PER_PIXEL
    plots = 0.8 * room
    for _ in range(_ROUNDS):
        svg = draw(_laid_out(vega_lite, plots, room))
        size = _SIZE.search(svg)
        assert size, "Vega gives an SVG its size"
        width, height = map(float, size.groups())
        if abs(room - width) < 0.02 * room:
            break
        plots = max(plots + room - width, _LEAST_PLOT_PIXELS)
    return _SIZE.sub(f'width="{points:.2f}" height="{height * points / width:.2f}"', svg, count=1)


def _laid_out(vega_lite: Json, plots: float, room: float) -> Json:
    config = vega_lite["config"]
    legend = config["legend"] | {"labelLimit": round(0.95 * room)}
    panels = [_panel(panel, plots, room) for panel in vega_lite["vconcat"]]
    return {**vega_lite, "config": {**config, "padding": 4, "legend": legend}, "vconcat": panels}


def _panel(panel: Json, width: float, room: float) -> Json:
    if "facet" in panel:
        across = max(1, min(panel["columns"], int(room // _LEAST_FACET_PIXELS)))
        title = panel["title"] | {"text": _wrapped(panel["title"]["text"], room)}
        facet = panel["facet"] | {"header": panel["facet"]["header"] | {"labelLimit": round(room / across)}}
        inner = _panel(panel["spec"], width / across, room)
        inner["height"] = round(0.65 * inner["width"])
        return {**panel, "title": title, "facet": facet, "columns": across, "spec": inner}
    height = panel["height"]
    if isinstance(height, int | float) and height > _LEAST_TALL_PIXELS:  # strips and rows keep theirs
        height = round(min(1.25 * height, max(_LEAST_TALL_PIXELS, height * (width / panel["width"]) ** 0.5)))
    return {**_channels(panel, width, height, room), "width": round(width), "height": height}


def _channels(part: Json, width: float, height: Any, room: float) -> Json:
    """With titles broken into lines, and no more labels and legend entries in a row than fit."""
    encoding = {name: dict(channel) for name, channel in part.get("encoding", {}).items() if isinstance(channel, dict)}
    for name, channel in encoding.items():
        length = {"x": width + 20, "y": height}.get(name)
        if isinstance(length, int | float) and channel.get("title"):
            channel["title"] = _wrapped(channel["title"], max(length, 100))
        axis = channel.get("axis", {})
        if name == "x" and channel.get("type") == "quantitative" and axis is not None and "values" not in axis:
            channel["axis"] = {"tickCount": max(2, min(8, round(width / _PIXELS_PER_LABEL))), **axis}
        legend, labels = channel.get("legend") or {}, channel.get("scale", {}).get("domain")
        if (
            name == "y"
            and isinstance(height, dict)
            and channel.get("type") == "nominal"
            and labels
            and axis is not None
        ):
            channel["axis"] = _broken_rows(labels, height["step"], room) | axis
        if labels and legend.get("orient") in ("top", "bottom"):
            entry = 30 + _LETTER_PIXELS * max(len(str(label)) for label in labels)
            rows = math.ceil(len(labels) / max(1, width // entry))
            across = {"direction": "horizontal", "columns": math.ceil(len(labels) / rows)}
            channel["legend"] = _broken_labels(labels, room - _BEFORE_LEGEND_LABEL_PIXELS) | legend | across
    layers = {"layer": [_channels(layer, width, height, room) for layer in part["layer"]]} if "layer" in part else {}
    return {**part, "encoding": part.get("encoding", {}) | encoding, **layers}


def _broken_labels(labels: list[Any], pixels: float) -> Json:
    """A legend that is wider than the column would shrink the plot to nothing, and be no narrower for it."""
    lines = [_wrapped(str(label), max(pixels, 100)) for label in labels]
    return {"labelExpr": _lines_of(labels, lines)} if max(map(len, lines)) > 1 else {}


def _broken_rows(labels: list[Any], step: float, room: float) -> Json:
    """A row's name takes more lines, as far as its height allows, so that the plot keeps half of the column."""
    most_lines = max(1, step // _LINE_PIXELS)
    pixels = max(0.45 * room, 1.15 * _LETTER_PIXELS * max(len(str(label)) for label in labels) / most_lines)
    lines = [textwrap.wrap(str(label), math.ceil(pixels / _LETTER_PIXELS), break_long_words=False) for label in labels]
    if max(map(len, lines)) < 2:
        return {}
    own = _lines_of(labels, lines)
    centred = {"expr": f"{_LINE_PIXELS / 2} * (1 - length({own}))"}
    return {"labelExpr": own, "labelLineHeight": _LINE_PIXELS, "labelOffset": centred}


def _lines_of(labels: list[Any], lines: list[list[str]]) -> str:
    """A Vega expression."""
    return f"{json.dumps(lines)}[indexof({json.dumps(labels)}, datum.value)]"


def _wrapped(title: str | list[str], pixels: float) -> list[str]:
    """Where it can, it breaks before its last bracket or its baseline."""
    lines, most = [], int(pixels / _LETTER_PIXELS) + 2
    for line in [title] if isinstance(title, str) else title:
        for piece in [line] if len(line) <= most else _BREAK.split(line):
            wrap = functools.partial(textwrap.wrap, piece, break_long_words=False, break_on_hyphens=False)
            ways = [wrap(letters) for letters in range(1, most + 1)]
            evenest = min(ways, key=len)  # the narrowest with the fewest lines
            lines += evenest
    return lines


def in_points(svg: str) -> str:
    """For a program other than the PDF's maker, which would take its unit for a pixel."""
    return _SIZE.sub(r'width="\1pt" height="\2pt"', svg, count=1)
