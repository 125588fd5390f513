"""A fit judges the replicates' mean curve, in a search, in `confirm` and in the report."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import henad
from henad.engine.scoring import score_fits
from henad.model.stats import NO_VALUE
from henad.plan.distances import Distance, Observed
from henad.plan.measure import Protocol, Reducer
from tests.analysis.studies import command, interrupt, study
from tests.report.drawn import drawn
from tests.support import cli, computed, rows, subcommand, tables

STORED = Path(__file__).parents[1] / "stored"
TICKS = [2, 4, 6]
LEVELS = [f"Position@{tick}" for tick in TICKS]
# The noisy config is right on average, and each run of the steady one is nearer.
NOISY_AND_STEADY = "drift,noise\n1,2\n1.3,0\n"


def calibration(out, status=0, flags="", replicates=200, ticks=TICKS, **tables):
    fit = {"column": "Position", "ticks": ticks, "values": ticks}
    measure = {"series_every": 0, "default_reducers": False, "fit": [fit]}
    return study(
        out, status, flags, model="walk", run={"steps": 6, "replicates": replicates}, measure=measure, **tables
    )


def searched(out, space, algorithm="random", aggregate=None, evaluations=12, **more):
    objective = {"column": "Position:rmse", "goal": "minimize"} | ({"aggregate": aggregate} if aggregate else {})
    budget = {"algorithm": algorithm, "max_evaluations": evaluations, "batch_size": 4}
    factors = [{"param": param, "values": values} for param, values in space.items()]
    return calibration(out, search=budget | {"objective": objective, "space": factors}, **more)


def distance_of_mean(runs):
    return np.sqrt(np.mean((runs[LEVELS].mean() - TICKS) ** 2))


@given(
    st.sampled_from(["rmse", "mae", "poisson"]),
    st.booleans(),
    st.lists(st.tuples(st.sampled_from([np.nan, 0, 0.3, 7, 1e4]), st.floats() | st.just(NO_VALUE)), max_size=20),
)
def test_the_curve_of_one_run_has_that_runs_own_distance(distance, changes, pairs):
    values, levels = np.array([(np.nan, 0.5), (2, 1), *pairs]).T
    names = tuple(map(str, range(len(values))))
    observed = Observed(tuple(range(len(values))), tuple(values), 0.7, changes, distance, names)
    outcomes = SimpleNamespace(levels=levels[None], reducers=np.zeros((1, 1)))
    score_fits(Protocol(reducers=(Reducer("fit", 0, observed=observed),)), [], np.zeros((1, 0)), outcomes)
    np.testing.assert_array_equal(Distance((observed,)).of(levels), outcomes.reducers[0, 0])
    used = ~np.isnan(values) | (np.roll(~np.isnan(values), -1) & changes)
    assert np.isfinite(levels[used]).all() or np.isnan(outcomes.reducers[0, 0])


def test_the_report_prefers_the_config_that_is_right_on_average(tmp_path):
    results = henad.load(calibration(tmp_path / "out", block=[{"design": "table", "table_text": NOISY_AND_STEADY}]))
    assert results.summary["Position:rmse:mean"].idxmin() == 1
    figure = drawn(results)["fit Position:rmse"]
    best = figure.panels[0]["layer"][0]["encoding"]["color"]["scale"]["domain"][0]
    assert best.startswith("0: drift=1, noise=2")
    assert f"distance {distance_of_mean(results.runs[:200]):.4g}" in best


@pytest.mark.parametrize("aggregate", [None, "mean_curve", "mean", "median"])
def test_a_search_pools_the_reevaluations_of_a_candidate(tmp_path, aggregate):
    out = searched(tmp_path / "out", {"drift": [0.5, 1, 2]}, "hill_climb", aggregate, replicates=5)
    results = henad.load(out)
    assert results.best["evaluations"].max() > 1
    for row in results.best.itertuples():
        runs = results.runs[results.runs["drift"] == row.drift]
        expected = runs["Position:rmse"].agg(aggregate) if aggregate in ("mean", "median") else distance_of_mean(runs)
        assert (row.pooled_objective, row.pooled_replicates) == (pytest.approx(expected), len(runs))
    assert command("verify", out, "--all", "--trust-stored-model") == 0


def test_a_search_on_the_mean_curve_resumes_and_reuses_to_the_same_tables(tmp_path):
    settings = {"space": {"drift": [0.5, 1, 2], "noise": [0, 1, 2]}, "algorithm": "hill_climb", "replicates": 3}
    whole = searched(tmp_path / "whole", **settings)
    interrupt(shutil.copytree(whole, tmp_path / "killed"), 17)
    assert tables(searched(tmp_path / "killed", flags="--resume", **settings)) == tables(whole)
    short = searched(tmp_path / "short", evaluations=8, **settings)
    reusing = searched(tmp_path / "reusing", flags=f"--reuse {short}", **settings)
    assert tables(reusing) == tables(whole)
    assert henad.load(reusing).manifest.extensions.reused[0].runs == 24


@pytest.mark.parametrize("ticks", [[6], TICKS])
def test_a_candidate_with_a_failed_run_has_no_curve(tmp_path, ticks):
    results = henad.load(searched(tmp_path / "out", {"p": [0, 1]}, status=3, replicates=2, ticks=ticks))
    assert results.runs["Position@6"].isna().tolist() == (results.runs["p"] == 1).tolist()
    assert results.best["pooled_objective"].isna().tolist() == (results.best["p"] == 1).tolist()
    assert command("confirm", tmp_path / "out", "--reps", 3, "--trust-stored-model") == 3
    leaders = henad.load(tmp_path / "out").confirmation
    assert leaders[["confirmed_score", "ci95_low", "ci95_high"]].isna().sum(axis=1).tolist() == [0, 3]


def test_confirm_scores_the_mean_curve_on_new_seeds(tmp_path):
    out = searched(tmp_path / "out", {"drift": [1, 2]}, replicates=4)
    assert command("confirm", out, "--reps", 30, "--trust-stored-model") == 0
    runs, leaders = henad.load(out / "confirmation").runs, henad.load(out).confirmation
    assert leaders["confirmed_score"].tolist() == pytest.approx(
        [distance_of_mean(runs[:30]), distance_of_mean(runs[30:])]
    )
    truths = [0, np.sqrt(np.mean(np.square(TICKS)))]
    assert ((leaders["ci95_low"] <= truths) & (leaders["ci95_high"] >= truths)).all()


def test_only_a_fit_has_a_mean_curve():
    objective = {"column": "Infected:max", "goal": "minimize", "aggregate": "mean_curve"}
    search = {"algorithm": "random", "max_evaluations": 1, "batch_size": 1, "objective": objective}
    with pytest.raises(henad.HenadError, match="needs the column of a fit"):
        henad.run({"model": "sir", "search": search | {"space": [{"param": "infection_rate", "values": [0.1]}]}})


def test_a_stored_search_lends_its_runs_only_to_its_own_score(tmp_path):
    old, spec = STORED / "0.2.0/calibration", STORED / "0.2.0/calibration.toml"
    result = cli("--spec", spec, "--reuse", old, "--out", tmp_path / "curve")
    assert "lack their values at the observed ticks" in result.err
    assert henad.load(tmp_path / "curve").spec.search.objective.aggregate == "mean_curve"

    kept = tmp_path / "kept.toml"
    kept.write_text(spec.read_text().replace('"minimize"', '"minimize", aggregate = "median"'))
    assert not computed(cli("--json --spec", kept, "--reuse", old, "--out", tmp_path / "median"))
    assert rows(tmp_path / "median/best.csv") == rows(old / "best.csv")
    assert "24 runs computed again" in subcommand("verify --all", tmp_path / "median").out
    assert "median of the runs' distances" in drawn(henad.load(tmp_path / "median"))["fit Infected:rmse"].caption

    # Nor does a search take the rows that were copied without levels.
    cli("--spec", spec, "--reuse", tmp_path / "median", "--out", tmp_path / "again")
    assert tables(tmp_path / "again") == tables(tmp_path / "curve")


def test_shards_with_and_without_levels_load_merge_and_lend_their_runs(tmp_path):
    old, spec = STORED / "0.1.0/shard", STORED / "0.1.0/sweep.toml"
    shards = [tmp_path / "0", old, tmp_path / "2"]
    for index in (0, 2):
        cli("--spec", spec, f"--shard {index}/3 --out", shards[index])
    cli("--merge", *shards, "--out", tmp_path / "merged")
    for results in (henad.load(shards), henad.load(tmp_path / "merged")):
        levels = results.runs[results.protocol.level_columns]
        assert levels.isna().all(axis=1).tolist() == [run_id % 3 == 1 for run_id in range(14)]
        (fit,) = (figure for name, figure in drawn(results).items() if name.startswith("fit"))
        assert "mean of the runs' distances" in fit.caption
    subcommand("verify --all", tmp_path / "merged")

    copy = shutil.copytree(STORED / "0.1.0/sweep", tmp_path / "copy")
    interrupt(copy, 6)
    assert not computed(cli("--json --resume --spec", spec, "--reuse", tmp_path / "merged", "--out", copy))
    assert tables(copy) == tables(STORED / "0.1.0/sweep")
