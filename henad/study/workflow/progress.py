"""Says what the jobs are doing, which otherwise only their logs would tell."""

import contextlib
import logging
import re
import threading
import time
from collections.abc import Callable
from pathlib import Path

from henad.text import counted

# The pause between lines grows with the time that has passed, so that a week's log stays short.
_LEAST_PAUSE_S, _MOST_PAUSE_S, _PAUSE_SHARE = 2.0, 600.0, 0.05
_TAIL_BYTES = 2000
_NEWS = re.compile(r"^(?:note: |warning: |.* elapsed).*", re.MULTILINE)
_BEFORE_ANY_NEWS = {
    "sources": "reading the tables that its spec names",
    "freeze": "copying the spec and the model",
    "seed": "gathering the runs of earlier versions",
    "merge": "joining the shards",
    "label": "noting the titles and units",
    "summarize": "writing the Parquet files",
    "render": "drawing the report",
    "claim": "checking that the spec is still the same",
    "show": "copying the results",
}


class Progress(logging.Handler):
    """Learns from Snakemake's events which jobs are under way, and passes on the news from the oldest one's log."""

    def __init__(self, logs: Path, say: Callable[[str], None]) -> None:
        super().__init__()
        self._logs, self._say = logs, say
        self._started: dict[int, Path] = {}
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._stopping.set()
        super().close()

    def emit(self, record: logging.LogRecord) -> None:
        job = vars(record)
        if job.get("event") == "job_info" and job["log"] and Path(job["log"][0]).is_relative_to(self._logs):
            self._started[job["jobid"]] = Path(job["log"][0])
        elif job.get("event") == "job_error":
            self._started.pop(job["jobid"], None)

    def line(self) -> str | None:
        # With --quiet, no event marks a job's end. Its benchmark file does.
        logs = [log for log in list(self._started.values()) if not log.with_suffix(".tsv").exists()]
        if not logs:
            return None
        log = next((log for log in logs if log.exists()), logs[0])
        state = "waiting to start"
        with contextlib.suppress(OSError):
            state = _latest_news(log) or _BEFORE_ANY_NEWS.get(log.stem, "starting")
        others = f" (and {counted(len(logs) - 1, 'more job')})" if len(logs) > 1 else ""
        return f"{log.relative_to(self._logs).parts[0]}, {log.stem.replace('-', ' ')}: {state}{others}"

    def _watch(self) -> None:
        began, said = time.monotonic(), None
        while not self._stopping.wait(
            min(max(_LEAST_PAUSE_S, _PAUSE_SHARE * (time.monotonic() - began)), _MOST_PAUSE_S)
        ):
            if (line := self.line()) and line != said and not self._stopping.is_set():
                self._say(said := line)


def _latest_news(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        news = _NEWS.findall(file.read().decode("utf-8", "replace"))
    return news[-1].strip() if news else ""
