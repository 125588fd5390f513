"""The look that the tabs share."""

import html
from pathlib import Path
from typing import Any, ClassVar

import panel as pn
import param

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


class Text(pn.widgets.StaticText):
    """Shows `object` as text. A pane would do, but in a notebook each change of one fetches styles from a CDN."""

    object = param.String()

    _rename: ClassVar = {**pn.widgets.StaticText._rename, "object": None}

    @param.depends("object", watch=True, on_init=True)
    def _show(self) -> None:
        self.param.update(value=f"<pre>{html.escape(self.object)}</pre>", visible=bool(self.object))


def text(words: str = "", kind: str = "plain") -> Text:
    """Text that wraps, and is hidden while its `object` is empty. `kind` is plain, muted, error, warning or code."""
    return Text(object=words, css_classes=["text", kind], sizing_mode="stretch_width")
