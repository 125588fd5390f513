"""The Results tab."""

import asyncio
import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec
import panel as pn

from henad.app import style
from henad.app.navigation import Navigation
from henad.app.results.follower import Follower
from henad.app.results.frame import ReportFrame
from henad.app.results.page_maker import PageMaker
from henad.app.results.run_panel import RunPanel
from henad.app.results.runs import Pick, picked_runs, run_to_watch
from henad.app.results.trust import Gate
from henad.app.study.jobs import Jobs
from henad.app.workspace import Workspace
from henad.errors import HenadError
from henad.store.files import CHECKPOINTS
from henad.study.stored_model import ModelChoice
from henad.text import printable

_LOOK_EVERY_S = 1
_LOOKS_PER_LISTING = 15


class _Message(msgspec.Struct):
    """From frame.js."""

    pick: Pick | None = None
    configs: list[int] | None = None
    drawing_s: float | None = None


class ResultsTab(pn.viewable.Viewer):
    """`trusted` has the model files that the user opened, and the directories whose code they agreed to run."""

    def __init__(self, jobs: Jobs, trusted: set[Path], workspace: Workspace, navigation: Navigation) -> None:
        super().__init__()
        self._jobs, self._workspace, self._navigation = jobs, workspace, navigation
        self._maker, self._picker = PageMaker(), ThreadPoolExecutor(1)
        self._follower: Follower | None = None
        self._found: list[Path] = []
        self._lock, self._wake, self._is_closed = threading.RLock(), threading.Event(), False

        self._directory = pn.widgets.Select(label="Result directory", sizing_mode="stretch_width")
        self._state, self._unfinished = style.text("", "muted"), style.text("", "warning")
        self._job_error, self._error = style.text("", "error"), style.text("", "error")
        self._notice = style.text("", "muted")
        self._resume = pn.widgets.Button(label="Resume", color="primary", visible=False, on_click=self._on_resume)
        self._resume_gate, self._watch_gate = Gate(workspace, trusted), Gate(workspace, trusted)
        self._runs = RunPanel(self._on_watch, self._watch_gate.layout)
        self._frame = ReportFrame(self._on_message)
        controls = [self._directory, self._state, self._unfinished, self._job_error, self._resume]
        self._layout = style.two_columns(
            [*controls, self._resume_gate.layout, self._runs.layout], [self._error, self._notice, self._frame]
        )
        self._layout[1].styles = self._layout[1].styles | {"padding": "0", "overflow": "hidden"}

        self._list_directories()
        self._directory.param.watch(self._on_choice, "value")
        self._frame.param.watch(lambda event: self._wake.set(), "is_seen")
        threading.Thread(target=self._follow, name="results", daemon=True).start()

    def __panel__(self) -> pn.Row:
        return self._layout

    def open(self, directory: Path) -> None:
        directory = self._workspace.root / directory
        with self._lock:
            if not (self._follower and self._follower.directory == directory.resolve()):
                if self._follower and not self._follower.html:
                    self._maker.stop()
                self._follower = Follower(directory.resolve(), self._workspace, self._maker)
                for part in (self._runs, self._resume_gate, self._watch_gate):
                    part.clear()
                if self._frame.is_seen:  # a menu that changes before the page has drawn it breaks the page
                    self._list_directories()
                self._show()
        self._wake.set()

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()
        self._maker.stop()
        self._picker.shutdown(wait=False, cancel_futures=True)

    def _follow(self) -> None:
        """Does nothing while nobody looks at the tab."""
        looks = 0
        while not self._is_closed:
            is_woken = self._wake.wait(_LOOK_EVERY_S)
            self._wake.clear()
            if self._is_closed or not self._frame.is_seen:
                continue
            if is_woken or (looks := looks + 1) % _LOOKS_PER_LISTING == 0:
                self._found = self._workspace.result_directories()
                self._list_directories()
            if follower := self._follower:
                follower.look()
                self._show()
                follower.refresh()
            self._show()
        self._maker.close()

    def _list_directories(self) -> None:
        with self._lock:
            current = self._follower and self._follower.directory
            paths = sorted({*self._found, current} if current else self._found)
            options = {printable(self._workspace.name_of(path)): path for path in paths}
            self._directory.param.update(options=options if current else {"Choose…": None} | options, value=current)

    def _show(self) -> None:
        with self._lock:
            follower = self._follower
            self._runs.layout.visible = bool(follower and follower.html)
            if follower is None:
                none = "This folder has no results yet. The Study tab makes some."
                self._notice.object = "Choose a result directory to see its report." if self._found else none
                return
            job, condition = self._jobs.of(follower.directory), follower.condition
            is_running = bool((job and job.is_active) or (condition and condition.is_written))
            is_unfinished = follower.is_unfinished and not is_running
            is_starting = is_running and condition is None
            self._state.object = "Running. The report follows as runs come in." if is_running else ""
            self._unfinished.object = "This study is unfinished, and is not running." if is_unfinished else ""
            self._resume.visible = is_unfinished
            self._runs.note_builds(condition.other_builds if condition else ())
            self._job_error.object = job.message if job and job.state == "failed" else ""
            self._error.object = "" if is_starting else follower.error
            self._notice.object = "" if follower.html or self._error.object else "Making the report…"
            page = {"directory": printable(follower.directory), "html": follower.html}
            if page != self._frame.page:
                self._frame.page = page

    def _on_choice(self, event: Any) -> None:
        if event.new:
            self.open(event.new)

    def _on_message(self, data: dict[str, Any]) -> None:
        message = msgspec.convert(data, _Message)
        if follower := self._follower:
            follower.drawing_s = message.drawing_s or follower.drawing_s
            follower.configs = follower.configs if message.configs is None else message.configs
            if message.pick:
                self._picker.submit(self._list_runs, follower, message.pick)

    def _list_runs(self, follower: Follower, pick: Pick) -> None:
        show: Callable[[], None]
        try:
            show = functools.partial(self._runs.show, *picked_runs(follower.directory, self._workspace, pick))
        except (HenadError, OSError) as error:
            show = functools.partial(self._runs.clear, printable(error))
        with self._lock:
            if follower is self._follower:
                self._watch_gate.clear()
                show()

    async def _on_watch(self, run_id: int, at_end: bool) -> None:
        async def watch(directory: Path, choice: ModelChoice) -> None:
            threads = self._jobs.threads
            run = await asyncio.to_thread(run_to_watch, directory, self._workspace, run_id, choice, at_end, threads)
            self._navigation.show_run(run)

        if self._follower:
            await self._watch_gate.attempt(self._follower.directory, watch)

    async def _on_resume(self, event: object) -> None:
        async def resume(directory: Path, choice: ModelChoice) -> None:
            for path in (directory / CHECKPOINTS, *directory.glob(f"{CHECKPOINTS}/*")):
                self._workspace.checked(path)
            files = [str(file) for file in choice.files]
            await asyncio.to_thread(self._jobs.resume, directory, trust_stored_model=choice.trust_stored, files=files)
            self._show()

        if self._follower:
            await self._resume_gate.attempt(self._follower.directory, resume)
