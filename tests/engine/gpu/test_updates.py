"""A loop that updates others' fields is shared among a GPU's threads where the order cannot matter."""

import os
from pathlib import Path

import numpy as np
import pytest

import henad
from henad.engine.gpu.rules.orders import follow_orders
from henad.kernels.gpu.rule import gpu_rule
from henad.model.base import Build
from tests.compiler.support import module
from tests.engine.gpu import generated_updates
from tests.engine.gpu.models import updates
from tests.support import cli, tables

RULE = """
import henad

class Patch(henad.Cell):
    n: int
    f: float
    b: bool

class Walker(henad.Agent):
    k: int
    v: float
    friend: "Walker"

class Model(henad.AgentModel):
    id = "model"
    agents = [Walker]
    space = henad.Grid(Patch)
    total: int

    def init(self):
        self.spawn(Walker, self.cell_at(0, 0))

    def step(self):
        for w in self.all(Walker):
            LINES
"""


def rule_with(lines):
    text = RULE.replace("LINES", lines.replace("\n", "\n" + 12 * " "))
    return gpu_rule(module(text)["Model"], Build(device="gpu"))


def is_shared(rule):
    shader = rule.shader(follow_orders, inits=False, acts=False, has_threads=True, has_atomics=True)
    return [not each.obstacle for each in shader.decisions]


def test_the_tables_are_the_cpus_even_for_values_whose_order_matters(tmp_path, adapter):
    assert is_shared(gpu_rule(updates.Updates, Build(device="gpu")))[0]
    for device in ("cpu", "gpu"):
        study = f"updates --vary oddity=0:5 --reps 2 --steps 5 --series-every 1 --device {device}"
        cli(study, "--models", Path(updates.__file__), "--out", tmp_path / device, status=3)
    found = tables(tmp_path / "gpu")
    assert found == tables(tmp_path / "cpu")
    assert [row["status"] for row in found["runs.csv"][::2]] == [*["ok"] * 4, "panicked", "ok"]


@pytest.mark.parametrize(
    ("lines", "shared"),
    [
        ("w.cell.n += w.k; w.cell.n -= 1", True),
        ("w.friend.v = min(w.friend.v, 0.5 * w.k)", True),
        ("if w.cell.f <= w.v: w.cell.f = w.v", True),
        ("for cell in w.cell.neighbours: cell.n += 1", True),
        ("for other in w.near(Walker): other.k += 1", True),
        ("if w.k + 1 > w.friend.cell.n and w.v: w.friend.cell.n = w.k + 1", True),
        ("w.cell.f = w.v if w.v > w.cell.f else w.cell.f", True),
        ("w.cell.b = w.cell.b or w.v > 0", True),
        ("w.cell.b &= w.k > 0", True),
        ("if not w.cell.b: w.cell.b = True", True),
        ("for other in w.near(Walker): other.k = self.tick", True),
        ("try: w.friend.k += 1\nexcept AttributeError: w.cell.n += 1", False),
        ("w.cell.f = top = max(w.cell.f, w.v); w.v = top", False),
        ("w.cell.b = w.cell.b or w.friend.cell.b", False),
        ("w.cell.b ^= w.k > 0", False),
        ("w.cell.b = seen = w.cell.b or w.k > 0; w.k = int(seen)", False),
        ("if w.cell.b: w.cell.b = True", False),
        ("if w.v > w.cell.f and w.rng.random() < 0.5: w.cell.f = w.v", False),
        ("if w.v > w.cell.f and w.friend.k: w.cell.f = w.v", False),  # it fails only if it gets to a missing friend
        ("self.total += 1; w.cell.n = self.total", False),
        ("n = w.cell.n + w.k\nif w.k < 9: w.cell.n = n", False),  # it can overflow without a store
        ("w.cell.f += w.v", False),
        ("w.cell.n += 1; w.k = w.cell.n", False),
        ("w.cell.n += w.cell.n", False),
        ("w.cell.n = w.k - w.cell.n", False),
        ("w.cell.n = w.friend.cell.n + 1", False),
        ("w.cell.n += 1; w.cell.n = 0", False),
        ("w.cell.n = 1; w.friend.cell.n = 2", False),
        ("w.cell.n = w.k", False),
        ("old = w.cell.n; w.cell.n += 1; w.cell.n = old + 1", False),
        ("w.cell.f = min(max(w.cell.f, w.v), 1.0)", False),
        ("w.cell.f = max(w.cell.f, w.v); w.cell.f = min(w.cell.f, 3.0)", False),
        ("if w.cell.f < w.v: w.cell.f = w.v; w.k = 1", False),
        ("if w.cell.f < w.v: w.cell.f = 2 * w.v", False),
        ("if w.cell.n < 3: w.cell.n += 1", False),
        ("w.friend.k += w.k", False),
        ("self.total += w.k; w.k = self.total", False),
    ],
)
def test_only_updates_of_one_kind_that_nothing_reads_are_shared(lines, shared):
    assert is_shared(rule_with(lines)) == [shared]


INNER = "for other in self.all(Walker): "


@pytest.mark.parametrize(
    ("lines", "shared"),
    [
        (f"{INNER}other.cell.n += 1\n{INNER}other.cell.n = min(other.cell.n, 9)", [False, True, True]),
        (f"{INNER}other.cell.n = w.k", [False, True]),
        (f"{INNER}other.cell.n += 1\nw.cell.f += 1", [False, True]),
        (f"{INNER}other.cell.n += 1; w.k += 1\nw.k *= 2", [True]),
        (f"{INNER}w.k += 1", [True]),
    ],
)
def test_updates_commute_only_within_the_loop_that_they_were_made_for(lines, shared):
    assert is_shared(rule_with(lines)) == shared


@pytest.mark.parametrize("seed", range(int(os.environ.get("HENAD_UPDATE_MODELS", 1))))
def test_generated_loops_leave_the_cpus_fields(adapter, seed):
    def model_of(loops):
        return module(generated_updates.model_text(loops))["Scatter"]

    candidates = generated_updates.updates(seed, 20)
    _, *shared = is_shared(gpu_rule(model_of([[each] for each in candidates]), Build(device="gpu")))
    chosen = [each for each, is_chosen in zip(candidates, shared, strict=True) if is_chosen]
    model = model_of([chosen])  # a driver is slow to compile many loops
    assert len(chosen) >= 3 and all(is_shared(gpu_rule(model, Build(device="gpu"))))
    views = []
    for device in ("cpu", "gpu"):
        simulation = henad.Simulation(model, seed=seed, device=device)
        simulation.step(3)
        views.append({name: np.asarray(each).tobytes() for name, each in simulation.view().arrays.items()})
    assert views[0] == views[1]
