"""An author's own models: the examples against Mesa's, and start-up."""

from benchmarks.cases import Case
from benchmarks.timers import IMPORT_NUMBA, OURS, PYTHON, after_an_edit, self_timed, stepping, whole_process

HERD = "--set initial_sheep=2500 --set initial_wolves=250 --set regrowth_time=10"


def example(id: str) -> str:
    return f"--models examples/{id}.py {id}"


def against_mesa(id: str, ticks: int, settings: str = "") -> Case:
    arguments = f"{example(id)} --set grid_width=100 --set grid_height=100 {settings} --steps {ticks}"
    return Case(
        id.replace("_", "-"),
        f"The `{id}` example, 100², {ticks} steps, one thread",
        stepping(OURS, f"{arguments} --threads 1 --seed 1 --reps 15"),
        self_timed(PYTHON, f"-m benchmarks._mesa_examples {id} {ticks}", "Mesa's example"),
        target=80,
    )


def start(id: str, *, cold: bool) -> Case:
    cache = "cold" if cold else "warm"
    return Case(
        f"{id.partition('_')[0]}-{cache}",
        f"One step of the `{id}` example, whole process, {cache} cache",
        whole_process(OURS, f"{example(id)} --steps 1", cold=cold),
        IMPORT_NUMBA,
        target=10 if cold else 2,
        at_most=True,
        rounds=2 if cold else 5,
        warm_up=not cold,
    )


CASES = [
    Case(
        "wolves-edit",
        "One step of the `wolves_and_sheep` example after an edit to its rule, whole process",
        after_an_edit("examples/wolves_and_sheep.py", "energy -= 1", "energy -= 1.{}", "wolves_and_sheep --steps 1"),
        IMPORT_NUMBA,
        target=4,
        at_most=True,
        rounds=5,
    ),
    against_mesa("schelling", 20),
    against_mesa("wolves_and_sheep", 50, HERD),
    *(start(id, cold=cold) for id in ("schelling", "wolves_and_sheep") for cold in (True, False)),
]
