"""The picture of the run. The page asks for a frame when it has the last, so frames are dropped and never queued."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import panel as pn
import param
from panel.custom import JSComponent

from henad.app.watch.frames import Painter, Viewport, encoded
from henad.app.watch.live_run import FULL_SPEED, LiveRun
from henad.app.watch.placing import are_huddled
from henad.app.watch.player import Player
from henad.app.watch.scene import Focus, Scene, scene_of

# At full speed, frames come no faster than this, and taking scenes gets at most this share of the run's time.
_FULL_SPEED_PAUSE_S, _SCENE_SHARE = 1 / 12, 0.05


class Canvas(JSComponent):
    """`scene` is that of the last frame, and `problem` says why no later one could be taken."""

    frame = param.Bytes(b"")

    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")
    _stylesheets = [Path(__file__).with_suffix(".css").read_text("utf-8")]

    def __init__(self, player: Player, on_shown: Callable[[bool], None], **params: Any) -> None:
        """`on_shown` is told when a page begins or ceases to show it, on the thread that has the page's messages."""
        super().__init__(**params)
        self._on_shown = on_shown
        self._player, self._painter, self._run = player, Painter(), None
        self.scene: Scene | None = None
        self.focus, self.problem = Focus(), ""
        self.by_links: bool | None = None  # until the first scene suggests it
        self._viewport: Viewport | None = None
        self._seen: Any = None
        self._scene_focus, self._number, self._not_before = self.focus, 0, 0.0
        self._is_asked = self._is_stale = self._is_serving = self._is_shown = self._follows = False
        self._wake = asyncio.Event()

    def look(self, *, by_links: bool | None = None, **focus: Any) -> None:
        self.focus, self.by_links = replace(self.focus, **focus), self.by_links if by_links is None else by_links
        self._is_stale = True
        self._wake.set()

    def copy_text(self, text: str) -> None:
        self._send_msg({"copy": text})

    def save_file(self, name: str, content: bytes) -> None:
        self._send_msg({"file": name, "content": np.frombuffer(content, np.uint8)})

    @property
    def is_current(self) -> bool:
        """Whether `scene` has the focus as it is."""
        return self._scene_focus == self.focus

    def save_picture(self, name: str) -> None:
        self._send_msg({"picture": name})

    def close(self) -> None:
        self._set_shown(False)

    def _set_shown(self, is_shown: bool) -> None:
        if is_shown != self._is_shown:
            self._player.add_viewer() if is_shown else self._player.remove_viewer()
            self._on_shown(is_shown)
        self._is_shown, self._is_asked = is_shown, self._is_asked and is_shown
        self._wake.set()

    def _handle_msg(self, message: dict[str, Any]) -> None:
        if message.get("gone"):
            return self.close()
        if "pick" in message:
            picked = self._painter.picked(self.focus, *message["pick"]) if message["pick"] else Focus()
            self._follows = True
            return self.look(agent=picked.agent, cell=picked.cell)
        viewport = msgspec.convert(message["viewport"], Viewport)
        self._follows = self._follows and not message.get("pans")
        self._is_stale |= bool(message.get("has_moved"))
        self._viewport, self._is_asked = viewport, self._is_asked or bool(message.get("asks"))
        self._set_shown(True)
        if not self._is_serving:
            self._is_serving = True
            pn.state.execute(self._serve, schedule=False)

    async def _serve(self) -> None:
        waiting: dict[Any, asyncio.Future] = {}
        wake = self._wake  # a callback with `self` in it would keep a closed page until the run next changes
        try:
            while self._is_shown:
                self._wake.clear()
                changed = self._player.changed
                if self._is_asked and (self._is_stale or changed is not self._seen or self._painter.placer.is_moving):
                    await self._send_frame()
                    continue
                if self._is_asked and changed not in waiting:
                    waiting = {changed: asyncio.wrap_future(changed)}
                    waiting[changed].add_done_callback(lambda _: wake.set())
                await self._wake.wait()
        finally:
            self._is_serving = False

    async def _send_frame(self) -> None:
        if not self._is_stale:
            await asyncio.sleep(self._not_before - time.perf_counter())
        self._is_stale = False
        run, changed = self._player.run, self._player.changed
        if run is not self._run:
            self._begin(run)
        if run and (changed is not self._seen or self.focus != self._scene_focus):
            await self._take_scene(run)
        else:
            self._seen = changed
        assert self._viewport
        self._number += 1
        header: dict[str, Any] = {"number": self._number, "rate": run.rate if run and run.is_playing else 0}
        frame = encoded({"viewport": self._viewport, **header}, {})
        if scene := self.scene:
            self.by_links = are_huddled(scene) if self.by_links is None else self.by_links
            options: dict[str, Any] = {"by_links": self.by_links, "follows": self._follows, "tick": scene.tick}
            try:
                frame = await asyncio.to_thread(
                    self._painter.frame, scene, self._viewport, self.focus, **options, **header
                )
            except Exception as error:  # without an answer, the page would never ask again
                self.problem, self._painter = f"It cannot be drawn: {error}", Painter()
        self._is_asked, self.frame = False, frame

    def _begin(self, run: Any) -> None:
        is_same_model = self._run and run.schema.id == self._run.schema.id
        self.focus = replace(self.focus, agent=None) if is_same_model else Focus()
        self.by_links = self.by_links if is_same_model else None
        if self._run and not is_same_model:
            self._send_msg({"show_all": True})
        self._run, self._painter, self.scene, self._seen = run, Painter(), None, None

    async def _take_scene(self, run: LiveRun) -> None:
        focus = self.focus

        def take() -> Scene:
            began, self._seen = time.perf_counter(), self._player.changed
            scene = scene_of(run.simulation, run.request.model, focus)
            if run.is_playing and run.speed == FULL_SPEED:
                self._not_before = began + max(_FULL_SPEED_PAUSE_S, (time.perf_counter() - began) / _SCENE_SHARE)
            return scene

        self._seen = self._player.changed
        try:
            self.scene, self.problem = await asyncio.wrap_future(run.call(take)), ""
        except Exception as error:  # the last picture stays
            self.problem = "" if run.failure or run is not self._player.run else f"It cannot be drawn: {error}"
        self._scene_focus = focus
