"""From functions over a `Record` to C functions in this process, through the cache.

numba translates them to LLVM's text, and our own back end optimises that once. Both happen in another process, so the
user's settings for numba change nothing, ours do not reach the user, and a warm start does not import numba.
"""

import functools
import importlib.metadata
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from henad.compiler.backends import native
from henad.errors import ModelError
from henad.jit.sources import source_digest
from henad.jit.state import RecordLayout

_LOWERING = "henad.jit.lowering"


class Request(NamedTuple):
    """Each entry is a function at the top of its module, with the types of the integers that follow its record."""

    entries: tuple[tuple[Callable[..., Any], tuple[type[np.integer], ...]], ...]
    layout: RecordLayout

    def identity(self) -> str:
        names = [(function.__module__, function.__name__, integers) for function, integers in self.entries]
        sources = source_digest(f"{_LOWERING}.__main__", *(module for module, *_ in names))
        return repr((names, self.layout, sources, importlib.metadata.version("numba"), np.__version__, sys.version))


def symbol_of(number: int) -> str:
    return f"entry.{number}"


def address_of(request: Request, number: int) -> int:
    """Of an entry, as `int64 f(int64 record, int64 ...)`. It gives 0 for None, and `FAILED` in place of raising."""
    return _loaded(request).address(symbol_of(number))


_code: dict[Request, native.LoadedCode] = {}  # kept for good, since callers hold only addresses
_loading = threading.Lock()


def _loaded(request: Request) -> native.LoadedCode:
    with _loading:
        if request not in _code:
            identity = request.identity()
            made = native.cached(identity, functools.partial(_compile, request, identity))
            needs_numba, code = made[0], made[1:]
            if needs_numba:
                _load_numbas_runtime()
            _code[request] = native.LoadedCode(code)
        return _code[request]


def _compile(request: Request, identity: str) -> bytes:
    settings = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    settings |= {"NUMBA_OPT": "0", "NUMBA_BOUNDSCHECK": "0", "NUMBA_DISABLE_JIT": "0"}  # these outrank numba's file
    settings["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
    command = [sys.executable, "-P", "-m", _LOWERING]
    done = subprocess.run(command, input=pickle.dumps((request, identity)), env=settings, capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip() or f"the compiler ended with status {done.returncode}"
        raise ModelError(f"cannot compile {request.entries[0][0].__module__}: {cause}")
    return bytes.fromhex(done.stdout.split()[-1].decode())  # a site's start-up script may have printed before it


@functools.cache
def _load_numbas_runtime() -> None:
    """Code that allocates arrays or lists calls into it. numba loads it for the first function that it compiles."""
    import numba

    numba.cfunc("void()")(lambda: None)
