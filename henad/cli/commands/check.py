"""`henad check`."""

import contextlib
import sys
from collections import Counter
from pathlib import Path
from typing import Literal

import click

from henad.cli.exit import ERROR, OK


def _pairs(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if wrong := [text for text in texts if "=" not in text]:
        raise click.BadParameter(f"expected {option.metavar}, not '{wrong[0]}'")
    return dict(text.split("=", 1) for text in texts)


@click.command()
@click.argument("ids", metavar="[MODEL]...", nargs=-1)
@click.option("--models", "files", metavar="FILE", multiple=True, type=click.Path(path_type=Path), help="A model file.")
@click.option("--set", "params", metavar="ID=VALUE", multiple=True, callback=_pairs, help="Set a parameter.")
@click.option("--ticks", metavar="N", type=click.IntRange(1), default=20, help="The length of a trial run. [20]")
@click.option("--threads", metavar="N", type=click.IntRange(2), default=7, help="Compare one thread with N. [7]")
@click.option("--exempt", metavar="CHECK=REASON", multiple=True, callback=_pairs, help="Leave a check out.")
@click.option("--device", type=click.Choice(["cpu", "gpu"]), default="cpu", help="gpu: compare with the CPU. [cpu]")
@click.option("-v", "--verbose", is_flag=True, help="List the checks that pass too.")
def command(
    ids: tuple[str, ...],
    files: tuple[Path, ...],
    params: dict[str, str],
    ticks: int,
    threads: int,
    exempt: dict[str, str],
    device: Literal["cpu", "gpu"],
    verbose: bool,
) -> int:
    """Test a model for common mistakes.

    Checks that it is reproducible, responds to its seed and does what it declares.

    MODEL is an id or a Python file. With none, it checks the models of --models, or else every model.
    Exits with status 1 if a check fails.
    """
    from henad.checks.check import verdicts
    from henad.explore.models import available_models
    from henad.kernels.model_files import load_models

    named = [id for id in ids if not id.endswith(".py")]
    own = load_models(*(id for id in ids if id not in named), *(() if ids else files))
    available = available_models(files if ids else ())
    chosen = {**own, **{id: available.named(id) for id in named}} or available

    failures = 0
    for id, model in chosen.items():
        with contextlib.redirect_stdout(sys.stderr):  # for the model's own prints
            found = list(verdicts(model, ticks, (1, threads), params, exempt, device))
        counts = Counter(verdict.outcome for verdict in found)
        click.echo(f"{id}: {', '.join(f'{count} {outcome}' for outcome, count in counts.most_common())}")
        for verdict in found:
            if verbose or verdict.outcome != "passed":
                click.echo(f"  {verdict.outcome:8}{verdict.check:17}{verdict.reason}".rstrip())
        failures += counts["failed"]
    return ERROR if failures else OK
