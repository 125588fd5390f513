"""Asks Slurm about jobs, and reads its answers."""

import contextlib
import enum
import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import psutil

COMPLETED, PREEMPTED = "COMPLETED", "PREEMPTED"
ENDED = {COMPLETED, PREEMPTED, "BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "TIMEOUT"}
# The same request can then do the rest, unlike after a lack of memory.
CUT_SHORT = {"TIMEOUT": "ran out of time", "NODE_FAIL": "lost its node"}

_CLIENTS = {"sbatch", "squeue", "sinfo", "sacct", "sacctmgr", "sshare"}
_COLUMNS = "JobID:|,State:|,PreemptTime:|,Reason:|,Name:"
_SQUEUE_TIMEOUT_S, _SCANCEL_WAIT_S = 300, 3
_LAST_WORDS = {
    "DUE TO PREEMPTION": PREEMPTED,
    "DUE TO TIME LIMIT": "TIMEOUT",
    "DUE TO NODE FAILURE": "NODE_FAIL",
    "oom[-_]kill event": "OUT_OF_MEMORY",
    r"\*\*\* JOB \d+ ON \S+ CANCELLED": "CANCELLED",
}


class NoAnswer(Exception):
    """squeue failed, which says nothing of the jobs."""


@dataclass(frozen=True)
class QueuedJob:
    state: str
    reason: str
    name: str

    @property
    def needs_help(self) -> bool:
        """Whether it is pending for a reason that does not pass by itself."""
        lasting = r"Partition(TimeLimit|NodeLimit|Config)|BadConstraints|PerJob|Invalid|[Hh]eld"
        return self.state == "PENDING" and bool(re.search(lasting, self.reason))


class Refusal(enum.Enum):
    """Why sbatch took no job. Each value matches what Slurm then says, and the first match counts."""

    OUTAGE = (
        "Unable to contact slurm controller|Socket timed out|Zero Bytes were transmitted|Connection refused"
        "|Communication connection failure|Unexpected message received|in standby mode|temporarily (un|dis)"
    )
    SHARED_LIMIT = "GrpSubmitJobs|MaxSubmitJobsPerAccount"
    # Slurm names the limit on the line before its sentence for them all, though not in every case.
    OWN_LIMIT = r"MaxSubmitJob|(?<!\n)sbatch: error: Batch job submission failed: Job violates accounting/QOS policy"
    LASTING = ""

    @staticmethod
    def of(message: str) -> "Refusal":
        return next(refusal for refusal in Refusal if re.search(refusal.value, message))


def queue(cluster: str | None) -> dict[str, QueuedJob]:
    """This user's jobs by id, with those in hidden partitions and those that ended in the last `MinJobAge` seconds."""
    command = _command("squeue", cluster, "--all", "--states=all", "--noheader", f"--Format={_COLUMNS}")
    try:
        done = subprocess.run(
            command, env=_unfiltered(), capture_output=True, text=True, errors="replace", timeout=_SQUEUE_TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoAnswer(str(error)) from None
    if done.returncode:
        raise NoAnswer(done.stderr.strip())
    rows = (line.split("|", 4) for line in done.stdout.splitlines() if line.count("|") >= 4)
    return {id: QueuedJob(_state(state, preempted_at), reason, name) for id, state, preempted_at, reason, name in rows}


def _state(shown: str, preempted_at: str) -> str:
    """A job that stops within the grace time of a preemption is shown as failed."""
    return PREEMPTED if shown == "FAILED" and re.search(r"\d", preempted_at) else shown


def state_in_log(log: Path | None) -> str | None:
    """How a job that Slurm has forgotten ended, if it was Slurm that ended it."""
    try:
        text = log.read_text("utf-8", "replace") if log else ""
    except OSError:
        return None
    return next((state for words, state in _LAST_WORDS.items() if re.search(words, text)), None)


def cancel(name: str, clusters: Iterable[str | None]) -> list[list[str]]:
    """Cancel the jobs of this name. Returns the commands that failed, or that are left to go on trying."""
    unconfirmed = []
    for cluster in clusters:
        command = _command("scancel", cluster, f"--name={name}")
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, env=_unfiltered(), stdout=quiet, stderr=quiet, start_new_session=True)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_SCANCEL_WAIT_S)
        if process.returncode != 0:
            unconfirmed.append(command)
    return unconfirmed


def interrupt_clients() -> None:
    """End the Slurm commands that this process is waiting for. sbatch alone can go on trying for minutes."""
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.name() in _CLIENTS:
                for each in (process, *process.children(recursive=True)):  # a site may wrap it in a script
                    each.kill()


def _command(program: str, cluster: str | None, *options: str) -> list[str]:
    return [program, f"--user={os.getuid()}", *([f"--clusters={cluster}"] if cluster else []), *options]


def _unfiltered() -> dict[str, str]:
    """A user's defaults for these commands could hide jobs from them."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
