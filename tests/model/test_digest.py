"""A digest covers every constant that holds a value, wherever the model lies and whichever Python loads it."""

import json
import linecache
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import henad
from henad.loading import identity
from henad.loading.identity import digest_of_0_2, model_digest
from tests.model.digests import MODEL, digest_of_cell, digests, write
from tests.support import ROOT, cli, computed, manifest, subcommand

RECORDED = json.loads((ROOT / "tests/pinned/digests.json").read_text())

# N comes from the environment.
VALUES = {
    "a path": "X = HERE / f'map{N}.csv'",
    "one of two paths": "A = Path('a')\nB = Path('b')\nX = [A, B][N - 1]",
    "a path that is assigned again": "X = Path('a')\nif N == 2: X = Path('b')",
    "a pattern": "X = re.compile('a' * N)",
    "a pattern's flags": "X = [re.compile('a', re.I * (N - 1))]",
    "a ufunc": "X = np.exp if N == 1 else np.log",
    "a mask": "X = np.ma.masked_array([1, 1], [N - 1, 0], fill_value=1)",
    "an array's unit": "class A(np.ndarray): pass\nX = np.ones(1).view(A)\nX.unit = N",
    "a memoryview": "X = memoryview(bytes([N]))",
    "a dictionary's values": "X = {1: N}.values()",
    "a struct": "X = struct.Struct('i' * N)",
    "compiled text": "X = compile(str(N), '', 'eval')",
    "a weak reference": "class A: pass\nKEPT = A()\nKEPT.n = N\nX = weakref.ref(KEPT)",
    "a default": "X = collections.defaultdict(lambda: N)",
    "a list's attribute": "class A(list): pass\nX = A()\nX.n = N",
    "a dictionary's method": "class A(dict):\n def __missing__(self, key): return N\nX = A()",
    "an object that refuses pickle": "class A:\n def __reduce__(self): raise TypeError\nX = A()\nX.n = N",
    "a function's attribute": "def f(): pass\nf.n = N\ndef X(): return f.n",
    "an enum's method": "class A(enum.Enum):\n B = 1\n @property\n def n(self): return N\nX = A.B",
    "a field's factory": "@dataclasses.dataclass\nclass X:\n a: list = dataclasses.field(default_factory=lambda: [N])",
    "a dispatched function": "@functools.singledispatch\ndef X(a): pass\n@X.register\ndef _(a: int): return N",
    "a library's wrapper": "@np.errstate(all='ignore')\ndef X(): return N",
    "a private name": "__n = N\ndef X(): return __n",
    "a seed": "X = np.random.SeedSequence(N)",
    "a seeded generator": "X = np.random.default_rng(N)",
    "a cached function's generator": "R = random.Random(N)\n@functools.cache\ndef X(): return R.random()",
}
NO_VALUES = {
    "locks": "X = threading.Lock(), threading.RLock(), threading.Event(), queue.Queue()",
    "a logger": "X = logging.getLogger(f'run {N}')",
    "an open file": "X = tempfile.TemporaryFile()\natexit.register(X.close)",
    "generators that each run seeds": "X = random.Random(), np.random.default_rng(), np.random.RandomState()",
    "Python's own generator": "@functools.cache\ndef X(): return random.seed(1), random.random(), np.random.rand()",
}


def load(folder, constants, n, monkeypatch):
    monkeypatch.setenv("TEST_N", str(n))
    return henad.load_models(write(folder, constants))["m"]


@pytest.mark.parametrize("name", VALUES)
def test_a_change_of_a_constant_changes_the_digest_and_a_move_does_not(tmp_path, monkeypatch, name):
    places = (("a", 1), ("b", 1), ("a", 2))
    one, moved, other = (model_digest(load(tmp_path / at, VALUES[name], n, monkeypatch)) for at, n in places)
    assert one == moved != other


@pytest.mark.parametrize("name", NO_VALUES)
def test_what_holds_no_value_is_left_out(tmp_path, monkeypatch, name):
    assert len({model_digest(load(tmp_path, NO_VALUES[name], n, monkeypatch)) for n in (1, 2)}) == 1


@pytest.fixture
def recorded_home(monkeypatch):
    """One of the constants is `Path.home()`."""
    monkeypatch.setenv("HOME", "/root")


def test_the_digests_are_those_recorded(tmp_path, recorded_home):
    assert digests(tmp_path) == RECORDED


@pytest.mark.parametrize("python", os.environ.get("HENAD_PYTHONS", "").split())
def test_another_python_gives_the_same_digests(tmp_path, python, recorded_home):
    command = [python, "-m", "tests.model.digests", tmp_path / "there"]
    there = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    assert json.loads(there) == RECORDED


expressions = st.recursive(
    st.sampled_from(["a", "1", "1.0", "True", "None", "'a'", "[]"]),
    lambda inner: st.builds(
        str.format, st.sampled_from(["({} + {})", "[{} for a in {}]", "(lambda: {})({})"]), inner, inner
    ),
    max_leaves=3,
)


@given(first=expressions, second=expressions)
def test_a_notebooks_functions_count_by_their_syntax(first, second):
    def digest(chosen, comment=""):
        return digest_of_cell(f"F = lambda a: [a, {first}], lambda a: [a, {second}]{comment}\nX = F[{chosen}]")

    assert digest(0) == digest(0, "  # a comment")
    assert (digest(0) == digest(1)) == (first == second)


def test_a_source_that_is_not_the_one_in_memory_is_not_trusted():
    def digest(number):
        names, file = {"__name__": "notebook", "__file__": "/study/cell"}, "<stale cell>"
        linecache.cache[file] = (0, None, MODEL.format("def X(): return 0").splitlines(keepends=True), file)
        exec(compile(MODEL.format(f"def X(): return {number}"), file, "exec"), names)
        return model_digest(names["M"])

    assert digest(1) != digest(2)


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="0.2.0 gave a dataclass another digest under each Python")
def test_a_directory_under_an_older_digest_still_verifies_and_resumes(tmp_path, monkeypatch):
    """Its model has a dataclass, and a pattern from the environment."""
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/stored/0.2.0-digest", tmp_path / "copy"))
    model = henad.load_models("pattern.py")["pattern"]
    assert manifest("sweep")["extensions"]["model_digest"] == digest_of_0_2(model) != model_digest(model)
    assert "2 runs computed again" in subcommand("verify --all --trust-stored-model sweep").out
    study = "--models pattern.py pattern --steps 1 --json --resume --out sweep"

    monkeypatch.setenv("TEST_PATTERN", "a")
    assert "do not repeat" in cli(study, "--reps 3", status=1).err
    monkeypatch.delenv("TEST_PATTERN")
    assert computed(resumed := cli(study, "--reps 3")) == [2]
    assert "the engine has changed" in resumed.err and "the model has changed" not in resumed.err
    assert "builds of the model" not in subcommand("report sweep").err
    assert "mixed_digests" not in manifest("sweep")["extensions"] and not list(Path("sweep").glob("model-*"))
    monkeypatch.setenv("TEST_PATTERN", "a")
    assert "its digest differs" in cli(study, "--reps 4", status=1).err


def test_an_accepted_edit_of_a_model_under_an_older_digest_is_warned_of(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/stored/0.2.0-digest", tmp_path / "copy"))
    Path("pattern.py").write_text(Path("pattern.py").read_text() + "UNUSED = 1\n")
    resumed = cli("--models pattern.py pattern --steps 1 --reps 3 --resume --accept-changed-model --out sweep")
    assert "the model has changed" in resumed.err
    assert "2 different builds of the model" in subcommand("report sweep").err


def test_a_compiled_model_may_parse_its_data_with_pandas(tmp_path):
    (tmp_path / "ages.csv").write_text("name,age\na,3\nb,40\n")
    (tmp_path / "ages.py").write_text(
        "import io, henad, pandas as pd\n"
        "class Ages(henad.GridModel):\n"
        " id, cell, grid_width, grid_height, stats = 'ages', int, 2, 1, {'Sum': lambda cell: cell}\n"
        " ages = henad.DataFile('ages.csv', lambda content: pd.read_csv(io.BytesIO(content))['age'].to_numpy())\n"
        " def init(self, x): return self.ages[x]\n"
        " def step(self, cell): return cell\n"
    )
    code = "import henad; print(henad.Simulation(henad.load_models('ages.py')['ages']).sample()['Sum'])"
    runs = [subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True) for _ in "12"]
    assert [float(run.stdout) for run in runs] == [43, 43] and "compiling" not in runs[1].stderr


def test_a_sweep_takes_a_files_fingerprint_once(tmp_path, monkeypatch):
    made, fingerprint = [], identity.Fingerprint
    monkeypatch.setattr(identity, "Fingerprint", lambda *given, **more: made.append(1) or fingerprint(*given, **more))
    cli("--models", ROOT / "examples/forest_fire.py", "forest_fire --steps 1 --out", tmp_path)
    assert len(made) == 1
