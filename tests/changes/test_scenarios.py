"""A scenario's runs are those of a study that has only its changes, whatever the other scenarios are."""

import json
import random
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

import henad
from henad.analysis.scenarios import compare
from henad.errors import HenadError
from henad.report.contents import Choices, Contents
from henad.report.page_data import page_data
from tests.changes.test_changes import FILE, SEARCH, STEPS, by_hand, plan_of, random_changes, write_spec
from tests.engine.gpu.support import adapter as adapter
from tests.report.drawn import drawn
from tests.support import cli, computed, rows, subcommand, tables

SLOWER = {"param": "rate", "name": "slower", "times": 0.5}
SCENARIOS = [
    {"name": "As it is"},
    {"name": 'Early, "hard"', "change": [SLOWER | {"tick": 2, "until": 8}], "action": [{"id": "look", "tick": 3}]},
    {"name": "Late", "change": [SLOWER | {"tick": 6, "until": 8}], "without": ["wild"]},
    {"name": "On alarm", "change": [{"param": "rate", "value": 0, "when": "Total >= 8"}]},
    {"name": "NA", "set": {"rate": 1, "change": {"wild": {"tick": 0}}}},
]
WILD = {"param": "mode", "name": "wild", "value": "wild @ night", "tick": 4}
POSTERIOR = "rate,single,fit.cases.scale,weight\n2,0.1,0.5,0.75\n4,0.2,0.6,0.25\n9,0.3,0.7,0\n"
STUDY = {"scenario": SCENARIOS, "change": [WILD], "draws": {"from": "fitted", "count": 8}}


def with_posterior(folder, status="complete"):
    (folder / "fitted").mkdir(exist_ok=True)
    (folder / "fitted/posterior.csv").write_text(POSTERIOR)
    (folder / "fitted/manifest.json").write_text(json.dumps({"status": status, "spec": {"set": {"count": 9}}}))


def test_each_scenario_takes_the_course_of_its_own_changes(tmp_path):
    rng = random.Random(3)
    for case in range(12):
        shared = [change | {"name": "common"} for change in random_changes(rng, rng.randrange(2))]
        offered = random_changes(rng, 4)
        owned = [rng.sample(offered, rng.randrange(4)) for _ in range(4)]
        owned = [[each | {"tick": rng.randrange(2)} if "until" in each else each for each in own] for own in owned]
        owned = [[each | {"times": 0.5} if "times" in each else each for each in own] for own in owned]
        owned = [[each | {"until": 9} if "until" in each else each for each in own] for own in owned]
        shared = [each | {"times": 2} if "times" in each else each for each in shared]
        scenarios = [{"name": f"s{number}", "change": own} for number, own in enumerate(owned)]
        henad.run(write_spec(tmp_path, change=shared, scenario=scenarios), tmp_path / str(case), threads=1)
        totals = henad.load(tmp_path / str(case)).series.groupby("run_id")["Total"].agg(list)
        assert list(totals) == [by_hand(shared + own, 0, 1)[0] for own in owned]


def test_scenarios_over_a_posterior_go_through_every_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with_posterior(tmp_path)
    spec = write_spec(tmp_path, **STUDY)
    cli("--out whole --spec", spec)
    assert {row["count"] for row in rows("whole/runs.csv")} == {"9"}
    for shard in "012":
        cli(f"--shard {shard}/3 --out s{shard} --spec", spec)
    cli("--merge s0 s1 s2 --out merged")
    cli("--out grown --spec", write_spec(tmp_path, name="few", **STUDY | {"draws": {"from": "fitted", "count": 5}}))
    assert len(computed(cli("--json --resume --out grown --spec", spec))) == 15
    assert tables("merged") == tables("grown") == tables("whole")
    edited = [SCENARIOS[0], SCENARIOS[1], SCENARIOS[2] | {"name": "Later"}, SCENARIOS[3], SCENARIOS[0] | {"name": "Z"}]
    other = write_spec(tmp_path, name="other", **STUDY | {"scenario": edited})
    assert len(computed(cli("--json --out other --reuse whole --spec", other))) == 16
    assert "scenario[2].name is Late there" in cli("--resume --out whole --spec", other, status=1).err
    (tmp_path / "fitted/posterior.csv").write_text(POSTERIOR.replace("0.75", "0.7"))
    assert "draws.table_text differs" in cli("--resume --out whole --spec", spec, status=1).err

    shutil.rmtree("fitted")
    subcommand("verify whole --models", FILE)
    runs, series = rows("whole/runs.csv"), rows("whole/series.csv")
    assert [row["change.slower.tick"] for row in runs[::8]] == ["", "2", "6", "", ""]
    assert [row["Wild:mean"] == "0" for row in runs[::8]] == [False, False, True, False, False]
    assert "rate" not in rows("whole/summary.csv")[0] and rows("whole/summary.csv")[4]["scenario"] == "NA"
    results = henad.load("whole")
    commands = page_data(Contents(results, Choices()))
    for run in (1, 11, 26):
        printed = subcommand(f"replay whole {run} --models", FILE)
        command = shlex.split(re.search("henad-cli .*", printed.out + printed.err)[0])
        assert shlex.split(commands["commands"][run][1])[3:] == command[3:]
        cli(shlex.join(command[1:]))
        assert {"run_id": str(run), **rows("run.csv")[-1]} == [row for row in series if row["run_id"] == str(run)][-1]

    draws = results.draws
    assert sorted(draws["rate"]) == [2] * 6 + [4] * 2 and draws["seed"].is_unique
    assert list(results.runs["seed"]) == list(draws["seed"]) * 5
    assert list(results.runs["rate"]) == list(draws["rate"]) * 4 + [1] * 8
    found = results.scenarios.query("output == 'Total:final'").set_index("scenario")
    assert list(found["mean"]) == [2.5 * STEPS, 2.5 * 9, 2.5 * 11, 8, STEPS]
    assert list(found["averted"][1:]) == pytest.approx([25, 100 / 12, 100 * 22 / 30, 60])
    assert list(found["chance_lowest"]) == [0, 0, 0, 1, 0]
    subcommand("summarize whole --baseline 4")
    against = pd.read_parquet("whole/scenarios.parquet").query("output == 'Total:final'")
    assert list(against["difference"][:4]) == [18, 10.5, 15.5, -4]
    assert rows("whole/quantiles.csv")[-1]["scenario"] == "NA"

    figures = drawn(results, outputs=["Total:final"])
    assert list(figures["scenarios averted Total:final"].rows["value"]) == pytest.approx(list(found["averted"][1:]))
    assert list(figures["series Total"].rows["group"].unique()) == [scenario["name"] for scenario in SCENARIOS]
    assert list(figures["series Total"].rows.query("tick == 12 and config_id == 0")["high"]) == [48]
    bars = [row for layer in figures["series Total"].panels[0]["layer"] for row in layer["data"]["values"]]
    assert [(row["group"], row["tick"]) for row in bars if row["change"] == "slower"] == [
        ('Early, "hard"', 2),
        ("Late", 6),
    ]


def test_scenarios_cross_with_blocks(tmp_path):
    blocks = [
        {"factors": [{"change": "slower.tick", "values": [0, 4]}, {"param": "count", "values": [1, 2]}]},
        {"design": "lhs", "samples": 2, "factors": [{"param": "single", "range": {"min": 0, "max": 1}}]},
    ]
    scenarios = [{"name": "None"}, {"name": "Slow", "change": [SLOWER | {"tick": 8}]}]
    draws = {"table_text": "chain;Rate\n1;1,5\n1;2,5\n", "columns": ["rate"]}
    henad.run(write_spec(tmp_path, block=blocks, scenario=scenarios, draws=draws), tmp_path / "out")
    results = henad.load(tmp_path / "out")
    found = results.scenarios.query("output == 'Total:final' and scenario == 'Slow'")
    assert list(found["change.slower.tick"]) == [0, 0, 4, 4, 8, 8]
    assert list(found["difference"]) == [-12, -12, -8, -8, -4, -4]
    assert list(found["baseline_id"]) == [0, 2, 4, 6, 8, 10]
    response = drawn(results, outputs=["Total:final"])["response Total:final block 0 change.slower.tick"].rows
    assert response[["group", "x", "value"]].sort_values(["group", "x"]).to_numpy().tolist() == [
        ["None", 0, 24],
        ["None", 4, 24],
        ["Slow", 0, 12],
        ["Slow", 4, 16],
    ]


def test_a_drawn_reporting_rate_scales_its_own_run(tmp_path):
    fit = {"column": "Total", "ticks": [2, 4], "values": [2, 4], "scale": "fit.share"}
    draws = {"table_text": "rate,fit.share\n2,0.5\n8,0.125\n"}
    henad.run(write_spec(tmp_path, measure={"fit": [fit]}, draws=draws), tmp_path / "out")
    subcommand("summarize", tmp_path / "out")
    assert [float(row["mean_curve"]) for row in rows(tmp_path / "out/fits.csv")] == [0]
    curve = drawn(henad.load(tmp_path / "out"))["fit Total:rmse"].rows.dropna(subset="value")
    assert list(curve["high"]) == list(curve["low"]) == list(curve["tick"]) == [0, 1, 2, 3, 4]


def test_a_gpu_gives_the_cpus_tables(tmp_path, adapter):
    with_posterior(tmp_path)
    for device in ("cpu", "gpu"):
        cli("--spec", write_spec(tmp_path, **STUDY), f"--device {device} --out", tmp_path / device)
    assert tables(tmp_path / "gpu") == tables(tmp_path / "cpu")


def table_of(values, weights=None):
    return pd.DataFrame({"count": values} | ({} if weights is None else {"weight": weights})).to_csv(index=False)


def test_draws_follow_their_table():
    def taken(count, *table):
        plan = plan_of(draws={"table_text": table_of(*table), "count": count})
        return plan.runs(np.arange(count)).values[:, 1].astype(int)

    few = taken(100, range(1000))
    assert len(set(few)) == 100 and 400 < few.mean() < 600
    many = taken(1100, range(1000))
    assert sorted(many[:1000]) == list(range(1000)) and list(many[:100]) == list(many[1000:]) == list(few)
    weights = np.random.default_rng(0).exponential(size=50)
    assert np.abs(np.bincount(taken(2000, range(50), weights)) - 2000 * weights / weights.sum()).max() < 4


def frame_of(values):
    """From `[config, rep]`."""
    configs, reps = np.indices(values.shape).reshape(2, -1)
    return pd.DataFrame({"config_id": configs, "rep": reps, "status": "ok", "x": values.ravel()})


def test_intervals_cover():
    rng = np.random.default_rng(4)
    base = rng.gamma(4, 50, (1000, 1, 100))
    values = np.concatenate([base, base * rng.beta(6, 4, base.shape)], axis=1)
    found = compare(frame_of(values.reshape(-1, 100)), ["x"], 2)[1::2]
    for name, truth in (("averted", 40), ("difference", -80)):
        assert 0.93 < ((found[f"{name}_ci95_low"] < truth) & (truth < found[f"{name}_ci95_high"])).mean() < 0.97


def test_ties_gaps_and_failures():
    runs = frame_of(np.array([[0, 10, 10, 10, 10], [0, 5, np.nan, 20, 1], [0, 5, 1, 1, -1]]))
    runs.loc[9, "status"] = "panicked"
    found = compare(runs, ["x"], 3)
    assert list(found["pairs"]) == [5, 3, 5] and list(found["compared"]) == [3] * 3
    assert list(found["chance_lowest"] * 3) == pytest.approx([1 / 3, 1 / 3 + 1 / 2, 1 / 3 + 1 / 2 + 1])
    assert list(found.loc[1, ["averted", "averted_n", "averted_median"]]) == [-25, 2, -25]
    assert found["averted"][[0, 2]].isna().all()


@pytest.mark.parametrize("output", ["change.alarm:fired", "x:argmax", "x:first>=3"])
def test_no_share_of_a_tick_is_averted(output):
    runs = frame_of(np.array([[10, 20], [5, 10]]))
    found = compare(runs.assign(**{output: runs["x"]}), ["x", output], 2).set_index("output")[2:]
    assert list(found["difference"]) == [-7.5, -7.5] and list(found["averted_n"]) == [2, 0]
    assert found["averted"]["x"] == 50 and found.filter(like="averted").loc[output].count() == 1


RATES = {"table_text": "rate\n1\n30\n"}
DOUBLED = {"name": "B", "change": [{"param": "rate", "times": 2, "when": "Total > 1"}]}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"scenario": [{"name": "A"}, {"name": "A"}]}, "two scenarios are named 'A'"),
        ({"scenario": [{"name": "A", "set": {"rat": 1}}]}, "scenario 'A': unknown parameter 'rat'"),
        ({"scenario": [{"name": "A", "without": ["wilt"]}], "change": [WILD]}, "change.wild"),
        ({"scenario": [{"name": "A", "change": [WILD]}], "change": [WILD]}, "has 'change.wild' twice"),
        ({"scenario": [{"name": "A"}], "seeds": {"scheme": "independent"}}, "share their seeds"),
        ({"draws": RATES, "search": SEARCH | {"space": [{"param": "count", "values": [1, 2]}]}}, "a search takes no"),
        (
            {
                "scenario": [{"name": "A", "set": {"count": 1}}],
                "block": [{"factors": [{"param": "count", "values": [2]}]}],
            },
            "which a block varies too",
        ),
        ({"draws": RATES, "set": {"rate": 2}}, "both drawn and fixed"),
        ({"draws": RATES, "run": {"replicates": 5}}, "count = 10"),
        ({"draws": RATES, "scenario": [{"name": "A"}, DOUBLED]}, "scenario 'B', draw 1: the change 'rate' could make"),
        ({"draws": {"table_text": "rate,lp__\n1,2\n"}}, "list them as `columns`"),
        ({"draws": {"table_text": "rate,weight\n1,-1\n"}}, "line 2, column 'weight'"),
        ({"draws": {"table_text": "rate,weight\n1,0\n"}}, "every weight is 0"),
        ({"draws": {"form": "x"}}, "'from'"),
    ],
)
def test_mistakes_are_named(tables, message):
    with pytest.raises(HenadError, match=re.escape(message)):
        plan_of(**tables)


def test_an_unfinished_calibration_gives_no_draws(tmp_path):
    with_posterior(tmp_path, "running")
    assert "has not finished" in cli("--dry-run --spec", write_spec(tmp_path, **STUDY), status=1).err
