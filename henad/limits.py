"""The memory and the CPUs that this process really has: under a scheduler or in a container, less than the machine."""

import math
import os
import resource
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
_PAGE = os.sysconf("SC_PAGE_SIZE")


def usable_memory() -> int:
    """The bytes that this process may hold, with those that it holds already."""
    return min([granted_memory(), *_address_space()])


def granted_memory() -> int:
    """The bytes that this process shares with its children. `ulimit -v` is left out, since each has its own."""
    return min([os.sysconf("SC_PHYS_PAGES") * _PAGE, *_cgroup_memory(), *_slurm_memory()])


def resident_memory() -> int:
    """The bytes that this process holds now, or 0 where the system does not tell."""
    return _mapped_and_resident()[1]


def address_space_limit() -> int | None:
    """The bytes that `ulimit -v` allows, if it is set."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def usable_cpus() -> int:
    present = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    granted = _positive(os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"))
    return min([present, *_cgroup_cpus(), *granted])


def _address_space() -> Iterator[int]:
    if (limit := address_space_limit()) is not None:
        # Libraries and thread stacks take addresses that hold no memory.
        mapped, resident = _mapped_and_resident()
        yield max(0, limit - (mapped - resident))


def _mapped_and_resident() -> list[int]:
    return [int(pages) * _PAGE for pages in _read(_PROCESS / "statm").split()[:2]] or [0, 0]


def _slurm_memory() -> list[int]:
    """Slurm gives mebibytes, and 0 for the whole node."""
    per_node, per_cpu, cpus = (
        _positive([os.environ.get(f"SLURM_{name}", "")]) for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return [size << 20 for size in per_node or [each * count for each in per_cpu for count in cpus]]


def _cgroup_memory() -> list[int]:
    names = ("memory.max", "memory.high", "memory.limit_in_bytes")
    return _positive(_read(folder / name) for folder in _cgroups("memory") for name in names)


def _cgroup_cpus() -> Iterator[int]:
    for folder in _cgroups("cpu"):
        version_1 = (_read(folder / name) for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
        match _positive(_read(folder / "cpu.max").split() or version_1):
            case [quota, period]:
                yield math.ceil(quota / period)


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of those above it, whose limits bind too. Versions 1 and 2."""
    entries = (line.split(":", 2) for line in _read(_PROCESS / "cgroup").splitlines())
    groups = {name: PurePosixPath(path) for _, names, path in entries for name in names.split(",")}
    for line in _read(_PROCESS / "mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        kind, options = filesystem.split(" ")[0], filesystem.split(" ")[-1].split(",")
        if not (kind == "cgroup2" or (kind == "cgroup" and controller in options)):
            continue
        root, mount_point = mount.split(" ")[3:5]
        group = groups.get("" if kind == "cgroup2" else controller)
        if group is not None and group.is_relative_to(root):
            below = group.relative_to(root)
            yield from (Path(mount_point, folder) for folder in (below, *below.parents))


def _positive(texts: Iterable[str]) -> list[int]:
    """Leaves out the ways to say that there is no limit: `max`, -1, 0 and nothing."""
    return [int(text) for text in texts if text.isdecimal() and int(text)]


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
