"""Likelihoods against scipy's, weighted totals, and the parameters of a fit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import henad
from henad.plan.distances import Distance, Observed
from tests.engine.gpu.support import adapter as adapter
from tests.report.drawn import drawn
from tests.store.test_remeasure import assert_same
from tests.support import cli, subcommand

TRIALS = (40.0, 25.0, 60.0)
# By distance: what the fit adds, and the distribution of the observations where the stat is `level`.
LAWS = {
    "poisson": ({}, lambda level, rate, noise: stats.poisson(rate * level)),
    "normal": ({}, lambda level, rate, noise: stats.norm(rate * level, noise)),
    "negative_binomial": ({}, lambda level, rate, noise: stats.nbinom(noise, noise / (noise + rate * level))),
    "binomial": ({}, lambda level, rate, noise: stats.binom(level.astype(int), rate)),
    "binomial trials": (
        {"trials": TRIALS, "scale": 0.01},
        lambda level, rate, noise: stats.binom(np.array(TRIALS, int), rate * level / 100),
    ),
}


def distance(law, data):
    settings = {"scale": 1.0, "rates": ("rate",), "noise": "noise", **LAWS[law][0]}
    return Distance((Observed((1, 2, 3), data, changes=False, distance=law.split()[0], columns=(*"abc",), **settings),))


@pytest.mark.parametrize("law", LAWS)
@settings(max_examples=30, derandomize=True)
@given(
    data=st.tuples(*[st.integers(0, 20)] * 3),
    levels=st.tuples(*[st.integers(20, 90)] * 3),
    rate=st.floats(0.05, 0.95),
    noise=st.floats(0.01, 1e6),
)
def test_a_distance_is_minus_twice_the_log_likelihood(law, data, levels, rate, noise):
    frozen = LAWS[law][1](np.array(levels), rate, noise)
    expected = -2 * (frozen.logpdf if law == "normal" else frozen.logpmf)(data).sum()
    expected += 2 * stats.poisson(data).logpmf(data).sum() * (law == "poisson")
    assert distance(law, data).of(np.array([*levels, rate, noise])) == pytest.approx(expected, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("law", LAWS)
def test_drawn_observations_follow_the_likelihood(law):
    fit, levels = distance(law, (1, 2, 3)), np.array([20, 50, 80])
    values = np.tile([*levels, 0.4, 3.0], (20_000, 1))
    values[0, 1] = np.nan
    found, frozen = fit.draw_observations(values, np.random.default_rng(1)), LAWS[law][1](levels, 0.4, 3.0)
    assert np.argwhere(np.isnan(found)).tolist() == [[0, 1]]
    assert found[1:].mean(axis=0) == pytest.approx(frozen.mean(), rel=0.02)
    assert found[1:].var(axis=0) == pytest.approx(frozen.var(), rel=0.05)


@pytest.mark.parametrize("law", LAWS)
def test_data_that_a_run_cannot_give_leave_a_slope(law):
    found = distance(law, (9, 9, 9)).of(np.array([[level] * 3 + [0.5, 3.0] for level in (0, 2, 5, 18)]))
    assert np.isfinite(found).all() and (np.diff(found) < 0).all()


class Clinic(henad.AgentModel):
    id = "clinic"
    rate = henad.Float(20.0, min=0)
    found = henad.Float(0.5, min=0, max=1)
    total: int
    stats = {"Total": "total", "Cases": henad.incidence("total")}

    def init(self):
        self.after(1000, self.step)

    def step(self):
        self.total += self.rng.poisson(self.rate)


TICKS = list(range(1, 13))
REPORTED = [9, 14, 11, 15, 12, 10, 13, 12, 11, 14, 10, 13]  # 0.3 of 40 a tick
CASES = {"column": "Cases", "ticks": TICKS, "values": REPORTED, "scale": "fit.reported"}
FITS = [
    CASES | {"distance": "negative_binomial", "dispersion": 50},
    {"column": "Total", "ticks": [6, 12], "values": [240, 480], "distance": "normal", "sd": 15, "weight": 2},
    CASES | {"distance": "mae", "scale": [2, "found"], "weight": 0},
]
FACTORS = [{"param": "rate", "values": [20, 40]}, {"param": "fit.reported", "values": [0.3, 0.6]}]


def study(out, fits=FITS, *, reuse=(), run=None, **tables):
    tables = tables if {"search", "block"} & tables.keys() else {"block": [{"factors": FACTORS}], **tables}
    spec = {"model": Clinic, "run": {"steps": 12, "replicates": 3, **(run or {})}, "measure": {"fit": fits}, **tables}
    return henad.run(spec, out, reuse=reuse)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    study(out := tmp_path_factory.mktemp("swept"))
    return out


def total_of(cases, totals, reported):
    first = -2 * stats.nbinom(50, 50 / (50 + reported * cases)).logpmf(REPORTED).sum()
    return first - 4 * stats.norm(totals, 15).logpdf([240, 480]).sum()


def levels_of(run):
    return run[[f"Cases@{tick}" for tick in TICKS]].to_numpy(float), run[["Total@6", "Total@12"]].to_numpy(float)


def test_the_total_weighs_the_fits_at_each_runs_own_rate(swept):
    runs = henad.load(swept).runs
    for _, run in runs.iterrows():
        assert run["fit:total"] == pytest.approx(total_of(*levels_of(run), run["fit.reported"]))
        assert run["Cases:mae"] == pytest.approx(np.abs(levels_of(run)[0] - REPORTED).mean())
    assert runs.groupby(["rate", "rep"])["Total:final"].nunique().eq(1).all()
    subcommand(f"verify {swept} --models {__file__}")
    command = subcommand(f"replay {swept} 4 --models {__file__}").out
    assert "henad-cli" in command and "fit.reported" not in command


def test_a_search_finds_the_reporting_rate(tmp_path):
    space = [{"param": id, "range": {"min": 0, "max": most}} for id, most in (("rate", 100), ("fit.reported", 1))]
    objective = {"column": "fit:total", "goal": "minimize"}
    search = {"algorithm": "genetic", "max_evaluations": 600, "batch_size": 30, "objective": objective, "space": space}
    unweighted = [{key: value for key, value in fit.items() if key != "weight"} for fit in FITS[:2]]
    study(tmp_path / "out", unweighted, search=search)
    results = henad.load(tmp_path / "out")
    best = results.best.iloc[0]
    assert (best["rate"], best["fit.reported"]) == pytest.approx((40, 0.3), rel=0.1)
    first = results.runs[:3].mean(numeric_only=True)
    cases, totals = levels_of(first)
    once = total_of(cases, totals, first["fit.reported"]) + 2 * stats.norm(totals, 15).logpdf([240, 480]).sum()
    assert results.evaluations["objective"][0] == pytest.approx(once)

    assert study(tmp_path / "again", unweighted, search=search, reuse=tmp_path / "out").skipped == 1800
    assert (tmp_path / "again/best.csv").read_bytes() == (tmp_path / "out/best.csv").read_bytes()
    subcommand(f"confirm {tmp_path}/out --models {__file__} --leaders 2 --reps 5")
    leader = henad.load(tmp_path / "out").confirmation.iloc[0]
    assert leader["ci95_low"] <= leader["confirmed_score"] <= leader["ci95_high"]


def test_reporting_rates_need_no_new_runs(swept, tmp_path):
    study(tmp_path / "plain", [], block=[{"factors": FACTORS[:1]}])
    assert study(tmp_path / "fitted", reuse=tmp_path / "plain").skipped == 12
    assert_same(tmp_path / "fitted", swept)
    finer = [{"factors": [FACTORS[0], {"param": "fit.reported", "values": [0.1, 0.2, 0.3]}]}]
    assert study(tmp_path / "finer", block=finer, reuse=swept).skipped == 18
    assert study(tmp_path / "back", [], block=[{"factors": FACTORS[:1]}], reuse=swept).skipped == 6
    assert_same(tmp_path / "back", tmp_path / "plain")


def test_scenarios_take_stored_runs_and_give_theirs(swept, tmp_path):
    scenarios = [{"name": "Quiet"}, {"name": "Busy", "set": {"rate": 40}}]
    assert study(tmp_path / "named", block=[], scenario=scenarios, set={"fit.reported": 0.3}, reuse=swept).skipped == 6
    assert study(tmp_path / "back", reuse=tmp_path / "named").skipped == 12
    assert_same(tmp_path / "back", swept)


def test_a_gpu_gives_the_same_distances(swept, adapter, tmp_path):
    study(tmp_path, execution={"device": "gpu"})
    assert henad.load(tmp_path).runs["fit:total"].equals(henad.load(swept).runs["fit:total"])


def test_a_stopped_run_has_no_more_incidence(tmp_path):
    study(tmp_path, run={"stop": {"condition": "Total > 0"}})
    runs = henad.load(tmp_path).runs
    assert runs["Cases@1"].gt(0).all() and runs["Cases@2"].eq(0).all() and runs["Total@12"].equals(runs["Cases@1"])


def test_the_report_draws_each_target_for_the_best_total(swept):
    figures = drawn(henad.load(swept))
    assert {"fit fit:total Cases:negative_binomial", "fit fit:total Total:normal"} < figures.keys()
    runs, rows = henad.load(swept).runs, figures["fit fit:total Cases:negative_binomial"].rows
    curve = rows[rows["config_id"] == 2].set_index("tick")["value"]
    assert curve[5] == pytest.approx(0.3 * runs["Cases@5"][runs["config_id"] == 2].mean(), rel=1e-4)


def test_trials_and_rates_from_files(tmp_path):
    (tmp_path / "survey.csv").write_text("tick;positive;tested\n3;7;50\n6;;\n9;31;80\n30;1;2\n")
    (tmp_path / "spec.toml").write_text(f"""
        model = "clinic"
        models = ["{__file__}"]
        run.steps = 12
        set.fit.sensitivity = 0.9
        [[measure.fit]]
        column = "Total"
        distance = "binomial"
        scale = [0.002, "fit.sensitivity"]
        file = "survey.csv"
        value_column = "positive"
        trials_column = "tested"
    """)
    cli(f"--spec {tmp_path}/spec.toml --out {tmp_path}/out")
    results = henad.load(tmp_path / "out")
    run = results.runs.iloc[0]
    chances = 0.0018 * run[["Total@3", "Total@9"]].to_numpy(float)
    assert run["Total:binomial"] == pytest.approx(-2 * stats.binom([50, 80], chances).logpmf([7, 31]).sum())
    observed = drawn(results)["fit Total:binomial"].rows["observed"].dropna()
    pd.testing.assert_series_equal(observed, pd.Series([7 / 50, 31 / 80], name="observed"))


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        ({"distance": "normal"}, "needs `sd`"),
        ({"distance": "poisson", "dispersion": 3}, "`dispersion` does not belong"),
        ({"distance": "normal", "sd": 0}, "sd"),
        ({"distance": "binomial", "scale": 1}, "a binomial needs `trials`"),
        ({"distance": "binomial", "trials": 12}, "tick 2 needs a whole number of trials, and at least its 14"),
        ({"distance": "binomial", "trials": 200, "ticks": [2, 4], "values": ["", 0.29]}, "not shares.* is 0.29"),
        ({"scale": "reported"}, 'write "fit.reported"'),
        ({}, "'fit.reported' has no value"),
        ({"weight": 0}, "every fit has the weight 0"),
        ({"compare": "changes"}, "already counts"),
        ({"ticks": [4, 8], "values": [1, 2]}, "Set stats_every = 4"),
    ],
)
def test_a_mistake_is_refused(fit, message):
    with pytest.raises(henad.HenadError, match=message):
        study(None, [CASES | fit], block=[])


def test_a_program_without_a_listener_is_warned_of_a_poor_posterior(tmp_path, caplog):
    search = {"algorithm": "abc", "max_evaluations": 20, "batch_size": 10, "abc": {"particles": 10}}
    search["space"] = [{"param": "fit.reported", "range": {"min": 0, "max": 1}}]
    study(tmp_path / "out", [CASES], search=search, run={"replicates": 1})
    assert "The budget was too small" in caplog.text


def test_every_block_and_scenario_needs_a_value_for_a_fits_parameter():
    varied = {"factors": [{"param": "fit.reported", "values": [0.2, 0.4]}]}
    blocks = {"block": [varied, {}]}
    scenarios = {"block": [], "scenario": [{"name": "Low", "set": {"fit.reported": 0.2}}, {"name": "Usual"}]}
    for tables, place in ((blocks, "block 1"), (scenarios, "scenario 'Usual'")):
        with pytest.raises(henad.HenadError, match=f"'fit.reported' has no value in {place}"):
            study(None, [CASES], **tables)
    assert study(None, [CASES], **scenarios, set={"fit.reported": 0.5}).end == "planned"
    assert study(None, [CASES], **scenarios, draws={"table_text": "fit.reported\n0.3\n", "count": 3}).end == "planned"
    assert study(None, [CASES], block=[varied, varied]).end == "planned"
