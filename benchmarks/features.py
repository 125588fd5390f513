"""Every feature through every interface, on a small and a large study, against the least that its work needs.

The cases only inform: they show what is slow out of proportion. Each is named `FEATURE-INTERFACE-SIZE`, and runs on one
thread. With `HENAD_CPU_TIME=1` they count CPU time, which a busy machine disturbs less. The app has `app.py`.
"""

import ast
import functools
import itertools
import math
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from benchmarks.cases import Case
from benchmarks.timers import HENAD, OURS, PYTHON, Program, Timer, run, self_timed

ROOT = Path(__file__).parent.parent
SIZES = {"small": 320, "large": 16_000}  # runs
STEPS, REPLICATES = 20, 8
SNAKEMAKE = Program("snakemake", (sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")))
Tables = dict[str, Any]


@dataclass(frozen=True)
class Subject:
    """A model of `tests/model/published/`, at a size at which a run takes well under a millisecond."""

    file: str
    id: str
    fixed: dict[str, int]
    ranges: dict[str, tuple[float, float]]
    stat: str

    @property
    def path(self) -> str:
        return str(ROOT / "tests/model/published" / self.file)

    @property
    def space(self) -> list[Tables]:
        return [{"param": id, "range": {"min": low, "max": high}} for id, (low, high) in self.ranges.items()]


def square(side: int) -> dict[str, int]:
    return {"grid_width": side, "grid_height": side}


GRID = Subject("ising.py", "ising", square(16), {"temperature": (1, 4), "up": (0.5, 1)}, "Energy")
AGENTS = Subject(
    "epstein.py", "epstein", square(8) | {"vision": 2}, {"legitimacy": (0.3, 0.9), "threshold": (0, 0.3)}, "Active"
)
NETWORK = Subject("bank_contagion.py", "bank_contagion", {"people": 30}, {"degree": (1, 6)}, "Failed")


def sweep(model: Subject, runs: int, design: str = "lhs", configs_in_a_sample: int = 1) -> Tables:
    samples = runs // REPLICATES // configs_in_a_sample
    return {"block": [{"design": design, "samples": samples, "factors": model.space}]}


def search(model: Subject, runs: int) -> Tables:
    budget = {"max_evaluations": runs // REPLICATES, "batch_size": 20}
    objective = {"column": f"{model.stat}:final", "goal": "maximize"}
    return {"search": {"algorithm": "genetic", **budget, "objective": objective, "space": model.space}}


def abc(model: Subject, runs: int) -> Tables:
    fit = {"column": model.stat, "ticks": [5, 10, 15, 20], "values": [-1.6, -1.5, -1.45, -1.4]}
    budget = {"max_evaluations": runs, "batch_size": runs // 16, "abc": {"particles": runs // 16}}
    settings = {"algorithm": "abc", **budget, "space": model.space}
    return {"run": {"steps": STEPS}, "measure": {"fit": [fit]}, "search": settings}


def scenarios(model: Subject, runs: int) -> Tables:
    changes = [[{"param": next(iter(model.ranges)), "times": factor, "tick": STEPS // 2}] for factor in (0.5, 0.7, 0.9)]
    named = [{"name": f"Scenario {number}", "change": change} for number, change in enumerate([[], *changes])]
    return sweep(model, runs // len(named)) | {"scenario": named}


def precision(model: Subject, runs: int) -> Tables:
    """It is out of reach, so each config goes through all rounds."""
    wanted = {"column": f"{model.stat}:final", "ci95": 1e-9, "max_replicates": 10 * REPLICATES}
    return sweep(model, runs // 10) | {"run": {"steps": STEPS, "precision": wanted}}


# Each has about as many runs as the sweep of its model.
STUDIES: dict[str, tuple[Subject, Callable[[Subject, int], Tables]]] = {
    "sweep": (NETWORK, sweep),
    "search": (AGENTS, search),
    "abc": (GRID, abc),
    "scenarios": (AGENTS, scenarios),
    "precision": (GRID, precision),
    "morris": (GRID, lambda model, runs: sweep(model, runs, "morris", 3)),
    "logs": (AGENTS, lambda model, runs: sweep(model, runs) | {"measure": {"agents": ["Citizen.hardship"]}}),
}


def inputs(study: str, size: int) -> tuple[Subject, Tables]:
    """The study `world` is one run, with about three times `size` agents."""
    if study == "world":
        return replace(AGENTS, fixed=AGENTS.fixed | square(math.isqrt(4 * size))), {"run": {"steps": STEPS}}
    model, tables = STUDIES[study]
    return model, tables(model, size)


class Work(NamedTuple):
    """A program's arguments, or else a statement of Python, which is timed when a session runs it for the second time.

    In both, `spec` is a study's file, `done` holds its results, and `out` does not exist yet.
    """

    text: str
    program: Program | None = None
    label: str = ""

    @property
    def interface(self) -> str:
        return "library" if self.program is None else "workflow" if self.program is SNAKEMAKE else "command"


MODEL, STUDY = "--models {file} {id} {fixed} --threads 1", "--spec {spec} --threads 1"
READ = "[pyarrow.csv.read_csv(done + name).to_pandas() for name in ('/runs.csv', '/series.csv')]"
NEW = "run = henad.Simulation(model, fixed, seed=1, threads=1)"

BY_COMMAND = Work(f"{STUDY} --out {{out}}", OURS, "the command")
BY_LIBRARY = Work("henad.run(spec, out, threads=1)")
BY_WORKFLOW = Work("--cores 1 --directory {out} --config spec={spec}", SNAKEMAKE)
STEPPING = Work(f"{MODEL} --steps {STEPS} --reps {{size}}", OURS, "stepping alone")
LONG_RUN = Work(f"{MODEL} --steps {{size}} --reps 1", OURS, "the run without stats")
ONE_RUN = Work(f"{MODEL} --steps {STEPS} --reps 1", OURS, "one run")
READING = Work(READ, label="pyarrow's read of the tables")
READER = Work(f'-c "import pyarrow.csv, sys; done = sys.argv[1]; {READ}" {{done}}', PYTHON, "a process of pyarrow's")
MANY_STEPS = Work(f"{NEW}; run.step(size)", label="one call of `step`")
FEW_STEPS = Work(f"{NEW}; run.step({STEPS})", label="the steps alone")

# The feature, its study, the work and its baseline.
TOOLS = [
    ("stats", "morris", Work(f"{MODEL} --steps {{size}} --export-stats {{out}}", OURS), LONG_RUN),
    ("export", "world", Work(f"{MODEL} --steps {STEPS} --export {{out}}", OURS), ONE_RUN),
    ("resume", "sweep", Work(f"{STUDY} --out {{done}} --resume", OURS), READER),
    ("resume", "sweep", Work("henad.run(spec, done, threads=1, resume=True)"), READING),
    ("resume-search", "search", Work(f"{STUDY} --out {{done}} --resume", OURS), READER),
    ("reuse", "scenarios", Work(f"{STUDY} --out {{out}} --reuse {{done}}", OURS), READER),
    ("reuse", "scenarios", Work("henad.run(spec, out, threads=1, reuse=done)"), READING),
    ("replay", "scenarios", Work("replay {done} 300 --models {file} --out {out}.png", HENAD), ONE_RUN),
    ("film", "world", Work("replay {done} 0 --models {file} --out {out}.gif", HENAD), ONE_RUN),
    ("verify", "sweep", Work("verify {done} --models {file}", HENAD), ONE_RUN),
    ("estimate", "search", Work("estimate {spec} --seconds 0.1 --device cpu --threads 1", HENAD), ONE_RUN),
    ("check", "world", Work("check --models {file} {fixed}", HENAD), ONE_RUN),
    ("check", "world", Work("henad.check(model, params=fixed)"), FEW_STEPS),
    *((f"summarize-{study}", study, Work("summarize {done} --out {out}", HENAD), READER) for study in STUDIES),
    *((f"report-{study}", study, Work("report {done} --out {out}.html", HENAD), READER) for study in STUDIES),
    ("report", "search", Work("henad.load(done).report()"), READING),
    ("figures", "sweep", Work("report {done} --figures --out {out}/report.html", HENAD), READER),
    ("frames", "sweep", Work("study = henad.load(done); study.runs, study.series, study.summary"), READING),
    ("agent-table", "logs", Work("henad.load(done).agents['Citizen']"), READING),
    ("plot", "scenarios", Work("henad.load(done).plot('series').save(out + '.svg')"), READING),
    ("step", "morris", Work(f"{NEW}; [run.step() for _ in range(size)]"), MANY_STEPS),
    ("stats", "search", Work(f"{NEW}; list(run.samples(size))"), MANY_STEPS),
    ("view", "world", Work(f"{NEW}; [(run.step(), run.view()) for _ in range({STEPS})]"), FEW_STEPS),
    ("save", "world", Work(f"{NEW}; run.step({STEPS}); run.save(out); henad.Simulation.load(out, model)"), FEW_STEPS),
]


def clock() -> float:
    return sum(os.times()[2:4]) + time.process_time() if os.environ.get("HENAD_CPU_TIME") else time.perf_counter()


@functools.cache
def folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="henad-benchmark-")


def spec_file(model: Subject, tables: Tables) -> Path:
    common = {"model": model.id, "models": [model.path], "set": model.fixed}
    text = tomli_w.dumps({**common, "run": {"steps": STEPS, "replicates": REPLICATES}, **tables})
    (path := Path(folder().name, f"study{abs(hash(text))}.toml")).write_text(text)
    return path


def timer(work: Work, model: Subject, tables: Tables, size: int) -> Timer:
    def seconds() -> float:
        spec = spec_file(model, tables)
        done = spec.with_suffix("")
        names = {"spec": str(spec), "done": str(done), "size": size, "file": model.path, "id": model.id}
        words = {name: shlex.quote(str(value)) for name, value in names.items()}
        if "done" in work.text and not done.exists():
            run(OURS, "--spec {spec} --out {done}".format(**words))
        if work.program is None:
            arguments = ["-m", __name__, work.text, repr(names | {"fixed": model.fixed})]
            return self_timed(PYTHON, shlex.join(arguments)).seconds()
        fixed, began = " ".join(f"--set {id}={value}" for id, value in model.fixed.items()), clock()
        run(work.program, work.text.format(**words, fixed=fixed, out="{out}"))
        return clock() - began

    return Timer(work.label, seconds)


def cases(size_name: str, size: int) -> Iterator[Case]:
    def case(feature: str, study: str, work: Work, baseline: Work, *, of_sweep: bool = False) -> Case:
        model, tables = inputs(study, size)
        least = timer(baseline, model, sweep(model, size) if of_sweep else tables, size)
        name, text = f"{feature}-{work.interface}-{size_name}", f"`{model.id}`, the study `{study}` at size {size:,}"
        return Case(name, text, timer(work, model, tables, size), least, at_most=True, rounds=1)

    for work in (BY_COMMAND, BY_LIBRARY, BY_WORKFLOW):
        yield case("sweep", "sweep", work, STEPPING if work is BY_COMMAND else BY_COMMAND)
        for study in list(STUDIES)[1:]:
            yield case(study, study, work, work._replace(label="a plain sweep"), of_sweep=True)
    yield from itertools.starmap(case, TOOLS)


CASES = [case for name, size in SIZES.items() for case in cases(name, size)]


def time_statement(statement: str, names: dict[str, Any]) -> float:
    import pyarrow.csv

    import henad

    names |= {"henad": henad, "pyarrow": pyarrow, "model": henad.load_models(names["file"])[names["id"]]}
    for turn in range(2):
        began = clock()
        exec(statement, names | {"out": f"{folder().name}/out{turn}"})
    return clock() - began


if __name__ == "__main__":
    print(time_statement(sys.argv[1], ast.literal_eval(sys.argv[2])))
