"""Compiled code on disk, one file for each hash of all that the code depends on.

A damaged file is compiled again, and a folder that cannot be written costs only time.
"""

import contextlib
import functools
import hashlib
import itertools
import logging
import os
import secrets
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
    return Path(os.environ.get("HENAD_CACHE_DIR") or platformdirs.user_cache_dir("henad")) / "compiled"


def writable() -> bool:
    with contextlib.suppress(OSError):
        cache_directory().mkdir(parents=True, exist_ok=True, mode=0o700)
    return os.access(cache_directory(), os.W_OK)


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
    """What is read will be run, so another user's file counts as missing."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        stored = file.read() if os.fstat(file.fileno()).st_uid in (os.geteuid(), 0) else b""
        if hashlib.sha256(stored[_CHECKSUM_BYTES:]).digest() == stored[:_CHECKSUM_BYTES]:
            return stored[_CHECKSUM_BYTES:]
    return None


def write(path: Path, content: bytes) -> None:
    with contextlib.suppress(OSError):
        if writable():
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(hashlib.sha256(content).digest() + content)
            Path(file.name).replace(path)


def users_key() -> bytes:
    """A secret that only this user can read."""
    return _key(cache_directory())


@functools.cache
def _key(folder: Path) -> bytes:
    """It lies with the machine code, which is trusted as much. If it cannot, it lasts for this process."""
    key, path = secrets.token_bytes(_KEY_BYTES), folder.with_name("snapshot-key")
    with contextlib.suppress(OSError):
        if not path.exists() and writable():
            with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as file, contextlib.suppress(FileExistsError):
                file.write(key)
                sync(file)
                os.link(file.name, path)  # of several jobs that start together, the first wins
        if len(stored := path.read_bytes()) == _KEY_BYTES:
            return stored
    return key
