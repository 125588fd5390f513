"""Stored runs are pooled with new ones only if they were computed alike, or come out the same again."""

import contextlib
import functools
import hashlib
import importlib.metadata
import json
import platform
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import henad
from henad.errors import HenadError
from henad.explore import recheck
from henad.explore.events import Written
from henad.loading.input_states import state_of_variable
from henad.loading.packages import packages_of
from henad.store.catalog import Holding
from henad.store.manifest import read_manifest
from henad.store.origins import has_other_inputs, present_origin
from tests.support import SMALL, cli, computed, manifest, rows, snapshot, subcommand, tables

MODEL = """\
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import henad


class Reader(henad.PlainModel):
    id = "reader"
    p = henad.Int(0)
    stats = {"v": "v"}

    def init(self):
        self.v = float(READ)

    def step(self):
        pass
"""
READER = "--models reader.py reader --steps 1 --threads 1 --json"
SIR = f"{SMALL} --steps 5 --vary infection_rate=0.1,0.3 --json"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    monkeypatch.chdir(tmp_path / "study")


@pytest.fixture
def repeated(monkeypatch):
    """The ids of the runs that checks compute again."""
    ids, compare = [], recheck.compare_again

    def noting(executor, plan, runs, *rest):
        ids.extend(runs.run_ids.tolist())
        compare(executor, plan, runs, *rest)

    monkeypatch.setattr(recheck, "compare_again", noting)
    return ids


def write_reader(expression="np.loadtxt('rate.txt')"):
    Path("reader.py").write_text(MODEL.replace("READ", expression))
    Path("rate.txt").write_text("1")


def rewrite(directory, old, new):
    path = Path(directory, "manifest.json")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def environment(directory):
    return manifest(directory)["sessions"][-1]["environment"]


@pytest.mark.parametrize("jit", ["", "--no-jit"])
@pytest.mark.parametrize("read", ["os.getenv('RA' + 'TE', 1)", "os.environ['RATE'] if 'RATE' in os.environ else 1"])
def test_an_environment_variable_is_an_input(read, jit, repeated, monkeypatch):
    write_reader(read)
    monkeypatch.delenv("RATE", raising=False)
    cli(READER, jit, "--reps 2 --out unset")
    monkeypatch.setenv("RATE", "1234.5")
    cli(READER, jit, "--reps 2 --out set")
    assert list(environment("set")["files"]) == ["<environment>/RATE"]
    assert "1234.5" not in Path("set/manifest.json").read_text()
    assert computed(cli(READER, "--reps 3 --resume --out set")) == [2] and repeated == []
    assert "computed with no value of $RATE" in cli(READER, "--reps 3 --resume --out unset", status=1).err

    monkeypatch.setenv("RATE", "1")
    assert "another value of $RATE" in cli(READER, "--reps 4 --resume --out set", status=1).err
    assert computed(cli(READER, "--reps 3 --resume --out unset")) == [2]


@pytest.mark.parametrize(("variable", "is_stale"), [("RATE", True), ("SLURM_JOB_ID", False)])
def test_the_workflow_notices_a_variable_unless_each_job_has_its_own(variable, is_stale, monkeypatch):
    write_reader(f"os.environ['{variable}']")
    monkeypatch.setenv(variable, "1")
    cli(READER, "--out out")
    stored, model = read_manifest(Path("out")), henad.load_models("reader.py")["reader"]
    assert not has_other_inputs(stored, present_origin(model, [stored]))
    monkeypatch.delenv(variable)
    assert has_other_inputs(stored, present_origin(model, [stored])) == is_stale


def test_a_variables_record_depends_on_the_users_key(monkeypatch, tmp_path):
    state = state_of_variable("TOKEN", "hunter2")
    assert state_of_variable("TOKEN", "hunter2") == state
    monkeypatch.setenv("HENAD_CACHE_DIR", str(tmp_path / "cache"))
    assert state_of_variable("TOKEN", "hunter2") != state


def test_an_equal_record_costs_no_run(repeated):
    write_reader()
    for index in range(2):
        cli(READER, f"--reps 4 --shard {index}/2 --out {index}")
    cli("--merge 0 1 --out merged")
    assert computed(cli(READER, "--reps 5 --resume --out merged")) == [4]
    assert computed(cli(READER, "--reps 6 --reuse merged --out new")) == [5]
    assert repeated == []
    assert environment("new") == {
        "python": platform.python_version(),
        "packages": {name: importlib.metadata.version(name) for name in ("llvmlite", "numba", "numpy")},
        "files": {"rate.txt": hashlib.sha256(b"1").hexdigest()},
        "data_files": {},
    }


@pytest.mark.parametrize("what", ["Python", "numpy", "henad-py"])
def test_another_version_costs_one_sample_and_stays_on_record(repeated, what):
    cli(SIR, "--reps 50 --out old")
    versions = {"Python": platform.python_version(), "numpy": np.__version__}
    rewrite("old", versions.get(what) or manifest("old")["engine"]["source_hash"], "0.0.7")
    assert "will be computed again first" in cli(SIR, "--reps 51 --reuse old --dry-run").err and not repeated

    reused = cli(SIR, "--reps 51 --reuse old --out new")
    assert computed(reused) == [50, 101]
    assert f"32 stored runs came out the same again; they were computed with {what}" in reused.err
    assert len(repeated) == 32 and sum(id < 50 for id in repeated) == 16
    cli(SIR, "--reps 52 --resume --out new")
    cli(SIR, "--reps 52 --deal 3 --reuse new --out shards")
    cli(SIR, "--reps 52 --shard 1/3 --resume --out shards/1")
    cli("--merge shards/0 shards/1 shards/2 --out merged")
    assert len(repeated) == 32

    subcommand("report merged")
    page = Path("merged/report.html").read_text()
    assert "0.0.7" in page and "32 runs came out the same" in page and f"Python {platform.python_version()}" in page


@pytest.mark.parametrize("model", ["sir", "gpu_sir"])
def test_shards_from_two_versions_are_merged_after_a_sample(repeated, request, model):
    if model == "gpu_sir":
        request.getfixturevalue("adapter")
    for index in range(2):
        cli(SIR.replace("sir", model), f"--reps 3 --shard {index}/2 --out {index}")
    rewrite("1", platform.python_version(), "3.0.0")
    assert "3 stored runs came out the same" in cli("--merge 0 1 --out merged").err
    cli(SIR.replace("sir", model), "--reps 3 --resume --out merged")
    assert repeated == [1, 3, 5]


def test_shards_of_one_study_share_a_sample(repeated):
    for index in range(3):
        cli(SIR, f"--reps 50 --shard {index}/3 --out {index}")
        rewrite(str(index), platform.python_version(), "3.0.0")
    cli("--merge 0 1 2 --out merged")
    assert repeated == []
    assert computed(cli(SIR, "--reps 50 --reuse 0 1 2 --out new")) == []
    assert len(repeated) == 32 and {id % 3 for id in repeated} == {0, 1, 2}


def test_the_sample_of_slow_runs_is_smaller(repeated):
    cli(SIR, "--reps 50 --out old")
    lines = [line.split(",") for line in Path("old/runs.csv").read_text().splitlines()]
    for cells in lines[1:]:
        cells[lines[0].index("wall_ms")] = "3600000"
    Path("old/runs.csv").write_text("".join(",".join(cells) + "\n" for cells in lines))
    fields = manifest("old")
    del fields["extensions"]["tables"], fields["sessions"][0]["environment"]
    Path("old/manifest.json").write_text(json.dumps(fields))
    cli(SIR, "--reps 50 --resume --out old")
    assert len(repeated) == 5


@given(configs=st.integers(1, 16), replicates=st.integers(1, 99), cuts=st.lists(st.integers(0, 1600), max_size=3))
def test_a_sample_has_every_config_of_a_small_study(configs, replicates, cuts):
    pieces = np.split(np.arange(configs * replicates), sorted(cuts))
    holdings = [Holding(None, None, piece, functools.partial(np.ones, len(piece), bool)) for piece in pieces]
    sample = np.concatenate([places for _, places in recheck._spread(holdings, 32)])
    assert len(set(sample)) == len(sample) == min(32, configs * replicates)
    assert set(sample // replicates) == set(range(configs))


@pytest.mark.parametrize(
    ("expression", "flags", "name"),
    [
        ("np.loadtxt('rate.txt')", "", "rate.txt"),
        ("np.loadtxt('rate.txt')", "--no-jit", "rate.txt"),
        ("Path(__file__).with_name('rate.txt').read_text()", "", "<model>/rate.txt"),
        # No sample would find this one.
        ("0 * len(open(os.open('rate.txt', os.O_RDONLY)).read())", "", "rate.txt"),
    ],
)
def test_runs_of_a_changed_input_file_are_never_pooled(monkeypatch, repeated, expression, flags, name):
    write_reader(expression)
    study = f"{READER} {flags} --reps 2"
    cli(study, "--shard 0/2 --out old")
    cli(study, "--shard 0/2 --reuse old --out reused")
    monkeypatch.chdir(shutil.copytree(".", "../moved"))
    assert computed(cli(study, "--shard 0/2 --resume --out old")) == []

    Path("rate.txt").write_text("2")
    cause, before = f"input file '{name}' has changed", snapshot("old")
    for directory in ("old", "reused"):
        assert cause in cli(study, "--shard 0/2 --resume --out", directory, status=1).err
    result = cli(study, "--reuse reused --out new")
    assert cause in result.err and computed(result) == [0, 1]
    cli(study, "--shard 1/2 --out other")
    assert cause in cli("--merge old other --models reader.py --out merged", status=1).err
    assert snapshot("old") == before and repeated == []


@pytest.mark.parametrize(
    ("expression", "constants"),
    [
        ("pyarrow.OSFile('data/rate.txt').read()", ""),
        ("pyarrow.OSFile(str(Path(__file__).parent / 'data' / 'rate.txt')).read()", ""),
        ("pyarrow.OSFile(RATES).read()", "RATES = os.path.join('data', 'rate.txt')"),
        ("rate()", "@functools.cache\ndef rate(): return np.loadtxt('data/rate.txt')\nrate()"),
    ],
)
def test_a_file_that_is_opened_in_c_or_before_the_runs_is_an_input_too(expression, constants):
    write_reader(expression)
    Path("reader.py").write_text(f"{Path('reader.py').read_text()}import functools, pyarrow\n{constants}")
    Path("data").mkdir()
    Path("rate.txt").rename("data/rate.txt")
    cli(READER, "--out old")
    assert computed(cli(READER, "--reps 2 --resume --out old")) == [1]
    Path("data/rate.txt").write_text("2")
    assert "data/rate.txt' has changed" in cli(READER, "--reps 3 --resume --out old", status=1).err


def write_parquet(name, rate):
    pyarrow.parquet.write_table(pyarrow.table({"rate": [rate]}), name)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("sum(np.loadtxt(path) for path in Path('data').glob('*.txt'))", "another 'data/*'"),
        ("len(os.listdir())", "another '*'"),
        ("np.loadtxt('data/2.txt') if os.path.exists('data/2.txt') else 1", "no 'data/2.txt'"),
        ("read_or_one(f'data/{self.p + 2}.txt')", "no 'data/2.txt'"),
        ("list(ThreadPoolExecutor().map(np.loadtxt, [f'{self.p}.txt']))[0]", "'0.txt' has changed"),
        ("pyarrow.parquet.ParquetFile(f'data/r{self.p}.parquet').read()[0][0].as_py()", "another 'data/*.parquet'"),
    ],
)
def test_runs_that_would_now_find_other_files_are_not_pooled(repeated, expression, cause):
    write_reader(expression)
    imports = "import pyarrow.parquet\nfrom concurrent.futures import ThreadPoolExecutor\n"
    helper = "def read_or_one(name):\n try: return open(name).read()\n except OSError: return 1\n"
    Path("reader.py").write_text(Path("reader.py").read_text() + imports + helper)
    Path("data").mkdir()
    for name in ("0.txt", "data/1.txt"):
        Path(name).write_text("1")
    write_parquet("data/r0.parquet", 1)
    cli(READER, "--out ../old")
    assert computed(cli(READER, "--reps 2 --resume --out ../old")) == [1] and repeated == []
    model, old = henad.load_models("reader.py")["reader"], read_manifest(Path("../old"))
    assert not has_other_inputs(old, present_origin(model, [old]))

    for name in ("0.txt", "2.txt", "data/2.txt"):
        Path(name).write_text("2")
    write_parquet("data/r0.parquet", 2)
    assert cause in cli(READER, "--reps 3 --resume --out ../old", status=1).err
    assert computed(cli(READER, "--reps 2 --reuse ../old --out ../new")) == [0, 1]
    assert has_other_inputs(old, present_origin(model, [old]))


@pytest.mark.parametrize(
    "writing",
    [
        "sqlite3.connect('kept.db').executescript('create table if not exists t(x); insert into t values (1)')",
        "pyarrow.OSFile('kept.db', 'w').write(os.urandom(8))",
        "(open('kept.db').read(), Path('next').write_text(os.urandom(8).hex()), os.replace('next', 'kept.db'))",
        "open('kept.db', 'r+').write(os.urandom(8).hex())",
    ],
)
def test_a_log_or_a_cache_that_the_runs_update_stops_no_study(writing):
    write_reader(f"({writing}, 1)[1]")
    Path("reader.py").write_text(Path("reader.py").read_text() + "import pyarrow, sqlite3")
    Path("kept.db").touch()
    for replicates in (2, 4, 6):
        assert len(computed(cli(READER, f"--reps {replicates} --resume --out out"))) == 2
    model, stored = henad.load_models("reader.py")["reader"], read_manifest(Path("out"))
    assert not has_other_inputs(stored, present_origin(model, [stored]))


def test_the_record_does_not_grow_with_each_file_that_a_run_misses():
    write_reader("sum(map(is_there, range(1000)))")
    helper = "def is_there(number):\n try: return len(open(f'{number}.txt').read())\n except OSError: return 0\n"
    Path("reader.py").write_text(Path("reader.py").read_text() + helper)
    cli(READER, "--out out")
    assert 0 < len(environment("out")["files"]) < 300


def test_a_database_that_the_runs_only_read_is_an_input():
    write_reader("sqlite3.connect(f'{self.p}.sqlite').execute('pragma user_version').fetchone()[0]")
    Path("reader.py").write_text(Path("reader.py").read_text() + "import sqlite3")
    Path("0.sqlite").touch()
    cli(READER, "--out old")
    with contextlib.closing(sqlite3.connect("0.sqlite")) as database:
        database.execute("pragma user_version = 2")
    assert "'0.sqlite' has changed" in cli(READER, "--reps 2 --resume --out old", status=1).err


def test_a_harmless_edit_is_accepted_only_if_the_runs_repeat():
    write_reader()
    cli(READER, "--out old")
    Path("rate.txt").write_text("2")
    assert "do not repeat" in cli(READER, "--resume --accept-changed-model --out old", status=1).err
    Path("rate.txt").write_text("1.0\n")
    assert computed(cli(READER, "--reps 2 --resume --accept-changed-model --out old")) == [1]
    assert computed(cli(READER, "--reps 3 --resume --out old")) == [2]
    write_reader("2")
    assert "do not repeat" in cli(READER, "--reps 3 --resume --accept-changed-model --out old", status=1).err


def test_a_file_that_made_every_run_fail_can_be_put_right():
    write_reader("0")
    Path("reader.py").write_text(Path("reader.py").read_text().replace("pass", "np.loadtxt('rate.txt')"))
    Path("rate.txt").write_text("one")
    cli(READER, "--out old", status=3)
    Path("rate.txt").write_text("1")
    assert computed(cli(READER, "--resume --retry-failed --out old")) == [0]
    assert computed(cli(READER, "--reps 2 --resume --out old")) == [1]


def test_an_edit_while_the_study_runs_stops_it():
    write_reader("np.loadtxt('rate.txt') + self.p * wait()")
    wait = "def wait():\n    while Path('rate.txt').stat().st_size == 1: pass\n    return np.loadtxt('rate.txt')\n"
    Path("reader.py").write_text(Path("reader.py").read_text().replace("* wait()", "* (self.p and wait())") + wait)
    spec = {"model": "reader", "models": ["reader.py"], "block": [{"factors": [{"param": "p", "values": [0, 1]}]}]}

    def edit(event):
        if isinstance(event, Written):
            Path("next.txt").write_text("22")
            Path("next.txt").replace("rate.txt")

    with pytest.raises(HenadError, match=r"'rate.txt' changed while the study ran"):
        henad.run({**spec, "run": {"steps": 1}}, "out", on_event=edit, threads=1)
    assert [run["v:final"] for run in rows("out/runs.csv")] == ["1"]
    assert environment("out")["files"] == {"rate.txt": hashlib.sha256(b"1").hexdigest()}


@pytest.mark.parametrize(
    "expression",
    [
        "(Path('rate.txt').write_text(str(self.p)), np.loadtxt('rate.txt'))[1]",
        "(np.loadtxt('rate.txt'), Path('rate.txt').write_text(str(self.p)))[1]",
        "(subprocess.run(f'echo {self.p} > rate.txt', shell=True), np.loadtxt('rate.txt'))[1]",
        "len(open('/proc/self/status').read()) > 0 and len(__import__('colorsys').__all__)",
    ],
)
def test_what_runs_write_and_what_belongs_to_the_system_is_no_input(expression):
    write_reader(expression)
    assert computed(cli(READER, "--vary p=1:4 --out out")) == [0, 1, 2, 3]
    assert environment("out")["files"] == {}


def test_a_module_that_is_imported_from_elsewhere_during_a_run_is_an_input(monkeypatch):
    write_reader("__import__('far_away').RATE")
    Path("../far_away.py").write_text("RATE = 1")
    monkeypatch.syspath_prepend(Path("..").resolve())
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    cli(READER, "--out out")
    Path("../far_away.py").write_text("RATE = 22")
    assert "far_away.py' has changed" in cli(READER, "--resume --out out", status=1).err


def test_a_models_packages_include_what_they_require():
    write_reader()
    lazy = "def later():\n    import pandas, yaml, not_installed, helper\n"
    Path("helper.py").write_text("from scipy import stats")
    Path("reader.py").write_text(Path("reader.py").read_text() + lazy)
    packages = packages_of(henad.load_models("reader.py")["reader"], "cpu")
    assert {"pandas", "python-dateutil", "pyyaml", "scipy"} <= packages.keys()
    assert packages["pyyaml"] == importlib.metadata.version("PyYAML") and not {"helper", "henad"} & packages.keys()


@pytest.mark.parametrize(("table", "column"), [("runs.csv", "Infected:mean"), ("series.csv", "Recovered")])
def test_an_edited_cell_goes_nowhere(repeated, table, column):
    cli(SIR, "--reps 50 --series-every 2 --out old")
    assert (
        manifest("old")["extensions"]["tables"][table]["sha256"] == hashlib.sha256(snapshot("old")[table]).hexdigest()
    )
    lines = [line.split(",") for line in Path("old", table).read_text().splitlines()]
    lines[-3][lines[0].index(column)] = "7.5"
    Path("old", table).write_text("".join(",".join(cells) + "\n" for cells in lines))
    study, cause, before = f"{SIR} --reps 50 --series-every 2", f"{table} changed after", snapshot("old")

    reused = cli(study, "--reuse old --out new")
    assert cause in reused.err and len(computed(reused)) == 100
    for command in (f"{study} --resume --out old", "--merge old --out merged"):
        repeated.clear()
        refused = cli(command, status=1).err
        assert cause in refused and "is '7.5'" in refused and min(repeated) > 85
    assert snapshot("old") == before and tables("new") != tables("old")


def test_verify_sees_an_edit_that_no_other_check_would():
    cli(SIR, "--out old")
    Path("old/runs.csv").write_text(Path("old/runs.csv").read_text()[:-1] + "a note\n")
    assert "runs.csv changed after" in subcommand("verify --sample 0 old", status=1).err
