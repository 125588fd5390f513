"""The examples and the plain rules against an earlier release, whose `henad-cli` is named in `HENAD_RELEASE`."""

from benchmarks.agents import HERD, example
from benchmarks.cases import Case
from benchmarks.grids import square
from benchmarks.models import ANTS, BOIDS, ONE_THREAD, TEAMS, VIRUS
from benchmarks.timers import OURS, RELEASE, Program, stepping, whole_process

WORK = {
    "forest-fire": f"{example('forest_fire')} {square(1024)} --steps 200 --reps 5 {ONE_THREAD}",
    "opinions": f"{example('opinions')} --set people=20000 --steps 100 --reps 5 {ONE_THREAD}",
    "schelling": f"{example('schelling')} {square(200)} --steps 20 --reps 9 {ONE_THREAD}",
    "wolves": f"{example('wolves_and_sheep')} {square(100)} {HERD} --steps 50 --reps 15 {ONE_THREAD}",
    "life": f"--plain-rule game_of_life --steps 100 --reps 9 {ONE_THREAD}",
    "sir": f"--plain-rule sir --steps 100 --reps 3 {ONE_THREAD}",
    "boids": f"--plain-rule {BOIDS}",
    "ants": f"--plain-rule {ANTS}",
    "virus-network": f"--plain-rule {VIRUS}",
    "team-assembly": f"--plain-rule {TEAMS}",
}
WARM_START = f"{example('wolves_and_sheep')} --steps 1"


def cases(release: Program) -> list[Case]:
    steps = [
        Case(f"{name}-release", f"`{work}`", stepping(OURS, work), stepping(release, work), target=1.1, at_most=True)
        for name, work in WORK.items()
    ]
    ours, theirs = whole_process(OURS, WARM_START), whole_process(release, WARM_START)
    return [*steps, Case("warm-release", f"`{WARM_START}`, whole process", ours, theirs, 1, at_most=True, rounds=7)]


CASES = cases(RELEASE) if RELEASE else []
