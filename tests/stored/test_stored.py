"""Directories that released versions wrote must keep opening. Add to them, and never change one."""

import shutil
from pathlib import Path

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


def test_runs_on_a_table_that_is_now_ambiguous_still_verify():
    """Its data file has the rows `3,7` and `5,8`."""
    stored = HERE / "0.2.0-pairs"
    assert "may be one number or two" in cli("exits --steps 1 --models", stored / "model/exits.py", status=1).err
    assert "2 runs computed again" in subcommand("verify --all --trust-stored-model", stored).out
