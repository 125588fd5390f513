"""What the user can take away from a watched run."""

import asyncio
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import panel as pn

from henad.app import style
from henad.app.watch.canvas import Canvas
from henad.app.watch.live_run import LiveRun
from henad.app.watch.player import Player
from henad.app.watch.repeating import repeating_text
from henad.engine.export import state_lines
from henad.errors import HenadError

Result = TypeVar("Result")


class Exports:
    """Files go to the browser as downloads, so none on the server is written or replaced."""

    def __init__(self, player: Player, canvas: Canvas, name_of: Callable[[Path], str]) -> None:
        self._player, self._canvas, self._name_of = player, canvas, name_of
        self._command, self._problem = style.text(kind="code"), style.text(kind="warning")
        copy = pn.widgets.Button(label="Copy command", on_click=self._copy_command, margin=4)
        menu = pn.widgets.MenuButton(label="Export", items=[_PICTURE, *_FILES], width=110, margin=4)
        menu.on_click(self._export)
        self.buttons, self.messages = [copy, menu], [self._command, self._problem]

    def clear(self) -> None:
        self._command.object = self._problem.object = ""

    async def _between_ticks(self, make: Callable[[LiveRun], Result]) -> Result | None:
        run, self._problem.object = self._player.run, ""
        try:
            return await asyncio.wrap_future(run.call(lambda: make(run))) if run else None
        except (HenadError, OSError) as error:
            self._problem.object = str(error)
            return None

    async def _copy_command(self, event: object) -> None:
        def text_of(run: LiveRun) -> str:
            files = [self._name_of(file) for file in run.request.files]
            return repeating_text(run.simulation, run.request.model, files, run.simulation.tick + run.failed_in_step)

        if text := await self._between_ticks(text_of):
            self._command.object = text
            self._canvas.copy_text(text)
            if self._player.file_problem:
                self._problem.object = "The model's file has changed since this run was built."

    async def _export(self, event: Any) -> None:
        def file_of(run: LiveRun) -> tuple[str, bytes]:
            suffix, content_of = _FILES[event.new]
            return f"{run.schema.id}-{run.tick}.{suffix}", content_of(run)

        if event.new in _FILES:
            if file := await self._between_ticks(file_of):
                self._canvas.save_file(*file)
        elif (run := self._player.run) and (scene := self._canvas.scene):
            self._canvas.save_picture(f"{run.schema.id}-{scene.tick}.png")


def _state_text(run: LiveRun) -> bytes:
    if text := "".join(state_lines(run.simulation.lazy_view())):
        return text.encode()
    raise HenadError("This model has no grid and no places to write. Its saved run holds all of its state.")


def _saved(run: LiveRun) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        run.simulation.save(path := Path(folder, "run.sim"))
        return path.read_bytes()


_PICTURE = "Picture"
_FILES: dict[str, tuple[str, Callable[[LiveRun], bytes]]] = {
    "Stats": ("csv", LiveRun.stats_csv),
    "State as text": ("txt", _state_text),
    "Saved run": ("sim", _saved),
}
