"""What people write out of habit, from Mesa, NetLogo or another kind of henad model."""

import re
from pathlib import Path

import pytest

import henad
from henad.errors import ModelError
from henad.model.misplaced import tolerating_misplaced
from tests.analysis.studies import command
from tests.support import cli

AGENTS = """\
import henad
class Patch(henad.Cell):
    grass: bool
class Walker(henad.Agent):
    met: int
class Walk(henad.AgentModel):
    id = "walk"
    agents = [Walker]
    space = henad.{space}
    {line}
    def init(self): pass
    def step(self):
        {step}
"""
GRID = """\
import henad
class Walk(henad.GridModel):
    id = "walk"
    {line}
    stats = {{"On": henad.count(1)}}
    def init(self): return 0
    def step(self, cell):
        return {step}
"""
SHADER = """\
import henad
class Walk(henad.GpuGridModel):
    id = "walk"
    {line}
    states = ["OFF", "ON"]
    stats = {{"On": henad.count("ON")}}
    shader = "fn init() -> u32 {{ return ON; }} fn step(cell: u32) -> u32 {{ return cell; }}"
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(line="", space="Grid(Patch)", step="0"):
    Path("walk.py").write_text((AGENTS if space else GRID).format(line=line, space=space, step=step))
    return henad.load_models("walk.py")["walk"]


@pytest.mark.parametrize(
    ("space", "line", "advice"),
    [
        (None, "torus = False", "unless it has `outside`"),
        (None, "width = 50", "set the size with grid_width"),
        (None, "world_height = 50", "set the size with grid_height"),
        ("Grid()", "torus = False", "henad.Grid(..., torus=False)"),
        ("Grid()", "outside = 0", "henad.Grid(..., torus=False)"),
        ("Grid()", "neighbourhood = 'von_neumann'", "neighbourhood='von_neumann')"),
        ("Grid()", "neighborhood = 'hex'", "neighbourhood='hex')"),
        ("Grid()", "world_width = 10", "set the size with grid_width"),
        ("Plane()", "grid_height = 10", "set the size with world_height"),
        ("Plane(torus=False)", "torus = True", "henad.Plane(..., torus=True)"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(space, line, advice):
    with pytest.raises(
        ModelError, match=rf"walk.py:\d+: '{line.split()[0]}' has no effect here; .*{re.escape(advice)}"
    ):
        load(line, space)


@pytest.mark.parametrize("space", [None, "Grid()", "Plane()"])
@pytest.mark.parametrize(("line", "step"), [("torus = False", "int(self.torus)"), ("torus = True", "0")])
def test_such_a_name_can_be_a_constant_that_is_read_or_true(space, line, step):
    assert load(line, space, step).torus is (step == "0")


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        ("len(self.cell_at(0, 0).agents)", "a method has no len(); call it"),
        ("len(self.tick)", "int has no len()"),
        ("self.shuffled(Patch)", "make a list of the model's cells, and pass it to rng.shuffle"),
    ],
)
def test_a_rule_is_told_what_to_write(step, advice):
    with pytest.raises(ModelError, match=re.escape(advice)):
        henad.Simulation(load(step=step)).step()


@pytest.mark.parametrize("name", ["walk", "walk.py"])
def test_a_model_that_was_not_loaded_points_to_the_flag(name):
    load()
    assert "--models FILE.py" in cli(name, status=1).err


@pytest.mark.parametrize(("line", "advice"), [("torus = False", "test cell_x"), ("width = 50", "with grid_width")])
def test_a_shaders_model_is_refused_such_a_setting_too(line, advice):
    Path("walk.py").write_text(SHADER.format(line=line))
    with pytest.raises(ModelError, match=rf"walk.py:4: '{line.split()[0]}' has no effect here; .*{advice}"):
        henad.load_models("walk.py")
    Path("walk.py").write_text(SHADER.format(line="torus = True"))
    assert henad.load_models("walk.py")["walk"].torus


@pytest.mark.parametrize("space", [None, "Grid()"])
def test_a_stored_study_of_a_model_with_such_a_setting_verifies_and_replays(space):
    with tolerating_misplaced():  # as 0.2.0 did
        load("torus = False; grid_width = grid_height = 4", space)
        cli(*["--models", "walk.py", "walk", "--reps", "2", "--steps", "2", "--out", "study"])
    assert command("verify", "study", "--trust-stored-model") == 0
    assert command("replay", "study", 0, "--models", "walk.py") == 0
    with pytest.raises(ModelError, match="'torus' has no effect"):
        henad.load_models("walk.py")
