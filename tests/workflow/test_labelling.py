"""An edit to how a study is shown draws its report again, and does no more."""

import shutil

import pytest

import henad
from tests.workflow.cluster import running_cluster, submit, use_cluster
from tests.workflow.project import sir


@pytest.mark.workflow
def test_new_titles_only_draw_the_report_again(finished):
    plain, runs = finished.spec.read_text(), (finished.results / "runs.csv").read_bytes()
    redrawn = ["claim", "label", "render", "show", "summarize"]

    finished.spec.write_text(f'{plain}[report]\ntitle = "Ann\'s {{peaks}} $HOME"\nbaseline = 2\n')
    assert finished.run().jobs == redrawn
    assert "{peaks} $HOME</h1>" in (finished.results / "report.html").read_text()
    assert henad.load(finished.results).baseline == 2
    assert finished.run().jobs == []

    shutil.rmtree(finished.folder / ".snakemake")
    finished.spec.write_text(plain)
    assert finished.run().jobs == redrawn
    assert "{peaks}" not in (finished.results / "report.html").read_text()
    assert (finished.results / "runs.csv").read_bytes() == runs
    assert len(list(finished.work.iterdir())) == 1


@pytest.mark.slurm
def test_a_cluster_job_draws_the_report_with_its_titles(project):
    project.spec.write_text(f'{sir(replicates=1)}[report]\ntitle = "Peaks"\n')
    with running_cluster(min_job_age=7200) as cluster:
        use_cluster(cluster, project)
        submit(project, shards=1).end()
    assert "<h1>Peaks</h1>" in (project.results / "report.html").read_text()
