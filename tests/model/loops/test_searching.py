"""Threads share a loop that searches a plane or follows edges, once the world has done its upkeep."""

import re
from pathlib import Path

import numpy as np
import pytest

import henad
from henad.compiler.strategies.loops.threads import STRATEGY
from henad.engine.gpu.rules import executor, placement
from tests.engine.gpu.support import adapter as adapter
from tests.model.loops import searching
from tests.model.loops.generated import decisions
from tests.model.loops.test_threads import eager as eager
from tests.support import cli

FILE = Path(searching.__file__)
MODELS = pytest.mark.parametrize(("model", "lines"), [(searching.Birds, "Bird"), (searching.Roads, "Town|edges")])


def course(simulation):
    samples = [repr(each) for each in simulation.samples(7)]
    return samples, {name: np.asarray(array).tolist() for name, array in simulation.view().arrays.items()}


def assert_as_commented(found, lines):
    """`found` has a line and its obstacle for each loop, in order. Those of the stats are left out."""
    loops = enumerate(FILE.read_text().splitlines(), 1)
    wanted = [
        (number, text.partition("# ")[2]) for number, text in loops if re.match(rf" +for .*({lines})\)?:  #", text)
    ]
    found = [(number, obstacle or "shared") for number, obstacle in found if number >= wanted[0][0]]
    assert len(found) == len(wanted) > 3
    for (line, obstacle), (head, comment) in zip(found, wanted, strict=True):
        assert 0 <= line - head < 3
        assert comment in obstacle


@MODELS
@pytest.mark.slow
def test_on_the_cpus_threads(model, lines, eager):
    shared = henad.Simulation(model, seed=1, threads=3)
    assert course(shared) == course(henad.Simulation(model, seed=1, threads=1, strategies=False))
    assert_as_commented([(each.place.line, each.obstacle) for each in decisions(shared, STRATEGY)], lines)


@pytest.mark.slow
def test_a_loop_that_changes_the_bins_runs_in_order(eager):
    on_threads = henad.Simulation(searching.Followers, seed=1, threads=3)
    assert course(on_threads) == course(henad.Simulation(searching.Followers, seed=1, threads=1, strategies=False))


@pytest.mark.parametrize("model", [searching.Gliders, searching.Roads])
def test_on_a_gpu(model, adapter, monkeypatch):
    """At first there are no roads, so those loops have no jobs."""
    monkeypatch.setattr(placement, "_FEWEST_ROWS_IN_LOOP", 1)
    shared = henad.Simulation(model, seed=1, device="gpu")
    assert course(shared) == course(henad.Simulation(model, seed=1, threads=1))
    assert shared._stepper._run.placement.use().has_threads


@MODELS
def test_the_plan_has_each_loop(model, lines, adapter, monkeypatch):
    monkeypatch.setattr(placement, "_FEWEST_ROWS_IN_LOOP", 1)
    monkeypatch.setattr(executor, "compile_and_check", lambda *given: given[3])
    plan = cli("--models", FILE, model.id, "--device gpu --dry-run").out
    loops = re.findall(r"the loop at searching.py:(\d+) (?:is shared|has one thread: (.*))", plan)
    assert_as_commented([(int(line), obstacle) for line, obstacle in loops], lines)
