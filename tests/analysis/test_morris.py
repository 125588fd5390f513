import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from SALib.analyze import morris as salib

import henad
from henad.plan.morris import trajectories
from tests.analysis.studies import command, span, study
from tests.support import cli, manifest

FACTORS = ["x1", "x2", "x3"]


def screen(out, factors, samples, model="ishigami", status=0, flags="", levels=None, run=None, **tables):
    block = {"design": "morris", "samples": samples, "factors": factors, **({"levels": levels} if levels else {})}
    study(out, status, flags, model=model, run=run or {"steps": 0}, block=[{}, block], **tables)
    assert command("summarize", out) == 0
    return pd.read_parquet(out / "morris.parquet").set_index(["output", "factor"]).sort_index()


@given(st.integers(1, 6), st.sampled_from([2, 4, 10]), st.integers(1, 5), st.integers(0, 2**64 - 1))
def test_each_factor_moves_once_and_alone(factors, levels, samples, seed):
    drawn = trajectories(factors, levels, samples, seed)
    moves = np.abs(np.diff(drawn, axis=1))
    assert (moves.sum(axis=1) == levels // 2).all() and ((moves > 0).sum(axis=2) == 1).all()
    assert 0 <= drawn.min() <= drawn.max() < levels
    assert (trajectories(factors, levels, samples + 1, seed)[:-1] == drawn).all()


def test_effects_are_salibs_and_a_larger_design_reuses_a_smaller(tmp_path):
    factors = [span(name, -np.pi, np.pi) for name in FACTORS]
    screen(tmp_path / "small", factors, 10, levels=6)
    found = screen(tmp_path / "large", factors, 200, levels=6, flags=f"--reuse {tmp_path / 'small'}").loc["Y:final"]
    assert manifest(tmp_path / "large")["extensions"]["reused"][0]["runs"] >= 41
    runs = henad.load(tmp_path / "large").runs.query("block == 1")
    assert runs["x1"].nunique() == 6
    problem = {"num_vars": 3, "names": FACTORS, "bounds": [[-np.pi, np.pi]] * 3}
    theirs = salib.analyze(problem, runs[FACTORS].to_numpy(), runs["Y:final"].to_numpy(), 2000, num_levels=6, seed=1)
    for name in ("mu", "mu_star", "sigma"):
        assert found[name].tolist() == pytest.approx(list(theirs[name]), rel=1e-12, abs=1e-12)
    assert (found["ci95_high"] - found["mu_star"]).tolist() == pytest.approx(list(theirs["mu_star_conf"]), rel=0.1)
    assert "One replicate" in found["caveat"].iloc[0]


def test_noise_is_what_an_idle_factor_shows_and_failures_are_counted(tmp_path):
    factors = [span("drift", -1, 1), {"param": "mirrored", "levels": "all"}, span("p", 0, 0.6)]
    run, seeds = {"steps": 6, "replicates": 5}, {"scheme": "independent"}
    found = screen(tmp_path / "out", factors, 100, "walk", 3, "--no-jit", run=run, seeds=seeds).loc["Position:final"]
    assert found.loc["drift", "ci95_low"] < 12 < found.loc["drift", "ci95_high"] < 13
    assert found.loc["mirrored", "mu_star"] == pytest.approx(found.loc["mirrored", "noise"], rel=0.25)
    assert 35 < found.loc["p", "n"] < 65 and f"{300 - found['n'].sum()} of 300 effects" in found["caveat"].iloc[0]
    assert command("report", tmp_path / "out", "--output", "Position:final") == 0
    assert "Elementary effects" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('levels = 5, factors = [{ param = "drift", range = { min = 0, max = 1 } }]', "even number"),
        ('factors = [{ param = "mode", levels = "all" }]', "'mode' has 3 options"),
    ],
)
def test_mistakes(tmp_path, keys, message):
    (tmp_path / "spec.toml").write_text(f'model = "walk"\nblock = [{{ design = "morris", samples = 4, {keys} }}]')
    flags = ("--dry-run --models tests/analysis/models.py --spec", tmp_path / "spec.toml")
    assert message in cli(*flags, status=1).err


@pytest.mark.parametrize(("values", "levels"), [([-1, 2], 6), ([-1, 0.5, 2], 4), ([-1, -0.25, 0.5, 1.25, 2], 4)])
def test_the_effect_of_listed_values_is_the_change_from_the_first_to_the_last(tmp_path, values, levels):
    factors = [{"param": "drift", "values": values}, {"param": "p", "values": [0]}]
    found = screen(tmp_path / "out", factors, 6, "walk", 0, "--no-jit", levels, {"steps": 2}).loc["Position:final"]
    assert found[["mu", "sigma"]].to_numpy() == pytest.approx(np.array([[6, 0], [0, 0]]))


def test_a_switchs_effect_is_what_switching_does(tmp_path):
    factors, tables = [{"param": "mirrored", "levels": "all"}], {"run": {"steps": 2}}
    found = screen(tmp_path / "out", factors, 4, "walk", 0, "--no-jit", **tables).loc["Position:final", "mirrored"]
    assert found["mu"] == pytest.approx(-2 * henad.load(tmp_path / "out").runs["Position:final"][0])
