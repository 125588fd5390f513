"""Computes runs of the outbreak model with every kind of measure."""

import dataclasses

import numpy as np

from henad.engine.executor import Cancel, Resources, Workload
from henad.engine.opening import open_executor
from henad.model.base import Build
from henad.plan.plan import Plan
from henad.plan.runs import Outcomes, RunSource
from henad.plan.spec import Spec
from tests.engine.snapshots.outbreak import Outbreak

NEVER = 2**64 - 1
ACTIONS = [{"id": "seed_cases", "name": "a"}, {"id": "seed_cases", "name": "b"}, {"id": "refuse"}]
CHANGES = [
    {"param": "rate", "name": "c", "times": 0.5, "tick": 1, "until": 2},
    {"param": "rate", "name": "d", "value": 0.5, "when": "Ill > 4", "duration": 3},
    {"param": "rate", "name": "e", "value": 0.5, "tick": 1, "duration": 2},
]


def plan_of(steps=20, run=(), measure=(), **values):
    spec = {
        "model": "outbreak",
        "set": values,
        "run": {"steps": steps, **dict(run)},
        "measure": {
            "logs": ["infections"],
            "agents": ["Person.state"],
            "agents_every": 4,
            "reducers": [{"column": "New", "kinds": ["sum", "argmax", "first>1"]}],
            **dict(measure),
        },
        "action": [action | {"tick": 1} for action in ACTIONS],
        "change": CHANGES,
    }
    return Plan(Spec.from_dict(spec), Outbreak.schema())


def runs_of(plan, seeds, **columns):
    """Each column has a row for each run, in place of the plan's."""
    runs = plan.runs(np.zeros(len(seeds), np.int64))
    given = {name: np.array(rows, getattr(runs, name).dtype) for name, rows in {"seeds": seeds, **columns}.items()}
    return dataclasses.replace(runs, run_ids=np.arange(len(seeds)), **given)


def compute(plan, runs, *, checkpointing=None, cancel=None, **resources):
    workload = Workload(Outbreak, Build(), plan.protocol, len(runs), runs.values[:1], checkpointing=checkpointing)
    cancel = Cancel() if cancel is None else cancel
    with open_executor(workload, Resources(**resources), cancel) as executor:
        batches = [batch[1] for batch in executor.run(RunSource.of(runs)) if batch]
    return Outcomes.join(batches) if batches else None


def comparable(outcomes):
    found = {name: column for name, column in vars(outcomes).items() if not name.endswith("_ms")}
    found["series"] = vars(outcomes.series.whole()) if len(outcomes.series) else None
    tables = (table.whole().with_few_texts() for table in outcomes.records.tables if len(table))
    found["records"] = outcomes.records.rows, [(table.columns, table.texts) for table in tables]
    return found
