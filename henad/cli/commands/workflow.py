"""`henad workflow`."""

from pathlib import Path

import click

from henad.cli.output import say
from henad.study.workflow import showing, steps
from henad.study.workflow.layout import Folder

_folder = click.argument("folder", type=click.Path(path_type=Path), callback=lambda _, __, path: Folder.at(path))
_spec = click.option("--spec", required=True, type=click.Path(path_type=Path), help="The spec that the user edits.")
_flags = click.argument("flags", nargs=-1, type=click.UNPROCESSED)


@click.group("workflow")
def command() -> None:
    """The steps that the Snakemake workflow's rules call.

    FOLDER is one version of a study: work/NAME/ID.
    """


@command.command()
@_folder
@_spec
def freeze(folder: Folder, spec: Path) -> None:
    """Copy the spec and the model into FOLDER, and take the old results off show."""
    _say_where(steps.freeze(folder, spec))


@command.command()
@_folder
def seed(folder: Folder) -> None:
    """Deal the runs of the study's other versions into the shards."""
    for offer in steps.seed(folder):
        say(f"{offer.directory}: {offer.runs} reused{f', since {offer.reason}' if offer.reason else ''}")


@command.command()
@click.argument("directory", type=click.Path(path_type=Path))
def wait(directory: Path) -> None:
    """Wait until no process is writing to a result directory."""
    steps.wait_until_idle(directory)


@command.command()
@_folder
def merge(folder: Folder) -> None:
    """Join the shards, and fail if they lack a run."""
    from henad.cli.text_events import counts_text

    say(f"merged into {folder.tables}: {counts_text(steps.merge_shards(folder))}")


@command.command()
@_folder
@_flags
def search(folder: Folder, flags: tuple[str, ...]) -> int:
    """Run or resume a search, reusing the runs of the study's other versions. FLAGS go to henad-cli."""
    from henad.cli import run

    steps.wait_until_idle(folder.tables)
    reuse = [f"--reuse={directory}" for directory in steps.earlier_results(folder)]
    return run(arguments=[f"--spec={folder.spec}", f"--out={folder.tables}", "--resume", *reuse, *flags])


@command.command()
@_folder
@_flags
def confirm(folder: Folder, flags: tuple[str, ...]) -> int:
    """Confirm a search's leaders, if it has any. FLAGS go to `henad confirm`."""
    from henad.cli.commands.confirm import command as confirm_command
    from henad.cli.exit import OK, exit_status
    from henad.store.files import CONFIRMATION
    from henad.store.manifest import read_manifest

    standing = read_manifest(folder.tables).search
    if standing is None or standing.best_objective is None:
        say("no candidate has a score, so there is nothing to confirm")
        return OK
    steps.wait_until_idle(folder.tables / CONFIRMATION)
    return exit_status(confirm_command, [str(folder.tables), *flags], "henad confirm")


@command.command()
@_folder
@_spec
def claim(folder: Folder, spec: Path) -> None:
    """Make FOLDER the version on show, unless the study has been edited since it was frozen."""
    _say_where(showing.claim(folder, spec))


@command.command()
@_folder
def show(folder: Folder) -> None:
    """Copy the results of FOLDER into results/NAME."""
    showing.show(folder)


def _say_where(old: Path | None) -> None:
    if old:
        say(f"the files that were on show are in {old}")
