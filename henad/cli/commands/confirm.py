"""`henad confirm`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from henad.cli.commands._stored import runs_stored_model
from henad.cli.exit import OK, SOME_RUNS_NOT_OK

if TYPE_CHECKING:
    from henad.engine.executor import Resources
    from henad.study.stored_model import ModelChoice

REPLICATES = 64


@click.command()
@runs_stored_model
@click.option("--leaders", metavar="N", type=click.IntRange(1), help="How many candidates. [5, or 20 of a front]")
@click.option(
    "--reps", metavar="N", type=click.IntRange(1), default=REPLICATES, help=f"Replicates of each. [{REPLICATES}]"
)
@click.option("--out", metavar="DIR", type=click.Path(path_type=Path), help="Where to write. [DIRECTORY/confirmation]")
def command(
    directory: Path, choice: ModelChoice, resources: Resources, leaders: int | None, reps: int, out: Path | None
) -> int:
    """Run a search's best candidates again, on new seeds.

    A search overstates how good its winners are, because it picks them from noisy scores. Report these scores instead.
    The runs are stored as an ordinary sweep. Repeat the command to resume it, or with a higher --reps to add to it.
    """
    from henad.cli.study import run_until_signal
    from henad.cli.text_events import TextEvents
    from henad.explore.request import Request
    from henad.store.files import CONFIRMATION
    from henad.store.manifest import read_manifest
    from henad.study.confirm import Confirmation, FrontMember
    from henad.study.stored_model import build_of, model_of

    manifest, out = read_manifest(directory), out or directory / CONFIRMATION
    confirmation = Confirmation(directory, manifest, leaders, reps)
    confirmation.require_room(out)
    model, _ = model_of(directory, manifest, choice)
    confirmation.spec.execution.device = build_of(directory, manifest, model, choice).device
    request = Request(
        spec=confirmation.spec,
        model=model,
        out=out,
        resume=True,
        threads=resources.threads,
        listener=TextEvents(),
        gpu_adapter=resources.gpu_adapter,
        require_gpu=resources.require_gpu,
    )
    ended = run_until_signal(request)

    rows, objectives = confirmation.write_leaders(out), confirmation.objectives
    for place, objective in enumerate(objectives):
        click.echo(f"{objective.text.removeprefix('the ')}, to {objective.goal}:")
        click.echo("candidate  in the search  runs  on new seeds  runs failed  95% interval")
        for leader in rows[place :: len(objectives)]:
            click.echo(
                f"{leader.candidate_id:9} {leader.search_score:14.6g} {leader.search_replicates:5}"
                f" {leader.confirmed_score:13.6g} {leader.confirmed_replicates:5} {leader.confirmed_failed:6}"
                f"  {leader.ci95_low:.6g} to {leader.ci95_high:.6g}"
            )
    if members := {row.candidate_id: row.on_front for row in rows if isinstance(row, FrontMember)}:
        click.echo(f"on the confirmed front: {', '.join(str(id) for id in members if members[id]) or 'none'}")
    return OK if ended.all_ok else SOME_RUNS_NOT_OK
