"""Turns a field's values into places in a palette, with a legend."""

import itertools
from typing import Any

import numpy as np
from bokeh.palettes import Category20, Viridis256

from henad.model.base import DEFAULT_COLORS
from henad.model.stats import Color

NO_VALUE = 255
_MOST_NAMED = 12


def css_color(color: Color) -> str:
    return "#" + bytes(color).hex()


CATEGORY_COLORS = [*map(css_color, DEFAULT_COLORS), *Category20[20][1::2]]
_SCALE, _GREY = Viridis256[:NO_VALUE], "#d8d8d8"


class Coloring:
    """Of one field. A category keeps its colour, and a scale only widens, so that frames can be compared."""

    def __init__(self) -> None:
        self._low, self._high, self._is_whole = np.inf, -np.inf, True
        self._categories: dict[str, int] = {}

    def shades(
        self, values: np.ndarray, title: str = "", levels: dict[int, str] | None = None, own: tuple[Color, ...] = ()
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """A byte for each value, and the `palette` and `legend` that go with them.

        `levels` names the values. If the model has its `own` colours, the values are places among those.
        """
        if own:
            palette = list(map(css_color, own))
            named = [[palette[code], text] for code, text in (levels or {}).items() if 0 <= code < len(palette)]
            return values.astype(np.uint8, copy=False), {"palette": palette, "legend": {"title": "", "keys": named}}
        if levels and title:
            return self._by_category(values, levels, title)
        self._widen(values)
        if self._is_whole and 0 <= self._low <= self._high < len(DEFAULT_COLORS):
            return self._by_category(values, {code: str(code) for code in range(int(self._high) + 1)}, title)
        low, high = (self._low, self._high) if self._low <= self._high else (0, 0)
        with np.errstate(invalid="ignore", over="ignore"):
            scaled = (values - low) * ((len(_SCALE) - 1) / (high - low or 1))
            shades = np.where(np.isfinite(scaled), scaled, NO_VALUE).astype(np.uint8)
        legend = {"title": title, "scale": _SCALE[::42], "ends": [f"{low:.4g}", f"{high:.4g}"]}
        return shades, {"palette": [*_SCALE, _GREY], "legend": legend}

    def _widen(self, values: np.ndarray) -> None:
        finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
        if finite.size:
            self._low, self._high = min(self._low, float(finite.min())), max(self._high, float(finite.max()))
            self._is_whole = self._is_whole and (values.dtype.kind != "f" or not (finite % 1).any())

    def _by_category(self, values: np.ndarray, levels: dict[int, str], title: str) -> tuple[np.ndarray, dict[str, Any]]:
        if len(self._categories) > 100_000:  # texts that are new at every tick
            self._categories.clear()
        codes = sorted(levels)
        colors = [
            self._categories.setdefault(levels[code], len(self._categories) % len(CATEGORY_COLORS)) for code in codes
        ]
        places = np.searchsorted(codes, values).clip(0, len(codes) - 1)
        shades = np.where(np.array(codes)[places] == values, np.array(colors, np.uint8)[places], np.uint8(NO_VALUE))
        keys = [
            [CATEGORY_COLORS[color], levels[code]] for code, color in zip(codes[:_MOST_NAMED], colors, strict=False)
        ]
        palette = [*itertools.islice(itertools.cycle(CATEGORY_COLORS), NO_VALUE), _GREY]
        more = [[_GREY, f"and {len(codes) - len(keys)} more"]] * (len(codes) > len(keys))
        return shades, {"palette": palette, "legend": {"title": title, "keys": keys + more}}
