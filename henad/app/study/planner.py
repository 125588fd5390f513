"""The plan of the spec in the form, from dry runs in a child process."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from henad.app.study.child import Child
from henad.app.study.messages import Caution, Described, DryRun, End, Outline, Report

_TYPING_PAUSE_S = 0.25
_OUTDATED_AFTER_S = 4.0  # a new process has to load and compile again, so the old one gets this long to finish
_IDLE_S = 300.0


@dataclass
class Verdict:
    outline: Outline | None = None
    warnings: list[str] = field(default_factory=list)
    problem: str = ""


class Planner:
    """For one thread, on which `post` has a function called.

    Attributes:
        verdict: On the latest order, or None while that is being checked.
        described: The latest description of a model.
    """

    def __init__(self, folder: Path, post: Callable[[Callable[[], None]], None]) -> None:
        self.verdict: Verdict | None = None
        self.described = Described()
        self._folder, self._post = folder, post
        self._child: Child | None = None
        self._wanted: DryRun | None = None
        self._in_hand: DryRun | None = None
        self._draft = Verdict()
        self._asked_at = self._outdated_at = 0.0

    def ask(self, order: DryRun) -> None:
        self._replace(order, None)

    def refuse(self, problem: str) -> None:
        """For a spec that no dry run may be tried on."""
        self._replace(None, Verdict(problem=problem))

    def _replace(self, order: DryRun | None, verdict: Verdict | None) -> None:
        self._asked_at = time.monotonic()
        if self._in_hand is self._wanted:
            self._outdated_at = self._asked_at
        self._wanted, self.verdict = order, verdict

    def tend(self) -> None:
        """To be called a few times a second."""
        now = time.monotonic()
        is_outdated = self._in_hand is not None and self._in_hand is not self._wanted
        if is_outdated and now - self._outdated_at > _OUTDATED_AFTER_S:
            self.close()
        if self._in_hand is not None:
            return
        if self._wanted is not None and self.verdict is None:
            if now - self._asked_at >= _TYPING_PAUSE_S:
                self._in_hand, self._draft = self._wanted, Verdict()
                self._child = self._child or self._new_child()
                self._child.send(self._wanted)
        elif now - self._asked_at > _IDLE_S:
            self.close()

    def close(self) -> None:
        if self._child:
            self._child.kill()  # it writes nothing
        self._child = self._in_hand = None

    def _new_child(self) -> Child:
        def on_report(report: Report) -> None:
            self._post(lambda: self._note(report) if child is self._child else None)

        def on_exit(how: str) -> None:
            self._post(lambda: self._lose(how) if child is self._child else None)

        child = Child(self._folder, on_report, on_exit)
        return child

    def _note(self, report: Report) -> None:
        is_current = self._in_hand is self._wanted
        match report:
            case Described() if is_current:
                self.described = report
            case Outline():
                self._draft.outline = report
            case Caution() if report.message not in self._draft.warnings:
                self._draft.warnings.append(report.message)
            case End():
                self._draft.problem, self._in_hand = report.error, None
                self.verdict = self._draft if is_current else self.verdict

    def _lose(self, how: str) -> None:
        self._child = None
        if self._in_hand is not None:
            self._note(End(error=how))
