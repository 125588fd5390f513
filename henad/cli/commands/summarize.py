"""`henad summarize`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from henad.text import counted

if TYPE_CHECKING:
    from henad.analysis.sensitivity import Sensitivity


@click.command("summarize")
@click.argument("directories", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Where to write. [default: DIR]")
@click.option(
    "--baseline",
    type=click.IntRange(0),
    metavar="CONFIG_ID",
    help="The config to compare the others with. [default: the first]",
)
@click.option("--sobol", is_flag=True, help="Print the Sobol indices, and fail if there are none.")
def command(directories: tuple[Path, ...], out: Path | None, baseline: int | None, sobol: bool) -> None:
    """Write a study's statistics, and its tables as Parquet.

    The statistics are quantiles, differences from a baseline and, where they apply, Sobol indices and Morris effects.

    DIR is a result directory, finished or not. Several shards of one sweep are read as if they were merged.
    """
    from henad.analysis.caveats import caveats
    from henad.analysis.results import load
    from henad.analysis.summarize import summarize

    if out is None and len(directories) > 1:
        raise click.UsageError("several directories need --out")
    results, out = load(directories), out or directories[0]
    summary = summarize(results, out, baseline=baseline, require_sobol=sobol)
    for warning in [*caveats(results, summary.runs), *summary.warnings]:
        click.echo(f"warning: {warning}", err=True)
    if sobol and summary.sensitivity:
        _print_indices(summary.sensitivity)
    if summary.baseline is not None:
        kind = "paired by replicate" if results.common_seeds else "unpaired, since seeds are independent"
        names = [f" ({scenario.name})" for scenario in results.spec.scenario] or [""]
        click.echo(f"contrasts against config {summary.baseline}{names[summary.baseline % len(names)]}, {kind}")
    click.echo(f"summarized {counted(summary.runs, 'run')} in {out}: {', '.join(file.name for file in summary.files)}")


def _print_indices(found: "Sensitivity") -> None:
    for output, rows in found.indices.groupby("output", sort=False):
        click.echo(f"{output}: {found.noise_text(output)}")
        factors = rows["factor"] + (" and " + rows["with"]).fillna("")
        width = max(map(len, factors))
        for factor, row in zip(factors, rows.to_dict("records"), strict=True):
            interval = f"{row['ci95_low']:.3f} to {row['ci95_high']:.3f}"
            click.echo(f"  {row['order']:<6}  {factor:<{width}}  {row['index']:6.3f}  ({interval})")
    for output, reason in found.refusals.items():
        click.echo(f"{output}: no indices, since {reason}")
