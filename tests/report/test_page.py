import html
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import henad
from henad.analysis import grouping
from henad.report import page
from henad.report.contents import Choices, Contents
from henad.report.page_data import page_data
from henad.report.search_data import thinned
from henad.store import reader
from tests.analysis.studies import MODELS, SMALL_SIR, command, interrupt, search, span, study, sweep


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    flags = "--vary infection_rate=0.05:0.5:0.05 --vary recovery_rate=0.1:0.4:0.1 --reps 30 --steps 120 --seed 7"
    return sweep(tmp_path_factory.mktemp("page") / "grid", f"{SMALL_SIR} {flags} --series-every 2")


@pytest.fixture
def small(tmp_path):
    return sweep(tmp_path / "out", "walk --vary drift=0,1 --reps 3 --steps 4")


def words(directory, *flags):
    """The page's own text."""
    assert command("report", directory, *flags) == 0
    body = (directory / "report.html").read_text().partition("<body>")[2].partition("<script")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())


def test_the_page_ends_with_methods_versions_and_hashes(grid):
    methods = words(grid).rpartition("Methods")[2]
    manifest = json.loads((grid / "manifest.json").read_text())
    for text in (
        "infection_rate (0.05 to 0.5 in steps of 0.05)",
        "30 replicates",
        "root seed 7",
        "grid_width = 16",
        "Of 1,200 runs, none failed",
    ):
        assert text in methods
    for text in (
        manifest["plan"]["plan_hash"],
        manifest["plan"]["results_fingerprint"],
        manifest["engine"]["source_hash"],
    ):
        assert text in methods


def test_the_page_is_the_same_however_the_rows_are_cut_up(grid, monkeypatch):
    def rendered():
        contents = Contents(henad.load(grid), Choices(), 1 / 16)
        return page.render(contents, page_data(contents))

    expected = rendered()
    monkeypatch.setattr(reader, "CHUNK_BYTES", 50_000)
    monkeypatch.setattr(grouping, "_CELLS_IN_A_GROUP", 8000)
    assert rendered() == expected


def test_a_crowded_page_drops_whole_levels_keeps_what_was_asked_for_and_says_so(grid):
    contents = Contents(henad.load(grid), Choices(configs=[13]), room=0.004)
    drawn = contents.excerpt.configs
    counts = pd.crosstab(drawn["infection_rate"], drawn["recovery_rate"])
    assert 4 < len(drawn) < 40
    assert (counts == 1).all(axis=None)
    assert (counts.index[0], counts.index[-1]) == (0.05, 0.5)
    assert contents.curves.bands["Infected"].loc[13, "n"].eq(30).all()
    said = " ".join(contents.left_out)
    for text in (
        f"{len(counts)} of 10 levels of infection_rate",
        f"{len(contents.excerpt.runs)} of 1,200 runs",
        "only every 4 ticks",
    ):
        assert text in said


def test_a_page_over_the_limit_is_made_again_with_less(grid, monkeypatch):
    words(grid)
    limit = (grid / "report.html").stat().st_size * 3 // 5  # Vega's own size depends on its version
    monkeypatch.setattr(page, "MOST_BYTES", limit)
    assert "of 1,200 runs are listed" in words(grid)
    assert (grid / "report.html").stat().st_size < limit


def test_a_finished_study_has_no_warning(small):
    assert not Contents(henad.load(small), Choices()).caveats


@pytest.mark.parametrize("rows", [0, 4])
def test_an_unfinished_study_says_so_first(small, rows):
    assert f"This study is unfinished, with {rows} of 6 runs" in words(interrupt(small, rows))[:400]


def test_a_shard_says_so_and_its_commands_name_its_directory(tmp_path):
    shards = [sweep(tmp_path / f"s{index}", f"walk --reps 4 --steps 1 --shard {index}/2") for index in range(2)]
    assert "only shard 1/2 was read, with 2 of 4 runs" in words(shards[1])
    assert command("report", *shards, "--out", tmp_path / "both.html") == 0
    text = (tmp_path / "both.html").read_text()
    assert "This study is unfinished" not in text
    assert all(f"henad replay {shards[run % 2]} {run} " in text for run in range(4))


def test_a_short_series_table_is_not_taken_for_runs_that_stopped(small):
    lines = (small / "series.csv").read_text().splitlines(keepends=True)
    (small / "series.csv").write_text("".join(lines[:-7]))
    assert "series.csv lacks rows of at least 2 runs" in words(small)


def test_runs_of_an_edited_model_are_called_mixed(tmp_path):
    model = shutil.copy(MODELS, tmp_path / "edited.py")
    flags = ["--models", str(model), "walk", "--steps", "1", "--out", str(tmp_path / "out"), "--resume"]
    assert henad.cli.run(arguments=flags) == 0
    model.write_text(model.read_text().replace("self.tick == 5", "self.tick == 6"))
    assert henad.cli.run(arguments=[*flags, "--reps", "2", "--accept-changed-model"]) == 0
    assert "This study is mixed" in words(tmp_path / "out")


def test_the_methods_of_a_search_say_how_it_scored(tmp_path):
    space = [span("drift", -1, 1), span("p", 0, 0.7), {"param": "mode", "levels": "all"}]
    directory = search(tmp_path / "out", "genetic", status=3, space=space)
    text, repeats = words(directory), henad.load(directory).evaluations["reevaluated_id"].count()
    assert f"Of 40 evaluations, {repeats} repeated a candidate" in text
    assert "mode (None, NA, 1)" in text
    assert "A failed run counts as the worst value" in text
    assert "left out of all" not in text


def test_a_directory_whose_name_is_not_text_has_a_report(small):
    directory = small.rename(small.with_name("caf\udce9"))
    assert command("report", directory, "--out", small / "report.html") == 0
    assert "henad replay" in (small / "report.html").read_text()


def test_a_design_table_names_its_columns(tmp_path):
    block = {"design": "table", "table_text": "drift,mode\n1,NA\n2,None\n"}
    text = words(study(tmp_path / "out", model="walk", run={"steps": 1}, block=[block]))
    assert "design table of 2 configs over drift and mode" in text
    assert "drift = " not in text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--output", "Position:maxx"], "did you mean 'Position:max'"),
        (["--config", "2"], "config 2 has no run"),
        (["--baseline", "9"], "config 9 has no run"),
        (["--out", "runs.csv"], "must not replace"),
    ],
)
def test_bad_input_is_refused_with_nothing_written(small, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(small)
    before = {path: path.stat().st_mtime_ns for path in small.iterdir()}
    assert command("report", small, *flags) == 1
    assert message in capsys.readouterr().err
    assert {path: path.stat().st_mtime_ns for path in small.iterdir()} == before


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(1, 20))
def test_thinning_is_even_and_keeps_both_ends(sizes, most):
    rows = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    kept = thinned((pd.DataFrame({"row": chunk}) for chunk in rows), most)["row"].to_numpy()
    assert (kept[0], kept[-1]) == (0, sum(sizes) - 1)
    assert min(sum(sizes), most / 2) <= len(kept) <= most + 1
    assert len(set(np.diff(kept[:-1]))) <= 1
