import csv

import pandas as pd
import pyarrow.parquet
import pytest
from pandas.testing import assert_frame_equal

import henad
from henad.analysis.spreadsheet import csv_bytes
from henad.analysis.statistics import contrasts
from tests.analysis.models import MARKUP
from tests.analysis.studies import command, interrupt, study, sweep


@pytest.fixture
def directory(tmp_path):
    return sweep(tmp_path / "out", "walk --vary drift=0,1,3 --vary mode=NA,1 --reps 4 --steps 5")


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


def test_parquet_tables_are_the_typed_frames_and_nothing_else_changes(directory):
    before = contents(directory)
    assert command("summarize", directory) == 0
    assert before.items() <= contents(directory).items()
    for name in ("runs", "series", "summary"):
        assert_frame_equal(pd.read_parquet(directory / f"{name}.parquet"), getattr(henad.load(directory), name))
    assert pyarrow.parquet.read_schema(directory / "runs.parquet").field("seed").type == "uint64"


def test_common_seeds_cancel_in_a_contrast_with_the_chosen_baseline(directory, tmp_path):
    assert command("summarize", directory, "--baseline", 2, "--out", tmp_path / "new" / "place") == 0
    found = pd.read_parquet(tmp_path / "new" / "place" / "contrasts.parquet").query("output == 'Position:final'")
    assert found["config_id"].tolist() == [0, 1, 3, 4, 5]
    for column in ("difference", "ci95_low", "ci95_high"):
        assert found[column].tolist() == pytest.approx([-5, -5, 0, 10, 10], abs=1e-9)


@pytest.mark.parametrize("scheme", ["common", "independent"])
def test_intervals_cover_a_known_difference_95_times_in_100(tmp_path, scheme):
    """Each stretch of five replicates is a study of its own. Unequal noise keeps the pairs from cancelling."""
    block = {
        "design": "zip",
        "factors": [{"param": "drift", "values": [0, 0.3]}, {"param": "noise", "values": [1, 1.5]}],
    }
    run = {"steps": 1, "replicates": 5 * 600}
    runs = henad.load(study(tmp_path / "out", model="walk", run=run, seeds={"scheme": scheme}, block=[block])).runs
    studies = runs.assign(study=runs["rep"] // 5, rep=runs["rep"] % 5)
    wide = studies.pivot(index=["config_id", "rep"], columns="study", values="Position:final").rename(columns=str)
    table = wide.reset_index().assign(status="ok")
    found = contrasts(table, table[table["config_id"] == 0], list(wide), paired=scheme == "common")
    assert ((found["ci95_low"] < 0.3) & (found["ci95_high"] > 0.3)).mean() == pytest.approx(0.95, abs=0.025)
    assert (found["ci95_high"] - found["ci95_low"]).mean() < (1.3 if scheme == "common" else 4)


def test_an_unknown_baseline_is_refused_before_anything_is_written(directory, capsys):
    before = contents(directory)
    assert command("summarize", directory, "--baseline", 6) == 1
    assert "baseline: config 6 has no run" in capsys.readouterr().err
    assert contents(directory) == before


def test_damage_found_late_leaves_the_older_summary_whole(directory):
    assert command("summarize", directory) == 0
    with (directory / "series.csv").open("a") as series:
        series.write("0,x,y\n")
    before = contents(directory)
    assert command("summarize", directory, "--baseline", 3) == 1
    assert contents(directory) == before


@pytest.mark.parametrize("rows", [0, 6])
def test_an_unfinished_study_is_summarized_with_a_warning(directory, capsys, rows):
    assert command("summarize", interrupt(directory, rows)) == 0
    assert f"unfinished, with {rows} of 24 runs" in capsys.readouterr().err
    assert set(pd.read_parquet(directory / "series.parquet")["run_id"]) == set(range(rows))


def test_an_older_summary_goes_but_a_users_file_stays(directory, tmp_path):
    out = tmp_path / "summary"
    assert command("summarize", directory, "--out", out) == 0
    (out / "sobol.csv").write_text("mine")
    assert command("summarize", sweep(tmp_path / "one", "walk --steps 1"), "--out", out) == 0
    assert not list(out.glob("contrasts.*"))
    assert (out / "sobol.csv").read_text() == "mine"


def test_a_label_that_is_a_formula_stays_text_for_a_spreadsheet(tmp_path):
    directory = sweep(tmp_path / "out", "awkward --vary level=0,-5 --reps 2 --steps 1")
    assert command("summarize", directory) == 0
    with (directory / "contrasts.csv").open(encoding="utf-8-sig", newline="") as file:
        row = next(csv.DictReader(file))
    assert row["output"] == f"'=SUM(A1) {MARKUP}:final"
    assert float(row["difference"]) == pytest.approx(-5)
    assert pd.read_parquet(directory / "contrasts.parquet")["output"][0] == f"=SUM(A1) {MARKUP}:final"


def test_a_refused_baseline_leaves_no_new_folder(directory, tmp_path):
    (tmp_path / "mine").mkdir()
    for out in ("mine", "mine/new/place"):
        assert command("summarize", directory, "--baseline", 6, "--out", tmp_path / out) == 1
        assert list((tmp_path / "mine").iterdir()) == []


@pytest.mark.parametrize("name", ["summarize", "report"])
def test_a_changed_digit_is_not_passed_over(directory, capsys, name):
    warning, series = "series.csv changed after the study finished", directory / "series.csv"
    assert command(name, directory) == 0
    assert warning not in capsys.readouterr().err
    series.write_text(series.read_text().replace("\n3,2,", "\n3,2,1", 1).replace(",1-", ",-1"))
    assert command(name, directory) == 0
    assert warning in capsys.readouterr().err


def test_floats_are_written_as_pandas_writes_them():
    floats = [-0.0, 0.0, None, 5e-324, 1e22, 0.1, -float("inf"), -0.0]
    frame = pd.DataFrame({"a": floats, "b": floats[::-1], "c": pd.array([0.0, *floats[1:]], "Float64")})
    assert csv_bytes(frame) == frame.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")
