"""A process keeps only the compiled models that it used last."""

import enum
import gc
import weakref

import pytest

import henad
from henad.kernels import compiled
from henad.kernels.opening import compiled_model
from henad.model.base import Build

SOURCE = """\
import henad
class Blink(henad.GridModel):
    id = "blink"
    grid_width = grid_height = 4
    stats = {"On": henad.count(1)}
    def init(self): return 0
    def step(self, cell): return 1 - cell
"""


@pytest.mark.slow
def test_loading_a_file_again_and_again_frees_all_but_what_is_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "MOST_KEPT", 2)
    monkeypatch.setattr(compiled.CompiledModel, "_made", {})
    (path := tmp_path / "blink.py").write_text(SOURCE)
    favourite, live, *others = (henad.load_models(path)["blink"] for _ in range(5))
    simulation, kept, made = henad.Simulation(live), compiled_model(favourite, Build()), []
    for model in others:
        made.append(weakref.ref(compiled_model(model, Build())))
        assert compiled_model(favourite, Build()) is kept
    gc.collect()
    assert [each() is None for each in made] == [True, True, False]
    simulation.step()
    assert simulation.sample()["On"] == 16


class Stage(enum.Enum):
    WELL, ILL = 0, 1


class Rated(henad.GridModel):
    id = "rated"
    grid_width = grid_height = 2
    stats = {"Rate": lambda grid: Stage.ILL.then.rate}

    def init(self):
        return 0

    def step(self, cell):
        return cell


def test_a_model_is_compiled_again_when_an_enum_members_attribute_changes():
    Stage.WELL.then, Stage.ILL.then, Stage.ILL.rate = Stage.ILL, Stage.WELL, 0.0
    for Stage.WELL.rate in (0.25, 0.5):
        assert henad.Simulation(Rated).sample() == {"Rate": Stage.WELL.rate}
