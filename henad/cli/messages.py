"""The library's log records as lines on stderr."""

import contextlib
import logging
from collections.abc import Iterator

from henad.cli.output import say


class _Messages(logging.Handler):
    """Prints each of the library's warnings and notes on data once, and says once that it is compiling."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "henad.ir":
            say(record.getMessage())
            return
        compiling = record.name == "henad.compile"
        is_note = compiling or record.name == "henad.data"
        text = "compiling, which later runs will not need" if compiling else record.getMessage()
        line = f"{'note' if is_note else 'warning'}: {text}"
        if line not in self._seen and (is_note or record.levelno >= logging.WARNING):
            self._seen.add(line)
            say(line)


def show_ir() -> None:
    """Until `messages_on_stderr` ends."""
    logging.getLogger("henad.ir").setLevel(logging.DEBUG)


@contextlib.contextmanager
def messages_on_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("henad"), _Messages()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logging.getLogger("henad.ir").setLevel(logging.NOTSET)
