"""The workflow with its Slurm profile, on a real Slurm."""

import re
import shlex
import sys

import pytest
import tomli_w
import yaml

from tests.support import manifest
from tests.workflow.cluster import PROFILE, final_states, jobs_of, running_cluster, submit, use_cluster
from tests.workflow.project import ROOT, WALK_MODEL, search, sir, tables, wait_for

pytestmark = pytest.mark.slurm


@pytest.fixture(scope="module")
def slurm():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(slurm, project):
    use_cluster(slurm, project)
    yield slurm
    project.close()
    (project.control / "hold").unlink(missing_ok=True)
    slurm.ask("scontrol", "update", "PartitionName=cpu", "State=UP")
    slurm.cancel_all()


def from_the_guide(word):
    """The block of code that has this word."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs" / "cluster.md").read_text(), re.S | re.M)
    (block,) = (block for block in blocks if word in block)
    return block


def test_cpu_and_gpu_studies_get_their_partitions_cpus_and_gpus(cluster, project):
    specs = {project.NAME: sir(), "cards": sir(model="gpu_sir"), "seek": search(evaluations=4, model="gpu_sir")}
    for name, text in specs.items():
        (project.folder / f"{name}.toml").write_text(text)
    studies = [
        {"spec": project.spec.name, "shards": 2, "threads": 8, "mem_mb": 700, "runtime": 25},
        {"spec": "cards.toml", "shards": 2, "allow_software_gpu": True},
        {"spec": "seek.toml", "allow_software_gpu": True},
    ]
    use_cluster(cluster, project, studies=studies)
    submit(project, spec=None, shards=None).end()

    assert set(final_states(cluster, project)) == {"COMPLETED"}
    jobs = jobs_of(cluster, project)
    got = [
        (
            job["Comment"].removeprefix("rule_").partition("_wildcards")[0],
            job["Partition"],
            job["NumCPUs"],
            job.get("TresPerJob"),
        )
        for job in jobs
    ]
    assert sorted(got) == sorted(
        [("shard", "cpu", "8", None)] * 2
        + [(rule, "gpu", "2", "gres:gpu:1") for rule in ("gpu_shard", "gpu_shard", "gpu_search", "gpu_confirm")]
        + [(rule, "cpu", "1", None) for rule in ["seed", "merge"] * 2 + ["summarize", "render"] * 3]
    )
    shards = jobs_of(cluster, project, "shard")
    assert {(job["TimeLimit"], job["MinMemoryNode"]) for job in shards} == {("00:25:00", "700M")}
    for name in specs:
        assert tables(project.folder / "results" / name) == tables(project.fresh(project.folder / f"{name}.toml"))


def test_a_search_is_spread_over_gpu_jobs_and_planned_by_the_controller(cluster, project):
    project.add_rule("sparks")
    axis = {"column": "Lit:final", "min": 0, "max": 100, "cells": 4}
    space = [{"param": "rate", "range": {"min": 0.1, "max": 0.9}}]
    settings = {"algorithm": "pse", "max_evaluations": 4, "batch_size": 2, "space": space}
    settings["pse"] = {"x_axis": axis, "y_axis": axis, "initial_samples": 2}
    project.spec.write_text(project.spec.read_text() + tomli_w.dumps({"search": settings}))
    submit(project, device="gpu", allow_software_gpu="true").end()

    got = [(job["Comment"].partition("_wildcards")[0], job["Partition"]) for job in jobs_of(cluster, project)]
    assert sorted(got) == [*[("rule_gpu_round_shard", "gpu")] * 4, ("rule_render", "cpu"), ("rule_summarize", "cpu")]
    assert manifest(project.results)["execution"]["backend"] == "gpu"
    names = ("runs.csv", "series.csv", "evaluations.csv", "archive.csv")
    assert tables(project.results, names) == tables(project.fresh(), names)


def test_a_users_rule_with_device_gpu_goes_to_the_gpu_partition(cluster, project):
    project.add_rule("sparks")
    study = {"spec": project.spec.name, "device": "gpu", "allow_software_gpu": True}
    use_cluster(cluster, project, studies=[study])
    submit(project, spec=None, shards=1).end()

    on_gpu = [job for job in jobs_of(cluster, project) if job["Partition"] == "gpu"]
    assert [(job["Comment"].partition("_wildcards")[0], job["TresPerJob"]) for job in on_gpu] == [
        ("rule_gpu_shard", "gres:gpu:1")
    ]
    assert manifest(project.results)["execution"]["backend"] == "gpu"
    assert tables(project.results) == tables(project.fresh())


def test_after_a_cancelled_shard_and_a_dead_controller_no_finished_run_is_repeated(cluster, project):
    project.add_walk(replicates=1, levels=(0.2, 0.8))
    (project.control / "hold").touch()
    resources = {"shards": 1, "threads": 1, "runtime": 30, "mem_mb": 600}
    running = submit(project, **resources)
    running.wait_for(lambda: project.stored_runs() == 1 and project.held() == 1, "the shard is half done")
    cluster.ask("scancel", jobs_of(cluster, project, "shard")[0]["JobId"])
    running.wait_for(lambda: project.held() == 2, "the retry has resumed")
    asked = [(job["JobState"], job["TimeLimit"], job["MinMemoryNode"]) for job in jobs_of(cluster, project, "shard")]
    assert asked == [("CANCELLED", "00:30:00", "600M"), ("RUNNING", "01:00:00", "1200M")]

    running.kill()
    project.run("--unlock", **resources)
    running = submit(project, **resources)
    # The dead controller's job is still writing, and its successor has to wait for it.
    running.wait_for(
        lambda: any("waiting" in log.read_text() for log in project.folder.glob("logs/*/*/shard-0.log")),
        "the successor is waiting",
    )
    (project.control / "hold").unlink()
    running.end()
    assert len(jobs_of(cluster, project, "shard")) == 3
    assert [run.split()[0] for run in project.journal()] == ["0.2", "0.8"]
    assert tables(project.results) == tables(project.fresh())


def test_a_model_edited_while_jobs_are_queued_is_not_shown(cluster, project):
    project.add_walk()
    original = tables(project.fresh())
    cluster.ask("scontrol", "update", "PartitionName=cpu", "State=DOWN")
    running = submit(project, shards=1, threads=1)
    running.wait_for(lambda: jobs_of(cluster, project), "a job is queued")
    (project.folder / "walk.py").write_text(WALK_MODEL.replace("self.position +=", "self.position -="))
    cluster.ask("scontrol", "update", "PartitionName=cpu", "State=UP")
    assert "was edited while the study ran" in running.end(status=1).text
    assert [tables(kept) for kept in project.work.glob("*/tables")] == [original]
    assert not list(project.results.glob("*"))

    project.journal()
    project.run(shards=1)
    assert len(project.journal()) == 4
    assert tables(project.results) == tables(project.fresh()) != original


def test_a_node_that_cannot_see_the_model_ends_in_one_message(cluster, project):
    project.add_walk()
    project.run("--until", "seed")
    (version,) = project.work.iterdir()
    project.run((version / "done" / "0").relative_to(project.folder))
    (version / "spec" / "model" / "walk.py").unlink()

    ran = submit(project).end(status=1)
    assert final_states(cluster, project) == ["FAILED"] * 3
    name, cause, log = ran.text.strip().splitlines()[-3:]
    assert name.startswith(f"{project.NAME}: shard 1 failed")
    assert f"cannot read the model file '{version}/spec/model/walk.py'" in cause
    assert log == f"  Log: logs/{project.NAME}/{version.name}/shard-1.log"
    assert project.stored_runs() == 2


def test_the_guides_profile_asks_for_a_card_by_gres(cluster, project):
    project.spec.write_text(sir(model="gpu_sir"))
    settings = {"shards": 1, "allow_software_gpu": "true"}
    project.run("--until", "seed", **settings)
    profile = project.control / "config.yaml"
    profile.write_text(yaml.safe_dump(yaml.safe_load((PROFILE / "config.yaml").read_text())) + from_the_guide("gres:"))
    project.run("--until", "gpu_shard", "--profile", project.control, "--slurm-no-requeue", cores=None, **settings)
    (job,) = jobs_of(cluster, project)
    assert (job["Partition"], job.get("TresPerNode"), job.get("TresPerJob")) == ("gpu", "gres:gpu:1", None)
    assert job["Requeue"] == "0", "an option of the Slurm plugin reaches sbatch"
    assert project.stored_runs() == 15
    rules = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    assert set(yaml.safe_load(profile.read_text())["set-resources"]) == set(re.findall(r" as (gpu_\w+) with", rules))


def test_the_guides_controller_job_can_be_stopped_and_goes_on_when_submitted_again(cluster, project):
    project.add_walk(replicates=1)
    use_cluster(cluster, project, studies=[{"spec": project.spec.name, "shards": 1, "threads": 1}])
    project.run("--until", "seed", spec=None, shards=None)
    snakemake = shlex.join([sys.executable, "-m", "snakemake", "--until", "shard", "-s", str(project.snakefile)])
    script = project.folder / "controller.sh"
    guide = from_the_guide("#SBATCH").replace("profiles/slurm", shlex.quote(str(PROFILE)))
    script.write_text(guide.replace("exec snakemake", f"exec {snakemake}").replace("2-00:00:00", "60"))

    def start():
        return project.call("sbatch", "--parsable", script).strip()

    def state(id):
        return next(job["JobState"] for job in cluster.jobs() if job["JobId"] == id)

    (project.control / "hold").touch()
    first = start()
    wait_for(lambda: project.stored_runs() == project.held() == 1 or state(first) == "FAILED", "the shard is half done")
    cluster.ask("scancel", "--batch", "--signal=INT", first)
    wait_for(lambda: state(first) == "FAILED", "the controller has stopped")
    assert final_states(cluster, project) == ["CANCELLED"]
    (project.control / "hold").unlink()
    second = start()
    wait_for(lambda: state(second) in ("COMPLETED", "FAILED"), "the second controller has ended")
    assert (state(second), project.stored_runs()) == ("COMPLETED", 2)
