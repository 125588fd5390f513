"""The workflow's steps and the commands around it, without Snakemake."""

import json
import logging
import math
import os
import re
import shutil
from unittest.mock import Mock

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from henad.cli.exit import exit_status
from henad.cli.job import job
from henad.cli.subcommands import henad
from henad.errors import HenadError, SoftwareAdapter
from henad.explore.models import available_models
from henad.loading.identity import model_digest
from henad.plan.plan import Plan
from henad.plan.spec import Spec
from henad.store.lock import locked
from henad.study.workflow import publishing, steps
from henad.study.workflow.failure import Failure
from henad.study.workflow.layout import Study, Version
from henad.study.workflow.live import LiveStudy
from henad.study.workflow.messages import Failures
from henad.study.workflow.mistakes import check_config_file
from henad.study.workflow.progress import Progress
from henad.study.workflow.sizing import Size
from henad.study.workflow.studies import Studies, grown
from tests.timing import patiently
from tests.workflow.project import ROOT, SOBOL, Project, search, sir, tables, walk


def choose(project, **config):
    studies = Studies({"spec": str(project.spec), **config}, project.folder)
    studies.choose()
    return studies, studies.current(project.NAME)


def frozen(project, text, **config):
    project.spec.write_text(text)
    _, folder = choose(project, **config)
    steps.freeze(folder, project.spec)
    return folder


def run_shard(folder, index):
    assert exit_status(henad, ["workflow", "shard", str(folder.path), str(index), "--", "--threads=1"], "henad") == 0


def compute(folder):
    """What the rules do from `seed` to `merge`."""
    steps.seed(folder)
    for index in range(folder.version.shards):
        run_shard(folder, index)
    return steps.merge_shards(folder)


@pytest.fixture
def command(capsys):
    def call(*arguments, status=0, with_stderr=True):
        capsys.readouterr()
        assert exit_status(henad, [str(argument) for argument in arguments], "henad") == status
        out, err = capsys.readouterr()
        return out + err * with_stderr

    return call


@given(st.integers(1, 10**4), st.integers(1, 10**4), st.floats(1e-6, 1e5), st.integers(1, 128), st.booleans())
def test_a_chosen_shard_count_shares_no_factor_with_the_replicates(configs, replicates, seconds, threads, gpu):
    size = Size(configs * replicates, replicates, seconds, 1, gpu)
    shards = size.shards(threads)
    assert 1 <= shards <= size.runs
    assert math.gcd(shards, replicates) == 1
    assert size.runtime(shards, threads) * 60 * shards * threads > size.runs * seconds


@given(st.integers(2, 100), st.integers(1, 2000), st.floats(1e-3, 1e4), st.integers(1, 16))
def test_a_seeds_runs_stay_in_one_shard_where_a_count_nearby_allows(configs, replicates, seconds, threads):
    size = Size(configs * replicates, replicates, seconds, 1, False, shares_starts=True)
    most = max(1, min(200, size.runs // threads))
    wanted, shards = min(math.ceil(size.runs * seconds / threads / 60 / 20), most), size.shards(threads)
    assert wanted / 1.5 <= shards <= min(2 * wanted, most)
    if any(replicates % count == 0 for count in range(wanted, min(2 * wanted, most) + 1)):
        assert len({config * replicates % shards for config in range(configs)}) == 1
        assert size.advice(shards) is None


@pytest.mark.parametrize(
    ("tables", "divides"),
    [
        (
            'scenario = [{ name = "A" }, { name = "B", change = [{ param = "recovery_rate", times = 2, tick = 9 }] }]',
            True,
        ),
        ('scenario = [{ name = "A" }, { name = "B", set = { recovery_rate = 0.5 } }]', False),
        (
            'change = [{ param = "recovery_rate", times = 2, tick = 9 }]\n'
            'block = [{ factors = [{ change = "recovery_rate.tick", values = [5, 9] }] }]',
            True,
        ),
    ],
)
def test_the_shards_divide_the_replicates_where_configs_differ_in_changes(project, tables, divides):
    project.spec.write_text(f'model = "sir"\nrun = {{ steps = 9000, replicates = 600 }}\n{tables}\n')
    size = LiveStudy(project.spec).size
    assert (shards := size.shards(4)) > 1
    assert math.gcd(shards, 600) == (shards if divides else 1)
    assert ("keep them together" in (size.advice(7) or "")) == divides


@given(
    st.builds(Version, st.just("0a9f"), st.sampled_from(["1", "70", "search", "pse"]), st.booleans(), st.integers(0))
)
def test_an_id_tells_its_version(version):
    assert Version.parse(str(version)) == version


def test_retries_ask_for_more_up_to_the_sites_limit():
    assert [grown(30, attempt, 100) for attempt in (1, 2, 3)] == [30, 60, 100]


def test_the_defaults_follow_the_largest_config(project):
    project.spec.write_text(sir(replicates=600))
    small, small_folder = choose(project)
    sizes = '[[block]]\nfactors = [{ param = "grid_width", values = [8, 4096] }]\n'
    project.spec.write_text(sir(replicates=600).replace("grid_width = 16", "").replace("= 16", "= 4096") + sizes)
    large, large_folder = choose(project)
    assert small_folder.version.shards == 1 < large_folder.version.shards
    assert large.mem_mb(large_folder, 4, 1) > small.mem_mb(small_folder, 4, 1) + 4 * 4096**2 / 1e6


def test_new_keys_of_a_spec_leave_a_study_the_key_that_0_2_0_gave_it():
    assert LiveStudy(ROOT / "specs/sir_sweep.toml").key == "eb95146124ae"


def test_the_rules_keep_their_commands_since_a_new_text_would_run_finished_studies_again():
    rules = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    released = (ROOT / "tests/workflow/released_commands.txt").read_text().splitlines()
    assert set(released) <= {
        re.sub(r'"\s+"', "", each) for each in re.findall(r'shell:\s+"(.*?)"\n(?! +")', rules, re.S)
    }


def test_the_key_follows_a_design_table_and_not_its_line_endings(project):
    project.spec.write_text('model = "sir"\n[[block]]\ndesign = "table"\nfile = "design.csv"\n')

    def key(table):
        (project.folder / "design.csv").write_bytes(table)
        return LiveStudy(project.spec).key

    assert key(b"infection_rate\n0.1\n") == key(b"infection_rate\r\n0.1\r\n") != key(b"infection_rate\n0.2\n")


def test_execution_settings_are_live_until_the_spec_breaks(project):
    folder = frozen(project, f"{sir()}[execution]\nconcurrent = 3\n")
    assert Spec.from_file(folder.spec).execution.concurrent == "auto"
    in_a_job = Studies({"spec": str(project.spec)}, project.folder)
    project.spec.write_text(f"{sir()}[execution]\nmemory = 1000\n")
    assert in_a_job.execution_flags(folder) == ["--memory=1000"]
    project.spec.unlink()
    assert in_a_job.execution_flags(folder) == ["--concurrent=3"]
    assert in_a_job.threads(folder, None) == 4


def test_an_edit_before_the_freeze_fails_it_and_leaves_the_old_results(finished):
    finished.spec.write_text(sir(replicates=6))
    _, folder = choose(finished)
    finished.spec.write_text(sir(replicates=7))
    with pytest.raises(HenadError, match="Run the workflow again"):
        steps.freeze(folder, finished.spec)
    assert not folder.path.exists()
    assert folder.study.published().is_published


UNCHAINED = sorted(path for path in (ROOT / "specs").glob("*.toml") if "../results/" not in path.read_text())


@pytest.mark.parametrize("path", UNCHAINED, ids=lambda path: path.stem)
def test_a_frozen_copy_is_the_same_study_without_its_sources(project, path):
    def identity(file):
        spec = Spec.from_file(file)
        model = available_models(spec.models).named(spec.model)
        plan = Plan(spec, model.schema(), model_digest(model))
        return plan.plan_hash, plan.run_count, plan.spec.search

    sources = shutil.copytree(path.parent, project.folder / "specs")
    folder = choose(project, spec=str(sources / path.name), name=project.NAME)[1]
    assert LiveStudy(path).key == folder.version.key
    steps.freeze(folder, sources / path.name)
    shutil.rmtree(sources)
    assert identity(folder.spec) == identity(path)
    assert json.loads(folder.record.read_text())["size"]["runs"] == identity(path)[1]


def test_sobol_points_are_drawn_once_for_all_versions(project, monkeypatch):
    first = frozen(project, SOBOL, shards=1)
    run_shard(first, 0)
    monkeypatch.setattr("SALib.sample.sobol.sample", None)
    second = frozen(project, f"{SOBOL}[seeds]\nscheme = 'independent'\n")
    assert first != second
    points = [Spec.from_file(folder.spec).block[0].table_text for folder in (first, second)]
    assert points[0] == points[1]
    assert len(points[0].splitlines()) == 1 + 24


def test_a_merge_that_lacks_runs_has_the_shards_run_again(project):
    folder = frozen(project, sir(), shards=2)
    for index in range(2):
        run_shard(folder, index)
    table = folder.shards / "1" / "runs.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:-2]))
    with pytest.raises(HenadError, match="lack 2 runs"):
        steps.merge_shards(folder)
    assert not folder.done.exists()
    assert not folder.tables.exists()
    assert project.stored_runs() == 13


def test_a_kill_at_any_point_of_the_seeding_loses_and_repeats_no_run(project, monkeypatch):
    compute(frozen(project, sir(replicates=3), shards=1))
    folder, remains = frozen(project, sir(replicates=4), shards=2), []

    def after_keeping_what_a_kill_would_leave(change):
        def call(*arguments, **options):
            remains.append(project.control / str(len(remains)))
            shutil.copytree(project.folder, remains[-1] / project.folder.name)
            return change(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(os, name, after_keeping_what_a_kill_would_leave(getattr(os, name)))
        steps.seed(folder)
    assert len(remains) > 10
    expected = tables(project.fresh())
    for killed in map(Project, remains):
        folder = choose(killed, shards=2)[1]
        compute(folder)
        assert (killed.computed(folder.tables), tables(folder.tables)) == (3, expected)


def test_a_run_that_raised_is_tried_again_only_on_request(project):
    project.add_walk(replicates=1)
    (project.control / "fail").touch()
    assert compute(frozen(project, walk(replicates=1), shards=1)).failed == 1
    (project.control / "fail").unlink()
    assert compute(frozen(project, walk(replicates=1, run="timeout_s = 600"), shards=1)).failed == 1
    assert len(project.journal()) == 1

    retried = frozen(project, walk(replicates=1, run="timeout_s = 700"), shards=1)
    steps.seed(retried, retry_failed=True)
    run_shard(retried, 0)
    assert len(project.journal()) == 1
    # The failed run is still in the older versions, and must not come back.
    assert compute(frozen(project, walk(replicates=1, run="timeout_s = 800"), shards=1)).failed == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"runtime: 1:30:00", "line 1: YAML reads 1:30:00 as the number 5400"),
        (b"slurm:\n  account: 0123", "line 2: YAML reads 0123 as the number 83"),
        (b"studies:\n  - spec: a.toml\n    spec: b.toml", "line 3: `spec` is given twice"),
        (b"studies:\n\t- spec: a.toml", "line 2: found character"),
        (b"# caf\xe9", "not UTF-8"),
    ],
)
def test_what_yaml_would_misread_is_refused(tmp_path, text, message):
    (tmp_path / "config.yaml").write_bytes(text)
    with pytest.raises(HenadError, match=message):
        check_config_file(tmp_path / "config.yaml")


def test_progress_is_the_latest_news_of_a_job_under_way(tmp_path):
    progress, logs = Progress(tmp_path, print), tmp_path / "fire" / "0a-2"
    logs.mkdir(parents=True)
    for index in range(2):
        event = {"event": "job_info", "jobid": index, "log": [str(logs / f"shard-{index}.log")]}
        progress.handle(logging.makeLogRecord(event))
    assert progress.line() == "fire, shard 0: waiting to start (and 1 more job)"
    (logs / "shard-0.tsv").touch()
    (logs / "shard-1.log").write_text("note: compiling\n  3/8 runs, 0 failed, 5.0s elapsed\n  run 4: panicked\n")
    assert progress.line() == "fire, shard 1: 3/8 runs, 0 failed, 5.0s elapsed"
    progress.handle(logging.makeLogRecord({"event": "job_error", "jobid": 1}))
    assert progress.line() is None


@pytest.mark.parametrize(
    ("failure", "state", "said", "unsaid"),
    [
        (Failure("stopped"), "TIMEOUT", "higher `runtime`", "was stopped"),
        (Failure("stopped"), "FAILED", "it was stopped", "Slurm"),
        (None, "OUT_OF_MEMORY", "Raise `mem_mb`", "ended after"),
        (Failure("software_gpu", "no card"), "FAILED", "no card\n  To run on it", "Slurm"),
        (Failure("error", "a GPU is required as TIMEOUT"), "FAILED", "required as TIMEOUT\n  Log: ", "`runtime`"),
        (Failure("crashed", "KeyError: 3"), "FAILED", "ended after: KeyError: 3", "model printed"),
        (None, "FAILED", "ended after: what the model printed last", "was stopped"),
    ],
)
def test_a_failure_is_told_by_its_cause_and_forgotten_once_its_job_is_retried(
    tmp_path, monkeypatch, failure, state, said, unsaid
):
    monkeypatch.chdir(tmp_path)
    study, failures = Study(tmp_path, "fire"), Failures(tmp_path / "logs")
    (log := study.logs / "0a-1" / "shard-0.log").parent.mkdir(parents=True)
    log.write_text("Error: the model printed this. Add --resume\nwhat the model printed last\n")
    if failure:
        failure.write("done/0")
    event = {"log": [str(log)], "output": ["done/0"], "rule_msg": None, "aux": {"slurm_state": state}}
    failures.handle(logging.makeLogRecord(event | {"event": "job_error"}))
    (message,) = failures.messages(study)
    assert "shard 0 failed" in message and said in message and unsaid not in message
    failures.handle(logging.makeLogRecord(event | {"event": "job_info"}))
    assert failures.messages(study) == [] and Failure.read("done/0") is None


@pytest.mark.parametrize(
    ("error", "failure"),
    [
        (SoftwareAdapter("no card"), Failure("software_gpu", "no card")),
        (FileNotFoundError(2, "Gone", b"caf\xe9"), Failure("error", "'caf\\udce9': Gone")),
        (KeyboardInterrupt(), Failure("stopped")),
        (KeyError(3), Failure("crashed", "KeyError: 3")),
    ],
)
def test_a_job_leaves_the_cause_of_its_failure(tmp_path, monkeypatch, error, failure):
    monkeypatch.setattr(publishing, "publish", Mock(side_effect=error))
    monkeypatch.chdir(tmp_path)
    with (
        pytest.raises(type(error)),
        job.make_context("job", ["runs.csv", "workflow", "show", "work/a/0a-1"]) as context,
    ):
        job.invoke(context)
    assert Failure.read("runs.csv") == failure


def test_a_users_files_are_moved_aside_only_if_named_like_ours(project):
    project.results.mkdir(parents=True)
    for name in ("runs.csv", "manifest.json", "plot.R"):
        (project.results / name).write_text("mine")
    folder = frozen(project, sir())
    assert [path.name for path in project.results.iterdir()] == ["plot.R"]
    assert [path.read_text() for path in project.work.glob("kept-*/tables/*")] == ["mine", "mine"]
    assert steps.seed(folder) == []


@pytest.mark.parametrize("damage", ["the version's tables are deleted", "one published file is edited"])
def test_showing_a_deleted_file_again_never_costs_the_others(finished, damage):
    shown = Study(finished.folder, finished.NAME).published()
    (finished.results / "report.html").unlink()
    assert choose(finished)[1] == shown
    if "deleted" in damage:
        shutil.rmtree(shown.tables)
    else:
        (finished.results / "summary.csv").write_text("edited")
    before = (finished.results / "summary.csv").read_text()
    folder = frozen(finished, sir())
    assert [path.read_text() for path in finished.work.glob("kept-*/tables/summary.csv")] == [before]
    assert sum(offer.runs for offer in steps.seed(folder)) == 15


def test_results_that_are_being_written_are_not_moved(finished):
    study = Study(finished.folder, finished.NAME)
    with locked(finished.results), pytest.raises(HenadError, match="another process"):
        publishing.unpublish(study)
    assert study.published().is_published


def test_clean_lists_what_is_superseded_and_removes_it_on_request(finished, command):
    current = Study(finished.folder, finished.NAME).published()
    old = frozen(finished, sir(replicates=2), shards=1)
    run_shard(old, 0)
    steps.merge_shards(old)
    (old.path / "merged").touch()
    assert "all are kept" in command("clean", finished.folder, "--remove")

    finished.spec.write_text(sir())
    publishing.claim(current, finished.spec)
    publishing.publish(current)
    listed = command("clean", finished.folder)
    assert re.search(f"{old.version}: .* 6 runs .*run.replicates is 2 there and 5 here", listed)
    (finished.folder / ".snakemake" / "locks").mkdir(exist_ok=True)
    (finished.folder / ".snakemake" / "locks" / "0.output.lock").touch()
    assert "Snakemake is running" in command("clean", finished.folder, "--remove", status=1)
    assert old.tables.exists()

    shutil.rmtree(finished.folder / ".snakemake")
    assert "removed 1 folder" in command("clean", finished.folder, "--remove")
    assert list(finished.work.iterdir()) == [current.path]
    assert current.is_published


def test_init_overwrites_nothing(project, command):
    (project.folder / "Snakefile").write_text("mine")
    assert "already has Snakefile" in command("init", project.folder, status=1)
    assert [path.read_text() for path in project.folder.iterdir()] == ["mine"]


def test_an_estimate_is_an_entry_for_the_config(project, command):
    project.spec.write_text(sir(replicates=210))
    text = command("estimate", project.spec, "--seconds", 600, "--minutes", 1e-9, with_stderr=False)
    (entry,) = yaml.safe_load(text)
    assert entry["shards"] > 1
    assert math.gcd(entry["shards"], 210) == 1
    assert Studies({"studies": [entry]}, project.folder).settings(project.NAME).runtime == entry["runtime"]
    fresh = project.fresh()
    written = sum((fresh / name).stat().st_size for name in ("runs.csv", "series.csv"))
    assert float(re.search(r"([\d.]+) KiB of tables", text)[1]) * 1024 == pytest.approx(written, rel=0.2)

    project.spec.write_text(search())
    assert "shards" not in yaml.safe_load(command("estimate", project.spec, "--seconds", 600, with_stderr=False))[0]


@patiently(3, 60)
def test_an_estimate_extrapolates_a_run_that_outlasts_its_pilot(project, command, seconds):
    project.add_walk()
    project.spec.write_text(walk(replicates=1, levels=[0.8]).replace("steps = 8", "steps = 7200"))
    (project.control / "dawdle").touch()  # each tick sleeps for half a second, so the run needs an hour at least
    text = command("estimate", project.spec, "--seconds", seconds, with_stderr=False)
    assert "1 cut short" in text
    assert yaml.safe_load(text)[0]["runtime"] > 60


def test_a_stored_search_on_a_fit_keeps_its_score_until_the_spec_names_another(project):
    text = (ROOT / "tests/stored/0.2.0/calibration.toml").read_text()
    stored = frozen(project, text.replace('"minimize"', '"minimize", aggregate = "median"'))
    project.spec.write_text(text)
    assert choose(project)[1] == stored
    for edited in (
        text.replace("steps = 12", "steps = 16"),
        text.replace('"minimize"', '"minimize", aggregate = "mean_curve"'),
    ):
        assert Spec.from_file(frozen(project, edited).spec).search.objective.aggregate == "mean_curve"
