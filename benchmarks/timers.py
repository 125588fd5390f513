"""Ways to time a piece of work. Each timing runs a fresh process."""

import json
import os
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


class TimingFailed(Exception):
    """The work could not be timed. The message goes in the case's row."""


@dataclass(frozen=True)
class Program:
    """A process of it is ended after `limit_s`."""

    label: str
    command: tuple[str, ...]
    limit_s: float | None = None


@dataclass(frozen=True)
class Timer:
    """`seconds` does the work once, and says how long it took."""

    label: str
    seconds: Callable[[], float]


PYTHON = Program("Python", (sys.executable,))
OURS = Program("henad", (sys.executable, "-m", "henad.cli"))
HENAD = Program("henad", (sys.executable, "-m", "henad"))
PLAIN_RULE = Program("our plain rule", (*OURS.command, "--plain-rule"))
PEER = Program("the peer", (os.environ["HENAD_PEER"],)) if os.environ.get("HENAD_PEER") else None
BASELINE = PEER or PLAIN_RULE
RELEASE = Program("the last release", (os.environ["HENAD_RELEASE"],)) if os.environ.get("HENAD_RELEASE") else None


def run(program: Program, arguments: str, *, cold: bool = False) -> tuple[float, str]:
    """The wall-clock seconds and the stdout of one process.

    `arguments` is split as a shell would, and `{out}` in it is a path that does not exist yet. A `cold` process starts
    with an empty compile cache.
    """
    with tempfile.TemporaryDirectory(prefix="henad-benchmark-") as folder:
        words = [word.replace("{out}", str(Path(folder, "out"))) for word in shlex.split(arguments)]
        environment = os.environ | ({"HENAD_CACHE_DIR": str(Path(folder, "cache"))} if cold else {})
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        began = time.perf_counter()
        try:
            command = [*program.command, *words]
            done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=program.limit_s)
        except subprocess.TimeoutExpired:
            raise TimingFailed(f"{program.label} took more than {program.limit_s:g} s") from None
        except OSError as error:
            raise TimingFailed(f"cannot run {program.command[0]}: {error.strerror}") from error
        seconds = time.perf_counter() - began
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2].strip()
        raise TimingFailed(f"{program.label} ended with status {done.returncode}: {last_line}")
    return seconds, done.stdout


def stepping(program: Program, arguments: str, label: str = "") -> Timer:
    """The median time that the reps of a `henad-cli` benchmark spend stepping."""

    def seconds() -> float:
        lines = map(json.loads, run(program, f"{arguments} --json")[1].splitlines())
        return next(float(line["median_s"]) for line in lines if line["kind"] == "summary")

    return Timer(label or program.label, seconds)


def whole_process(program: Program, arguments: str, label: str = "", *, cold: bool = False) -> Timer:
    return Timer(label or program.label, lambda: run(program, arguments, cold=cold)[0])


def after_an_edit(model_file: str, old: str, new: str, arguments: str) -> Timer:
    """A whole process on a copy of the file, with `new` for `old`. Each time, another number fills `{}` in `new`."""

    def seconds() -> float:
        text = Path(model_file).read_text()
        if old not in text:
            raise TimingFailed(f"{model_file} no longer holds {old}")
        with tempfile.TemporaryDirectory(prefix="henad-benchmark-") as folder:
            copy = Path(folder, Path(model_file).name)
            copy.write_text(text.replace(old, new.format(time.time_ns() % 10**9)))
            return run(OURS, f"--models {shlex.quote(str(copy))} {arguments}")[0]

    return Timer(OURS.label, seconds)


def self_timed(program: Program, arguments: str, label: str = "") -> Timer:
    """For a script that prints its own time in seconds, as the last thing on stdout."""
    return Timer(label or program.label, lambda: float(run(program, arguments)[1].split()[-1]))


def scaled(timer: Timer, factor: float) -> Timer:
    """For a baseline that is too slow to do all the work, and does one part in `factor`."""
    return Timer(f"{timer.label}, scaled from 1/{factor:g} of the work", lambda: factor * timer.seconds())


IMPORT_NUMBA = whole_process(PYTHON, "-c 'import numba'", "`import numba`")


def time_and_memory(
    command: Sequence[str | Path], *, until: str | None = None, open_files: int | None = None, allowed: int = 0
) -> tuple[float, int]:
    """A command's seconds and peak bytes. It is stopped at the first line of stdout that holds `until`.

    `allowed` is an exit status that counts as success.
    """

    def limit() -> None:
        if open_files:
            resource.setrlimit(resource.RLIMIT_NOFILE, (open_files, open_files))

    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment, preexec_fn=limit
        ) as process:
            stopped = any(until in line for line in process.stdout or () if until)
            seconds = time.perf_counter() - began
            if stopped:
                os.kill(process.pid, signal.SIGKILL)
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, allowed) and not stopped:
            errors.seek(0)
            raise TimingFailed(f"status {os.waitstatus_to_exitcode(status)}: {errors.read().strip().splitlines()[-1:]}")
    return seconds if stopped else time.perf_counter() - began, usage.ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
