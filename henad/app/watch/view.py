"""The Watch view: the picture, with the controls and the charts around it."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import panel as pn

from henad.app import style
from henad.app.watch.canvas import Canvas
from henad.app.watch.charts import Charts
from henad.app.watch.exports import Exports
from henad.app.watch.live_run import FULL_SPEED, LiveRun
from henad.app.watch.parameters import ParameterControl
from henad.app.watch.player import Player
from henad.errors import HenadError
from henad.plan.choices import labels_of

SPEEDS = {f"{speed} ticks/s": float(speed) for speed in (2, 5, 10, 30, 60, 300, 1000)} | {"Full speed": FULL_SPEED}
STYLESHEET = Path(__file__).with_name("view.css").read_text("utf-8")
WIDE = {"sizing_mode": "stretch_width", "margin": (3, 10)}
_REFRESH_MS = 100
# A browser takes some milliseconds to draw each chart.
_CHARTS_EVERY_S, _CHART_S = 0.3, 0.15


class WatchView:
    """It shows the player as it is at each refresh, so several pages can share one.

    Attributes:
        controls: What goes in the column at the left.
        content: The rest.
    """

    def __init__(self, player: Player, name_of: Callable[[Path], str] = str) -> None:
        self._player, self._is_showing = player, False
        self._run: LiveRun | None = None
        self._charts: Charts | None = None
        self._charted: object = None
        self._charted_at = 0.0
        self._controls: list[ParameterControl] = []
        self.canvas = Canvas(
            player, self._set_shown, sizing_mode="stretch_both", margin=(2, 4), styles={"min-height": "200px"}
        )
        self._exports = Exports(player, self.canvas, name_of)

        self._play = pn.widgets.Button(label="Play", color="primary", width=72, on_click=self._toggle, margin=4)
        self._step = pn.widgets.Button(label="Step", on_click=self._doing(player.step), margin=4)
        self._reset = pn.widgets.Button(label="Reset", on_click=self._doing(player.reset), margin=4)
        self._speed = self.select(
            "Speed", player.set_speed, options=SPEEDS, value=player.speed, width=166, margin=(6, 8)
        )
        self._status = style.Text(css_classes=["text", "muted"], margin=(8, 4))
        self._problem, self._remark = style.text(kind="error"), style.text(kind="warning")
        self._seed = pn.widgets.TextInput(label="Seed", css_classes=["inline"], **WIDE)
        self._seed.param.watch(self._unless_showing(self._set_seed), "value")
        self._device = self.select(
            "Device", lambda device: player.set_option(device=device), options={"CPU": "cpu", "GPU": "gpu"}, **WIDE
        )
        self._agent_field = self.select("Agents by", lambda name: self.canvas.look(agent_field=name), **WIDE)
        self._cell_field = self.select("Cells by", lambda name: self.canvas.look(cell_field=name), **WIDE)
        self._by_links = pn.widgets.Checkbox(label="Arrange the nodes by their links", **WIDE)
        self._by_links.param.watch(self._unless_showing(lambda value: self.canvas.look(by_links=value)), "value")
        self._only_recent = pn.widgets.Checkbox(label="Only the latest samples", margin=(8, 6))
        self._model_part = pn.Column(sizing_mode="stretch_width")
        self.chart_column = pn.Column(
            width=320, sizing_mode="stretch_height", styles={"overflow": "hidden auto", "min-height": "0"}
        )
        self._awaiting = style.text(kind="warning")

        self.controls = [self._seed, self._device, self._model_part, self._awaiting]
        self._colour, self._chart_part = (
            style.heading("Colour"),
            pn.Column(sizing_mode="stretch_width", margin=(8, 0, 0, 0)),
        )
        self.chart_column[:] = [self._colour, self._agent_field, self._cell_field, self._by_links, self._chart_part]
        stage = pn.Row(self.canvas, self.chart_column, sizing_mode="stretch_both", styles={"min-height": "0"})
        buttons = (self._play, self._step, self._reset, self._speed, self._status, pn.HSpacer(), *self._exports.buttons)
        messages = (self._problem, self._remark, *self._exports.messages)
        self.content = [pn.Row(*buttons, sizing_mode="stretch_width"), *messages, stage]
        self.after_refresh: Callable[[], None] = lambda: None
        self._refresher = pn.io.PeriodicCallback(callback=self.refresh, period=_REFRESH_MS, background=True)
        self.refresh()

    def close(self) -> None:
        self.canvas.close()

    def _set_shown(self, is_shown: bool) -> None:
        """Not before, since Bokeh's page fails if a field's value changes while it is still building the field."""
        self._refresher.running = is_shown

    def select(self, label: str, on_choice: Callable[[Any], None], **params: Any) -> pn.widgets.Select:
        select = pn.widgets.Select(label=label, css_classes=["inline"], **params)
        select.param.watch(self._unless_showing(on_choice), "value")
        return select

    def _unless_showing(self, on_edit: Callable[[Any], None]) -> Callable[[Any], None]:
        return lambda event: None if self._is_showing else on_edit(event.new)

    def _doing(self, act: Callable[[], None]) -> Callable[[Any], None]:
        def on_click(event: object) -> None:
            act()
            self.refresh()

        return on_click

    def _toggle(self, event: object) -> None:
        """As the button reads, which may be a moment behind the run."""
        self._exports.clear()
        self._player.play() if self._play.label == "Play" else self._player.pause()
        self.refresh()

    def _set_seed(self, text: str) -> None:
        try:
            self._player.set_option(seed=text.strip())
        except HenadError as error:
            self._player.remark = f"The seed: {error}"

    def refresh(self) -> None:
        self._is_showing = True
        try:
            self._show(self._player, self._player.run)
            self.after_refresh()
        finally:
            self._is_showing = False

    def _show(self, player: Player, run: LiveRun | None) -> None:
        if run and run is not self._run:
            self._begin(run)
        self._play.label = "Pause" if player.is_playing else "Play"
        self._play.disabled = self._step.disabled = not run or bool(run.failure)
        self._reset.disabled, self._speed.value = not run, player.speed
        self._status.object = player.activity or (player.settings.title if player.settings else "")
        problems = [player.file_problem, player.problem]
        problems += ["The last model that worked is still shown."] * (any(problems) and bool(run))
        self._problem.object = "\n".join(filter(None, [*problems, run.failure if run else "", self.canvas.problem]))
        self._remark.object = player.remark
        self._show_picture_choices()
        if run and (settings := player.settings) and settings.model is run.request.model:
            values, awaiting = run.schema.values(settings.params), player.awaiting_reset
            for control, value in zip(self._controls, values, strict=True):
                control.show(value)
            labels = [control.param.label for control in self._controls if control.param.id in awaiting]
            self._awaiting.object = f"Reset to apply: {', '.join(labels)}" if labels else ""
            self._reset.color = "warning" if labels else "default"
            if not player.activity:
                self._device.value = settings.options.get("device") or "cpu"
            self._show_charts(run)

    def _begin(self, run: LiveRun) -> None:
        before, self._run = self._run, run
        seed = run.request.options.get("seed")
        self._seed.value = "" if seed is None else str(seed)
        self._exports.clear()
        self._device.visible = run.schema.backend == "cpu" and not run.request.model._holds_gil_
        if before and _declarations(before) == _declarations(run):
            return
        self._controls = [ParameterControl(param, self._player.set_param) for param in run.schema.params]
        for control, value in zip(self._controls, run.schema.values(run.request.params), strict=True):
            control.show(value)  # before the page has it
        live, fixed = (
            [control.view for control in self._controls if (control.param.id in run.live_params) == is_live]
            for is_live in (True, False)
        )
        actions = [self._action_button(action.id, action.label) for action in run.schema.actions]
        parts = {"Parameters": live, "Actions": actions, "Parameters for the next reset": fixed}
        self._model_part[:] = [each for title, own in parts.items() if own for each in (style.heading(title), *own)]
        self._charts = Charts(run.request.model)
        self._show_charts(run)
        self._chart_part[:] = [*self._charts.panes, self._only_recent] if len(self._charts) else []

    def _action_button(self, id: str, label: str) -> pn.widgets.Button:
        return pn.widgets.Button(label=label, on_click=lambda event: self._player.act(id), **WIDE)

    def _show_picture_choices(self) -> None:
        scene = self.canvas.scene
        for select, layer in ((self._agent_field, scene and scene.agents), (self._cell_field, scene and scene.cells)):
            select.visible = bool(layer and len(layer.choices) > 1)
            if layer and self.canvas.is_current:
                select.param.update(options=list(layer.choices), value=layer.shown)
        self._colour.visible = self._agent_field.visible or self._cell_field.visible
        self._by_links.value = bool(self.canvas.by_links)
        self._by_links.visible = bool(scene and scene.edges is not None and scene.points is not None)

    def _show_charts(self, run: LiveRun) -> None:
        assert self._charts is not None
        latest, now = (run, run.samples.latest, self._only_recent.value), time.perf_counter()
        pause_s = max(_CHARTS_EVERY_S, _CHART_S * len(self._charts)) * (2 if run.speed == FULL_SPEED else 1)
        is_due = not run.is_playing or now - self._charted_at > pause_s
        if latest != self._charted and is_due:
            self._charted, self._charted_at = latest, now
            self._charts.show(run.samples, only_recent=self._only_recent.value)


def _declarations(run: LiveRun) -> object:
    """All that the controls and the charts are made from. Most edits leave it as it was."""
    return run.schema.describe(), run.live_params, labels_of(run.request.model)
