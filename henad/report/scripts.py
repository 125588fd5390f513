"""The JavaScript modules that turn the page's data into figures, for a browser and for an embedded engine."""

import base64
import functools
from importlib.metadata import version
from pathlib import Path
from typing import Any

from henad.compiler import cache

_ROOT = Path(__file__).parent  # modules import each other by their paths below it
ASSETS = _ROOT / "assets"
_VEGA_ENTRY = "window.vegaEmbed = vegaEmbed;"


@functools.cache
def vega() -> str:
    """Vega and Vega-Lite, as the function `vegaEmbed`. Bundling them takes longer than most reports, so it is kept."""
    path = cache.path_for(f"{_VEGA_ENTRY} {version('vl-convert-python')}")
    if (bundle := cache.read(path)) is None:
        import vl_convert

        cache.write(path, bundle := vl_convert.javascript_bundle(_VEGA_ENTRY).encode())
    return bundle.decode()


def _modules(folder: str) -> list[str]:
    return [f"{folder}/{path.name}" for path in sorted((_ROOT / folder).glob("[!.]*.js"))]


def views() -> list[str]:
    """In the page's order. Each adds its view when it is imported."""
    return _modules("views")


def import_map() -> dict[str, dict[str, str]]:
    """Holds each module in its address, so that the page is one file."""

    def address(name: str) -> str:
        source = (_ROOT / name).read_bytes() + f"//# sourceURL={name}".encode()
        return f"data:text/javascript;base64,{base64.b64encode(source).decode()}"

    return {"imports": {name: address(name) for name in (*_modules("assets"), *views())}}


def engine_with(*modules: str, study: str = "{}") -> Any:
    """A QuickJS interpreter in which the exports of `modules` are globals. `study` is the page's data, as JSON.

    It overlooks the names of an `export const [a, b] =`, so a module exports each by itself.
    """
    import dukpy

    engine = dukpy.JSInterpreter()
    engine.loader.register_path(_ROOT)
    engine.loader.format_for_path = lambda path: "module"  # whatever a package.json in some folder above may say
    in_turn = "for (const name of dukpy.modules) Object.assign(globalThis, await import(name));"
    engine.evaljs(f"(async () => {{ {in_turn} }})()", modules=modules, study=study)
    return engine
