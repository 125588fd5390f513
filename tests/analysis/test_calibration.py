import numpy as np
import pandas as pd
import pytest

import henad
from tests.analysis.studies import SPECS, command, study
from tests.report.drawn import drawn

TICKS, OBSERVED = np.array([2, 4, 8, 10]), np.array([3, np.nan, 0, 9])
CLEAN = "tick,Position\n2,3\n4,\n8,0\n10,9\n"


def fitted(out, text=CLEAN, stop=None, series_every=2, **fit):
    out.with_suffix(".csv").write_bytes(text.encode())
    run = {"steps": 10, "replicates": 3} | ({"stop": {"condition": stop}} if stop else {})
    fits = [{"column": "Position", "file": out.with_suffix(".csv").name, "name": "fit", **fit}]
    block = {"factors": [{"param": "drift", "values": [2, 1, 3, 4]}]}
    measure = {"stats_every": 2, "series_every": series_every, "fit": fits}
    return henad.load(study(out, model="walk", set={"noise": 0.2}, run=run, measure=measure, block=[block]))


def modelled(results, compare, scale):
    """[run, observation], where a stopped run stays at its last sample."""
    levels = results.series.pivot(index="run_id", columns="tick", values="Position").reindex(columns=range(0, 11, 2))
    levels = levels.ffill(axis=1)[[0, *TICKS]].to_numpy()
    return scale * (np.diff(levels) if compare == "changes" else levels[:, 1:])


def poisson(model):
    mean = np.maximum(model, 0.01)
    return 2 * np.nansum(
        np.where(OBSERVED == 0, model, OBSERVED * np.log(np.maximum(OBSERVED, 1) / mean) - OBSERVED + mean), axis=1
    )


DISTANCES = {
    "rmse": lambda model: np.sqrt(np.nanmean((model - OBSERVED) ** 2, axis=1)),
    "mae": lambda model: np.nanmean(np.abs(model - OBSERVED), axis=1),
    "poisson": poisson,
}


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("compare", ["levels", "changes"])
def test_distances_agree_with_numpy_for_stopped_runs_too(tmp_path, distance, compare):
    results = fitted(tmp_path / "out", stop="Position >= 15", distance=distance, compare=compare, scale=0.5)
    assert set(results.runs["stop_reason"]) == {"steps", "condition"}
    expected = DISTANCES[distance](modelled(results, compare, 0.5))
    assert results.runs["Position:fit"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("compare", ["levels", "changes"])
def test_the_report_draws_what_the_distance_compared(tmp_path, compare):
    results = fitted(tmp_path / "out", stop="Position >= 15", compare=compare, scale=0.5)
    figure = drawn(results)["fit Position:fit"]
    assert figure.rows.dropna(subset="observed")[["tick", "observed"]].to_numpy().tolist() == [[2, 3], [8, 0], [10, 9]]
    means = modelled(results, compare, 0.5).reshape(4, 3, -1).mean(axis=1)
    ranking = DISTANCES["rmse"](means).argsort()[:3]
    assert set(figure.rows["config_id"].dropna()) == set(ranking)
    for config_id in ranking:
        line = figure.rows[figure.rows["config_id"] == config_id].set_index("tick")["value"]
        assert line[TICKS].tolist() == pytest.approx(means[config_id])


@pytest.mark.parametrize("compare", ["levels", "changes"])
@pytest.mark.parametrize("series_every", [0, 4])
def test_the_fit_is_drawn_exactly_from_series_that_lack_the_observed_ticks(tmp_path, series_every, compare):
    figures = (
        drawn(fitted(tmp_path / str(every), series_every=every, compare=compare))["fit Position:fit"]
        for every in (series_every, 2)
    )
    sparse, full = (figure.rows[figure.rows["tick"].isin(TICKS)].reset_index(drop=True) for figure in figures)
    assert sparse["value"].count() == 3 * len(TICKS)
    pd.testing.assert_frame_equal(sparse, full)


def test_each_run_stores_its_levels_at_the_observed_ticks(tmp_path):
    results = fitted(tmp_path / "out", stop="Position >= 15")
    assert results.runs.columns[-5:].tolist() == ["note", "Position@2", "Position@4", "Position@8", "Position@10"]
    assert results.runs.iloc[:, -4:].to_numpy().tolist() == modelled(results, "levels", 1).tolist()
    assert command("summarize", tmp_path / "out") == 0
    means = modelled(results, "levels", 1).reshape(4, 3, -1).mean(axis=1)
    table = pd.read_parquet(tmp_path / "out" / "fits.parquet")
    assert table["mean_curve"].tolist() == pytest.approx(DISTANCES["rmse"](means))
    assert table["mean"].tolist() == pytest.approx(results.summary["Position:fit:mean"])


def test_the_observations_enter_the_hashes_but_their_spelling_does_not(tmp_path):
    texts = [CLEAN, "\ufeffTick;Position\r\n10;9,0\r\n2;3,0\r\n4;NA\r\n8;0\r\n;\r\n", CLEAN.replace(",9", ",8")]
    clean, saved, other = (fitted(tmp_path / f"out{number}", text).manifest.plan for number, text in enumerate(texts))
    assert clean == saved
    assert clean.results_fingerprint != other.results_fingerprint


def test_the_example_recovers_the_rates_of_its_synthetic_series(tmp_path):
    henad.run(SPECS / "sir_calibration.toml", tmp_path / "out")
    best = henad.load(tmp_path / "out").best.iloc[0]
    assert (best["infection_rate"], best["recovery_rate"]) == pytest.approx((0.05, 0.08), rel=0.1)
