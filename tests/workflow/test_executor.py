"""How the executor reads what Slurm says. `test_slurm_faults.py` has it on a real Slurm."""

import itertools
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from snakemake_executor_plugin_henad_slurm.backlog import PATIENCE_WITH_EMPTY_QUEUE_S, Backlog
from snakemake_executor_plugin_henad_slurm.slurm import Refusal, state_in_log

FAILED = "sbatch: error: Batch job submission failed: "
POLICY = f"{FAILED}Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"


@pytest.mark.parametrize(
    ("message", "refusal"),
    [
        (f"sbatch: error: AssocMaxSubmitJobLimit\n{POLICY}", Refusal.OWN_LIMIT),
        (f"sbatch: error: QOSMaxSubmitJobPerUserLimit\n{POLICY}", Refusal.OWN_LIMIT),
        (POLICY, Refusal.OWN_LIMIT),
        (f"sbatch: error: MaxSubmitJobsPerAccount\n{POLICY}", Refusal.SHARED_LIMIT),
        (f"sbatch: error: AssocGrpSubmitJobsLimit\n{POLICY}", Refusal.SHARED_LIMIT),
        (f"sbatch: error: QOSMaxWallDurationPerJobLimit\n{POLICY}", Refusal.LASTING),
        (f"{FAILED}Invalid account or account/partition combination specified", Refusal.LASTING),
        (f"{FAILED}Resource temporarily unavailable", Refusal.OUTAGE),
        (f"{FAILED}Unable to contact slurm controller (connect failure)", Refusal.OUTAGE),
    ],
)
def test_only_a_refusal_that_can_pass_is_waited_out(message, refusal):
    assert Refusal.of(f"SLURM sbatch failed. The error message was '{message}'.") is refusal


@pytest.mark.parametrize(
    ("last_words", "state"),
    [
        ("*** JOB 7 ON n1 CANCELLED AT 2027-01-01T05:00:00 DUE TO PREEMPTION ***", "PREEMPTED"),
        ("*** JOB 7 ON n1 CANCELLED AT 2027-01-01T05:00:00 DUE TO TIME LIMIT ***", "TIMEOUT"),
        ("*** JOB 7 ON n1 CANCELLED AT 2027-01-01T05:00:00 ***", "CANCELLED"),
        ("Detected 1 oom-kill event(s) in StepId=7.0", "OUT_OF_MEMORY"),
        ("Exited with exit code 1", None),
    ],
)
def test_the_log_of_a_forgotten_job_tells_how_it_ended(tmp_path, last_words, state):
    (tmp_path / "7.log").write_text(f"Building DAG of jobs...\nslurmstepd-n1: error: {last_words}\n")
    assert state_in_log(tmp_path / "7.log") == state


def jobs(*rules):
    return [SimpleNamespace(name=rule, id=id) for id, rule in enumerate(rules)]


def backlog_of(jobs):
    backlog = Backlog()
    for job in jobs:
        backlog.add(job)
    return backlog


@given(st.lists(st.sampled_from(["shard", "gpu_shard", "merge"]), max_size=8), st.data())
def test_through_passing_refusals_each_job_is_taken_once_and_a_rule_is_refused_once_a_poll(rules, data):
    backlog, taken = backlog_of(jobs(*rules)), []
    answers = iter(
        data.draw(st.lists(st.sampled_from([None, Refusal.OUTAGE, Refusal.OWN_LIMIT, Refusal.SHARED_LIMIT])))
    )
    for day in itertools.takewhile(lambda _: backlog, itertools.count()):
        refused = []
        for job in itertools.chain(backlog.due(), backlog.due()):
            if refusal := next(answers, None):
                assert backlog.refused(job, refusal, now=day * 86400)
                refused.append(job.name)
            else:
                backlog.taken(job)
                taken.append(job.id)
        assert len(refused) == len(set(refused))
        backlog.polled(user_has_jobs=True)
    assert sorted(taken) == list(range(len(rules)))


@pytest.mark.parametrize(("refusal", "stays"), [(Refusal.OWN_LIMIT, False), (Refusal.SHARED_LIMIT, True)])
def test_only_a_users_own_limit_is_given_up_on_when_the_user_has_no_jobs(refusal, stays):
    (job,) = jobs("shard")
    backlog = backlog_of([job])
    assert backlog.refused(job, refusal, now=0)
    backlog.polled(user_has_jobs=False)
    assert backlog.refused(job, refusal, now=PATIENCE_WITH_EMPTY_QUEUE_S) == stays == bool(backlog)
