import contextlib
import os
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from henad.app.study.cluster import snakemake_commands
from henad.app.study.editor import Editor
from henad.app.study.jobs import Jobs
from henad.app.workspace import Workspace
from henad.study.workflow.scaffold import write_study
from tests.app.studying import GATED, GATED_SWEEP, find, text_of
from tests.support import cli, tables, wait_until


class Tab:
    """The Study tab without a browser."""

    def __init__(self, root, unsaved):
        self.root, self.unsaved, self.tree, workspace = root, unsaved, None, Workspace(root)
        self.editor = Editor(
            Jobs(workspace), workspace, set(), unsaved, lambda tree: setattr(self, "tree", tree), print
        )

    def call(self, task):
        done = threading.Event()
        self.editor.post(task)
        self.editor.post(done.set)
        assert done.wait(120)

    def open(self, name):
        self.call(lambda: self.editor.open(Path(name)))

    def do(self, label, value=""):
        key = wait_until(lambda: self.tree and find(self.tree, label)).attributes["data-key"]
        self.call(lambda: self.editor.act(key, value))

    @property
    def toml(self):
        return find(self.tree, "TOML").attributes["value"]

    def plan(self):
        return wait_until(lambda: "checking…" not in (text := text_of(self.tree)) and text)

    @property
    def can_start(self):
        return "disabled" not in find(self.tree, "Start").attributes


@pytest.fixture
def tab(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    (root / "gated.py").write_text(GATED)
    (root / "a.toml").write_text(GATED_SWEEP)
    tab = Tab(root, {})
    yield tab
    tab.editor.close()


def test_the_plan_follows_the_form_the_text_and_the_files(tab):
    tab.do("New study of", "gated.py")
    wait_until(lambda: "= 5 runs" in text_of(tab.tree))
    assert tab.toml.startswith('model = "gated"\nmodels = ["gated.py"]\n')
    tab.do("Replicates", "7")
    assert not tab.can_start or "= 7 runs" in text_of(tab.tree)
    tab.do("Size", "101")
    assert "101 is outside 0..=100" in tab.plan() and not tab.can_start
    (tab.root / "gated.py").write_text(GATED.replace("max=100", "max=200"))
    wait_until(lambda: "= 7 runs" in text_of(tab.tree) and tab.can_start)
    tab.do("TOML", "model = ")
    assert "not valid TOML" in tab.plan() and not tab.can_start
    tab.do("Undo")
    assert "= 7 runs" in tab.plan() and sorted(path.name for path in tab.root.iterdir()) == ["a.toml", "gated.py"]


def test_a_value_that_is_cleared_and_retyped_keeps_its_place_and_its_comment(tab):
    text = 'model = "sir"\n[run]\nsteps = 10  # days\nreplicates = 2\n'
    (tab.root / "a.toml").write_text(text)
    tab.open("a.toml")
    for typed in ("1", "", "2", "25"):
        tab.do("Steps", typed)
    tab.do("Save")
    assert (tab.root / "a.toml").read_text() == text.replace("10", "25")


def test_no_edit_is_lost_on_disk_or_in_the_form(tab):
    path, theirs = tab.root / "a.toml", 'model = "ants"\n'
    tab.open("a.toml")
    path.write_text(GATED_SWEEP + "# more\n")
    wait_until(lambda: tab.toml.endswith("# more\n"))
    tab.do("Steps", "9")
    path.write_text(theirs)
    tab.do("Save")
    assert "'a.toml' has changed on disk" in text_of(tab.tree) and path.read_text() == theirs
    tab.open("a.toml")
    assert "has edits that are not saved" in text_of(tab.tree) and "steps = 9" in tab.toml
    tab.do("File", "specs/b")
    tab.do("Save")
    assert 'models = ["../gated.py"]' in (tab.root / "specs/b.toml").read_text() and path.read_text() == theirs


@pytest.mark.parametrize(
    "table",
    [
        'models = ["../secret.csv"]',
        r'models = ["..\\secret.csv"]',
        'block = [{ design = "table", file = "link.csv" }]',
        'block = [{ design = "table", from = "../secret.csv" }]',
        'measure.fit = [{ column = "Infected", file = "link.csv" }]',
        'draws.from = "{outside}"',
        'draws.from = "study"',
    ],
)
def test_no_path_in_a_spec_leads_outside(tab, table):
    secret = tab.root.parent / "secret.csv"
    secret.write_text("hidden\n1\n")
    (tab.root / "study").mkdir()
    for link in ("link.csv", "study/posterior.csv"):
        (tab.root / link).symlink_to(secret)
    (tab.root / "a.toml").write_text('model = "sir"\n' + table.replace("{outside}", str(secret)))
    tab.open("a.toml")
    assert "the folder that the app was started in" in tab.plan() and not tab.can_start


@pytest.mark.parametrize(
    ("folder", "problem"),
    [
        ("../away", "'../away' is outside"),
        ("~/away", "/away' is outside"),
        ("out/", "'out' holds other files. Name a new folder, such as 'out/a'"),
        ("out/old", "'out/old' holds results"),
        (" ", "name a folder"),
    ],
)
def test_the_results_go_to_a_folder_of_their_own_inside(tab, monkeypatch, folder, problem):
    monkeypatch.setenv("HOME", str(tab.root.parent))
    (tab.root / "out/old").mkdir(parents=True)
    (tab.root / "out/old/manifest.json").touch()
    before = sorted(tab.root.parent.rglob("*"))
    tab.open("a.toml")
    tab.do("Results folder", folder)
    tab.do("Start")
    assert problem in tab.plan() and not tab.can_start and sorted(tab.root.parent.rglob("*")) == before


def test_a_tilde_in_a_specs_name_is_the_home_folder(tab, monkeypatch):
    monkeypatch.setenv("HOME", str(tab.root))
    tab.open("a.toml")
    tab.do("File", "~/b.toml")
    tab.do("Save")
    assert (tab.root / "b.toml").read_text() == GATED_SWEEP and not (tab.root / "~").exists()


@pytest.mark.parametrize(("spec", "model"), [("theirs/a.toml", "gated.py"), ("b.toml", "theirs/gated.py")])
def test_a_result_directorys_code_runs_only_once_the_user_agrees(tab, spec, model):
    theirs, trace = tab.root / "theirs", tab.root / "ran"
    theirs.mkdir()
    (theirs / "manifest.json").write_text("{}")
    (theirs / "gated.py").write_text(f"{GATED}\nopen({str(trace)!r}, 'w').close()\n")
    (tab.root / spec).write_text(GATED_SWEEP.replace("gated.py", model))
    tab.open(spec)
    tab.do("Steps", "5")
    assert "lies in the result directory 'theirs'" in tab.plan() and not tab.can_start and not trace.exists()
    tab.do("Trust it, and run its code")
    assert "= 8 runs" in tab.plan() and trace.exists()


@pytest.mark.workflow
def test_the_snakemake_command_runs_the_spec(tab):
    name = "my: spec.toml"
    (tab.root / name).write_text(GATED_SWEEP)
    tab.open(name)
    on_slurm, here = (text_of(each) for each in tab.tree.walk() if each.tag == "pre")
    words = shlex.split(on_slurm)
    assert "henad-slurm" in Path(words[words.index("--profile") + 1], "config.yaml").read_text()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ended = subprocess.run(here, shell=True, cwd=tab.root, env={**os.environ, "PATH": path}, capture_output=True)
    assert ended.returncode == 0, ended.stderr.decode()
    cli("--spec", tab.root / name, "--out", tab.root / "direct")
    assert tables(tab.root / "results/my: spec")["runs.csv"] == tables(tab.root / "direct")["runs.csv"]


def test_in_a_workflows_folder_the_command_uses_its_config_and_profile(tmp_path):
    write_study(tmp_path)
    assert snakemake_commands(tmp_path.resolve() / "specs/rumour.toml", Workspace(tmp_path)) == (
        "snakemake --profile profiles/slurm --config spec=specs/rumour.toml",
        "snakemake --cores all --config spec=specs/rumour.toml",
    )


@pytest.mark.parametrize("ending", ["Save", "Undo", "Discard them"])
def test_a_new_page_takes_up_unsaved_edits_until_they_are_saved_or_dropped(tab, ending):
    tab.open("a.toml")
    tab.do("Replicates", "7")
    with contextlib.closing((reloaded := Tab(tab.root, tab.unsaved)).editor):
        wait_until(lambda: reloaded.tree and find(reloaded.tree, "TOML"))
        assert reloaded.toml == tab.toml != GATED_SWEEP and "not saved" in text_of(reloaded.tree)
        if ending == "Discard them":
            reloaded.open("a.toml")
        reloaded.do(ending)
        tab.call(lambda: None)
        assert reloaded.toml == (tab.root / "a.toml").read_text() == (tab.toml if ending == "Save" else GATED_SWEEP)
        assert not tab.unsaved
