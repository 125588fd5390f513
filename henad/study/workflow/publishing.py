"""Changes what `results/NAME/` shows. A file there is deleted only if `work/` holds its equal."""

import contextlib
import datetime
import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from henad.durable import replacing
from henad.errors import HenadError
from henad.store.files import DESIGN, MANIFEST, MODEL_FOLDER, RESULT_NAMES, RUNS, SERIES, is_result_name
from henad.store.lock import LOCK, DirectoryBusy, require_idle
from henad.study.workflow.layout import KEPT_PREFIX, MARKER_PREFIX, REPORT, Folder, Study

if TYPE_CHECKING:
    from henad.store.manifest import Manifest

_OUR_NAMES = (*RESULT_NAMES, DESIGN, MODEL_FOLDER, REPORT)


def unpublish(study: Study, incoming: Folder | None = None) -> Path | None:
    """Empty `results/NAME/` of henad's files. Those without a copy in `work/` are moved there. Returns where.

    Every version's progress markers go too, so that one which is taken up again first gathers the runs of the others.
    """
    require_idle(study.results)
    published = study.published()
    listed = published.marker.read_text("utf-8").splitlines() if published else []
    there = {path.name for path in study.results.glob("*")}
    recorded = set(filter(is_result_name, there)).difference(RESULT_NAMES)
    names = recorded | there.intersection({*_OUR_NAMES, *listed, *(incoming.publishable() if incoming else ())})
    # Snakemake has deleted the marker of a version that is claimed a second time.
    holder = published or incoming
    # Runs that no version holds can be reused only if their directory stays whole.
    has_runs = holder and is_copy_of(holder, names & {RUNS, SERIES, MANIFEST, *recorded})
    copies = {name for name in names if holder and has_runs and is_copy_of(holder, [name])}
    for folder in study.folders():
        remove(folder.done)
    for name in copies:
        remove(study.results / name)
    kept = _keep(study, names - copies) if names - copies else None
    # Last, since after a kill only the marker tells which of the remaining files are ours.
    for marker in study.results.glob(f"{MARKER_PREFIX}*"):
        marker.unlink()
    return kept or (holder.tables if holder and names else None)


def _keep(study: Study, names: Iterable[str]) -> Path:
    study.work.mkdir(parents=True, exist_ok=True)
    kept = Path(tempfile.mkdtemp(prefix=f"{KEPT_PREFIX}{datetime.datetime.now():%Y%m%d-%H%M%S}-", dir=study.work))
    shutil.copymode(study.work, kept)
    (kept / "tables").mkdir()
    for name in names:
        shutil.move(study.results / name, kept / "tables" / name)
    return kept / "tables"


def claim(folder: Folder, spec: Path) -> Path | None:
    """Make room for `folder`, if it is still the study that `spec` describes. Returns where the old results are."""
    from henad.store.manifest import read_manifest
    from henad.study.workflow.live import LiveStudy

    kept = f"Its results are kept in '{folder.tables}', but not shown"
    try:
        live = LiveStudy(spec, folder.study, folder.version.device)
    except HenadError as error:
        raise HenadError(
            f"{error}\nThe study ran as it was before. {kept}. Fix that, and run the workflow again"
        ) from None
    if live.key != folder.version.key:
        raise HenadError(f"'{spec}' or its model was edited while the study ran. {kept}. Run the workflow again")
    tables = read_manifest(folder.tables)
    if tables.plan.results_fingerprint not in live.fingerprints:
        raise HenadError(f"'{folder.path}' was computed by another version of henad or of the model. Delete it")
    old = unpublish(folder.study, folder)
    folder.study.results.mkdir(parents=True, exist_ok=True)
    folder.marker.write_text("".join(f"{name}\n" for name in sorted(folder.publishable())), "utf-8")
    # The tables now hold every run of this key.
    remove(folder.shards)
    for other in folder.study.folders():
        if other != folder and other.version.key == folder.version.key and _is_superseded(other, tables):
            with contextlib.suppress(DirectoryBusy):
                remove_folder(other)
    return old if old and old.exists() else None


def _is_superseded(other: Folder, tables: "Manifest") -> bool:
    """Not if it has runs from other software or input files, which `tables` did not take."""
    from henad.store.origins import differences, origins_of

    taken = origins_of(tables)
    held = (
        origin
        for manifest in readable_manifests(other.result_directories()).values()
        for origin in origins_of(manifest)
    )
    return all(any(not differences(origin, each) for each in taken) for origin in held)


def readable_manifests(directories: Iterable[Path]) -> "dict[Path, Manifest]":
    found = {}
    for directory in directories:
        if (directory / MANIFEST).exists():
            from henad.store.manifest import read_manifest

            with contextlib.suppress(HenadError):
                found[directory] = read_manifest(directory)
    return found


def publish(folder: Folder) -> None:
    """Copies, since a link dangles in an archive, and an edit through one would damage the original."""
    for name, source in sorted(folder.publishable().items(), key=lambda item: item[0] == MANIFEST):
        for relative in _files_in(source):
            target = folder.study.results / name / relative
            target.parent.mkdir(parents=True, exist_ok=True)
            with (source / relative).open("rb") as original, replacing(target) as copy:
                shutil.copyfileobj(original, copy, 1 << 20)


def is_copy_of(folder: Folder, names: Iterable[str]) -> bool:
    """Whether `folder` holds the equal of each published file under these names."""
    originals, results = folder.publishable(), folder.study.results
    try:
        return all(
            filecmp.cmp(results / name / relative, originals[name] / relative, shallow=False)
            for name in names
            for relative in _files_in(results / name)
        )
    except (KeyError, OSError):
        return False


def _files_in(path: Path) -> list[Path]:
    """Relative to `path`, which may itself be a file."""
    if not path.is_dir():
        return [Path()]
    return [file.relative_to(path) for file in path.rglob("*") if not file.is_dir() and file.name != LOCK]


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def remove_folder(folder: Folder) -> None:
    """Refuses while a job writes there. The markers go first, so that no remnant passes for a finished study."""
    for directory in folder.result_directories():
        require_idle(directory)
    for path in sorted(folder.path.iterdir(), key=lambda path: (path.is_dir(), path != folder.done)):
        remove(path)
    remove(folder.path)
