"""`henad replay`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from henad.cli.commands._stored import runs_stored_model
from henad.cli.output import say
from henad.errors import HenadError

if TYPE_CHECKING:
    from henad.engine.executor import Resources
    from henad.study.stored_model import ModelChoice


@click.command()
@runs_stored_model
@click.argument("run_id", type=click.IntRange(0, 2**63 - 1))
@click.option(
    "--out", metavar="FILE", type=click.Path(path_type=Path), help="A .png, or an animated .gif. [run-ID.png]"
)
@click.option("--tick", metavar="N", type=click.IntRange(0), help="The tick to draw, or a gif's last. [the last]")
@click.option("--frames", metavar="N", type=click.IntRange(2), default=100, help="The most frames of a gif. [100]")
@click.option("--size", metavar="PIXELS", type=click.IntRange(16, 8192), default=768, help="The longer side. [768]")
def command(
    directory: Path,
    choice: ModelChoice,
    resources: Resources,
    run_id: int,
    out: Path | None,
    tick: int | None,
    frames: int,
    size: int,
) -> None:
    """Repeat one run of a study, and draw it.

    Checks that the run gives its stored results, and prints the henad-cli command that repeats the run.
    """
    from henad.engine.picture import NothingToDraw
    from henad.study.replay import film_ticks, replay, write_picture

    path = out or Path(f"run-{run_id}.png")
    if path.suffix.lower() not in (".png", ".gif"):
        raise HenadError(f"'{path}' must end in .png or .gif")
    run = replay(directory, run_id, choice, resources)
    say(f"run {run_id} ({run.status.text}) {'matches its row' if run.checked else 'cannot be checked against its row'}")
    click.echo(run.command)
    last = run.setup.last_tick if tick is None else tick
    if last > run.setup.last_tick:
        raise HenadError(f"run {run_id} ended on tick {run.setup.last_tick}, before tick {last}")
    try:
        write_picture(run.setup, film_ticks(last, frames) if path.suffix.lower() == ".gif" else [last], path, size)
    except NothingToDraw as error:
        if out:
            raise
        say(f"note: {error}")
    else:
        say(f"wrote {path}")
