"""A compiled rule on a GPU fails, grows and stops as it does on the CPU."""

import re
from pathlib import Path

import pytest

import henad
from henad.compiler.backends.wgsl import operations
from henad.engine.gpu.adapters import Device
from henad.engine.gpu.rules import placement
from henad.errors import HenadError, ModelError
from henad.kernels.gpu.rule import gpu_rule
from henad.model.base import Build
from tests.compiler.support import module
from tests.engine.gpu.models import trouble
from tests.support import cli, tables
from tests.timing import patiently

FILE = Path(trouble.__file__)


def line_of(text):
    return next(number for number, line in enumerate(FILE.read_text().splitlines(), 1) if text in line)


def swept(tmp_path, model, troubles, device, *more):
    varied = ",".join(map(str, troubles))
    study = f"{model} --vary trouble={varied} --reps 2 --steps 6 --series-every 1 --device {device}"
    cli(study, "--models", FILE, *more, "--out", tmp_path / device, status=None)
    return tables(tmp_path / device)


def test_each_run_of_a_batch_fails_or_grows_alone(tmp_path, adapter):
    troubles = [each for each in range(11) if each != trouble.SPINS]
    on_cpu, on_gpu = (swept(tmp_path, "in_turn", troubles, device) for device in ("cpu", "gpu"))
    assert on_gpu == on_cpu
    notes = [row["note"] for row in on_gpu["runs.csv"][::2]]
    errors = ["", "ValueError", "ValueError", "IndexError", "OverflowError", "", "RecursionError", "", "", ""]
    assert [(re.findall(r"\w+Error", note) or [""])[0] for note in notes] == errors
    assert re.search(rf"the total is [\d.]+ \(trouble.py:{line_of('the total is')}\)", notes[2])


def test_so_does_each_run_of_a_parallel_pass(tmp_path, adapter):
    troubles = [trouble.NONE, trouble.RAISES, trouble.HOARDS, trouble.RECURSES]
    on_cpu, on_gpu = (swept(tmp_path, "side_by_side", troubles, device) for device in ("cpu", "gpu"))
    assert on_gpu == on_cpu
    assert [row["status"] for row in on_gpu["runs.csv"][::2]] == ["ok", "panicked", "ok", "ok"]
    assert "the first" in on_gpu["runs.csv"][2]["note"]


def test_runs_that_need_several_buffers_step_as_one_batch(tmp_path, adapter, monkeypatch):
    monkeypatch.setitem(adapter.limits, "max_storage_buffer_binding_size", 1_500_000)
    monkeypatch.setattr(placement, "_FEW_RUNS", 0)
    banks, allocate = [], Device.allocate
    monkeypatch.setattr(Device, "allocate", lambda *given: banks.extend(given[4:]) or allocate(*given))
    study = "growing --vary births=0,1,2,3,4,5,6 --reps 43 --steps 24 --series-every 3 --gpu-memory 50000000"
    for device in ("cpu", "gpu"):
        cli(study, "--models", FILE, "--device", device, "--out", tmp_path / device)
    assert tables(tmp_path / "gpu") == tables(tmp_path / "cpu")
    assert max(banks) > 1


def test_runs_that_go_again_together_repeat_a_sample_before_the_change_that_it_set_off(tmp_path, adapter):
    study = "growing --vary births=4,5,6 --reps 30 --steps 24 --series-every 1"
    study += " --change 'alarm=1@Germs >= 100' --stop 'Alarm >= 1'"
    for device in ("cpu", "gpu"):
        cli(study, "--models", FILE, "--device", device, "--out", tmp_path / device)
    assert tables(tmp_path / "gpu") == tables(tmp_path / "cpu")


@pytest.mark.parametrize(("sizes", "concurrent"), [("litter=1,9000,2", 1), ("heirloom=1,90000,2", 3)])
def test_a_run_that_no_buffer_holds_fails_alone(tmp_path, adapter, monkeypatch, sizes, concurrent):
    monkeypatch.setitem(adapter.limits, "max_storage_buffer_binding_size", 200_000)
    more = f"--vary {sizes} --concurrent {concurrent}"
    runs = swept(tmp_path, "in_turn", [trouble.BREEDS], "gpu", more)["runs.csv"]
    assert [row["status"] for row in runs] == ["ok"] * 2 + ["gpu_error"] * 2 + ["ok"] * 2
    assert "more than a buffer holds" in runs[2]["note"]


@pytest.mark.parametrize("model", ["in_turn", "side_by_side"])
@patiently(1, 20)
def test_an_endless_loop_is_timed_out_at_its_line(tmp_path, adapter, model, seconds):
    runs = swept(tmp_path, model, [trouble.NONE, trouble.SPINS], "gpu", f"--timeout {seconds}")["runs.csv"]
    assert [(row["status"], row["ticks"]) for row in runs] == [("ok", "6")] * 2 + [("timed_out", "2")] * 2
    loop = line_of("while trouble == SPINS:" if model == "in_turn" else "while trouble == SPINS and")
    assert int(re.search(r"stopped at trouble.py:(\d+)", runs[-1]["note"])[1]) in (loop, loop + 1)


def test_a_simulation_that_outgrows_its_room_repeats_its_edits_and_actions(adapter):
    stories = []
    for device in ("cpu", "gpu"):
        simulation = henad.Simulation(trouble.InTurn, seed=4, actions=[("double", 1)], device=device)
        simulation.step(2)
        simulation.act("double")
        simulation.set("rate", 0.25)
        simulation.step()
        simulation.set("trouble", trouble.BREEDS)
        stories.append((list(simulation.samples(4)), simulation.view().arrays["Germ.age"].tolist()))
    assert stories[0] == stories[1]
    assert stories[1][0][-1][1]["Germs"] == 401


@pytest.mark.parametrize(
    ("strategies", "difference"), [(True, "32.0 at tick 2, and not 16"), (False, "48.0 at tick 1, and not 32")]
)
def test_a_driver_that_changes_a_result_is_refused(adapter, monkeypatch, strategies, difference):
    model = module("""
        import henad

        class Counts(henad.GridModel):
            id = "counts"
            grid_width = grid_height = 4
            stats = {"Sum": lambda cell: cell}

            def init(self):
                return 1

            def step(self, cell):
                return cell ^ 3
    """)["Counts"]
    henad.Simulation(trouble.InTurn, device="gpu")  # the device has passed its own test by now
    monkeypatch.setitem(operations._SYMBOLS, "xor", "|")
    with pytest.raises(HenadError, match=f"not compute 'counts' as the CPU does: 'Sum' is {difference}"):
        henad.Simulation(model, device="gpu", strategies=strategies)


RULE = """
import math
import numpy as np
import henad

@henad.python
def helper(x) -> float:
    return x

def squashed(x):
    return 1 / (1 + math.exp(-x))

TABLE = [0.5, 1.5]

class Bead(henad.Agent):
    size: float
    count: int
    label: str

class Rule(henad.AgentModel):
    id = "rule"
    agents = [Bead]
    rate = henad.Float(0.5)
    stats = {{"Beads": henad.count(Bead)}}

    def init(self):
        self.spawn(Bead, size=helper(self.rng.normal()))

    def step(self):
        for bead in self.all(Bead):
            {}
"""


def rule_with(line):
    return gpu_rule(module(RULE.format(line))["Rule"], Build(device="gpu"))


@pytest.mark.parametrize(
    ("line", "inexact"),
    [
        ("bead.size = math.exp(-bead.count / self.rate)", []),
        ("bead.size = (1 - self.rate) ** bead.count", []),
        ("bead.size = math.log(bead.count / (self.tick + 1))", []),
        ("bead.size = math.exp(round(self.rate * bead.count, 2))", []),
        ("bead.size = math.exp(round(bead.size, 2))", ["exp"]),
        ("bead.size = squashed(TABLE[bead.count] * self.tick)", []),
        ("bead.size = bead.size**2 + bead.size**0.5 + bead.size % 0.3", []),
        ("bead.size = squashed(self.rate) * squashed(bead.size)", ["exp"]),
        ("bead.size = math.log(self.rng.random())", ["log"]),
        ("bead.size = self.rng.normal()", ["cos", "log"]),
        ("bead.size = math.sin(sum(self.rate for _ in range(bead.count)))", ["sin"]),
    ],
)
def test_only_maths_of_more_than_parameters_and_integers_is_inexact(line, inexact):
    rule = rule_with(line)
    assert sorted(rule.inexact) == inexact
    assert not rule.can_init


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("bead.size = helper(1.0)", r"cannot call helper\(\)"),
        ("bead.label = f'{bead.size:g}'", "cannot format this text"),
        ("bead.size = np.i0(np.array([bead.size]))[0]", r"cannot call i0\(\)"),
        ("print(bead.count)", r"cannot call print\(\)"),
    ],
)
def test_what_needs_python_is_refused_at_its_line(line, cause):
    with pytest.raises(ModelError, match=rf"py:31: a GPU {cause}") as refused:
        rule_with(line)
    assert line in str(refused.value)


@pytest.mark.parametrize(
    "lines",
    [
        ["raise ValueError(", "    helper(math.exp(bead.size)))"],
        ["bead.count += 1", "message = f'{math.exp(bead.size):g}'", "raise ValueError(message)"],
    ],
)
def test_the_message_of_an_error_may_need_the_host(lines):
    assert not rule_with(("\n" + " " * 12).join(lines)).inexact
