"""Where a study's files are: each version in `work/NAME/ID/`, and a copy of the current one in `results/NAME/`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from henad.errors import HenadError
from henad.store.files import MANIFEST, RUNS, SERIES, SUMMARY

REPORT = "report.html"
# What every study publishes. Rules can ask for these by name.
DECLARED = (RUNS, SERIES, SUMMARY, MANIFEST, REPORT)
MARKER_PREFIX, KEPT_PREFIX = ".henad-", "kept-"

SEARCH, UNCONFIRMED = "search", ("pse", "abc")  # the algorithms that have no leaders to confirm
PRECISION = "precision"
SHARDED, SEARCHED = "[0-9]+", f"(?:{'|'.join([SEARCH, *UNCONFIRMED])})"
IN_ROUNDS = f"(?:{SEARCHED}|{PRECISION})"


def id_pattern(
    jobs: str = f"(?:{SHARDED}|{IN_ROUNDS})",
    *,
    spread: bool | None = None,
    gpu: bool | None = None,
    repeat: bool | None = None,
) -> str:
    """Matches the ids of one kind of study, which is how a version gets its rules."""
    shards = {None: "(?:-x[0-9]+)?", True: "-x[0-9]+", False: ""}[spread]
    backend = {None: "(?:-gpu)?", True: "-gpu", False: ""}[gpu]
    count = {None: "(?:-r[0-9]+)?", True: "-r[0-9]+", False: ""}[repeat]
    return f"[0-9a-f]+-{jobs}{shards}{backend}{count}"


@dataclass(frozen=True)
class Version:
    """One state of a study. Its text is its id, such as `5f0c2a9be1d7-7`.

    Attributes:
        key: A hash of all that decides the results.
        jobs: The number of shards, or the kind of study that goes in rounds.
        repeat: Counts the times that this key was started afresh, to retry failed runs or to check older ones.
        spread: The number of shards that share each round.
    """

    key: str
    jobs: str
    gpu: bool = False
    repeat: int = 0
    spread: int = 1

    @staticmethod
    def parse(id: str) -> "Version | None":
        if not re.fullmatch(id_pattern(), id):
            return None
        key, jobs, *marks = id.split("-")
        numbers = {mark[0]: int(mark[1:]) for mark in marks if mark != "gpu"}
        return Version(key, jobs, "gpu" in marks, numbers.get("r", 0), numbers.get("x", 1))

    @property
    def device(self) -> Literal["cpu", "gpu"]:
        return "gpu" if self.gpu else "cpu"

    @property
    def has_rounds(self) -> bool:
        """Whether its runs are added to its tables as they come, with no merge."""
        return not self.jobs.isdigit()

    @property
    def shards(self) -> int:
        return self.spread if self.has_rounds else int(self.jobs)

    def __str__(self) -> str:
        marks = [
            *[f"x{self.spread}"] * (self.spread > 1),
            *["gpu"] * self.gpu,
            *[f"r{self.repeat}"] * bool(self.repeat),
        ]
        return "-".join([self.key, self.jobs, *marks])


@dataclass(frozen=True)
class Study:
    """`root` is the workflow's directory."""

    root: Path
    name: str

    @property
    def work(self) -> Path:
        return self.root / "work" / self.name

    @property
    def results(self) -> Path:
        return self.root / "results" / self.name

    @property
    def logs(self) -> Path:
        return self.root / "logs" / self.name

    def folders(self) -> list["Folder"]:
        versions = (Version.parse(path.name) for path in sorted(self.work.glob("*")))
        return [Folder(self, version) for version in versions if version]

    def latest_round(self) -> int:
        """Of the job that waits for the study's sources."""
        rounds = (path.name.removeprefix("sources-") for path in self.work.glob("sources-*"))
        return max((int(each) for each in rounds if each.isdecimal()), default=0)

    def kept(self) -> list[Path]:
        """Folders with files that were published, and that no version held."""
        return sorted(self.work.glob(f"{KEPT_PREFIX}*"))

    def published(self) -> "Folder | None":
        markers = self.results.glob(f"{MARKER_PREFIX}*")
        versions = (Version.parse(marker.name.removeprefix(MARKER_PREFIX)) for marker in markers)
        return next((Folder(self, version) for version in versions if version), None)


@dataclass(frozen=True)
class Folder:
    """The files of one version."""

    study: Study
    version: Version

    @staticmethod
    def at(path: Path) -> "Folder":
        version = Version.parse(path.name)
        if version is None or path.parent.parent.name != "work":
            raise HenadError(f"'{path}' is not a folder of the workflow, as in work/NAME/ID")
        return Folder(Study(path.parents[2], path.parent.name), version)

    @property
    def path(self) -> Path:
        return self.study.work / str(self.version)

    @property
    def spec(self) -> Path:
        return self.path / "spec" / "spec.toml"

    @property
    def record(self) -> Path:
        """What the Snakefile needs to know of the frozen study."""
        return self.path / "spec" / "study.json"

    @property
    def shards(self) -> Path:
        return self.path / "shards"

    @property
    def done(self) -> Path:
        return self.path / "done"

    @property
    def tables(self) -> Path:
        return self.path / "tables"

    @property
    def marker(self) -> Path:
        """Says that this version is published, and lists what of it is."""
        return self.study.results / f"{MARKER_PREFIX}{self.version}"

    @property
    def is_computed(self) -> bool:
        return (self.path / ("searched" if self.version.has_rounds else "merged")).exists()

    @property
    def is_published(self) -> bool:
        return self.marker.exists() and all((self.study.results / name).exists() for name in DECLARED)

    def result_directories(self) -> Iterator[Path]:
        yield self.tables
        yield from sorted(self.shards.glob("*"))

    def publishable(self) -> dict[str, Path]:
        """The files and folders to publish, by name."""
        paths = (*self.tables.glob("[!.]*"), *(self.path / "summary").glob("[!.]*"), self.path / REPORT)
        return {path.name: path for path in paths}
