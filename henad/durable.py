"""Writes that never leave half a file or follow a link."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO

_PARTIAL = ".henad-partial"


def partial_path(path: Path) -> Path:
    """Where `path` is written until it is whole. No user's file has such a name, so what a kill left can be removed."""
    return path.with_name(f".{path.name}{_PARTIAL}")


def create(path: Path) -> BinaryIO:
    """A new, empty file in place of whatever had the name."""
    path.unlink(missing_ok=True)
    return path.open("xb")


def sync(file: IO[bytes]) -> None:
    file.flush()
    _fsync(file.fileno())


def sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        _fsync(descriptor)
    finally:
        os.close(descriptor)


def _fsync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # the filesystem has nothing to sync
            raise


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """An error from a write does not say which file it was."""
    try:
        yield
    except OSError as error:
        named = Path(os.fsdecode(error.filename or path))
        if named.name.endswith(_PARTIAL):
            named = named.with_name(named.name.removesuffix(_PARTIAL).removeprefix("."))
        error.filename = os.fspath(named)
        raise


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` once it is whole. After an error, `path` is as it was."""
    partial = partial_path(path)
    try:
        with naming(path), create(partial) as file:
            yield file
            sync(file)
        partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink(missing_ok=True)
