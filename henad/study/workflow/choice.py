"""Picks the version of a study that the workflow is to publish."""

from collections.abc import Callable
from pathlib import Path

from henad.errors import HenadError
from henad.store.files import MANIFEST, RUNS, SERIES, SUMMARY, parquet_name
from henad.store.manifest import Manifest, Origin, read_manifest
from henad.store.origins import has_other_inputs, present_origin, unchecked
from henad.study.workflow.layout import DECLARED, Folder, Study
from henad.study.workflow.live import LiveStudy
from henad.study.workflow.publishing import is_copy_of, readable_manifests
from henad.study.workflow.steps import earlier_results


def choose_folder(study: Study, live: LiveStudy, shards: int, *, retry_failed: bool) -> Folder:
    """A finished version is kept whatever its shard count. A repeat takes the sound runs of those before it.

    Runs that other software or input files computed enter only through a repeat, whose first job checks them.
    """
    published = study.published()
    same = [folder for folder in (published, *study.folders()) if folder and folder.version.key == live.key]
    repeat = max((folder.version.repeat for folder in same), default=0)
    latest = (folder for folder in same if folder.version.repeat == repeat)
    finished = next((folder for folder in latest if folder == published or folder.is_computed), None)
    if finished is None:
        folder = Folder(study, live.version(shards, repeat + bool(same and retry_failed)))
        earlier = [] if folder.version.repeat else earlier_results(folder)
        if _any_is(unchecked, [*folder.result_directories(), *earlier], live):
            return Folder(study, live.version(shards, folder.version.repeat + 1))
        return folder
    # Nothing is added to the published results, so an upgrade leaves them be.
    tables = finished.tables if finished.is_computed else study.results
    is_stale = _any_is(has_other_inputs if finished == published else unchecked, [tables], live)
    if is_stale or _is_damaged(finished) or (retry_failed and _may_have_failed_runs(finished)):
        return Folder(study, live.version(shards, repeat + 1))
    return finished


def _any_is(in_doubt: Callable[[Manifest, Origin], object], directories: list[Path], live: LiveStudy) -> bool:
    manifests = [
        each for each in readable_manifests(directories).values() if each.plan.results_fingerprint in live.fingerprints
    ]
    here = present_origin(live.model, manifests)
    return any(in_doubt(manifest, here) for manifest in manifests)


def _is_damaged(folder: Folder) -> bool:
    """Whether publishing it could lose something, since Snakemake first deletes the files that are there."""
    if folder.is_computed and not all((folder.tables / name).exists() for name in (RUNS, SERIES, SUMMARY, MANIFEST)):
        return True
    manifests = readable_manifests([folder.tables] * folder.is_computed).values()
    if not all((folder.tables / parquet_name(table)).exists() for each in manifests for table in each.recorded):
        return True
    present = [name for name in DECLARED if (folder.study.results / name).exists()]
    return (
        folder.is_computed
        and folder.marker.exists()
        and len(present) < len(DECLARED)
        and not is_copy_of(folder, present)
    )


def _may_have_failed_runs(folder: Folder) -> bool:
    try:
        results = read_manifest(folder.tables if folder.is_computed else folder.study.results).results
    except HenadError:
        return True
    return results is None or results.failed > 0
