import hashlib
import json
import math
from pathlib import Path

import numpy as np
import pytest

import henad
from henad.builtin.sir import Sir, escape_chance
from henad.engine.export import state_lines

RUNS = json.loads(Path(__file__).with_name("grid_runs.json").read_text())


def cell_steps(run):
    return math.prod(run["set"].get(side, 1024) for side in ("grid_width", "grid_height")) * (run["steps"] + 1)


def outcome(run, **options):
    actions = [action.split("@") for action in run["act"]]
    model = henad.built_in_models()[run["model"]]
    simulation = henad.Simulation(
        model, run["set"], seed=run["seed"], actions=actions, streams=run["streams"], strategies=False, **options
    )
    simulation.step(run["steps"])
    export = hashlib.sha256("".join(state_lines(simulation.view())).encode()).hexdigest()
    return list(simulation.sample().values()), export[:16]


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run['model']}-{run['streams']}")
def test_the_plain_rule_gives_the_reference_numbers(run):
    assert outcome(run, threads=3) == (run["stats"], run["export"])


@pytest.mark.parametrize("run", [run for run in RUNS if cell_steps(run) < 25_000], ids=lambda run: run["model"])
def test_so_does_the_rule_in_python(run):
    assert outcome(run, jit=False) == (run["stats"], run["export"])


@pytest.mark.parametrize(
    ("rate", "bits"),
    [
        (0.3, "3f333333 3efae147 3eaf9db2 3e75dcc5 3e2c1a8a 3df0f1f4 3da8a95e 3d6c204f"),
        (0.9, "3dccccd0 3c23d70f 3a831274 38d1b724 3727c5b9 358637c9 33d6bfab 322bcc8c"),
    ],
)
def test_the_chance_of_escape_is_rounded_as_henad_rounds_it(rate, bits):
    chances = np.array([escape_chance(np.float32(rate), contacts) for contacts in range(1, 9)])
    assert " ".join(f"{word:08x}" for word in chances.view(np.uint32)) == bits


def test_a_subclass_runs_its_own_rule_and_only_under_keyed_streams():
    class Frozen(Sir):
        grid_width = grid_height = 16
        initial_infected_pct = 0.5

        def step(self, cell):
            return cell

    simulation = henad.Simulation(Frozen, seed=1)
    before = simulation.sample()
    simulation.step(5)
    assert simulation.sample() == before
    assert 100 < before["Infected"] < 156
    with pytest.raises(henad.HenadError, match="does not run under"):
        henad.Simulation(Frozen, streams="henad-0.3")
