"""What goes wrong on a busy cluster, on a real Slurm. Only the shards are submitted, and none is allowed a retry."""

import shutil
import signal
import time

import psutil
import pytest

import henad
from tests.engine.snapshots import outbreak
from tests.workflow.cluster import PROFILE, final_states, jobs_of, running_cluster, submit, use_cluster
from tests.workflow.project import Project, is_running, tables, wait_for

pytestmark = pytest.mark.slurm

SHARDS_ONLY = ("--until", "shard", "--retries", "0")
SMALL = {"threads": 1, "runtime": 30, "mem_mb": 600}

MAX_SUBMIT_JOBS = """\
echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2
echo "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit," \\
    "user's size and/or time limits)" >&2
exit 1
"""


@pytest.fixture(scope="module")
def slurm():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(slurm, project):
    yield slurm
    project.close()
    (project.control / "hold").unlink(missing_ok=True)
    slurm.cancel_all()


@pytest.fixture
def forgetful_cluster(project):
    with running_cluster(min_job_age=5) as cluster:
        yield cluster
        project.close()
        (project.control / "hold").unlink(missing_ok=True)


def prepare(cluster, project, *, shards=1, levels=(0.2, 0.8), partition="cpu", hold=True):
    """A study with one run for each level. With `hold`, those above 0.5 wait half way."""
    project.add_walk(replicates=1, levels=levels)
    studies = [{"spec": project.spec.name, "shards": shards, **SMALL}]
    use_cluster(cluster, project, studies=studies, slurm={"partition": partition})
    project.run("--until", "seed", shards=None)
    if hold:
        (project.control / "hold").touch()


def submit_shards(project, *arguments):
    return submit(project, *SHARDS_ONLY, *arguments, shards=None)


def wrap_sbatch(project, script):
    """`script` runs in its place, in the control folder, and has the real one as `real`."""
    wrapper = project.control / "bin" / "sbatch"
    wrapper.parent.mkdir()
    real = f'real() {{ (cd "$OLDPWD" && PATH={project.environment["PATH"]} sbatch "$@"); }}'
    wrapper.write_text(f'#!/bin/sh\ncd "$WALK_CONTROL"\n{real}\necho >> calls\n{script}')
    wrapper.chmod(0o755)
    project.environment["PATH"] = f"{wrapper.parent}:{project.environment['PATH']}"


def sbatch_calls(project):
    calls = project.control / "calls"
    return len(calls.read_text()) if calls.exists() else 0


def preempt(cluster):
    cluster.ask("sbatch", "--partition=urgent", "--cpus-per-task=16", "--mem=100", "--output=/dev/null", "--wrap=true")


@pytest.mark.parametrize("partition", ["cpu", "lenient"])
def test_a_preempted_job_resumes_and_uses_up_no_retry(cluster, project, partition):
    """In `lenient`, a job is given a grace time, in which ours stops by itself."""
    prepare(cluster, project, partition=partition, levels=(0.2, 0.8, 0.9))
    running = submit_shards(project)
    running.wait_for(lambda: project.stored_runs() == 1 and project.held(), "the shard is half done")
    preempt(cluster)
    running.wait_for(lambda: len(jobs_of(cluster, project)) == 2, "the job is submitted again")
    (project.control / "hold").unlink()
    assert "was preempted" in running.end().text
    assert [(job["TimeLimit"], job["MinMemoryNode"]) for job in jobs_of(cluster, project)][-1] == ("00:30:00", "600M")
    assert project.stored_runs() == 3
    assert [run.split()[0] for run in project.journal()].count("0.2") == 1


def test_a_run_outlives_the_partitions_time_limit_and_uses_up_no_retry(cluster, project):
    """Slurm ends the first job after a minute or so. The steps of the second do not dawdle.

    A stopped run gets three times a usual step to end the one in hand, so long steps leave room for a stall.
    """
    shutil.copy(outbreak.__file__, project.folder)
    settings = 'set = { is_counted = true }\nrun = { steps = 3000 }\nmeasure = { logs = ["infections"] }'
    project.spec.write_text(f'model = "outbreak"\nmodels = ["outbreak.py"]\n{settings}')
    studies = [{"spec": project.spec.name, "shards": 1, **SMALL}]
    use_cluster(cluster, project, studies=studies, slurm={"partition": "short", "max_runtime": 1})
    project.run("--until", "seed", shards=None)
    wrap_sbatch(project, '[ "$(wc -l < calls)" = 1 ] && export OUTBREAK_STEP_S=3\nreal "$@"')
    assert "ran out of time, but has made progress" in submit_shards(project).end().text
    assert final_states(cluster, project)[-1:] == ["COMPLETED"]
    (shard,), (log,) = project.work.glob("*/shards/0"), project.folder.glob("logs/*/*/shard-0.log")
    assert int(next(line for line in log.read_text().splitlines() if line.isdecimal())) > 0
    fresh = project.fresh()
    assert tables(shard) == tables(fresh)
    assert henad.load(shard).logs["infections"].equals(henad.load(fresh).logs["infections"])


def test_jobs_are_followed_and_submitted_after_slurmctld_was_down_for_40_seconds(cluster, project):
    """Shard 0 is running throughout, and is then cancelled, which only Slurm can tell. Shard 1 meets the outage."""
    prepare(cluster, project, shards=2, levels=(0.8, 0.9))
    wrap_sbatch(project, '[ "$(wc -l < calls)" = 2 ] && until [ -e down ]; do sleep 0.1; done\nreal "$@"')
    running = submit_shards(project)
    running.wait_for(lambda: project.held() == 1, "one shard is running")
    with cluster.outage():
        (project.control / "down").touch()
        time.sleep(40)
        running.wait_for(lambda: "Waiting to submit again" in running.text, "a submission has failed")
        running.wait_for(lambda: "Slurm does not answer" in running.text, "a status check has failed")
    assert "Unable to contact slurm controller" in running.text.partition("Waiting to submit again")[2]
    running.wait_for(lambda: project.held() == 2, "the other shard is running")
    first, _ = jobs_of(cluster, project)
    cluster.ask("scancel", first["JobId"])
    (project.control / "hold").unlink()
    ran = running.end(status=1)
    assert f"'{first['JobId']}' failed, SLURM status is: 'CANCELLED'" in ran.text
    assert "Slurm ended the job as CANCELLED" in ran.text.partition(f"{project.NAME}: shard 0 failed")[2]
    assert ran.jobs == ["shard"]


def test_jobs_that_left_squeue_between_polls_are_settled(forgetful_cluster, project, tmp_path_factory):
    """Two controllers sleep until Slurm has forgotten their jobs: one that was preempted, one done and one failed."""
    cluster, other = forgetful_cluster, Project(tmp_path_factory.mktemp("other"))
    prepare(cluster, project, levels=(0.8, 0.9))
    prepare(cluster, other, shards=2)
    (version,) = other.work.iterdir()
    (version / "shards").mkdir(exist_ok=True)
    (version / "shards" / "0").write_text("in the way of the shard's folder")
    try:
        cluster.ask("scontrol", "update", "PartitionName=cpu", "State=DOWN")
        controllers = [submit_shards(each, "--latency-wait", "5") for each in (project, other)]
        for running, count in zip(controllers, (1, 2), strict=True):
            running.wait_for(lambda r=running, n=count: r.text.count("has been submitted") == n, "its jobs are queued")
            psutil.Process(running.process.pid).suspend()
        (other.control / "hold").unlink()
        cluster.ask("scontrol", "update", "PartitionName=cpu", "State=UP")
        wait_for(project.held, "the first study's shard is running")
        assert set(final_states(cluster, other)) <= {"COMPLETED", "FAILED"}
        preempt(cluster)
        assert set(final_states(cluster, project)) <= {"PREEMPTED"}
        (project.control / "hold").unlink()
        wait_for(lambda: not jobs_of(cluster, project) and not jobs_of(cluster, other), "Slurm to forget the jobs")
        for running in controllers:
            psutil.Process(running.process.pid).resume()

        assert "was preempted" in controllers[0].end().text
        assert project.stored_runs() == 2
        ran = controllers[1].end(status=1)
        assert ran.jobs == ["shard"]
        assert f"{other.NAME}: shard 0 failed" in ran.text
    finally:
        cluster.ask("scontrol", "update", "PartitionName=cpu", "State=UP")
        other.close()


def test_a_hidden_job_is_found_and_ctrl_c_cancels_it(cluster, project):
    """The pending job would count as lost at the second poll that missed it."""
    prepare(cluster, project, partition="hidden")
    project.environment |= {"SQUEUE_PARTITION": "gpu", "SQUEUE_ACCOUNT": "other", "SCANCEL_PARTITION": "gpu"}
    project.environment |= {"SQUEUE_FORMAT2": "Name", "SQUEUE_STATES": "RUNNING", "SQUEUE_USERS": "nobody"}
    running = submit(project, *SHARDS_ONLY, "--latency-wait", "0", shards=None, runtime=241)
    running.wait_for(lambda: "cannot start as it is: PartitionTimeLimit" in running.text, "the job was found")
    assert not cluster.ask(cluster.variables["PATH"].partition(":")[0] + "/squeue", "--noheader")
    running.process.send_signal(signal.SIGINT)
    running.end(status=1)
    assert final_states(cluster, project) == ["CANCELLED"]


def test_jobs_that_sbatch_refuses_for_max_submit_jobs_wait_their_turn(cluster, project):
    """The limit is one job. At first it is taken by something that we cannot see."""
    prepare(cluster, project, shards=3, levels=(0.1, 0.2, 0.3), hold=False)
    wrap_sbatch(
        project, f'[ "$(wc -l < calls)" -gt 2 ] && [ -z "$(squeue -h)" ] && {{ real "$@"; exit; }}\n{MAX_SUBMIT_JOBS}'
    )
    ran = submit_shards(project).end()
    assert ran.text.count("AssocMaxSubmitJobLimit") == 1
    assert ran.jobs == ["shard"] * 3
    assert ran.text.count("has been submitted") == 3 < sbatch_calls(project) - 2


def test_a_job_that_slurm_took_although_sbatch_timed_out_is_not_submitted_twice(cluster, project):
    prepare(cluster, project, hold=False)
    timed_out = "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"
    wrap_sbatch(project, f"real \"$@\" > /dev/null\necho '{timed_out}' >&2\nexit 1")
    assert submit_shards(project).end().jobs == ["shard"]
    assert (sbatch_calls(project), project.stored_runs()) == (1, 2)


def test_a_refusal_that_waiting_cannot_mend_ends_in_its_cause(cluster, project):
    prepare(cluster, project, partition="misspelt")
    ran = submit_shards(project).end(status=1)
    assert "Invalid partition name" in ran.text.partition(f"{project.NAME}: shard 0 failed")[2]


@pytest.mark.parametrize("sbatch", ['real "$@"', MAX_SUBMIT_JOBS, "sleep 86400"], ids=["queued", "refused", "hanging"])
def test_ctrl_c_ends_a_controller_that_would_wait_for_a_day(cluster, project, sbatch):
    prepare(cluster, project)
    wrap_sbatch(project, sbatch)
    pause = ("--slurm-init-seconds-before-status-checks", "86400")
    running = project.start(*SHARDS_ONLY, "--profile", PROFILE, *pause, cores=None, shards=None, runtime=241)
    running.wait_for(lambda: sbatch_calls(project), "sbatch was called")
    if "sleep" not in sbatch:
        running.wait_for(lambda: "been submitted" in running.text or "Waiting to" in running.text, "it has answered")
    children = psutil.Process(running.process.pid).children(recursive=True)
    running.process.send_signal(signal.SIGINT)
    running.end(status=1)
    wait_for(lambda: not any(map(is_running, children)), "its commands to end")
    assert final_states(cluster, project) == ["CANCELLED"] * ("real" in sbatch)
