"""Compares the agent and network models with Henad 0.3 itself, if $HENAD_PEER names its henad-cli."""

import os
import subprocess

import numpy as np
import pytest

from henad import Simulation, built_in_models
from henad.engine.export import state_lines

PEER = os.environ.get("HENAD_PEER")
pytestmark = pytest.mark.skipif(not PEER, reason="HENAD_PEER is not set")


def values(lines):
    """Headings stay text. A number's text may differ where its value is the same."""
    return [line.strip() if line[0] in "#xs" else np.array(line.split(","), np.float32).tolist() for line in lines]


def assert_same_as_peer(folder, id, params, seed, steps, actions):
    command = [PEER, id, f"--steps={steps}", *(f"--set={name}={value}" for name, value in params.items())]
    command += [f"--act={action}@{tick}" for action, tick in actions] + [f"--seed={seed}"] * (seed is not None)
    for flag in ("export", "export-stats"):
        subprocess.run([*command, f"--{flag}={folder / flag}"], check=True, capture_output=True)

    run = Simulation(built_in_models()[id], params, seed=seed, actions=actions, streams="henad-0.3")
    series = [[tick, *stats.values()] for tick, stats in run.samples(steps)]
    np.testing.assert_array_equal(series, np.loadtxt(folder / "export-stats", delimiter=",", skiprows=1, ndmin=2))
    assert values(state_lines(run.view())) == values((folder / "export").read_text().splitlines())


def world(count, width, height, **params):
    return {"num_agents": count, "world_width": width, "world_height": height, **params}


@pytest.mark.parametrize(
    ("id", "params", "seed", "steps", "actions"),
    [
        ("boids", world(333, 410.5, 77, visual_range=21), None, 40, [("randomise_headings", 7)]),
        ("ants", world(4200, 37.7, 29, evaporation=0.95), 2**64 - 1, 150, [("reset_colony", 90)]),
        ("virus_network", world(700, 30, 900, network="Geometric", directed="true"), 0, 60, [("rewire", 0)]),
        ("virus_network", world(1025, 9, 9, keep_rewiring="true", virus_check_frequency=3), None, 90, []),
        ("team_assembly", world(61, 7, 300, team_size=7, max_downtime=9, p=0.9), 5, 120, []),
    ],
)
def test_the_series_and_the_export_are_the_peers(tmp_path, id, params, seed, steps, actions):
    assert_same_as_peer(tmp_path, id, params, seed, steps, actions)
