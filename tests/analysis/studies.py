"""Runs the two commands in this process."""

import shlex
from pathlib import Path

import tomli_w

import henad.cli
from henad.cli.exit import exit_status
from henad.cli.subcommands import henad as subcommands
from henad.store.files import LAST_TABLES

MODELS = Path(__file__).with_name("models.py")
SPECS = Path(__file__).parents[2] / "specs"
ONE_LANE = ("--concurrent", "1")  # each lane of a plain model is a process to start
SMALL_SIR = "sir --set grid_width=16 --set grid_height=16 --set initial_infected_pct=0.05"


def sweep(out, flags, status=0):
    models = [] if flags.startswith(("sir", "virus_network", "--merge")) else ["--models", str(MODELS), *ONE_LANE]
    assert henad.cli.run(arguments=[*models, *shlex.split(flags), "--out", str(out)]) == status
    return out


def study(out, status=0, flags="", **tables):
    spec = out.with_suffix(".toml")
    own = {} if tables["model"] in ("sir", "virus_network") else {"models": [str(MODELS)]}
    spec.write_text(tomli_w.dumps(tables | own))
    assert henad.cli.run(arguments=["--spec", str(spec), "--out", str(out), *ONE_LANE, *shlex.split(flags)]) == status
    return out


def command(*arguments):
    return exit_status(subcommands, list(map(str, arguments)), "henad")


def span(param, low, high):
    return {"param": param, "range": {"min": low, "max": high}}


def search(out, algorithm, status=0, space=None, **settings):
    """A noisy search for the drift that ends highest."""
    axes = {"x_axis": {"column": "Position:final", "cells": 8}, "y_axis": {"column": "Position:min", "cells": 5}}
    tables = {
        "genetic": {"genetic": {"population": 8}},
        "pse": {"pse": axes | {"initial_samples": 8}},
    }.get(algorithm, {})
    if algorithm != "pse":
        tables["objective"] = {"column": "Position:final", "goal": "maximize"}
    space = space or [span("drift", -1, 1), {"param": "mode", "levels": "all"}]
    budget = {"algorithm": algorithm, "max_evaluations": 40, "batch_size": 8, "space": space}
    return study(out, status, model="walk", run={"steps": 8, "replicates": 2}, search=budget | tables | settings)


def interrupt(directory, rows):
    """Leave the directory as a kill would: `rows` whole runs, half of the next, and all the series."""
    lines = (directory / "runs.csv").read_bytes().splitlines(keepends=True)
    (directory / "runs.csv").write_bytes(b"".join(lines[: rows + 1]) + lines[rows + 1][:30])
    for name in ("summary.csv", *LAST_TABLES):
        (directory / name).unlink(missing_ok=True)
    manifest = directory / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"status": "complete"', '"status": "running"'))
    return directory
