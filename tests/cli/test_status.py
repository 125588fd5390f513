import io
import os
import pty
import re
import signal
import subprocess
import sys
import threading
import time
import warnings

from henad import progress
from henad.cli import status
from tests.support import HENAD_CLI, SMALL, cli, subcommand, words


def test_a_task_counts_the_pieces_that_are_done():
    tasks = []

    class Watched(list):
        def __enter__(self):
            self.append("began")

        def __exit__(self, *_):
            self.append("ended")

    watched = Watched()
    with progress.watching(lambda task: tasks.append(task) or watched):
        done = [tasks[0].done() for _ in progress.tracked("reading", ["ab", "cde", "f"], 6, len)]
    assert (done, tasks[0].done(), watched) == ([0, 2, 5], 6, ["began", "ended"])


def test_a_log_gets_the_innermost_slow_task(monkeypatch, capsys):
    monkeypatch.setattr(status, "_LOG_EVERY_S", 0)
    monkeypatch.setattr(status, "_SHOWN_AFTER_S", 0)
    with status.status.showing_tasks(), progress.task("merging"), progress.task("reading", 8, lambda: 2):
        while "reading" not in (logged := capsys.readouterr().err):
            time.sleep(0.01)
    assert re.search(r"^  reading: 25%, \S+ elapsed$", logged, re.MULTILINE)


def test_a_fork_waits_for_the_line_that_is_being_written(monkeypatch):
    writing = threading.Event()

    class Slow(io.BytesIO):
        def write(self, text):
            writing.set()
            time.sleep(0.2)
            return len(text)

    monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(io.BufferedWriter(Slow())))
    threading.Thread(target=status.status.say, args=("line",)).start()
    writing.wait()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if (child := os.fork()) == 0:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(120)
            sys.stderr.flush()
            os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def test_merges_resumes_and_checks_report_progress(tmp_path, monkeypatch):
    labels, watch = set(), status.status._watch
    monkeypatch.setattr(status.status, "_watch", lambda task: labels.add(task.label) or watch(task))
    sweep, shard, merged = f"{SMALL} --steps 3 --reps 4", tmp_path / "0", tmp_path / "merged"
    cli(sweep, "--shard 0/2 --out", shard)
    cli("--merge", shard, "--out", merged, status=3)
    assert {"planning", "reading the shards", f"reading {shard}/series.csv", "writing the tables"} <= labels
    cli(sweep, "--resume --out", merged)
    subcommand("verify", merged)
    assert {f"reading {merged}/series.csv", "computing 4 runs again"} <= labels


def test_a_terminal_shows_a_long_benchmark_and_is_left_clean():
    screen, terminal = pty.openpty()
    command = [*HENAD_CLI, *words(SMALL, "--steps 1000000000000")]
    with subprocess.Popen(command, stderr=terminal, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"stepping: 0%" not in shown:
            shown += os.read(screen, 4096)
        process.terminate()
        while b"\x1b[?25h" not in shown:  # the cursor is back
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 143
