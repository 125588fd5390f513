"""`python -m henad.cli.job OUTPUT ...` is `henad ...` as the workflow's rule for that file calls it."""

import click

from henad.cli import run_as_process
from henad.cli.exit import EXPECTED_ERRORS, error_text
from henad.cli.subcommands import henad
from henad.errors import SoftwareAdapter
from henad.study.workflow.environment import require_controllers_henad
from henad.study.workflow.failure import Failure


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("output")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def job(output: str, arguments: tuple[str, ...]) -> int | None:
    try:
        require_controllers_henad()
        with henad.make_context("henad", list(arguments)) as context:
            status: int | None = henad.invoke(context)
    except (Exception, KeyboardInterrupt) as error:
        _failure_of(error).write(output)
        raise
    return status


def _failure_of(error: Exception | KeyboardInterrupt) -> Failure:
    if isinstance(error, KeyboardInterrupt):
        return Failure("stopped")
    if not isinstance(error, (*EXPECTED_ERRORS, click.ClickException)):
        return Failure("crashed", _printable(f"{type(error).__name__}: {error}"))
    return Failure("software_gpu" if isinstance(error, SoftwareAdapter) else "error", _printable(error_text(error)))


def _printable(text: str) -> str:
    """A file's name need not be valid Unicode."""
    return text.encode(errors="backslashreplace").decode()


if __name__ == "__main__":
    run_as_process(job)
