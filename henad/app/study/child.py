"""A process that plans or runs studies for the app, so that no model's crash or endless loop reaches the app."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import msgspec

from henad.app.study.messages import Order, Report

_LAST_WORDS_BYTES = 2000
_LONGEST_STOP_S = 35


class Child:
    """It stops when its input closes, and so when the app ends in any way.

    Both callbacks come on a thread of its own. `on_exit` is told how the process ended.
    """

    def __init__(self, folder: Path, on_report: Callable[[Report], None], on_exit: Callable[[str], None]) -> None:
        # A pipe would break when the app is killed, and fail the runs that were printing.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "henad.cli.app_child"],  # with -P, nothing is imported from `folder`
            cwd=folder,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            start_new_session=True,
        )
        self.pid = self._process.pid
        self._orders: queue.SimpleQueue[Order | None] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, args=(on_report, on_exit), daemon=True)
        self._reader.start()
        threading.Thread(target=self._write, daemon=True).start()

    def send(self, order: Order) -> None:
        self._orders.put(order)

    def stop(self) -> None:
        """A study writes its finished runs first. A process that does not answer soon is killed."""
        self._orders.put(None)

    def kill(self) -> None:
        self._process.kill()

    def wait(self, seconds: float) -> None:
        self._reader.join(seconds)

    def _write(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError), self._process.stdin as pipe:
            for order in iter(self._orders.get, None):
                pipe.write(msgspec.json.encode(order) + b"\n")
                pipe.flush()
        self.wait(_LONGEST_STOP_S)
        self.kill()

    def _read(self, on_report: Callable[[Report], None], on_exit: Callable[[str], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe, self._errors as errors:
            for line in pipe:
                if line.endswith(b"\n"):  # a kill can cut the last
                    on_report(msgspec.json.decode(line, type=Report))
            status = self._process.wait()
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
            last_words = errors.read().decode(errors="replace").splitlines()[-8:]
        self.stop()
        cause = f"by the signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"with the status {status}"
        on_exit("\n".join([f"the process ended {cause}", *last_words]))
