import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

import henad
from henad.checks.check import verdicts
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


UNTIDY = """
import random, henad, numpy as np
OWN, SEEN = np.random.default_rng(), []
class Untidy(henad.PlainModel):
    id, stats, RATE = "untidy", {"Roll": "roll", "Seen": lambda self: len(SEEN)}, 1
    def init(self): self.roll = 0; SEEN.append(0)
    def step(self): self.roll += self.RATE * (random.random() + np.random.rand() + OWN.random())
"""


def test_no_jit_gives_the_runs_of_worker_processes(tmp_path):
    (file := tmp_path / "untidy.py").write_text(UNTIDY)
    cli("untidy --steps 3 --reps 4 --models", file, "--out", tmp_path / "workers")
    cli("untidy --steps 3 --reps 4 --no-jit --models", file, "--out", tmp_path / "here")
    runs = rows(tmp_path / "here" / "runs.csv")
    assert runs == rows(tmp_path / "workers" / "runs.csv")
    assert {run["Seen:final"] for run in runs} == {"1"} and len({run["Roll:final"] for run in runs}) == 4


def test_no_jit_refuses_a_changed_variable_that_it_cannot_put_back(tmp_path):
    (file := tmp_path / "untidy.py").write_text(UNTIDY)
    models = henad.load_models(file)
    models["untidy"].RATE = 0
    study = "untidy --steps 3 --reps 2 --no-jit --out"
    assert "a run changed 'SEEN'" in cli(study, tmp_path / "out", models=models, status=1).err


WORDS = """
import string, henad
class Words(henad.PlainModel):
    id, stats = "words", {"Level": "level"}
    def init(self): self.level = 0
    def step(self, rng):
        for word in ORDER(string.ascii_letters):
            self.level += ord(word) * rng.random()
"""


def test_a_loop_over_a_set_of_strings_repeats_in_a_new_command(tmp_path):
    (tmp_path / "words.py").write_text(WORDS.replace("ORDER", "set"))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONHASHSEED"}
    for command in ("henad.cli words --models words.py --steps 2 --out out", "henad replay out 0 --models words.py"):
        subprocess.run([sys.executable, "-m", *command.split()], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize(("order", "failed"), [("set", {"NewProcess"}), ("sorted", set())])
def test_check_finds_a_run_that_depends_on_its_process(tmp_path, order, failed):
    (file := tmp_path / "words.py").write_text(WORDS.replace("ORDER", order))
    found = list(verdicts(henad.load_models(file), 2, (1,), {}, {}, "cpu"))
    assert {each.check for each in found if each.outcome == "failed"} == failed
    assert "NewProcess" in {each.check for each in found if each.outcome != "skipped"}
