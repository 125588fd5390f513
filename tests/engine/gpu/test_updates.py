"""A loop that updates others' fields is shared among a GPU's threads where the order cannot matter."""

from pathlib import Path

import pytest

from henad.engine.gpu.rules.orders import follow_orders
from henad.kernels.gpu.rule import gpu_rule
from henad.model.base import Build
from tests.compiler.support import module
from tests.engine.gpu.models import updates
from tests.support import cli, tables

RULE = """
import henad

class Patch(henad.Cell):
    n: int
    f: float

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
    rule = gpu_rule(module(RULE.replace("LINES", lines))["Model"], Build(device="gpu"))
    assert is_shared(rule) == [shared]
