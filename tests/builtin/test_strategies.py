"""Holds the strategies of the agent and network models to their rules' exact output."""

import dataclasses

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from henad import Simulation
from henad.builtin.ants import Ants
from henad.builtin.boids import Boids
from henad.builtin.team_assembly import TeamAssembly
from henad.builtin.virus_network import VirusNetwork
from henad.engine.lane import Lane
from henad.model.base import Build


def make_move(simulation, move):
    """A number of ticks, an action's id, or an edit as a pair."""
    if isinstance(move, int):
        simulation.step(move)
    elif isinstance(move, str):
        assert simulation.act(move)
    else:
        simulation.set(*move)


def assert_same_view(fast, plain):
    for field in dataclasses.fields(plain):
        if field.name != "arrays":
            np.testing.assert_array_equal(getattr(fast, field.name), getattr(plain, field.name), field.name)
    for name, array in fast.arrays.items():
        np.testing.assert_array_equal(array, plain.arrays[name], name, strict=True)


def assert_same_course(model, params, seed, threads, moves):
    """`moves` holds numbers of ticks, actions' ids, and edits as pairs."""
    fast = Simulation(model, params, seed=seed, threads=threads)
    plain = Simulation(model, params, seed=seed, threads=1 + threads % 2, strategies=False)
    for move in [0, *moves, 2]:
        for run in (fast, plain):
            make_move(run, move)
        assert (fast.sample(), fast.population) == (plain.sample(), plain.population)
    assert_same_view(fast.view(), plain.view())


def values_of(param):
    """Any value of a parameter, often its default or a bound."""
    if not hasattr(param, "min"):
        return st.sampled_from(param.options)
    spread = st.integers(0, 1000).map(lambda step: param.min + (param.max - param.min) * step / 1000)
    return (st.sampled_from([param.default, param.min, param.max]) | spread).map(param.rounded).map(param.typed)


def courses(model, most_ticks, **sizes):
    """Arguments for `assert_same_course`. `sizes` replaces the values of the parameters that cost time."""
    schema = model.schema()
    values = {param.id: values_of(param) for param in schema.params} | sizes
    edits = [st.tuples(st.just(param.id), values[param.id]) for param in schema.params if param.live]
    actions = [st.just(action.id) for action in schema.actions]
    moves = st.one_of(st.integers(1, most_ticks), *actions, st.one_of(edits).map(tuple))
    seeds = st.none() | st.integers(0, 2**64 - 1)
    return given(st.fixed_dictionaries(values), seeds, st.integers(1, 4), st.lists(moves, max_size=8))


def world(count, width, height, **params):
    return {"num_agents": count, "world_width": width, "world_height": height, **params}


def sides(longest):
    return st.sampled_from([1, 1.5, 2, 3, 8]) | st.integers(10, 10 * longest).map(lambda tenths: tenths / 10)


# Around the ends of vectors and jobs.
counts = st.sampled_from([1, 2, 3, 15, 16, 17, 64, 65, 256, 257]) | st.integers(1, 600)


@pytest.mark.slow
@settings(max_examples=120)
@courses(Boids, 4, num_agents=counts, world_width=sides(700), world_height=sides(700))
@example(world(9000, 1000, 1000), 1, 3, [2, ("visual_range", 12), 1])  # two blocks of a sum, and boids far from a seam
@example(world(500, 10_000, 10_000, visual_range=1), 1, 1, [1])  # the number of cells is capped
@example(world(400, 117, 134), 2, 2, [30])  # a window that just fits the world
def test_boids_match_their_rule(params, seed, threads, moves):
    assert_same_course(Boids, params, seed, threads, moves)


@settings(max_examples=100)
@courses(Ants, 80, num_agents=counts, world_width=sides(50), world_height=sides(50))
@example(world(1500, 260, 190), 1, 3, [150, "reset_colony", 40])  # several bands, and blocks that end inside a row
@example(world(3, 40, 40, evaporation=0.9), 1, 1, [600])  # trails fade to nothing
@pytest.mark.slow
def test_ants_match_their_rule(params, seed, threads, moves):
    assert_same_course(Ants, params, seed, threads, moves)


@settings(max_examples=150)
@courses(VirusNetwork, 25, num_agents=counts, initial_outbreak_size=st.integers(1, 40))
@example(world(17_000, 900, 30, network="Geometric", virus_spread_chance=0.4), 1, 2, [20, ("directed", True), 20])
@example(world(3000, 99, 99, average_node_degree=20, virus_spread_chance=0.01, keep_rewiring=True), 1, 1, [300])
@pytest.mark.slow
def test_the_virus_matches_its_rule(params, seed, threads, moves):
    assert_same_course(VirusNetwork, params, seed, threads, moves)


@settings(max_examples=120)
@courses(TeamAssembly, 150, num_agents=counts, max_downtime=st.integers(7, 60) | st.just(1_000_000))
@example(world(1, 9, 9, team_size=8, p=1, q=0), 1, 1, [40])  # nobody is left to pick
@example(world(9, 9, 9, team_size=8, p=1, q=0), 1, 1, [20_000])  # sometimes 64 picks all miss those who are left
@example(world(4, 99, 99, max_downtime=900), 1, 1, [3000, ("max_downtime", 7), 50])  # most retire at once
def test_team_assembly_matches_its_rule(params, seed, threads, moves):
    assert_same_course(TeamAssembly, params, seed, threads, moves)


@pytest.mark.parametrize(
    ("model", "before"),
    [
        (TeamAssembly, {"team_size": 8, "p": 0.9}),
        (Boids, {"visual_range": 3}),
        (Ants, {"reward": 9}),
        (VirusNetwork, {"directed": True, "network": "Geometric", "virus_spread_chance": 1, "recovery_chance": 0.5}),
    ],
)
def test_a_run_owes_nothing_to_the_one_before_it_on_its_lane(model, before):
    used, fresh = Lane(model, Build(), ()), Lane(model, Build(strategies=False), ())
    used.build(model.schema().values(world(300, 30, 20, **before)), 1, ())
    used.advance(101)
    kernel = used.kernel
    for lane in (used, fresh):
        lane.build(model.schema().values(world(300, 30, 20)), 2, ())
        lane.advance(9)
    assert used.kernel is kernel
    assert_same_view(used.view(), fresh.view())
    np.testing.assert_array_equal(used.sample()[0], fresh.sample()[0])
