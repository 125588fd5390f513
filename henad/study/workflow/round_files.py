"""The files of one round, in a version's `done` folder. The Snakefile reads them, so this imports little."""

import dataclasses
import json
import re
from dataclasses import dataclass
from pathlib import Path

from henad.durable import replacing
from henad.study.workflow.layout import Folder

_PLAN_NAME = re.compile(r"round-([0-9]+)\.json")


@dataclass(frozen=True)
class RoundPlan:
    """What a round is to do.

    Attributes:
        shards: The jobs that share its runs. With none, the study has ended.
        confirms: Whether the runs are those that confirm a search's leaders.
        reuse: The directories of earlier versions that have passed their check.
    """

    shards: int
    confirms: bool
    reuse: list[str]


@dataclass(frozen=True)
class Round:
    folder: Folder
    number: int

    @staticmethod
    def all_of(folder: Folder) -> list["Round"]:
        """Those that have a plan, in order. Only the last two are kept."""
        names = (_PLAN_NAME.fullmatch(path.name) for path in folder.done.glob("round-*.json"))
        return [Round(folder, number) for number in sorted(int(name[1]) for name in names if name)]

    @staticmethod
    def part(folder: Folder, index: int, *, confirms: bool) -> Path:
        """The result directory of a shard, until its runs are in the study's tables."""
        return folder.shards / f"{'confirm-' * confirms}{index}"

    @property
    def previous(self) -> "Round | None":
        return Round(self.folder, self.number - 1) if self.number else None

    @property
    def runs_file(self) -> Path:
        return self._file(".npz")

    def marker(self, index: int) -> Path:
        return self._file(f".shard-{index}")

    def plan(self) -> RoundPlan | None:
        try:
            return RoundPlan(**json.loads(self._file(".json").read_bytes()))
        except FileNotFoundError:
            return None

    def write_plan(self, plan: RoundPlan) -> None:
        with replacing(self._file(".json")) as file:
            file.write(json.dumps(dataclasses.asdict(plan)).encode())

    def remove_files(self) -> None:
        for path in (self._file(".json"), *self.folder.done.glob(self._file(".*").name)):
            path.unlink(missing_ok=True)

    def _file(self, ending: str) -> Path:
        return self.folder.done / f"round-{self.number}{ending}"
