import hashlib
import json
import subprocess
import sys

import numpy as np
import pytest

from henad import Simulation, built_in_models
from henad.builtin.parts.ant_world import OBSTACLE, terrain
from henad.engine.export import state_lines
from tests.builtin.known_runs import AGENT_RUNS, KEYED_RUNS, NETWORK_RUNS

MODELS = built_in_models()


def finished(known, **options):
    run = Simulation(MODELS[known.model], known.params, seed=known.seed, actions=known.actions, **options)
    run.step(known.steps)
    assert list(run.sample().values())[: len(known.stats)] == known.stats
    return run.view()


def export_digest(view):
    return hashlib.sha256("".join(state_lines(view)).encode()).hexdigest()[:16]


def fnv1a(arrays):
    digest = 0xCBF29CE484222325
    for byte in b"".join(array.tobytes() for array in arrays):
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return f"{digest:016x}"


def name(known):
    return f"{known.model}-{known.seed}-{known.steps}"


@pytest.mark.parametrize("known", AGENT_RUNS, ids=name)
def test_agent_runs_of_henad_0_3(known):
    view = finished(known, streams="henad-0.3")
    arrays, colors = view.arrays, view.point_colors.astype(np.uint8)
    if known.model == "boids":
        state = [arrays["Boid.vx"], arrays["Boid.vy"], colors]
    else:
        state = [colors, arrays["Patch.to_food"], arrays["Patch.to_home"], view.grid.astype(np.uint8)]
    assert fnv1a([*view.points.T, *state]) == known.digest


@pytest.mark.parametrize("known", NETWORK_RUNS, ids=name)
def test_network_runs_of_henad_0_3(known):
    assert export_digest(finished(known, streams="henad-0.3")) == known.digest


@pytest.mark.parametrize("strategies", [True, False])
@pytest.mark.parametrize("known", KEYED_RUNS, ids=name)
def test_keyed_runs(known, strategies):
    view = finished(known, strategies=strategies)
    assert known.digest in (None, export_digest(view))


@pytest.mark.parametrize(
    ("id", "params"),
    [
        ("boids", {"num_agents": 12, "world_width": 70, "world_height": 60}),
        ("ants", {"num_agents": 8, "world_width": 7, "world_height": 6}),
        ("virus_network", {"num_agents": 30, "network": "Geometric", "keep_rewiring": True}),
        ("team_assembly", {"max_downtime": 7}),
    ],
)
def test_a_rule_runs_in_python_too(id, params):
    python, compiled = (Simulation(MODELS[id], params, seed=3, jit=jit) for jit in (False, True))
    for run in (python, compiled):
        run.step(12)
    assert python.sample() == compiled.sample()
    assert export_digest(python.view()) == export_digest(compiled.view())


@pytest.mark.parametrize(("width", "height", "cells"), [(200, 200, 3626), (32, 32, 96), (300, 120, 6804)])
def test_the_obstacles_cover_known_areas(width, height, cells):
    assert (terrain(width, height) == OBSTACLE).sum() == cells


@pytest.mark.parametrize(
    ("id", "schema_hash"),
    [
        ("boids", "ae99f3e0d37c8d3d"),
        ("ants", "f6eb31e76efdf4cf"),
        ("virus_network", "77993c7b4047b8bd"),
        ("team_assembly", "d1724ce65dada5d6"),
    ],
)
def test_a_declaration_has_its_hash_and_needs_no_numba(id, schema_hash):
    command = [sys.executable, "-X", "importtime", "-m", "henad.cli", id, "--params", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["schema_hash"] == schema_hash
    assert " numpy" in done.stderr
    assert " numba" not in done.stderr
