import resource
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import henad
from henad.explore.events import Ended, Planned, Written
from tests.engine.counter import Counter
from tests.support import HENAD_CLI, ROOT, SMALL, cli, computed, manifest, rows, snapshot, tables, words

STUDY = f"{SMALL} --steps 12 --series-every 5 --act seed_outbreak@3 --json"
RATES = "--vary infection_rate=0.1,0.3,0.1"
COUNTER = {"models": [Counter]}


def test_the_example_study_is_the_same_on_any_lanes(tmp_path):
    spec = ROOT / "specs/sir_sweep.toml"
    cli("--spec", spec, "--threads 1 --out", tmp_path / "one")
    cli("--spec", spec, "--threads 5 --concurrent 3 --out", tmp_path / "many")
    assert tables(tmp_path / "one") == tables(tmp_path / "many")
    assert [run["status"] for run in rows(tmp_path / "one/runs.csv")] == ["ok"] * 704


def test_a_run_is_the_same_on_several_threads(tmp_path):
    for threads in (1, 3):
        result = cli(f"sir --steps 20 --json --threads {threads} --out", tmp_path / str(threads))
        assert result.lines("explore_plan")[0]["threads_per_lane"] == threads
    assert tables(tmp_path / "1") == tables(tmp_path / "3")


def test_henads_published_peak(tmp_path):
    # The peak comes before tick 25, so the rest of the published 500 steps can be left out.
    cli("sir --vary infection_rate=0.5 --reps 5 --steps 25 --streams henad-0.3 --out", tmp_path)
    assert rows(tmp_path / "summary.csv")[0]["Infected:max:mean"] == "798298.8"


@pytest.mark.parametrize(("flag", "seeds"), [("", 3), ("--independent-seeds", 6)])
def test_a_fixed_seed_still_gives_distinct_replicates(tmp_path, flag, seeds):
    cli(SMALL, f"--vary infection_rate=0.1,0.2 --reps 3 --seed 42 --steps 20 {flag} --out", tmp_path)
    assert len({run["seed"] for run in rows(tmp_path / "runs.csv")}) == seeds


def test_the_last_step_is_kept_and_a_condition_that_never_held_is_empty(tmp_path):
    cli(SMALL, "--warmup 3 --steps 10 --stats-every 4 --reduce 'Infected:first<0' --out", tmp_path)
    series, (run,), (config,) = (rows(tmp_path / f"{name}.csv") for name in ("series", "runs", "summary"))
    assert [sample["tick"] for sample in series] == ["3", "7", "11", "13"]
    assert run["Infected:final"] == series[-1]["Infected"]
    assert (run["Infected:first<0"], config["Infected:first<0:n"]) == ("", "0")


steps = st.tuples(st.integers(1, 4), st.integers(0, 2), st.sampled_from(["reuse", "deal", "merge"]), st.booleans())


@settings(max_examples=15)
@given(history=st.lists(steps, min_size=1, max_size=3), scheme=st.sampled_from(["", "--independent-seeds"]))
@pytest.mark.slow
def test_any_split_into_shards_resumes_and_reuses_gives_the_same_tables(tmp_path_factory, history, scheme):
    base, study, reps = tmp_path_factory.mktemp("split"), f"{STUDY} {RATES} {scheme}", 1
    sources, done = [], 0
    for stage, (count, more, how, lose_one) in enumerate(history):
        reps += more
        shards = [base / str(stage) / str(index) for index in range(count)]
        reuse = ("--reuse", *sources) if sources else ()
        if how == "deal" and sources:
            cli(study, f"--reps {reps} --deal {count}", *reuse, "--out", base / str(stage))
            reuse = ()
        ran = 0
        for index, shard in enumerate(shards[: max(1, count - lose_one)]):
            ran += len(computed(cli(study, f"--reps {reps} --shard {index}/{count} --resume", *reuse, "--out", shard)))
        assert ran <= 3 * reps - done
        sources = shards[: max(1, count - lose_one)]
        if how == "merge":
            cli("--merge", *reversed(sources), "--out", base / f"merged{stage}", status=None)
            sources = [base / f"merged{stage}"]
        done = sum(len(rows(source / "runs.csv")) for source in sources)
    cli("--merge", *sources, "--out", base / "last", status=0 if done == 3 * reps else 3)
    assert len(computed(cli(study, f"--reps {reps + 1} --resume --out", base / "last"))) == 3 * (reps + 1) - done
    cli(study, f"--reps {reps + 1} --out", base / "fresh")
    assert tables(base / "last") == tables(base / "fresh")


def test_reuse_costs_only_the_new_runs_and_keeps_the_old_cells(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    cli(STUDY, "--vary infection_rate=0.1,0.3 --reps 2 --out", old)
    before = snapshot(old)
    grown = f"{STUDY} --vary infection_rate=0.3,0.2,0.1 --reps 3"
    result = cli(grown, "--reuse", old, "--out", new)
    assert computed(result) == [2, 3, 4, 5, 8] and f"4 runs from {old}" in result.err
    assert result.lines("explore_end")[0]["skipped"] == 4
    assert before["runs.csv"].splitlines()[1].split(b",", 4)[4] in (new / "runs.csv").read_bytes()
    cli(grown, "--out", tmp_path / "fresh")
    assert tables(new) == tables(tmp_path / "fresh") and snapshot(old) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("--warmup 1", "run.warmup is 0 there and 1 here"),
        ("--seed 5", "seeds.root is 0 there and 5 here"),
        ("--streams henad-0.3", "--streams keyed"),
        ("--no-default-reducers", "measure.default_reducers is true there and false here"),
        ("--act seed_outbreak@4", "other actions"),
        ("--set recovery_rate=0.5", "recovery_rate is"),
    ],
)
def test_another_study_is_never_mixed_in(tmp_path, change, cause):
    one, other = tmp_path / "one", tmp_path / "other"
    cli(STUDY, "--reps 2 --shard 0/2 --out", one)
    before = snapshot(one)
    assert cause in cli(STUDY, change, "--reps 2 --shard 0/2 --resume --out", one, status=1).err
    reused = cli(STUDY, change, "--reps 2 --shard 1/2 --reuse", one, "--out", other)
    assert "0 runs from" in reused.err and cause in reused.err
    assert cause in cli("--merge", other, one, "--out", tmp_path / "merged", status=1).err
    assert snapshot(one) == before and not (tmp_path / "merged").exists()


def test_resumes_and_merges_that_are_refused(tmp_path):
    shard, study = tmp_path / "shard", f"{STUDY} {RATES}"
    cli(study, "--reps 2 --shard 0/2 --out", shard)
    before = snapshot(shard)
    for flags, cause in [
        ("--reps 2 --shard 0/2", "already holds results"),
        ("--reps 2 --resume", "it holds shard 0/2, not 0/1"),
        ("--reps 1 --shard 0/2 --resume", "cannot go down to 1"),
        ("--reps 3 --shard 0/2 --resume", "not in shard 0/2"),
    ]:
        assert cause in cli(study, flags, "--out", shard, status=1).err
    assert "both hold shard 0/2" in cli("--merge", shard, shard, "--out", tmp_path / "m", status=1).err
    assert "already holds results" in cli("--merge", shard, "--out", shard, status=1).err
    assert cli(study, "--reps 4 --shard 0/2 --resume --dry-run --out", shard).lines()[0]["pending"] == 3
    assert snapshot(shard) == before


def test_which_runs_a_resume_and_a_reuse_compute_again(tmp_path):
    out, study = tmp_path / "out", "counter --steps 9 --vary fail_at=-1,5,-2 --vary nan_at=-1,2 --json"
    first = cli(study, "--out", out, status=3, **COUNTER)
    statuses = ["ok", "non_finite", "panicked", "panicked", "refused", "refused"]
    assert [line["status"] for line in first.lines("explore_run")] == statuses
    assert manifest(out)["results"] == {"rows": 6, "ok": 1, "non_finite": 1, "failed": 4}
    expected = tables(out)
    assert [config["failed"] for config in expected["summary.csv"]] == list("001111")
    assert computed(cli(study, "--resume --out", out, status=3, **COUNTER)) == []
    assert computed(cli(study, "--resume --retry-failed --out", out, status=3, **COUNTER)) == [2, 3, 4, 5]
    assert computed(cli(study, "--reuse", out, "--out", tmp_path / "new", status=3, **COUNTER)) == [2, 3, 4, 5]
    assert tables(out) == tables(tmp_path / "new") == expected
    assert [(session["skipped"], session["ran"]) for session in manifest(out)["sessions"]] == [(0, 6), (6, 0), (2, 4)]


def test_a_run_that_timed_out_always_runs_again(tmp_path):
    cli(STUDY, "--timeout 0 --out", tmp_path, status=3)
    assert rows(tmp_path / "runs.csv")[0]["note"] == "timed out after 0 s at tick 1"
    assert computed(cli(STUDY, "--resume --out", tmp_path)) == [0]


def test_a_sweep_whose_first_configs_cannot_be_built_stops_before_it_writes(tmp_path):
    result = cli("counter --set fail_at=-2 --vary size=1:20 --out", tmp_path / "o", status=1, **COUNTER)
    assert "first 8 configs could not be built: while building the model, no such world" in result.err
    assert not (tmp_path / "o").exists()


def test_the_memory_budget_holds_for_a_large_config_in_the_middle():
    study = "counter --vary size=1,100000,2 --steps 10 --reps 4 --threads 8 --dry-run --json"
    plan = cli(study, "--memory 2500000", **COUNTER).lines()[0]
    assert plan["cpu_lanes"] == 3 and 2_400_000 <= plan["projected_bytes"] <= 2_500_000


def test_shards_of_other_builds_draw_a_warning(tmp_path):
    for index in range(2):
        cli(STUDY, f"--reps 2 --shard {index}/2 --out", tmp_path / str(index))
    path = tmp_path / "1/manifest.json"
    path.write_text(path.read_text().replace(manifest(path.parent)["engine"]["source_hash"], "0" * 16))
    merged = cli("--json --merge", tmp_path / "0", tmp_path / "1", "--out", tmp_path / "merged")
    assert [(line["role"], line["between_shards"]) for line in merged.lines("explore_warning")] == [
        ("engine", True),
        ("model", True),
    ]
    resumed = cli(STUDY, "--reps 2 --resume --out", tmp_path / "merged")
    assert [line["recorded"]["source_hash"] for line in resumed.lines("explore_warning")] == ["0" * 16] * 2
    assert manifest(tmp_path / "merged")["merged_shards"] == [str(tmp_path / "0"), str(tmp_path / "1")]


def test_many_shards_are_dealt_and_merged_with_few_open_files(tmp_path):
    cli(STUDY, "--reps 100 --out", tmp_path / "whole")

    def run(*parts):
        limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))  # noqa: E731
        subprocess.run([*HENAD_CLI, *words(*parts)], preexec_fn=limit, check=True, capture_output=True)

    run(STUDY, "--reps 100 --deal 60 --reuse", tmp_path / "whole", "--out", tmp_path / "shards")
    run("--merge", *(tmp_path / "shards").iterdir(), "--out", tmp_path / "merged")
    assert (tmp_path / "merged/runs.csv").read_bytes() == (tmp_path / "whole/runs.csv").read_bytes()


def test_sobol_points_are_drawn_once(tmp_path, monkeypatch):
    block = {"design": "sobol", "samples": 4, "factors": [{"param": "rate", "range": {"min": 0, "max": 1}}]}
    spec = {"model": Counter, "run": {"steps": 2}, "block": [block]}
    henad.run(spec, tmp_path / "first")
    assert [run["rate"] for run in rows(tmp_path / "first/runs.csv")] == [
        row["rate"] for row in rows(tmp_path / "first/design.csv")
    ]
    monkeypatch.delattr("SALib.sample.sobol.sample")
    assert henad.run(spec, tmp_path / "second", reuse=[tmp_path / "first"]).skipped == 12
    assert henad.run({**spec, "run": {"steps": 2, "replicates": 2}}, tmp_path / "first", resume=True).skipped == 12


def test_a_study_from_code_reports_its_events(tmp_path):
    events = []
    ended = henad.run({"model": Counter, "run": {"steps": 4, "replicates": 3}}, tmp_path, on_event=events.append)
    assert isinstance(events[0], Planned) and isinstance(events[-1], Ended) and ended.all_ok
    assert [id for event in events if isinstance(event, Written) for id in event.runs.run_ids] == [0, 1, 2]
    assert henad.run(ROOT / "specs/sir_table.toml").end == "planned"


def test_a_study_from_code_takes_numpy_values_and_one_directory_to_reuse(tmp_path):
    block = {"factors": [{"param": "rate", "values": np.linspace(0, 1, 3)}]}
    henad.run({"model": Counter, "run": {"steps": np.int64(4)}, "block": [block]}, tmp_path / "old")
    assert [run["rate"] for run in rows(tmp_path / "old/runs.csv")] == ["0", "0.5", "1"]
    spec = henad.Spec(model="counter", set={"rate": np.float64(0.5)})
    spec.run.steps = 4
    assert henad.run(spec, tmp_path / "new", reuse=tmp_path / "old", **COUNTER).skipped == 1
