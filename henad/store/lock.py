"""One writer to a directory at a time. The lock goes with its process, so a kill leaves nothing to clear."""

import contextlib
import errno
import fcntl
import logging
import os
from collections.abc import Iterator
from pathlib import Path

from henad.errors import HenadError

LOCK = ".lock"
# How Lustre, NFS and Cray DVS say that they have no locks.
_NO_LOCKS = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524}

log = logging.getLogger("henad")


class DirectoryBusy(HenadError):
    def __init__(self, directory: Path) -> None:
        super().__init__(f"another process is writing to '{directory}'")


@contextlib.contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Make the directory if need be, and hold its lock."""
    import filelock

    directory.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(directory / LOCK, timeout=0, fallback_to_soft=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise DirectoryBusy(directory) from None
    except (OSError, NotImplementedError) as error:
        if getattr(error, "errno", errno.ENOSYS) not in _NO_LOCKS:
            raise
        log.warning("the filesystem of '%s' has no file locks, so nothing keeps a second writer out", directory)
    try:
        yield
    finally:
        lock.release()


def require_idle(directory: Path) -> None:
    """Raise if the directory is being written. Unlike filelock, this writes nothing, so it suits read-only inputs."""
    with contextlib.suppress(OSError):
        descriptor = os.open(directory / LOCK, os.O_RDONLY | os.O_NOFOLLOW)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DirectoryBusy(directory) from None
        finally:
            os.close(descriptor)
