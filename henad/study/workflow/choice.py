"""Picks the version of a study that the workflow is to show."""

from henad.errors import HenadError
from henad.store.files import MANIFEST, RUNS, SERIES, SUMMARY
from henad.store.manifest import read_manifest
from henad.study.workflow.layout import DECLARED, Folder, Study
from henad.study.workflow.live import LiveStudy
from henad.study.workflow.showing import is_copy_of


def choose_folder(study: Study, live: LiveStudy, shards: int, *, retry_failed: bool) -> Folder:
    """A finished version is kept whatever its shard count. A repeat takes the sound runs of those before it."""
    shown = study.shown()
    same = [folder for folder in (shown, *study.folders()) if folder and folder.version.key == live.key]
    repeat = max((folder.version.repeat for folder in same), default=0)
    latest = (folder for folder in same if folder.version.repeat == repeat)
    finished = next((folder for folder in latest if folder == shown or folder.is_computed), None)
    if finished is None:
        return Folder(study, live.version(shards, repeat + bool(same and retry_failed)))
    if _is_damaged(finished) or (retry_failed and _may_have_failed_runs(finished)):
        return Folder(study, live.version(shards, repeat + 1))
    return finished


def _is_damaged(folder: Folder) -> bool:
    """Whether putting it on show could lose something, since Snakemake first deletes the files that are there."""
    if folder.is_computed and not all((folder.tables / name).exists() for name in (RUNS, SERIES, SUMMARY, MANIFEST)):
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
