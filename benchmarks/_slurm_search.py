"""Runs a search of sleeping runs on the tests' Slurm, in the given number of shards, and prints the seconds."""

import sys
import tempfile
import time
from pathlib import Path

from tests.workflow.cluster import running_cluster, submit, use_cluster, why_unavailable
from tests.workflow.project import Project

MODEL = """\
import time

import henad


class Costly(henad.PlainModel):
    id = "costly"
    rate = henad.Float(0.5, min=0, max=1)
    stats = {"Error": "error"}

    def init(self, seed):
        self.error = 0.0

    def step(self, rng):
        time.sleep(2)
        self.error = abs(self.rate - 0.3) + rng.random() / 10
"""
SPEC = """\
model = "costly"
models = ["costly.py"]
run = { steps = 1, replicates = 4 }
[search]
algorithm = "cma_es"
max_evaluations = 72
batch_size = 24
objective = { column = "Error:final", goal = "minimize" }
space = [{ param = "rate", range = { min = 0, max = 1 } }]
"""

if __name__ == "__main__":
    if reason := why_unavailable():
        sys.exit(reason)
    with running_cluster(min_job_age=7200) as cluster, tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.spec.write_text(SPEC)
        (project.folder / "costly.py").write_text(MODEL)
        use_cluster(cluster, project)
        began = time.perf_counter()
        submit(project, shards=int(sys.argv[1]), threads=1).end()
        print(time.perf_counter() - began)
