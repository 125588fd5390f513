"""The states that a result directory goes through while it is written."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from henad.durable import sync_directory
from henad.errors import HenadError
from henad.store.columns import search_columns
from henad.store.files import LAST_TABLES, PRECISION, SUMMARY, result_file_in
from henad.store.lock import require_idle
from henad.store.manifest import Manifest, ManifestStatus, Results, now, write_manifest
from henad.store.recorded import recorded_files
from henad.store.table_hashes import hash_tables


def require_no_results(directory: Path, hint: str = "", *, holding_lock: bool = False) -> None:
    if directory.exists() and not directory.is_dir():
        raise HenadError(f"'{directory}' is not a directory")
    if not holding_lock:
        require_idle(directory)
    if name := result_file_in(directory):
        raise HenadError(f"'{directory}' already holds results ({name}){hint}")


def begin(directory: Path, manifest: Manifest) -> None:
    """Write a manifest that says `running`, and remove the tables that would be stale until the end."""
    write_manifest(directory, manifest)
    own = [*search_columns(manifest).keys() & LAST_TABLES, *[PRECISION] * bool(manifest.precision)]
    for name in (SUMMARY, *own):  # another of those names may be a user's
        (directory / name).unlink(missing_ok=True)


def finish(directory: Path, manifest: Manifest, status: ManifestStatus, results: Results | None) -> None:
    if manifest.extensions and status in ("complete", "incomplete"):
        for files in recorded_files(directory, manifest):
            files.seal()
        manifest.extensions.tables = hash_tables(directory, manifest)
    manifest.status, manifest.results = status, results
    manifest.timestamps.finished_unix_ms, manifest.timestamps.finished = now()
    write_manifest(directory, manifest)
    sync_directory(directory)


@contextlib.contextmanager
def marking_failure(directory: Path, manifest: Manifest) -> Iterator[None]:
    """Record an error or an interrupt in the manifest, if that can still be written."""
    try:
        yield
    except BaseException as error:
        if manifest.status == "running":
            with contextlib.suppress(OSError):
                finish(directory, manifest, "failed" if isinstance(error, Exception) else "aborted", None)
        raise
