"""What the workflow says last: where each report is, or why a job failed."""

import json
import logging
import re
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

from henad.store.files import MANIFEST
from henad.study.workflow.layout import REPORT, Study
from henad.text import counted

_MOST_CAUSE_LINES, _MOST_NAMED_JOBS = 12, 5


def outcome(study: Study) -> str:
    """For a study that is on show."""
    report = f"Report: {(study.results / REPORT).absolute()}"
    try:
        counts = json.loads((study.results / MANIFEST).read_bytes())["results"]
        rows, ok, non_finite, failed = (counts[key] for key in ("rows", "ok", "non_finite", "failed"))
    except (OSError, ValueError, KeyError, TypeError):
        return f"{study.name}: its {MANIFEST} cannot be read. {report}"
    parts = (counted(rows, "run"), f"{ok} ok", non_finite and f"{non_finite} non-finite", f"{failed} failed")
    retry = " (--config retry_failed=true runs those again)" if failed else ""
    return f"{study.name}: {', '.join(filter(None, parts))}{retry}. {report}"


class Failures(logging.Handler):
    """Collects the job errors that Snakemake logs, which its `onerror` is not told."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self._jobs: dict[str, dict[str, Any]] = {}

    def emit(self, record: logging.LogRecord) -> None:
        job = vars(record)
        if job.get("event") == "job_error" and job.get("log") and job.get("output"):
            self._jobs[job["log"][0]] = job

    def messages(self, study: Study) -> list[str]:
        """One for each cause. A job that a retry finished is left out."""
        logs_by_cause: dict[str, list[Path]] = defaultdict(list)
        for name, job in self._jobs.items():
            log = Path(name)
            if log.is_relative_to(study.logs) and not Path(job["output"][0]).exists():
                logs_by_cause[_cause(log, job.get("rule_msg") or "")].append(
                    log if log.exists() else Path(job["log"][-1])
                )
        return [_message(study, cause, logs) for cause, logs in logs_by_cause.items()]


def _message(study: Study, cause: str, logs: list[Path]) -> str:
    logs.sort(key=lambda log: (len(log.name), log.name))
    jobs = ", ".join(log.stem.replace("-", " ") for log in logs[:_MOST_NAMED_JOBS])
    more = f" and {len(logs) - _MOST_NAMED_JOBS} more" if len(logs) > _MOST_NAMED_JOBS else ""
    if "software rasteriser" in cause:
        cause += "\nTo run on it all the same, add --config allow_software_gpu=true"
    details = textwrap.indent(f"{cause}\nLog: {logs[0]}", "  ")
    return f"{study.name}: {jobs}{more} failed. Finished runs are kept.\n{details}"


def _cause(log: Path, executors_message: str) -> str:
    text = log.read_text("utf-8", "replace").strip() if log.is_file() else ""
    if errors := list(re.finditer("^Error: ", text, re.MULTILINE)):
        return "\n".join(text[errors[-1].end() :].splitlines()[:_MOST_CAUSE_LINES])
    state = re.search(r"SLURM status is: '(\w+)", executors_message)
    if state and state[1] != "FAILED":
        return f"Slurm ended the job as {state[1]}"
    return f"the job ended after: {text.splitlines()[-1].strip()}" if text else "the job ended without a word"
