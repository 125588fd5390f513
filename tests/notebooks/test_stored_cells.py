"""Models from a real kernel's cells, run again outside it."""

import ast
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from henad.loading.fingerprint import Fingerprint
from henad.loading.spelling import Speller
from tests.support import ROOT, cli, computed, manifest, subcommand

RUN = 'henad.run({{"model": {}, "run": {{"steps": 5, "replicates": 2}}}}, "out", resume=True)'
PLAIN = """
class M(henad.PlainModel):
    id = "m"
    stats = {{"v": "v"}}
    def init(self): self.v = 0.0
    def step(self, rng): self.v += rng.random() * float({})
"""


def verified_elsewhere():
    """With the notebook's folder gone. Gives the stored file."""
    shutil.move("notebook/out", "moved")
    shutil.rmtree("notebook")
    assert manifest("moved")["results"]["ok"] == 2
    subcommand("verify moved --all --trust-stored-model")
    return Path("moved/model/notebook.py").read_text()


def test_agents_helpers_and_constants_from_many_cells(notebook):
    printed = notebook.run(
        "import math\nimport numpy as np, pandas as pd\nfrom enum import IntEnum\nfrom henad import Agent, Grid",
        "%time GAIN = 1.0\nsurvey = pd.DataFrame({'w': [0.5, 1.5]})\nopen('ran', 'a').write('once')",
        "WEIGHTS = survey['w'].to_numpy()\nGAIN = 2.5\nenergy = survey",
        "class Mood(IntEnum):\n    CALM = 0\n    WILD = 1",
        "def gain(mood): return 0.0",
        "class Animal(Agent):\n    energy: float = 1.0\n    mood: Mood = Mood.CALM",
        """
class Sheep(Animal):
    def step(self):  # grazes
        self.mood = Mood.WILD if self.rng.random() < 0.5 else Mood.CALM
        energy = gain(self.mood)
        self.energy += energy
""",
        """
class Flock(henad.AgentModel):
    id = "flock"
    space = Grid()
    grid_width = grid_height = 8
    agents = [Sheep]
    stats = {"Energy": lambda self: sum(each.energy for each in self.all(Sheep))}
    def init(self):
        for cell in self.cells:
            self.spawn(Sheep, cell)
    def step(self):
        for sheep in self.shuffled(Sheep):
            sheep.step()
""",
        "def gain(mood):\n    return GAIN * math.sqrt(WEIGHTS[int(mood)])",
    )["printed"]
    notebook.run("1 / 0\ndef gain(mood): return -1.0", fails=True)
    printed += notebook.run(RUN.format("Flock"))["printed"]
    assert "no copy" not in printed and Path("notebook/ran").read_text() == "once"
    stored = verified_elsewhere()
    assert "# grazes" in stored and "GAIN = 2.5" in stored and "pandas" not in stored
    assert "matches its row" in subcommand("replay moved 1 --trust-stored-model").err
    assert "--trust-stored-model" in subcommand("replay moved 1", status=1).err
    cli("--models moved/model/notebook.py flock --steps 5 --reps 3 --out moved --resume")


@pytest.mark.parametrize("example", ["forest_fire", "wolves_and_sheep"])
def test_an_example_with_a_cell_for_each_statement(notebook, example):
    text = (ROOT / f"examples/{example}.py").read_text()
    notebook.run(*map(ast.unparse, ast.parse(text).body))
    notebook.run(RUN.format(f"[each for each in list(globals().values()) if getattr(each, 'id', 0) == {example!r}][0]"))
    verified_elsewhere()


def test_other_ways_to_make_what_a_model_uses(notebook):
    notebook.run(
        "import collections, dataclasses, enum, functools, numba, numpy as np, os.path\nfrom math import *",
        "@dataclasses.dataclass\nclass Settings:\n    rate: float = 1.0\n    next: 'Settings | None' = None",
        "settings = Settings(2.0)\nfor rate in (3.0, 4.0):\n    settings.rate = rate",
        "Pair = collections.namedtuple('Pair', 'a b'); State = enum.Enum('State', 'S I')\nSTART = State.I",
        "def scaled(by):\n    return lambda x: by * x\ntwice, half = scaled(2), scaled(0.5)",
        "def cube(x): return x ** 3\ncube = functools.cache(cube)",
        "if True:\n    def one(): return 1",
        "%%capture\nfrom statistics import mean\ndef two(): return mean([1, 3])",
        "ROW = [1, 2]\nSAME = ROW\nRULES = {State.I: (twice, ROW), 'pair': Pair}\nBOARD = [[0] * 2] * 2",
        "own = np.random.default_rng(1)\nBIG = np.random.default_rng().random((30, 20)).T\nTOP = BIG.max()",
        PLAIN.format(
            "settings.rate + RULES[START][0](SAME[1]) + ROW[0] + half(pi) + cube(2) + one() + Pair(1, 2).b"
            " + BOARD[1][1] + own.random() + BIG.sum() + TOP + two() + len(os.path.sep)"
        ),
    )
    assert "no copy" not in notebook.run(RUN.format("M"))["printed"]
    verified_elsewhere()


def test_data_files_local_modules_and_a_base_from_a_file_are_kept(notebook):
    for name, text in {
        "notebook/near.csv": "1\n2\n",
        "data/far.csv": "3\n4\n",
        "notebook/lab/__init__.py": "",
        "notebook/lab/maths.py": "import henad\nOWN = henad.DataFile('own.csv')\ndef f(): return OWN.read().sum()",
        "notebook/lab/own.csv": "5\n6\n",
        "notebook/base.py": PLAIN.format(1).replace("class M", "import henad\nclass Base"),
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    notebook.run(
        "from lab import maths\nFirst = henad.load_models('base.py')['m']\nFAR = henad.DataFile('../data/far.csv')",
        "class M(First):\n    id = 'second'\n    near = henad.DataFile('near.csv')\n"
        "    def step(self): self.v += float(self.near.sum() * FAR.read().sum() + maths.f())",
    )
    assert "no copy" not in notebook.run(RUN.format("M"))["printed"]
    shutil.rmtree("data")
    verified_elsewhere()


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (
            ["import pandas as pd\nsurvey = pd.DataFrame({'w': [1]})", PLAIN.format("survey.w[0]")],
            "it uses `survey`, an object of type DataFrame",
        ),
        (["N = 1", PLAIN.format("self.n") + "    n = henad.Int(N)", "N = 2"], "Run the model's cells again"),
        (["N = 1", PLAIN.format("globals()['N']")], "it calls `globals`"),
        (["N = 1", PLAIN.format("self.n") + "    n = N", "del N"], "name 'N' is not defined"),
    ],
)
def test_a_model_that_no_file_would_equal_runs_but_is_not_stored(notebook, cells, reason):
    printed = notebook.run(*cells, RUN.format("M"))["printed"]
    assert "the results keep no copy of the model" in printed and reason in printed
    assert manifest("notebook/out")["results"]["ok"] == 2 and not Path("notebook/out/model").exists()
    assert "keeps no copy" in subcommand("replay notebook/out 0 --trust-stored-model", status=1).err


def test_postponed_annotations_and_a_model_from_a_function(notebook):
    factory = "def make(by):" + PLAIN.format("by").replace("\n", "\n    ") + "    n: Later = 1\n    return M"
    notebook.run("from __future__ import annotations", factory, "Made = make(3)", "class Later: pass")
    assert "no copy" not in notebook.run(RUN.format("Made"))["printed"]
    notebook.run("get_ipython().compile.reset_compiler_flags()")
    verified_elsewhere()


atoms = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.complex_numbers()
data = st.recursive(
    atoms | arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)).map(np.nan_to_num),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner) | st.frozensets(st.integers()),
    max_leaves=6,
)


@given(data)
def test_data_reads_back_as_the_digest_sees_it(value):
    def digest(value):
        fingerprint = Fingerprint(lambda code: False, repr)
        fingerprint.add(value)
        return fingerprint.hexdigest()

    speller, names = Speller(lambda part: None), {}
    text = speller.text(value)
    exec("\n".join([*speller.imports, f"value = {text}"]), names)
    assert digest(names["value"]) == digest(value)


def test_the_manuals_notebook(notebook, monkeypatch):
    section = (ROOT / "docs/library.md").read_text().partition("## In a notebook")[2]
    cells, commands = re.findall(r"^```\w+\n(.*?)^```", section, re.DOTALL | re.MULTILINE)[:2]
    assert "8 runs" in notebook.run(*cells.split("\n\n\n"))["text/html"]
    monkeypatch.chdir("notebook")
    for program, arguments in (line.split(" ", 1) for line in commands.splitlines()):
        result = {"henad": subcommand, "henad-cli": cli}[program](arguments, "--json" * (program == "henad-cli"))
    assert sorted(computed(result)) == list(range(8, 100))
