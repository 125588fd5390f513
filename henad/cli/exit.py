"""Exit statuses, and errors as one message."""

import contextlib
import os
from collections.abc import Sequence
from typing import Any

import click

from henad.errors import HenadError

OK, ERROR, USAGE, SOME_RUNS_NOT_OK = range(4)
INTERRUPTED = 130


def exit_status(command: click.Command, arguments: Sequence[str], name: str, host: Any = None) -> int:
    """Run `command`, whose function returns its status or None."""
    try:
        return int(command.main(list(arguments), name, standalone_mode=False, obj=host) or OK)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return INTERRUPTED
    except (HenadError, OSError, MemoryError) as error:
        with contextlib.suppress(OSError):
            click.echo(f"Error: {_message(error)}", err=True)
        return ERROR


def _message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"'{os.fsdecode(error.filename)}': {error.strerror}" if error.filename else error.strerror
    return str(error)
