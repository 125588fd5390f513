"""ABC against pyABC, and each search method's own time."""

import os
import shlex
import sysconfig
import tempfile
from pathlib import Path

import tomli_w

from benchmarks import _boarding_school as school
from benchmarks.cases import Case
from benchmarks.timers import OURS, PYTHON, Program, Timer, run, self_timed
from henad.search import METHODS

PYABC = Program("pyABC", (os.environ.get("HENAD_PYABC", "HENAD_PYABC is not set"),))
EVALUATIONS, RUN_SECONDS = 100_000, 0.001


def school_spec() -> str:
    ticks = [(day + 1) * school.STEPS_A_DAY for day in range(len(school.IN_BED))]
    fit = {"column": "In bed", "ticks": ticks, "values": school.IN_BED}
    search = {
        "algorithm": "abc",
        "max_evaluations": 10_000_000,
        "batch_size": 2000,
        "space": [{"param": name, "range": {"min": low, "max": high}} for name, (low, high) in school.PRIORS.items()],
        "abc": {"particles": school.PARTICLES, "tolerance": school.TOLERANCE},
    }
    measure = {"stats_every": school.STEPS_A_DAY, "series_every": 0, "default_reducers": False, "fit": [fit]}
    return tomli_w.dumps(
        {
            "model": "school",
            "models": [str(school.MODEL)],
            "run": {"steps": ticks[-1]},
            "measure": measure,
            "search": search,
        }
    )


def our_inference() -> float:
    with tempfile.TemporaryDirectory(prefix="henad-benchmark-") as folder:
        spec = Path(folder, "spec.toml")
        spec.write_text(school_spec())
        return run(OURS, f"--spec {shlex.quote(str(spec))} --out {{out}}")[0]


def own_time(algorithm: str) -> Case:
    return Case(
        f"{algorithm.replace('_', '-')}-own-time",
        f"`{algorithm}`'s own CPU time for {EVALUATIONS:,} evaluations, with its tables",
        self_timed(PYTHON, f"-m benchmarks._own_time {algorithm} {EVALUATIONS}", OURS.label),
        Timer("runs of 1 ms", lambda: EVALUATIONS * RUN_SECONDS),
        target=1,
        at_most=True,
        rounds=1,
        warm_up=False,
    )


_FOLDERS = shlex.join([str(Path(__file__).parents[1]), sysconfig.get_path("purelib")])
CASES = [
    Case(
        "abc-school",
        f"ABC of the boarding school, {school.PARTICLES:,} particles to an RMSE of {school.TOLERANCE:g}, all cores; "
        "our whole process against pyABC's inference alone",
        Timer(OURS.label, our_inference),
        self_timed(PYABC, f"benchmarks/_pyabc_school.py {_FOLDERS}"),
        target=10,
        rounds=1,
    ),
    *map(own_time, METHODS),
]
