"""`henad workflow`."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from henad.cli.commands.confirm import REPLICATES
from henad.cli.exit import OK, SOME_RUNS_NOT_OK
from henad.cli.output import say
from henad.study.workflow import labelling, publishing, steps
from henad.study.workflow.layout import Folder
from henad.study.workflow.round_files import Round
from henad.text import counted
from henad.version import __version__

if TYPE_CHECKING:
    from henad.cli.flags import Flags, Host
    from henad.explore.request import Request

_folder = click.argument("folder", type=click.Path(path_type=Path), callback=lambda _, __, path: Folder.at(path))
_spec = click.option("--spec", required=True, type=click.Path(path_type=Path), help="The spec that the user edits.")
_round = click.argument("number", type=click.IntRange(0))
_flags = click.argument("flags", nargs=-1, type=click.UNPROCESSED)


@click.group("workflow")
def command() -> None:
    """The steps that the Snakemake workflow's rules call.

    FOLDER is one version of a study: work/NAME/ID.
    """


@command.command()
@_spec
def sources(spec: Path) -> None:
    """Check a spec with its tables, once the jobs that write them have ended."""
    from henad.study.workflow.live import LiveStudy

    LiveStudy(spec)


@command.command()
@_folder
@_spec
def freeze(folder: Folder, spec: Path) -> None:
    """Copy the spec and the model into FOLDER, and empty results/NAME."""
    _say_where(steps.freeze(folder, spec))


@command.command()
@_folder
@click.option("--retry-failed", is_flag=True, help="Leave out the runs that failed.")
@click.option("--threads", metavar="N", type=click.IntRange(0), default=0, help="CPU threads. [0: one per CPU]")
@click.option("--require-gpu", is_flag=True, help="Refuse a software adapter in place of a GPU.")
def seed(folder: Folder, retry_failed: bool, threads: int, require_gpu: bool) -> None:
    """Copy reusable runs of the study's other versions into the shards, checking any from other software."""
    for offer in steps.seed(folder, retry_failed=retry_failed, threads=threads, require_gpu=require_gpu):
        say(f"{offer.directory}: {offer.runs} reused{f', since {offer.reason}' if offer.reason else ''}")


@command.command()
@_folder
@click.argument("index", type=click.IntRange(0))
@_flags
def shard(folder: Folder, index: int, flags: tuple[str, ...]) -> int:
    """Run or resume one shard of a sweep. FLAGS go to henad-cli."""
    return _resume(folder, folder.shards / str(index), f"--shard={index}/{folder.version.shards}", *flags)


@command.command()
@_folder
def merge(folder: Folder) -> None:
    """Merge the shards, and fail if they lack a run."""
    from henad.cli.text_events import counts_text

    say(f"merged into {folder.tables}: {counts_text(steps.merge_shards(folder))}")


@command.command()
@_folder
@_flags
def search(folder: Folder, flags: tuple[str, ...]) -> int:
    """Run or resume all rounds in one job, reusing the runs of the study's other versions. FLAGS go to henad-cli."""
    reuse = [f"--reuse={directory}" for directory in steps.earlier_results(folder)]
    return _resume(folder, folder.tables, *reuse, *flags)


@command.command()
@_folder
@_round
@_flags
def advance(folder: Folder, number: int, flags: tuple[str, ...]) -> int:
    """Add the shards' runs to the tables, and plan round NUMBER. FLAGS go to henad-cli."""
    from henad.explore.events import Ended, Event
    from henad.study.workflow import rounds

    def run(request: "Request") -> None:
        def listener(event: Event) -> None:
            if not (isinstance(event, Ended) and event.end == "aborted"):  # it only waits
                request.listener(event)

        wanted = rounds.advance(Round(folder, number), dataclasses.replace(request, listener=listener), REPLICATES)
        say(f"round {number} has {counted(len(wanted), 'run')}" if wanted else "the rounds have ended")

    return _with_request(folder, flags, run)


@command.command("round-shard")
@_folder
@_round
@click.argument("index", type=click.IntRange(0))
@_flags
def round_shard(folder: Folder, number: int, index: int, flags: tuple[str, ...]) -> int:
    """Compute or resume one shard's share of round NUMBER. FLAGS go to henad-cli."""
    from henad.cli.study import run_until_signal
    from henad.explore.delegation import compute_part
    from henad.study.workflow import rounds

    def run(request: "Request") -> None:
        if share := rounds.share_of(Round(folder, number), index, request, REPLICATES):
            run_until_signal(share[0], functools.partial(compute_part, wanted=share[1]))

    return _with_request(folder, flags, run)


@command.command()
@_folder
@_flags
def confirm(folder: Folder, flags: tuple[str, ...]) -> int:
    """Confirm a search's best candidates, if it has any. FLAGS go to `henad confirm`."""
    from henad.cli.commands.confirm import command as confirm_command
    from henad.plan.spec import read_spec
    from henad.store.files import CONFIRMATION
    from henad.store.manifest import read_manifest

    if not steps.has_leaders(read_manifest(folder.tables)):
        say("no candidate has a score, so there is nothing to confirm")
        return OK
    steps.wait_until_idle(folder.tables / CONFIRMATION)
    spec, _ = read_spec(folder.spec)
    models = (f"--models={file}" for file in spec.models)
    return _finish(confirm_command, [str(folder.tables), *models, f"--device={folder.version.device}", *flags])


@command.command()
@_folder
@click.option("--choices", required=True, metavar="JSON", help="The spec's [report], over the model's labels.")
def label(folder: Folder, choices: str) -> None:
    """Note in FOLDER's manifest how its results are to be shown."""
    _say_where(labelling.label(folder, choices))


@command.command()
@_folder
@_spec
def claim(folder: Folder, spec: Path) -> None:
    """Make FOLDER the published version, unless the study has been edited since it was frozen."""
    _say_where(publishing.claim(folder, spec))


@command.command()
@_folder
def show(folder: Folder) -> None:
    """Copy the results of FOLDER into results/NAME."""
    publishing.publish(folder)


def _resume(folder: Folder, out: Path, *flags: str) -> int:
    from henad.cli.modes import run_mode

    steps.wait_until_idle(out)
    return _as_henad_cli(folder, out, flags, run_mode)


def _with_request(folder: Folder, flags: tuple[str, ...], run: "Callable[[Request], None]") -> int:
    """Call `run` with what henad-cli makes of the frozen spec and `flags`."""
    from henad.cli.flag_spec import spec_of
    from henad.cli.study import request_of
    from henad.explore.models import available_models

    def mode(given: "Flags", host: "Host") -> int:
        spec, source = spec_of(given)
        run(request_of(given, host, spec, source, available_models(spec.models).named(spec.model)))
        return OK

    return _as_henad_cli(folder, folder.tables, flags, mode)


def _as_henad_cli(folder: Folder, out: Path, flags: tuple[str, ...], mode: "Callable[[Flags, Host], int]") -> int:
    from henad.cli.flags import Host, command_for

    arguments = [f"--spec={folder.spec}", f"--out={out}", "--resume", *flags]
    return _finish(command_for(Host(None, "henad-cli", __version__, "", arguments), mode), arguments)


def _finish(other: click.Command, arguments: list[str]) -> int:
    """A job with failed runs is finished. It must not be retried, or hold up the report."""
    with other.make_context(other.name, list(arguments)) as context:
        status = other.invoke(context) or OK
    return OK if status == SOME_RUNS_NOT_OK else status


def _say_where(old: Path | None) -> None:
    if old:
        say(f"the files that were published are in {old}")
