"""One run on a card against all the cores, through the library: each shape of model by size, and large crowds."""

import functools
import math
import time
from typing import Any

import henad
from benchmarks.cases import Case
from benchmarks.gpu_rules import IS_TRIAL
from benchmarks.timers import Timer, TimingFailed

PUBLISHED = "tests/model/published"


@functools.cache
def models() -> Any:
    published = (f"{PUBLISHED}/{name}.py" for name in ("textbook", "gray_scott", "swarms", "epidemics"))
    files = (*published, "benchmarks/_walkers.py")
    return {**henad.built_in_models(), **{id: x for file in files for id, x in henad.load_models(file).items()}}


def stepping(id: str, params: dict[str, int], ticks: int, device: Any, is_sampled: bool = False) -> float:
    try:
        simulation = henad.Simulation(models()[id], params, seed=1, device=device)
    except henad.HenadError as error:
        raise TimingFailed(str(error)) from None
    simulation.step(20)
    if is_sampled:
        simulation.sample()
    began, ticks = time.perf_counter(), 2 if IS_TRIAL else ticks
    list(simulation.samples(ticks)) if is_sampled else simulation.step(ticks)
    return time.perf_counter() - began


def grid(side: int) -> dict[str, int]:
    return {"grid_width": side, "grid_height": side}


def plane(agents: int) -> dict[str, int]:
    side = round(math.sqrt(20 * agents))
    return {"num_agents": agents, "world_width": side, "world_height": side}


def people(count: int) -> dict[str, int]:
    return {"people": count}


def spread(space: str, area: float) -> dict[str, int]:
    """With that much room for each of a crowd."""
    side = round(math.sqrt(area * CROWD))
    return {**people(CROWD), f"{space}_width": side, f"{space}_height": side}


CROWD = 500 if IS_TRIAL else 300_000
FIRST_DRAFTS = {
    **dict.fromkeys(("vicsek", "social_force", "particle_life"), spread("world", 1 / 3)),
    "walkers": spread("grid", 3),
    "sir_static": people(CROWD),
}
# By id: what a size sets, the sizes, and the ticks.
SHAPES = {
    "life": (grid, (256, 1024, 4096), 2000),
    "sir_by_formula": (grid, (256, 1024, 4096), 100),
    "gray_scott": (grid, (64, 256, 1024), 500),
    "network_sis": (people, (16_384, 131_072, 1_048_576), 500),
    "boids": (plane, (2_000, 10_000, 50_000), 100),
    "ants": (plane, (2_000, 20_000, 200_000), 300),
}
CASES = [
    Case(
        f"size-{id.replace('_', '-')}-{size}",
        f"`{id}` at size {size:,}, {ticks} steps after 20",
        Timer("henad", functools.partial(stepping, id, params(size), ticks, "gpu")),
        Timer("all cores", functools.partial(stepping, id, params(size), ticks, "cpu")),
        rounds=1,
        warm_up=False,
    )
    for id, (params, sizes, ticks) in SHAPES.items()
    for size in sizes
]
CASES += [
    Case(
        f"crowd-{id.replace('_', '-')}" + "-sampled" * is_sampled,
        f"`{id}` with {CROWD:,} agents, 50 steps after 20" + ", with the stats of each" * is_sampled,
        Timer("henad", functools.partial(stepping, id, params, 50, "gpu", is_sampled)),
        Timer("all cores", functools.partial(stepping, id, params, 50, "cpu", is_sampled)),
        rounds=1,
        warm_up=False,
    )
    for id, params in FIRST_DRAFTS.items()
    for is_sampled in (False, True)
]
