"""Makes reports in a child process, where pandas holds no lock that the live view needs."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

import msgspec

from henad.errors import HenadError
from henad.text import printable


class _Request(msgspec.Struct):
    directory: bytes
    shown_as: str
    configs: list[int]


class Made(msgspec.Struct):
    """`seconds` is the CPU time that it took. It `lacks_rows` if `runs.csv` has fewer than the manifest counts."""

    html: str = ""
    lacks_rows: bool = False
    seconds: float = 0
    error: str = ""


class PageMaker:
    """For one thread, though any may `stop` it."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    def make(self, directory: Path, shown_as: str, configs: list[int]) -> Made:
        """`configs` are those that the reader has chosen, which a large study's page might otherwise leave out."""
        if self._child is None or self._child.poll() is not None:
            self.close()
            command = [sys.executable, "-P", "-m", __name__]  # -P: nothing is imported from the user's folder
            self._child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1 << 16, start_new_session=True
            )
        assert self._child.stdin and self._child.stdout
        try:
            self._child.stdin.write(msgspec.json.encode(_Request(bytes(directory), shown_as, configs)) + b"\n")
            self._child.stdin.flush()
            return msgspec.json.decode(self._child.stdout.readline(), type=Made)
        except (BrokenPipeError, msgspec.DecodeError):
            self.close()
            return Made(error="the report could not be made. The terminal of henad app may say why")

    def stop(self) -> None:
        """Give up the page in hand."""
        if child := self._child:
            child.kill()

    def close(self) -> None:
        if child := self._child:
            self._child = None
            with contextlib.suppress(BrokenPipeError), child:
                child.kill()


def _serve() -> None:
    import os

    import pyarrow

    from henad.analysis.results import Results
    from henad.plan.report_table import Choices
    from henad.report.page import for_frame, made_page

    pyarrow.set_cpu_count(1)  # the other cores are the study's

    def page_of(request: _Request, configs: list[int]) -> Made:
        results = Results([os.fsdecode(request.directory)])
        try:
            page, contents, _ = made_page(results, Choices(configs=configs), Path(request.shown_as), for_app=True)
        except HenadError:
            if not configs:
                raise
            return page_of(request, [])  # the directory may hold another study by now
        counts = results.manifest.results
        return Made(for_frame(page.decode()), counts is not None and contents.survey.runs < counts.rows)

    for line in sys.stdin.buffer:
        request, started = msgspec.json.decode(line, type=_Request), time.process_time()
        try:
            made = page_of(request, request.configs)
        except (HenadError, OSError) as error:
            made = Made(error=printable(error))
        made.seconds = time.process_time() - started
        sys.stdout.buffer.write(msgspec.json.encode(made) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError):  # the app is gone
        _serve()
