"""The grid models: stepping, a sweep of small runs, threads and start-up."""

from benchmarks.cases import Case, against_peer, two_threads_against_one
from benchmarks.timers import BASELINE, IMPORT_NUMBA, OURS, Timer, whole_process

ONE_THREAD = "--steps 100 --threads 1 --seed 1"
SLOW_EPIDEMIC = "--set infection_rate=0.06 --set recovery_rate=0.02"


def square(side: int) -> str:
    return f"--set grid_width={side} --set grid_height={side}"


def sweep(reps: int = 2000) -> str:
    design = f"--vary infection_rate=0.05:0.5:0.05 --reps {reps}"
    return f"sir {square(64)} {design} --steps 200 --stats-every 5 --series-every 50 --out {{out}}"


def sweep_runs(threads: int, label: str) -> Timer:
    """The sweep less its start-up, which is the time of the same sweep with one replicate."""
    whole, start_up = (whole_process(OURS, f"{sweep(reps)} --threads {threads}") for reps in (2000, 1))
    return Timer(label, lambda: whole.seconds() - min(start_up.seconds(), start_up.seconds()))


def sir_case(side: int, reps: int, *, slow: bool) -> Case:
    return Case(
        f"sir-{side}{'-slow' if slow else ''}",
        f"`sir` {side}², {'infection 0.06, recovery 0.02, ' if slow else ''}100 steps, one thread",
        *against_peer(f"sir {square(side)} {SLOW_EPIDEMIC if slow else ''} {ONE_THREAD} --reps {reps}"),
        target=9,
        target_without_avx512=4.5,
    )


CASES = [
    Case(
        "game-of-life-1024",
        "`game_of_life` 1024², 100 steps, one thread",
        *against_peer(f"game_of_life {ONE_THREAD} --reps 15"),
        target=20,
        target_without_avx512=10,
    ),
    sir_case(64, reps=200, slow=False),
    sir_case(64, reps=200, slow=True),
    sir_case(1024, reps=3, slow=False),
    sir_case(1024, reps=3, slow=True),
    Case(
        "sir-sweep",
        "A sweep of 20,000 `sir` 64² runs of 200 steps, whole process, all cores",
        whole_process(OURS, sweep()),
        whole_process(BASELINE, sweep()),
        target=6,
        target_without_avx512=2.5,
        rounds=1,
    ),
    Case(
        "sir-sweep-threads",
        "That sweep's runs on two threads",
        sweep_runs(2, OURS.label),
        sweep_runs(1, "one thread"),
        rounds=2,
        target=1.7,
    ),
    Case(
        "sir-4096-threads",
        "`sir` 4096², 100 steps, on two threads",
        *two_threads_against_one(f"sir {square(4096)} --steps 100 --seed 1 --reps 3"),
        target=1.7,
    ),
    Case(
        "start-up",
        "One step of `sir`, whole process, warm cache",
        whole_process(OURS, "sir --steps 1"),
        IMPORT_NUMBA,
        target=4,
        at_most=True,
        rounds=5,
    ),
]
