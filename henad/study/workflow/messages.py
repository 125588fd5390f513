"""What the workflow says last: where each report is, or why a job failed."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from henad.store.files import MANIFEST, PRECISION
from henad.study.workflow.failure import Failure
from henad.study.workflow.layout import REPORT, Study
from henad.study.workflow.publishing import readable_manifests
from henad.text import counted

if TYPE_CHECKING:
    from henad.store.manifest import Manifest

_MOST_CAUSE_LINES, _MOST_NAMED_JOBS = 12, 5
# By a job's own cause, or by the state that Slurm gave it.
_ADVICE = {
    "software_gpu": "To run on it all the same, add --config allow_software_gpu=true",
    "TIMEOUT": "Run the workflow again to continue. A higher `runtime` or more `shards` would spare the retries",
    "OUT_OF_MEMORY": "Raise `mem_mb`, and run the workflow again",
}


def outcome(study: Study) -> str:
    """For a study that is published."""
    report = f"Report: {(study.results / REPORT).absolute()}"
    manifest = readable_manifests([study.results]).get(study.results)
    if not (manifest and manifest.results):
        return f"{study.name}: its {MANIFEST} cannot be read. {report}"
    runs = manifest.results
    non_finite = [f"{runs.non_finite} non-finite"] * bool(runs.non_finite)
    counts = ", ".join([counted(runs.rows, "run"), f"{runs.ok} ok", *non_finite, f"{runs.failed} failed"])
    retry = " (--config retry_failed=true runs those again)" if runs.failed else ""
    return f"{study.name}: {counts}{retry}. {_shortfall(study)}{report}{_warnings(manifest)}"


def _warnings(manifest: "Manifest") -> str:
    """A line for each reason to doubt a posterior, or what was taken from another study."""
    from henad.plan.inheritance import inherited_warnings
    from henad.store.posterior import posterior_doubts

    return "".join(f"\n  {line}" for line in (*posterior_doubts(manifest), *inherited_warnings(manifest.full_spec())))


def _shortfall(study: Study) -> str:
    """The warning of the job that found it is only in that job's log."""
    try:
        rows = (study.results / PRECISION).read_bytes().splitlines()[1:]
    except OSError:
        return ""
    missed = sum(not row.endswith(b",reached") for row in rows)
    return f"{missed:,} of {counted(len(rows), 'config')} missed the precision: see {PRECISION}. " if missed else ""


class Failures(logging.Handler):
    """Collects the job errors that Snakemake logs, which its `onerror` is not told."""

    def __init__(self, logs: Path) -> None:
        super().__init__()
        self._logs = logs
        self._jobs: dict[str, dict[str, Any]] = {}

    def emit(self, record: logging.LogRecord) -> None:
        job = vars(record)
        if not (job.get("log") and job.get("output") and Path(job["log"][0]).is_relative_to(self._logs)):
            return
        if job["event"] == "job_error":
            self._jobs[job["log"][0]] = job
        elif job["event"] == "job_info":  # an attempt begins
            Failure.remove(job["output"][0])
            self._jobs.pop(job["log"][0], None)

    def messages(self, study: Study) -> list[str]:
        """One for each cause."""
        jobs_by_cause: dict[tuple[str, ...], dict[str, Path | None]] = defaultdict(dict)
        for name, job in sorted(self._jobs.items(), key=lambda item: (len(item[0]), item[0])):
            if Path(name).is_relative_to(study.logs):
                # A job that never got to its command has only Slurm's log.
                log = next((path for path in map(Path, job["log"]) if path.is_file() and path.stat().st_size), None)
                jobs_by_cause[_explanation(job, log)][Path(name).stem.replace("-", " ")] = log
        return [_message(study, cause, logs) for cause, logs in jobs_by_cause.items()]


def _message(study: Study, cause: tuple[str, ...], logs: dict[str, Path | None]) -> str:
    jobs = ", ".join(list(logs)[:_MOST_NAMED_JOBS])
    more = f" and {len(logs) - _MOST_NAMED_JOBS} more" if len(logs) > _MOST_NAMED_JOBS else ""
    lines = list(cause)
    if log := next(filter(None, logs.values()), None):
        lines.append(f"Log: {log}")
    return "\n  ".join([f"{study.name}: {jobs}{more} failed. Finished runs are kept.", *lines])


def _explanation(job: dict[str, Any], log: Path | None) -> tuple[str, ...]:
    """The lines that say what went wrong, and what to do."""
    failure, state = Failure.read(job["output"][0]), job["aux"].get("slurm_state", "FAILED")
    cause: str
    if failure and failure.cause in ("error", "software_gpu"):
        cause, text = failure.cause, failure.message
    elif state != "FAILED":
        cause, text = state, f"Slurm ended the job as {state}"
    elif failure and failure.cause == "stopped":
        cause, text = failure.cause, "it was stopped. Run the workflow again to continue"
    elif last_words := failure.message if failure else _last_line(log):
        cause, text = "crashed", f"the job ended after: {last_words}"
    else:
        cause, text = "silent", (job["rule_msg"] or "").strip() or "the job ended without a message"
    return (*text.splitlines()[:_MOST_CAUSE_LINES], *filter(None, [_ADVICE.get(cause)]))


def _last_line(log: Path | None) -> str:
    return log.read_text("utf-8", "replace").strip().rpartition("\n")[2].strip() if log else ""
