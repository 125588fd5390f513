import subprocess
import sys
import textwrap

import numpy as np
import pytest

import henad
from henad.errors import ModelError
from henad.loading.files import installed_models
from henad.loading.identity import model_digest, model_sources

MODEL = """\
import os
import henad
from parts import rates
import helper

SCALE = int(os.environ.get("TEST_SCALE", "1"))
HERE = os.path.dirname(__file__)

class Level(henad.GridModel):
    id = "level"
    cell = int
    grid_width, grid_height = 2, 1
    folder = HERE
    terrain = henad.DataFile("maps/terrain.csv")
    bonus = henad.DataFile("../bonus.txt")
    stats = {"Total": lambda cell: cell}

    def init(self, x, y):
        return SCALE * helper.twice(self.terrain[y, x]) + rates.BASE + self.bonus[0, 0]

    def step(self, cell):
        return cell + 1
"""
FILES = {
    "level.py": MODEL,
    "helper.py": "def twice(value):\n    return 2 * value\n",
    "parts/__init__.py": "",
    "parts/rates.py": "from .deep import BASE\n",
    "parts/deep.py": "BASE = 100\n",
    "maps/terrain.csv": "1,2\n",
    "../bonus.txt": "0 7\n",
    "unused.py": "",
}


def write(folder, files, encode=str.encode):
    for name, text in files.items():
        (folder / name).resolve().parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else encode(text))
    return folder / next(iter(files))


def load(path):
    (model,) = henad.load_models(path).values()
    return model


def total(model, **options):
    simulation = henad.Simulation(model, **options)
    simulation.step()
    return simulation.sample()["Total"]


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("level.py", "cell + 1", "cell + 2", 210),
        ("helper.py", "2 *", "3 *", 211),
        ("parts/deep.py", "100", "200", 408),
        ("maps/terrain.csv", "1,2", "1, 3", 210),
        ("../bonus.txt", "0 7", "1 7", 210),
    ],
)
def test_an_edit_changes_the_digest_and_the_run_but_not_a_model_already_loaded(tmp_path, name, old, new, expected):
    path = write(tmp_path / "a", FILES)
    before = load(path)
    write(tmp_path / "a", {name: FILES[name].replace(old, new)})
    after = load(path)
    assert model_digest(before) != model_digest(after)
    assert (total(before), total(after), total(before, jit=False)) == (208, expected, 208)


def test_so_does_a_captured_constant(tmp_path, monkeypatch):
    path = write(tmp_path / "a", FILES)
    before = load(path)
    monkeypatch.setenv("TEST_SCALE", "2")
    assert model_digest(load(path)) != model_digest(before)
    assert (total(before), total(load(path))) == (208, 214)


def test_paths_line_endings_and_byte_order_marks_do_not_matter(tmp_path):
    clean = load(write(tmp_path / "a", FILES))
    windows = write(tmp_path / "b" / "my models", FILES, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"))
    renamed = load(windows.rename(windows.with_name("Level v2.1 (copy).py")))
    assert (model_digest(renamed), total(renamed, jit=False)) == (model_digest(clean), 208)


def test_the_sources_load_again_with_the_same_digest(tmp_path):
    model = load(write(tmp_path / "a", FILES))
    sources = model_sources(model)
    assert len(sources.files) == 7
    assert not any(".." in name or name == "unused.py" for name in sources.files)
    (tmp_path / "bonus.txt").unlink()
    write(tmp_path / "kept" / "model", sources.files)
    copy = load(tmp_path / "kept" / "model" / sources.entry)
    assert (model_digest(copy), model_sources(copy), total(copy)) == (model_digest(model), sources, 208)


def python(folder, code):
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_an_imported_model_and_a_script_have_the_loaded_digest_and_nothing_imports_numba(tmp_path):
    path = write(tmp_path / "a", FILES)
    code = """
        import runpy, sys, henad, level
        from henad.loading.identity import model_digest, model_sources
        print(model_digest(level.Level), model_sources(runpy.run_path("level.py", run_name="__main__")["Level"]).entry)
        print(model_digest(henad.load_models("level.py")["level"]), henad.built_in_models()["sir"].schema().id)
        print("numba" in sys.modules)
    """
    assert python(path.parent, code) == [model_digest(load(path)), "level.py", model_digest(load(path)), "sir", "False"]


def test_a_helper_that_is_reloaded_alone_or_not_at_all_gives_a_digest_of_its_own(tmp_path):
    path = write(tmp_path / "a", FILES)
    code = """
        import importlib, pathlib, henad, level, helper
        from henad.loading.identity import model_digest
        print(model_digest(first := level.Level))
        pathlib.Path("helper.py").write_text("def twice(value): return 30 * value")
        print(model_digest(importlib.reload(level).Level))
        importlib.reload(helper)
        print(model_digest(first), model_digest(level.Level))
    """
    old, new_file_old_code, old_file_new_code, new = python(path.parent, code)
    assert len({old, new_file_old_code, old_file_new_code, new}) == 4
    assert new == model_digest(load(path))


def test_two_models_keep_their_own_modules_of_one_name(tmp_path):
    other = FILES | {"level.py": MODEL.replace('"level"', '"other"'), "parts/deep.py": "BASE = 0\n"}
    first = write(tmp_path / "a", FILES)
    models = henad.load_models(first, write(tmp_path / "b", other), first) | henad.load_models(first)
    assert {id: total(model, jit=False) for id, model in models.items()} == {"level": 208, "other": 8}
    assert "helper" not in sys.modules
    with pytest.raises(ModelError, match="two models have the id 'level'"):
        henad.load_models(first, write(tmp_path / "c", FILES | {"parts/deep.py": "BASE = 0\n"}))


CELL = """
import henad
class Drift(henad.GridModel):
    id = "drift"
    grid_width = grid_height = 1
    stats = {"Total": lambda cell: cell}
    def init(self):
        return 0
    def step(self, cell):
        return cell + speed()
def speed():
    return SPEED
"""


def test_a_model_without_a_file_follows_later_cells():
    names = {"__name__": "notebook", "SPEED": 1}
    exec(CELL, names)
    model = names["Drift"]
    first = model_digest(model)
    assert (total(model), model_sources(model)) == (1, None)
    names["SPEED"] = 5
    assert total(model) == 5
    exec("def speed():\n    return 2 * SPEED", names)
    assert total(model) == 10
    assert model_digest(model) != first
    names["SPEED"] = 1
    exec(CELL, names)
    assert model_digest(names["Drift"]) == first


def test_the_rest_of_the_environment_is_no_part_of_a_digest(tmp_path, monkeypatch):
    path = write(tmp_path, {"drift.py": "import os\n" + CELL.replace("return SPEED", "return os.environ['HOME']")})
    before = model_digest(load(path))
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    assert model_digest(load(path)) == before


def test_a_compiled_library_function_counts_by_its_name(tmp_path):
    text = "import numpy as np\n" + CELL.replace("return SPEED", "return np.random.default_rng(1).random()")
    assert len(model_digest(load(write(tmp_path, {"drift.py": text})))) == 64


def test_only_built_in_models_have_no_digest(tmp_path):
    text = "from henad.builtin.sir import Sir\nclass Mild(Sir):\n    id = 'mild'\n    infection_rate = 0.1\n"
    mild, sir = load(write(tmp_path, {"mild.py": text})), henad.built_in_models()["sir"]
    assert (model_digest(sir), model_sources(sir), len(model_digest(mild))) == (None, None, 64)
    assert [model.schema().describe()["params"][2]["default"] for model in (mild, sir)] == [0.1, 0.3]


def test_an_installed_package_offers_models_by_entry_point(tmp_path, monkeypatch):
    files = {
        "shelf/drift.py": "from shelf.speeds import SPEED\n" + CELL,
        "shelf/speeds.py": "SPEED = 3\n",
        "shelf/__init__.py": "",
        "shelf-1.dist-info/METADATA": "Name: shelf\nVersion: 1\n",
        "shelf-1.dist-info/entry_points.txt": "[henad.models]\ndrift = shelf.drift:Drift\nlost = shelf.lost:Lost\n",
    }
    write(tmp_path / "site-packages", files)
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    models = installed_models()
    assert (list(models), "shelf" in sys.modules) == (["drift", "lost"], False)
    assert total(models["drift"], jit=False) == 3
    sources = model_sources(models["drift"])
    write(tmp_path / "kept", sources.files)
    assert model_digest(load(tmp_path / "kept" / sources.entry)) == model_digest(models["drift"])
    with pytest.raises(ModelError, match=r"installed model 'lost'.*No module named"):
        models["lost"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import henad", "import henad\n1 / 0", r"bad.py:3: ZeroDivisionError"),
        ("import henad", "import henad, absent", r"bad.py:2: ModuleNotFoundError: No module named 'absent'"),
        ("import henad", "import henad, faulty", r"faulty.py:2: SyntaxError"),
        ("import henad", "raise SystemExit(0)", r"bad.py:2: SystemExit"),
        ("(henad.GridModel)", "", "defines no model"),
        ('id = "drift"', "", "needs an id"),
        ('"drift"', '"Drift Model"', "needs an id in lower case"),
        ("def step", "def stepp", r"needs a method 'step' \(is 'stepp' meant"),
        ("(self, cell)", "(self, cel)", r"bad.py:9: step: unknown argument 'cel'.*did you mean 'cell'"),
        ("stats =", "stat =", "it reports nothing"),
        ('"Total"', '"tick"', "column 'tick' of their own"),
        ('"Total"', '"Total "', "no space"),
        ("lambda cell: cell", "3", "stat 'Total': expected"),
        ("lambda cell: cell", "henad.vector('step'), 'Total.x': 'step'", "two stats have a column 'Total.x'"),
        ("grid_width = grid_height = 1", "seed = henad.Int(1)", "column 'seed' of their own"),
        ("grid_width = grid_height = 1", "name = henad.Int(1)", "bad.py:5: every model has an attribute 'name'"),
        ("grid_width = grid_height = 1", "p = henad.Float(2, max=1)", "bad.py:5: the default 2 is above max 1"),
        ("grid_width = grid_height = 1", "grid_width = 0", "the default of 'grid_width'"),
        ("grid_width = grid_height = 1", "neighbourhood = 'ring'", "unknown neighbourhood 'ring'"),
        ("grid_width = grid_height = 1", "neighbourhood = [(0, 1)]", "unknown neighbourhood"),
        ("grid_width = grid_height = 1", "def __init__(self): pass", "__init__ is never called"),
        ("grid_width = grid_height = 1", "map = henad.DataFile('no.csv')", "bad.py:5: cannot read the data file"),
    ],
)
def test_a_mistake_is_named_when_the_file_is_loaded(tmp_path, old, new, message):
    with pytest.raises(ModelError, match=message):
        load(write(tmp_path, {"bad.py": CELL.replace(old, new), "faulty.py": "\ndef (\n"}))


def test_a_file_that_is_not_python_text(tmp_path):
    with pytest.raises(ModelError, match="not Python text in UTF-8"):
        load(write(tmp_path, {"wide.py": CELL.encode("utf-16")}))
    with pytest.raises(ModelError, match=r"cannot read the model file.*absent.py"):
        load(tmp_path / "absent.py")


def test_data_files_become_read_only_arrays_of_wide_numbers(tmp_path):
    np.save(tmp_path / "map.npy", np.array([[200, 100]], np.uint8).T)
    write(tmp_path, {"rates.csv": '\ufeff"0.5",1\r\n,\r\n', "words.csv": "age,rate\n1,2\n"})
    stored, rates = (henad.DataFile(tmp_path / name).read() for name in ("map.npy", "rates.csv"))
    assert (stored[0, 0] + stored[1, 0], stored.flags.writeable, rates.tolist()) == (300, False, [[0.5, 1.0]])
    with pytest.raises(ModelError, match=r"cannot parse the data file 'words.csv'.*'age'"):
        henad.DataFile(tmp_path / "words.csv").read()
