"""The GPU models against the peer on the same card, and against their CPU twins on all cores.

A software adapter gives no useful figure, so these cases fail at once without a card.
"""

from benchmarks.cases import Case
from benchmarks.grids import square
from benchmarks.timers import OURS, PEER, Program, Timer, scaled, stepping, whole_process

ON_A_CARD = Program(OURS.label, (*OURS.command, "--require-gpu"))
TWIN = "the CPU twin"


def sweep(model: str, reps: int, side: int = 64) -> str:
    design = f"--vary infection_rate=0.05:0.5:0.05 --reps {reps}"
    return f"{model} {square(side)} {design} --steps 200 --stats-every 5 --series-every 0 --out {{out}}"


def world(agents: int) -> str:
    """With 20 units of area for each agent."""
    side = round((20 * agents) ** 0.5)
    return f"--set num_agents={agents} --set world_width={side} --set world_height={side}"


def less_start_up(program: Program, reps: int, factor: int) -> Timer:
    """The time of `factor` times as many replicates, in which start-up counts once."""
    whole, start_up = (whole_process(program, sweep("gpu_sir", count)) for count in (reps + 1, 1))
    runs = scaled(Timer(program.label, lambda: whole.seconds() - start_up.seconds()), factor)
    return Timer(runs.label, lambda: runs.seconds() + start_up.seconds())


# By name: the work, the twin's arguments, and the target against the peer.
SINGLE_RUNS = {
    "life": ("`gpu_game_of_life` 8192², 1000 steps", f"game_of_life {square(8192)} --warmup 10 --steps 1000", 2),
    "sir": ("`gpu_sir` 4096², ticks 10 to 110", f"sir {square(4096)} --warmup 10 --steps 100", 3),
    "boids": ("`gpu_boids`, 100,000, 200 steps", f"boids {world(100_000)} --warmup 10 --steps 200", 2),
    "ants": ("`gpu_ants`, 200,000, 1000 steps", f"ants {world(200_000)} --warmup 10 --steps 1000", 1),
}
SWEEP_WORK = "A sweep of 200,000 `gpu_sir` 64² runs of 200 steps, whole process"
OUR_SWEEP = whole_process(ON_A_CARD, sweep("gpu_sir", 20_000))

CASES = [Case("gpu-sweep-cpu", SWEEP_WORK, OUR_SWEEP, whole_process(OURS, sweep("sir", 20_000), TWIN), rounds=1)]
if PEER:
    CASES.append(Case("gpu-sweep", SWEEP_WORK, OUR_SWEEP, less_start_up(PEER, 100, 200), target=50, rounds=1))
for name, (work, run, target) in SINGLE_RUNS.items():
    arguments = f"{run} --seed 1 --reps 3"
    ours = stepping(ON_A_CARD, f"gpu_{arguments}")
    CASES.append(Case(f"gpu-{name}-cpu", work, ours, stepping(OURS, arguments, TWIN), rounds=1))
    if PEER:
        CASES.append(Case(f"gpu-{name}", work, ours, stepping(PEER, f"gpu_{arguments}"), target=target, rounds=2))
