"""Every model of `tests/model/published/`, with the compiler's strategies and without."""

from benchmarks.cases import Case
from benchmarks.first_drafts import published
from benchmarks.grids import square
from benchmarks.models import ONE_THREAD
from benchmarks.timers import OURS, PLAIN_RULE, stepping

# By file and id. Each takes some tens of milliseconds.
WORK = {
    ("axelrod", "axelrod"): f"{square(40)} --steps 300",
    ("bank_contagion", "bank_contagion"): "--set people=1000 --steps 50",
    ("couzin", "couzin"): "--steps 500",
    ("cyclic_dominance", "cyclic_dominance"): f"{square(64)} --steps 30",
    ("daisyworld", "daisyworld"): "--steps 50",
    ("el_farol", "el_farol"): "--steps 2000",
    ("epidemics", "sir_static"): "--set people=20000 --steps 50",
    ("epidemics", "sis"): "--set people=20000 --steps 50",
    ("epidemics", "sis_edges"): "--set people=20000 --steps 20",
    ("epstein", "epstein"): "--steps 50",
    ("ethnocentrism", "ethnocentrism"): "--steps 100",
    ("flocking", "flocking"): "--steps 200",
    ("gray_scott", "gray_scott"): "--steps 200",
    ("hegselmann_krause", "hegselmann_krause"): "--set people=300 --steps 100",
    ("hex_astar", "hex_astar"): "--steps 500",
    ("ising", "ising"): "--steps 2000",
    ("naming_game", "naming_game"): "--set people=1000 --steps 100",
    ("nk_landscape", "nk_landscape"): "--steps 200",
    ("order_book", "order_book"): "--steps 100",
    ("q_learning", "q_learning"): "--steps 5000",
    ("sandpile", "sandpile"): "--steps 10000",
    ("spatial_pd", "spatial_pd"): "--steps 20",
    ("sugarscape", "sugarscape"): "--steps 50",
    ("swarms", "particle_life"): "--steps 50",
    ("swarms", "social_force"): "--steps 50",
    ("swarms", "vicsek"): "--steps 50",
    ("swarms", "zones"): "--steps 50",
    ("town", "covid"): "--set people=20000 --steps 100",
    ("textbook", "life"): f"{square(256)} --steps 200",
    ("textbook", "network_sis"): "--set people=20000 --steps 50",
    ("textbook", "sir_by_contact"): f"{square(256)} --steps 100",
    ("textbook", "sir_by_formula"): f"{square(256)} --steps 100",
}


def against_plain_rule(file: str, id: str, work: str) -> Case:
    arguments = f"{published(id, file)} {work} --reps 3 {ONE_THREAD}"
    return Case(
        f"{id.replace('_', '-')}-strategies",
        f"`{id} {work}`, one thread",
        stepping(OURS, arguments),
        stepping(PLAIN_RULE, arguments),
        rounds=2,
    )


CASES = [against_plain_rule(file, id, work) for (file, id), work in WORK.items()]
