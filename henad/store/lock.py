"""One writer to a directory at a time. A kill leaves nothing to clear.

The lock goes with its process. Where a filesystem has no locks between machines, the writer holds a lease instead: a
file that it keeps touching.
"""

import contextlib
import errno
import fcntl
import logging
import os
import signal
import socket
import time
from collections.abc import Iterator
from pathlib import Path

from henad.errors import HenadError

LOCK, LEASE = ".lock", ".lease"
# How Lustre, NFS and Cray DVS say that they have no locks.
_NO_LOCKS = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524}
# The mount options of Lustre and NFS under which a lock holds only on its own machine.
_LOCAL_LOCKS = {"localflock", "nolock", "nolocks", "locallocks", "local_lock=all", "local_lock=flock"}
_LEASE_S = 120.0

log = logging.getLogger("henad")


class DirectoryBusy(HenadError):
    def __init__(self, directory: Path, detail: str = "") -> None:
        super().__init__(f"another process is writing to '{directory}'{detail}")


@contextlib.contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Make the directory if need be, and hold its lock."""
    import filelock

    directory.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(filelock.FileLock(directory / LOCK, timeout=0, fallback_to_soft=False))
            needs_lease = (directory / LEASE).exists() or _locks_are_local(directory)
        except filelock.Timeout:
            raise DirectoryBusy(directory) from None
        except (OSError, NotImplementedError) as error:
            if getattr(error, "errno", errno.ENOSYS) not in _NO_LOCKS:
                raise
            needs_lease = True
        if needs_lease:
            held.enter_context(_leased(directory))
        yield


def _locks_are_local(directory: Path) -> bool:
    import psutil

    try:
        path, mounts = directory.resolve(), psutil.disk_partitions(all=True)
    except OSError:  # as in a chroot without /proc
        return False
    options = {mount.mountpoint: mount.opts for mount in mounts if path.is_relative_to(mount.mountpoint)}
    return bool(options) and not _LOCAL_LOCKS.isdisjoint(options[max(options, key=len)].split(","))


@contextlib.contextmanager
def _leased(directory: Path) -> Iterator[None]:
    import filelock

    def end_process(_: object) -> None:
        # Any orderly end would write the manifest over that of the new holder.
        log.error("this process has lost its hold on '%s', so it stops. Resume the study", directory)
        os.kill(os.getpid(), signal.SIGKILL)

    _require_no_lease(directory)
    lease = filelock.SoftFileLease(
        directory / LEASE, lease_duration=_LEASE_S, heartbeat_interval=_LEASE_S / 12, on_compromise=end_process
    )
    # Clocks differ between machines, so a lease is taken only once it has been seen to lapse.
    is_left_over = (directory / LEASE).exists()
    if is_left_over:
        log.warning("making sure that the last writer to '%s' has ended, for up to %d s", directory, _LEASE_S)
    try:
        lease.acquire(timeout=1.25 * _LEASE_S + 1 if is_left_over else 0)
    except filelock.Timeout:
        raise DirectoryBusy(directory) from None
    try:
        yield
    finally:
        lease.release()


def require_idle(directory: Path) -> None:
    """Raise if the directory is being written. Unlike filelock, this writes nothing, so it suits read-only inputs."""
    _require_no_lease(directory)
    with contextlib.suppress(OSError):
        descriptor = os.open(directory / LOCK, os.O_RDONLY | os.O_NOFOLLOW)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DirectoryBusy(directory) from None
        finally:
            os.close(descriptor)


def _require_no_lease(directory: Path) -> None:
    try:
        # NFS refreshes what it knows of a file when that is opened.
        descriptor = os.open(directory / LEASE, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return
    import filelock
    import psutil

    lease = os.fstat(descriptor)
    os.close(descriptor)
    owner = filelock.SoftFileLease(directory / LEASE).owner
    if owner and owner.hostname == socket.gethostname():
        with contextlib.suppress(psutil.AccessDenied):  # another user's is judged as one on another machine
            if _holds(owner.pid, lease):
                raise DirectoryBusy(directory, f" (process {owner.pid})")
            return
    if abs(time.time() - lease.st_mtime) < _LEASE_S:
        raise DirectoryBusy(directory, f", or was within the last {_LEASE_S:.0f} s")


def _holds(pid: int, lease: os.stat_result) -> bool:
    """The writer has the file open, also while it is suspended. A later process with the same id has not."""
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess, FileNotFoundError):
        paths = (Path(file.path) for file in psutil.Process(pid).open_files())
        return any(path.name == LEASE and os.path.samestat(path.stat(), lease) for path in paths)
    return False
