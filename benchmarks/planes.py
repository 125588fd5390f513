"""Parallel rules on a plane, with strategies and without."""

from benchmarks.cases import Case, against_peer
from benchmarks.first_drafts import published
from benchmarks.models import ONE_THREAD
from benchmarks.timers import OURS, PLAIN_RULE, stepping

# The agents, the side of the world, and the steps.
SIZES = {"small": (300, 10, 50), "large": (20_000, 80, 5), "dense": (3000, 10, 5), "sparse": (20_000, 400, 5)}


def swarm(id: str, size: str) -> Case:
    agents, side, ticks = SIZES[size]
    settings = f"--set people={agents} --set world_width={side} --set world_height={side}"
    arguments = f"{published(id, 'swarms')} {settings} --steps {ticks} --reps 5 {ONE_THREAD}"
    return Case(
        f"{id.replace('_', '-')}-{size}",
        f"`{id}` as first typed, {agents:,} agents in {side}², {ticks} steps, one thread",
        stepping(OURS, arguments),
        stepping(PLAIN_RULE, arguments),
    )


def couzin(fish: int, ticks: int) -> Case:
    arguments = f"{published('couzin')} --set people={fish} --steps {ticks} --reps 5 {ONE_THREAD}"
    work = f"`couzin` as first typed, {fish:,} fish, {ticks} steps, one thread"
    return Case(f"couzin-{fish}", work, stepping(OURS, arguments), stepping(PLAIN_RULE, arguments))


CASES = [
    Case(
        "boids-small",
        "`boids`, 1,000 in 1000², 100 steps, one thread",
        *against_peer(f"boids --set num_agents=1000 --reps 5 --steps 100 {ONE_THREAD}"),
    ),
    *(couzin(fish, ticks) for fish, ticks in ((100, 100), (2000, 10))),
    *(swarm(id, size) for id in ("vicsek", "social_force", "particle_life", "zones") for size in SIZES),
]
