"""The kinds of model and of study. A new kind is one more entry here, and is then crossed with all the others."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w

STEPS, REPLICATES = 2, 2


@dataclass(frozen=True)
class ModelKind:
    """A small model whose stat `column` rises with `param`, which runs from 0 to 1. `file` is in `models/`."""

    file: str | None = None
    id: str = "lamps"
    param: str = "rate"
    column: str = "Lit"
    set: dict = field(default_factory=dict)
    gpu: bool = False
    execution: dict = field(default_factory=dict)


MODELS = {
    "built_in": ModelKind(
        id="sir",
        param="infection_rate",
        column="Infected",
        set={"grid_width": 16, "grid_height": 16, "initial_infected_pct": 0.05},
    ),
    "grid": ModelKind("grid.py"),
    "agents": ModelKind("agents.py"),
    "network": ModelKind("network.py"),
    "plain": ModelKind("plain.py"),
    "gpu": ModelKind("gpu.py", gpu=True),
    "rule_on_gpu": ModelKind("grid.py", gpu=True, execution={"device": "gpu"}),
}


@dataclass(frozen=True)
class StudyKind:
    """`tables` are those of the spec that make it this kind. `files` lie beside the spec."""

    tables: dict
    configs: int
    files: dict = field(default_factory=dict)

    @property
    def has_objective(self):
        return "objective" in self.tables.get("search", {})


def _factor(model):
    return {"param": model.param, "range": {"min": 0.0, "max": 1.0}}


def _search(model, algorithm, **keys):
    return {"algorithm": algorithm, "max_evaluations": 8, "batch_size": 4, "space": [_factor(model)], **keys}


def sweep(model):
    blocks = [
        {"factors": [{"param": model.param, "values": [0.1, 0.9]}]},
        {"design": "lhs", "samples": 3, "factors": [_factor(model)]},
        {"design": "table", "file": "design.csv"},
    ]
    return StudyKind({"block": blocks}, 7, {"design.csv": f"{model.param}\n0.25\n0.75\n"})


def sensitivity(model):
    return StudyKind({"block": [{"design": "sobol", "samples": 4, "factors": [_factor(model)]}]}, 12)


def search(model):
    objective = {"column": f"{model.column}:final", "goal": "maximize"}
    return StudyKind({"search": _search(model, "random", objective=objective)}, 8)


def calibration(model):
    fit = {"column": model.column, "file": "observed.csv", "tick_column": "day", "value_column": "seen"}
    objective = {"column": f"{model.column}:rmse", "goal": "minimize"}
    tables = {"measure": {"fit": [fit]}, "search": _search(model, "random", objective=objective)}
    return StudyKind(tables, 8, {"observed.csv": "day,seen\n1,30\n2,40\n"})


def patterns(model):
    axes = {
        axis: {"column": f"{model.column}:{reducer}", "min": 0, "max": 256, "cells": 16}
        for axis, reducer in (("x_axis", "final"), ("y_axis", "mean"))
    }
    return StudyKind({"search": _search(model, "pse", pse={**axes, "initial_samples": 4})}, 8)


STUDIES = {study.__name__: study for study in (sweep, sensitivity, search, calibration, patterns)}


def write_studies(folder, model):
    """A spec for each kind of study of this model, as `NAME.toml`."""
    shutil.copytree(Path(__file__).parent / "models", folder / "models")
    common = {"model": model.id, "set": model.set, "run": {"steps": STEPS, "replicates": REPLICATES}}
    common["execution"] = model.execution
    if model.file:
        common["models"] = [f"models/{model.file}"]
    for name, study in STUDIES.items():
        for file, text in {f"{name}.toml": tomli_w.dumps(common | study(model).tables), **study(model).files}.items():
            (folder / file).write_text(text)
