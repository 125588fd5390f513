"""A control for each parameter of a model."""

import math
from collections.abc import Callable
from typing import Any

import panel as pn

from henad.app import style
from henad.errors import HenadError
from henad.model.params import Bool, Listed, Number, Param

_STEPS = 200
_WIDE = {"sizing_mode": "stretch_width", "margin": (3, 10)}


class ParameterControl:
    """`on_edit` is given the id and the value, and raises `HenadError` if it is not one of the parameter's."""

    def __init__(self, param: Param, on_edit: Callable[[str, Any], None]) -> None:
        self.param, self._on_edit, self._shown, self._is_showing = param, on_edit, math.nan, False
        self._problem, self._slider = style.text(kind="error"), None
        if isinstance(param, Bool):
            self._input = pn.widgets.Checkbox(label=param.label, **_WIDE)
        elif isinstance(param, Listed):
            self._input = pn.widgets.Select(
                label=param.label, options=list(param.options), css_classes=["inline"], **_WIDE
            )
        else:
            assert isinstance(param, Number)
            self._input = pn.widgets.TextInput(label=param.label, css_classes=["inline", "number"], **_WIDE)
            self._slider = _slider_for(param)
        self._input.param.watch(lambda event: self._edit(event.new), "value")
        if self._slider:
            # Only where it is let go, or the command that repeats the run would list every place on the way.
            self._slider.param.watch(lambda event: self._edit(self._slid_to(event.new)), "value_throttled")
        self.view = pn.Column(self._input, *filter(None, [self._slider]), self._problem, sizing_mode="stretch_width")

    def show(self, value: float) -> None:
        """Unless it has not changed, so that a slider stays in the user's hand."""
        if value == self._shown:
            return
        self._shown, self._is_showing, self._problem.object = value, True, ""
        try:
            self._input.value = bool(value) if isinstance(self.param, Bool) else self.param.text(value)
            if self._slider:
                self._slider.param.update(
                    start=min(self._slider.start, value), end=max(self._slider.end, value), value=value
                )
        finally:
            self._is_showing = False

    def _slid_to(self, value: float) -> str:
        assert isinstance(self.param, Number)
        rounded = round(value) if self.param.whole else float(f"{value:.10g}")
        return self.param.text(min(max(self.param.rounded(rounded), self.param.min), self.param.max))

    def _edit(self, value: Any) -> None:
        if self._is_showing:
            return
        try:
            self._on_edit(self.param.id, value.strip() if isinstance(value, str) else value)
        except HenadError as error:
            self._problem.object = str(error)
        else:
            self._shown, self._problem.object = math.nan, ""


def _slider_for(param: Number) -> pn.widgets.FloatSlider | None:
    """Where the bounds are far off or absent, it covers the values around the default. Any can be typed."""
    reach = 4 * abs(param.default) or (10 if param.whole else 1)
    is_near = param.max - param.min <= max(1, 5 * reach)
    low = param.min if is_near else max(param.min, -reach if param.default <= 0 else 0)
    high = param.max if is_near else min(param.max, reach)
    if not low < high < math.inf:
        return None
    step = param.step or 10.0 ** round(math.log10((high - low) / _STEPS))
    return pn.widgets.FloatSlider(
        start=low,
        end=high,
        value=param.default,
        step=max(1, round(step)) if param.whole else step,
        show_value=False,
        tooltips=False,
        sizing_mode="stretch_width",
        margin=(0, 12, 2, 12),
        css_classes=["parameter"],
    )
