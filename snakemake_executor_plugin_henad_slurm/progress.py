"""Whether a job has left more than any before it. A rule names its result directory in `params.resumes`."""

import contextlib
from pathlib import Path

from snakemake_interface_executor_plugins.jobs import JobExecutorInterface as Job


class Progress:
    def __init__(self) -> None:
        self._furthest: dict[Job, dict[str, int]] = {}

    def has_grown(self, job: Job) -> bool:
        """Since the last call. A job that does the same work again each time has not."""
        directory = None if job.is_group() else job.params.get("resumes")
        furthest = self._furthest.setdefault(job, {})
        grown = {name: mark for name, mark in _marks(directory).items() if mark > furthest.get(name, 0)}
        furthest |= grown
        return bool(grown)


def _marks(directory: str | None) -> dict[str, int]:
    """The number of runs written, and the tick of each checkpoint."""
    marks: dict[str, int] = {}
    if directory:
        with contextlib.suppress(OSError), Path(directory, "runs.csv").open("rb") as runs:
            marks["runs"] = sum(block.count(b"\n") for block in iter(lambda: runs.read(1 << 20), b"")) - 1
        for checkpoint in Path(directory, "checkpoints").glob("*.checkpoint"):
            run, _, tick = checkpoint.stem.rpartition("-")
            if tick.isdecimal():
                marks[run] = max(marks.get(run, 0), int(tick) + 1)
    return marks
