"""docs/architecture.md says that a search method is one new file."""

import shutil
import subprocess
import sys

from tests.support import ROOT, manifest, rows

METHOD = """
from henad.search.method import Candidate
from henad.search.optimiser import Optimiser
from henad.spec_types import Positive, Table


class Diagonal(Optimiser):
    name, title = "diagonal", "walk along the diagonal"

    class Settings(Table):
        points: Positive = 2

    def _propose(self, count):
        share = len(self.candidates) / self._settings.points
        return [Candidate((share,) * len(self.search.space), "random")]
"""
SPEC = """
model = "sir"
set = { grid_width = 16, grid_height = 16 }
run = { steps = 5 }
[search]
algorithm = "diagonal"
max_evaluations = 3
batch_size = 1
objective = { column = "Infected:max", goal = "maximize" }
space = [{ param = "infection_rate", range = { min = 0, max = 1 } }]
"""


def test_one_file_adds_an_algorithm_with_its_settings_and_their_hash(tmp_path):
    shutil.copytree(ROOT / "henad", tmp_path / "henad")
    (tmp_path / "henad/search/diagonal.py").write_text(METHOD)

    def search(settings):
        (tmp_path / "spec.toml").write_text(SPEC + settings)
        command = [sys.executable, "-m", "henad.cli", "--spec", "spec.toml", "--out", "out", "--resume"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert search("").returncode == 0
    assert [row["infection_rate"] for row in rows(tmp_path / "out/evaluations.csv")] == ["0", "0.5", "1"]
    assert manifest(tmp_path / "out")["spec"]["search"]["diagonal"] == {"points": 2}
    assert "search.diagonal.points is 2 there and 4 here" in search("diagonal = { points = 4 }").stderr
    assert "search.diagonal.points: expected int >= 1" in search("diagonal = { points = 0 }").stderr
