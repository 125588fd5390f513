"""How a sweep's time and memory grow with its runs, on 32² runs of 10 steps.

The studies go in a temporary folder, which takes about 3 GB. Peak memory goes to stderr, and a case fails if it is over
its limit.
"""

import functools
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.timers import OURS, Timer, TimingFailed, time_and_memory, whole_process

SMALL, LARGE = 100_000, 1_000_000
MOST_BYTES_PER_ADDED_RUN = 64
MOST_SHARD_BYTES = 500_000_000
TINY = "sir --set grid_width=32 --set grid_height=32 --steps 10"

Command = list[str | Path]


@functools.cache
def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="henad-benchmark-")


def fresh() -> Path:
    folder = Path(scratch().name, "out")
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def study(runs: int, *more: str | Path) -> Command:
    return [*OURS.command, *shlex.split(f"{TINY} --vary infection_rate=0.01:1:0.01 --reps {runs // 100}"), *more]


@functools.cache
def swept(runs: int) -> Path:
    folder = Path(scratch().name, f"swept-{runs}")
    time_and_memory(study(runs, "--out", folder))
    return folder


@functools.cache
def dealt(runs: int, shards: int) -> list[Path]:
    folder = Path(scratch().name, f"dealt-{runs}-{shards}")
    time_and_memory(study(runs, "--reuse", swept(runs), "--deal", str(shards), "--out", folder))
    return sorted(folder.iterdir())


def sweep(runs: int) -> Command:
    return study(runs, "--out", fresh())


def resume(runs: int) -> Command:
    """Of a directory that lacks every tenth run, so both tables are read, added to and put in order."""
    out = fresh()
    with_gaps: Command = [*OURS.command, "--merge", *dealt(runs, 10)[1:], "--out", out]
    time_and_memory(with_gaps, allowed=3)
    return study(runs, "--resume", "--out", out)


def merge(runs: int, shards: int = 10) -> Command:
    return [*OURS.command, "--merge", *dealt(runs, shards), "--out", fresh()]


def reuse(runs: int) -> Command:
    return study(runs, "--reuse", swept(runs), "--out", fresh())


def deal(shards: int) -> Command:
    return study(SMALL, "--reuse", swept(SMALL), "--deal", str(shards), "--out", fresh())


def growth(name: str, work: str, command: Callable[[int], Command]) -> Case:
    peaks: dict[int, int] = {}

    def timer(runs: int) -> Timer:
        def seconds() -> float:
            elapsed, peaks[runs] = time_and_memory(command(runs))
            if runs == SMALL:  # timed second
                added = (peaks[LARGE] - peaks[SMALL]) / (LARGE - SMALL)
                memory = f"{peaks[SMALL] / 1e6:.0f} MB to {peaks[LARGE] / 1e6:.0f} MB, {added:.0f} bytes per added run"
                print(f"{name}: peak memory {memory}", file=sys.stderr)
                if added > MOST_BYTES_PER_ADDED_RUN:
                    raise TimingFailed(memory)
            return elapsed

        return Timer(f"{runs:,} runs", seconds)

    return Case(name, f"{work}, 1,000,000 runs", timer(LARGE), timer(SMALL), 12, at_most=True, rounds=1, warm_up=False)


def with_few_files(label: str, command: Callable[[], Command]) -> Timer:
    return Timer(label, lambda: time_and_memory(command(), open_files=256)[0])


def first_run_of_a_large_plan() -> float:
    factors = "--vary infection_rate=0.00025:1:0.00025 --vary recovery_rate=0.00025:1:0.00025"
    command = [*OURS.command, *shlex.split(f"{TINY} {factors} --shard 0/1000 --json --out"), os.fspath(fresh())]
    seconds, peak = time_and_memory(command, until='"explore_run"')
    print(f"large-plan: peak memory {peak / 1e6:.0f} MB", file=sys.stderr)
    if peak > MOST_SHARD_BYTES:
        raise TimingFailed(f"{peak / 1e6:.0f} MB")
    return seconds


CASES = [
    growth("scale-sweep", "Sweep", sweep),
    growth("scale-resume", "Resume with a tenth missing", resume),
    growth("scale-merge", "Merge of 10 shards", merge),
    growth("scale-reuse", "Reuse of every run", reuse),
    Case(
        "large-plan",
        "To the first run of shard 0 of 1,000, in a plan of 16 million configs",
        Timer("henad", first_run_of_a_large_plan),
        whole_process(OURS, f"{TINY} --out {{out}}", "a sweep of one run"),
        target=10,
        at_most=True,
        rounds=1,
    ),
    Case(
        "merge-1000",
        "Merge of 100,000 runs from 1,000 shards, with 256 open files allowed",
        with_few_files("henad", lambda: merge(SMALL, 1000)),
        with_few_files("10 shards", lambda: merge(SMALL)),
        at_most=True,
        rounds=1,
        warm_up=False,
    ),
    Case(
        "deal-1000",
        "Dealing 100,000 runs into 1,000 shards, with 256 open files allowed",
        with_few_files("henad", lambda: deal(1000)),
        with_few_files("10 shards", lambda: deal(10)),
        at_most=True,
        rounds=1,
        warm_up=False,
    ),
]
