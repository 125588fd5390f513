"""Why a job failed. The job leaves it in a file beside its log, for the controller's last message."""

import contextlib
from pathlib import Path
from typing import Literal

import msgspec


class Failure(msgspec.Struct):
    """A job that is `stopped` got a signal, and one that `crashed` met an exception that henad does not expect."""

    cause: Literal["error", "software_gpu", "stopped", "crashed"]
    message: str = ""

    def write_beside(self, log: Path) -> None:
        with contextlib.suppress(OSError):  # the disk may be the cause
            _file_beside(log).write_bytes(msgspec.json.encode(self))

    @staticmethod
    def read_beside(log: Path) -> "Failure | None":
        try:
            return msgspec.json.decode(_file_beside(log).read_bytes(), type=Failure)
        except (OSError, msgspec.DecodeError):
            return None

    @staticmethod
    def remove_beside(log: Path) -> None:
        with contextlib.suppress(OSError):
            _file_beside(log).unlink()


def _file_beside(log: Path) -> Path:
    return log.with_suffix(".failure.json")
