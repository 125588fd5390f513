"""`henad init`."""

import shlex
import shutil
import sys
from pathlib import Path

import click

from henad.study.workflow.scaffold import write_study


@click.command("init")
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def command(directory: Path) -> None:
    """Create a folder for a new study.

    It gets a Snakefile, its config, a Slurm profile, and an example spec and model.
    """
    for name in write_study(directory):
        click.echo(f"wrote {directory / name}")
    # Only the Snakemake that was installed with henad can import it.
    is_on_path = shutil.which("snakemake") == str(Path(sys.executable).with_name("snakemake"))
    snakemake = "snakemake" if is_on_path else f"{shlex.quote(sys.executable)} -m snakemake"
    click.echo(f"To run it: cd {shlex.quote(str(directory))} && {snakemake} --cores all")
