"""`henad init`."""

import shlex
from pathlib import Path

import click

from henad.study.workflow.scaffold import write_study


@click.command("init")
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def command(directory: Path) -> None:
    """Start a study: a Snakefile, its config, a Slurm profile, and an example spec and model."""
    for name in write_study(directory):
        click.echo(f"wrote {directory / name}")
    click.echo(f"To run it: cd {shlex.quote(str(directory))} && snakemake --cores all")
