"""Lets tests of timeouts and interrupts wait for what a model does, and not for the clock."""

import _thread
import contextlib
import functools
import inspect
import threading
import time

import psutil

from henad.engine import watchdog
from tests.support import wait_until


def patiently(*seconds):
    """For a test with a limit on wall time, which can also strike a sound run when the machine stalls.

    The test takes `seconds`, and fails only if it does with each of these. Each try has a `tmp_path` of its own.
    """

    def decorate(test):
        @functools.wraps(test)
        def tried(**given):
            for number, each in enumerate(seconds, 1):
                folder = {"tmp_path": given["tmp_path"] / str(number)} if "tmp_path" in given else {}
                for path in folder.values():
                    path.mkdir()
                with contextlib.suppress(*[AssertionError] * (number < len(seconds))):
                    return test(**given | folder, seconds=each)

        signature = inspect.signature(test)
        parameters = [each for each in signature.parameters.values() if each.name != "seconds"]
        tried.__signature__ = signature.replace(parameters=parameters)
        return tried

    return decorate


@contextlib.contextmanager
def ctrl_c_once_stuck():
    """Presses it when the main thread has been in one call of a model for a quarter of a second of CPU time."""
    has_ended = threading.Event()

    def press():
        call, since = None, 0.0
        while not has_ended.wait(0.01):
            if (now := watchdog._calls.get(threading.main_thread().ident)) is None or now is not call:
                call, since = now, time.process_time()
            elif time.process_time() - since > 0.25:
                return _thread.interrupt_main()

    (thread := threading.Thread(target=press)).start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()


def wait_until_busy(process, seconds):
    """Until the process has used this much more CPU time, or has ended."""
    used = psutil.Process(process.pid).cpu_times
    enough = sum(used()[:2]) + seconds
    wait_until(lambda: process.poll() is not None or sum(used()[:2]) > enough)
