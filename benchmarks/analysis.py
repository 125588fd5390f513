"""`henad summarize` and `henad report` at scale: against a tenth of the runs, and against `HENAD_RELEASE`.

The studies are swept once, untimed, into a temporary folder, which takes about 400 MB each. Peak memory and the page's
size go to stderr, and a case fails if either is over its limit.
"""

import functools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.timers import HENAD, OURS, RELEASE, Program, Timer, TimingFailed, run, time_and_memory

MOST_MEMORY, MOST_PAGE_BYTES = 10**9, 10**7
COMMANDS = ("summarize", "report")
TINY_SIR = "sir --set grid_width=6 --set grid_height=6 --set initial_infected_pct=0.1 --steps 9"
DESIGNS = {
    "grid": lambda runs: (
        f"--vary infection_rate=0.02:0.5:0.02 --vary recovery_rate=0.025:0.5:0.025 --reps {runs // 500}"
    ),
    "sample": lambda runs: f"--vary infection_rate=0.02:0.5 --vary recovery_rate=0.02:0.5 --sample lhs:{runs}",
    "replicates": lambda runs: f"--vary infection_rate=0.1,0.2 --reps {runs // 2}",
}


@functools.cache
def study(program: Program, design: str, runs: int) -> tempfile.TemporaryDirectory[str]:
    """Each run has ten series rows."""
    folder = tempfile.TemporaryDirectory(prefix="henad-benchmark-")
    run(program, f"{TINY_SIR} {DESIGNS[design](runs)} --out '{folder.name}'")
    return folder


def both_commands(design: str, runs: int) -> Timer:
    def seconds() -> float:
        directory = study(OURS, design, runs).name
        summary, report = (time_and_memory([*HENAD.command, name, directory]) for name in COMMANDS)
        page = Path(directory, "report.html").stat().st_size
        peaks = f"summarize peaks at {summary[1] / 1e6:.0f} MB, report at {report[1] / 1e6:.0f} MB"
        sizes = f"{peaks}; page {page / 1e6:.1f} MB"
        print(f"{design}, {runs:,} runs: {sizes}", file=sys.stderr)
        if max(summary[1], report[1]) > MOST_MEMORY or page > MOST_PAGE_BYTES:
            raise TimingFailed(sizes)
        return summary[0] + report[0]

    return Timer(f"{runs:,} runs", seconds)


def by_release(release: Program, design: str, runs: int) -> Timer:
    """On a study of its own, since it cannot open ours. Its `henad` stands beside its `henad-cli`."""
    henad = Program(release.label, (str(Path(release.command[0]).with_name("henad")),))

    def seconds() -> float:
        directory = study(release, design, runs).name
        return sum(run(henad, f"{name} '{directory}'")[0] for name in COMMANDS)

    return Timer(release.label, seconds)


def cases(design: str, shape: str) -> Iterator[Case]:
    work = f"Summary and report of 1,000,000 runs with 10 million series rows, as {shape}"
    ours = both_commands(design, 1_000_000)
    yield Case(f"analysis-{design}", work, ours, both_commands(design, 100_000), target=12, at_most=True, rounds=1)
    if RELEASE:
        yield Case(f"analysis-{design}-release", work, ours, by_release(RELEASE, design, 1_000_000), target=3, rounds=1)


CASES = [*cases("grid", "500 configs"), *cases("sample", "a million configs"), *cases("replicates", "two configs")]
