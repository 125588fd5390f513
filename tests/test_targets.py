"""Each test is in one target, and `.ci/run` runs them all."""

import re
import shutil
import subprocess

import pytest

from tests.support import ROOT
from tests.targets import TARGETS, target_of


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_ci_runs_each_target_once():
    goals = re.findall(r"^make (test\S*)$", (ROOT / ".ci/run").read_text(), re.MULTILINE)
    commands = subprocess.check_output(["make", "--dry-run", "--old-file=setup", *goals], cwd=ROOT, text=True)
    assert sorted(re.findall(r"--target=(\w+)", commands)) == sorted(TARGETS)


@pytest.mark.parametrize(
    ("marks", "fixtures", "target"),
    [
        ([], [], "quick"),
        ([], ["adapter"], "gpu"),
        (["workflow"], ["adapter"], "workflow"),
        (["workflow", "slurm"], [], "slurm"),
        (["quick"], ["browser"], "quick"),
    ],
)
def test_a_test_has_one_target(marks, fixtures, target):
    class Test:
        fixturenames = fixtures

        def iter_markers(self):
            return [getattr(pytest.mark, name) for name in marks]

    assert target_of(Test()) == target
