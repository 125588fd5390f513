"""The engine's end of the driver process (`henad.engine.gpu.server`)."""

import multiprocessing
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

from henad.engine.gpu.messages import GpuError
from henad.errors import DeviceLost

_START = "import sys; sys.path[:] = sys.argv[2:]; from henad.engine.gpu.server import serve; serve(int(sys.argv[1]))"
_POLL_S = 0.1
# After a cancel, a shader that never ends is given this long.
_GRACE_S = 1.0


class Abandoned(Exception):
    """The driver process was ended, because it did not answer after a cancel."""


class Driver:
    """One driver process. It may be used from several threads, and it ends when this process does."""

    def __init__(self) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        # Its own session keeps a terminal's Ctrl-C from it.
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, str(theirs.fileno()), *map(str, sys.path)],
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
        theirs.close()
        self._lock = threading.Lock()
        self._unanswered = 0
        self.end = weakref.finalize(self, _end, self.process, self._connection, self._log)

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def ask(self, request: str, *arguments: Any, cancelled: Callable[[], bool] = bool) -> Any:
        """Call a method of `Server`. Raises `GpuError`, `DeviceLost` or `Abandoned`."""
        with self._lock:
            try:
                self._transfer(self._connection.send, (request, arguments))
                self._unanswered += 1
                while self._unanswered:  # more than one, if Ctrl-C broke off an earlier wait
                    self._wait(cancelled)
                    reply = self._transfer(self._connection.recv)
                    self._unanswered -= 1
            except (EOFError, OSError):
                raise DeviceLost(f"the GPU device was lost: {self._last_words()}") from None
        if isinstance(reply, GpuError):
            raise reply
        return reply

    def _transfer(self, operation: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return operation(*arguments)
        except KeyboardInterrupt:
            self.end()  # half a message cannot be taken back
            raise

    def _wait(self, cancelled: Callable[[], bool]) -> None:
        deadline = float("inf")
        while not self._connection.poll(_POLL_S):
            if cancelled():
                deadline = min(deadline, time.monotonic() + _GRACE_S)
            if time.monotonic() > deadline:
                self.end()
                raise Abandoned

    def _last_words(self) -> str:
        if self._log.closed:
            return "its driver process has ended"
        try:
            status = self.process.wait(2)
        except subprocess.TimeoutExpired:
            status = 0
        self._log.seek(0)
        log = self._log.read().decode(errors="replace")
        self.end()
        if panic := re.search(r"panicked at .*\n((?s:.*?))(?:note: |stack backtrace|$)", log):
            return " ".join(panic[1].split())
        if status < 0:
            return f"its driver process was ended by {signal.Signals(-status).name}"
        return log.strip().rpartition("\n")[2].strip()


def _end(process: subprocess.Popen, *files: Any) -> None:
    for file in files:
        file.close()
    process.kill()
    process.wait()
