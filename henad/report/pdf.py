"""Vega-Lite charts as PDFs.

vl-convert would draw them with V8, which reserves 64 GiB of addresses and aborts the process under the `ulimit -v` of
a login node. So the page's own Vega runs in QuickJS, and vl-convert only turns its SVG into a PDF.
"""

import msgspec
import vl_convert

from henad.errors import HenadError
from henad.report.cells import Json
from henad.report.column import column_svg
from henad.report.scripts import ASSETS, vega


class Printer:
    def __init__(self) -> None:
        import quickjs

        self._engine = quickjs.Context()
        self._engine.eval((ASSETS / "headless.js").read_text("utf-8"))
        self._engine.eval(f"(() => {{{vega()}}})()")

    def svg(self, vega_lite: Json, width_mm: float | None = None) -> str:
        return column_svg(vega_lite, width_mm, self._drawn) if width_mm else self._drawn(vega_lite)

    def _drawn(self, vega_lite: Json) -> str:
        self._engine.get("draw")(self._engine.parse_json(msgspec.json.encode(vega_lite).decode()))
        while self._engine.execute_pending_job():
            pass
        drawn = msgspec.json.decode(self._engine.get("drawn").json(), type=dict[str, str])
        if "error" in drawn:
            raise HenadError(f"a figure could not be drawn: {drawn['error']}")
        return drawn["svg"]

    def pdf(self, vega_lite: Json, width_mm: float | None = None) -> bytes:
        return vl_convert.svg_to_pdf(self.svg(vega_lite, width_mm))
