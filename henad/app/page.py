"""The app's one page: a header over three tabs."""

from pathlib import Path
from typing import Any

import panel as pn
import param
from bokeh.core.validation import silence
from bokeh.core.validation.warnings import EMPTY_LAYOUT
from bokeh.models import CustomJS
from panel.custom import JSComponent

from henad.app import style
from henad.app.navigation import RunToWatch
from henad.app.results.tab import ResultsTab
from henad.app.start import Start
from henad.app.study.draft import UnsavedEdits
from henad.app.study.jobs import Jobs
from henad.app.study.tab import StudyTab
from henad.app.watch.player import Player
from henad.app.watch.tab import WatchTab
from henad.app.watch.view import STYLESHEET as WATCH_STYLESHEET
from henad.app.workspace import Workspace

_HERE = Path(__file__).parent
_TEMPLATE = """
{% block preamble %}
<link rel="icon" href="data:,">
<style>html, body { height: 100%; margin: 0; overflow: hidden; color: #1c2329; background: #fff; }</style>
{% endblock %}
"""


class App:
    """What outlives a page."""

    def __init__(self, start: Start, workspace: Workspace, threads: int) -> None:
        pn.config.raw_css.extend([style.STYLESHEET, WATCH_STYLESHEET])
        pn.config.respect_explicit_sizing = True
        silence(EMPTY_LAYOUT)
        self.start = start
        self.workspace = workspace
        self.jobs = Jobs(workspace, threads)
        self.unsaved: UnsavedEdits = {}
        self.player = Player(threads, start.device)
        self.trusted = self.player.opened  # with specs' model files, and the directories whose code may run
        self.trusted.update(start.files)
        if model := start.model or next(iter(start.files), None):
            self.player.open_model(model, files=start.files)

    def new_page(self) -> pn.Column:
        page = Page(self)
        pn.state.on_session_destroyed(lambda context: page.close())
        return page.layout

    def close(self) -> None:
        self.jobs.close()
        self.player.close()


class Header(JSComponent):
    tabs = param.List(item_type=str)
    active = param.String()
    folder = param.String()

    _esm = (_HERE / "header.js").read_text(encoding="utf-8")
    _stylesheets = [(_HERE / "header.css").read_text(encoding="utf-8")]


class Page:
    """One browser's view of the app, and its tabs' `Navigation`. A tab is made when it is first shown."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._tabs: dict[str, Any] = {}
        self._frames = {
            name: pn.Column(sizing_mode="stretch_both", visible=False, styles={"min-height": "0", "overflow": "auto"})
            for name in ("Watch", "Study", "Results")
        }
        self._header = Header(
            tabs=list(self._frames), folder=str(app.workspace.root), sizing_mode="stretch_width", height=40, margin=0
        )
        self.layout = pn.Column(
            self._header, *self._frames.values(), sizing_mode="stretch_both", styles={"height": "100vh"}
        )
        self._header.param.watch(lambda event: self._show(event.new), "active")

        document = pn.state.curdoc
        document.template = _TEMPLATE
        notice = CustomJS(code="window.dispatchEvent(new Event('henad-disconnected'))")
        document.js_on_event("connection_lost", notice)

        if app.start.directory:
            self.show_results(app.start.directory)
        elif app.start.spec and app.unsaved:  # which the tab takes up
            self._show("Study")
        elif app.start.spec:
            self.show_spec(app.start.spec)
        else:
            self._show("Watch")

    def show_run(self, run: RunToWatch) -> None:
        self._app.player.open(run)
        self._show("Watch")

    def show_spec(self, path: Path) -> None:
        self._tab("Study").open(path)
        self._show("Study")

    def show_new_study(self, run: RunToWatch) -> None:
        self._tab("Study").open_new(run)
        self._show("Study")

    def show_results(self, directory: Path) -> None:
        self._tab("Results").open(directory)
        self._show("Results")

    def close(self) -> None:
        for tab in self._tabs.values():
            tab.close()

    def _show(self, name: str) -> None:
        """Fill the tab first: Bokeh fails on a widget that changes while the page is building it."""
        if not self._frames[name].objects:
            self._frames[name].append(self._tab(name))
        for each, frame in self._frames.items():
            frame.visible = each == name
        self._header.active = name

    def _tab(self, name: str) -> Any:
        if name not in self._tabs:
            self._tabs[name] = self._new_tab(name)
        return self._tabs[name]

    def _new_tab(self, name: str) -> Any:
        if name == "Watch":
            return WatchTab(self._app.player, self._app.workspace, self)
        if name == "Study":
            return StudyTab(self._app.jobs, self._app.workspace, self, self._app.trusted, self._app.unsaved)
        return ResultsTab(self._app.jobs, self._app.trusted, self._app.workspace, self)
