"""Vega-Lite charts as PDFs.

vl-convert would draw them with V8, which reserves 64 GiB of addresses and aborts the process under the `ulimit -v` of
a login node. So the page's own Vega runs in QuickJS, and vl-convert only turns its SVG into a PDF.
"""

import threading
from typing import Any

import vl_convert

from henad.errors import HenadError
from henad.report.cells import Json
from henad.report.column import column_svg
from henad.report.scripts import engine_with, vega

_engines = threading.local()


def _engine() -> Any:
    """Loading Vega takes longer than drawing a chart. An interpreter serves only the thread that made it."""
    if not hasattr(_engines, "own"):
        engine = engine_with("assets/headless.js")
        engine.evaljs(f"(() => {{{vega()}}})()")
        _engines.own = engine
    return _engines.own


def svg_of(vega_lite: Json, width_mm: float | None = None) -> str:
    return column_svg(vega_lite, width_mm, _drawn) if width_mm else _drawn(vega_lite)


def _drawn(vega_lite: Json) -> str:
    _engine().evaljs("draw(dukpy.chart)", chart=vega_lite)
    drawn: dict[str, str] = _engine().evaljs("outcome()")
    if "error" in drawn:
        raise HenadError(f"a figure could not be drawn: {drawn['error']}")
    return drawn["svg"]


def pdf_of(vega_lite: Json, width_mm: float | None = None) -> bytes:
    return vl_convert.svg_to_pdf(svg_of(vega_lite, width_mm))
