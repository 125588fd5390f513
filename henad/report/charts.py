"""The charts, as Vega-Lite panels that serve both the page and the PDFs.

A string such as "@x" is a blank. A figure fills it with a title, a list or any other JSON value: `figure.py` does that
here, and `assets/figure.js` in the browser. Fields have fixed names, so that a user's label never names one.
"""

from typing import Any

Json = dict[str, Any]

INK, GREY, PALE = "#1f2933", "#7b8794", "#e4e7eb"
# Okabe and Ito's colours, which readers with colour blindness can tell apart, then four more.
PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255", "#999933", "#555555"]

_THEME: Json = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "aria": False,
    "background": "white",
    "padding": 8,
    "view": {"stroke": None},
    "concat": {"spacing": 10},
    "axis": {
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "labelColor": INK,
        "titleColor": INK,
        "domainColor": GREY,
        "tickColor": GREY,
        "gridColor": "#eef0f3",
        "labelLimit": 520,
    },
    "axisX": {"grid": False, "labelAngle": 0, "labelOverlap": "greedy", "labelSeparation": 6},
    "axisQuantitative": {"tickCount": 6},
    "legend": {"labelFontSize": 11, "titleFontSize": 11, "titleFontWeight": "normal", "labelLimit": 620},
    "range": {"category": PALETTE, "ramp": {"scheme": "viridis"}, "heatmap": {"scheme": "viridis"}},
    "mark": {"color": PALETTE[0]},
}

FRAME: Json = {"config": _THEME, "resolve": {"scale": {"x": "shared"}}}

#: What fills a blank that a figure leaves open.
DEFAULTS: Json = {
    "width": 620,
    "legend": None,
    "color_type": "nominal",
    "value_scale": {"zero": False, "nice": False, "padding": 12},
}


def _number(field: str, title: str | None = None, **scale: Any) -> Json:
    return {"field": field, "type": "quantitative", "title": title, "scale": {"zero": False, **scale}}


def _layer(kind: str, encoding: Json, where: str = "", **style: Any) -> Json:
    transform = [{"filter": where}] if where else []
    return {
        "transform": transform,
        "mark": {"type": kind, "tooltip": {"content": "data"}, **style},
        "encoding": encoding,
    }


def _panel(height: int | Json, shared: Json, *layers: Json, **more: Any) -> Json:
    return {"width": "@width", "height": height, "encoding": shared, "layer": list(layers), **more}


def _span(channel: str, title: str, low: str = "low", high: str = "high") -> Json:
    return {channel: _number(low, title), f"{channel}2": {"field": high}}


_GROUP = {"field": "group", "type": "nominal", "scale": {"domain": "@groups"}, "legend": "@legend"}
_ROW_AXIS = {"ticks": False, "labelPadding": 8, "labelExpr": "split(datum.label, '\\n')", "labelLineHeight": 12}
_ROW = {"field": "group", "type": "nominal", "title": None, "scale": {"domain": "@groups"}, "axis": _ROW_AXIS}
_TICK = _number("tick", "Tick", nice=False)
_AXIS = {"field": "x", "type": "@x_type", "title": "@x", "sort": "@x_levels", "scale": "@x_scale"}
_VALUE = _number("value", "@y")
_RESPONSE = {**_VALUE, "scale": "@value_scale"}
_RESPONSE_SPAN = {"y": {**_RESPONSE, "field": "low"}, "y2": {"field": "high"}}
_SHADE = {"field": "value", "type": "quantitative", "title": "@color", "legend": {"titleOrient": "right"}}
_IS_RUN, _IS_SUMMARY = "isValid(datum.run_id)", "!isValid(datum.run_id)"
_HAS_VALUE, _LACKS_VALUE = "isValid(datum.value)", "!isValid(datum.value)"
_PARTLY = {"condition": {"test": "datum.share < 1 || datum.failed > 0", "value": 0.1}, "value": 0.85}
_DOUBLING = {"type": "log", "base": 2, "nice": False}
_STEP = {"step": 34}


def _share_panel(field: str, title: str) -> Json:
    share = {**_number(field, title, domain=[0, 1]), "axis": {"format": "%", "values": [0, 0.5, 1]}}
    marks = _layer("line", {}, strokeWidth=1.2), _layer("circle", {}, size=24, opacity=1)
    return _panel(70, {"x": _AXIS, "y": share, "color": _GROUP}, *marks)


def _grid_axis(name: str) -> Json:
    return {"field": name, "type": "ordinal", "title": f"@{name}", "scale": {"domain": f"@{name}_levels"}}


PANELS: dict[str, Json] = {
    "series": _panel(
        280,
        {"x": _TICK, "color": _GROUP},
        _layer("area", _span("y", "@y"), _IS_SUMMARY, opacity=0.18, tooltip=None),
        _layer("line", {"y": _VALUE, "detail": {"field": "run_id"}}, _IS_RUN, strokeWidth=0.7, opacity=0.5),
        _layer("line", {"y": _VALUE}, _IS_SUMMARY, strokeWidth=1.8),
    ),
    "remaining": _panel(
        70,
        {"x": _TICK, "color": _GROUP},
        _layer(
            "line",
            {"y": {**_number("runs", "Runs left", zero=True), "axis": {"tickCount": 3, "tickMinStep": 1}}},
            _IS_SUMMARY,
            interpolate="step-after",
            strokeWidth=1.4,
        ),
    ),
    "response": _panel(
        240,
        {"x": _AXIS, "color": _GROUP},
        _layer("rule", _RESPONSE_SPAN, strokeWidth=1.2),
        _layer("line", {"y": _RESPONSE}, strokeWidth=1.5, opacity=0.85),
        _layer("circle", {"y": _RESPONSE}, size=42, opacity=1),
    ),
    "share": _share_panel("share", "@share"),
    "failed": _share_panel("failed_share", "Failed"),
    "heatmap": _panel(
        300,
        {"x": _grid_axis("x"), "y": {**_grid_axis("y"), "axis": {"labelOverlap": "greedy"}}},
        _layer("rect", {"color": _SHADE}, _HAS_VALUE),
        _layer(
            "text",
            {"text": {"field": "text"}},
            "isValid(datum.text)",
            fontSize=11,
            lineBreak="\n",
            lineHeight=12,
            color={"expr": "isValid(datum.value) && luminance(scale('color', datum.value)) < 0.3 ? 'white' : 'black'"},
        ),
        view={"fill": PALE},
    ),
    "scatter": _panel(
        240,
        {"x": _AXIS},
        _layer("rule", _RESPONSE_SPAN, color=GREY, opacity=0.5),
        _layer(
            "point",
            {
                "y": _RESPONSE,
                "color": {"field": "group", "type": "@color_type", "legend": "@legend"},
                "stroke": {"field": "group", "type": "@color_type", "legend": "@legend"},
                "fillOpacity": _PARTLY,
            },
            _HAS_VALUE,
            filled=True,
            size="@size",
            opacity=1,
            strokeWidth=0.8,
        ),
        _layer("point", {"y": {"value": 234}}, _LACKS_VALUE, shape="cross", angle=45, filled=True, color=GREY),
    ),
    "map": _panel(
        340,
        {"x": _AXIS, "y": {"field": "y", "type": "@y_type", "title": "@y", "sort": "@y_levels", "scale": "@y_scale"}},
        _layer("point", {}, _LACKS_VALUE, shape="cross", angle=45, filled=True, color=GREY),
        _layer("circle", {"color": _SHADE}, _HAS_VALUE, size="@size", opacity=0.9),
    ),
    "spread": _panel(
        _STEP,
        {"y": _ROW},
        _layer("rule", _span("x", "@x", "min", "max"), _IS_SUMMARY, color=GREY),
        _layer("bar", _span("x", "@x", "q25", "q75"), _IS_SUMMARY, color=PALE, size=20, stroke=GREY, strokeWidth=0.5),
        _layer("tick", {"x": _number("median", "@x")}, _IS_SUMMARY, color=INK, size=20, thickness=2),
        _layer(
            "circle",
            {"x": _number("value", "@x", padding=8), "color": _GROUP},
            _IS_RUN,
            size=22,
            opacity=0.75,
            yOffset={"expr": "(datum.run_id * 0.618034 % 1 - 0.5) * 16"},
        ),
    ),
    "contrasts": _panel(
        _STEP,
        {},
        {"mark": {"type": "rule", "color": GREY, "strokeDash": [3, 3]}, "encoding": {"x": {"datum": 0}}},
        _layer("rule", {"y": _ROW, **_span("x", "@x"), "color": _GROUP}, strokeWidth=1.6),
        _layer("circle", {"y": _ROW, "x": _number("value", "@x", padding=8), "color": _GROUP}, size=50, opacity=1),
    ),
    "progress": _panel(
        280,
        {"x": _number("evaluations", "Evaluations", zero=True), "y": _RESPONSE, "color": _GROUP},
        _layer("circle", {}, "isValid(datum.candidate_id)", size=14, opacity=0.35),
        _layer("line", {}, "!isValid(datum.candidate_id)", interpolate="step-after", strokeWidth=2),
    ),
    "generations": _panel(
        260,
        {"x": {**_number("generation", "Generation"), "axis": {"tickMinStep": 1}}, "y": _RESPONSE, "color": _GROUP},
        _layer("line", {}, strokeWidth=1.8),
        _layer("circle", {}, size=18, opacity=1),
    ),
    "archive": _panel(
        380,
        {
            "x": _number("x_min", "@x", domain="@x_range", nice=False),
            "x2": {"field": "x_max"},
            "y": _number("y_min", "@y", domain="@y_range", nice=False),
            "y2": {"field": "y_max"},
        },
        _layer("rect", {"color": {**_SHADE, "field": "hits", "scale": {"type": "log"}}}),
        view={"fill": "#f1f3f5"},
    ),
    "leaders": _panel(
        {"step": 24},
        {"y": {**_ROW, "field": "candidate", "scale": {"domain": "@candidates"}}, "color": _GROUP},
        _layer("rule", _span("x", "@x"), strokeWidth=1.6),
        _layer("circle", {"x": _number("value", "@x", padding=8)}, size=55, opacity=0.9),
    ),
    "fit": _panel(
        300,
        {"x": _TICK},
        _layer("area", {**_span("y", "@y"), "color": _GROUP}, "isValid(datum.group)", opacity=0.14, tooltip=None),
        _layer("line", {"y": _VALUE, "color": _GROUP}, "isValid(datum.group)", strokeWidth=1.6),
        _layer(
            "point",
            {"y": _number("observed", "@y"), "shape": {"datum": "Observed", "legend": {"orient": "top-right"}}},
            "isValid(datum.observed)",
            color=INK,
            filled=True,
            opacity=1,
            size=26,
        ),
    ),
    "indices": _panel(
        {"step": 20},
        {
            "y": {**_ROW, "field": "factor", "scale": {"domain": "@factors"}},
            "yOffset": {"field": "group", "scale": {"domain": "@groups"}},
        },
        _layer("bar", {"x": _number("value", "@x", zero=True), "color": _GROUP}, opacity=0.85),
        _layer("rule", {"x": _number("low", "@x", zero=True), "x2": {"field": "high"}}, color=INK),
    ),
    "convergence": _panel(
        220,
        {"x": {**_number("samples", "Base samples"), "scale": _DOUBLING}, "color": _GROUP},
        _layer("area", _span("y", "@y"), opacity=0.15, tooltip=None),
        _layer("line", {"y": _VALUE}, strokeWidth=1.6),
        _layer("circle", {"y": _VALUE}, size=20, opacity=1),
    ),
}
