"""`henad verify`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from henad.cli.commands._stored import runs_stored_model
from henad.text import counted

if TYPE_CHECKING:
    from henad.engine.executor import Resources
    from henad.study.stored_model import ModelChoice


@click.command()
@runs_stored_model
@click.option("--sample", metavar="N", type=click.IntRange(0), default=20, help="Runs to compute again. [20]")
@click.option("--all", "every_run", is_flag=True, help="Compute every run again.")
def command(directory: Path, choice: ModelChoice, resources: Resources, sample: int, every_run: bool) -> None:
    """Check that a study's stored results are intact.

    Compares the manifest and the tables with each other, and repeats some of the runs. At the first difference, it
    names it and exits with status 1. With --sample 0, no model is needed.
    """
    from henad.study.verify import verify

    verified = verify(directory, None if every_run else sample, choice, resources)
    click.echo(f"{directory}: the manifest and the tables of {counted(verified.runs, 'run')} agree")
    click.echo(f"{counted(verified.recomputed, 'run')} computed again, with the same results")
    if verified.manifest.status != "complete":
        click.echo(f"the study is not finished: its status is {verified.manifest.status}")
    if verified.manifest.mixed:
        click.echo("the directory is mixed: some runs were computed after an edit to the model")
