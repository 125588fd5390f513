"""The look that the tabs share."""

import html
from pathlib import Path
from typing import Any

import panel as pn

ACCENT = "#0072b2"
CONTROLS_WIDTH = 320
# The app gives it to every component. Its classes for `css_classes`: muted, error, warning, code and card.
STYLESHEET = Path(__file__).with_name("style.css").read_text(encoding="utf-8")


def two_columns(controls: list[Any], content: list[Any]) -> pn.Row:
    """Fills the page under the header. Each column scrolls by itself."""
    scrolling = {"overflow": "hidden auto", "min-height": "0"}
    return pn.Row(
        pn.Column(
            *controls,
            width=CONTROLS_WIDTH,
            sizing_mode="stretch_height",
            styles={**scrolling, "padding": "6px", "background": "#f7f8fa", "border-right": "1px solid #dde1e6"},
        ),
        pn.Column(*content, sizing_mode="stretch_both", styles={**scrolling, "padding": "6px", "min-width": "0"}),
        sizing_mode="stretch_both",
        styles={"min-height": "0"},
    )


def heading(words: str) -> pn.pane.HTML:
    return pn.pane.HTML(f'<h2 class="heading">{html.escape(words)}</h2>', margin=(10, 10, 0, 10))


def text(words: str = "", kind: str = "plain") -> pn.pane.Str:
    """Text that wraps, and is hidden while its `object` is empty. `kind` is plain, muted, error, warning or code."""
    pane = pn.pane.Str(words, css_classes=["text", kind], sizing_mode="stretch_width", visible=bool(words))
    pane.param.watch(lambda event: pane.param.update(visible=bool(event.new)), "object")
    return pane
