"""A report in a sandboxed frame, where it can reach nothing of the app."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import param
from panel.custom import JSComponent


class ReportFrame(JSComponent):
    """A new `page` with the same `directory` keeps the reader's place and choices.

    Args:
        on_message: Is given each message of frame.js.
    """

    page = param.Dict(default={"directory": "", "html": ""})
    is_seen = param.Boolean(default=False)

    _esm = Path(__file__).with_name("frame.js").read_text(encoding="utf-8")

    def __init__(self, on_message: Callable[[dict[str, Any]], None]) -> None:
        super().__init__(sizing_mode="stretch_both", margin=0, styles={"min-height": "0"})
        self._on_message = on_message

    def _handle_msg(self, data: dict[str, Any]) -> None:
        self._on_message(data)
