"""What a command writes for the user takes the place of nothing that they would miss."""

import pytest

from tests.support import SMALL, cli, subcommand

MODEL = """\
import henad

class Plot(henad.PlainModel):
    id = "plot"
    soil = henad.DataFile("soil.csv")
    map = henad.DataFile("map.png", bytes)
    stats = {"Tick": "tick"}

    def init(self, rng):
        self.grid = self.soil

    def step(self, rng):
        pass

class Bare(henad.PlainModel):
    id = "bare"
    stats = {"Tick": "tick"}

    def init(self, rng):
        pass

    def step(self, rng):
        pass
"""
PLOT = "--models plot.py plot --steps 2"


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"plot.py": MODEL, "soil.csv": "1 2\n", "map.png": "a map", "notes.txt": "mine"}.items():
        (tmp_path / name).write_text(text)
    cli(PLOT, "--out o")
    (tmp_path / "o/quantiles.csv").write_text("config_id,output\n")
    (tmp_path / "link.csv").symlink_to("o/runs.csv")
    return tmp_path


def test_no_result_and_no_file_of_a_model_is_replaced(folder):
    before = everything(folder)
    results = ["o/series.csv", "o/manifest.json", "o/best.csv", "o/quantiles.csv", "o/model/new.csv", "link.csv"]
    for path in [*results, "plot.py", "o/../soil.csv"]:
        cause = "belongs to the results in" if path in results else "never replaced"
        for flag in ("--export", "--export-stats"):
            assert cause in cli(PLOT, flag, path, status=1).err
    for path in ("o/model/plot.py", "link.csv", "plot.py", "soil.csv", "notes.txt"):
        assert "Choose another name" in subcommand("report o --out", path, status=1).err
    assert "belongs to the results" in subcommand("replay o 0 --models plot.py --out o/model/map.png", status=1).err
    assert everything(folder) == before


def test_no_file_that_a_plain_model_opens_is_replaced(folder):
    reads = 'self.grid = self.soil; [open(f"{name}.png").read() for name in ("north", "south")]'
    (folder / "plot.py").write_text(MODEL.replace("self.grid = self.soil", reads))
    for name in ("north.png", "south.png"):
        (folder / name).write_text("a map")
    cli(PLOT, "--out new")
    before = everything(folder)
    for flags in ("--export north.png --export-stats stats.csv", "--export-stats south.png"):
        assert "never replaced" in cli(PLOT, flags, status=1).err
    assert "never replaced" in subcommand("replay new 0 --models plot.py --out north.png", status=1).err
    assert everything(folder) == before


def test_an_export_replaces_an_earlier_one_wherever_it_is(folder):
    (folder / "manifest.json").write_text("{}")  # another program's
    for path in ("o/stats.csv", "series.csv", "notes.txt"):
        for steps in (1, 2):
            cli(PLOT, f"--warmup {steps} --export-stats", path)
        assert len((folder / path).read_text().splitlines()) == 6


def test_an_export_with_nothing_to_write_is_an_error(folder):
    result = cli("--models plot.py bare --steps 1 --export notes.txt --export-stats stats.csv", status=1)
    assert "bare has no grid and no agents" in result.err
    assert (folder / "notes.txt").read_text() == "mine"
    assert (folder / "stats.csv").read_text() == "tick,Tick\n0,0\n1,1\n"


def test_a_users_files_outlast_a_study(tmp_path):
    def add(*names):
        for name in names:
            (tmp_path / name).write_text("mine")
        return names

    own = add("summary.csv.partial", "manifest.json.partial", "stats.csv.partial")
    cli(SMALL, "--steps 1 --out", tmp_path)
    own += add("best.csv", "archive.csv")
    cli(SMALL, "--steps 1 --reps 2 --resume --out", tmp_path)
    cli(SMALL, "--steps 1 --export-stats", tmp_path / "stats.csv")
    assert [(tmp_path / name).read_text() for name in own] == ["mine"] * 5
