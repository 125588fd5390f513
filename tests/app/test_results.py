"""The Results tab's logic, without a browser."""

import json
import os
import shutil
from pathlib import Path

import pytest

import henad
from henad.app.results.follower import Follower
from henad.app.results.page_maker import Made, PageMaker
from henad.app.results.runs import Pick, picked_runs, run_to_watch
from henad.app.results.trust import NeedsTrust, allowed_model
from henad.app.workspace import Workspace
from henad.errors import HenadError
from henad.store.lock import locked
from tests.analysis.studies import MODELS, interrupt, study, sweep

STORED = Path(__file__).parents[1] / "stored"


def watched(directory, run_id, at_end=True):
    workspace = Workspace(directory.parent)
    return run_to_watch(directory, workspace, run_id, allowed_model(directory, workspace, {directory}), at_end)


def last_sample(run):
    simulation = henad.Simulation(run.model, run.params, **run.options, threads=1)
    simulation.run_to(run.tick)
    return simulation.sample()


@pytest.fixture(scope="module")
def maker():
    maker = PageMaker()
    yield maker
    maker.close()


@pytest.fixture
def own(tmp_path):
    """A directory whose stored model leaves the file `ran` when it is run."""
    directory = shutil.copytree(STORED / "0.2.0/own-model", tmp_path / "work/out")
    (copy,) = (directory / "model").glob("*.py")
    shutil.copy(copy, directory.parent)
    copy.write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{copy.read_text()}")
    return directory


@pytest.mark.parametrize("name", ["0.1.0/sweep", "0.1.0/search", "0.1.0/own-model", "0.2.0/shard", "0.2.0/calibration"])
def test_an_older_directory_opens(tmp_path, maker, name):
    directory = shutil.copytree(STORED / name, tmp_path / "out")
    follower = Follower(directory, Workspace(tmp_path), maker)
    follower.look()
    follower.refresh()
    results = henad.load(directory)
    assert (follower.error, follower.is_unfinished) == ("", False)
    assert f"<b>{len(results.runs)}</b> runs" in follower.html
    assert follower.condition.other_builds


@pytest.mark.parametrize("name", ["0.1.0/sweep", "0.1.0/own-model", "0.2.0/calibration"])
def test_an_older_directorys_run_repeats(tmp_path, name):
    directory = shutil.copytree(STORED / name, tmp_path / "out")
    results = henad.load(directory)
    row = results.series.iloc[-1]
    run = watched(directory, int(row["run_id"]))
    assert last_sample(run) == row[results.schema.stat_columns].to_dict()
    assert (run.tick, run.is_reloaded) == (row["tick"], False)


def test_a_run_that_no_longer_matches_its_row_is_not_shown(tmp_path, monkeypatch):
    (file := tmp_path / "reader.py").write_text(
        "import henad\n"
        "class Reader(henad.PlainModel):\n"
        "    id, stats = 'reader', {'Level': 'level'}\n"
        f"    def init(self): self.level = int(open({str(tmp_path / 'level.txt')!r}).read())\n"
        "    def step(self): self.level += 1\n"
    )
    (tmp_path / "level.txt").write_text("1")
    henad.run({"model": "reader", "models": [file], "run": {"steps": 2}}, tmp_path / "out")
    assert last_sample(watched(tmp_path / "out", 0)) == {"Level": 3}
    (tmp_path / "level.txt").write_text("5")
    for long_run_s in (10, 0):
        monkeypatch.setattr("henad.app.results.runs._LONG_RUN_S", long_run_s)
        with pytest.raises(HenadError, match=r"run 0: .* but computing it again gives"):
            watched(tmp_path / "out", 0)


def test_a_run_has_its_scenario_its_changes_and_its_stop(tmp_path):
    directory = study(
        tmp_path / "out",
        model="walk",
        run={"steps": 12, "warmup": 2, "replicates": 2, "stop": {"condition": "Position >= 14"}},
        measure={"stats_every": 2},
        block=[{"factors": [{"param": "noise", "values": [0.1, 1 / 3]}]}],
        scenario=[
            {"name": "None", "set": {"drift": 0.5}},
            {"name": "Push", "change": [{"param": "drift", "value": 3, "tick": 4, "duration": 6}]},
            {"name": "Back", "set": {"drift": 1}, "change": [{"param": "drift", "times": -1, "when": "Position > 2"}]},
        ],
    )
    runs = henad.load(directory).runs
    assert runs["ticks"].nunique() > 1
    for row in runs.to_dict("records"):
        assert last_sample(watched(directory, row["run_id"])) == {"Position": row["Position:final"]}


def test_a_failed_run_can_be_played_into_its_failure(tmp_path):
    run = watched(sweep(tmp_path / "out", "walk --set p=1 --steps 9", status=3), 0, at_end=False)
    assert (run.tick, run.last_tick) == (0, 6)


def test_a_pick_lists_its_runs_with_what_varies(tmp_path):
    directory = sweep(tmp_path / "out", "walk --vary drift=0.5,1 --reps 210 --steps 1 --series-every 0")
    runs, count = picked_runs(directory, Workspace(tmp_path), Pick(configs=[1]))
    row = henad.load(directory).runs.iloc[210]
    assert (count, [run.id for run in runs]) == (210, list(range(210, 410)))
    assert runs[0].label == "Run 210: config 1, replicate 0"
    assert list(runs[0].facts.items())[:3] == [("status", "ok"), ("drift", "1"), ("seed", str(row["seed"]))]
    assert float(runs[0].facts["Position:final"]) == row["Position:final"]
    assert picked_runs(directory, Workspace(tmp_path), Pick(run=999)) == ([], 0)


def test_the_stored_model_runs_only_once_it_is_trusted(own, maker, tmp_path):
    workspace, ran = Workspace(own.parent), tmp_path / "ran"
    (original,) = own.parent.glob("*.py")
    assert maker.make(own, "out", []).html
    assert picked_runs(own, workspace, Pick(run=0))[1] == 1
    for trusted in (set(), {own.parent}, {Path(shutil.copy(MODELS, own.parent))}):
        with pytest.raises(NeedsTrust, match=f"would run out/model/{original.name}"):
            allowed_model(own, workspace, trusted)

    assert run_to_watch(own, workspace, 0, allowed_model(own, workspace, {original}), False).files == [original]
    original.write_text(f"{original.read_text()}\nEDITED = 1\n")
    with pytest.raises(NeedsTrust):
        allowed_model(own, workspace, {original})
    assert not ran.exists()

    with pytest.raises(HenadError, match="its digest differs"):
        watched(own, 0)
    assert ran.exists()


@pytest.mark.parametrize("name", ["manifest.json", "runs.csv", "series.csv", "."])
def test_a_link_out_of_the_workspace_is_not_followed(own, tmp_path, name):
    workspace, path = Workspace(own.parent), own / name
    path.symlink_to(path.rename(tmp_path / "outside"))
    follower = Follower(own, workspace, maker=None)
    follower.look()
    follower.refresh()
    assert "is outside" in follower.error
    with pytest.raises(HenadError, match="is outside"):
        picked_runs(own, workspace, Pick(run=0))
    with pytest.raises(HenadError, match="is outside"):
        allowed_model(own, workspace, {own})


def test_a_pipe_is_not_waited_for(own):
    (own / "runs.csv").unlink()
    os.mkfifo(own / "runs.csv")
    with pytest.raises(HenadError, match="is not a file"):
        picked_runs(own, Workspace(own.parent), Pick(run=0))


@pytest.mark.parametrize("way", ["absolute", "up", "link", "models"])
def test_a_manifest_cannot_name_a_model_outside(own, tmp_path, way):
    (copy,) = (own / "model").glob("*.py")
    outside, manifest = copy.rename(tmp_path / copy.name), json.loads((own / "manifest.json").read_text())
    names = {"absolute": str(outside), "up": f"../../../{copy.name}", "link": copy.name, "models": None}
    manifest["extensions"] |= {"model_file": names[way], "models": [str(outside)]}
    (own / "manifest.json").write_text(json.dumps(manifest))
    copy.symlink_to(outside)
    with pytest.raises(HenadError, match=r"leads outside|symbolic link|not installed"):
        watched(own, 0)
    assert not (tmp_path / "ran").exists()


def test_a_running_study_is_refreshed_after_a_rest_and_at_once_when_it_stops(own):
    class Maker:
        pages = 0

        def make(self, *request):
            self.pages += 1
            return Made(f"page {self.pages}", seconds=1)

    def page_at(time, grows=True):
        nonlocal now
        now = time
        with (own / "runs.csv").open("a") as file:
            file.write("1" * grows)
        follower.look()
        follower.refresh()
        return follower.html

    now = 0
    follower = Follower(interrupt(own, 2), Workspace(own), Maker(), lambda: now)
    with locked(own):
        assert [page_at(0), page_at(8), page_at(9, grows=False), page_at(99, grows=False)] == [
            *["page 1"] * 2,
            *["page 2"] * 2,
        ]
        follower.drawing_s = 20
        assert page_at(100) == "page 2"
        assert follower.condition.is_written
    assert page_at(101, grows=False) == "page 3"
    assert follower.is_unfinished
    assert not follower.condition.is_written


def test_lost_rows_make_it_unfinished_and_damage_is_named(own, maker):
    lines = (own / "runs.csv").read_text().splitlines(keepends=True)
    (own / "runs.csv").write_text("".join(lines[:-1]))
    assert maker.make(own, "out", [77]).lacks_rows
    (own / "runs.csv").write_text("".join(lines[1:]))
    assert "the header is not that of this study's table" in maker.make(own, "out", []).error
