"""Ends a call into a model that does not come back: at a deadline, on a cancel, or for Ctrl-C.

Compiled loops look at a flag in their state. One thread sets it for all lanes, and runs only while some are at work.
"""

import contextlib
import ctypes
import os
import threading
import time
from collections.abc import Callable, Iterator

from henad.compiler.runtime.layout import HANDLE_SIGNALS, STOP
from henad.errors import Interrupted
from henad.kernels.kernel import Kernel

_PAUSE_S = 0.05
_lock = threading.Lock()
_calls: dict[int, tuple[Kernel, Callable[[], bool]]] = {}  # by thread
_watcher = threading.Thread()
# A forked worker would otherwise inherit the lock from a thread that it does not have.
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextlib.contextmanager
def watched(kernel: Kernel, must_stop: Callable[[], bool]) -> Iterator[None]:
    """Once `must_stop` holds, the kernel's routines raise `Interrupted`."""
    global _watcher
    thread = threading.get_ident()
    with _lock:
        _calls[thread] = kernel, must_stop
        if not _watcher.is_alive():
            _watcher = threading.Thread(target=_watch, name="watchdog", daemon=True)
            _watcher.start()
    try:
        yield
    finally:
        with _lock:
            _calls.pop(thread, None)
            kernel.interrupt(0)


def _watch() -> None:
    global _watcher
    while True:
        time.sleep(_PAUSE_S)
        with _lock:
            if not _calls:
                _watcher = threading.Thread()
                return
            for thread in list(_calls):
                _look_at(thread, *_calls[thread])


def _look_at(thread: int, kernel: Kernel, must_stop: Callable[[], bool]) -> None:
    if not must_stop():
        kernel.interrupt(HANDLE_SIGNALS if thread == threading.main_thread().ident else 0)
    elif kernel.compiled:
        kernel.interrupt(STOP)
    else:
        del _calls[thread]
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Interrupted))
