"""Replicates to a precision."""

import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import henad
from henad.analysis.caveats import caveats
from henad.analysis.summarize import summarize
from henad.engine.executor import Cancel, Resources
from henad.errors import HenadError
from henad.explore.events import Warned, Written
from henad.explore.models import available_models
from henad.explore.recompute import Mismatch
from henad.model.base import schema_of
from henad.plan.plan import Plan, Shard
from henad.plan.spec import Spec
from henad.store.manifest import read_manifest
from henad.store.rounds import Rounds, Verdict
from henad.study.consistency import check_consistency
from henad.study.merging import merge_checked
from henad.study.stored_model import ModelChoice
from tests.workflow.project import tables

NAMES = ("runs.csv", "series.csv", "summary.csv", "precision.csv")
COLUMN = "Infected:max"


def spec(ci95=3.0, cap=120, levels=(0.0, 0.15, 0.3, 0.9), **run):
    return {
        "model": "sir",
        "set": {"grid_width": 12, "grid_height": 12},
        "run": {"steps": 12, "precision": {"column": COLUMN, "ci95": ci95, "max_replicates": cap}} | run,
        "measure": {"series_every": 6},
        "block": [{"factors": [{"param": "infection_rate", "values": list(levels)}]}],
    }


def judged(values, ci95, **run):
    """The rounds of a study whose runs have `values[config, replicate]`, and how many it asked for in each."""
    configs, cap = values.shape
    plan = Plan(
        Spec.from_dict(spec(ci95, cap, np.linspace(0, 1, configs), **run)), schema_of(available_models(()).named("sir"))
    )
    rounds, sizes = Rounds(plan, Shard()), []
    catalog = rounds.new_catalog()
    while len(wanted := rounds.advance(catalog)):
        catalog.origins[wanted], catalog.values[wanted] = 1, values.ravel()[wanted]
        sizes.append(len(wanted))
    return rounds, sizes


def outbreaks(generator, shape, share, minor):
    """Most fizzle out, at one case or at a few."""
    small = generator.geometric(0.5, shape) if minor else np.ones(shape)
    return np.where(generator.random(shape) < share, generator.normal(1000, 100, shape), small)


@pytest.mark.parametrize("ci95", [1, 0.25, 0.12, 0.07])
def test_intervals_cover_the_mean_of_a_normal_output(ci95):
    rounds, _ = judged(np.random.default_rng(1).normal(5, 1, (2000, 1300)), ci95)
    assert (rounds.verdicts == Verdict.REACHED).all()
    assert (rounds.half_widths <= ci95).all()
    assert 0.93 <= np.mean(np.abs(rounds.means - 5) <= rounds.half_widths) <= 0.97
    assert rounds.replicates.mean() <= max(52, 1.6 * (1.96 / ci95) ** 2)


@pytest.mark.parametrize("minor", [False, True])
@pytest.mark.parametrize("ci95", [500, 80, 50, 25])
def test_intervals_cover_the_mean_of_rare_outbreaks(ci95, minor):
    rounds, _ = judged(outbreaks(np.random.default_rng(2), (2000, 1300), 0.1, minor), ci95)
    truth = 100 + 0.9 * (2 if minor else 1)
    assert (rounds.verdicts == Verdict.REACHED).all()
    assert np.mean(np.abs(rounds.means - truth) <= rounds.half_widths) >= 0.92


def test_each_way_of_missing_the_precision_has_its_flag():
    noise = np.random.default_rng(3).normal(size=200)
    one_outbreak = np.where(np.arange(200) == 7, 1.0, 0)
    few = np.where(np.arange(200) < 3, noise / 100, np.nan)
    rounds, sizes = judged(np.array([noise, 100 * noise, one_outbreak, np.full(200, 0.1), few]), 0.5)
    assert [Verdict(each).text for each in rounds.verdicts] == ["reached", "wide", "skewed", "constant", "few_values"]
    assert rounds.replicates.tolist() == [50, 200, 200, 200, 200]
    assert sizes == [5 * 50, 4 * 25, 4 * 38, 4 * 57, 4 * 30]


@given(st.integers(0, 2**32), st.floats(0.05, 2), st.floats(0.05, 1), st.integers(50, 300), st.integers(0, 300))
def test_a_stricter_study_needs_every_run_of_a_looser_one(seed, ci95, factor, cap, more):
    values = np.random.default_rng(seed).lognormal(0, 0.7, (5, cap + more))
    (loose, _), (strict, _) = judged(values[:, :cap], ci95), judged(values, ci95 * factor)
    assert (strict.replicates >= loose.replicates).all()
    for own, count, half in zip(values, strict.replicates, strict.half_widths, strict=True):
        assert half == pytest.approx(scipy.stats.t.ppf(0.975, count - 1) * scipy.stats.sem(own[:count]))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    out = tmp_path_factory.mktemp("precision") / "whole"
    henad.run(spec(), out, threads=1)
    return out


def verify(directory):
    manifest = read_manifest(directory)
    return check_consistency(directory, manifest, manifest.replan())


def test_only_the_configs_that_need_them_get_more_replicates(whole):
    results = henad.load(whole)
    table, summary = results.precision, results.summary
    assert table["replicates"].tolist() == summary["runs"].tolist()
    assert (table["replicates"].min(), table["replicates"].max()) == (50, 120)
    assert {"reached", "wide"} <= set(table[f"{COLUMN}:precision"])
    assert np.allclose(table[f"{COLUMN}:ci95"], summary[f"{COLUMN}:ci95_high"] - summary[f"{COLUMN}:mean"])
    pd.testing.assert_frame_equal(pd.read_csv(whole / "precision.csv"), table, check_dtype=False, rtol=1e-6)
    assert verify(whole) == len(results.runs)
    (caveat,) = (each for each in caveats(results, len(results.runs)) if "'wide'" in each)
    assert "reached the cap of 120 replicates with an interval wider than ±3" in caveat
    assert not any("unfinished" in each for each in caveats(results, len(results.runs)))


def test_contrasts_pair_the_replicates_that_both_sides_have(whole, tmp_path):
    results = henad.load(whole)
    values = results.runs.pivot(index="rep", columns="config_id", values=COLUMN)
    for baseline in (values.count().idxmin(), values.count().idxmax()):
        summarize(results, tmp_path, baseline=int(baseline))
        contrasts = pd.read_parquet(tmp_path / "contrasts.parquet").query("output == @COLUMN")
        for row in contrasts.itertuples():
            differences = (values[row.config_id] - values[baseline]).dropna()
            assert (row.n, row.difference) == (len(differences), pytest.approx(differences.mean()))


@pytest.mark.parametrize("count", [2, 3, 5])
def test_shards_merge_into_the_same_tables(whole, tmp_path, count):
    shards = [tmp_path / "shards" / str(index) for index in range(count)]
    for index, out in enumerate(shards):
        henad.run(spec(), out, shard=(index, count), threads=1)
        verify(out)
    merged = merge_checked(shards, tmp_path / "merged", ModelChoice(), Resources())
    assert not len(merged.missing)
    assert tables(tmp_path / "merged", NAMES) == tables(whole, NAMES)
    pd.testing.assert_frame_equal(henad.load(tmp_path / "shards").precision, henad.load(whole).precision)

    assert len(merge_checked(shards[1:], tmp_path / "part", ModelChoice(), Resources()).missing)
    henad.run(spec(), tmp_path / "part", resume=True, threads=1)
    assert tables(tmp_path / "part", NAMES) == tables(whole, NAMES)


@pytest.mark.slow
def test_a_study_that_is_stopped_in_each_round_repeats_no_run(whole, tmp_path):
    computed, sessions = [], 0

    def stop(event):
        if isinstance(event, Written):
            computed.extend(event.runs.run_ids.tolist())
            cancel.set()

    while (
        henad.run(spec(), tmp_path, resume=True, threads=1, on_event=stop, cancel=(cancel := Cancel())).end
        != "complete"
    ):
        sessions += 1
        verify(tmp_path)
    assert sessions >= 3
    assert sorted(computed) == henad.load(whole).runs["run_id"].tolist()
    assert tables(tmp_path, NAMES) == tables(whole, NAMES)


@pytest.mark.parametrize("before", [spec(ci95=6.0), spec(cap=60), spec(cap=20), spec(precision=None, replicates=10)])
def test_a_resume_may_ask_for_more(whole, tmp_path, before):
    first = henad.run(before, tmp_path, threads=1)
    assert henad.run(spec(), tmp_path, resume=True, threads=1).skipped == first.results.rows
    assert tables(tmp_path, NAMES) == tables(whole, NAMES)
    verify(tmp_path)


@pytest.mark.parametrize("after", [spec(ci95=6.0), spec(cap=60), spec(replicates=60), spec(precision=None)])
def test_a_resume_that_would_drop_runs_is_refused_and_reuse_takes_what_it_needs(whole, tmp_path, after):
    shutil.copytree(whole, tmp_path / "old")
    with pytest.raises(HenadError, match=r"run\.(precision|replicates).* use --reuse"):
        henad.run(after, tmp_path / "old", resume=True)
    fresh = henad.run(after, tmp_path / "fresh", threads=1)
    reusing = henad.run(after, tmp_path / "new", reuse=whole, threads=1)
    names = NAMES if after["run"]["precision"] else NAMES[:3]
    assert tables(tmp_path / "new", names) == tables(tmp_path / "fresh", names)
    shared = henad.load(tmp_path / "fresh").runs["run_key"].isin(henad.load(whole).runs["run_key"]).sum()
    assert (reusing.skipped, reusing.results) == (shared, fresh.results)
    assert read_manifest(tmp_path / "new").extensions.reused[0].runs == shared


def test_reused_runs_past_a_gap_are_taken_once_they_are_needed(whole, tmp_path):
    henad.run(spec(precision=None, replicates=120), tmp_path / "odd", shard=(1, 2), threads=1)
    ended = henad.run(spec(), tmp_path / "new", reuse=tmp_path / "odd", threads=1)
    assert tables(tmp_path / "new", NAMES) == tables(whole, NAMES)
    assert ended.skipped == (henad.load(whole).runs["rep"] % 2).sum()


def test_a_config_whose_runs_all_fail_gets_no_further_round(tmp_path):
    events = []
    ended = henad.run(spec(levels=[0.3], timeout_s=0), tmp_path, threads=1, on_event=events.append)
    assert (ended.results.rows, ended.results.failed) == (50, 50)
    assert "every run failed" in [each for each in events if isinstance(each, Warned)][-1].message


def test_verify_notices_a_flag_that_was_changed(whole, tmp_path):
    shutil.copytree(whole, tmp_path, dirs_exist_ok=True)
    (tmp_path / "precision.csv").write_text((whole / "precision.csv").read_text().replace("wide", "reached"))
    with pytest.raises(Mismatch, match=r"precision\.csv.* is 'reached', but the runs give 'wide'"):
        verify(tmp_path)


RANGE = [{"param": "infection_rate", "range": {"min": 0.1, "max": 0.9}}]
SEARCH = {
    "algorithm": "random",
    "max_evaluations": 4,
    "batch_size": 2,
    "objective": {"column": COLUMN, "goal": "maximize"},
}


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (spec(replicates=200), "less than the 200 replicates of the first round"),
        (spec(ci95=0), "run.precision.ci95"),
        (spec(cap=2**23), "may reach 33554432 runs"),
        (spec(precision={"column": "Infected", "ci95": 1, "max_replicates": 99}), "unknown reducer column"),
        (spec() | {"block": [{"design": "morris", "samples": 4, "factors": RANGE}]}, "the same replicates"),
        (spec() | {"block": [], "search": SEARCH | {"space": RANGE}}, "takes no `precision`"),
    ],
)
def test_what_cannot_work_is_refused_at_once(bad, message):
    with pytest.raises(HenadError, match=message):
        henad.run(bad)
