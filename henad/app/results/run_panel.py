"""The runs that were clicked in the report, and the buttons that open one in Watch."""

import html
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

import panel as pn

from henad.app import style
from henad.app.results.runs import ListedRun

_HINT = "Click a dot, a cell or a table's row in the report, to open its run in Watch."
_FACTS = """
dl { margin: 0; font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
dl div { display: flex; flex-wrap: wrap; column-gap: 8px; padding: 2px 0; border-bottom: 1px solid var(--line); }
dt { color: var(--muted); }
dd { margin: 0 0 0 auto; }
"""


class RunPanel:
    """`watch` is given a run's id, and whether to show its end. `between` goes under the buttons."""

    def __init__(self, watch: Callable[[int, bool], Coroutine[Any, Any, None]], between: pn.Column) -> None:
        self._runs: dict[int, ListedRun] = {}
        self._note = style.text(_HINT, "muted")
        self._builds = style.text("", "muted")
        self._choice = pn.widgets.Select(label="Run", sizing_mode="stretch_width")
        self._facts = pn.pane.HTML(sizing_mode="stretch_width", disable_math=True, stylesheets=[_FACTS])
        self._choice.param.watch(self._show_facts, "value")

        def button(label: str, at_end: bool) -> pn.widgets.Button:
            async def press(event: object) -> None:
                await watch(self._choice.value, at_end)

            kind = "default" if at_end else "primary"
            return pn.widgets.Button(label=label, color=kind, on_click=press, sizing_mode="stretch_width")

        buttons = pn.Row(button("Watch the start", False), button("Watch the end", True))
        self._chosen = pn.Column(self._choice, buttons, between, self._facts, self._builds, visible=False)
        buttons.sizing_mode = self._chosen.sizing_mode = "stretch_width"
        self.layout = pn.Column(style.heading("Open a run"), self._note, self._chosen, sizing_mode="stretch_width")

    def clear(self, note: str = _HINT) -> None:
        self._chosen.visible, self._note.object = False, note

    def note_builds(self, others: Sequence[str]) -> None:
        words = f"Runs here come from another build: {', '.join(others)}. A run opens only if it still repeats."
        self._builds.object = words if others else ""

    def show(self, runs: list[ListedRun], count: int) -> None:
        """`runs` are the first of `count`."""
        if not runs:
            return self.clear("That has no run in runs.csv yet.")
        self._runs = {run.id: run for run in runs}
        self._choice.param.update(options={run.label: run.id for run in runs}, value=runs[0].id)
        self._show_facts()
        listed = f" The first {len(runs):,} are listed." if len(runs) < count else ""
        self._note.object = f"That stands for {count:,} runs.{listed}" if count > 1 else ""
        self._chosen.visible = True

    def _show_facts(self, *events: object) -> None:
        if run := self._runs.get(self._choice.value):
            facts = (map(html.escape, fact) for fact in run.facts.items())
            rows = "".join(f"<div><dt>{name}</dt><dd>{text}</dd></div>" for name, text in facts)
            self._facts.object = f"<dl>{rows}</dl>"
