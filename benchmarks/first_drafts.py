"""Published models as first typed, against the peer's built-in models, the same rules in C, and Mesa's own examples."""

import tempfile
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.grids import square
from benchmarks.models import ONE_THREAD
from benchmarks.timers import BASELINE, OURS, PYTHON, Program, Timer, run, self_timed, stepping

GCC = Program("gcc", ("gcc", "-O3", "-march=native"))
SAMPLING = "-m benchmarks._sampling tests/model/published/town.py covid_by_age 150"


def published(id: str, file: str = "") -> str:
    return f"--models tests/model/published/{file or id}.py {id}"


def in_c(id: str, arguments: str) -> Timer:
    """Builds `c/ID.c` for this CPU, and takes the time that it prints."""

    def seconds() -> float:
        with tempfile.TemporaryDirectory(prefix="henad-benchmark-") as folder:
            program = Path(folder, id)
            run(GCC, f"benchmarks/c/{id}.c -o '{program}' -lm")
            return self_timed(Program(id, (str(program),)), arguments).seconds()

    return Timer("C", seconds)


def against_c(id: str, size: str, settings: str, c_sizes: str, ticks: int) -> Case:
    """`c_sizes` are the C program's first arguments, and `size` says them in words."""
    return Case(
        f"{id.replace('_', '-')}-c-{c_sizes.split()[0]}",
        f"`{id}` as first typed, {size}, {ticks} steps, one thread",
        stepping(OURS, f"{published(id)} {settings} --steps {ticks} --reps 3 {ONE_THREAD}"),
        in_c(id, f"{c_sizes} {ticks}"),
        target=2,
        at_most=True,
    )


def grid_against_c(id: str, side: int, ticks: int, settings: str = "") -> Case:
    return against_c(id, f"{side}²", f"{square(side)} {settings}", str(side), ticks)


def flocking_against_c(birds: int, side: int, ticks: int) -> Case:
    settings = f"--set birds={birds} --set world_width={side} --set world_height={side}"
    return against_c("flocking", f"{birds:,} birds", settings, f"{birds} {side}", ticks)


def against_mesa(id: str, size: str, ticks: int) -> Case:
    """At the sizes that the model's file has."""
    return Case(
        f"{id.replace('_', '-')}-mesa",
        f"`{id}` as first typed, {size}, {ticks} steps, one thread",
        stepping(OURS, f"{published(id)} --steps {ticks} --reps 9 {ONE_THREAD}"),
        self_timed(PYTHON, f"-m benchmarks._mesa_examples {id} {ticks}", "Mesa's example"),
        target=80,
    )


def against_built_in(id: str, built_in: str, side: int, target: float | None = None) -> Case:
    arguments = f"{square(side)} --steps 100 --reps {3 if side > 100 else 200} {ONE_THREAD}"
    return Case(
        f"{id.replace('_', '-')}-{side}",
        f"`{id}` as first typed, {side}², 100 steps, one thread",
        stepping(OURS, f"{published(id, 'textbook')} {arguments}"),
        stepping(BASELINE, f"{built_in} {arguments}"),
        target=target,
        target_without_avx512=target and target / 2,
    )


CASES = [
    against_built_in("sir_by_formula", "sir", 1024, 6),
    against_built_in("sir_by_contact", "sir", 1024, 3),
    against_built_in("life", "game_of_life", 1024, 15),
    against_built_in("sir_by_formula", "sir", 64),
    against_built_in("sir_by_contact", "sir", 64),
    against_built_in("life", "game_of_life", 64),
    grid_against_c("ising", 64, 5000, "--set temperature=2.0"),
    grid_against_c("ising", 512, 200, "--set temperature=2.0"),
    grid_against_c("gray_scott", 64, 10_000),
    grid_against_c("gray_scott", 256, 1000),
    grid_against_c("epstein", 40, 100),
    grid_against_c("epstein", 200, 10),
    flocking_against_c(400, 150, 100),
    flocking_against_c(10_000, 750, 10),
    grid_against_c("axelrod", 10, 5000),
    grid_against_c("axelrod", 100, 100),
    grid_against_c("sandpile", 20, 50_000),
    grid_against_c("sandpile", 100, 5000),
    against_c("order_book", "50 pairs", "--set pairs=50", "50", 100),
    against_c("order_book", "1,000 pairs", "--set pairs=1000", "1000", 5),
    Case(
        "covid-stats",
        "The 35 stats of `covid_by_age`, 100,000 people, sampled at each of 150 ticks",
        self_timed(PYTHON, f"{SAMPLING} sample", OURS.label),
        self_timed(PYTHON, f"{SAMPLING} step", "its stepping"),
        target=1,
        at_most=True,
    ),
    against_mesa("epstein", "40²", 20),
    against_mesa("sugarscape", "200 traders", 50),
    against_mesa("spatial_pd", "100²", 20),
    against_mesa("flocking", "400 birds", 40),
]
