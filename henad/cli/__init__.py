"""The two commands: `henad-cli`, with Henad's flags, and `henad`, with subcommands for a study."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from henad.version import __version__

if TYPE_CHECKING:
    import click

    from henad.loading.sets import ModelSet
    from henad.model.base import Model


def run(
    models: ModelSet | Iterable[type[Model]] | None = None,
    arguments: Sequence[str] | None = None,
    *,
    name: str = "henad-cli",
    version: str = __version__,
    about: str = "Benchmark agent-based models, and run sweeps and searches over them.",
) -> int:
    """Run the whole command line of `henad-cli` over a set of models, and return its exit status.

    Args:
        models: The models to offer. By default, the built-in ones and those of installed packages.
        arguments: The arguments after the program's name. By default, those of this process.
        name: The command's name in its help and version text, and the host's name in a manifest.
        version: The host's version.
        about: The first line of the help text.
    """
    from henad.cli.exit import exit_status
    from henad.cli.flags import Host, command_for
    from henad.cli.modes import run_mode

    arguments = sys.argv[1:] if arguments is None else arguments
    return exit_status(command_for(Host(models, name, version, about, arguments), run_mode), arguments, name)


def henad_cli_main() -> None:
    _set_up_process()
    from henad.cli.exit import run_and_exit

    run_and_exit(run)


def henad_main() -> None:
    _fix_order_of_sets()
    from henad.cli.subcommands import henad

    run_as_process(henad)


def run_as_process(command: click.Command) -> None:
    from henad.cli.exit import exit_status, run_and_exit

    _set_up_process()
    run_and_exit(lambda: exit_status(command, sys.argv[1:], "henad"))


def _set_up_process() -> None:
    """Call it early: what was imported before is imported again, if Python starts anew."""
    _fix_order_of_sets()
    # Lanes use every core. The threads of OpenBLAS, or of a Mac's Accelerate, would only cost time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    # Importing and compiling make many objects that stay, and each collection would walk them all.
    gc.set_threshold(50_000)


def _fix_order_of_sets() -> None:
    """A plain model may loop over a set of strings. Python takes its hash seed only as it starts, so it starts anew."""
    arguments = sys.argv[1:]
    if os.environ.get("PYTHONHASHSEED") or not arguments or arguments[0] in ("--help", "--version"):
        return
    is_built_in = os.path.isfile(f"{__path__[0]}/../builtin/{arguments[0].removeprefix('gpu_')}.py")  # noqa: PTH113
    # Nor is a debugger started anew, or a program that only calls this one.
    is_hosted = sys.gettrace() or sys.argv[0] == "-" or sys.orig_argv[-len(arguments) :] != arguments
    if sys.executable and not (is_built_in or is_hosted):
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONHASHSEED": "0"})
