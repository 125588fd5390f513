"""Whatever happens to a directory ends in a repair or a clear error, with nothing lost."""

import errno
import fcntl
import os
import resource
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from henad.durable import partial_path
from henad.errors import HenadError
from henad.store import reader
from henad.store.lock import locked
from henad.store.ranges import read_ranges
from henad.store.stored import Source
from tests.engine.counter import Counter
from tests.support import HENAD_CLI, SMALL, cli, computed, forget_table_hashes, manifest, snapshot, tables, words

STUDY = f"{SMALL} --vary infection_rate=0.1,0.3 --reps 4 --warmup 1 --steps 30 --series-every 4 --stop 'Infected > 90'"
RESUME = f"{STUDY} --json --resume --out"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    directory = tmp_path_factory.mktemp("whole")
    cli(STUDY, "--out", directory)
    return directory


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "copy")


def edit_line(path, number, change):
    lines = path.read_bytes().splitlines(keepends=True)
    lines[number - 1] = change(lines[number - 1])
    path.write_bytes(b"".join(lines))


cuts = st.none() | st.just(1.0) | st.floats(0, 1)


@given(runs=cuts, series=cuts, summary=cuts, chunk_bytes=st.sampled_from([61, 1 << 21]), zeros=st.booleans())
@pytest.mark.slow
def test_tables_that_are_cut_or_missing_are_repaired(
    whole, tmp_path_factory, monkeypatch, runs, series, summary, chunk_bytes, zeros
):
    monkeypatch.setattr(reader, "CHUNK_BYTES", chunk_bytes)
    copy = shutil.copytree(whole, tmp_path_factory.mktemp("cut"), dirs_exist_ok=True)
    left = {}
    for name, share in (("runs.csv", runs), ("series.csv", series), ("summary.csv", summary)):
        content = (copy / name).read_bytes()
        left[name] = content[: int(len(content) * (share or 0))]
        (copy / name).unlink()
        if share is not None:  # a power cut can leave zeros where appends had not reached the disk
            (copy / name).write_bytes(left[name].ljust(len(content) * zeros, b"\0"))
    series_lines = (whole / "series.csv").read_bytes().splitlines()[left["series.csv"].count(b"\n") or 1 :]
    intact = min([max(left["runs.csv"].count(b"\n") - 1, 0), *(int(line.split(b",")[0]) for line in series_lines)])
    assert computed(cli(RESUME, copy)) == list(range(intact, 8))
    assert tables(copy) == tables(whole)


def test_a_series_that_lacks_a_row_is_computed_again_and_a_merge_counts_it_missing(whole, copy, tmp_path):
    edit_line(copy / "series.csv", 3, lambda line: b"")
    merged = cli("--json --merge", copy, "--out", tmp_path / "merged", status=3)
    assert merged.lines("explore_merge")[0]["missing"] == 1
    assert manifest(tmp_path / "merged")["status"] == "incomplete"
    for directory in (copy, tmp_path / "merged"):
        assert computed(cli(RESUME, directory)) == [0]
        assert tables(directory) == tables(whole)


@pytest.mark.parametrize(
    ("name", "line", "change", "cause"),
    [
        ("runs.csv", 3, lambda text: text[:-1] + b'"note\n', "line 3: a quote is never closed"),
        ("runs.csv", 4, lambda text: text[:40] + b"\n", "line 4: the record is damaged"),
        ("runs.csv", 4, lambda text: b"\n" + text, "line 4: the record is damaged"),
        ("runs.csv", 4, lambda text: text + text, "line 5: this run appears twice"),
        ("runs.csv", 2, lambda text: text.replace(b",ok,", b",fine,"), "line 2: the status is unknown"),
        ("series.csv", 9, lambda text: b"\0\0" + text, "line 9: the record is damaged"),
        ("series.csv", 9, lambda text: text[:-2] + b"x\n", "line 9: the record is damaged"),
        ("runs.csv", 3, lambda text: text[:-3] + b"x,\n", "line 3: the record is damaged"),
        ("runs.csv", 3, lambda text: text.replace(b",0.1,", b",0.2,", 1), "line 3: the run key does not match"),
        ("runs.csv", 3, lambda text: text.replace(b",0.1,", b",10%,", 1), "line 3: column 'infection_rate'"),
        # As a spreadsheet saves it.
        ("runs.csv", 2, lambda text: text.replace(b"4320778953317010875", b"4.32078E+18"), "spreadsheet"),
        ("runs.csv", 2, lambda text: text.replace(b"4320778953317010875", b"4320778953317010000"), "spreadsheet"),
        ("runs.csv", 1, lambda text: text.replace(b",", b";"), "spreadsheet"),
        ("series.csv", 1, lambda text: text.replace(b"\n", b"\r\n"), "spreadsheet"),
        ("manifest.json", 9, lambda text: b"}", "damaged"),
    ],
)
def test_other_damage_is_named_and_nothing_changes(copy, tmp_path, name, line, change, cause):
    edit_line(copy / name, line, change)
    before = snapshot(copy)
    for command in ((RESUME, copy), ("--merge", copy, "--out", tmp_path / "merged")):
        message = cli(*command, status=1).err
        assert name in message and cause in message
    assert snapshot(copy) == before and not (tmp_path / "merged").exists()


def test_tables_without_a_manifest_are_left_alone(copy):
    (copy / "manifest.json").unlink()
    before = snapshot(copy)
    assert "no manifest.json" in cli(RESUME, copy, status=1).err
    assert snapshot(copy) == before


def test_a_note_of_several_lines_is_one_record(whole, copy):
    edit_line(copy / "runs.csv", 3, lambda text: text[:-1] + b'"a ""b"",\nc"\n')
    assert computed(cli(RESUME, copy)) == []
    assert tables(copy)["runs.csv"][1]["note"] == 'a "b",\nc'


@pytest.mark.parametrize("staged", [("runs.csv", "series.csv"), ("runs.csv",), ()])
def test_a_rewrite_that_was_cut_short_is_finished(whole, copy, staged):
    for name in staged:
        (copy / name).rename(copy / f"{name}.staged")
        (copy / name).write_text("outdated\n")
    (copy / "tables.staged").touch()
    assert cli("--dry-run", RESUME, copy).lines("explore_plan")[0]["pending"] == 0
    assert computed(cli(RESUME, copy)) == []
    assert snapshot(copy).keys() == snapshot(whole).keys() and tables(copy) == tables(whole)


def test_half_staged_tables_are_discarded(whole, copy):
    (copy / "runs.csv.staged").write_text("half")
    assert computed(cli(RESUME, copy)) == []
    assert snapshot(copy).keys() == snapshot(whole).keys()


def test_nothing_is_written_through_a_link(copy, tmp_path):
    for name in ("runs.csv", "series.csv", "summary.csv", "manifest.json"):
        (copy / name).symlink_to((copy / name).rename(tmp_path / name))
    partial_path(copy / "manifest.json").symlink_to(tmp_path / "runs.csv")
    before = snapshot(tmp_path)
    assert len(computed(cli(RESUME.replace("--reps 4", "--reps 5"), copy))) == 2
    assert snapshot(tmp_path) == before

    (tmp_path / "fresh").mkdir()
    (tmp_path / "fresh/runs.csv").symlink_to(tmp_path / "nowhere")
    assert "already holds results (runs.csv)" in cli(STUDY, "--out", tmp_path / "fresh", status=1).err


def test_a_second_writer_is_refused(copy, tmp_path):
    before = snapshot(copy)
    with locked(copy):
        for command in ((RESUME, copy), (STUDY, "--out", copy), ("--merge", copy, "--out", tmp_path / "merged")):
            assert "another process is writing" in cli(*command, status=1).err
    assert snapshot(copy) == before


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524])
def test_a_filesystem_without_locks(whole, tmp_path, monkeypatch, number):
    def no_locks(*_):
        raise OSError(number, "no locks")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    for reps in (2, 4):
        cli(RESUME.replace("--reps 4", f"--reps {reps}"), tmp_path)
        with locked(tmp_path):
            assert "another process is writing" in cli(RESUME, tmp_path, status=1).err
    assert tables(tmp_path) == tables(whole)


@pytest.mark.parametrize("room", [100, 12_000, 30_000])
def test_a_full_disk(tmp_path, room):
    study = RESUME.replace("--reps 4", "--reps 150")
    cli(study, tmp_path / "whole")

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # Python would leave its bytecode cut short

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    for directory in (tmp_path / "fresh", tmp_path / "grown"):
        if directory.name == "grown":  # the resume has to rewrite these
            cli(study.replace("--reps 150", "--reps 140"), directory)
        failed = subprocess.run(
            [*HENAD_CLI, *words(study, directory)], preexec_fn=limit, capture_output=True, text=True, env=environment
        )
        assert failed.returncode == 1 and "File too large" in failed.stderr and directory.name in failed.stderr
        assert "Traceback" not in failed.stderr
        assert len(computed(cli(study, directory))) <= (20 if directory.name == "grown" else 300)
        assert tables(directory) == tables(tmp_path / "whole")


def test_a_read_only_directory(whole, copy, tmp_path):
    # Root writes anywhere, unless it gives that up.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    before = snapshot(copy)
    for path in (*copy.iterdir(), copy):
        path.chmod(0o555)
    run = [*as_user, *HENAD_CLI]
    failed = subprocess.run([*run, *words(RESUME, copy)], capture_output=True, text=True)
    assert failed.returncode == 1 and "Permission denied" in failed.stderr and "Traceback" not in failed.stderr
    subprocess.run([*run, *words("--merge", copy, "--out", tmp_path / "merged")], check=True)
    assert snapshot(copy) == before and tables(tmp_path / "merged") == tables(whole)
    copy.chmod(0o755)


def test_a_short_run_that_is_dropped_does_not_cut_the_longer_one_behind_it(tmp_path):
    # Run 0 has no samples, and empty cells where run 1 has many digits.
    windows = " ".join(f"--reduce Level:mean@1..{end}" for end in range(2, 9))
    study = f"counter --steps 9 --vary fail_at=-2,-1 --set rate=0.0000123456789 {windows} --resume --out"
    cli(study, tmp_path, models=[Counter], status=3)
    expected = tables(tmp_path)
    _, dropped, kept = (tmp_path / "runs.csv").read_text().splitlines()
    assert len(dropped) < len(kept)
    cli(study, tmp_path, "--retry-failed", models=[Counter], status=3)
    assert tables(tmp_path) == expected


def test_the_tables_of_another_study_are_neither_merged_nor_reused(copy, tmp_path):
    cli(STUDY.replace("> 90", "> 80"), "--out", tmp_path / "other")
    for name in ("runs.csv", "series.csv"):
        shutil.copy(tmp_path / "other" / name, copy)
    assert "another study's" in cli("--merge", copy, "--out", tmp_path / "merged", status=1).err
    assert "runs.csv and series.csv changed" in cli(STUDY, "--dry-run --reuse", copy).out
    forget_table_hashes(copy)
    assert "another study's" in cli(STUDY, "--dry-run --reuse", copy).out


def test_the_tables_of_another_design_are_not_resumed(tmp_path):
    for name, levels in (("here", "0.1,0.2"), ("other", "0.1,0.3")):
        cli(SMALL, f"--steps 3 --vary infection_rate={levels} --out", tmp_path / name)
    shutil.copy(tmp_path / "other" / "runs.csv", tmp_path / "here")
    refused = cli(SMALL, "--steps 3 --vary infection_rate=0.1,0.2 --resume --out", tmp_path / "here", status=1)
    assert "line 3: the values are not those of this config" in refused.err


@pytest.mark.parametrize(("cell", "cause"), [(b"7", "7 is outside"), (b"x", "not a number"), (b"0.5", "run key")])
def test_an_edited_value_of_a_sampled_design_is_named(tmp_path, cell, cause):
    study = f"{SMALL} --vary infection_rate=0.001:0.3:0.001 --steps 1 --resume --out"
    cli(study, tmp_path)
    edit_line(tmp_path / "runs.csv", 201, lambda line: line.replace(b",0.2,", b",%b," % cell, 1))
    message = cli(study, tmp_path, status=1).err
    assert "line 201" in message and cause in message


def test_a_damaged_value_is_found_in_a_directory_without_hashes(copy, tmp_path):
    forget_table_hashes(copy)
    edit_line(copy / "series.csv", 9, lambda text: text[:-2] + b"x\n")
    assert "line 9: the record is damaged" in cli(RESUME, copy, status=1).err
    assert "line 9: the record is damaged" in cli("--merge", copy, "--out", tmp_path / "merged", status=1).err
    assert "line 9: the record is damaged" in cli(STUDY, "--reuse", copy, "--out", tmp_path / "reused").err


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 5000), st.integers(0, 300)), min_size=1, max_size=20))
def test_any_ranges_of_tables_are_read_unless_one_has_been_cut(tmp_path_factory, ranges):
    folder, contents = tmp_path_factory.mktemp("ranges"), [np.random.default_rng(seed).bytes(5300) for seed in (0, 1)]
    for name, content in zip(("runs.csv", "series.csv"), contents, strict=True):
        (folder / name).write_bytes(content)
    files, (owners, starts, lengths) = list(map(Source(folder).file, ("row", "series"))), np.array(ranges).T
    expected = [contents[owner][start:][:length] for owner, start, length in ranges]
    assert read_ranges(files, owners, starts, lengths).cells() == expected
    if lengths[0]:
        os.truncate(files[owners[0]].path, starts[0] + lengths[0] - 1)
        with pytest.raises(HenadError, match="changed while it was being read"):
            read_ranges(files, owners, starts, lengths)
