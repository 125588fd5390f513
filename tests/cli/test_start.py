"""A command on a user's model starts Python anew, to fix its hash seed."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import os, sys, henad.cli
os.execve = lambda *_: sys.exit(f"starts anew, with click imported: {'click' in sys.modules}")
getattr(henad.cli, sys.argv[1])()
"""


@pytest.mark.parametrize("main", ["henad_cli_main", "henad_main"])
def test_it_starts_anew_before_the_slow_imports(main):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONHASHSEED"}
    done = subprocess.run([sys.executable, "-c", PROGRAM, main], env=environment, capture_output=True, text=True)
    assert done.stderr == "starts anew, with click imported: False\n"
