import pickle
import random

import numpy as np
import pytest

import henad
from henad.kernels.shared_state import SharedState
from tests.support import cli, rows

MODEL = """
import array, itertools, logging, threading
import henad, settings

TOTAL, IDS, CELLS, LOCK, LOG = 0, itertools.count(), array.array("i", [0]), threading.Lock(), logging.getLogger("m")

def remember(seen=[]): seen.append(1)
def tally(): tally.calls = 1
def counter():
    count = 0
    def bump():
        nonlocal count
        count += 1
    return bump
bump = counter()

class Shared(henad.PlainModel):
    id = "shared"
    stats = {{"Tick": "tick"}}
    def init(self): ...
    def step(self):
        global TOTAL, LATE
        {}
"""


@pytest.mark.parametrize(
    ("statement", "changed"),
    [
        ("TOTAL += 1", "TOTAL"),
        ("LATE = 1; self.late = LATE", "LATE"),
        ("next(IDS)", "IDS"),
        ("CELLS[0] = 1", "CELLS"),
        ("settings.RATE = 2", "RATE"),
        ("Shared.best = 1", "Shared.best"),
        ("remember()", "remember"),
        ("tally()", "tally"),
        ("bump()", "bump"),
        ("with LOCK: LOG.info(settings.RATE)", None),
    ],
)
def test_the_variable_that_a_step_changes_is_named(tmp_path, statement, changed):
    (tmp_path / "settings.py").write_text("RATE = 1")
    (tmp_path / "shared.py").write_text(MODEL.format(statement))
    model = henad.load_models(tmp_path / "shared.py")["shared"]
    shared = SharedState(model)
    assert shared.changed_variable() is None
    model().step()
    assert shared.changed_variable() == changed


def test_a_single_run_draws_from_global_generators_as_the_studys_run_does(tmp_path):
    (file := tmp_path / "dice.py").write_text(
        "import random, henad, numpy as np\n"
        "class Dice(henad.PlainModel):\n"
        "    id, stats = 'dice', {'Roll': 'roll'}\n"
        "    def init(self): self.roll = 0\n"
        "    def step(self): self.roll = random.random() + np.random.rand()\n"
    )
    cli("dice --steps 3 --seed 4 --models", file, "--out", tmp_path / "out")
    (run,) = rows(tmp_path / "out" / "runs.csv")
    cli(f"dice --steps 3 --seed {run['seed']} --models", file, "--export-stats", tmp_path / "run.csv")
    assert rows(tmp_path / "run.csv")[-1]["Roll"] == run["Roll:final"]


@pytest.mark.parametrize("draw", ["random.random()", "np.random.rand()", "NEW.random()", "OLD.rand()", "OWN.random()"])
def test_simulations_draw_from_global_generators_as_the_studys_runs_do_and_leave_the_callers_alone(tmp_path, draw):
    (file := tmp_path / "dice.py").write_text(
        "import random, henad, numpy as np\n"
        "NEW, OLD, OWN = np.random.default_rng(), np.random.RandomState(), random.Random()\n"
        "class Dice(henad.PlainModel):\n"
        "    id, stats = 'dice', {'Roll': 'roll'}\n"
        f"    def init(self): self.roll = {draw}\n"
        f"    def step(self): self.roll += {draw}\n"
    )
    cli("dice --steps 3 --reps 2 --models", file, "--out", tmp_path / "out")
    runs, dice = rows(tmp_path / "out" / "runs.csv"), henad.load_models(file)["dice"]
    before = random.getstate(), pickle.dumps(np.random.get_state())
    first, second = (henad.Simulation(dice, seed=int(run["seed"])) for run in runs)
    first.step(), second.step()
    fork = first.fork()
    for simulation in 2 * [first, second, fork]:
        simulation.step()
    expected = [float(runs[row]["Roll:final"]) for row in (0, 1, 0)]
    assert [simulation.sample()["Roll"] for simulation in (first, second, fork)] == expected
    assert (random.getstate(), pickle.dumps(np.random.get_state())) == before
