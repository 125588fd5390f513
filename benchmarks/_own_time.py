"""Times a search method without its runs: `python -m benchmarks._own_time ALGORITHM EVALUATIONS`.

It prints the seconds of asking, telling and making the search's own tables. A formula gives the values.
"""

import sys
import time
from typing import Any

import numpy as np

import henad
from henad.explore.candidates import runs_of
from henad.explore.method_tables import tables_of
from henad.explore.records import new_manifest
from henad.explore.request import Request
from henad.plan.plan import Plan
from henad.search import method_of

FACTORS = ("infection_rate", "recovery_rate", "initial_infected_pct")
COLUMNS = ("Infected:final", "Recovered:final")


def seconds(algorithm: str, evaluations: int) -> float:
    objectives = [{"column": column, "goal": "minimize"} for column in COLUMNS]
    axes = {f"{axis}_axis": {"column": column, "cells": 32} for axis, column in zip("xy", COLUMNS, strict=True)}
    aims: dict[str, dict[str, Any]] = {"nsga2": {"objectives": objectives}, "pse": {"pse": axes}}
    space = [{"param": name, "range": {"min": 0.01, "max": 0.9}} for name in FACTORS]
    search = {"algorithm": algorithm, "max_evaluations": evaluations, "batch_size": 64, "space": space}
    spec = henad.Spec.from_dict({"model": "sir", "search": search | aims.get(algorithm, {"objective": objectives[0]})})
    model, noise = henad.built_in_models()["sir"], np.random.default_rng(0)
    plan = Plan(spec, model.schema())
    manifest = new_manifest(Request(spec=spec, model=model, out=None), plan)
    assert plan.search is not None
    optima = np.array([0.3, 0.6])[: len(plan.search.told), None]

    began = time.process_time()
    method = method_of(plan.search, 1)
    tables = tables_of(plan, method, manifest)
    while batch := method.ask():
        tables.record_proposals(batch)
        runs_of(plan, batch)
        genes = np.array([candidate.genome for candidate in batch])[:, None, None]
        values = np.linalg.norm(noise.normal(genes - optima, 0.01), axis=-1)
        method.tell(values)
        tables.record(batch, values)
    tables.unwritten(finished=True)
    return time.process_time() - began


if __name__ == "__main__":
    print(seconds(sys.argv[1], int(sys.argv[2])))
