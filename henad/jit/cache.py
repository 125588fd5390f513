"""Compiled code on disk, one file per function, named by a hash of all that the code depends on.

numba's own cache goes stale when a callee's file changes, numbers its files without a lock, and raises when
nothing is writable.
"""

import contextlib
import functools
import hashlib
import itertools
import logging
import os
import pickle
import re
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from henad.jit.helpers import register_helpers

_PACKAGES = Path(__file__).parents[2]
_IMPORT = re.compile(r"^ *(?:from (henad[\w.]*) import (\([^)]*\)|.*)|import (henad[\w.]*))", re.MULTILINE)
_CHECKSUM_BYTES = 32

log = logging.getLogger("henad.compile")
_levels = itertools.chain([logging.WARNING], itertools.repeat(logging.INFO))
# The files that another process is compiling, each with a thread that ends when it does.
writers: dict[Path, threading.Thread] = {}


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
def _source(module: str) -> str | None:
    path = _PACKAGES.joinpath(*module.split("."))
    for candidate in (path.with_suffix(".py"), path / "__init__.py"):
        if candidate.is_file():
            return candidate.read_text("utf-8")
    return None


@functools.cache
def _imports(module: str) -> set[str]:
    names = set()
    for package, members, plain in _IMPORT.findall(_source(module) or ""):
        names |= {package or plain, *(f"{package}.{member}" for member in re.findall(r"\w+", members))}
    return {name for name in names if _source(name) is not None}


@functools.cache
def source_digest(module: str) -> str:
    """A hash of `module` and of each module of this package that it imports, directly or not."""
    seen: set[str] = set()
    pending = {module, "henad.jit", "henad.jit.record"}
    while pending:
        seen |= pending
        pending = {name for importer in pending for name in _imports(importer)} - seen
    return hashlib.sha256(repr([_source(name) for name in sorted(seen)]).encode()).hexdigest()


class DiskCache(NullCache):
    """A damaged file is compiled again, and a folder that cannot be written costs only time."""

    def __init__(self, function: Callable[..., Any], digest: str) -> None:
        self._function = function
        self._digest = digest
        # Read now: by the first call, the files may no longer be the ones that were imported.
        self._sources = source_digest(function.__module__)

    def path(self, signature: Any, codegen: Any) -> Path:
        name = f"{self._function.__module__}.{self._function.__qualname__}"
        versions = (numba.__version__, llvmlite.__version__, np.__version__, sys.version)
        toolchain = (versions, codegen.magic_tuple(), numba.config.BOUNDSCHECK, numba.config.OPT)
        key = repr((name, self._digest, self._sources, str(signature), toolchain))
        return cache_directory() / hashlib.sha256(key.encode()).hexdigest()[:40]

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        path = self.path(signature, target_context.codegen())
        if writer := writers.pop(path, None):
            writer.join()
        with contextlib.suppress(OSError):
            stored = path.read_bytes()
            checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == checksum:
                # Loading needs numba's runtime only. Its typing tables take longer to fill than numba to import.
                rtsys.initialize(target_context)
                return CompileResult._rebuild(target_context, *pickle.loads(payload))
        announce()
        register_helpers()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals or not writable():  # the former are addresses of this process
            return
        payload = serialize.dumps(result._reduce())
        path = self.path(signature, result.codegen)
        with contextlib.suppress(OSError):
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
            Path(file.name).replace(path)
