"""What the workflow says last: where each report is, or why a job failed."""

import json
import logging
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from henad.store.files import MANIFEST, PRECISION
from henad.study.workflow.layout import REPORT, Study
from henad.study.workflow.publishing import readable_manifests
from henad.text import counted

_MOST_CAUSE_LINES, _MOST_NAMED_JOBS = 12, 5
_ADVICE = {
    "a GPU is required": "To run on it all the same, add --config allow_software_gpu=true",
    "as TIMEOUT": "Run the workflow again to go on. A higher `runtime` or more `shards` would spare the retries",
    "as OUT_OF_MEMORY": "Raise `mem_mb`, and run the workflow again",
}


def outcome(study: Study) -> str:
    """For a study that is published."""
    report = f"Report: {(study.results / REPORT).absolute()}"
    try:
        counts = json.loads((study.results / MANIFEST).read_bytes())["results"]
        rows, ok, non_finite, failed = (counts[key] for key in ("rows", "ok", "non_finite", "failed"))
    except (OSError, ValueError, KeyError, TypeError):
        return f"{study.name}: its {MANIFEST} cannot be read. {report}"
    parts = (counted(rows, "run"), f"{ok} ok", non_finite and f"{non_finite} non-finite", f"{failed} failed")
    retry = " (--config retry_failed=true runs those again)" if failed else ""
    return f"{study.name}: {', '.join(filter(None, parts))}{retry}. {_shortfall(study)}{report}{_warnings(study)}"


def _warnings(study: Study) -> str:
    """A line for each reason to doubt a posterior, or what was taken from another study."""
    from henad.plan.inheritance import inherited_warnings
    from henad.store.posterior import posterior_doubts

    manifests = readable_manifests([study.results]).values()
    found = (line for each in manifests for line in (*posterior_doubts(each), *inherited_warnings(each.full_spec())))
    return "".join(f"\n  {line}" for line in found)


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

    def __init__(self) -> None:
        super().__init__()
        self._jobs: dict[str, dict[str, Any]] = {}

    def emit(self, record: logging.LogRecord) -> None:
        job = vars(record)
        if job.get("event") == "job_error" and job.get("log"):
            self._jobs[job["log"][0]] = job
        elif job.get("event") == "job_info" and job.get("log"):  # a retry
            self._jobs.pop(job["log"][0], None)

    def messages(self, study: Study) -> list[str]:
        """One for each cause."""
        jobs_by_cause: dict[str, dict[str, Path | None]] = defaultdict(dict)
        for name, job in sorted(self._jobs.items(), key=lambda item: (len(item[0]), item[0])):
            if Path(name).is_relative_to(study.logs):
                # A job that never got to its command has only Slurm's log.
                log = next((path for path in map(Path, job["log"]) if path.is_file() and path.stat().st_size), None)
                jobs_by_cause[_cause(log, job.get("rule_msg") or "")][Path(name).stem.replace("-", " ")] = log
        return [_message(study, cause, logs) for cause, logs in jobs_by_cause.items()]


def _message(study: Study, cause: str, logs: dict[str, Path | None]) -> str:
    jobs = ", ".join(list(logs)[:_MOST_NAMED_JOBS])
    more = f" and {len(logs) - _MOST_NAMED_JOBS} more" if len(logs) > _MOST_NAMED_JOBS else ""
    lines = cause.splitlines()[:_MOST_CAUSE_LINES]
    lines += (advice for sign, advice in _ADVICE.items() if sign in cause)
    if log := next(filter(None, logs.values()), None):
        lines.append(f"Log: {log}")
    return "\n  ".join([f"{study.name}: {jobs}{more} failed. Finished runs are kept.", *lines])


def _cause(log: Path | None, executors_message: str) -> str:
    text = log.read_text("utf-8", "replace").strip() if log else ""
    if errors := list(re.finditer("^Error: ", text, re.MULTILINE)):
        return text[errors[-1].end() :]
    state = re.search(r"SLURM status is: '(\w+)", executors_message)
    if state and state[1] != "FAILED":
        return f"Slurm ended the job as {state[1]}"
    if "Add --resume" in text:
        return "it was stopped. Run the workflow again to go on"
    if text:
        return f"the job ended after: {text.splitlines()[-1].strip()}"
    return executors_message.strip() or "the job ended without a message"
