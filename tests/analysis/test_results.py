import csv
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import henad
from henad.analysis import grouping, skimming
from henad.store import reader
from tests.analysis.studies import command, interrupt, search, study, sweep

FLAGS = "walk --vary mode=all --vary mirrored=all --vary p=0,1 --reps 4 --steps 6 --reduce 'Position:first>1'"
TIMINGS = ["build_ms", "wall_ms", "steps_per_s"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("load") / "whole", FLAGS, status=3)


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "copy")


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_seeds_are_exact_and_options_keep_their_names(whole):
    runs, written = henad.load(whole).runs, rows_of(whole / "runs.csv")
    assert runs["seed"].dtype == "uint64"
    assert runs["seed"].max() > 2**63
    assert runs["seed"].tolist() == [int(row["seed"]) for row in written]
    assert list(runs["mode"].cat.categories) == ["None", "NA", "1"]
    assert runs["mode"].tolist() == [row["mode"] for row in written]
    assert (runs["mirrored"].dtype, runs["p"].dtype) == (bool, float)
    assert runs["status"].value_counts()[["ok", "panicked"]].tolist() == [24, 24]


def test_a_parameter_named_like_a_column_of_the_tables_keeps_its_own(whole, copy):
    """We refuse such a model, but Henad does not."""
    for name in ("manifest.json", "runs.csv"):
        (copy / name).write_text((copy / name).read_text().replace("mirrored", "ticks"))
    runs, expected = henad.load(copy).runs, henad.load(whole).runs
    assert_frame_equal(runs, expected.rename(columns={"mirrored": "param.ticks"}))


def test_the_summary_is_that_of_the_file_however_the_rows_are_cut_up(whole, monkeypatch):
    monkeypatch.setattr(reader, "CHUNK_BYTES", 700)
    monkeypatch.setattr(grouping, "_CELLS_IN_A_GROUP", 300)
    statistics = slice("runs", None)
    written = pd.read_csv(whole / "summary.csv").loc[:, statistics]
    assert_frame_equal(henad.load(whole).summary.loc[:, statistics], written, check_dtype=False, rtol=1e-8)


@settings(max_examples=25)
@given(st.permutations(range(48)) | st.just(range(48)), st.sets(st.integers(0, 47), min_size=1), st.integers(1, 200))
def test_skimming_finds_each_row_of_some_runs_in_a_file_of_any_order(whole, tmp_path_factory, order, wanted, stretch):
    copy = shutil.copytree(whole, tmp_path_factory.mktemp("skimmed") / "copy")
    header, *lines = (whole / "series.csv").read_text().splitlines(keepends=True)
    (copy / "series.csv").write_text(header + "".join(sorted(lines, key=lambda x: order.index(int(x.split(",")[0])))))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(skimming, "_STRETCH_BYTES", stretch)
        patch.setattr(reader, "CHUNK_BYTES", 900)
        results = henad.load(copy)
        results.edited = []  # as if the study had written them in this order
        found = pd.concat(results.series_chunks(np.array(sorted(wanted)), skim=True))
    expected = pd.read_csv(whole / "series.csv").query("run_id in @wanted")
    np.testing.assert_allclose(found.sort_values("run_id", kind="stable"), expected)


@pytest.mark.parametrize("has_hashes", [True, False])
def test_skimming_names_the_line_of_a_damaged_row_of_any_run(copy, monkeypatch, has_hashes):
    monkeypatch.setattr(skimming, "_STRETCH_BYTES", 50)
    lines = (copy / "series.csv").read_text().splitlines(keepends=True)
    lines[99] = lines[99].replace(",", ",x", 1)
    (copy / "series.csv").write_text("".join(lines))
    results = henad.load(copy)
    if not has_hashes:
        results.manifest.extensions.tables.clear()
    with pytest.raises(henad.HenadError, match="line 100: the record is damaged"):
        list(results.series_chunks(np.array([0]), skim=True))


def test_shards_read_as_the_whole_sweep(whole, tmp_path):
    shards = [sweep(tmp_path / f"shard-{index}", f"{FLAGS} --shard {index}/3", status=3) for index in (2, 0, 1)]
    expected = henad.load(whole)
    for found in (henad.load(*shards), henad.load(shards), henad.load(tmp_path)):
        assert found.complete
        assert_frame_equal(found.runs.drop(columns=TIMINGS), expected.runs.drop(columns=TIMINGS))
        assert_frame_equal(found.series, expected.series)
        assert_frame_equal(found.summary, expected.summary)

    one = henad.load(shards[0])
    assert not one.complete
    assert one.runs["run_id"].tolist() == list(range(2, 48, 3))
    with pytest.raises(henad.HenadError, match="both hold shard 2/3"):
        henad.load(shards[0], shards[0])
    with pytest.raises(henad.HenadError, match="differ in their shard count"):
        henad.load(shards[0], whole)
    with pytest.raises(henad.HenadError, match="differ in their plan"):
        henad.load(shards[0], sweep(tmp_path / "other", "walk --steps 1 --reps 4 --shard 0/3"))


def test_an_unfinished_directory_gives_its_whole_runs_only(copy):
    results = henad.load(interrupt(copy, 10))
    assert not results.complete
    assert results.runs["run_id"].tolist() == sorted(set(results.series["run_id"])) == list(range(10))
    assert results.summary["runs"].tolist() == [4, 4, 2]


def test_a_directory_without_tables_gives_typed_empty_frames(whole, copy):
    for name in ("runs.csv", "series.csv"):
        (copy / name).unlink()
    empty, full = henad.load(copy), henad.load(whole)
    for name in ("runs", "series", "summary"):
        assert getattr(empty, name).empty
        assert getattr(empty, name).dtypes.to_dict() == getattr(full, name).dtypes.to_dict()


def test_the_stored_model_is_never_run(copy, tmp_path):
    (stored,) = (copy / "model").rglob("*.py")
    stored.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert len(henad.load(copy).runs) == 48
    assert command("summarize", copy) == command("report", copy) == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",NA,", ",N/A,", "'N/A' is not one of None, NA, 1"),
        (",false,", ",no,", "runs.csv' is damaged"),
        (",", ";", "spreadsheet"),
        (",false,", ",true,", "line 2: the run key does not match"),
    ],
)
def test_a_damaged_table_is_refused_with_its_cause(copy, old, new, message):
    (copy / "runs.csv").write_text((copy / "runs.csv").read_text().replace(old, new))
    with pytest.raises(henad.HenadError, match=message):
        _ = henad.load(copy).runs


def test_a_row_that_was_pasted_twice_is_not_counted_twice(copy):
    text = (copy / "runs.csv").read_text()
    (copy / "runs.csv").write_text(text + text.splitlines(keepends=True)[2])
    for frame in ("runs", "summary"):
        with pytest.raises(henad.HenadError, match="run 1 appears twice"):
            getattr(henad.load(copy), frame)


def test_what_is_not_there_is_named(whole, tmp_path):
    with pytest.raises(henad.HenadError, match="not a result directory"):
        henad.load(tmp_path)
    with pytest.raises(henad.HenadError, match=r"holds a sweep, which has no best\.csv"):
        _ = henad.load(whole).best


@pytest.mark.parametrize(("algorithm", "tables"), [("genetic", "generations best"), ("pse", "archive")])
def test_search_tables_hold_what_the_files_do(tmp_path, algorithm, tables):
    results = henad.load(search(tmp_path / "out", algorithm))
    for name in ("evaluations", "batches", *tables.split()):
        frame, written = getattr(results, name), rows_of(tmp_path / "out" / f"{name}.csv")
        header = (tmp_path / "out" / f"{name}.csv").read_text().partition("\n")[0].split(",")
        assert len(frame) == len(written) > 0
        assert list(frame) == header
        if "mode" in frame:
            assert frame["mode"].tolist() == [row["mode"] for row in written]
    assert results.evaluations["first_parent_id"].dtype == "Int64"


def test_a_search_over_networks_gives_their_names(tmp_path):
    objective = {"column": "Infected:max", "goal": "maximize"}
    table = {"algorithm": "random", "max_evaluations": 8, "batch_size": 8, "objective": objective}
    table["space"] = [{"param": "network", "levels": "all"}]
    results = henad.load(
        study(tmp_path / "out", model="virus_network", set={"num_agents": 30}, run={"steps": 2}, search=table)
    )
    assert set(results.best["network"]) == {"Random", "Geometric"}
    assert results.runs["seed"].dtype == "uint64"
