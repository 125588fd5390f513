"""The steps of a study that is spread over jobs round by round: a search, or a sweep with a precision."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from henad.errors import HenadError
from henad.explore.delegation import Delegation, Wanted
from henad.explore.request import Request
from henad.explore.rounds import run_in_rounds
from henad.explore.search import run_search
from henad.plan.spec import SpecSource
from henad.store.files import CONFIRMATION
from henad.store.manifest import Manifest, read_manifest
from henad.study.workflow.layout import SEARCH, Folder
from henad.study.workflow.publishing import readable_manifests, remove
from henad.study.workflow.round_files import Round, RoundPlan
from henad.study.workflow.steps import earlier_results, has_leaders, wait_until_idle

if TYPE_CHECKING:
    from henad.study.confirm import Confirmation


def advance(round: Round, request: Request, confirming_replicates: int) -> Wanted | None:
    """Take in what the shards have computed, and plan this round. Returns its runs, or None if the study has ended.

    The tables and the shards' directories hold all that counts, so this may be repeated at any time.
    """
    folder, previous = round.folder, round.previous
    for directory in (*folder.result_directories(), folder.tables / CONFIRMATION):
        wait_until_idle(directory)
    round.remove_files()
    before = previous.plan() if previous else None
    # Earlier versions' runs are checked once, since a check computes some of them again.
    reuse = list(readable_manifests(map(Path, before.reuse))) if before else earlier_results(folder)
    delegation = Delegation([], trusted=set(reuse) if before else set())
    if not _finished(folder.tables):
        _resume(folder, dataclasses.replace(request, out=folder.tables, reuse=reuse), delegation, confirms=False)
    ended = _finished(folder.tables) if folder.version.jobs == SEARCH else None
    if confirms := bool(ended and has_leaders(ended)):
        confirmation, out = _confirmation(folder, confirming_replicates), folder.tables / CONFIRMATION
        if not _finished(out):
            _resume(folder, dataclasses.replace(_confirming(confirmation, request), out=out), delegation, confirms=True)
        if delegation.wanted is None:
            confirmation.write_leaders(out)

    wanted = delegation.wanted
    if wanted and previous and before and before.confirms == confirms:
        _require_progress(previous, before, wanted)
    if wanted:
        wanted.write(round.runs_file)
    shards = min(folder.version.shards, len(wanted or ()))
    round.write_plan(RoundPlan(shards, confirms, [str(each) for each in reuse if each in delegation.trusted]))
    for old in Round.all_of(folder):
        if old.number < round.number - 1:
            old.remove_files()
    return wanted


def _resume(folder: Folder, request: Request, delegation: Delegation, *, confirms: bool) -> None:
    directories = [Round.part(folder, index, confirms=confirms) for index in range(folder.version.shards)]
    delegation.parts = list(readable_manifests(directories))
    (run_search if request.spec.search else run_in_rounds)(request, delegation)
    for directory in set(directories) - delegation.unspent:
        # Whole, so that a kill leaves no remnant that passes for a part.
        remove(spent := folder.path / "spent.tmp")
        if directory.exists():
            directory.rename(spent)
            remove(spent)


def _require_progress(previous: Round, plan: RoundPlan, wanted: Wanted) -> None:
    """Otherwise the workflow would submit the same jobs for ever."""
    is_done = all(previous.marker(index).exists() for index in range(plan.shards))
    if plan.shards and is_done and np.array_equal(Wanted.read(previous.runs_file).run_ids, wanted.run_ids):
        for round in Round.all_of(previous.folder):
            round.remove_files()
        raise HenadError(f"the shards of round {previous.number} left no run that can be used. Run the workflow again")


def share_of(round: Round, index: int, request: Request, confirming_replicates: int) -> tuple[Request, Wanted] | None:
    """What a shard computes. None if the round is over, as it may be for a job that outlived its controller."""
    if (plan := round.plan()) is None or index >= plan.shards or round.marker(index).exists():
        return None
    wanted, out = Wanted.read(round.runs_file), Round.part(round.folder, index, confirms=plan.confirms)
    if plan.confirms:
        request = _confirming(_confirmation(round.folder, confirming_replicates), request)
    wait_until_idle(out)
    return dataclasses.replace(request, out=out), wanted[index :: plan.shards]


def _finished(directory: Path) -> Manifest | None:
    manifest = readable_manifests([directory]).get(directory)
    return manifest if manifest and manifest.status == "complete" else None


def _confirmation(folder: Folder, replicates: int) -> "Confirmation":
    from henad.study.confirm import Confirmation  # which no other round needs to wait for

    return Confirmation(folder.tables, read_manifest(folder.tables), None, replicates)


def _confirming(confirmation: "Confirmation", request: Request) -> Request:
    confirmation.spec.execution = request.spec.execution
    return dataclasses.replace(request, spec=confirmation.spec, source=SpecSource())
