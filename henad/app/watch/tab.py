"""The app's Watch tab: the view, and a choice of model."""

import asyncio
from pathlib import Path

import panel as pn

from henad.app import style
from henad.app.navigation import Navigation
from henad.app.watch.player import Player
from henad.app.watch.view import WIDE, WatchView
from henad.app.workspace import Workspace
from henad.errors import HenadError
from henad.explore.models import available_models

_NONE = "Choose a model…"


class WatchTab(pn.viewable.Viewer):
    def __init__(self, player: Player, workspace: Workspace, navigation: Navigation) -> None:
        super().__init__()
        self._player, self._workspace, self._navigation = player, workspace, navigation
        self._files: list[Path] = []
        self._shown: object = None
        self._ids = list(available_models())
        self._view = view = WatchView(player, workspace.name_of)
        self._model = view.select("Model", self._open, options=[_NONE], **WIDE)
        self._in_file = view.select("In that file", lambda id: self._open(player.target, id), visible=False, **WIDE)
        self._study = pn.widgets.Button(label="Make a study of this", on_click=self._make_study, **WIDE)
        view.after_refresh = self._show_choice
        view.refresh()
        self._layout = style.two_columns([self._model, self._in_file, *view.controls, self._study], view.content)
        pn.state.onload(self._list_files)

    def __panel__(self) -> pn.Row:
        return self._layout

    def close(self) -> None:
        self._view.close()

    async def _list_files(self) -> None:
        self._files = await asyncio.to_thread(self._workspace.model_files)

    def _show_choice(self) -> None:
        player, target = self._player, self._player.target
        if (state := (target, self._files, player.run, player.file_models, player.activity)) == self._shown:
            return
        self._shown = state
        files = dict.fromkeys([*self._files, *([target] if isinstance(target, Path) else [])])
        ids = dict.fromkeys([*self._ids, *([target] if isinstance(target, str) else [])])
        options = {self._workspace.name_of(file): file for file in files} | {id: id for id in ids}
        self._model.param.update(options=options if target else {_NONE: None, **options}, value=target)
        self._in_file.visible = len(player.file_models) > 1
        if player.run and player.run.schema.id in player.file_models and not player.activity:
            self._in_file.param.update(options=player.file_models, value=player.run.schema.id)
        self._study.disabled = player.run is None

    def _open(self, target: str | Path | None, id: str | None = None) -> None:
        try:
            if target:
                self._player.open_model(self._workspace.checked(target) if isinstance(target, Path) else target, id=id)
        except HenadError as error:
            self._player.problem = str(error)

    def _make_study(self, event: object) -> None:
        if self._player.settings:
            self._navigation.show_new_study(self._player.settings)
