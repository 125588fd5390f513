"""How one tab of a page opens something in another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from henad.model.base import Model


@dataclass(frozen=True)
class RunToWatch:
    """A run, and the tick to show first.

    Attributes:
        files: Those to give `--models`, if the model is a user's.
        params: Values by parameter id, typed or as `--set` takes them.
        options: Other keywords of `Simulation`, such as `seed`, `actions`, `changes` and `device`.
        last_tick: Where playing pauses, for a study's run.
        title: Says where it comes from, as in "run 7 of results/sweep".
        is_reloaded: Whether a saved edit of its files replaces the model.
    """

    model: type[Model]
    files: Sequence[Path] = ()
    params: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    tick: int = 0
    last_tick: int | None = None
    title: str = ""
    is_reloaded: bool = True


class Navigation(Protocol):
    """Each method also brings its tab to the front."""

    def show_run(self, run: RunToWatch) -> None: ...

    def show_spec(self, path: Path) -> None: ...

    def show_new_study(self, run: RunToWatch) -> None:
        """A new spec for this model, with these values fixed."""

    def show_results(self, directory: Path) -> None: ...
