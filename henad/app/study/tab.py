"""The Study tab, as Panel shows it."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import panel as pn
import param
from panel.custom import JSComponent

from henad.app.navigation import Navigation, RunToWatch
from henad.app.study.draft import UnsavedEdits
from henad.app.study.editor import Editor
from henad.app.study.elements import Element
from henad.app.study.jobs import Jobs
from henad.app.workspace import Workspace

_HERE = Path(__file__).parent


class StudyElements(JSComponent):
    view = param.String()

    _esm = (_HERE / "elements.js").read_text(encoding="utf-8")
    _stylesheets = [(_HERE / "elements.css").read_text(encoding="utf-8")]


class StudyTab(pn.viewable.Viewer):
    """`trusted` are the result directories whose code the user has agreed to run."""

    def __init__(
        self, jobs: Jobs, workspace: Workspace, navigation: Navigation, trusted: set[Path], unsaved: UnsavedEdits
    ) -> None:
        super().__init__()
        self._navigation, self._document = navigation, pn.state.curdoc
        self._seen: dict[str, int] = {}
        self._view = ""
        self._elements = StudyElements(sizing_mode="stretch_both", margin=0)
        self._editor = Editor(jobs, workspace, trusted, unsaved, self._show, self._show_results)
        self._elements.on_msg(lambda event: self._editor.post(functools.partial(self._act, event.data)))

    def __panel__(self) -> StudyElements:
        return self._elements

    def open(self, path: Path) -> None:
        self._editor.post(lambda: self._editor.open(path))

    def open_new(self, run: RunToWatch) -> None:
        self._editor.post(lambda: self._editor.open_new(run))

    def close(self) -> None:
        self._editor.close()

    def _act(self, message: dict[str, Any]) -> None:
        self._seen[message["page"]] = message["number"]
        self._editor.act(message["key"], message["value"])

    def _show(self, tree: Element) -> None:
        self._view = msgspec.json.encode({"seen": self._seen, "tree": tree.as_lists()}).decode()
        self._on_page(lambda: self._elements.param.update(view=self._view))  # the latest, in whatever order these come

    def _show_results(self, directory: Path) -> None:
        self._on_page(functools.partial(self._navigation.show_results, directory))

    def _on_page(self, call: Callable[[], object]) -> None:
        if self._document and self._document.session_context:
            self._document.add_next_tick_callback(call)
        else:
            call()
