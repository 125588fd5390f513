"""Searches, and sweeps with a precision, over several jobs."""

import json
import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

import henad
from henad.cli.commands.confirm import command as confirm
from henad.cli.commands.workflow import command as workflow
from henad.errors import HenadError
from henad.store.manifest import read_manifest
from henad.study.consistency import check_consistency
from henad.study.workflow import steps
from henad.study.workflow.layout import Folder, Study, Version
from henad.study.workflow.live import LiveStudy
from henad.study.workflow.round_files import Round
from tests.workflow.project import ROOT, rows, tables

SIR = 'model = "sir"\nset = { grid_width = 8, grid_height = 8 }\n'
SPACE = 'space = [{ param = "infection_rate", range = { min = 0.1, max = 0.9 } }, { param = "recovery_rate", range = { min = 0.1, max = 0.5 } }]\n'  # noqa: E501
GOAL = 'objective = { column = "Infected:max", goal = "minimize" }\n'
GOALS = (
    'objectives = [{ column = "Infected:max", goal = "minimize" }, { column = "Recovered:final", goal = "maximize" }]\n'
)

WALK_SEARCH = """\
model = "walk"
models = ["walk.py"]
run = { steps = 8 }
[search]
algorithm = "random"
max_evaluations = 12
batch_size = 4
objective = { column = "Position:final", goal = "maximize" }
space = [{ param = "p", range = { min = 0.1, max = 0.7 } }]
"""
RECORDING = """\
model = "outbreak"
models = ["outbreak.py"]
measure = { logs = ["infections"], agents = ["Person"] }
[run]
steps = 3
"""
RECORDING_ROUNDS = {
    "precision": 'replicates = 4\nprecision = { column = "Cases:final", ci95 = 0.1, max_replicates = 9 }\n',
    "search": """\
[search]
algorithm = "abc"
max_evaluations = 24
batch_size = 8
abc = { particles = 10 }
objective = { column = "Cases:final", goal = "minimize" }
space = [{ param = "chance", range = { min = 0, max = 1 } }]
""",
}


def search(algorithm, evaluations=24, goal=GOAL, run="steps = 6, replicates = 2", batch=8, more=""):
    settings = f'algorithm = "{algorithm}"\nmax_evaluations = {evaluations}\nbatch_size = {batch}\n'
    return f"{SIR}run = {{ {run} }}\n[search]\n{settings}{goal}{SPACE}{more}"


def precision(run=""):
    wanted = 'precision = { column = "Infected:max", ci95 = 1.8, max_replicates = 120 }'
    block = '[[block]]\nfactors = [{ param = "infection_rate", values = [0.05, 0.3, 0.9] }]\n'
    return f"{SIR}[run]\nsteps = 6\n{wanted}\n{run}\n{block}"


STUDIES = {
    "genetic": search("genetic"),
    "cma_es": search("cma_es"),
    "nsga2": search("nsga2", goal=GOALS),
    "abc": search("abc", 120, run="steps = 6", batch=40, more="[search.abc]\nparticles = 20\n"),
    "timeouts": search("random", run="steps = 6, timeout_s = 0"),
    "precision": precision(),
    "precision with timeouts": precision("timeout_s = 0"),
}


class Steps:
    """The rules' commands, called in this process."""

    def __init__(self, project, shards, repeat=0):
        study = Study(project.folder, project.NAME)
        self.folder = Folder(study, LiveStudy(project.spec).version(shards, repeat))
        steps.freeze(self.folder, project.spec)
        self.round = Round(self.folder, 0)

    def call(self, step, *arguments):
        arguments = [step, str(self.folder.path), *map(str, arguments), "--", "--threads", "1"]
        assert CliRunner().invoke(workflow, arguments, catch_exceptions=False).exit_code == 0

    def advance(self):
        self.call("advance", self.round.number)
        return range(self.round.plan().shards)

    def compute(self, shards):
        for index in shards:
            self.call("round-shard", self.round.number, index)
            self.round.marker(index).touch()
        self.round = Round(self.folder, self.round.number + 1)

    def finish(self):
        while shards := self.advance():
            self.compute(shards)
        return self.folder.tables


def assert_same(found, expected):
    names = sorted(path.name for path in expected.glob("*.csv"))
    assert tables(found, names) == tables(expected, names)
    manifest = read_manifest(found)
    check_consistency(found, manifest, manifest.replan())


@pytest.mark.parametrize("name", STUDIES)
def test_shards_give_the_tables_of_one_job(project, name):
    project.spec.write_text(STUDIES[name])
    study = Steps(project, 3)
    found, expected = study.finish(), project.fresh()
    assert_same(found, expected)
    assert study.round.number >= (1 if name == "precision with timeouts" else 3)
    manifest = read_manifest(found)
    assert (project.computed(found), manifest.extensions.reused) == (manifest.results.rows, [])
    assert manifest.execution.cpu_lanes == 1
    assert not list(study.folder.shards.iterdir())
    if name in ("genetic", "cma_es", "nsga2"):
        CliRunner().invoke(confirm, [str(expected)], catch_exceptions=False)
        assert_same(found / "confirmation", expected / "confirmation")


def test_a_round_that_is_cut_short_goes_on_at_another_shard_count_and_repeats_no_run(project):
    project.add_walk()
    project.spec.write_text(WALK_SEARCH)
    first = Steps(project, 4)
    first.compute(first.advance())
    first.compute(first.advance()[:1])
    assert len(first.advance()) == 3  # what the other three left
    first.compute([1])
    found = Steps(project, 2).finish()
    computed = project.journal()
    assert len(computed) == len(set(computed)) == len(rows(found / "runs.csv")) + 5 * 64
    assert sum(each.runs for each in read_manifest(found).extensions.reused) == 4 + 2
    assert_same(found, project.fresh())


def test_a_run_that_a_power_cut_damaged_is_computed_again_by_a_shard(project):
    project.spec.write_text(STUDIES["genetic"])
    study = Steps(project, 2)
    study.compute(study.advance())
    study.compute(study.advance())
    series = study.folder.tables / "series.csv"
    series.write_text("".join(line for line in series.read_text().splitlines(True) if not line.startswith("3,")))
    shards = study.advance()
    assert len(shards) == 1
    study.compute(shards)
    assert_same(study.finish(), project.fresh())


def test_runs_of_other_software_are_checked_in_the_first_round_only(project):
    project.spec.write_text(search("genetic", 16))
    old = Steps(project, 1).folder.tables
    henad.run(project.spec, old, threads=1)
    manifest = json.loads((old / "manifest.json").read_text())
    manifest["sessions"][0]["engine"]["version"] = "0.2.0"
    (old / "manifest.json").write_text(json.dumps(manifest))
    project.spec.write_text(search("genetic", 40))
    study = Steps(project, 2, repeat=1)
    study.compute(study.advance())
    assert [check.runs for check in read_manifest(study.folder.tables).extensions.checks] == [32]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("henad.explore.recheck.compare_again", lambda *_: pytest.fail("checked again"))
        found = study.finish()
    assert project.computed(found) == 2 * (40 - 16)
    assert_same(found, project.fresh())


def test_shards_that_leave_nothing_are_not_submitted_for_ever(project):
    project.spec.write_text(STUDIES["genetic"])
    study = Steps(project, 2)
    study.compute(study.advance())
    shutil.rmtree(study.folder.shards)
    with pytest.raises(HenadError, match="the shards of round 0 left no run"):
        study.advance()
    study.round = Round(study.folder, 0)
    assert_same(study.finish(), project.fresh())


@pytest.mark.parametrize("rounds", ["search", "precision"])
def test_logs_and_agents_come_through_the_rounds(project, rounds):
    shutil.copy(ROOT / "tests" / "records" / "outbreak.py", project.folder)
    project.spec.write_text(RECORDING + RECORDING_ROUNDS[rounds])
    found, expected = henad.load(Steps(project, 2).finish()), henad.load(project.fresh())
    assert len(found.logs["infections"])
    pd.testing.assert_frame_equal(found.logs["infections"], expected.logs["infections"])
    pd.testing.assert_frame_equal(found.agents["Person"], expected.agents["Person"])


@pytest.mark.parametrize("id", ["5f-search", "5f-abc-x4", "5f-precision-x12-gpu-r2", "5f-7-gpu"])
def test_an_id_reads_back(id):
    assert str(Version.parse(id)) == id


@pytest.mark.workflow
def test_the_workflow_survives_a_kill_in_the_middle_of_a_round(project):
    project.add_walk()
    project.spec.write_text(WALK_SEARCH)
    (project.control / "hold").touch()
    running = project.start(threads=1)
    running.wait_for(lambda: project.held() and project.stored_runs(), "a run that waits, and one that is stored")
    running.kill()
    stored = {(row["p"], row["seed"]) for table in project.work.glob("*/**/runs.csv") for row in rows(table)}
    (project.control / "hold").unlink()
    project.journal()
    project.run("--unlock")
    ran = project.run(threads=1)
    assert {"advance_search", "round_shard", "show"} <= set(ran.jobs)
    assert len(project.journal()) == 12 - len(stored) + 5 * 64
    assert_same(project.results, project.fresh())
    assert len(rows(project.results / "confirmation" / "leaders.csv")) == 5
    assert project.run().jobs == project.run(shards=None).jobs == []


@pytest.mark.workflow
def test_the_workflow_runs_a_precision_in_one_job_or_in_rounds(project):
    project.spec.write_text(precision())
    first = project.run()
    assert first.jobs.count("round_shard") >= 4
    missed = [row for row in rows(project.results / "precision.csv") if row["Infected:max:precision"] != "reached"]
    assert f"{len(missed)} of 3 configs missed the precision" in first.text
    assert_same(project.results, project.fresh())
    assert "half as many again" in (project.results / "report.html").read_text()
    before = len(rows(project.results / "runs.csv"))
    project.spec.write_text(precision().replace("120", "150"))
    assert "search" in project.run(shards=1).jobs
    assert 0 < project.computed() == len(rows(project.results / "runs.csv")) - before
    assert_same(project.results, project.fresh())
