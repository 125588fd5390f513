"""A sample of generated programs, and proof that their comparison would find a fault."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

# In a process of its own, since it forks and sets timers.
RUN = """
from henad.compiler.routines import load_runtime
from tests.compiler.fuzzing.{} import main
load_runtime()
{}
raise SystemExit(main())
"""
PLANTED = {
    "a root that the collector misses": """
        from henad.compiler.passes import checkpoints
        framed = checkpoints._framed
        checkpoints._framed = lambda call, references: framed(call, references[1:])
    """,
    "a wrong comparison": """
        from henad.compiler.backends import llvm
        llvm._COMPARISONS["gt"] = "icmp sge"
    """,
}


def fuzzed(*arguments, before="", module="__main__"):
    """The counts on the last line, and all that it printed."""
    command = [sys.executable, "-c", RUN.format(module, re.sub(r"(?m)^ +", "", before)), *arguments]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    counts = {name: int(count) for name, count in re.findall(r"(\w+): (\d+)", done.stdout.splitlines()[-1])}
    assert done.returncode == ("fault" in counts), done.stderr
    return counts, done.stdout


@pytest.mark.slow
def test_well_typed_programs_mean_what_they_do_in_python():
    counts, printed = fuzzed("150")
    assert "fault" not in counts, printed
    assert counts["same"] > 130
    assert counts["compared"] > 900


@pytest.mark.slow
def test_a_program_with_a_slip_agrees_with_python_or_is_refused_at_a_line():
    counts, printed = fuzzed("120", "--mutants")
    assert "fault" not in counts, printed
    assert min(counts["same"], counts["refused"]) > 30


@pytest.mark.slow
@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_is_found(fault):
    counts, printed = fuzzed("80", before=PLANTED[fault])
    assert counts.get("fault"), printed
