"""Vega-Lite charts as PDFs.

vl-convert would draw them with V8, which reserves 64 GiB of addresses and aborts the process under the `ulimit -v` of
a login node. So the page's own Vega runs in QuickJS, and vl-convert only turns its SVG into a PDF.
"""

import vl_convert

from henad.errors import HenadError
from henad.report.cells import Json
from henad.report.column import column_svg
from henad.report.scripts import engine_with, vega


class Printer:
    def __init__(self) -> None:
        self._engine = engine_with("assets/headless.js")
        self._engine.evaljs(f"(() => {{{vega()}}})()")

    def svg(self, vega_lite: Json, width_mm: float | None = None) -> str:
        return column_svg(vega_lite, width_mm, self._drawn) if width_mm else self._drawn(vega_lite)

    def _drawn(self, vega_lite: Json) -> str:
        self._engine.evaljs("draw(dukpy.chart)", chart=vega_lite)
        drawn: dict[str, str] = self._engine.evaljs("outcome()")
        if "error" in drawn:
            raise HenadError(f"a figure could not be drawn: {drawn['error']}")
        return drawn["svg"]

    def pdf(self, vega_lite: Json, width_mm: float | None = None) -> bytes:
        return vl_convert.svg_to_pdf(self.svg(vega_lite, width_mm))
