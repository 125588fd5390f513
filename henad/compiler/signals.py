"""Lets compiled code on the main thread run Python's signal handlers, as for Ctrl-C."""

import ctypes
import threading
from collections.abc import Generator

_raised: list[BaseException] = []


def _handling() -> Generator[int, int, None]:
    """Python runs its signal handlers as this resumes. In a plain function that would be outside any `try`."""
    stops = 0
    while True:
        try:
            while True:
                yield stops
                stops = 0
        except GeneratorExit:
            raise
        except BaseException as error:
            _raised[:], stops = [error], 1


_generator = _handling()
next(_generator)
_handle = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(_generator.send)
# The address of a C function, which takes 0 and gives whether a handler raised.
HANDLER = ctypes.cast(_handle, ctypes.c_void_p).value or 0


def is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def take_raised() -> BaseException | None:
    """What a handler raised inside `HANDLER`. Only the main thread gets it."""
    return _raised.pop() if _raised and is_main_thread() else None
