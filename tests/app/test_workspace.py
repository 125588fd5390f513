import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from henad.app.workspace import Workspace
from henad.errors import HenadError


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("top").resolve()
    inside = ("work/a.toml", "work/in/b.toml", "work/out/manifest.json", "work/out/kept.toml", "work/.git/c.toml")
    outside = ("work2/d.toml", "away/secret.toml", "away/given.toml", "away/study/manifest.json")
    for name in (*inside, *outside, "work/env/pyvenv.cfg", "work/env/e.toml"):
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).touch()
    (top / "work/borrowed").mkdir()
    links = {"door": "away", "linked.toml": "away/secret.toml", "dangling": "away/new", "near": "work/in"}
    for name, target in {**links, "loop": "work/loop", "borrowed/manifest.json": "away/study/manifest.json"}.items():
        (top / "work" / name).symlink_to(top / target)
    return top


@pytest.mark.parametrize(
    "path",
    ["..", "../work2/d.toml", "in/../../away", "door/secret.toml", "door/new", "linked.toml", "dangling", "door/.."],
)
def test_a_path_that_leads_outside_is_refused(top, path):
    with pytest.raises(HenadError, match="is outside"):
        Workspace(top / "work").checked(path)


def test_paths_inside_are_resolved(top):
    workspace = Workspace(top / "work")
    assert workspace.checked("near/new/c.toml") == top / "work/in/new/c.toml"
    assert workspace.name_of(workspace.checked(top / "away/../work/a.toml")) == "a.toml"
    with pytest.raises(HenadError, match="null"):
        workspace.checked("a\0")


def test_a_given_file_does_not_open_its_folder(top):
    workspace = Workspace(top / "work", top / "away/given.toml", top / "away/study")
    assert workspace.checked("../away/given.toml") == top / "away/given.toml"
    assert workspace.holds(top / "away/study/runs.csv")
    assert not workspace.holds(top / "away/secret.toml") and not workspace.holds(top / "away/study/../secret.toml")
    assert top / "away/given.toml" in workspace.files(".toml")
    assert top / "away/study" in workspace.result_directories()


def test_listings_leave_out_links_to_the_outside(top):
    workspace = Workspace(top / "work")
    assert list(map(workspace.name_of, workspace.files(".toml"))) == ["a.toml", "in/b.toml"]
    assert workspace.result_directories() == [top / "work/out"]


@given(st.lists(st.sampled_from(["..", "in", "door", "near", "loop", "none", "work", "secret.toml"]), max_size=5))
def test_what_is_allowed_is_inside(top, parts):
    try:
        path = Workspace(top / "work").checked("/".join(parts))
    except HenadError:
        return
    assert Path(os.path.realpath(path)).is_relative_to(top / "work")


def test_a_loop_of_links_does_not_hide_a_way_out(top):
    with pytest.raises(HenadError):
        Workspace(top / "work").checked("loop/../door/secret.toml")


def test_the_files_with_models_are_told_from_scripts_by_their_text(tmp_path):
    (tmp_path / "fire.py").write_text("class Fire(\n    henad.GridModel,\n): ...")
    (tmp_path / "fast.py").write_text('from fire import Fire\nclass Fast(Fire):\n    id = "fast"')
    (tmp_path / "script.py").write_text("import henad\nhenad.load('out')")
    os.mkfifo(tmp_path / "pipe.py")
    assert [path.name for path in Workspace(tmp_path).model_files()] == ["fast.py", "fire.py"]
