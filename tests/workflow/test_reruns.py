"""What each kind of change makes the workflow do, on the local executor."""

import shutil

import pytest

from tests.workflow.project import WALK_MODEL, rows, search, sir, tables, walk

pytestmark = pytest.mark.workflow

EVERY_JOB = ["claim", "freeze", "merge", "render", "seed", "shard", "shard", "show", "summarize"]


@pytest.mark.quick
def test_a_spec_becomes_tables_and_a_report(first_run):
    project, ran = first_run
    assert ran.jobs == EVERY_JOB
    assert project.computed() == 15
    assert tables(project.results) == tables(project.fresh())
    assert (project.results / "runs.parquet").exists()
    assert "</html>" in (project.results / "report.html").read_text()
    assert ran.last_line == f"{project.NAME}: 15 runs, 15 ok, 0 failed. Report: {project.results / 'report.html'}"
    logs = project.folder / "logs" / project.NAME
    assert len(list(logs.rglob("*.log"))) == len(list(logs.rglob("*.tsv"))) == len(EVERY_JOB)


@pytest.mark.quick
def test_what_changes_no_result_reruns_nothing(finished):
    finished.spec.write_text(f"# a comment\n{sir()}[execution]\nconcurrent = 1\n")
    ran = finished.run(spec=f"./{finished.spec.name}", shards=7, threads=1, mem_mb=500, runtime=5, retry_failed="true")
    assert ran.jobs == []
    assert "Report: " in ran.last_line
    shutil.rmtree(finished.folder / ".snakemake")
    assert finished.run().jobs == []


def test_scenarios_follow_their_draws(finished):
    def with_draws(count):
        text = sir(replicates=1, levels=(0.2,)) + f'[draws]\nfrom = "rates.csv"\ncount = {count}\n'
        text += '[[scenario]]\nname = "A"\n'
        return text + '[[scenario]]\nname = "B"\naction = [{ id = "seed_outbreak", tick = 2 }]\n'

    finished.spec.with_name("rates.csv").write_text("recovery_rate,weight\n0.1,1\n0.3,2\n")
    finished.spec.write_text(with_draws(4))
    finished.run(shards=3)
    assert finished.computed() == 8 and (finished.results / "scenarios.csv").exists()
    finished.spec.with_name("rates.csv").write_text("Recovery rate;Weight\r\n0,1;1\r\n0,3;2\r\n")
    assert finished.run().jobs == []
    finished.spec.write_text(with_draws(6))
    finished.run(shards=1)
    assert finished.computed() == 4
    assert tables(finished.results) == tables(finished.fresh())


def test_a_new_fit_computes_no_run(finished):
    fit = '[[measure.fit]]\ncolumn = "Infected"\nticks = [2]\nvalues = [3]\nscale = 0.5\ndistance = "binomial"\n'
    finished.spec.write_text(sir().replace("series_every = 5", "series_every = 1"))
    finished.run()
    finished.spec.write_text(sir() + fit)
    finished.run()
    assert finished.computed() == 0
    assert tables(finished.results) == tables(finished.fresh())


def test_more_replicates_or_levels_compute_only_the_new_runs(finished):
    finished.spec.write_text(sir(replicates=8))
    assert finished.run(shards=4).jobs.count("shard") == 4
    assert finished.computed() == 9
    assert tables(finished.results) == tables(finished.fresh())

    finished.spec.write_text(sir(replicates=3))
    finished.run(shards=1)
    assert (finished.computed(), len(rows(finished.results / "runs.csv"))) == (0, 9)

    finished.spec.write_text(sir(replicates=8, levels=(0.1, 0.15, 0.2, 0.3)))
    finished.run(shards=1)
    assert finished.computed() == 8
    assert tables(finished.results) == tables(finished.fresh())


def test_a_then_b_then_a_shows_a_without_snakemakes_records(finished):
    study_a = {path.name: path.read_bytes() for path in finished.results.iterdir()}
    (finished.results / "notes.txt").write_text("mine")
    (finished.results / "summary.csv").write_text("edited by hand")

    shutil.rmtree(finished.folder / ".snakemake")
    other = finished.folder / "elsewhere" / finished.spec.name  # another spec with the same stem counts as an edit
    other.parent.mkdir()
    other.write_text(sir(levels=(0.5, 0.6)))
    finished.run(spec=other, shards=1)
    assert tables(finished.results) == tables(finished.fresh(other))
    assert [path.read_text() for path in finished.work.glob("kept-*/tables/summary.csv")] == ["edited by hand"]

    shutil.rmtree(finished.folder / ".snakemake")
    assert finished.run().jobs == ["claim", "show"]
    assert {path.name: path.read_bytes() for path in finished.results.iterdir()} == {**study_a, "notes.txt": b"mine"}

    shutil.rmtree(finished.results)
    assert finished.run().jobs == ["claim", "show"]
    assert {path.name: path.read_bytes() for path in finished.results.iterdir()} == study_a


def test_without_work_the_results_on_show_are_reused(finished):
    shutil.rmtree(finished.folder / "work")
    assert finished.run(shards=3).jobs == []
    finished.spec.write_text(sir(replicates=6))
    finished.run(shards=1)
    assert finished.computed() == 3


def test_forcing_every_job_computes_nothing(finished):
    before = (finished.results / "runs.csv").read_bytes()
    assert finished.run("--forceall").jobs == EVERY_JOB
    assert finished.computed() == 0
    assert (finished.results / "runs.csv").read_bytes() == before


def test_failed_runs_are_reported_and_retried_on_request(project):
    project.add_walk()
    (project.control / "fail").touch()
    assert "4 runs, 2 ok, 2 failed" in project.run(shards=1).last_line
    runs = rows(project.results / "runs.csv")
    assert [run["status"] for run in runs] == ["ok", "ok", "panicked", "panicked"]
    assert "lost my way" in runs[-1]["note"]
    assert "lost my way" in (project.results / "report.html").read_text()

    (project.control / "fail").unlink()
    project.journal()
    assert "4 runs, 4 ok, 0 failed" in project.run(shards=1, retry_failed="true").last_line
    assert [run.split()[0] for run in project.journal()] == ["0.8", "0.8"]
    assert project.run().jobs == []

    (project.folder / "stride.csv").write_text("10\n")
    project.run(shards=1)
    assert len(project.journal()) == 4
    assert tables(project.results) == tables(project.fresh())
    assert (project.results / "model" / "stride.csv").read_text() == "10\n"


def test_a_longer_timeout_reruns_the_runs_that_timed_out(project):
    project.add_walk(replicates=1, run="timeout_s = 3")
    (project.control / "dawdle").touch()
    project.run(shards=1)
    statuses = [run["status"] for run in rows(project.results / "runs.csv")]
    assert statuses[-1] == "timed_out"

    (project.control / "dawdle").unlink()
    project.spec.write_text(walk(replicates=1, run="timeout_s = 600"))
    assert "2 ok" in project.run(shards=1).last_line
    assert project.computed() == statuses.count("timed_out")


def test_no_run_is_computed_twice_through_kills_edits_and_other_shard_counts(project):
    def kill_when(condition, what, **config):
        running = project.start("--rerun-incomplete", **config)
        running.wait_for(condition, what)
        running.kill()
        shutil.rmtree(project.folder / ".snakemake" / "locks")

    hold = project.control / "hold"
    hold.touch()
    project.add_walk(replicates=1)
    kill_when(lambda: project.stored_runs() == 1 and project.held() == 1, "a run is stored", threads=1)
    project.spec.write_text(walk(replicates=1, levels=(0.2, 0.8, 0.3)))
    kill_when(lambda: project.stored_runs() == 3 and project.held() == 2, "the edit has a run stored", threads=1)
    assert not list(project.results.glob("*"))

    hold.unlink()
    project.spec.write_text(walk(replicates=1))
    running = project.start("--rerun-incomplete", shards=1)
    running.wait_for(lambda: list(project.folder.glob("logs/*/*/merge.log")), "the merge")
    running.kill()
    project.run("--unlock", shards=1)
    assert "shard" not in project.run("--rerun-incomplete", shards=1).jobs
    assert sorted(run.split()[0] for run in project.journal()) == ["0.2", "0.3", "0.8"]
    assert tables(project.results) == tables(project.fresh())


def test_after_an_edit_the_frozen_study_finishes_and_is_not_shown(project):
    project.add_walk()
    (project.control / "hold").touch()
    running = project.start(cores=1)
    running.wait_for(project.held, "a run is held")
    project.spec.write_text("no longer TOML")
    (project.folder / "walk.py").write_text(WALK_MODEL.replace("self.position +=", "self.position -="))
    (project.control / "hold").unlink()
    assert "run the workflow again" in running.end(status=1).text
    assert not list(project.results.glob("*"))

    project.add_walk()
    assert project.run().jobs == ["claim", "show"]
    assert tables(project.results) == tables(project.fresh())


def test_a_search_is_confirmed_and_a_higher_budget_reuses_it(project):
    project.spec.write_text(search(evaluations=8))
    assert project.run(shards=None).jobs == ["claim", "confirm", "freeze", "render", "search", "show", "summarize"]
    best = rows(project.results / "best.csv")[0]["candidate_id"]
    assert rows(project.results / "confirmation" / "leaders.csv")[0]["candidate_id"] == best
    assert "We confirmed" in (project.results / "report.html").read_text()

    project.spec.write_text(search(evaluations=12))
    project.run(shards=None)
    assert project.computed() == 4 * 2
    names = ("runs.csv", "evaluations.csv", "best.csv")
    assert tables(project.results, names) == tables(project.fresh(), names)


def test_an_edit_to_a_file_that_the_runs_open_computes_them_again_and_loses_nothing(project):
    project.add_walk()
    model, bonus = project.folder / "walk.py", project.folder / "bonus.txt"
    model.write_text(model.read_text().replace("= 0, 0,", "= int(pathlib.Path('bonus.txt').read_text()), 0,"))
    for start in (100, 200):
        bonus.write_text(str(start))
        ran = project.run()
        assert project.computed() == 4
        assert {int(run["Position:min"]) for run in rows(project.results / "runs.csv")} == {start}
    assert "check_and_seed" in ran.text
    assert len(list(project.work.glob("*/tables/runs.csv"))) == 2
