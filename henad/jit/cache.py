"""Compiled code on disk, one file per function, named by a hash of all that the code depends on.

numba's own cache goes stale when a callee's file changes, numbers its files without a lock, and raises when
nothing is writable.
"""

import functools
import hashlib
import pickle
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from henad.compiler.cache import announce, path_for, read, writable, write
from henad.jit.helpers import register_helpers

_PACKAGES = Path(__file__).parents[2]
_IMPORT = re.compile(r"^ *(?:from (henad[\w.]*) import (\([^)]*\)|.*)|import (henad[\w.]*))", re.MULTILINE)
# The files that another process is compiling, each with a thread that ends when it does.
writers: dict[Path, threading.Thread] = {}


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
        return path_for(key)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        path = self.path(signature, target_context.codegen())
        if writer := writers.pop(path, None):
            writer.join()
        if payload := read(path):
            # Loading needs numba's runtime only. Its typing tables take longer to fill than numba to import.
            rtsys.initialize(target_context)
            return CompileResult._rebuild(target_context, *pickle.loads(payload))
        announce()
        register_helpers()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals or not writable():  # the former are addresses of this process
            return
        write(self.path(signature, result.codegen), serialize.dumps(result._reduce()))
