"""`henad report`."""

from pathlib import Path

import click

from henad.text import counted


@click.command("report")
@click.argument("directories", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="The HTML file. [default: DIR/report.html]"
)
@click.option(
    "--figures", is_flag=True, help="Also write each figure as a PDF with its data, in `figures` next to the report."
)
@click.option(
    "--output",
    "outputs",
    multiple=True,
    metavar="COLUMN",
    help="An output, such as Infected:max, to show first and to make PDFs of. Repeatable.",
)
@click.option(
    "--config",
    "configs",
    multiple=True,
    type=click.IntRange(0),
    metavar="CONFIG_ID",
    help="A config to show first. Repeatable.",
)
@click.option(
    "--baseline",
    type=click.IntRange(0),
    metavar="CONFIG_ID",
    help="The config to compare the others with. [default: the first]",
)
@click.option(
    "--width-mm",
    type=click.FloatRange(50, 400),
    metavar="MM",
    help="The width of each PDF, such as 85 for a journal's column. [default: as in the report]",
)
@click.option("--shown-as", type=click.Path(path_type=Path), help="The path that replay commands name. [default: DIR]")
def command(
    directories: tuple[Path, ...],
    out: Path | None,
    figures: bool,
    outputs: tuple[str, ...],
    configs: tuple[int, ...],
    baseline: int | None,
    width_mm: float | None,
    shown_as: Path | None,
) -> None:
    """Write a study's report: one HTML page that works offline.

    DIR is a result directory, finished or not. Several shards of one sweep are read as if they were merged.
    """
    from henad.analysis.results import load
    from henad.plan.report_table import Choices
    from henad.report.figures import FigureFolder
    from henad.report.page import write_report

    if out is None and len(directories) > 1:
        raise click.UsageError("several directories need --out")
    out = out or directories[0] / "report.html"
    folder = FigureFolder(out) if figures else None
    choices = Choices(list(outputs), list(configs), baseline, width_mm=width_mm)
    report = write_report(load(directories), out, choices, figures=folder, shown_as=shown_as)
    for warning in report.warnings:
        click.echo(f"warning: {warning}", err=True)
    if folder:
        for sentence in report.left_out:  # the page says so itself, but a PDF does not
            click.echo(f"note: {sentence}", err=True)
        click.echo(
            f"wrote {counted(report.figures, 'figure')} in {folder.path}, with their captions in {folder.index.name}"
        )
    click.echo(f"wrote {out}")
