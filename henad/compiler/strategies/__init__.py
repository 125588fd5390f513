"""Rewrites that make a rule faster. Each is chosen from what the IR shows, and none changes a result."""

from typing import NamedTuple

from henad.errors import Place


class Decision(NamedTuple):
    """Whether a strategy applies to the code at `place`, in words for its author.

    Attributes:
        obstacle: What prevents it, if anything does. `place` is then the obstacle's line, where that is known.
    """

    strategy: str
    place: Place | None
    obstacle: str = ""
