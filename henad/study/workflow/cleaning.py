"""Finds and removes the versions that the published results have superseded."""

from dataclasses import dataclass
from pathlib import Path

from henad.errors import HenadError, unknown
from henad.store.differences import plan_difference, result_difference
from henad.store.manifest import read_manifest
from henad.study.workflow.layout import Folder, Study
from henad.study.workflow.publishing import remove, remove_folder
from henad.text import counted


@dataclass(frozen=True)
class Superseded:
    """`folder` is None for files that were moved out of `results/`."""

    path: Path
    folder: Folder | None
    description: str

    @property
    def bytes(self) -> int:
        return sum(file.lstat().st_size for file in self.path.rglob("*") if not file.is_dir())

    def remove(self) -> None:
        if self.folder is None:
            remove(self.path)
        else:
            remove_folder(self.folder)
            remove(self.folder.study.logs / self.path.name)


def studies_in(root: Path, names: tuple[str, ...] = ()) -> list[Study]:
    found = {path.name: Study(root, path.name) for path in sorted((root / "work").glob("*"))}
    found = {name: study for name, study in found.items() if study.folders() or study.kept()}
    if not found and not (root / "results").is_dir():
        raise HenadError(f"the workflow has run no study in '{root}'")
    if stranger := next((name for name in names if name not in found), None):
        raise unknown("study", stranger, found)
    return [found[name] for name in names or found]


def require_no_workflow(root: Path) -> None:
    if any((root / ".snakemake" / "locks").glob("*")):
        raise HenadError(f"Snakemake is running in '{root}'. If it has died, run `snakemake --unlock` first")


def superseded(study: Study) -> list[Superseded]:
    """Nothing while no version is published, since the next one may need the runs of any other."""
    published = study.published()
    if published is None or not published.is_published:
        return []
    old = [
        Superseded(other.path, other, _described(other, published)) for other in study.folders() if other != published
    ]
    moved = f"files that were moved out of {study.results}, perhaps edited or your own"
    return [*old, *(Superseded(path, None, moved) for path in study.kept())]


def _described(folder: Folder, published: Folder) -> str:
    if not folder.is_computed:
        return "unfinished"
    try:
        there, here = read_manifest(folder.tables), read_manifest(published.study.results)
    except HenadError as error:
        return str(error)
    spec = here.full_spec()
    difference = result_difference(there, spec, int(here.model.schema_hash, 16), here.digest, here.gpu_maths)
    if there.plan == here.plan and folder.version.gpu != published.version.gpu:
        difference = f"the same runs, on {'a GPU' if folder.version.gpu else 'the CPU'}"
    difference = difference or plan_difference(there.full_spec(), spec)
    return f"{counted(there.plan.runs, 'run')} from {there.timestamps.started[:10]}; {difference}"
