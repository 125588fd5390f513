"""Logs and tables of agents through resumes, shards, merges, reuse and checks."""

import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import henad
from henad.engine.executor import Cancel
from henad.explore.events import Warned, Written
from henad.kernels.table_piece import MISSING, TablePiece
from henad.model.table_schema import ColumnSchema, TableSchema
from henad.plan.series import ScratchFile
from henad.store import parquet, recorded
from tests.records.outbreak import Outbreak, Till
from tests.support import ROOT, cli, computed, forget_table_hashes, snapshot, subcommand, tables

MODELS = ("--models", ROOT / "tests/records/outbreak.py")
RECORD = "--log infections --log coughs --agents Person --agents-every 3"
BASE = (*MODELS, "outbreak --steps 5", RECORD)
STUDY = (*BASE, "--vary chance=0,0.2,0.9")
INFECTIONS = "logs.infections.parquet"


def everything(directory):
    """Parquet files are compared byte for byte."""
    assert not list(directory.glob("*journal*"))
    return tables(directory) | {path.name: path.read_bytes() for path in directory.glob("*.parquet")}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    directory = tmp_path_factory.mktemp("whole")
    cli(*STUDY, "--reps 4 --out", directory)
    return directory


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "copy")


def resume(directory, *flags):
    return computed(cli(*STUDY, "--reps 4 --resume --json", *flags, "--out", directory))


def test_the_frames(whole):
    results = henad.load(whole)
    infections, people = results.logs["infections"], results.agents["Person"]
    assert (list(results.logs), list(results.agents)) == (["coughs", "infections"], ["Person"])
    assert " ".join(map(str, infections.dtypes)) == "int64 int64 Int64 Int64 category float64 bool"
    assert infections.groupby("run_id").size().tolist() == results.runs["Cases:final"].tolist()
    assert people.groupby("tick").size().to_dict() == {0: 480, 3: 480, 5: 480}
    pd.testing.assert_frame_equal(infections, pd.read_parquet(whole / INFECTIONS))
    (some,) = results.logs.chunks("infections", [9, 2])
    assert some["target"].tolist() == infections["target"][infections["run_id"].isin([2, 9])].tolist()
    with pytest.raises(henad.HenadError, match="unknown table 'infection'"):
        results.logs["infection"]
    assert results.agents.get("Sheep") is None
    subcommand("verify", whole, *MODELS)
    subcommand("replay", whole, "7", *MODELS)


def test_shards_load_and_merge_as_the_whole(whole, tmp_path):
    shards = [tmp_path / "shards" / str(index) for index in range(5)]
    for index, shard in enumerate(shards):
        cli(*STUDY, f"--reps 4 --shard {index}/5 --out", shard)
    pd.testing.assert_frame_equal(henad.load(tmp_path / "shards").logs["coughs"], henad.load(whole).logs["coughs"])
    assert set(henad.load(shards[1], shards[3]).agents["Person"]["run_id"]) == {1, 3, 6, 8, 11}
    cli("--merge", *shards, "--out", tmp_path / "merged")
    assert everything(tmp_path / "merged") == everything(whole)
    cli("--merge", *shards[1:], "--out", tmp_path / "lacking", status=None)
    assert resume(tmp_path / "lacking") == [0, 5, 10]
    assert everything(tmp_path / "lacking") == everything(whole)


def test_more_replicates_and_reuse_renumber_the_rows(whole, tmp_path):
    cli(*STUDY, "--reps 2 --out", tmp_path / "grown")
    assert len(resume(tmp_path / "grown")) == 6
    cli(*BASE, "--vary chance=0.9,0.5,0,0.9 --reps 3 --out", tmp_path / "other")
    assert len(resume(tmp_path / "reusing", "--reuse", tmp_path / "other")) == 6
    assert everything(tmp_path / "grown") == everything(tmp_path / "reusing") == everything(whole)


def test_a_resume_with_nothing_to_do_leaves_the_files(copy):
    before = (copy / INFECTIONS).stat().st_ino
    assert resume(copy) == []
    assert (copy / INFECTIONS).stat().st_ino == before


def test_other_tables_are_another_study(copy):
    refused = cli(*STUDY, "--agents Person.age --reps 4 --resume --out", copy, status=1)
    assert "measure.agents" in refused.err


@pytest.fixture(scope="module")
def unfinished(tmp_path_factory):
    """As a kill just before the end leaves it."""
    directory = tmp_path_factory.mktemp("unfinished")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorded.TableFiles, "seal", lambda files: None)
        cli(*STUDY, "--reps 4 --out", directory)
    forget_table_hashes(directory)
    return directory


@pytest.mark.slow
@settings(max_examples=20)
@given(data=st.data())
def test_any_files_cut_anywhere_are_made_whole(whole, unfinished, tmp_path_factory, data):
    directory = shutil.copytree(unfinished, tmp_path_factory.mktemp("cut"), dirs_exist_ok=True)
    paths = sorted([*directory.glob("*.journal"), directory / "runs.csv"])
    for path in data.draw(st.lists(st.sampled_from(paths), unique=True, min_size=1)):
        content = path.read_bytes()
        kept = len(content) * data.draw(st.integers(0, 100)) // 100
        has_zeros = path.suffix == ".journal" and data.draw(st.booleans())  # as after a power cut
        path.write_bytes(content[:kept] + bytes((len(content) - kept) * has_zeros))
    resume(directory)
    assert everything(directory) == everything(whole)


def test_a_cancelled_study_is_read_and_goes_on(whole, tmp_path):
    spec, cancel = henad.load(whole).spec, Cancel()
    spec.models = []
    options = {"models": [Outbreak], "threads": 1}
    ended = henad.run(
        spec, tmp_path, cancel=cancel, on_event=lambda x: isinstance(x, Written) and cancel.set(), **options
    )
    assert ended.end == "aborted" and not list(tmp_path.glob("*.parquet"))
    results, everyone = henad.load(tmp_path), henad.load(whole).agents["Person"]
    expected = everyone["load"][everyone["run_id"].isin(results.runs["run_id"])]
    assert results.agents["Person"]["load"].tolist() == expected.tolist() != []
    henad.run(spec, tmp_path, resume=True, **options)
    assert (tmp_path / INFECTIONS).read_bytes() == (whole / INFECTIONS).read_bytes()


def test_a_lost_file_is_noticed_and_computed_again(whole, copy):
    (copy / INFECTIONS).unlink()
    with pytest.raises(henad.HenadError, match="does not have the rows of run 0"):
        henad.load(copy).logs["infections"]
    assert f"{INFECTIONS} does not have this run's rows" in subcommand("verify", copy, *MODELS, status=1).err
    assert len(resume(copy)) == 12
    assert everything(copy) == everything(whole)


def test_a_damaged_file_is_refused_and_left(copy):
    (copy / INFECTIONS).write_bytes((copy / INFECTIONS).read_bytes()[:-20])
    before = snapshot(copy)
    assert "is damaged" in cli(*STUDY, "--reps 4 --resume --out", copy, status=1).err
    assert snapshot(copy) == before


@pytest.mark.parametrize(("column", "value"), [("target", 39), ("layer", "bus"), ("dose", 7.5), ("source", None)])
def test_an_edited_cell_is_found(copy, tmp_path, column, value):
    table = pq.read_table(copy / INFECTIONS)
    rows = table.to_pylist()
    rows[-1][column] = value
    pq.write_table(pa.Table.from_pylist(rows, table.schema), copy / INFECTIONS)
    found = f"run 11: '{column}' at tick {rows[-1]['tick']} in {INFECTIONS} is '{value}'"
    assert found in subcommand("verify", copy, *MODELS, status=1).err
    assert found in cli(*STUDY, "--reps 5 --resume --out", copy, status=1).err
    assert len(resume(tmp_path / "reusing", "--reuse", copy)) == 12


def test_a_search_resumes_and_reuses(tmp_path):
    search = {
        "algorithm": "random",
        "max_evaluations": 6,
        "batch_size": 2,
        "objective": {"column": "Cases:final", "goal": "maximize"},
        "space": [{"param": "chance", "range": {"min": 0.1, "max": 0.9}}],
    }
    measure = {"logs": ["coughs", "infections"], "agents": ["Person"]}
    spec = {"model": Outbreak, "run": {"steps": 3, "replicates": 2}, "measure": measure, "search": search}
    henad.run(spec, tmp_path / "first")
    assert henad.run(spec, tmp_path / "reusing", reuse=tmp_path / "first").skipped == 12
    assert everything(tmp_path / "reusing") == everything(tmp_path / "first")
    (tmp_path / "reusing" / INFECTIONS).unlink()
    henad.run(spec, tmp_path / "reusing", resume=True)
    assert everything(tmp_path / "reusing") == everything(tmp_path / "first")


def test_long_logs_of_a_plain_model_come_from_its_processes(tmp_path):
    spec = {"model": Till, "set": {"customers": 35_000}, "run": {"steps": 4, "replicates": 2}}
    henad.run({**spec, "measure": {"logs": ["sales"]}}, tmp_path, threads=2)
    sales = henad.load(tmp_path).logs["sales"]
    assert sales["count"].tolist() == [*range(140_000)] * 2
    assert sales["item"].isna().sum() == 8 * 11_667


def test_long_logs_merge_and_verify(tmp_path):
    study = (
        *MODELS,
        "outbreak --set people=2000 --vary coughing=1,0,0.01 --steps 300 --reps 2",
        RECORD.split("--agents-")[0],
    )
    cli(*study, "--out", tmp_path / "whole")
    for index in range(2):
        cli(*study, f"--shard {index}/2 --out", tmp_path / str(index))
    cli("--merge", tmp_path / "0", tmp_path / "1", "--out", tmp_path / "merged")
    assert pq.ParquetFile(tmp_path / "whole/logs.coughs.parquet").num_row_groups > 2
    assert everything(tmp_path / "merged") == everything(tmp_path / "whole")
    subcommand("verify", tmp_path / "merged", *MODELS)


def test_the_plan_projects_the_size(tmp_path):
    study = (*BASE, "--set people=3000 --reps 20")
    planned = cli(*study, "--dry-run --json").lines()[0]["recorded"]
    cli(*study, "--out", tmp_path)
    for key, projected in planned.items():
        path = tmp_path / f"{key}.parquet"
        assert projected["rows"] == pytest.approx(pq.read_metadata(path).num_rows, rel=0.1)
        assert projected["bytes"] == pytest.approx(path.stat().st_size, rel=0.35)
    assert "agents.Person.parquet, about 180,000 rows" in cli(*study, "--dry-run").out


def test_a_study_that_would_fill_the_disk_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path, usage=shutil.disk_usage: usage(path)._replace(free=1000))
    events, spec = [], {"model": Till, "run": {"steps": 4, "replicates": 50}, "measure": {"logs": ["sales"]}}
    henad.run(spec, tmp_path, on_event=events.append, threads=1)
    assert [event.kind for event in events if isinstance(event, Warned)] == ["recorded_size"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("outbreak --log infection", "unknown log 'infection'"),
        ("outbreak --agents People.age", "unknown kind of agent 'People'"),
        ("outbreak --agents Person.aeg", "unknown field of Person 'aeg'"),
        ("outbreak --agents Person --agents-every 3 --stats-every 2", "a multiple of stats_every"),
        ("outbreak --agents-every 3", "needs the fields"),
        ("outbreak --log coughs --device gpu", "a GPU cannot record"),
        ("till --agents Customer", "has no henad.Agent"),
        ("sir --log infections", "has no log"),
    ],
)
def test_a_wrong_request(flags, message):
    assert message in cli(*MODELS, flags, "--dry-run", status=1).err


VALUES = {
    "int": st.integers(-(2**63), 2**63 - 1).filter(lambda value: value != MISSING),
    "float": st.floats(allow_nan=False),
    "bool": st.booleans(),
    "str": st.text(st.characters(codec="utf-8"), max_size=3),
    "date": st.dates(),
}
TABLE = TableSchema("logs", "all", tuple(ColumnSchema(type, type, is_optional=True) for type in VALUES))
ROWS = st.lists(st.fixed_dictionaries({type: st.none() | values for type, values in VALUES.items()}), max_size=6)


def piece_of(run_id, rows):
    texts = list({row["str"]: None for row in rows if row["str"] is not None})
    word = {"int": int, "bool": int, "str": texts.index, "float": lambda value: np.float64(value).view(np.int64)}
    word["date"] = lambda value: np.datetime64(value).astype(np.int64)
    words = [[MISSING if row[type] is None else word[type](row[type]) for row in rows] for type in VALUES]
    return TablePiece(
        tuple(np.array(x, np.int64) for x in ([run_id] * len(rows), range(len(rows)), *words)), {5: texts}
    )


@given(runs=st.lists(ROWS, min_size=1, max_size=6), sealed=st.booleans(), spills=st.booleans(), data=st.data())
def test_any_runs_are_read_back_in_any_order(tmp_path_factory, runs, sealed, spills, data):
    files = recorded.TableFiles.of(tmp_path_factory.mktemp("table"), TABLE)
    files.journal.write_bytes(b"".join(recorded.journal_bytes(map(piece_of, range(len(runs)), runs))))
    wanted = np.array(data.draw(st.lists(st.integers(0, len(runs) - 1), min_size=1)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parquet, "_GROUP_CELLS", 21)
        patch.setattr(recorded, "MOST_HELD_CELLS", 24)
        if sealed:
            files.seal()
        table, scratch = {0: recorded.StoredTable(files)}, ScratchFile(None) if spills else None
        pieces = list(recorded.rows_of_runs(table, 0 * wanted, wanted, np.arange(len(wanted)), scratch))
    assert [row for piece in pieces for row in parquet.as_arrow(TABLE, piece).to_pylist()] == [
        {"run_id": new, "tick": tick, **row} for new, old in enumerate(wanted) for tick, row in enumerate(runs[old])
    ]


def test_a_journal_of_this_format_stays_readable(tmp_path):
    files = recorded.TableFiles.of(tmp_path, TableSchema("logs", "old", (ColumnSchema("layer", "str"),)))
    files.journal.write_bytes(
        bytes.fromhex("0200000000000000030000000000000007000000000000008cb9d0b7010201070700002c010100810292a161a162")
    )
    (piece,) = files.pieces()
    assert parquet.as_arrow(files.table, piece).to_pydict() == {"run_id": [7, 7], "tick": [0, 300], "layer": ["b", "a"]}
