"""What logging 10 million events adds to a study, against pyarrow writing the same table from memory.

Peak memory goes to stderr, and the case fails if it grows with the events.
"""

import os
import shlex
import sys
import time
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.scale import fresh
from benchmarks.timers import OURS, PYTHON, Timer, TimingFailed, self_timed, time_and_memory

STEPS = 100  # of 100,000 events each
MOST_BYTES_PER_ADDED_EVENT = 1


def study(steps: int, flags: str = "") -> tuple[float, int]:
    arguments = f"--models benchmarks/_log_models.py meetings --steps {steps} --threads 1 {flags}"
    return time_and_memory([*OURS.command, *shlex.split(arguments), "--out", fresh()])


def added_seconds() -> float:
    (without, _), (seconds, peak) = study(STEPS), study(STEPS, "--log contacts")
    _, longer_peak = study(4 * STEPS, "--log contacts")
    print(f"peak memory: {peak / 1e6:.0f} MB, and {longer_peak / 1e6:.0f} MB with 4 times the events", file=sys.stderr)
    if longer_peak - peak > MOST_BYTES_PER_ADDED_EVENT * 3 * STEPS * 100_000:
        raise TimingFailed("memory grows with the events")
    return seconds - without


def pyarrow_seconds() -> float:
    """In a process of its own, since a child's peak memory counts from its parent's."""
    out = fresh()
    study(STEPS, "--log contacts")
    return self_timed(PYTHON, f"-m benchmarks.logs {shlex.quote(str(out))}").seconds()


def write_again(out: Path) -> float:
    """With pyarrow's default settings, and as far as the disk, where ours is too."""
    import pyarrow.parquet as pq

    table = pq.read_table(out / "logs.contacts.parquet")
    began = time.perf_counter()
    with (out / "again.parquet").open("wb") as file:
        pq.write_table(table, file)
        file.flush()
        os.fsync(file.fileno())
    return time.perf_counter() - began


CASES = [
    Case(
        "log-events",
        "The time that a log of 10 million events adds to a study",
        Timer(OURS.label, added_seconds),
        Timer("pyarrow's write of the table", pyarrow_seconds),
        target=2,
        at_most=True,
    ),
]

if __name__ == "__main__":
    print(write_again(Path(sys.argv[1])))
