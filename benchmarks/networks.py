"""Epidemics as first typed against Starsim, and networks against the plain rule."""

import os

from benchmarks.cases import Case
from benchmarks.timers import OURS, PLAIN_RULE, Program, self_timed, stepping

PUBLISHED = "tests/model/published"
STARSIM = Program("Starsim", (os.environ.get("HENAD_STARSIM", "HENAD_STARSIM is not set"),))


def against_starsim(id: str, people: str, disease: str, target: float) -> Case:
    return Case(
        id.replace("_", "-"),
        f"`{id}` of `epidemics.py`, {people} people, 100 steps, one thread",
        stepping(OURS, f"--models {PUBLISHED}/epidemics.py {id} --steps 100 --threads 1 --seed 1"),
        self_timed(STARSIM, f"benchmarks/_starsim_epidemics.py {disease}"),
        target=target,
    )


def network_sis(people: int, steps: int) -> str:
    settings = f"--set people={people} --steps {steps} --threads 1 --seed 1"
    return f"--models {PUBLISHED}/textbook.py network_sis {settings}"


def against_plain_rule(name: str, people: int, steps: int) -> Case:
    arguments = network_sis(people, steps)
    work = f"`network_sis` of `textbook.py`, {people:,} nodes, {steps:,} steps, one thread"
    return Case(name, work, stepping(OURS, arguments), stepping(PLAIN_RULE, arguments))


CASES = [
    against_starsim("sis", "50,000", "sis", 5),
    against_starsim("sis_edges", "50,000", "sis", 2),
    against_starsim("sir_static", "100,000", "sir", 12),
    against_plain_rule("network-sis-small", 1000, 10_000),
    against_plain_rule("network-sis", 2**20, 20),
]
