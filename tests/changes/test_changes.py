"""Changes give the same course in a study, in a simulation, from the printed command and on a GPU."""

import math
import random
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import henad
from henad.errors import HenadError
from henad.model.base import schema_of
from henad.plan.plan import Plan
from henad.plan.spec import Spec
from tests.changes import models
from tests.engine.gpu.support import adapter as adapter
from tests.report.drawn import drawn
from tests.support import cli, computed, rows, subcommand, tables

FILE = Path(models.__file__)
STEPS = 12


def random_changes(rng, count):
    changes = []
    for number in range(count):
        change = {"param": "rate", "name": f"c{number}", rng.choice(["value", "times"]): rng.choice([-2, 0.5, 3, 8])}
        if rng.random() < 0.6:
            change["tick"] = rng.randrange(8)
            change |= rng.choice([{}, {"until": change["tick"] + rng.randint(1, 5)}, {"duration": rng.randrange(5)}])
        else:
            change |= {"when": f"Total > {rng.randrange(9)}"} | rng.choice([{}, {"duration": rng.randrange(5)}])
        changes.append(change)
    return changes


def by_hand(changes, warmup, every):
    """The total at each sample, every rate that a step saw, and the ticks at which conditions held."""
    starts = {change["name"]: change["tick"] for change in changes if "tick" in change}
    total, totals, rates = 0.0, [], []
    for tick in range(warmup + STEPS + 1):
        if tick >= warmup and (tick - warmup) % every == 0:
            totals.append(total)
            for change in changes:
                if "when" in change and total > float(change["when"].split()[-1]):
                    starts.setdefault(change["name"], tick)
        rate = 1.0
        for change in sorted(
            (each for each in changes if each["name"] in starts), key=lambda each: starts[each["name"]]
        ):
            start = starts[change["name"]]
            if start <= tick < change.get("until", start + change.get("duration", math.inf)):
                rate = change["value"] if "value" in change else rate * change["times"]
        total += rate
        rates.append(rate)
    return totals, rates, {change["name"]: starts.get(change["name"]) for change in changes if "when" in change}


def write_spec(folder, model="compiled", name="spec", **tables):
    path = folder / f"{name}.toml"
    path.write_text(tomli_w.dumps({"model": model, "models": [str(FILE)], "run": {"steps": STEPS}} | tables))
    return path


@pytest.mark.parametrize(
    ("model", "jit", "cases"), [("Compiled", True, 40), ("Compiled", False, 3), ("Plain", True, 3)]
)
def test_overlapping_changes_take_the_course_worked_out_by_hand(tmp_path, model, jit, cases):
    model, rng, ran = getattr(models, model), random.Random(1), 0
    for case in range(cases):
        changes, warmup, every = random_changes(rng, rng.randint(1, 5)), rng.choice([0, 3]), rng.choice([1, 2, 3])
        totals, rates, fired = by_hand(changes, warmup, every)
        run, measure = {"steps": STEPS, "warmup": warmup, "replicates": 2}, {"stats_every": every}
        spec = write_spec(tmp_path, model.id, run=run, measure=measure, change=changes)
        result = cli("--threads 1 --spec", spec, "--out", tmp_path / str(case), "" if jit else "--no-jit", status=None)
        if result.status:  # with a condition, what might have been is enough
            assert "outside -50..=50" in result.err and (fired or max(map(abs, rates)) > 50)
            continue
        ran += 1
        assert [float(row["Total"]) for row in rows(tmp_path / str(case) / "series.csv")] == totals * 2
        row = rows(tmp_path / str(case) / "runs.csv")[1]
        assert {name: int(cell) if (cell := row[f"change.{name}:fired"]) else None for name in fired} == fired
        simulation = henad.Simulation(model, changes=changes, warmup=warmup, stats_every=every, jit=jit)
        simulation.step(warmup + STEPS)
        assert simulation.sample()["Total"] == totals[-1]
        simulation.step()
        assert simulation.fired == fired
    assert ran > cases / 2


def test_the_plan_refuses_all_that_can_leave_the_range_and_no_timed_changes_that_cannot():
    rng, refused = random.Random(2), 0
    for _ in range(400):
        changes = random_changes(rng, rng.randint(2, 6))
        _, rates, fired = by_hand(changes, 0, 1)
        try:
            plan_of(change=changes)
            assert max(map(abs, rates)) <= 50, changes
        except HenadError:
            refused += 1
            assert fired or max(map(abs, rates)) > 50, changes
    assert 20 < refused < 200


def plan_of(**tables):
    return Plan(Spec.from_dict({"model": "compiled", "run": {"steps": STEPS}} | tables), schema_of(models.Compiled))


def test_types_and_the_order_within_a_tick():
    changes = [
        {"param": "count", "times": 0.5, "tick": 0, "until": 2},
        {"param": "single", "times": 3, "tick": 1},
        {"param": "mode", "value": "wild @ night", "tick": 1, "duration": 1},
        {"param": "rate", "value": 5, "tick": 1},
        {"param": "rate", "name": "more", "times": 2, "when": "Total >= 6"},
    ]
    simulation = henad.Simulation(models.Compiled, changes=changes, actions=[("look", 1), ("look", 2)])
    samples = [list(sample.values()) for _, sample in simulation.samples(3)]
    before, after = float(np.float32(0.1)), float(np.float32(3 * float(np.float32(0.1))))
    assert samples == [
        [0, 1, 4, before, 0, 1],
        [1, 5, 4, after, 1, 5],
        [6, 5, 7, after, 0, 5],
        [16, 10, 7, after, 0, 5],
    ]
    assert simulation.params["rate"] == 10
    with pytest.raises(HenadError, match="follows this simulation's changes"):
        simulation.set("rate", 1)


RATE = {"param": "rate", "times": 10, "tick": 3}
SEARCH = {"algorithm": "random", "max_evaluations": 6, "batch_size": 3}
SEARCH["objective"] = {"column": "Total:final", "goal": "maximize"}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"change": [RATE | {"param": "size"}]}, "'size' is read only when the model is built"),
        ({"change": [RATE | {"param": "mode"}]}, "takes a `value`"),
        ({"change": [RATE | {"value": 1}]}, "exactly one of `value` and `times`"),
        ({"change": [RATE | {"when": "Total > 1"}]}, "exactly one of `tick` and `when`"),
        ({"change": [RATE | {"until": 3}]}, "must come after"),
        ({"change": [RATE | {"times": math.nan}]}, "`times`"),
        ({"change": [RATE, RATE]}, "two changes are named 'rate'"),
        ({"change": [{"param": "count", "value": 1.5, "tick": 1}]}, "not a whole number"),
        ({"change": [{"param": "rate", "value": 1, "when": "Totl > 1"}]}, "Totl"),
        ({"change": [RATE], "block": [{"factors": [{"change": "rate.until", "values": [4]}]}]}, "NAME.KEY"),
        (
            {"change": [RATE], "block": [{"factors": [{"param": "rate", "values": [5, 6]}]}]},
            "config 1: the change 'rate' would make 'rate' 60 at tick 3, which is outside -50..=50",
        ),
        (
            {
                "change": [RATE],
                "search": SEARCH | {"space": [{"change": "rate.times", "range": {"min": 0, "max": 51}}]},
            },
            "could make 'rate' 51",
        ),
        ({"measure": {"stats_every": 2, "reducers": [{"column": "Total", "kinds": ["at@3"]}]}}, "sampled every 2"),
    ],
)
def test_mistakes_are_named(tables, message):
    with pytest.raises(HenadError, match=re.escape(message)):
        plan_of(**tables)


CHANGES = [
    {"param": "rate", "name": "early", "times": 2, "tick": 2, "until": 6},
    {"param": "rate", "name": "alarm", "value": 7, "when": "Total > 5 and (Wild == 1 or Count < 0)", "duration": 4},
    {"param": "mode", "value": "wild @ night", "tick": 4},
    {"param": "single", "value": 0.3, "tick": 13},
    {"param": "count", "value": 7, "tick": 9},
]
FACTORS = [
    {"change": "early.tick", "values": [0, 3, 7]},
    {"change": "early.times", "values": [0.5, 3]},
    {"change": "mode.value", "levels": "all"},
]
SAMPLED = [
    {"change": "early.until", "range": {"min": 3, "max": 9}},
    {"change": "single.value", "range": {"min": 0, "max": 1}},
    {"change": "alarm.duration", "values": [1, 20]},
]
STUDY = {
    "run": {"steps": STEPS, "warmup": 1},
    "measure": {"stats_every": 2, "reducers": [{"column": "Total", "kinds": ["sum", "at@7", "first>3 and Wild == 1"]}]},
    "action": [{"id": "look", "tick": 5}],
    "change": CHANGES,
    "block": [
        {"factors": FACTORS},
        {"design": "lhs", "samples": 3, "factors": SAMPLED},
        {"design": "sobol", "samples": 2, "factors": SAMPLED[:2]},
        {"design": "table", "table_text": "change.alarm.value,change.mode.tick\n-1,2\n"},
    ],
}


def test_a_sweep_goes_through_every_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec, whole = write_spec(tmp_path, **STUDY), tmp_path / "whole"
    assert "at or before its `tick` in 4 configs" in cli("--spec", spec, "--out", whole).err
    runs, series = rows(whole / "runs.csv"), rows(whole / "series.csv")
    assert len({row["run_key"] for row in runs}) == len(runs) == 24
    assert [row["change.alarm:fired"] for row in runs[:4]] == ["", "9", "", "5"]
    assert [runs[3][f"Total:{kind}"] for kind in ("sum", "at@7", "first>3 and Wild == 1")] == ["191", "29", "5"]

    for shard in "01":
        cli(f"--shard {shard}/2 --out s{shard} --spec", spec)
    cli("--merge s0 s1 --out merged")
    assert not computed(cli("--json --resume --out merged --spec", spec))
    assert tables("merged") == tables(whole)
    subcommand("verify merged --models", FILE)
    later = write_spec(
        tmp_path, name="later", **STUDY | {"change": [*CHANGES[:2], CHANGES[2] | {"tick": 5}, *CHANGES[3:]]}
    )
    assert len(computed(cli("--json --out later --reuse whole --spec", later))) == 23  # the table sets that tick
    other = write_spec(
        tmp_path, name="other", **STUDY | {"change": [CHANGES[0], CHANGES[1] | {"when": "Total>1"}, *CHANGES[2:]]}
    )
    assert "change[1].when is" in cli("--resume --out whole --spec", other, status=1).err

    for run in (1, 3, 9, 13):
        printed = subcommand(f"replay whole {run} --models", FILE)
        cli(shlex.join(shlex.split(re.search("henad-cli .*", printed.out + printed.err)[0])[1:]))
        last = [row for row in series if row["run_id"] == str(run)][-1]
        assert {"run_id": str(run), **rows("run.csv")[-1]} == last

    figure = drawn(henad.load(whole), configs=[1, 3])["series Total"]
    bars = [row for layer in figure.panels[0]["layer"] for row in layer["data"]["values"]]
    assert [(row["tick"], row["until"]) for row in bars if row["change"] == "alarm"] == [(9, 13), (5, 9)]
    assert "early multiplies rate by its multiplier from its start until its end" in figure.caption


def test_a_search_finds_when_to_change(tmp_path):
    space = [{"change": "rate.tick", "range": {"min": 0, "max": 11}}, {"change": "rate.times", "values": [2, 3]}]
    cli("--spec", write_spec(tmp_path, change=[RATE], search=SEARCH | {"space": space}), "--out", tmp_path / "out")
    subcommand("confirm --reps 2", tmp_path / "out", "--models", FILE)
    subcommand("verify", tmp_path / "out", "--models", FILE)
    results = henad.load(tmp_path / "out")
    ticks, times = (results.best[f"change.rate.{key}"].astype(float) for key in ("tick", "times"))
    assert list(results.best["pooled_objective"]) == list(ticks + (STEPS - ticks) * times)
    assert list(results.confirmation["confirmed_score"]) == list(results.best["pooled_objective"][:5])


@pytest.mark.parametrize("threads", [1, 4])
def test_a_grids_tables_follow_a_change(tmp_path, threads):
    flags = "sir --set grid_width=200 --set grid_height=200 --steps 12 --change infection_rate*0@4..8"
    cli(flags, f"--threads {threads} --out", tmp_path / "out")
    run, series = rows(tmp_path / "out" / "runs.csv")[0], rows(tmp_path / "out" / "series.csv")
    sir, size = henad.built_in_models()["sir"], {"grid_width": 200, "grid_height": 200}
    simulation = henad.Simulation(sir, size, seed=int(run["seed"]), strategies=False)
    for tick, rate in ((4, 0), (8, 0.3), (12, 0.3)):
        simulation.run_to(tick)
        simulation.set("infection_rate", rate)
    assert series[4]["Susceptible"] == series[8]["Susceptible"] != series[9]["Susceptible"]
    assert float(series[-1]["Infected"]) == simulation.sample()["Infected"]


def test_a_gpu_gives_the_cpus_tables(tmp_path, adapter):
    trouble = [{"change": "count.value", "values": [7, 900]}, {"param": "fails_above", "values": [6, 100]}]
    study = STUDY | {"block": [*STUDY["block"], {"factors": trouble}]}
    study["run"] = study["run"] | {"stop": {"condition": "Total > 40 and Wild == 1 or Rate < 0"}}
    for device in ("cpu", "gpu"):
        cli("--spec", write_spec(tmp_path, **study), f"--device {device} --out", tmp_path / device, status=None)
    on_cpu = tables(tmp_path / "cpu")
    assert tables(tmp_path / "gpu") == on_cpu
    assert {row["stop_reason"] for row in on_cpu["runs.csv"]} == {"steps", "condition", "fault"}
    assert on_cpu["runs.csv"][-1]["population"] != "0"
    assert "takes no changes" in cli("gpu_sir --change infection_rate=0@1 --dry-run", status=1).err
