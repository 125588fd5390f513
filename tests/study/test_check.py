import random

import numpy as np
import pytest

import henad
from henad.checks.check import CheckFailed
from tests.support import ROOT, subcommand

SMALL = {"boids": {"num_agents": 600}, "gpu_boids": {"num_agents": 200}, "gpu_ants": {"num_agents": 200}}


@pytest.mark.parametrize("id", henad.built_in_models())
def test_every_built_in_model_passes(id):
    verdicts = henad.check(henad.built_in_models()[id], ticks=8, params=SMALL.get(id))
    passed = {verdict.check for verdict in verdicts if verdict.outcome == "passed"}
    if id.startswith("gpu_") and "BaselineBuild" not in passed:
        pytest.skip(verdicts[-1].reason)
    assert passed >= {"SameSeed", "SeedSensitivity", "SamplingCadence", "SampledSlice"}


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_every_example_passes(path):
    out = subcommand("check --ticks 8", path).out
    assert "passed" in out.splitlines()[0]


class Sound(henad.PlainModel):
    id = "sound"
    start = henad.Float(1.0, live=False)
    stats = {"Level": "level"}

    def init(self):
        self.level = self.start

    def step(self, rng):
        self.level += rng.random()


class IgnoresSeed(Sound):
    def step(self):
        self.level += np.random.default_rng(42).random()


class GlobalNumpy(Sound):
    def step(self):
        self.level += np.random.random()


class SeedsGlobalRandom(Sound):
    def step(self, seed):
        random.seed(seed)
        self.level += random.random()


class SamplingDraws(Sound):
    stats = {"Level": lambda self: self.level + self.rng.random()}

    def init(self, rng):
        self.level, self.rng = 0, rng

    def step(self):
        self.level += self.rng.random()


class FalselyLive(Sound):
    start = henad.Float(1.0)


class BadAction(Sound):
    @henad.action
    def explode(self):
        raise ValueError("boom")


class WrongShape(Sound):
    stats = {"Level": henad.vector("level")}


class BadLabel(Sound):
    stats = {"tick": "level"}


class BadPalette(henad.GridModel):
    id = "bad_palette"
    grid_width = grid_height = 8
    palette = [(0, 0, 0), (300, 0, 0, 255)]
    stats = {"On": henad.count(1)}

    def init(self, rng):
        return rng.chance(0.5)

    def step(self, cell):
        return cell


@pytest.mark.parametrize(
    ("model", "checks"),
    [
        (IgnoresSeed, {"SeedSensitivity"}),
        (GlobalNumpy, {"GlobalRandom"}),
        (SeedsGlobalRandom, {"GlobalRandom"}),
        (SamplingDraws, {"SamplingCadence"}),
        (FalselyLive, {"ApplyModes"}),
        (BadAction, {"Actions"}),
        (WrongShape, {"BaselineBuild"}),
        (BadLabel, {"Declarations"}),
        (BadPalette, {"Palette"}),
    ],
)
def test_a_fault_fails_its_own_check_and_no_other(model, checks):
    with pytest.raises(CheckFailed) as raised:
        henad.check(model, ticks=4)
    assert {failure.check for failure in raised.value.failures} == checks


def test_an_exemption_needs_a_known_check_and_a_reason():
    verdicts = henad.check(IgnoresSeed, exempt={"SeedSensitivity": "it is a control"})
    assert "sound: SeedSensitivity exempt: it is a control" in map(str, verdicts)
    with pytest.raises(henad.HenadError, match="did you mean 'SameSeed'"):
        henad.check(Sound, exempt={"sameseed": "why not"})
    with pytest.raises(henad.HenadError, match="needs a reason"):
        henad.check(Sound, exempt={"SameSeed": ""})


def test_the_command_fails_with_the_reason(tmp_path):
    (tmp_path / "still.py").write_text(
        "import henad\nclass Still(henad.PlainModel):\n    id = 'still'\n    stats = {'Tick': 'tick'}\n"
        "    def init(self): print('noise')\n    def step(self): pass\n"
    )
    out = subcommand("check --models", tmp_path / "still.py", status=1).out
    assert "failed  SeedSensitivity  five seeds give the same run" in out
    assert "noise" not in out
    assert "1 exempt" in subcommand("check still --exempt SeedSensitivity=meant --models", tmp_path / "still.py").out


def test_a_constant_that_is_drawn_without_a_seed_fails(tmp_path):
    (tmp_path / "drawn.py").write_text(
        "import henad, random\n"
        "LEVEL = random.random()\n"
        "class Drawn(henad.PlainModel):\n"
        "    id, stats = 'drawn', {'Level': 'level'}\n"
        "    def init(self, rng): self.level = LEVEL + rng.random()\n"
        "    def step(self): pass\n"
    )
    with pytest.raises(AssertionError, match=r"^drawn: Reload failed: its constants differ[^\n]*$"):
        henad.check(henad.load_models(tmp_path / "drawn.py"))
