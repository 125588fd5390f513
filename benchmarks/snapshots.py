"""Scenarios that share their start, against the same runs each from tick 0.

The baseline's configs differ in a parameter that does next to nothing, so that they share nothing.
"""

from benchmarks.cases import Case
from benchmarks.scale import fresh
from benchmarks.timers import OURS, Timer, run

SCENARIOS = 20


def scenarios(name: str, description: str, arguments: str, param: str, steps: int, apart: str) -> Case:
    levels = [f"{0.5 + 0.02 * number:.2f}" for number in range(SCENARIOS)]
    study = f"{arguments} --steps {steps} --change {param}*1@{steps * 9 // 10} --zip"
    study += f" --vary change.{param}.times={','.join(levels)}"
    other, _, value = apart.partition("=")
    distinct = ",".join(f"{float(value) + 1e-6 * number:.6f}" for number in range(SCENARIOS))

    def timer(label: str, values: str) -> Timer:
        return Timer(label, lambda: run(OURS, f"{study} --vary {other}={values} --out {fresh()}")[0])

    return Case(
        name,
        f"20 scenarios that part after 90% of their ticks: {description}, whole process",
        timer(OURS.label, ",".join([value] * SCENARIOS)),
        timer("each from tick 0", distinct),
        target=5,
    )


CASES = [
    scenarios(
        "branch-wolves",
        "the wolves example on 200², 32 replicates of 500 steps",
        "--models examples/wolves_and_sheep.py wolves_and_sheep --set grid_width=200 --set grid_height=200 --reps 32"
        " --set initial_sheep=10000 --set initial_wolves=5000",
        "wolf_reproduce",
        500,
        "sheep_reproduce=0.04",
    ),
    scenarios(
        "branch-sir",
        "`sir` 1024², 32 replicates of 500 steps",
        "sir --set grid_width=1024 --set grid_height=1024 --set recovery_rate=0.005 --reps 32 --stats-every 5",
        "infection_rate",
        500,
        "initial_infected_pct=0.0001",
    ),
]
