import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from henad import Simulation
from henad.builtin.game_of_life import GameOfLife
from henad.builtin.sir import Sir
from henad.engine.lane import Lane
from henad.kernels.grid.strategies import BIT_PLANES
from henad.model.base import Build
from tests.model.grid_strategies.generated import applied, course


def sized(width, height, **params):
    return {"grid_width": width, "grid_height": height, **params}


@pytest.mark.parametrize("model", [Sir, GameOfLife])
def test_they_run_on_bit_planes(model):
    assert applied(model) == {BIT_PLANES: ""}


REFERENCE_RUNS = [
    (Sir, sized(8, 4, initial_infected_pct=0.1), 1, 3, [], [7, 23, 2], "3400bb38b2d913bd"),
    (Sir, sized(64, 64), None, 12, [], [729, 2683, 684], "977ebf276391f826"),
    (
        Sir,
        sized(100, 37, infection_rate=0.06, recovery_rate=0.2),
        42,
        60,
        [("seed_outbreak", 0), ("seed_outbreak", 30)],
        [1816, 36, 1848],
        "e9f888f2fb043fb8",
    ),
    (GameOfLife, sized(70, 33), 3, 40, [("clear", 5), ("randomise", 10)], [358], "bd722fc63a100be1"),
]


@pytest.mark.parametrize(("model", "params", "seed", "steps", "actions", "stats", "digest"), REFERENCE_RUNS)
def test_reference_runs(model, params, seed, steps, actions, stats, digest):
    run = Simulation(model, params, seed=seed, actions=actions)
    run.step(steps)
    rows = "".join(",".join(map(str, row)) + "\n" for row in run.view().grid.tolist())
    export = f"# grid {params['grid_width']}x{params['grid_height']}\n{rows}"
    assert list(run.sample().values()) == stats
    assert hashlib.sha256(export.encode()).hexdigest().startswith(digest)


def assert_same_course(model, params, seed, threads, moves):
    """`moves` holds numbers of ticks, actions' ids, and edits as pairs."""
    moves = [step for move in [0, *moves, 1] for step in (move, 0, "view")]
    plain = course(model, params, moves, seed=seed, threads=1, strategies=False)
    assert course(model, params, moves, seed=seed, threads=threads) == plain
    assert isinstance(plain[-1], dict)


# Around the edges of words, vectors and tiles.
sides = st.sampled_from([1, 2, 3, 7, 8, 9, 63, 64, 65, 127, 128, 129, 257]) | st.integers(1, 330)
rates = st.sampled_from([0.0, 1.0, 0.0001, 0.02, 0.3]) | st.integers(0, 1000).map(
    lambda thousandths: thousandths / 1000
)
seeds = st.none() | st.integers(0, 2**64 - 1)
threads = st.integers(1, 4)
ticks = st.integers(1, 12)
sir_edits = st.tuples(st.sampled_from(["infection_rate", "recovery_rate"]), rates)


@settings(max_examples=100)
@given(sides, sides, rates, rates, rates, seeds, threads, st.lists(ticks | st.just("seed_outbreak") | sir_edits))
@example(1, 1, 1.0, 0.0, 1.0, 0, 1, [2])
@example(10_000, 70, 0.3, 0.05, 0.01, 1, 3, [5])
@example(3, 10_000, 0.3, 0.05, 0.01, 1, 3, [5])
@example(
    450, 390, 1.0, 1.0, 0.00001, 5, 2, [40] * 7
)  # thin fronts wake the tiles that they reach, across the edges too
@example(300, 300, 0.02, 0.9, 0.00005, 2, 2, [30, "seed_outbreak", 1, 30, "seed_outbreak", "seed_outbreak", 2])
def test_sir_matches_its_rule(width, height, infection, recovery, initial, seed, threads, moves):
    params = sized(width, height, infection_rate=infection, recovery_rate=recovery, initial_infected_pct=initial)
    assert_same_course(Sir, params, seed, threads, moves)


@settings(max_examples=60)
@given(sides, sides, rates, seeds, threads, st.lists(ticks | st.sampled_from(["randomise", "clear"])))
@example(1, 1, 1.0, 0, 1, [2])
@example(1100, 2051, 0.3, 1, 3, [4, "randomise", 3])  # several tiles in a column, and enough jobs for threads
def test_life_matches_its_rule(width, height, density, seed, threads, moves):
    assert_same_course(GameOfLife, sized(width, height, density=density), seed, threads, moves)


@pytest.mark.parametrize(
    ("model", "first", "second"), [(Sir, [0.9, 0.1, 0.4], [0.4, 0.3, 0.0002]), (GameOfLife, [1], [0.3])]
)
@pytest.mark.parametrize("ticks_before", [3, 4])
def test_a_run_owes_nothing_to_the_one_before_it_on_its_lane(model, first, second, ticks_before):
    used, fresh = Lane(model, Build(), ()), Lane(model, Build(strategies=False), ())
    used.build([260, 203, *first], 1, ())
    used.advance(ticks_before)
    for lane in (used, fresh):
        lane.build([260, 203, *second], 2, ())
        lane.advance(9)
    np.testing.assert_array_equal(used.view().grid, fresh.view().grid)
    np.testing.assert_array_equal(used.sample()[0], fresh.sample()[0])


def test_reference_runs_on_a_cpu_without_vector_extensions():
    """This takes the branch that `cpu_has` leaves out on the newest CPUs."""
    generic = os.environ | {"HENAD_CPU": "generic"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"{__file__}::test_reference_runs"]
    done = subprocess.run(command, env=generic, capture_output=True, text=True)
    assert f"{len(REFERENCE_RUNS)} passed" in done.stdout, done.stdout
