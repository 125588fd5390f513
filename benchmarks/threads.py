"""One large run on many threads against one."""

import os

from benchmarks.cases import Case
from benchmarks.first_drafts import published
from benchmarks.grids import square
from benchmarks.timers import OURS, stepping

THREADS = int(os.environ.get("HENAD_THREADS") or os.cpu_count() or 1)


def on_threads(id: str, file: str, size: str, settings: str, ticks: int, share: float | None = None) -> Case:
    """`share` of the threads is the target."""
    arguments = f"{published(id, file)} {settings} --steps {ticks} --seed 1 --reps 3"
    return Case(
        f"{id.replace('_', '-')}-threads",
        f"`{id}` as first typed, {size}, {ticks} steps, on {THREADS} threads",
        stepping(OURS, f"{arguments} --threads {THREADS}"),
        stepping(OURS, f"{arguments} --threads 1", "one thread"),
        target=share and share * THREADS,
        rounds=2,
    )


CASES = [
    on_threads("sir_by_formula", "textbook", "4096²", square(4096), 100, 0.75),
    on_threads("network_sis", "textbook", "1,048,576 nodes", "", 200, 0.75),
    on_threads("sis", "epidemics", "200,000 people", "--set people=200000", 20),
    on_threads("spatial_pd", "spatial_pd", "500²", square(500), 10),
]
