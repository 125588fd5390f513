"""The examples and the built-in models against an earlier release, whose `henad-cli` is named in `HENAD_RELEASE`."""

from benchmarks.agents import HERD, example
from benchmarks.cases import Case
from benchmarks.grids import square
from benchmarks.models import ANTS, BOIDS, ONE_THREAD, TEAMS, VIRUS
from benchmarks.timers import OURS, RELEASE, Program, stepping, whole_process

EXAMPLES = {
    "forest-fire": f"{example('forest_fire')} {square(1024)} --steps 200 --reps 5 {ONE_THREAD}",
    "opinions": f"{example('opinions')} --set people=20000 --steps 100 --reps 5 {ONE_THREAD}",
    "schelling": f"{example('schelling')} {square(200)} --steps 20 --reps 9 {ONE_THREAD}",
    "wolves": f"{example('wolves_and_sheep')} {square(100)} {HERD} --steps 50 --reps 15 {ONE_THREAD}",
}
BUILT_IN = {
    "life": f"game_of_life --steps 100 --reps 9 {ONE_THREAD}",
    "sir": f"sir --steps 100 --reps 3 {ONE_THREAD}",
    "boids": BOIDS,
    "ants": ANTS,
    "virus-network": VIRUS,
    "team-assembly": TEAMS,
}
WARM_START = f"{example('wolves_and_sheep')} --steps 1"


def cases(release: Program) -> list[Case]:
    steps = [
        Case(f"{name}-release", f"`{work}`", stepping(OURS, work), stepping(release, work), limit, at_most=True)
        for models, limit in ((EXAMPLES, 1.1), (BUILT_IN, 1.25))
        for name, work in models.items()
    ]
    ours, theirs = whole_process(OURS, WARM_START), whole_process(release, WARM_START)
    return [*steps, Case("warm-release", f"`{WARM_START}`, whole process", ours, theirs, 1, at_most=True, rounds=7)]


CASES = cases(RELEASE) if RELEASE else []
