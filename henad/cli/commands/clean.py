"""`henad clean`."""

from pathlib import Path

import click

from henad.cli.output import size
from henad.text import counted


@click.command("clean")
@click.argument("root", metavar="[DIR]", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--study", "names", metavar="NAME", multiple=True, help="Only this study. Repeatable.")
@click.option("--remove", is_flag=True, help="Delete what is listed. Its runs can then no longer be reused.")
def command(root: Path, names: tuple[str, ...], remove: bool) -> None:
    """List or delete the workflow's old results.

    These are the earlier versions of each study in work/. DIR is the folder where you run snakemake. The version in
    results/ is always kept, and so is every version of an unfinished study.
    """
    from henad.study.workflow.cleaning import require_no_workflow, studies_in, superseded

    if remove:
        require_no_workflow(root)
    sizes = []
    for study in studies_in(root, names):
        if not ((published := study.published()) and published.is_published):
            click.echo(f"{study.name}: no version is published, so all are kept")
        for old in superseded(study):
            sizes.append(old.bytes)
            click.echo(f"{old.path}: {size(sizes[-1])}, {old.description}")
            if remove:
                old.remove()
    total = f"{counted(len(sizes), 'folder')}, {size(sum(sizes))}"
    if not sizes:
        click.echo("nothing is superseded")
    else:
        click.echo(f"removed {total}" if remove else f"superseded: {total}. Add --remove to delete that")
