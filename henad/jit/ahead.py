"""Compiles on a second core. numba holds one lock for the whole of a compile, so that takes a second process."""

import contextlib
import gc
import os
import signal
import threading
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.sigutils import normalize_signature

from henad.compiler.cache import announce, log, writable
from henad.jit import cache
from henad.jit.helpers import register_helpers
from henad.limits import usable_cpus

# A `compiled` function, and its signature or the types of its arguments.
Entry = tuple[Any, Any]
# A lock that another thread held at the fork is never released, and the parent must not wait for ever.
_LONGEST_S = 120


@global_compiler_lock
def compile_ahead(entries: Sequence[Entry]) -> None:
    """Start to compile those that are not cached. The first use of one waits for it, and finds it in the cache.

    If that fails for any reason, the first use compiles it as usual, and reports any error.
    """
    missing = {}
    for function, signature in entries:
        if normalize_signature(signature)[0] not in function.overloads:
            path = function._cache.path(signature, cpu_target.target_context.codegen())
            if path not in cache.writers and not os.path.exists(path):  # noqa: PTH110 (it never raises)
                missing[path] = function, signature
    if not (missing and _has_spare_cpu() and writable()):
        return
    announce()
    register_helpers()
    cpu_target.target_context.refresh()  # once, for both processes
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of other threads
            child = os.fork()
    except OSError:
        return
    if child == 0:
        _compile_and_exit(list(missing.values()))
    waiter = threading.Thread(target=_wait_for, args=(child,), daemon=True)
    waiter.start()
    cache.writers.update(dict.fromkeys(missing, waiter))


def _wait_for(child: int) -> None:
    with contextlib.suppress(ChildProcessError):  # it has ended, in a program that reaps or ignores all children
        os.waitpid(child, 0)


def _has_spare_cpu() -> bool:
    running = {writer for writer in cache.writers.values() if writer.is_alive()}
    return hasattr(os, "sched_getaffinity") and usable_cpus() > 1 + len(running)


def _compile_and_exit(entries: list[Entry]) -> NoReturn:
    """It may outlive its parent, so it keeps no file open. It prints nothing: another thread may hold that lock."""
    try:
        gc.disable()
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
            signal.signal(number, signal.SIG_DFL)
        signal.alarm(_LONGEST_S)
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        log.disabled = True
        warnings.simplefilter("ignore")
        for function, signature in entries:
            function.compile(signature)
    finally:
        os._exit(0)
