"""Which model a directory's runs may be computed with. Its own copy runs only once the user has agreed."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path

import panel as pn

from henad.app import style
from henad.app.results.directory import checked_stamps
from henad.app.workspace import Workspace
from henad.errors import HenadError
from henad.store.inputs import inside, model_folder, stored_model_files
from henad.store.manifest import read_manifest
from henad.study.stored_model import ModelChoice, model_of
from henad.text import counted, printable

Use = Callable[[Path, ModelChoice], Awaitable[None]]


class NeedsTrust(HenadError):
    """Only the directory's own copy of the model will do. The message says what would run."""


def allowed_model(directory: Path, workspace: Workspace, trusted: Collection[Path]) -> ModelChoice:
    """Where its model may come from. `trusted` has the model files that the user opened, and agreed directories.

    Raises:
        NeedsTrust: Before any of the directory's code has run.
    """
    checked_stamps(directory, workspace)
    manifest = read_manifest(directory)
    stored = manifest.extensions.model_file if manifest.extensions else None
    opened = [path for path in list(trusted) if path.is_file() and workspace.holds(path)] if manifest.digest else []
    opened.sort(key=lambda path: path.name != Path(stored or "").name)
    for choice in (ModelChoice(), *(ModelChoice([path]) for path in opened)):
        with contextlib.suppress(HenadError):
            model_of(directory, manifest, choice)
            return choice
    if not stored:
        return ModelChoice()  # whose error says what is missing
    entry, kept = inside(model_folder(directory, manifest), stored), stored_model_files(directory, manifest)
    if stored not in kept:
        raise HenadError(f"'{entry}' is missing. Open the model's own file in the Watch tab, and try again")
    if directory not in trusted:
        others = sum(name.endswith(".py") and name != stored for name in kept)
        beside = f", which can import the {counted(others, 'other Python file')} beside it" if others else ""
        raise NeedsTrust(
            f"This would run {printable(workspace.name_of(entry))}{beside}. That is the directory's own copy of its "
            "model, and it can do whatever you can. Run it only if you trust where the directory came from."
        )
    return ModelChoice(trust_stored=True)


class Gate:
    """Stands before a use of a directory's model: asks where that is needed, and shows what goes wrong."""

    def __init__(self, workspace: Workspace, trusted: set[Path]) -> None:
        self._workspace, self._trusted = workspace, trusted
        self._waiting: tuple[Path, Use] | None = None
        self._is_busy = False
        self._question, self._error, self._busy = (style.text("", kind) for kind in ("warning", "error", "muted"))
        agree = pn.widgets.Button(label="Trust and run it", color="primary", on_click=self._agree)
        cancel = pn.widgets.Button(label="Cancel", on_click=lambda event: self.clear())
        self._answers = pn.Row(agree, cancel, visible=False)
        self.layout = pn.Column(self._busy, self._question, self._answers, self._error, sizing_mode="stretch_width")

    def clear(self) -> None:
        self._waiting, self._answers.visible, self._question.object, self._error.object = None, False, "", ""

    async def attempt(self, directory: Path, use: Use) -> None:
        if self._is_busy:
            return
        self.clear()
        self._is_busy, self._busy.object = True, "Loading the model…"
        try:
            await use(directory, await asyncio.to_thread(allowed_model, directory, self._workspace, self._trusted))
        except NeedsTrust as question:
            self._waiting, self._question.object, self._answers.visible = (directory, use), str(question), True
        except (HenadError, OSError) as error:
            self._error.object = printable(error)
        finally:
            self._is_busy, self._busy.object = False, ""

    async def _agree(self, event: object) -> None:
        if self._waiting:
            directory, use = self._waiting
            self._trusted.add(directory)
            await self.attempt(directory, use)
