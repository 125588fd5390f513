"""Python rules with `--device gpu`, against the hand-written shaders, the peer, an earlier release and all cores.

Each piece of work is timed once, however many cases compare it.
"""

import functools
import os
from collections.abc import Callable, Iterator

from benchmarks.agents import example
from benchmarks.cases import Case
from benchmarks.first_drafts import published
from benchmarks.gpu import sweep as sir_sweep
from benchmarks.gpu import world
from benchmarks.grids import square
from benchmarks.timers import OURS, PEER, RELEASE, Program, Timer, TimingFailed, after_an_edit, stepping, whole_process

IS_TRIAL = bool(os.environ.get("HENAD_GPU_TRIAL"))
FLAGS = "--device gpu" if IS_TRIAL else "--device gpu --require-gpu"
ON_GPU = Program(OURS.label, (*OURS.command, *FLAGS.split()), None if IS_TRIAL else 45)
BY_HAND = Program("the hand-written shader", ON_GPU.command)
# Only the earlier release has such shaders for grids.
GRIDS_BY_HAND = RELEASE and Program("its hand-written shader", (*RELEASE.command, *["--require-gpu"] * (not IS_TRIAL)))
ALL_CORES = Program("all cores", OURS.command)
WITH_SHADERS = PEER, BY_HAND, GRIDS_BY_HAND
Work = Callable[[Program], Timer]


@functools.cache
def once(kind: Callable[[Program, str], Timer], program: Program, arguments: str) -> Timer:
    timer = kind(program, arguments)

    @functools.cache
    def outcome() -> float | TimingFailed:
        try:
            return timer.seconds()
        except TimingFailed as failure:
            return failure

    def seconds() -> float:
        if isinstance(found := outcome(), TimingFailed):
            raise found
        return found

    return Timer(timer.label, seconds)


def sized(full: int, trial: int) -> int:
    return trial if IS_TRIAL else full


def steps(model: str, size: str, count: int, waking: int, reps: int = 1, shader: str = "") -> Work:
    """The driver's compile is outside the stepping. The peer and the hand-written shaders have the model `shader`.

    An idle card has a sixth of its clock rate, so each program on it first does `waking` steps that are thrown away.
    """

    def work(program: Program) -> Timer:
        rest = f"{size} --warmup {sized(10, 1)} --steps {sized(count, 5)} --seed 1 --reps {reps}"
        rest += f" --global-warmup {sized(waking, 1)}" * (program in (ON_GPU, *WITH_SHADERS))
        return once(stepping, program, f"{shader if program in WITH_SHADERS else model} {rest}")

    return work


def sweep(id: str, size: str, count: int) -> Work:
    """A short sweep comes first, so that each side's code is compiled."""

    def work(program: Program) -> Timer:
        study = f"{example(id)} {size} --series-every 0 --out {{out}}"
        short = once(whole_process, program, f"{study} --reps {sized(300, 2)} --steps 1")
        whole = once(whole_process, program, f"{study} --reps {sized(200_000, 8)} --steps {count}")
        return Timer(whole.label, lambda: (short.seconds(), whole.seconds())[1])

    return work


def cases(
    name: str, text: str, work: Work, by_hand: Program | None = BY_HAND, **targets: float | None
) -> Iterator[Case]:
    """One for each baseline that is named and at hand. That against a `shader` bounds our time."""
    baselines = {"shader": by_hand, "peer": PEER, "release": RELEASE, "cpu": ALL_CORES}
    for key, target in targets.items():
        if program := baselines[key]:
            at_most = key == "shader"
            yield Case(
                f"rule-{name}-{key}", text, work(ON_GPU), work(program), target, at_most, rounds=1, warm_up=False
            )


def edited(id: str, old: str, new: str) -> Case:
    timer = after_an_edit(f"examples/{id}.py", old, new, f"{id} --steps 1 {FLAGS}")
    work = f"One step of the `{id}` example on the GPU after an edit, whole process"
    second = Timer("a second", lambda: 1.0)
    return Case(f"rule-{id.split('_')[0]}-edit", work, timer, second, 5, at_most=True, rounds=1, warm_up=False)


def sir(model: str) -> Work:
    return steps(model, square(sized(4096, 64)), 100, 15_000, reps=3, shader="gpu_sir")


def many_epidemics(program: Program) -> Timer:
    return once(whole_process, program, sir_sweep("gpu_sir" if program in WITH_SHADERS else "sir", sized(20_000, 2)))


def life(model: str) -> Work:
    return steps(model, square(sized(8192, 64)), 1000, 60_000, reps=3, shader="gpu_game_of_life")


def agents(id: str, count: int, ticks: int, waking: int) -> Work:
    return steps(id, world(sized(count, 200)), ticks, waking, shader=f"gpu_{id}")


SIR, LIFE, NETWORK = (published(id, "textbook") for id in ("sir_by_formula", "life", "network_sis"))
GRAY_SCOTT = steps(published("gray_scott"), square(sized(2048, 32)), 100, 8000)
NETWORK_SIS = steps(NETWORK, f"--set people={sized(2**20, 200)}", 100, 2500)
WOLVES, SCHELLING = sweep("wolves_and_sheep", "", 50), sweep("schelling", square(sized(50, 8)), 20)
CASES = [
    *cases("sir", "`sir` 4096², ticks 10 to 110", sir("sir"), GRIDS_BY_HAND, shader=1.25),
    *cases("life", "`game_of_life` 8192², 1000 steps", life("game_of_life"), GRIDS_BY_HAND, shader=1.25),
    *cases("formula", "`sir_by_formula` 4096², ticks 10 to 110", sir(SIR), peer=4, cpu=None),
    *cases("textbook-life", "`life` 8192², 1000 steps", life(LIFE), peer=2.5),
    *cases("sir-sweep", "200,000 `sir` 64² runs, 200 steps, whole process", many_epidemics, GRIDS_BY_HAND, shader=1.25),
    *cases("gray-scott", "`gray_scott` 2048², 100 steps", GRAY_SCOTT, cpu=None),
    edited("forest_fire", "chance(self.spread)", "chance(self.spread * 0.{})"),
    *cases("network", "`network_sis`, 1,048,576 nodes, 100 steps", NETWORK_SIS, release=80, cpu=None),
    *cases("boids", "`boids`, 100,000, 200 steps", agents("boids", 100_000, 200, 1500), shader=1.25, peer=4),
    *cases("million-boids", "`boids`, 1,000,000, 20 steps", agents("boids", 1_000_000, 20, 150), shader=0.5),
    *cases("ants", "`ants`, 200,000, 200 steps", agents("ants", 200_000, 200, 8000), shader=1.25, peer=4),
    edited("wolves_and_sheep", "energy -= 1", "energy -= 1.{}"),
    *cases("wolves", "200,000 runs of the wolves example, 50 steps, whole process", WOLVES, release=4, cpu=None),
    *cases("schelling", "200,000 runs of Schelling 50², 20 steps, whole process", SCHELLING, release=4, cpu=None),
]
