"""`henad summarize` and `henad report` at scale: their time against a tenth of the runs, their memory and the page.

The studies are swept once, untimed, into a temporary folder, which takes about 400 MB. Peak memory and the page's size
go to stderr, and a case fails if either is over its limit.
"""

import functools
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.timers import OURS, Timer, TimingFailed, run, time_and_memory

MOST_MEMORY, MOST_PAGE_BYTES = 10**9, 10**7
HENAD = (sys.executable, "-c", "from henad.cli import henad_main; henad_main()")
TINY_SIR = "sir --set grid_width=6 --set grid_height=6 --set initial_infected_pct=0.1 --steps 9"
DESIGNS = {
    "grid": lambda runs: (
        f"--vary infection_rate=0.02:0.5:0.02 --vary recovery_rate=0.025:0.5:0.025 --reps {runs // 500}"
    ),
    "sample": lambda runs: f"--vary infection_rate=0.02:0.5 --vary recovery_rate=0.02:0.5 --sample lhs:{runs}",
    "replicates": lambda runs: f"--vary infection_rate=0.1,0.2 --reps {runs // 2}",
}


@functools.cache
def study(design: str, runs: int) -> tempfile.TemporaryDirectory[str]:
    """Each run has ten series rows."""
    folder = tempfile.TemporaryDirectory(prefix="henad-benchmark-")
    run(OURS, f"{TINY_SIR} {DESIGNS[design](runs)} --out '{folder.name}'")
    return folder


def both_commands(design: str, runs: int) -> Timer:
    def seconds() -> float:
        directory = study(design, runs).name
        began = time.perf_counter()
        summary, report = (time_and_memory([*HENAD, name, directory])[1] for name in ("summarize", "report"))
        elapsed, page = time.perf_counter() - began, Path(directory, "report.html").stat().st_size
        sizes = f"summarize peaks at {summary / 1e6:.0f} MB, report at {report / 1e6:.0f} MB; page {page / 1e6:.1f} MB"
        print(f"{design}, {runs:,} runs: {sizes}", file=sys.stderr)
        if max(summary, report) > MOST_MEMORY or page > MOST_PAGE_BYTES:
            raise TimingFailed(sizes)
        return elapsed

    return Timer(f"{runs:,} runs", seconds)


def case(design: str, shape: str) -> Case:
    work = f"Summary and report of 1,000,000 runs with 10 million series rows, as {shape}"
    timers = both_commands(design, 1_000_000), both_commands(design, 100_000)
    return Case(f"analysis-{design}", work, *timers, target=12, at_most=True, rounds=1, warm_up=False)


CASES = [case("grid", "500 configs"), case("sample", "a million configs"), case("replicates", "two configs")]
