"""The scripts that turn the page's data, which they know as `study`, into figures."""

import functools
from pathlib import Path

import vl_convert

ASSETS = Path(__file__).with_name("assets")
_VIEWS = Path(__file__).with_name("views")
_SHARED = ("tables.js", "dates.js", "charts.js", "configs.js", "changes.js", "pooling.js", "blocks.js", "scores.js")


@functools.cache
def vega() -> str:
    """Vega and Vega-Lite, as the function `vegaEmbed`."""
    return vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")


def script(*endings: str) -> str:
    """What views share, each view in a scope of its own, and then these assets."""
    shared, last = ([(ASSETS / name).read_text("utf-8") for name in names] for names in (_SHARED, endings))
    views = [f"{{\n{path.read_text('utf-8')}}}" for path in sorted(_VIEWS.glob("*.js"))]
    return "\n".join([*shared, *views, *last])
