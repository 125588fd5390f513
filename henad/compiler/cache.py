"""Compiled code on disk, one file for each hash of all that the code depends on.

A damaged file is compiled again, and a folder that cannot be written costs only time. What is read will be run, so
whatever another user could have written counts as missing.
"""

import contextlib
import functools
import hashlib
import itertools
import logging
import os
import secrets
import stat
import tempfile
import threading
from pathlib import Path

import platformdirs

from henad.durable import sync
from henad.version import IMPORTED_AT

_CHECKSUM_BYTES = _KEY_BYTES = 32

# One lock for both, since compiling a rule can call an export, and loading an export can compile.
compiling_or_loading = threading.RLock()
log = logging.getLogger("henad.compile")
_levels = itertools.chain([logging.WARNING], itertools.repeat(logging.INFO))


def announce() -> None:
    """The first is a warning, so that a program or a notebook that has not set up logging shows it too."""
    log.log(next(_levels), "henad is compiling, which later runs will not need")


def cache_directory() -> Path:
    return _own(Path(os.environ.get("HENAD_CACHE_DIR") or platformdirs.user_cache_dir("henad")) / "compiled")


def _is_trusted(status: os.stat_result) -> bool:
    return status.st_uid in (os.geteuid(), 0) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _own(path: Path) -> Path:
    """Where several users have one cache, all but the first get a name with their number."""
    with contextlib.suppress(OSError):
        if not (_is_trusted(path.stat()) and os.access(path, os.R_OK)):
            return path.with_name(f"{path.name}-{os.geteuid()}")
    return path


def _trusted_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read() if _is_trusted(os.fstat(file.fileno())) else b""


def is_folder_trusted() -> bool:
    """With all that is in it, for a library that keeps its own files there and checks none."""
    with contextlib.suppress(OSError):
        status = (folder := cache_directory()).stat()
        inside = folder.rglob("*") if status.st_mode & (stat.S_IXGRP | stat.S_IXOTH) else ()
        return _is_trusted(status) and all(_is_trusted(each.stat()) for each in inside)
    return False


def writable() -> bool:
    with contextlib.suppress(OSError):
        (folder := cache_directory()).mkdir(parents=True, exist_ok=True, mode=0o700)
        return _is_trusted(folder.stat()) and os.access(folder, os.W_OK)
    return False


@functools.cache
def source_digest(folder: str) -> str:
    """Of the source files in and under a folder. Every start waits for it, and `pathlib` takes three times as long."""
    digest = hashlib.sha256()
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".wgsl")) and not entry.name.startswith(".") and entry.is_file():
            with open(entry.path, "rb", buffering=0) as file:  # noqa: PTH123
                digest.update(file.read() + b"\0")
        elif entry.is_dir() and entry.name != "__pycache__":
            digest.update(source_digest(entry.path).encode())
    return digest.hexdigest()


def package_digest() -> str:
    return source_digest(str(Path(__file__).parents[1]))


def is_package_as_imported() -> bool:
    """After an upgrade, a process that goes on would store the old code's work under the new one's digest."""
    with contextlib.suppress(OSError):
        return all(path.stat().st_ctime < IMPORTED_AT for path in Path(__file__).parents[1].rglob("*.py"))
    return False


def path_for(key: str) -> Path:
    return cache_directory() / hashlib.sha256(key.encode()).hexdigest()[:40]


def read(path: Path) -> bytes | None:
    with contextlib.suppress(OSError):
        stored = _trusted_bytes(path) if _is_trusted(path.parent.stat()) else b""
        if hashlib.sha256(stored[_CHECKSUM_BYTES:]).digest() == stored[:_CHECKSUM_BYTES]:
            return stored[_CHECKSUM_BYTES:]
    return None


def write(path: Path, content: bytes) -> None:
    with contextlib.suppress(OSError), contextlib.ExitStack() as at_the_end:
        if writable():
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                at_the_end.callback(Path(file.name).unlink, missing_ok=True)  # a full disk leaves no part behind
                file.write(hashlib.sha256(content).digest() + content)
            Path(file.name).replace(path)


def users_key() -> bytes:
    """A secret that only this user can read."""
    return _key(cache_directory())


@functools.cache
def _key(folder: Path) -> bytes:
    """It lies with the machine code, which is trusted as much. If it cannot, it lasts for this process."""
    key, path = secrets.token_bytes(_KEY_BYTES), _own(folder.with_name("snapshot-key"))
    with contextlib.suppress(OSError):
        if not path.exists() and writable():
            with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as file, contextlib.suppress(FileExistsError):
                file.write(key)
                sync(file)
                os.link(file.name, path)  # of several jobs that start together, the first wins
        if len(stored := _trusted_bytes(path)) == _KEY_BYTES:
            return stored
    return key
