"""The Markdown that the suite prints."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks.cases import Case, Result
from benchmarks.timers import PEER
from henad.compiler.backends.native import cpu_has

HEADER = "| Case | Work | Ours | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|---|"


def has_avx512() -> bool:
    """Whether henad compiles for it, which `HENAD_CPU` can prevent."""
    return cpu_has("avx512f")


def preamble() -> str:
    cpu_info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpu_info.read_text() if cpu_info.exists() else "")
    machine = (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} logical CPUs, "
        f"{'with' if has_avx512() else 'without'} AVX-512; {platform.system()}, "
        f"Python {platform.python_version()}, numba {version('numba')}."
    )
    no_peer = "\nHENAD_PEER is not set, so our plain rule stands in for the peer, and those targets do not apply."
    return machine + ("" if PEER else no_peer)


def duration(seconds: float) -> str:
    unit, size = next((pair for pair in (("s", 1.0), ("ms", 1e-3)) if seconds >= pair[1]), ("µs", 1e-6))
    return f"{figure(seconds / size)} {unit}"


def figure(value: float) -> str:
    """Three digits, without an exponent."""
    return f"{value:.{(value < 100) + (value < 10)}f}"


def result_row(result: Result, target: float | None) -> str:
    case = result.case
    return _row(
        case,
        duration(result.ours),
        f"{duration(result.baseline)}, {case.baseline.label}",
        f"{figure(result.ratio)} times as {'long' if case.at_most else 'fast'}",
        "" if target is None else f"{'at most ' if case.at_most else ''}{target:g}",
        "" if target is None else "yes" if result.meets(target) else "**no**",
    )


def failure_row(case: Case, reason: str) -> str:
    return _row(case, "", "", f"not timed: {reason}", "", "")


def _row(case: Case, *cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{case.name}`", case.work, *cells)) + " |"
