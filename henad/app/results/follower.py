"""Keeps a directory's report up to date, at a pace that leaves the machine to the study."""

import time
from collections.abc import Callable
from pathlib import Path

from henad.app.results.directory import Condition, Stamps, checked_stamps, is_written
from henad.app.results.page_maker import PageMaker
from henad.app.workspace import Workspace
from henad.errors import HenadError
from henad.store.files import MANIFEST
from henad.text import printable

_LEAST_REST_S = 2
_REST_PER_WORK = 9  # so that refreshing takes a tenth of one core


class Follower:
    """Of one directory.

    Attributes:
        condition: None while it has no manifest that can be read.
        error: Why the page is missing or out of date.
        drawing_s: How long the browser took over the last page. The caller sets it, and the reader's `configs`.
    """

    def __init__(
        self, directory: Path, workspace: Workspace, maker: PageMaker, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.directory, self._workspace, self._maker, self._clock = directory, workspace, maker, clock
        self.condition: Condition | None = None
        self.html, self.error, self.drawing_s, self.configs = "", "", 0.0, list[int]()
        self._stamps: Stamps = {}
        self._drawn: tuple[Stamps, Condition] | None = None
        self._made_at = self._making_s = 0.0
        self._lacks_rows = False

    def look(self) -> None:
        """Bring `condition` up to date. It costs little."""
        try:
            stamps = checked_stamps(self.directory, self._workspace)
            is_stale = self.condition is None or stamps.get(MANIFEST) != self._stamps.get(MANIFEST)
            if is_stale or (self.condition and self.condition.is_written and not is_written(self.directory)):
                self.condition = Condition.of(self.directory)
            self._stamps = stamps
        except (HenadError, OSError) as error:
            self.condition, self._drawn, self.html, self.error = None, None, "", printable(error)

    def refresh(self) -> None:
        """Make `html` anew, if it is out of date and has had its rest. A study's start or end cuts that short."""
        if self.condition is None or self._drawn == (self._stamps, self.condition):
            return
        rest_s = max(_LEAST_REST_S, _REST_PER_WORK * (self._making_s + self.drawing_s))
        if self._drawn and self._drawn[1] == self.condition and self._clock() < self._made_at + rest_s:
            return
        made = self._maker.make(self.directory, printable(self._workspace.name_of(self.directory)), self.configs)
        self._drawn, self._made_at, self._making_s = (self._stamps, self.condition), self._clock(), made.seconds
        self.html, self.error, self._lacks_rows = made.html or self.html, made.error, made.lacks_rows

    @property
    def is_unfinished(self) -> bool:
        return self.condition is not None and (self._lacks_rows or not self.condition.is_complete)
