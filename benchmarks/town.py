"""The town of `examples/town` with 100,000 people, against Covasim's hybrid population of that size.

Each side starts with 20 cases and has about a third of its people infected after 60 days. Covasim makes up its people
in its set-up, and we read ours from CSV. Its model of the disease has more detail, such as waning immunity.
"""

import functools
import os
import shutil
import tempfile

from benchmarks.cases import Case
from benchmarks.timers import OURS, PYTHON, Program, Timer, run, self_timed, whole_process

COVASIM = Program("Covasim", (os.environ.get("HENAD_COVASIM", "HENAD_COVASIM is not set"),))
SCRIPT = "benchmarks/_covasim_town.py"


@functools.cache
def large_town() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="henad-benchmark-")
    shutil.copytree("examples/town", folder.name, dirs_exist_ok=True)
    run(PYTHON, f"examples/town/make_people.py 100000 '{folder.name}/people.csv'")
    return folder


def set_up_and_run() -> float:
    return self_timed(PYTHON, f"benchmarks/_town.py '{large_town().name}'").seconds()


def whole_command() -> float:
    return run(OURS, f"--models '{large_town().name}/town.py' town --steps 60 --seed 1 --threads 1 --out {{out}}")[0]


CASES = [
    Case(
        "town-run",
        "The town, 100,000 people, 60 days: set-up and run, in CPU time, with the code loaded",
        Timer(OURS.label, set_up_and_run),
        self_timed(COVASIM, f"{SCRIPT} --warm"),
        target=20,
    ),
    Case(
        "town-process",
        "The same as a whole process, with imports and a warm compile cache",
        Timer(OURS.label, whole_command),
        whole_process(COVASIM, SCRIPT),
    ),
]
