"""The names that a rule reads from outside itself."""

import importlib
import random
import sys
from random import gauss

import numpy as np
import pytest

import henad
from henad.errors import ModelError
from tests.compiler.support import Compiled

GENERATOR = np.random.default_rng(0)
RATES = {0: 1, 2: 3}


def noisy():
    return np.random.normal()


@pytest.mark.parametrize(
    "function",
    [
        lambda: random.random(),
        lambda: gauss(0, 1),
        lambda: GENERATOR.random(),
        lambda: sum(np.random.rand() for _ in range(2)),
        lambda: (lambda draw=random.random: draw())(),
    ],
)
def test_an_unseeded_generator_is_refused_with_its_line(function):
    line = function.__code__.co_firstlineno
    with pytest.raises(ModelError, match=rf"test_names.py:{line}: .* ignores the run's seed"):
        Compiled(function)


def test_so_is_one_in_a_helper():
    with pytest.raises(ModelError, match=rf"test_names.py:{noisy.__code__.co_firstlineno + 1}: .* ignores the run's"):
        Compiled(lambda: noisy())


def test_a_name_that_is_not_defined_is_refused():
    with pytest.raises(ModelError, match=r"test_names.py:\d+: name 'absent' is not defined"):
        Compiled(lambda: absent)  # noqa: F821


def double(value):
    return 2 * value


class Constant(henad.GridModel):
    id = "constant"
    grid_width = grid_height = 1
    stats = {"Value": lambda cell: double(RATES[2])}

    def init(self):
        return 0

    def step(self, cell):
        return cell


def test_a_run_sees_the_constants_and_helpers_now_in_memory(monkeypatch):
    assert henad.Simulation(Constant).sample() == {"Value": 6}
    monkeypatch.setitem(RATES, 2, 4)
    assert henad.Simulation(Constant).sample() == {"Value": 8}
    monkeypatch.setitem(globals(), "double", lambda value: 3 * value)
    assert henad.Simulation(Constant).sample() == {"Value": 12}


@pytest.mark.parametrize("edit", [("1", "2"), ("and", "or"), ("-item", "item"), ("is not", "is"), ("if ", "if not ")])
def test_a_file_edited_after_its_import_is_not_mistaken_for_the_code_in_memory(tmp_path, monkeypatch, edit):
    file = tmp_path / "edited_rule.py"
    text = "def rule(count):\n    return sum(-item + 1 for item in range(count) if item and count is not item)\n"
    file.write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    rule = importlib.import_module("edited_rule").rule
    del sys.modules["edited_rule"]
    file.write_text(text.replace(*edit))
    with pytest.raises(ModelError, match="has changed since Python read it"):
        Compiled(lambda count: rule(count))
