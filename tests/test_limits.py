"""The limits, read from a copy of the files that Linux shows and from Slurm's variables."""

import os
import subprocess
import sys

import pytest

from henad import limits

MIB = 1 << 20
VERSION_2 = "0::/job/step", "30 1 0:26 / {top} rw - cgroup2 cgroup2 rw"
VERSION_1 = (
    "4:memory:/job/step\n1:cpu,cpuacct:/job/step",
    (
        "40 36 0:36 / {top}/memory rw shared:9 - cgroup cgroup rw,memory\n"
        "41 36 0:37 / {top}/cpu rw - cgroup cgroup rw,cpu,cpuacct"
    ),
)
CONTAINER = "0::/docker/abc", "30 1 0:26 /docker/abc {top} rw - cgroup2 cgroup2 rw"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine with 64 CPUs, and no limit yet."""
    monkeypatch.setattr(limits, "_PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize(
    ("layout", "files", "memory", "cpus"),
    [
        (VERSION_2, {"job/step/memory.max": "max", "job/step/cpu.max": "max 100000"}, None, 64),
        (VERSION_2, {"job/memory.max": 300 * MIB, "job/step/memory.max": "max", "job/cpu.max": "250 100"}, 300, 3),
        (VERSION_2, {"job/memory.max": 300 * MIB, "job/step/memory.high": 200 * MIB, "other/cpu.max": "1 1"}, 200, 64),
        (CONTAINER, {"memory.max": 100 * MIB, "cpu.max": "50000 100000"}, 100, 1),
        (VERSION_1, {"memory/job/memory.limit_in_bytes": 2**63 - 4096, "cpu/cpu.cfs_quota_us": -1}, None, 64),
        (VERSION_1, {"memory/job/memory.limit_in_bytes": 400 * MIB}, 400, 64),
        (VERSION_1, {"cpu/job/cpu.cfs_quota_us": 400, "cpu/job/cpu.cfs_period_us": 100}, None, 4),
    ],
)
def test_cgroups(machine, tmp_path, layout, files, memory, cpus):
    top = tmp_path / "cgroups"
    (tmp_path / "cgroup").write_text(layout[0])
    (tmp_path / "mountinfo").write_text(layout[1].format(top=top))
    for name, value in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(f"{value}\n")
    assert (limits.granted_memory(), limits.usable_cpus()) == (memory * MIB if memory else machine, cpus)


@pytest.mark.parametrize(
    ("variables", "memory", "cpus"),
    [
        ({"MEM_PER_NODE": "500", "CPUS_PER_TASK": "4", "CPUS_ON_NODE": "8"}, 500, 4),
        ({"MEM_PER_CPU": "100", "CPUS_ON_NODE": "3"}, 300, 3),
        ({"MEM_PER_NODE": "0", "CPUS_ON_NODE": "128"}, None, 64),
    ],
)
def test_slurm_without_cgroups(machine, monkeypatch, variables, memory, cpus):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert (limits.granted_memory(), limits.usable_cpus()) == (memory * MIB if memory else machine, cpus)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_what_ulimit_leaves_can_be_allocated():
    program = """
import resource
from henad.limits import usable_memory
resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))
usable = usable_memory()
print(usable, len(bytes(usable - (40 << 20))))
"""
    usable, _ = map(int, subprocess.check_output([sys.executable, "-c", program]).split())
    assert 200 * MIB < usable < 300 * MIB
