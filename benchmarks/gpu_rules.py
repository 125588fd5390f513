"""Python rules with `--device gpu`, against the same rule on all cores, and against the peer's own shaders."""

from benchmarks.cases import Case
from benchmarks.first_drafts import published
from benchmarks.gpu import ON_A_CARD, world
from benchmarks.grids import square
from benchmarks.timers import IMPORT_NUMBA, OURS, PEER, Program, after_an_edit, stepping, whole_process

ON_GPU = Program(OURS.label, (*ON_A_CARD.command, "--device", "gpu"))
ALL_CORES = "all cores"
ONCE = "--warmup 10 --seed 1 --reps 1"
WOLVES = "--models examples/wolves_and_sheep.py wolves_and_sheep"

# By name: the work, and its arguments.
SINGLE_RUNS = {
    "sir": ("`sir_by_formula` 4096², ticks 10 to 110", f"{published('sir_by_formula', 'textbook')} {square(4096)}"),
    "gray-scott": ("`gray_scott` 2048², 100 steps", f"{published('gray_scott', 'gray_scott')} {square(2048)}"),
    "network": ("`network_sis`, 1,048,576 nodes, 100 steps", published("network_sis", "textbook")),
    "boids": ("`boids`, 100,000, 100 steps", f"boids {world(100_000)}"),
}
PEERS_RUNS = {
    "sir": (*SINGLE_RUNS["sir"], f"gpu_sir {square(4096)}", 4),
    "life": (
        "`life` 8192², 100 steps",
        f"{published('life', 'textbook')} {square(8192)}",
        f"gpu_game_of_life {square(8192)}",
        2.5,
    ),
}


def once(name: str, work: str, ours: str, program: Program, theirs: str, target: float | None = None) -> Case:
    """The driver's compile is outside the stepping, so there is nothing to warm."""
    baseline = stepping(program, f"{theirs} --steps 100 {ONCE}", ALL_CORES if program is OURS else "")
    return Case(name, work, stepping(ON_GPU, f"{ours} --steps 100 {ONCE}"), baseline, target, rounds=1, warm_up=False)


def edited(id: str, old: str, new: str) -> Case:
    timer = after_an_edit(f"examples/{id}.py", old, new, f"{id} --steps 1 --device gpu --require-gpu")
    work = f"One step of the `{id}` example on the GPU after an edit, whole process"
    return Case(f"rule-{id.split('_')[0]}-edit", work, timer, IMPORT_NUMBA, at_most=True, rounds=1)


SWEEP = f"{WOLVES} --reps 100000 --steps 50 --series-every 0 --out {{out}}"
CASES = [
    *(once(f"rule-{name}", work, run, OURS, run) for name, (work, run) in SINGLE_RUNS.items()),
    *(
        once(f"rule-{name}-peer", work, ours, PEER, theirs, target)
        for name, (work, ours, theirs, target) in PEERS_RUNS.items()
        if PEER
    ),
    Case(
        "rule-wolves-sweep",
        "100,000 runs of the wolves example, 50 steps, whole process",
        whole_process(ON_GPU, SWEEP),
        whole_process(OURS, SWEEP, ALL_CORES),
        rounds=1,
    ),
    edited("forest_fire", "chance(self.spread)", "chance(self.spread * 0.{})"),
    edited("wolves_and_sheep", "energy -= 1", "energy -= 1.{}"),
]
