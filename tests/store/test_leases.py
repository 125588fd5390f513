"""One writer at a time where a filesystem's locks hold only on one machine."""

import os
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from henad.store import lock
from henad.store.lock import LEASE, DirectoryBusy, locked, require_idle

WRITER = """
import errno, fcntl, pathlib, socket, sys
from henad.store import lock
def no_locks(*_): raise OSError(errno.ENOSYS, "no locks")
fcntl.flock, socket.gethostname, lock._LEASE_S = no_locks, lambda: sys.argv[2], float(sys.argv[3])
with lock.locked(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def writer(tmp_path):
    started = []

    def start(host, lease_s=lock._LEASE_S):
        command = [sys.executable, "-c", WRITER, tmp_path, host, str(lease_s)]
        started.append(process := subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert process.stdout.readline()
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("host", [socket.gethostname(), "another-node"], ids=["here", "elsewhere"])
def test_a_live_writer_keeps_others_out(writer, tmp_path, host):
    writer(host)
    with pytest.raises(DirectoryBusy):
        require_idle(tmp_path)
    with pytest.raises(DirectoryBusy), locked(tmp_path):
        pass


@pytest.mark.parametrize("host", [socket.gethostname(), "another-node"], ids=["here", "elsewhere"])
def test_a_killed_writers_lease_is_taken_over(writer, tmp_path, monkeypatch, host):
    process = writer(host, 600)
    process.kill()
    process.wait()
    if host != socket.gethostname():
        (tmp_path / LEASE).write_text((tmp_path / LEASE).read_text().replace("600.0", "0.5"))
        monkeypatch.setattr(lock, "_LEASE_S", 0.5)
        os.utime(tmp_path / LEASE, (0, 0))
    require_idle(tmp_path)
    with locked(tmp_path), pytest.raises(DirectoryBusy, match=f"process {os.getpid()}"):
        require_idle(tmp_path)
    assert not (tmp_path / LEASE).exists()


def test_a_process_that_only_has_a_killed_writers_id_locks_nobody_out(writer, tmp_path):
    process = writer(socket.gethostname())
    process.kill()
    process.wait()
    record = (tmp_path / LEASE).read_text()
    (tmp_path / LEASE).write_text(reused := record.replace(f"pid={process.pid}\n", f"pid={os.getpid()}\n"))
    assert reused != record
    require_idle(tmp_path)
    with locked(tmp_path):
        assert (tmp_path / LEASE).read_text() != reused


def test_a_suspended_writer_keeps_its_lease(writer, tmp_path):
    process = writer(socket.gethostname())
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    os.utime(tmp_path / LEASE, (0, 0))
    with pytest.raises(DirectoryBusy, match=f"process {process.pid}"):
        require_idle(tmp_path)


@pytest.mark.parametrize(("options", "is_leased"), [("rw,localflock", True), ("rw,flock", False)])
def test_the_nearest_mount_decides(tmp_path, monkeypatch, options, is_leased):
    mounts = [
        SimpleNamespace(mountpoint=str(tmp_path.resolve()), opts=options),
        SimpleNamespace(mountpoint="/", opts="nolock"),
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    with locked(tmp_path / "out"):
        assert (tmp_path / "out" / LEASE).exists() == is_leased


def test_a_lease_from_a_clock_that_was_far_ahead_does_not_block(writer, tmp_path):
    process = writer("another-node")
    process.kill()
    process.wait()
    os.utime(tmp_path / LEASE, (2**33, 2**33))
    require_idle(tmp_path)


def test_a_lock_is_enough_where_the_mounts_cannot_be_read(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: (tmp_path / "no mounts").read_text())
    with locked(tmp_path):
        assert not (tmp_path / LEASE).exists()
