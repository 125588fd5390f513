"""The studies that the app runs, each in a child process. They outlive any page, and stop with the app."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from henad.app.study.child import Child
from henad.app.study.messages import Advance, Caution, End, Outline, Report, Resume, Start
from henad.app.workspace import Workspace
from henad.errors import HenadError
from henad.store.files import MANIFEST

State = Literal["starting", "running", "pausing", "paused", "aborting", "aborted", "finished", "failed"]
_ACTIVE = ("starting", "running", "pausing", "aborting")
_LONGEST_STOP_S = 40
_MOST_WARNINGS = 5


class Job:
    """A pause ends the process, which frees its cores and memory, and a resume starts another on the directory.

    Attributes:
        message: The counts of a finished study, or the error of one that failed.
    """

    def __init__(self, order: Start | Resume, resumption: Resume, folder: Path) -> None:
        self.directory = Path(order.out)
        self.state: State = "starting"
        self.title = self.message = ""
        self.progress = Advance()
        self.warnings: list[str] = []
        self._order, self._resumption, self._folder = order, resumption, folder
        self._lock = threading.Lock()
        self._has_begun = False
        self._launch(order)

    @property
    def is_active(self) -> bool:
        return self.state in _ACTIVE

    @property
    def has_results(self) -> bool:
        return (self.directory / MANIFEST).exists()

    @property
    def pid(self) -> int:
        return self._child.pid

    def pause(self) -> None:
        with self._lock:
            if self.state in ("starting", "running"):
                self.state = "pausing"
                self._child.stop()

    def resume(self) -> None:
        """With the spec and the model that it began with, whatever has been edited since."""
        with self._lock:
            if self.state in ("paused", "aborted", "failed"):
                self._launch(self._resumption if self._has_begun and self.has_results else self._order)

    def abort(self) -> None:
        """The finished runs stay in the directory."""
        with self._lock:
            if self.is_active:
                self.state = "aborting"
                self._child.stop()
            elif self.state == "paused":
                self.state = "aborted"

    def wait(self, seconds: float) -> None:
        """Until its process has ended."""
        self._child.wait(seconds)

    def _launch(self, order: Start | Resume) -> None:
        self._end: End | None = None
        self._child = Child(self._folder, self._note, self._settle)
        self.state, self.message, self.warnings = "starting", "", []
        self._child.send(order)

    def _note(self, report: Report) -> None:
        with self._lock:
            match report:
                case Outline():
                    self.title, self._has_begun = report.title, True
                    self.state = "running" if self.state == "starting" else self.state
                case Advance():
                    self.progress = report
                case Caution() if report.message not in self.warnings:
                    self.warnings = [*self.warnings, report.message][:_MOST_WARNINGS]
                case End():
                    self._end = report

    def _settle(self, how: str) -> None:
        with self._lock:
            if self._end:
                self.message = self._end.error or self._end.counts
                self.state = "failed" if self._end.error else "finished"
            elif self.state in ("pausing", "aborting"):
                self.state = "paused" if self.state == "pausing" else "aborted"
            else:
                self.message, self.state = how, "failed"


class Jobs:
    """One for each directory, in the order of their starts."""

    def __init__(self, workspace: Workspace, threads: int = 0) -> None:
        self._workspace, self.threads = workspace, threads
        self._jobs: dict[Path, Job] = {}
        self._lock = threading.Lock()

    def all(self) -> list[Job]:
        with self._lock:
            return list(self._jobs.values())

    def of(self, directory: Path) -> Job | None:
        return self._jobs.get((self._workspace.root / directory).resolve())

    def start(self, order: Start, model_files: list[str]) -> Job:
        """The caller has checked the paths in the spec."""
        is_own_copy = not order.resume  # of the model, in the directory
        resumption = Resume(out=order.out, files=model_files, trust_stored_model=is_own_copy, threads=order.threads)
        return self._add(order, resumption)

    def resume(self, directory: Path, *, trust_stored_model: bool, files: Sequence[str] = ()) -> Job:
        """Any unfinished directory, whoever began it. What stands in the way becomes the job's `message`.

        `files` hold its model, if that is a user's.
        """
        out, *models = (str(self._workspace.checked(path)) for path in (str(directory), *files))
        if (job := self.of(Path(out))) and job.state not in ("finished", "failed"):
            job.resume()
            return job
        order = Resume(out=out, files=models, trust_stored_model=trust_stored_model, threads=self.threads)
        return self._add(order, order)

    def dismiss(self, job: Job) -> None:
        with self._lock:
            if not job.is_active and self._jobs.get(job.directory) is job:
                del self._jobs[job.directory]

    def close(self) -> None:
        active = [job for job in self.all() if job.is_active]
        for job in active:
            job.pause()
        for job in active:
            job.wait(_LONGEST_STOP_S)
            if job.state != "finished":
                logging.getLogger("henad").warning(
                    "the study in '%s' stopped with the app. Its finished runs are kept, and Results can resume it",
                    self._workspace.name_of(job.directory),
                )

    def _add(self, order: Start | Resume, resumption: Resume) -> Job:
        directory = self._workspace.checked(order.out)
        order.out = resumption.out = str(directory)
        with self._lock:
            if (earlier := self._jobs.get(directory)) and earlier.is_active:
                raise HenadError(f"a study is running in '{self._workspace.name_of(directory)}'")
            self._jobs.pop(directory, None)
            job = self._jobs[directory] = Job(order, resumption, self._workspace.root)
        return job
