"""The agent and network models. Boids and ants have a square world with 20 units of area each."""

from benchmarks.cases import Case, against_peer, two_threads_against_one

ONE_THREAD = "--threads 1 --seed 1"


def crowd(model: str, agents: int) -> str:
    side = f"{(20 * agents) ** 0.5:.3f}"
    return f"{model} --set num_agents={agents} --set world_width={side} --set world_height={side}"


BOIDS = f"{crowd('boids', 10_000)} --steps 10 {ONE_THREAD}"
ANTS = f"{crowd('ants', 20_000)} --steps 600 {ONE_THREAD}"
VIRUS = f"virus_network --set num_agents=100000 --steps 500 {ONE_THREAD}"
TEAMS = f"team_assembly --set max_downtime=4000 --steps 100000 --reps 3 {ONE_THREAD}"

CASES = [
    Case("boids", "`boids`, 10,000, 10 steps, one thread", *against_peer(BOIDS), target=14, target_without_avx512=7),
    Case("ants", "`ants`, 20,000, 600 steps, one thread", *against_peer(ANTS), target=7, target_without_avx512=3.5),
    Case(
        "virus-network",
        "`virus_network`, 100,000 nodes, 500 steps, one thread",
        *against_peer(VIRUS),
        target=3.5,
        target_without_avx512=1.75,
    ),
    Case(
        "team-assembly",
        "`team_assembly`, `max_downtime` 4000, 100,000 steps, one thread",
        *against_peer(TEAMS),
        target=2,
        target_without_avx512=1,
    ),
    Case(
        "boids-threads",
        "`boids`, 50,000, 10 steps, on two threads",
        *two_threads_against_one(f"{crowd('boids', 50_000)} --steps 10 --reps 5 --seed 1"),
        target=1.7,
    ),
]
