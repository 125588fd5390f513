"""Directories that released versions wrote must keep opening. Add to them, and never change one."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import henad
from tests.support import cli, computed, rows, subcommand, tables

HERE = Path(__file__).parent
# A directory, the spec beside it that it came from, its flags and its number of runs.
STORED = [
    ("0.1.0/sweep", "sweep.toml", "", 14),
    ("0.1.0/shard", "sweep.toml", "--shard 1/3", 5),
    ("0.1.0/search", "search.toml", "", 24),
    ("0.1.0/own-model", "own-model.toml", "", 4),
    ("0.2.0/sweep", "sweep.toml", "", 12),
    ("0.2.0/shard", "sweep.toml", "--shard 1/3", 4),
    ("0.2.0/search", "search.toml", "", 12),
    ("0.2.0/calibration", "calibration.toml", "", 24),
    ("0.2.0/own-model", "own-model.toml", "", 4),
    ("0.4.0/posterior", "posterior.toml", "", 31),
    ("0.4.0/scenarios", "scenarios.toml", "", 9),
    ("0.4.0/shard", "scenarios.toml", "--shard 1/2", 4),
    ("0.4.0/precision", "precision.toml", "", 18),
    ("0.4.0/screening", "screening.toml", "", 12),
    ("0.4.0/cma-es", "cma-es.toml", "", 18),
    ("0.4.0/front", "front.toml", "", 18),
]


@pytest.mark.parametrize(("name", "spec", "flags", "runs"), STORED)
def test_it_opens_verifies_and_resumes(tmp_path, name, spec, flags, runs):
    stored = HERE / name
    copy = shutil.copytree(stored, tmp_path / "copy")
    assert henad.load(copy).runs["seed"].tolist() == [int(run["seed"]) for run in rows(stored / "runs.csv")]
    assert f"{runs} runs computed again" in subcommand("verify --all --trust-stored-model", copy).out

    lines = (copy / "runs.csv").read_bytes().splitlines(keepends=True)
    (copy / "runs.csv").write_bytes(b"".join(lines[:-2]))
    assert len(computed(cli("--json --resume --spec", stored.parent / spec, flags, "--out", copy))) == 2
    assert tables(copy) == tables(stored)
    assert_same_records(copy, stored)


def assert_same_records(directory, stored):
    for file in stored.glob("*.parquet"):
        pd.testing.assert_frame_equal(pd.read_parquet(directory / file.name), pd.read_parquet(file))


@pytest.mark.parametrize("name", [name for name, *_ in STORED])
def test_its_frames_hold_every_number_of_its_tables(name):
    results = henad.load(HERE / name)
    for file in (HERE / name).glob("*.csv"):
        if file.stem not in ("summary", "proposals", "design"):  # these have no frame of the same columns
            written, frame = pd.read_csv(file), getattr(results, file.stem)
            assert len(frame) == len(written), file.name
            for column in written.dropna(axis=1, how="all").select_dtypes("number"):
                assert frame[column].astype(float).tolist() == pytest.approx(written[column].tolist(), nan_ok=True)


def test_scenarios_over_a_posterior_keep_their_names_dates_logs_and_report(tmp_path):
    results = henad.load(copy := shutil.copytree(HERE / "0.4.0/scenarios", tmp_path / "copy"))
    posterior = henad.load(HERE / "0.4.0/posterior").posterior
    assert posterior["weight"].sum() == pytest.approx(1) and set(results.draws["chance"]) <= set(posterior["chance"])
    assert results.scenarios["scenario"].unique().tolist() == ["No measures", "Closure", "Closure on alarm"]
    assert results.series["date"].max() == pd.Timestamp("2024-03-09")
    infections, people = results.logs["infections"], results.agents["Person"]
    assert infections.groupby("run_id").size().tolist() == results.runs["Cases.total:sum"].tolist()
    assert set(infections["place"]) == {"école", "street"} and infections["source"].isna().sum() == 2 * 9
    assert len(people) == 24 * 9 and (people["state"] != "WELL").sum() == len(infections)
    subcommand("report", copy)
    assert "<title>What a closure averts" in (copy / "report.html").read_text()


def test_a_shard_merges_with_a_new_one(tmp_path):
    stored = HERE / "0.4.0"
    shard = shutil.copytree(stored / "shard", tmp_path / "old")
    cli("--spec", stored / "scenarios.toml", "--shard 0/2 --out", tmp_path / "new")
    cli("--trust-stored-model --merge", shard, tmp_path / "new", "--out", tmp_path / "merged")
    assert tables(tmp_path / "merged") == tables(stored / "scenarios")
    assert_same_records(tmp_path / "merged", stored / "scenarios")


def test_a_killed_study_goes_on_from_its_journals(tmp_path):
    stored = HERE / "0.4.0"
    copy, kept = shutil.copytree(stored / "killed", tmp_path / "copy"), len(rows(stored / "killed/runs.csv"))
    assert computed(cli("--json --resume --spec", stored / "scenarios.toml", "--out", copy)) == list(range(kept, 9))
    assert 0 < kept < 9 and tables(copy) == tables(stored / "scenarios")
    assert_same_records(copy, stored / "scenarios")


def test_a_saved_simulation_goes_on():
    model = henad.load_models(HERE / "0.4.0/outbreak.py")["outbreak"]
    simulation = henad.Simulation.load(HERE / "0.4.0/outbreak.henad", model)
    assert (simulation.tick, simulation.params) == (6, {"chance": 0.6, "days_ill": 5.0})
    assert simulation.fired == {"days_ill": 1} and len(simulation.logs["infections"]) == 17
    simulation.run_to(12)
    assert simulation.sample(cumulative=True) == {"Ill": 3, "Cases.child": 8, "Cases.adult": 13, "Cases.total": 21}


def test_runs_on_a_table_that_is_now_ambiguous_still_verify():
    """Its data file has the rows `3,7` and `5,8`."""
    stored = HERE / "0.2.0-pairs"
    assert "may be one number or two" in cli("exits --steps 1 --models", stored / "model/exits.py", status=1).err
    assert "2 runs computed again" in subcommand("verify --all --trust-stored-model", stored).out
