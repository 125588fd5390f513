import os
import shutil

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

import henad
from henad.engine.executor import Cancel
from tests.engine.counter import Counter
from tests.support import cli, computed, forget_table_hashes, manifest, rows, snapshot, subcommand, tables

ALGORITHMS = ["random", "hill_climb", "genetic", "pse"]


def spec_file(folder, algorithm, budget=30, scheme="common", **search):
    search = {
        "algorithm": algorithm,
        "max_evaluations": budget,
        "batch_size": 4,
        "space": [
            {"param": "infection_rate", "range": {"min": 0.05, "max": 0.9}},
            {"param": "grid_width", "values": [8, 12]},
        ],
        "objective": {"column": "Infected:max", "goal": "maximize"},
        **{"genetic": {"genetic": {"population": 6}}, "hill_climb": {"hill_climb": {"reevaluate": True}}}.get(
            algorithm, {}
        ),
        **search,
    }
    if algorithm == "pse":
        del search["objective"]
        axes = {"x_axis": {"column": "Infected:max", "cells": 5}, "y_axis": {"column": "Recovered:max", "cells": 5}}
        search["pse"] = {**axes, "initial_samples": 6}
    tables = {"set": {"grid_height": 12}, "run": {"steps": 10, "replicates": 2}, "measure": {"series_every": 4}}
    path = folder / f"{len(list(folder.iterdir()))}.toml"
    path.write_text(tomli_w.dumps({"model": "sir", **tables, "seeds": {"scheme": scheme}, "search": search}))
    return path


@settings(max_examples=20)
@given(algorithm=st.sampled_from(ALGORITHMS), runs=st.floats(0, 1), series=st.none() | st.floats(0, 1) | st.just(1))
def test_a_resume_from_any_point_gives_the_same_tables(tmp_path_factory, algorithm, runs, series):
    folder = tmp_path_factory.mktemp("resume")
    search = ("--json --resume --spec", spec_file(folder, algorithm, scheme="independent"), "--out")
    whole = cli("--concurrent 1", *search, folder / "whole")
    cut = shutil.copytree(folder / "whole", folder / "cut")
    for name, share in (("runs.csv", runs), ("series.csv", series or 0), ("evaluations.csv", runs / 2)):
        os.truncate(cut / name, int((cut / name).stat().st_size * share))
    held = max((cut / "runs.csv").read_bytes().count(b"\n") - 1, 0)
    if series is None:
        (cut / "series.csv").unlink()
    resumed = cli("--concurrent 3", *search, cut)
    assert tables(cut) == tables(folder / "whole") and snapshot(cut).keys() == snapshot(folder / "whole").keys()
    assert resumed.lines("explore_search_batch") == whole.lines("explore_search_batch")
    assert series != 1 or computed(resumed) == list(range(held, 60))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_higher_budget_computes_only_the_runs_that_the_old_search_lacks(tmp_path, algorithm):
    cli("--spec", spec_file(tmp_path, algorithm, 15), "--out", tmp_path / "old")
    larger = spec_file(tmp_path, algorithm)
    result = cli("--json --spec", larger, "--reuse", tmp_path / "old", "--out", tmp_path / "new")
    cli("--spec", larger, "--out", tmp_path / "fresh")
    assert tables(tmp_path / "new") == tables(tmp_path / "fresh")
    assert computed(result) == list(range(30, 60))
    assert (
        result.lines("explore_plan")[0]["skipped"],
        manifest(tmp_path / "new")["extensions"]["reused"][0]["runs"],
    ) == (30, 30)
    subcommand("verify --all", tmp_path / "new")


def test_reused_and_computed_runs_interleave(tmp_path):
    spec = spec_file(tmp_path, "random")
    cli("--spec", spec, "--out", tmp_path / "old")
    expected, path = tables(tmp_path / "old"), tmp_path / "old/runs.csv"
    path.write_text("".join(line for number, line in enumerate(path.read_text().splitlines(True)) if number % 3 == 0))
    forget_table_hashes(tmp_path / "old")
    result = cli("--json --spec", spec, "--reuse", tmp_path / "old", "--out", tmp_path / "new")
    assert computed(result) == [id for id in range(60) if id % 3 != 2] and tables(tmp_path / "new") == expected


def test_a_search_that_is_stopped_counts_only_the_reused_runs_that_it_wrote(tmp_path):
    cli("--spec", spec_file(tmp_path, "random", 2), "--out", tmp_path / "old")
    cancel = Cancel()
    cancel.set()
    henad.run(spec_file(tmp_path, "random"), tmp_path / "new", reuse=[tmp_path / "old"], cancel=cancel)
    (session,) = manifest(tmp_path / "new")["sessions"]
    assert (session["skipped"], session["ran"]) == (0, 0)


def test_a_rejected_resume_changes_nothing(tmp_path):
    spec, out = spec_file(tmp_path, "genetic"), tmp_path / "out"
    cli("--spec", spec, "--out", out)

    def refused(cause, *flags):
        before = snapshot(out)
        assert cause in cli(*flags, "--resume --out", out, status=1).err
        assert snapshot(out) == before

    refused("search.max_evaluations is 30 there and 40 here", "--spec", spec_file(tmp_path, "genetic", 40))
    refused("cannot retry", "--retry-failed --spec", spec)
    refused("cannot run in independent shards", "--shard 0/2 --spec", spec)
    refused("it holds a search", "sir")
    assert "does not hold a sweep" in cli("--merge", out, "--out", tmp_path / "merged", status=1).err
    forget_table_hashes(out)
    lines = (out / "runs.csv").read_text().splitlines(True)
    (out / "runs.csv").write_text("".join([*lines[:51], "5" + lines[1], *lines[52:]]))  # run 0 as run 50
    refused("run 50 in runs.csv is not the one", "--spec", spec)
    (out / "runs.csv").write_text("".join([lines[0], lines[2], lines[1], *lines[3:]]))
    refused("must be in order", "--spec", spec)


@pytest.mark.parametrize(
    ("search", "cause"),
    [
        (
            {"objective": {"column": "Infected", "goal": "maximize"}},
            "unknown reducer column 'Infected', expected one of",
        ),
        ({"genetic": {"population": 2}}, "elite_count must be below"),
        ({"hill_climb": {}}, "does not belong"),
        ({"space": []}, "at least one factor"),
        ({"space": [{"param": "grid_height", "values": [1]}]}, "both fixed and varied"),
        ({"batch_size": 0}, "search.batch_size"),
        ({"batch_size": 2**24}, "over the limit"),
    ],
)
def test_a_bad_search_is_refused(tmp_path, search, cause):
    assert cause in cli("--spec", spec_file(tmp_path, "genetic", **search), "--out", tmp_path / "o", status=1).err
    assert not (tmp_path / "o").exists()


@pytest.mark.parametrize("algorithm", ALGORITHMS[:3])
def test_a_config_that_fails_neither_stops_a_search_nor_wins_it(tmp_path, algorithm):
    # A run that fails early has the lowest level of all.
    space = [{"param": "fail_at", "values": [-2, 1, -1]}, {"param": "rate", "range": {"min": 1, "max": 2}}]
    search = {"algorithm": algorithm, "max_evaluations": 40, "batch_size": 8, "space": space}
    search["objective"] = {"column": "Level:final", "goal": "minimize"}
    (tmp_path / "s.toml").write_text(tomli_w.dumps({"model": "counter", "run": {"steps": 9}, "search": search}))
    cli("--spec", tmp_path / "s.toml", "--out", tmp_path, models=[Counter], status=3)
    best = rows(tmp_path / "best.csv")
    assert best[0]["fail_at"] == "-1" and (best[-1]["pooled_objective"], best[-1]["pooled_failed"]) == ("", "1")


def test_options_come_back_by_name(tmp_path):
    search = {
        "algorithm": "random",
        "max_evaluations": 8,
        "batch_size": 8,
        "space": [{"param": "network", "levels": "all"}],
    }
    search["objective"] = {"column": "Infected:max", "goal": "maximize"}
    spec = {"model": "virus_network", "set": {"num_agents": 30}, "run": {"steps": 3}, "search": search}
    (tmp_path / "s.toml").write_text(tomli_w.dumps(spec))
    assert "network, every value" in cli("--spec", tmp_path / "s.toml", "--out", tmp_path).err
    assert {row["network"] for row in rows(tmp_path / "best.csv")} == {"Random", "Geometric"}
