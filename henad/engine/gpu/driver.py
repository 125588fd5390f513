"""The engine's end of the driver process (`henad.engine.gpu.server`)."""

import multiprocessing
import os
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

import numpy as np

from henad.engine.gpu.messages import GpuError, Piece
from henad.errors import DeviceLost, HenadError

_START = "import sys; sys.path[:] = sys.argv[3:]; from henad.engine.gpu.server import serve; serve(*sys.argv[1:3])"
_POLL_S = 0.1
# After a cancel or Ctrl-C, a shader that never ends is given this long.
_GRACE_S = 1.0


class Abandoned(Exception):
    """The driver process was ended, because it did not answer after a cancel."""


class Driver:
    """One driver process. It may be used from several threads, and it ends when this process does."""

    def __init__(self) -> None:
        self._owner = os.getpid()
        self._connection, theirs = multiprocessing.Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        # Its own session keeps a terminal's Ctrl-C from it.
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, str(theirs.fileno()), str(self._owner), *map(str, sys.path)],
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
        theirs.close()
        self._lock = threading.Lock()
        self.end = weakref.finalize(self, _end, self.process, self._connection, self._log)

    @property
    def alive(self) -> bool:
        return os.getpid() == self._owner and self.process.poll() is None

    def ask(
        self, request: str, *arguments: Any, raw: memoryview | None = None, cancelled: Callable[[], bool] = bool
    ) -> Any:
        """Call a method of `Server`. Raises `GpuError`, `DeviceLost` or `Abandoned`.

        `raw` is a last argument that is too large to pickle quickly.
        """
        if os.getpid() != self._owner:
            raise HenadError("a GPU simulation cannot be used after a fork; make it in the process that steps it")
        with self._lock:
            try:
                self._send(request, arguments, raw)
                interrupt = self._wait(cancelled)
                reply = self._reply()
            except (EOFError, OSError):
                raise DeviceLost(f"the GPU device was lost: {self._last_words()}") from None
            except BaseException:
                self.end()  # it is stuck, or has half a message
                raise
        if interrupt:
            raise interrupt
        if isinstance(reply, GpuError):
            raise reply
        return reply

    def _send(self, request: str, arguments: tuple[Any, ...], raw: memoryview | None) -> None:
        left = memoryview(b"") if raw is None else raw.cast("B")
        self._connection.send((request, arguments, len(left)))
        while left:
            left = left[os.write(self._connection.fileno(), left) :]

    def _reply(self) -> Any:
        data, filled = None, 0
        while type(reply := self._connection.recv()) is Piece:
            data, end = data or memoryview(np.empty(reply.total, np.uint8)), filled + reply.length  # type: ignore[arg-type]
            while filled < end:
                if not (count := os.readv(self._connection.fileno(), [data[filled:end]])):
                    raise EOFError
                filled += count
        return data if reply is None else reply

    def _wait(self, cancelled: Callable[[], bool]) -> KeyboardInterrupt | None:
        """Ctrl-C is held back until the reply has come, so that the driver stays usable."""
        deadline, interrupt = float("inf"), None
        while time.monotonic() < deadline:
            try:
                if self._connection.poll(_POLL_S):
                    return interrupt
            except KeyboardInterrupt as pressed:
                interrupt = pressed
            if interrupt or cancelled():
                deadline = min(deadline, time.monotonic() + _GRACE_S)
        raise interrupt or Abandoned

    def _last_words(self) -> str:
        if self._log.closed:
            return "its driver process was ended earlier, by an interrupt or a failure"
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
