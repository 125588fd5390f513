"""All that the Study tab does, on a thread of its own and without Panel."""

import functools
import itertools
import logging
import queue
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from henad.app.navigation import RunToWatch
from henad.app.study import panels
from henad.app.study.draft import Draft, Edits, UnsavedEdits, new_spec, tables_of
from henad.app.study.elements import Element, Handler, button, chooser, element, labelled, named
from henad.app.study.fields import Fields
from henad.app.study.form import form
from henad.app.study.jobs import Jobs
from henad.app.study.messages import Described
from henad.app.study.names import Names
from henad.app.study.paths import relative_name
from henad.app.study.planner import Planner, Verdict
from henad.app.study.spec_file import SpecFile, WouldReplace
from henad.app.workspace import Workspace
from henad.builtin import built_in_models
from henad.errors import HenadError
from henad.model.base import schema_of
from henad.text import printable

_TICK_S, _DISK_EVERY_S, _LISTING_EVERY_S = 0.1, 1.0, 3.0
_WELCOME = "A study runs a model many times: over a planned set of values, or in search of the best."

Task = Callable[[], None]


class Question(NamedTuple):
    words: str
    answer: str
    action: Task


class Editor:
    """`show` is given the whole tab after each change. Other threads call only `post` and `close`."""

    def __init__(
        self,
        jobs: Jobs,
        workspace: Workspace,
        trusted: set[Path],
        unsaved: UnsavedEdits,
        show: Callable[[Element], None],
        show_results: Callable[[Path], None],
    ) -> None:
        self._jobs, self._workspace, self._trusted = jobs, workspace, trusted
        self._show, self._show_results = show, show_results
        self._unsaved = unsaved
        self._kept: Edits | None = None
        self._tasks: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self._planner = Planner(workspace.root, self.post)
        self._draft: Draft | None = None
        self._drafts = itertools.count()
        self._form_key = ""
        self._last_verdict = Verdict()
        self._error = ""
        self._question: Question | None = None
        self._actions: dict[str, Handler] = {}
        self._files: dict[str, list[Path]] = {".toml": [], ".py": [], ".csv": [], "results": []}
        self._listing: threading.Thread | None = None
        self._listed_at, self._looked_at = -_LISTING_EVERY_S, 0.0
        self._is_outdated = True
        self._shown_jobs: Sequence[object] = []
        self.post(self._list_files)
        self.post(self._take_up_latest_edits)
        self._thread = threading.Thread(target=self._work, name="study tab", daemon=True)
        self._thread.start()

    def post(self, task: Task) -> None:
        self._tasks.put(task)

    def close(self) -> None:
        self._tasks.put(None)

    def act(self, key: str, value: str) -> None:
        """What the user did with an element."""
        if action := self._actions.get(key):
            if key != "files":
                self._error, self._question = "", None
            action(value)

    def open(self, path: Path) -> None:
        file = SpecFile.read(self._workspace, path)
        self._begin(file, file.text)

    def _take_up_latest_edits(self) -> None:
        if left := list(self._unsaved.values()):
            self._begin(left[-1].file, left[-1].text)

    def _keep_edits(self, edits: Edits | None) -> None:
        """Only a change is passed on, or an idle page would bring back what another has saved or discarded."""
        if edits != self._kept:
            if self._kept:
                self._unsaved.pop(self._kept.file.path, None)
            if edits:
                self._unsaved[edits.file.path] = edits
            self._kept = edits

    def open_new(self, run: RunToWatch) -> None:
        files = [self._workspace.checked(file) for file in run.files]
        self._begin(*new_spec(self._workspace, schema_of(run.model).id, files, tables_of(run)))

    def _open_model(self, name: str) -> None:
        files = [self._workspace.checked(name)] if name.endswith(".py") else []
        self._begin(*new_spec(self._workspace, "" if files else name, files, {}))

    def _begin(self, file: SpecFile, text: str) -> None:
        def begin() -> None:
            self._keep_edits(None)
            self._planner.described, self._last_verdict = Described(models=list(built_in_models())), Verdict()
            self._draft = Draft(file, text, self._workspace, self._trusted, self._planner, self._jobs.threads)
            self._form_key = f"form {next(self._drafts)}"
            if edits := self._unsaved.get(file.path):
                self._draft.restore(edits)
                self._kept = edits

        if self._draft and self._draft.unsaved_edits:
            self._question = Question(f"'{self._draft.name}' has edits that are not saved.", "Discard them", begin)
        else:
            begin()

    def _save(self, over: bytes | None = None) -> None:
        assert self._draft
        try:
            self._draft.save(over)
        except WouldReplace as conflict:
            self._question = Question(str(conflict), "Replace it", functools.partial(self._save, conflict.content))

    def _list_files(self) -> None:
        """On yet another thread, since a home folder can take long to walk."""
        workspace = self._workspace

        def walk() -> None:
            files = {suffix: workspace.files(suffix) for suffix in (".toml", ".csv")}
            files |= {".py": workspace.model_files(), "results": workspace.result_directories()}
            shown = {kind: [path for path in paths if printable(path) == str(path)] for kind, paths in files.items()}
            self.post(lambda: self._files.update(shown))

        if time.monotonic() - self._listed_at >= _LISTING_EVERY_S and not (self._listing and self._listing.is_alive()):
            self._listing, self._listed_at = threading.Thread(target=walk, daemon=True), time.monotonic()
            self._listing.start()

    def _work(self) -> None:
        while (task := self._next_task()) is not None:
            self._is_outdated |= task is not _nothing
            for step in (task, self._planner.tend, self._look_for_changes, self._render_if_outdated):
                self._attempt(step)
        self._planner.close()

    def _next_task(self) -> Task | None:
        try:
            return self._tasks.get(timeout=_TICK_S)
        except queue.Empty:
            return _nothing

    def _look_for_changes(self) -> None:
        if self._draft and time.monotonic() - self._looked_at >= _DISK_EVERY_S:
            self._looked_at = time.monotonic()
            self._is_outdated |= self._draft.follow_disk()
        jobs = [(job, job.state, job.progress, job.warnings, job.has_results) for job in self._jobs.all()]
        self._is_outdated |= jobs != self._shown_jobs
        self._shown_jobs = jobs

    def _render_if_outdated(self) -> None:
        if self._is_outdated:
            self._is_outdated = False
            self._render()

    def _attempt(self, task: Task) -> None:
        try:
            task()
        except (HenadError, OSError) as error:
            self._error = printable(error)
        except Exception as error:  # the tab has to go on, since it may hold unsaved edits
            logging.getLogger("henad").exception("the Study tab failed")
            self._error = f"{type(error).__name__}: {error}"

    def _render(self) -> None:
        draft, workspace = self._draft, self._workspace
        self._keep_edits(draft.unsaved_edits if draft else None)
        controls = [self._file_panel()]
        if draft:
            self._adopt_model(draft)
            verdict = self._planner.verdict
            self._last_verdict = verdict or self._last_verdict
            directories = [workspace.name_of(path) for path in self._files["results"]]
            controls += [
                panels.run_panel(draft, verdict, directories, lambda: draft.start(self._jobs)),
                panels.plan_panel(draft, verdict, self._last_verdict),
                panels.cluster_panel(draft, workspace),
            ]
        cards = (panels.job_card(job, self._jobs, workspace, self._show_results) for job in reversed(self._jobs.all()))
        welcome = element("p", _WELCOME), element("p.muted", "Open a spec, or start a new study of a model.")
        tree = element(
            "div.study",
            element("div.controls", *controls, key="files", action=lambda _: self._list_files()),
            element(
                "div.content",
                element("div.jobs", *cards),
                self._editors(draft) if draft else element("div.welcome.stack", *welcome, key="welcome"),
            ),
            data_unsaved=bool(self._kept),
        )
        enabled = (each for each in tree.walk() if "disabled" not in each.attributes)
        self._actions = {each.attributes["data-key"]: each.action for each in enabled if each.action}
        self._show(tree)

    def _adopt_model(self, draft: Draft) -> None:
        """A new study of a file learns its model's id only once the file is loaded."""
        own = self._planner.described.own_models
        if own and draft.file.content is None and not draft.can_undo and draft.document.get(("model",)) == "":
            draft.reset(draft.document.set(("model",), own[0]).text)

    def _file_panel(self) -> Element:
        draft, name_of = self._draft, self._workspace.name_of
        specs = named(map(name_of, self._files[".toml"]))
        models = named([*map(name_of, self._files[".py"]), *built_in_models()])
        parts: list[Element | None] = [
            element(
                "div.row",
                chooser("Open a spec…", specs, "open", lambda name: self.open(Path(name))),
                chooser("New study of…", models, "new", self._open_model),
            )
        ]
        if draft:
            rename = functools.partial(setattr, draft, "name")
            name = element("input", type="text", value=draft.name, key="name", action=rename, spellcheck="false")
            parts.append(element("div.row", labelled("File", name), button("Save", "save", self._save)))
        if question := self._question:
            answers = button(question.answer, "agree", question.action), button("Cancel", "cancel", _nothing)
            parts.append(element("div.warning.stack", question.words, element("div.row", *answers), key="question"))
        return panels.panel("Spec", *parts, panels.error(self._error) if self._error else None)

    def _editors(self, draft: Draft) -> Element:
        def offered(*kinds: str) -> list[str]:
            return [relative_name(path, draft.folder) for kind in kinds for path in self._files[kind]]

        names = Names(draft.document, self._planner.described, offered(".py"), offered(".csv", "results"))
        fields = element("fieldset.form", *form(Fields(names, draft.edit)), disabled=not draft.is_toml)
        text = element(
            "textarea",
            value=draft.text,
            key="text",
            action=lambda text: draft.replace(text, "text"),
            aria_label="TOML",
            spellcheck="false",
        )
        heading = element(
            "div.row",
            element("h2.heading", "TOML"),
            element("span.muted.grows", "saved" if draft.is_saved else "not saved"),
            button("Undo", "undo", draft.undo, disabled=not draft.can_undo),
        )
        return element(
            "div.editors", element("div.form-pane", fields), element("div.text-pane", heading, text), key=self._form_key
        )


def _nothing() -> None: ...
