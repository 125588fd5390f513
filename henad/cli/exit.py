"""How a command ends: its exit status, errors as one message, and signals."""

import contextlib
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import NoReturn

import click

from henad.cli.messages import messages_on_stderr
from henad.cli.status import status
from henad.errors import HenadError
from henad.tuning import on_roomy_stack

OK, ERROR, USAGE, SOME_RUNS_NOT_OK = range(4)
# These end a command with a message, and without a traceback.
EXPECTED_ERRORS = (HenadError, OSError, MemoryError)
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_STUCK_AFTER_S = 1.0


class Interrupted(KeyboardInterrupt):
    """By SIGINT or SIGTERM. The exit status follows the shell's convention."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


def run_and_exit(command: Callable[[], int]) -> NoReturn:
    """For the whole of a process, which a signal then ends even if a model is in a step that never returns."""
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    threading.Thread(target=_exit_if_stuck, args=(signals,), daemon=True).start()
    code = on_roomy_stack(command)
    if code - 128 in _STOP_SIGNALS:
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        os._exit(code)  # an ordinary exit waits for every lane
    gc.freeze()  # or the interpreter walks all of the compiler's objects several times as it exits
    sys.exit(code)


def _exit_if_stuck(signals: int) -> None:
    """No handler runs while the main thread is in a model's compiled code. It has no results to write at such times."""
    for (number,) in iter(lambda: os.read(signals, 1), b""):
        if number in _STOP_SIGNALS:
            time.sleep(_STUCK_AFTER_S)
            if sys._current_frames()[threading.main_thread().ident or 0].f_code.co_qualname == "Lane.enter":
                os._exit(128 + number)


def exit_status(command: click.Command, arguments: Sequence[str], name: str) -> int:
    """Run `command`, whose function returns its status or None."""
    try:
        with (
            messages_on_stderr(),
            status.showing_tasks(),
            on_signal(_interrupt),
            command.make_context(name, list(arguments)) as context,
        ):
            return int(command.invoke(context) or OK)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except KeyboardInterrupt as interrupt:
        return getattr(interrupt, "status", 128 + signal.SIGINT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python complains again as it exits
        return ERROR
    except EXPECTED_ERRORS as error:
        with contextlib.suppress(OSError):
            click.echo(f"Error: {error_text(error)}", err=True)
        return ERROR


def error_text(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"'{os.fsdecode(error.filename)}': {error.strerror}" if error.filename else error.strerror
    return str(error)


def _interrupt(number: int) -> None:
    raise Interrupted(number)


@contextlib.contextmanager
def on_signal(handle: Callable[[int], None]) -> Iterator[None]:
    """Call `handle` on SIGINT and SIGTERM."""

    def handler(number: int, _frame: FrameType | None) -> None:
        handle(number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = _STOP_SIGNALS if in_main_thread else ()
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
