"""Version 0.2.0 left the values outside a histogram's edges out of its total. It wrote `0.2.0-wrong/`.

Only the sweep's last config, of height 1.5, is wrong. Its runs have the keys that right ones have.
"""

import shutil
from pathlib import Path

import pytest

import henad
from henad.study.workflow import steps
from henad.study.workflow.studies import Studies
from tests.support import cli, computed, manifest, rows, snapshot, subcommand, tables

CAUSE = (
    "do not repeat",
    "'Height.total:final' in runs.csv is '8', but computing it again gives '16'",
    "henad-py 0.2.0",
)


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "0.2.0-wrong", tmp_path / "copy"))


def totals(directory):
    return {run["Height.total:final"] for run in rows(Path(directory, "runs.csv"))}


def edit_spec(old, new):
    Path("sweep.toml").write_text(Path("sweep.toml").read_text().replace(old, new))


@pytest.mark.parametrize("study", ["sweep", "search"])
def test_they_open_but_are_neither_resumed_nor_reused(study):
    before = snapshot(study) | {".lock": b""}
    assert henad.load(study).runs["Height.total:final"].min() == 8
    refused = cli(f"--spec {study}.toml --resume --out {study}", status=1).err
    reused = cli(f"--spec {study}.toml --reuse {study} --out new").err
    assert all(part.partition(" is ")[0] in text for part in CAUSE for text in (refused, reused))
    assert f"0 runs from {study}" in reused and totals("new") == {"16"} and snapshot(study) == before
    assert [run["run_key"] for run in rows("new/runs.csv")] == [run["run_key"] for run in rows(f"{study}/runs.csv")]


def test_a_later_source_gives_what_a_refused_one_had():
    cli("--spec sweep.toml --out right")
    result = cli("--json --spec sweep.toml --reuse sweep right --out new")
    assert computed(result) == [] and "40 runs from right" in result.err and tables("new") == tables("right")
    assert [each["directory"] for each in manifest("new")["extensions"]["reused"]] == ["right"]


def test_the_configs_that_it_got_right_are_reused():
    edit_spec(", 1.5]", ", 0.9]")
    result = cli("--json --spec sweep.toml --reuse sweep --out new")
    assert computed(result) == list(range(32, 40)) and "32 stored runs came out the same again" in result.err


def test_they_are_not_merged_with_new_shards():
    # As if that version had computed the first of two shards.
    for name in ("runs.csv", "series.csv"):
        header, *lines = Path("sweep", name).read_text().splitlines(keepends=True)
        Path("sweep", name).write_text(header + "".join(line for line in lines if int(line.split(",")[0]) % 2 == 0))
    Path("sweep/manifest.json").write_text(Path("sweep/manifest.json").read_text().replace('"count": 1', '"count": 2'))
    cli("--spec sweep.toml --shard 1/2 --out other")
    assert "Give its file with --models" in cli("--merge sweep other --out merged", status=1).err
    for model in ("--models slope.py", "--trust-stored-model"):
        refused = cli("--merge sweep other --out merged", model, status=1).err
        assert all(part in refused for part in ("cannot merge 'sweep'", *CAUSE))
    assert not Path("merged").exists()


@pytest.mark.parametrize("place", ["kept results", "an unfinished shard"])
def test_the_workflow_takes_none_of_them(place):
    def choose():
        studies = Studies({"spec": "sweep.toml", "shards": 1}, Path())
        studies.choose()
        return studies.current("sweep")

    old = choose()
    steps.freeze(old, Path("sweep.toml"))
    shutil.copytree("sweep", old.shards / "0" if "shard" in place else "work/sweep/kept-1/tables")
    folder = choose()
    assert folder.version.repeat == 1
    steps.freeze(folder, Path("sweep.toml"))
    assert choose() == folder
    assert all(part in subcommand("workflow seed", folder.path).err for part in CAUSE)
    subcommand("workflow shard", folder.path, "0")
    subcommand("workflow merge", folder.path)
    assert totals(folder.tables) == {"16"}
