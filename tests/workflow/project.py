"""A folder in which the real workflow runs."""

import contextlib
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import yaml

import henad

ROOT = Path(__file__).parents[2]
DEADLINE_S = 1800

SIR = """\
model = "{model}"
[set]
grid_width = 16
grid_height = 16
[run]
steps = 20
replicates = {replicates}
[measure]
series_every = 5
[[block]]
factors = [{{ param = "infection_rate", values = {levels} }}]
"""

SEARCH = """\
model = "{model}"
[set]
grid_width = 16
grid_height = 16
[run]
steps = 10
replicates = 2
[search]
algorithm = "random"
max_evaluations = {evaluations}
batch_size = 4
objective = {{ column = "Infected:max", goal = "maximize" }}
space = [{{ param = "infection_rate", range = {{ min = 0.1, max = 0.9 }} }}]
"""

SOBOL = """\
model = "sir"
set = { grid_width = 8, grid_height = 8 }
run = { steps = 5 }
[[block]]
design = "sobol"
samples = 8
factors = [{ param = "infection_rate", range = { min = 0.1, max = 0.9 } }]
"""

WALK = """\
model = "walk"
models = ["walk.py"]
[run]
steps = 8
replicates = {replicates}
{run}
[[block]]
factors = [{{ param = "p", values = {levels} }}]
"""

# Files in the folder WALK_CONTROL make its runs with p > 0.5 wait or fail, and it notes there each run that it ends.
WALK_MODEL = """\
import os
import pathlib
import time

import henad


class Walk(henad.PlainModel):
    id = "walk"
    p = henad.Float(0.2, min=0, max=1)
    stride = henad.DataFile("stride.csv")
    stats = {"Position": "position"}

    def init(self, seed):
        self.position, self.steps, self.run = 0, 0, f"{self.p} {seed}"

    def step(self, rng):
        control = pathlib.Path(os.getenv("WALK_CONTROL"))
        self.steps += 1
        if self.p > 0.5 and self.steps == 5:
            if (control / "fail").exists():
                raise ValueError("lost my way")
            while (control / "hold").exists():
                (control / f"held {os.getpid()}").touch()
                time.sleep(0.05)
        if self.p > 0.5 and (control / "dawdle").exists():
            time.sleep(0.5)
        self.position += int(self.stride[0, 0]) * int(rng.random() < self.p)
        if self.steps == 8:
            with (control / "journal").open("a") as journal:
                journal.write(self.run + "\\n")
"""


def sir(replicates=5, levels=(0.1, 0.2, 0.3), model="sir"):
    return SIR.format(model=model, replicates=replicates, levels=list(levels))


def search(evaluations=8, model="sir"):
    return SEARCH.format(model=model, evaluations=evaluations)


def walk(replicates=2, levels=(0.2, 0.8), run=""):
    return WALK.format(replicates=replicates, levels=list(levels), run=run)


def wait_for(condition, what, process=None):
    def look():
        with contextlib.suppress(FileNotFoundError):  # jobs rename files and folders meanwhile
            return condition()

    deadline = time.monotonic() + DEADLINE_S
    while not (found := look()):
        assert process is None or process.poll() is None or look(), f"the workflow ended before {what}"
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.1)
    return found


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def rows(table):
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def tables(directory, names=("runs.csv", "series.csv", "summary.csv")):
    """Without the timing columns."""
    return {
        name: [
            {key: cell for key, cell in row.items() if "_ms" not in key and key != "steps_per_s"}
            for row in rows(directory / name)
        ]
        for name in names
    }


@dataclass
class Ran:
    status: int
    text: str

    @property
    def jobs(self):
        return sorted(
            rule for rule in re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", self.text) if rule != "default"
        )

    @property
    def last_line(self):
        return self.text.strip().splitlines()[-1]


class Running:
    def __init__(self, command, folder, environment, log):
        self._log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )

    @property
    def text(self):
        return self._log.read_text()

    def wait_for(self, condition, what):
        try:
            return wait_for(condition, what, self.process)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.text[-3000:]}") from None

    def end(self, status=0):
        ran = Ran(self.process.wait(DEADLINE_S), self.text)
        assert ran.status == status, ran.text[-3000:]
        return ran

    def kill(self):
        """As a power cut would: the controller and its local jobs get no chance to tidy up."""
        if self.process.poll() is not None:
            return
        controller, stopped = psutil.Process(self.process.pid), set()
        # One that still runs could start another, so all are stopped first.
        while running := {controller, *controller.children(recursive=True)} - stopped:
            for process in running:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.suspend()
            stopped |= running
        for process in stopped:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        wait_for(lambda: not any(map(is_running, stopped)), "the jobs to die")
        self.process.wait()


class Project:
    """Its folder and its spec have a space and a quote in their names."""

    NAME = "Ann's study"

    def __init__(self, parent):
        self.folder, self.control = parent / "Ann's work", parent / "control"
        self.spec = self.folder / f"{self.NAME}.toml"
        self.results, self.work = self.folder / "results" / self.NAME, self.folder / "work" / self.NAME
        self.folder.mkdir(exist_ok=True)
        self.control.mkdir(exist_ok=True)
        # Our commands are not on this PATH.
        self.environment = os.environ | {"PATH": os.defpath, "WALK_CONTROL": str(self.control)}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.snakefile = ROOT / "Snakefile"
        self._started = []

    def add_walk(self, **settings):
        self.spec.write_text(walk(**settings))
        (self.folder / "walk.py").write_text(WALK_MODEL)
        (self.folder / "stride.csv").write_text("1\n")

    def add_rule(self, id):
        """One of the small compiled rules that the GPU tests use."""
        shutil.copy(ROOT / "tests" / "engine" / "gpu" / "models" / "small.py", self.folder)
        self.spec.write_text(f'model = "{id}"\nmodels = ["small.py"]\nrun = {{ steps = 3, replicates = 3 }}\n')

    def configure(self, **config):
        (self.folder / "config").mkdir(exist_ok=True)
        (self.folder / "config" / "config.yaml").write_text(yaml.safe_dump(config))

    def start(self, *arguments, cores=2, **config):
        config = {"spec": self.spec.name, "shards": 2} | config
        given = [f"{key}={value}" for key, value in config.items() if value is not None]
        command = [sys.executable, "-m", "snakemake", *map(str, arguments), "--snakefile", str(self.snakefile)]
        command += [*(["--cores", str(cores)] if cores else []), *(["--config", *given] if given else [])]
        log = self.control / f"snakemake-{len(self._started)}.txt"
        self._started.append(Running(command, self.folder, self.environment, log))
        return self._started[-1]

    def run(self, *arguments, status=0, **options):
        return self.start(*arguments, **options).end(status)

    def call(self, *command):
        options = {"cwd": self.folder, "env": self.environment, "capture_output": True, "text": True}
        return subprocess.run(command, check=True, **options).stdout

    def close(self):
        for running in self._started:
            running.kill()

    def computed(self, directory=None):
        """The runs that the published version computed itself, by its manifest."""
        manifest = json.loads(((directory or self.results) / "manifest.json").read_text())
        return sum(session["ran"] for session in manifest["sessions"])

    def journal(self):
        """The runs of the walk that ended since the last call."""
        path = self.control / "journal"
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return lines

    def held(self):
        return len(list(self.control.glob("held *")))

    def stored_runs(self):
        """The rows that the shards have written."""
        return sum(max(0, table.read_text().count("\n") - 1) for table in self.work.glob("*/shards/*/runs.csv"))

    def fresh(self, spec=None):
        """The directory of the same study, run in one process."""
        out = self.control / f"fresh-{time.monotonic_ns()}"
        henad.run(spec or self.spec, out, threads=1)
        return out
