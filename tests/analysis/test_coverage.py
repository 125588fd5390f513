"""Each kind of 95% interval that henad prints holds the truth in about 95% of many seeded studies of a noisy model."""

import numpy as np
import pandas as pd
import pytest
from SALib.sample import sobol

import henad
from henad.analysis.sobol_estimates import estimate
from henad.analysis.statistics import contrasts
from henad.plan.distances import Distance, Observed
from henad.report import batches
from henad.study.score_intervals import mean_curve_interval, mean_interval, median_interval
from tests.analysis.studies import sweep
from tests.report.drawn import view_rows

STUDIES = 300
Y = "Y:final"


def coverage(low, high, truth):
    return np.mean((np.asarray(low) <= truth) & (truth <= np.asarray(high)), axis=0)


def is_near_95(share):
    """Within three standard errors, for `STUDIES`."""
    return 0.912 < share < 0.988


@pytest.fixture(scope="module", params=["common", "independent"])
def studies(request, tmp_path_factory):
    design = f"--vary study=1:{STUDIES} --vary a=0,1 --vary b=0,1 --reps 8 --steps 0"
    reducers = "--no-default-reducers --reduce Y:final --reduce Sometimes:final"
    scheme = "--independent-seeds" * (request.param == "independent")
    return henad.load(sweep(tmp_path_factory.mktemp("luck") / "out", f"luck {design} {reducers} {scheme}", status=3))


def test_the_mean_of_a_config(studies):
    for summary in (pd.read_csv(studies.directories[0] / "summary.csv"), studies.summary):
        assert is_near_95(coverage(summary[f"{Y}:ci95_low"], summary[f"{Y}:ci95_high"], summary["a"]))


def test_a_contrast(studies):
    found = pd.concat(
        contrasts(runs.tail(8), runs.head(8), [Y], paired=studies.common_seeds)
        for _, runs in studies.runs.groupby("study")
    )
    assert is_near_95(coverage(found["ci95_low"], found["ci95_high"], 1))


def test_the_band_of_a_mean_series(studies):
    rows = view_rows(studies, "series", Y, Stat="Y", Band="mean, 95% CI")
    assert len(rows) > STUDIES
    assert is_near_95(coverage(rows["low"], rows["high"], studies.summary["a"][rows["config_id"]].to_numpy()))


@pytest.mark.parametrize(
    ("output", "held", "truth"), [(Y, {}, 0.5), (Y, {"Hold A": 1, "Hold B": 0}, 1), ("Sometimes:final", {}, 5.5)]
)
def test_a_point_of_a_response(studies, output, held, truth):
    rows = view_rows(studies, "response", output, Axis="study", **held)
    assert len(rows) == STUDIES
    assert is_near_95(coverage(rows["low"], rows["high"], truth))


def test_a_point_of_a_response_in_a_study_too_large_for_each_replicate(studies, monkeypatch):
    monkeypatch.setattr(batches, "_CELLS", 1)
    rows = view_rows(studies, "response", Y, Axis="study")
    assert is_near_95(coverage(rows["low"], rows["high"], 0.5))


@pytest.mark.parametrize("common_seeds", [True, False])
@pytest.mark.parametrize(("replicates", "seed_effect", "noise"), [(4, 0.5, 0.1), (4, 0, 2), (16, 1, 1)])
def test_sobol_indices(common_seeds, replicates, seed_effect, noise):
    """The expected output is x + 2y + xy, whatever z. A seed changes each factor's effect, and adds noise."""
    truth, generator, found = np.array([3, 12, 0, 4, 13, 0, 1, 0, 0]) / 16, np.random.default_rng(1), []
    points = sobol.sample({"num_vars": 3, "names": list("xyz"), "bounds": [[-1, 1]] * 3}, 128, seed=1)
    for _ in range(STUDIES):
        x, y, _ = factors = ((points + generator.uniform(0, 2, 3)) % 2 - 1).T  # a new design, shifted at random
        effects = generator.normal(0, seed_effect, (replicates, 3, 1 if common_seeds else len(x)))
        runs = x + 2 * y + x * y + (effects * factors).sum(axis=1) + generator.normal(0, noise, (replicates, len(x)))
        found.append(
            estimate(runs.reshape(replicates, 128, -1), np.ones(replicates, int), 3, common_seeds=common_seeds)
        )
    low, high = np.array([(one.low, one.high) for one in found]).transpose(1, 0, 2)
    assert coverage(low, high, truth).min() > 0.912
    assert np.median(high[:, 5]) < 0.6 * np.median(low[:, 4] + high[:, 4])  # z is seen to matter less than y


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    """`[study, replicate, tick]` of a walk whose expected position is its tick."""
    flags = f"walk --set drift=1 --set noise=2 --steps 8 --reps {16 * STUDIES} --no-default-reducers"
    series = henad.load(sweep(tmp_path_factory.mktemp("walks") / "out", flags)).series
    return series["Position"].to_numpy().reshape(STUDIES, 16, 9)


@pytest.mark.parametrize("interval", [mean_interval, median_interval])
def test_a_confirmed_mean_or_median(walks, interval):
    # Order statistics cannot give 95% exactly: 9 values give 96.1%.
    assert is_near_95(coverage(*np.transpose([interval(study[:9, -1].tolist()) for study in walks]), 8))


@pytest.mark.slow
@pytest.mark.parametrize("distance", ["rmse", "mae", "poisson"])
@pytest.mark.parametrize("misfit", [[0] * 8, [0, 0, 0, 3, 0, 0, 0, 0], [4] * 8], ids=["none", "one tick", "all ticks"])
def test_a_confirmed_mean_curve(walks, distance, misfit):
    """Changes have noise of their own at each tick, which adds most to a distance."""
    observed = Observed(tuple(range(9)), (np.nan, *(5 + np.array(misfit, float))), 1, True, distance, (*"abcdefghi",))
    fit = Distance((observed,))
    truth = fit.of(5.0 * np.arange(9))
    low, high = np.transpose([mean_curve_interval(fit, study + 4 * np.arange(9)) for study in walks[:100]])
    assert coverage(low, high, truth) >= 0.9
    if misfit[0]:
        assert np.median(low) > 0.7 * truth
        assert np.median(high) < 1.4 * truth
