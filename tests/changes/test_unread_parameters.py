"""A change that no rule could see is refused, rather than shown to have no effect."""

import pytest

import henad
from tests.support import cli

MODEL = """
import henad


def double(model):
    return 2 * model.rate


def copy_rate(model):
    model.copy = model.half() + double(model) / 4
{top}

class Copying(henad.PlainModel):
    id = "copying"
    rate = henad.Float(1.0, min=0, max=9)
    stats = {{"Total": "total"}}

    def init(self):
        self.total = 0.0
        {init}

    def half(self):
        return [self.rate for _ in range(2)][0] / 2

    def step(self):
        {step}
"""
CHANGES = [{"param": "rate", "value": 3, "tick": 1}]


def model_with(folder, step, init="", top=""):
    (path := folder / "copying.py").write_text(MODEL.format(init=f"copy_rate(self); {init}", step=step, top=top))
    return path, henad.load_models(path)["copying"]


@pytest.mark.parametrize("init", ["", "self.copy = self.rate"])
def test_every_interface_refuses_it(tmp_path, init):
    path, model = model_with(tmp_path, "self.total += self.copy", init)
    message = "only `init` reads the parameter 'rate'"
    with pytest.raises(henad.HenadError, match=message):
        henad.Simulation(model, changes=CHANGES)
    assert message in cli("copying --steps 3 --change rate=3@1 --models", path, status=1).err
    (spec := tmp_path / "spec.toml").write_text(
        """model = "copying"
        models = ["copying.py"]
        scenario = [{ name = "none" }, { name = "more", change = [{ param = "rate", value = 3, tick = 1 }] }]"""
    )
    assert message in cli("--spec", spec, "--out", tmp_path / "out", status=1).err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("step", "init"),
    [
        ("self.total += self.rate", ""),
        ("self.total += double(self) / 2", ""),
        ("self.total += getattr(self, 'etar'[::-1])", ""),
        ("self.total += self.read()", "self.read = lambda: self.rate"),
        ("self.total += next(self.rates)", "self.rates = (self.rate for _ in range(9))"),
        ("self.total += 2 * self.half()", ""),
        ("copy_rate(self); self.total += self.copy", ""),
        ("self.total += 2 * self.read()", "self.read = self.half"),
        ("self.total += 2 * self.read()", "self.read = getattr(self, 'half')"),
        ("self.total += RULES[0](self) / 2", ""),
        ("total = self.total; self.init(); self.total = total + self.copy", ""),
    ],
)
def test_one_that_is_read_in_any_other_way_works(tmp_path, step, init):
    simulation = henad.Simulation(
        model_with(tmp_path, step, init, "RULES = [double]" * ("RULES" in step))[1], changes=CHANGES
    )
    simulation.step(2)
    assert simulation.sample() == {"Total": 4}
