"""Events, against looking at every agent in every tick."""

from benchmarks.cases import Case
from benchmarks.timers import OURS, stepping

SLEEPERS = "--models benchmarks/_event_models.py {} --steps 20000 --threads 1 --seed 1 --reps 3"

CASES = [
    Case(
        "events-sparse",
        "100,000 agents that each wake once in 10,000 ticks, 20,000 ticks",
        stepping(OURS, SLEEPERS.format("alarms")),
        stepping(OURS, SLEEPERS.format("rounds"), "a loop over all agents"),
        target=10,
    ),
]
