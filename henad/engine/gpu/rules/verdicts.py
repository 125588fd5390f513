"""Remembers the tests that a device has passed, since each takes longer than many a small study."""

import platform
from importlib import metadata
from pathlib import Path

from henad.compiler import cache
from henad.engine.gpu.messages import Adapter


def recall(adapter: Adapter, test: str) -> bytes | None:
    """What was kept of a pass. `test` is any text that tells it from the others, such as its shader."""
    return cache.read(_path(adapter, test))


def keep(adapter: Adapter, test: str, found: bytes = b"") -> None:
    cache.write(_path(adapter, test), found)


def _path(adapter: Adapter, test: str) -> Path:
    """A driver that is part of the system may not give its version."""
    device = adapter.name, adapter.backend, adapter.driver, adapter.has_doubles, platform.system(), platform.release()
    return cache.path_for(f"{device} {metadata.version('wgpu')} {cache.package_digest()} {test}")
