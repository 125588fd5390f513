"""Why a job failed. The job leaves it for its controller, which knows it by the name of its first output."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Literal

import msgspec

_FOLDER = Path(".snakemake", "henad", "failures")


class Failure(msgspec.Struct):
    """A job that is `stopped` got a signal, and one that `crashed` met an exception that henad does not expect."""

    cause: Literal["error", "software_gpu", "stopped", "crashed"]
    message: str = ""

    def write(self, output: str) -> None:
        with contextlib.suppress(OSError):  # the disk may be the cause
            _FOLDER.mkdir(parents=True, exist_ok=True)
            _file(output).write_bytes(msgspec.json.encode(self))

    @staticmethod
    def read(output: str) -> "Failure | None":
        try:
            return msgspec.json.decode(_file(output).read_bytes(), type=Failure)
        except (OSError, msgspec.DecodeError):
            return None

    @staticmethod
    def remove(output: str) -> None:
        with contextlib.suppress(OSError):
            _file(output).unlink()


def _file(output: str) -> Path:
    return _FOLDER / f"{hashlib.sha256(os.fsencode(output)).hexdigest()}.json"
