"""The spec that a page is editing, with the options of its run, and its plan."""

import contextlib
import itertools
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from henad.app.navigation import RunToWatch
from henad.app.study import paths
from henad.app.study.document import Document
from henad.app.study.fields import Edit
from henad.app.study.jobs import Jobs
from henad.app.study.messages import DryRun, Stamps, Start, stamps_of
from henad.app.study.planner import Planner
from henad.app.study.spec_file import MOST_BYTES, SpecFile
from henad.app.workspace import Workspace
from henad.errors import HenadError, about
from henad.model.base import KEYED, schema_of
from henad.store.files import MANIFEST
from henad.text import parse_whole

_UNDO_STEPS = 200


@dataclass
class RunOptions:
    """As they are typed. Each is the flag of that name."""

    out: str = ""
    resume: bool = False
    retry_failed: bool = False
    reuse: str = ""
    threads: str = ""


@dataclass(frozen=True)
class Edits:
    """All of a draft that is not on disk. `earlier` are the texts that Undo goes back to."""

    file: SpecFile
    name: str
    text: str
    earlier: tuple[str, ...]
    options: RunOptions


# By spec, the latest last. The app keeps them, so that they outlive the page.
UnsavedEdits = dict[Path, Edits]


class Draft:
    """Each edit asks for a new plan.

    Attributes:
        document: The last text that was TOML.
        untrusted: The result directories whose code the spec would run, and which the user has yet to agree to.
    """

    def __init__(
        self, file: SpecFile, text: str, workspace: Workspace, trusted: set[Path], planner: Planner, threads: int
    ) -> None:
        self.file, self.name, self.text = file, workspace.name_of(file.path), text
        self.document = Document("")
        self.is_toml = False
        self.options = RunOptions(out=free_name(workspace, f"out/{file.path.stem}"), threads=str(threads or ""))
        self.untrusted: set[Path] = set()
        self._workspace, self._trusted, self._planner = workspace, trusted, planner
        self._earlier: list[str] = []
        self._typed_in: str | None = None
        self._inputs: Stamps = {}
        self._on_disk = stamps_of([file.path])
        self.reset(text)

    @property
    def folder(self) -> Path:
        return self.file.path.parent

    @property
    def is_saved(self) -> bool:
        return self.file.content is not None and self.text == self.file.text

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    @property
    def unsaved_edits(self) -> Edits | None:
        if self.is_saved or not self.can_undo:
            return None
        return Edits(self.file, self.name, self.text, tuple(self._earlier), replace(self.options))

    def restore(self, edits: Edits) -> None:
        self.file, self.name, self.options = edits.file, edits.name, replace(edits.options)
        self._earlier = list(edits.earlier)
        self.reset(edits.text)

    def edit(self, edit: Edit, field: str | None = None) -> None:
        """Keystrokes all start from the text before the first, so a key that is cleared and retyped keeps its place."""
        if self.is_toml:
            goes_on = field is not None and field == self._typed_in
            self.replace(edit(Document(self._earlier[-1]) if goes_on else self.document).text, field)

    def replace(self, text: str, field: str | None = None) -> None:
        if len(text.encode()) > MOST_BYTES:
            raise HenadError("the text is over the app's limit of 1 MiB for a spec. Put its tables in files")
        if field is None or field != self._typed_in:
            self._earlier = [*self._earlier[-_UNDO_STEPS:], self.text]
        self._typed_in = field
        self.reset(text)

    def undo(self) -> None:
        if self._earlier:
            self._typed_in = None
            self.reset(self._earlier.pop())

    def reset(self, text: str) -> None:
        """Unlike `replace`, it leaves nothing to undo."""
        self.text, self.is_toml = text, False
        with contextlib.suppress(HenadError):
            self.document, self.is_toml = Document(text), True
        self.plan()

    def save(self, over: bytes | None = None) -> None:
        """Under `name`. In another folder, its paths are rewritten to name the same files."""
        name = _typed_path(self.name)
        if not name:
            raise HenadError("give the spec a file name")
        name += ".toml" * (not Path(name).suffix and name != self._workspace.name_of(self.file.path))
        folder = (self._workspace.root / name).parent.resolve()
        text = self.text if folder == self.folder else paths.moved(Document(self.text), self.folder, folder).text
        before, self.file = self.file.path, self.file.saved(self._workspace, name, text, over=over)
        self.name, self._on_disk = self._workspace.name_of(self.file.path), stamps_of([self.file.path])
        if before.parent != self.folder:
            self._earlier, self._typed_in = [], None
        if re.fullmatch(rf"out/{re.escape(before.stem)}(-\d+)?", self.options.out) and before != self.file.path:
            self.options.out = free_name(self._workspace, f"out/{self.file.path.stem}")
        self.reset(text)

    def trust(self) -> None:
        self._trusted |= self.untrusted
        self.plan()

    def plan(self) -> None:
        try:
            self._planner.ask(self._order())
        except (HenadError, OSError, ValueError) as error:
            self._planner.refuse(str(error))

    def start(self, jobs: Jobs) -> None:
        order = self._order()
        jobs.start(order.study, order.files)
        if not self.options.resume:
            stem = re.sub(r"-\d$", "", self._workspace.name_of(Path(order.study.out)))
            self.options.out = free_name(self._workspace, stem, taken={job.directory for job in jobs.all()})
        self.plan()

    def follow_disk(self) -> bool:
        """Plan again if a file has changed, and take up the spec's own new text unless it has unsaved edits."""
        if self.is_saved and (now := stamps_of(self._on_disk)) != self._on_disk:
            self._on_disk = now
            with contextlib.suppress(HenadError, OSError):
                file = SpecFile.read(self._workspace, self.file.path)
                if file.content != self.file.content:
                    self.file = file
                    self.replace(file.text)
                    return True
        sources = self._planner.described.sources if self._planner.verdict else {}
        if stamps_of(self._inputs) == self._inputs and stamps_of(sources) == sources:
            return False
        self._planner.described.sources = stamps_of(self._planner.described.sources)
        self.plan()
        return True

    def _order(self) -> DryRun:
        """Raises if it would reach outside the workspace, or run code that the user has not agreed to."""
        workspace, options = self._workspace, self.options
        self.untrusted, self._inputs = set(), {}
        document = self.document if self.is_toml else Document(self.text)
        inputs = paths.checked_inputs(document, self.folder, workspace)
        if models := paths.model_files(document, self.folder):
            self.untrusted = paths.result_directories_over([self.file.path, *models]) - self._trusted
        if self.untrusted:
            raise HenadError(
                f"this spec or its model lies in the result directory '{workspace.name_of(min(self.untrusted))}'."
                " Planning it runs the model's code, with your rights"
            )
        self._trusted.update(model.resolve() for model in models)  # so that Results need not ask about them
        with about("results folder"):
            out = self._results_folder()
        with about("threads"):
            threads = parse_whole(options.threads.strip() or "0")
        reuse = [workspace.checked(options.reuse)] if options.reuse else []
        modules = (module for model in models for module in model.parent.glob("*.py"))  # which it may fail to import
        self._inputs = stamps_of([*inputs, *modules, *paths.checked_files([out, *reuse], workspace)])
        study = Start(
            path=str(self.file.path),
            text=self.text,
            is_saved=self.is_saved,
            out=str(out),
            resume=options.resume,
            retry_failed=options.resume and options.retry_failed,
            reuse=list(map(str, reuse)),
            threads=threads,
        )
        return DryRun(study, list(map(str, models)), str(document.get(("model",)) or ""))

    def _results_folder(self) -> Path:
        """Not one with other things in it: the app offers no spec, model or study from within a result directory."""
        out = self._workspace.checked(_typed_path(self.options.out))
        name, self._inputs = self._workspace.name_of(out), stamps_of([out])  # a refusal ends if it is cleared
        if out == self._workspace.root:
            raise HenadError("name a folder for the study's tables")
        if (out / MANIFEST).exists():
            if not self.options.resume:
                raise HenadError(f"'{name}' holds results. Name a new folder, or resume them under Options")
        elif any(not path.name.startswith(".") for path in out.glob("*")):
            raise HenadError(f"'{name}' holds other files. Name a new folder, such as '{name}/{self.file.path.stem}'")
        return out


def _typed_path(text: str) -> str:
    """With `~` read as a shell does, lest a folder of that name be made."""
    return os.path.expanduser(text.strip())  # noqa: PTH111, since `Path` raises for an unknown user


def free_name(workspace: Workspace, stem: str, suffix: str = "", taken: Collection[Path] = ()) -> str:
    names = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in itertools.count(1))
    return next(name for name in names if not ((path := workspace.root / name).exists() or path.resolve() in taken))


def new_spec(workspace: Workspace, model: str, files: list[Path], tables: dict[str, Any]) -> tuple[SpecFile, str]:
    """A file that is not there yet, and its text."""
    stem = re.sub(r"\W+", "_", model or files[0].stem)
    folder = "specs/" * (workspace.root / "specs").is_dir()
    path = workspace.root / free_name(workspace, f"{folder}{stem}_study", ".toml")
    models = [paths.relative_name(file, path.parent) for file in files]
    document = Document("")
    for key, value in {"model": model, "models": models, "run": {"steps": 200, "replicates": 5}, **tables}.items():
        document = document.set((key,), value if value or key == "model" else None)
    return SpecFile(path), document.text


def tables_of(run: RunToWatch) -> dict[str, Any]:
    """What makes each run of a study like this one, but for its seed."""
    schema, options = schema_of(run.model), run.options
    values = zip(schema.params, schema.values(run.params), strict=True)
    actions = [{"id": id, "tick": int(tick)} for id, tick in options.get("actions", ())]
    changes = [
        {key: each for key, each in dict(change).items() if each is not None} for change in options.get("changes", ())
    ]
    for tables, key in ((actions, "id"), (changes, "param")):
        for place, table in enumerate(tables):
            if twins := sum(earlier[key] == table[key] for earlier in tables[:place]):
                table.setdefault("name", f"{table[key]}_{twins + 1}")
    last_tick = max([run.last_tick or 0, run.tick, *(table.get("tick", 0) for table in (*actions, *changes))])
    return {
        "set": {param.id: param.typed(value) for param, value in values if value != param.default},
        "run": {"steps": run.last_tick or max(last_tick, 200), "replicates": 5},
        "seeds": {"streams": options["streams"]} if options.get("streams", KEYED) != KEYED else {},
        "action": actions,
        "change": changes,
        "execution": {"device": "gpu"} if options.get("device") == "gpu" and schema.backend != "gpu" else {},
    }
