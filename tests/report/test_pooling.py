import json

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from henad.report.scripts import engine_with

numbers = st.integers(-1000, 1000).map(lambda value: value / 8)
STUDY = {"student": scipy.stats.t.ppf(0.975, np.arange(1, 201)).tolist(), "wording": {"names": []}}
ENGINE = engine_with("assets/study.js", "assets/pooling.js", study=json.dumps(STUDY))


def pooled(studies, common_seeds):
    """A row for each study, from `studies[study, config, replicate]`."""
    count, configs, replicates = np.shape(studies)
    runs = pd.DataFrame(np.reshape(studies, (-1, replicates)))
    moments = pd.DataFrame({"n": runs.count(axis=1), "mean": runs.mean(axis=1), "sd": runs.std(axis=1)})
    rows = json.loads(moments.to_json(orient="records", double_precision=15))
    residuals = runs.sub(moments["mean"], axis=0).fillna(0).to_numpy().tolist()
    for row, counts, own in zip(rows, runs.notna().astype(int).to_numpy().tolist(), residuals, strict=True):
        row["batches"] = {"counts": counts, "residuals": own}
    rows = np.reshape([row | {"at": {"runs": replicates, "failed": 0}} for row in rows], (count, configs)).tolist()
    found = ENGINE.evaljs(f"study.common_seeds = {int(common_seeds)}; {json.dumps(rows)}.map(pool)")
    return pd.json_normalize(found).astype(float)


def tables(cells):
    return st.integers(2, 5).flatmap(lambda runs: st.lists(st.lists(cells, min_size=runs, max_size=runs), min_size=1))


def half_width(values):
    return scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values)


@given(tables(numbers | st.just(np.nan)), st.booleans())
def test_pooling_moments_is_pooling_the_runs(values, common_seeds):
    row, runs = pooled([values], common_seeds).iloc[0], pd.Series(np.ravel(values))
    expected = runs.mean(), runs.std(), runs.count() / len(runs)
    assert tuple(row[["mean", "sd", "counts.share"]]) == pytest.approx(expected, nan_ok=True, abs=1e-9)
    filled = np.isfinite(values)
    has_spread = filled.any(axis=0).sum() > 1 if common_seeds else (filled.sum(axis=1) > 1).any()
    assert np.isfinite(row["half"]) == has_spread


@given(tables(numbers))
def test_under_common_seeds_the_interval_is_that_of_the_seeds_means(values):
    assert pooled([values], True)["half"].item() == pytest.approx(half_width(np.mean(values, axis=0)), abs=1e-9)


@pytest.mark.parametrize("noisiest", [1, 30])
def test_under_independent_seeds_it_covers_the_mean_however_uneven_the_noise(noisiest):
    noise = np.random.default_rng(2).normal(size=(1000, 5, 3)) * [[1], [1], [1], [1], [noisiest]]
    found = pooled(noise + np.arange(-2, 3)[:, None] * 5, False)
    assert 0.93 < (found["mean"].abs() < found["half"]).mean() < 0.985


@pytest.mark.parametrize("common_seeds", [True, False])
def test_under_a_precision_each_config_counts_equally_and_the_interval_covers(common_seeds):
    generator, studies = np.random.default_rng(0), []
    for _ in range(300):
        luck, configs = generator.normal(size=170) * common_seeds, []
        for runs, level, sd in ((50, 0, 1), (170, 100, 3)):
            values = level + luck[:runs] + generator.normal(0, sd, runs)
            residuals = np.pad(values - values.mean(), (0, 170 - runs)).tolist()
            batches = {"counts": [1] * runs + [0] * (170 - runs), "residuals": residuals}
            moments = {"n": runs, "mean": values.mean(), "sd": values.std(ddof=1)}
            configs.append(moments | {"at": {"runs": runs, "failed": 0}, "batches": batches})
        studies.append(configs)
    ENGINE.evaljs(f"study.common_seeds = {int(common_seeds)}; study.has_precision = true")
    try:
        found = pd.DataFrame(ENGINE.evaljs(f"{json.dumps(studies)}.map(pool)"))
    finally:
        ENGINE.evaljs("study.has_precision = false")
    assert 0.92 <= ((found["mean"] - 50).abs() <= found["half"]).mean() <= 0.98
    assert found["sd"].mean() == pytest.approx(50, rel=0.02)
