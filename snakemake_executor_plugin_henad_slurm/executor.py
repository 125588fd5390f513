"""Submits jobs and follows them. Both happen in turn on Snakemake's thread for status checks, so neither can race."""

import contextlib
import os
import shlex
import threading
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as slurm_plugin
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.jobs import JobExecutorInterface as Job

from snakemake_executor_plugin_henad_slurm import slurm
from snakemake_executor_plugin_henad_slurm.backlog import Backlog
from snakemake_executor_plugin_henad_slurm.progress import Progress
from snakemake_executor_plugin_henad_slurm.slurm import NoAnswer, QueuedJob, Refusal

# Files are cheap to look at. Slurm is asked at an interval that grows, by a share of the time without news.
_ROUND_S, _LONGEST_INTERVAL_S, _INTERVAL_SHARE = 1.0, 120.0, 0.1
_LAST_WRITE_S = 15.0

Queue = dict[str, QueuedJob]


class Executor(slurm_plugin.Executor):
    """The Slurm plugin builds and runs each `sbatch` command. This class decides when, and what became of the job."""

    def __init__(self, workflow: Any, logger: Any) -> None:
        # The base class starts the thread, so all that it reads comes first.
        self._backlog, self._progress = Backlog(), Progress()
        self._stopping, self._in_round = threading.Event(), threading.Lock()
        self._sbatch_error: str | None = None
        self._clusters: set[str | None] = set()
        self._known_ids: set[tuple[str | None, str]] = set()
        self._missing_since: dict[Job, float] = {}
        self._last_news = self._last_poll = time.monotonic()
        self._said: set[str] = set()
        # In a controller that is itself a job, the base class drops every SLURM_ variable. These say where Slurm is.
        site = {name: value for name, value in os.environ.items() if name in ("SLURM_CONF", "SLURM_CONF_SERVER")}
        super().__init__(workflow, logger)
        os.environ.update(site)

    def run_jobs(self, jobs: list[Job]) -> None:
        for job in jobs:
            self.run_job_pre(job)
            self._progress.has_grown(job)
            self._backlog.add(job)

    async def check_active_jobs(self, active_jobs: list[SubmittedJobInfo]) -> AsyncIterator[SubmittedJobInfo]:
        with self._in_round:
            active_jobs = self._without_succeeded(active_jobs)
            if (active_jobs or self._backlog) and self._is_time_to_poll():
                active_jobs = self._poll(active_jobs)
            for job in self._backlog.due():
                if not self._stopping.is_set():
                    self._submit(job)
        for info in active_jobs:
            yield info

    async def sleep(self) -> None:
        self._stopping.wait(_ROUND_S)

    # Submitting

    def _submit(self, job: Job) -> None:
        self._clusters.add(_cluster_of(job))
        self._sbatch_error = None
        self.run_job(job)
        if self._sbatch_error is None or self._stopping.is_set():
            return
        # The rest is the sbatch command, whose paths and names are the user's.
        cause = self._sbatch_error.partition("sbatch call:")[0].strip()
        if self._backlog.refused(job, Refusal.of(cause), time.monotonic()):
            self._say_once(f"Waiting to submit again. {cause}")
        else:
            super().report_job_error(SubmittedJobInfo(job), msg=f"{cause}\n")

    def report_job_error(self, job_info: SubmittedJobInfo, msg: str | None = None, **_: Any) -> None:
        """Only `run_job` calls this. Passing its failure on would use up one of the job's retries."""
        self._sbatch_error = msg or ""

    def report_job_submission(self, job_info: SubmittedJobInfo, register_job: bool = True) -> None:
        self._backlog.taken(job_info.job)
        self._known_ids.add((_cluster_of(job_info.job), job_info.external_jobid))
        self._last_news = time.monotonic()
        super().report_job_submission(job_info, register_job)

    def _adopt_if_taken(self, job: Job, jobs: Queue) -> None:
        """Nothing was submitted since, so a job of this workflow with an id that we lack is that one."""
        for id, queued in jobs.items():
            if queued.name == self.run_uuid and (_cluster_of(job), id) not in self._known_ids:
                self.report_job_submission(SubmittedJobInfo(job, id, {"slurm_logfile": None}))
                break

    # Following

    def get_job_exec_suffix(self, job: Job) -> str:
        """A rule's own outputs would not do as a sign of success: they can be half written, or from an earlier run."""
        return f"touch {shlex.quote(str(self._success_marker(job)))}"

    def _success_marker(self, job: Job) -> Path:
        return Path(self.tmpdir, f"{job.jobid}-{job.attempt}.succeeded")

    def _without_succeeded(self, active_jobs: list[SubmittedJobInfo]) -> list[SubmittedJobInfo]:
        if not active_jobs:
            return []
        # A network filesystem would remember that a file asked for by name was missing.
        markers = set(Path(self.tmpdir).iterdir())
        states = (slurm.COMPLETED if self._success_marker(info.job) in markers else None for info in active_jobs)
        return [info for info, state in zip(active_jobs, states, strict=True) if not self._settled(info, state)]

    def _is_time_to_poll(self) -> bool:
        now, shortest = time.monotonic(), self.executor_settings.init_seconds_before_status_checks
        interval = max(shortest, min(_INTERVAL_SHARE * (now - self._last_news), _LONGEST_INTERVAL_S))
        return now - self._last_poll >= interval and not self._stopping.is_set()

    def _poll(self, active_jobs: list[SubmittedJobInfo]) -> list[SubmittedJobInfo]:
        """Returns the jobs that are still to be followed."""
        try:
            queues = {cluster: slurm.queue(cluster) for cluster in self._clusters}
        except NoAnswer as error:
            if not self._stopping.is_set():
                self._say_once(f"Slurm does not answer. The jobs are still followed. squeue says: {error}")
            return active_jobs
        finally:
            self._last_poll = time.monotonic()
        if job := self._backlog.in_doubt:
            self._adopt_if_taken(job, queues[_cluster_of(job)])
        states = {queued.state for jobs in queues.values() for queued in jobs.values()}
        self._backlog.polled(user_has_jobs=bool(states - slurm.ENDED))
        return [
            info for info in active_jobs if not self._settled(info, self._state(info, queues[_cluster_of(info.job)]))
        ]

    def _state(self, info: SubmittedJobInfo, jobs: Queue) -> str | None:
        """None while it is unknown."""
        if queued := jobs.get(info.external_jobid):
            self._missing_since.pop(info.job, None)
            if queued.needs_help:
                self._say_once(f"Slurm job {info.external_jobid} cannot start as it is: {queued.reason}")
            return queued.state
        # Slurm has forgotten the job. Its marker and its log may still be on their way to this node.
        missing_since = self._missing_since.setdefault(info.job, self._last_poll)
        if self._last_poll - missing_since <= self.workflow.execution_settings.latency_wait:
            return None
        if self._success_marker(info.job).exists():
            return slurm.COMPLETED
        return slurm.state_in_log(info.aux["slurm_logfile"]) or "FAILED"

    def _settled(self, info: SubmittedJobInfo, state: str | None) -> bool:
        """Act on a job that has ended, and say whether it has."""
        if state not in slurm.ENDED:
            return False
        self._last_news, log = time.monotonic(), info.aux["slurm_logfile"]
        self._missing_since.pop(info.job, None)
        if state == slurm.COMPLETED:
            if log and not self.executor_settings.keep_successful_logs:
                with contextlib.suppress(OSError):
                    log.unlink()
            self.report_job_success(info)
        elif state == slurm.PREEMPTED:
            self.logger.warning(f"Slurm job {info.external_jobid} was preempted. Submitting it again")
            self._backlog.add(info.job)
        elif state in slurm.CUT_SHORT and self._progress.has_grown(info.job):
            cause = slurm.CUT_SHORT[state]
            self.logger.warning(f"Slurm job {info.external_jobid} {cause}, but has made progress. Submitting it again")
            self._backlog.add(info.job)
        elif state in slurm.CUT_SHORT and self._may_still_write(info):
            return False
        else:
            message = f"SLURM-job '{info.external_jobid}' failed, SLURM status is: '{state}'. "
            super().report_job_error(info, msg=message, aux_logs=[str(log)] if log else [], slurm_state=state)
        return True

    def _may_still_write(self, info: SubmittedJobInfo) -> bool:
        """Slurm can report a job as ended while its last process writes a checkpoint."""
        ended_at: float = info.aux.setdefault("ended_at", time.monotonic())
        return time.monotonic() - ended_at < _LAST_WRITE_S

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.logger.warning(message)

    # Ending

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        """By name, since `active_jobs` is empty during a round, and an interrupted sbatch gives no id."""
        self._stopping.set()
        while not self._in_round.acquire(timeout=0.1):
            slurm.interrupt_clients()
        self._in_round.release()
        for command in slurm.cancel(self.run_uuid, self._clusters):
            self.logger.warning(f"Slurm has not confirmed that the jobs are cancelled. Run: {shlex.join(command)}")

    def shutdown(self) -> None:
        self._stopping.set()
        super().shutdown()


def _cluster_of(job: Job) -> str | None:
    named = (job.resources.get(key) for key in ("cluster", "clusters", "slurm_cluster"))
    return next(map(str, filter(None, named)), os.environ.get("SBATCH_CLUSTERS"))
