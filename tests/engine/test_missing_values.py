"""A stat that gives None, from the kernel to the report."""

import math
from pathlib import Path

import pytest
import tomli_w

import henad
from tests.engine import missing
from tests.support import cli, rows, subcommand

FILE = Path(missing.__file__)
every_kind = pytest.mark.parametrize("model", ["compiled", "compiled --no-jit", "plain"])


def sweep(out, flags, status=0):
    cli("--models", FILE, flags, "--steps 5 --concurrent 1 --out", out, status=status)
    return rows(out / "runs.csv")


def study(out, **tables):
    out.with_suffix(".toml").write_text(tomli_w.dumps({"models": [str(FILE)], **tables}))
    cli("--spec", out.with_suffix(".toml"), "--concurrent 1 --out", out)
    return henad.load(out)


@every_kind
def test_the_cells_are_empty_and_the_reducers_skip_them(tmp_path, model):
    kinds = ["final", "min", "max", "mean", "argmin", "argmax", "first!=1", "mean@3..5", "mean@4..5"]
    reducers = " ".join(f"--reduce Level:{kind}" for kind in kinds[4:])
    runs = sweep(tmp_path / "out", f"{model} --vary dead=4,9,0 {reducers}")
    assert [(run["status"], run["note"]) for run in runs] == [("ok", "")] * 3
    assert [[run[f"Level:{kind}"] for kind in kinds] for run in runs] == [
        ["", "1", "3", "2", "1", "3", "2", "3", ""],
        ["5", "1", "5", "3", "1", "5", "2", "4", "4.5"],
        [""] * 9,
    ]
    series = [list(row.values())[2:] for row in rows(tmp_path / "out/series.csv")[:6]]
    assert series[0] == ["", "", "4", "", "2", "1", "3"]
    assert series[3] == ["3", "3", "4", "5", "2", "1", "3"]
    assert series[4] == series[5] == [""] * 7
    assert [row["Level:max:n"] for row in rows(tmp_path / "out/summary.csv")] == ["1", "1", "0"]

    cli("--models", FILE, model, "--steps 5 --export-stats", tmp_path / "stats.csv")
    assert [list(row.values())[1:] for row in rows(tmp_path / "stats.csv")] == series


@every_kind
def test_a_nan_is_still_not_finite_and_no_value_stops_a_run(tmp_path, model):
    flags = f"{model} --vary nan_at=-1,2 --stop 'Level != 1' --set dead=3"
    stopped, spoilt = sweep(tmp_path / "out", flags, status=3)
    assert (stopped["status"], stopped["ticks"], stopped["Level:final"]) == ("ok", "2", "2")
    assert (spoilt["status"], spoilt["ticks"], spoilt["note"]) == ("non_finite", "5", "Level is not finite at tick 2")


@pytest.mark.parametrize(("model", "jit"), [(missing.Compiled, True), (missing.Compiled, False), (missing.Plain, True)])
def test_a_simulation_gives_none(model, jit):
    samples = [stats for _, stats in henad.Simulation(model, {"nan_at": 2}, jit=jit).samples(4)]
    assert list(samples[0].values()) == [None, None, 4, None, 2, 1, 3]
    assert math.isnan(samples[2]["Level"])
    assert set(samples[4].values()) == {None}


def test_the_commands_that_read_results_take_empty_cells(tmp_path):
    sweep(out := tmp_path / "out", "plain --vary dead=0,4,9 --reps 2")
    subcommand("verify", out, "--all --trust-stored-model")
    subcommand("report", out)
    assert "Level" in (out / "report.html").read_text()
    cli("--models", FILE, "plain --vary dead=0,4,9 --reps 2 --steps 5 --reuse", out, "--out", tmp_path / "again")
    assert rows(tmp_path / "again/runs.csv") == rows(out / "runs.csv")


def test_a_model_with_none_passes_the_checks():
    assert "FAILED" not in subcommand("check --models", FILE, "mayfly").out


@pytest.mark.parametrize("distance", ["rmse", "poisson"])
def test_a_run_cannot_better_its_fit_by_dying_out(tmp_path, distance):
    fit = {"column": "Level", "ticks": [1, 2, 3, 4], "values": [1, 2, 3, 5], "distance": distance}
    block = {"factors": [{"param": "dead", "values": [2, 9]}]}
    results = study(tmp_path / "out", model="plain", run={"steps": 5}, measure={"fit": [fit]}, block=[block])
    assert results.runs[f"Level:{distance}"].isna().tolist() == [True, False]


@pytest.mark.parametrize(("gives", "status"), [("None", 0), ("NaN", 3)])
def test_a_replicate_without_an_observed_value_leaves_no_mean_curve(tmp_path, gives, status):
    fit, out = {"column": "Wild", "ticks": [1, 2], "values": [1, 2]}, tmp_path / "out"
    search = {"algorithm": "random", "max_evaluations": 8, "space": [{"param": "blows_up", "values": [False, True]}]}
    search |= {"batch_size": 4, "objective": {"column": "Wild:rmse", "goal": "minimize"}}
    tables = {"model": "mayfly", "run": {"steps": 3, "replicates": 8}, "measure": {"fit": [fit]}, "search": search}
    tables["set"] = {"gives": gives}
    (spec := tmp_path / "spec.toml").write_text(tomli_w.dumps({"models": [str(FILE)], **tables}))
    for flags in ("--concurrent 1", "--resume"):
        cli("--spec", spec, flags, "--out", out, status=status)
        subcommand("summarize", out)
        results, fits = henad.load(out), rows(out / "fits.csv")
        lacking = results.runs["Wild@2"].isna().groupby(results.runs["config_id"]).sum()
        assert lacking.min() == 0 < lacking.max() < 8 and results.evaluations["failed"].tolist() == lacking.tolist()
        assert results.evaluations["objective"].isna().tolist() == (lacking > 0).tolist()
        assert [not row["mean_curve"] for row in fits] == (lacking > 0).tolist()
    subcommand("report", out)
    subcommand("confirm", out, "--trust-stored-model", status=status)
    assert henad.load(out).confirmation["confirmed_score"].isna().tolist() == [False, True]
