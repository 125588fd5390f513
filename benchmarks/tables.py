"""Studies whose runs are so short that the time around them counts: writing tables, and carrying them over."""

import shlex
from collections.abc import Callable

from benchmarks import gpu, grids, scale
from benchmarks.cases import Case
from benchmarks.threads import THREADS
from benchmarks.timers import OURS, PYTHON, RELEASE, Program, Timer, time_and_memory, whole_process

PLAIN = "--models benchmarks/_plain_models.py drift --vary speed=0:0.9:0.1 --reps 400 --steps 10 --out {out}"
READ = "import sys, pyarrow.csv; [pyarrow.csv.read_csv(f'{sys.argv[1]}/{name}.csv') for name in ('runs', 'series')]"


def read_by_pyarrow() -> float:
    return whole_process(PYTHON, shlex.join(["-c", READ, str(scale.swept(scale.LARGE))])).seconds()


def carried_over(name: str, work: str, command: Callable[[int], scale.Command]) -> Case:
    ours = Timer(OURS.label, lambda: time_and_memory(command(scale.LARGE))[0])
    baseline = Timer("pyarrow's read of both tables", read_by_pyarrow)
    work = f"{work}, 1,000,000 runs with the summary, whole process"
    return Case(f"million-{name}", work, ours, baseline, target=2, at_most=True, rounds=2, warm_up=False)


def against_release(release: Program) -> list[Case]:
    on_a_card = Program(release.label, (*release.command, "--require-gpu"))
    return [
        Case(
            "plain-runs",
            "4,000 trivial runs of a plain model, whole process",
            whole_process(OURS, PLAIN),
            whole_process(release, PLAIN),
            target=3,
        ),
        Case(
            "million-gpu",
            "1,000,000 `gpu_sir` 64² runs of 200 steps, whole process",
            whole_process(gpu.ON_A_CARD, gpu.sweep("gpu_sir", 100_000)),
            whole_process(on_a_card, gpu.sweep("gpu_sir", 100_000)),
            target=4,
            rounds=1,
        ),
    ]


CASES = [
    Case(
        "short-runs-lanes",
        f"100,000 `sir` 64² runs of 200 steps on {THREADS} lanes, whole process",
        whole_process(OURS, f"{grids.sweep(10_000)} --threads {THREADS}"),
        whole_process(OURS, f"{grids.sweep(10_000)} --threads 1", "one lane"),
        target=0.75 * THREADS,
        rounds=1,
    ),
    carried_over("merge", "Merge of 10 shards", scale.merge),
    carried_over("resume", "Resume with a tenth missing", scale.resume),
    carried_over("reuse", "Reuse of every run", scale.reuse),
    *(against_release(RELEASE) if RELEASE else ()),
]
