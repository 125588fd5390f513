"""The HTML of a value that ends a notebook's cell. All that is given stays text."""

import base64
import numbers
from collections.abc import Iterable, Sequence
from html import escape

# Jupyter would take what stands between two dollar signs for a formula.
_PLAIN = "tex2jax_ignore mathjax_ignore"


def card(title: str, note: str, *parts: str) -> str:
    """`parts` are from `table` and `picture`, and stand side by side."""
    heading = f"<div><strong>{escape(title)}</strong> &nbsp;{escape(note)}</div>"
    row = "display: flex; flex-wrap: wrap; align-items: flex-start; gap: 8px 24px; margin-top: 6px"
    return f'<div class="{_PLAIN}">{heading}<div style="{row}">{"".join(parts)}</div></div>'


def table(header: Sequence[str], rows: Iterable[Sequence[object]], footnote: str = "") -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(value_text(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    whole = (
        f'<table style="margin: 0; table-layout: auto"><thead>{line("th", header)}</thead><tbody>{body}</tbody></table>'
    )
    below = f'<div style="margin-top: 4px; font-size: 12px; opacity: 0.7">{escape(footnote)}</div>' if footnote else ""
    return f'<div style="max-width: 100%; overflow-x: auto">{whole if body else ""}{below}</div>'


def picture(png: bytes, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'


def value_text(value: object) -> str:
    """A number has six digits, or all of them if it is whole."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return "" if value is None else str(value)
    if isinstance(value, numbers.Integral):
        return str(value)
    number = float(value)
    return f"{number:.0f}" if number.is_integer() and abs(number) < 1e15 else f"{number:.6g}"
