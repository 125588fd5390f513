"""The jobs that Slurm has yet to take, and when each is worth another `sbatch`."""

import math
from collections.abc import Iterator

from snakemake_interface_executor_plugins.jobs import JobExecutorInterface as Job

from snakemake_executor_plugin_henad_slurm.slurm import Refusal

# A limit that refuses a user who has no jobs is zero, once it has had this long to catch up.
PATIENCE_WITH_EMPTY_QUEUE_S = 1800


class Backlog:
    """Any thread may `add`. The rest is for one thread.

    Attributes:
        in_doubt: The job whose sbatch lost touch with Slurm, which may have taken it all the same.
    """

    def __init__(self) -> None:
        self.in_doubt: Job | None = None
        self._jobs: list[Job] = []
        self._refused_rules: set[str] = set()
        self._refused_since = math.inf

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, job: Job) -> None:
        self._jobs.append(job)

    def due(self) -> Iterator[Job]:
        """After a refusal, a rule's jobs wait for the next poll. Another rule's may be under another limit."""
        for job in list(self._jobs):
            if not self.in_doubt and job.name not in self._refused_rules:
                yield job

    def taken(self, job: Job) -> None:
        self._jobs.remove(job)
        self._refused_since = math.inf

    def refused(self, job: Job, refusal: Refusal, now: float) -> bool:
        """Returns whether the job stays, to be submitted again."""
        if refusal is Refusal.OWN_LIMIT:
            self._refused_since = min(self._refused_since, now)
        limit_is_zero = refusal is Refusal.OWN_LIMIT and now - self._refused_since >= PATIENCE_WITH_EMPTY_QUEUE_S
        if refusal is Refusal.LASTING or limit_is_zero:
            self._jobs.remove(job)
            return False
        if refusal is Refusal.OUTAGE:
            self.in_doubt = job
        else:
            self._refused_rules.add(job.name)
        return True

    def polled(self, *, user_has_jobs: bool) -> None:
        self.in_doubt = None
        self._refused_rules.clear()
        if user_has_jobs:
            self._refused_since = math.inf
