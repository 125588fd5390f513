import base64
import io
import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from PIL import Image

import henad
from henad.engine.picture import draw
from henad.kernels.kernel import View
from tests.support import ROOT, SMALL, cli

HOSTILE = "a <script>$b$</script> & c"


def rows_of(html):
    root = ET.fromstring(re.sub(r"<img [^>]*>|&nbsp;", "", html))
    return [[cell.text or "" for cell in row] for row in root.iter("tr")]


class Labelled(henad.PlainModel):
    id, name = "labelled", HOSTILE
    rate = henad.Float(1.0)
    stats = {HOSTILE: "total", "New": henad.incidence("total")}

    def init(self):
        self.total = 0

    def step(self):
        self.total += self.rate
        assert self.total < 100, "too many"


def test_a_simulation_in_a_kernel(notebook):
    shown = notebook.run(
        "run = henad.Simulation(henad.built_in_models()['sir'], {'grid_width': 16, 'grid_height': 8}, seed=1)",
        "run.step(3); print(int(run.sample()['Infected'])); run",
    )
    assert shown["text/plain"] == "<simulation of sir at tick 3, seed 1, grid_width=16, grid_height=8>"
    rows = rows_of(shown["text/html"])
    assert ["Infected", shown["printed"].split()[-1]] in rows and ["grid_width", "16"] in rows
    png = base64.b64decode(re.search(r'base64,([^"]+)', shown["text/html"])[1])
    assert Image.open(io.BytesIO(png)).size == (320, 160)


def test_showing_a_simulation_leaves_its_samples_alone_and_its_labels_text():
    run = henad.Simulation(Labelled)
    run.step(2)
    html = run._repr_html_()
    assert "<script>" not in html and rows_of(html)[1:3] == [[HOSTILE, "2"], ["New, so far", "2"]]
    run.step(1)
    assert run.sample()["New"] == 3
    with pytest.raises(henad.HenadError):
        run.step(100)
    assert run._repr_html_() is None and "too many" in repr(run)


def test_a_sweep_shows_what_it_varies_and_its_means(tmp_path):
    factor = {"param": "rate", "values": [*range(1, 15)][::-1]}
    spec = {"model": Labelled, "run": {"steps": 8}, "block": [{"factors": [factor]}]}
    assert "Nothing has run" in henad.run(spec)._repr_html_()
    ended = henad.run(spec, tmp_path / "<b>")._repr_html_()
    assert rows_of(ended) == [["Runs", "Ok", "Not finite", "Failed"], ["14", "12", "0", "2"]]
    html = henad.load(tmp_path / "<b>")._repr_html_()
    header, *rows = rows_of(html)
    assert header[:5] == ["config_id", "rate", "runs", "failed", f"{HOSTILE}:final"]
    assert [row[:5] for row in rows[1:3]] == [["1", "13", "1", "1", ""], ["2", "12", "1", "0", "96"]]
    assert "14 runs, of which 2 failed" in html and "The first 12 of 14 configs" in html
    assert "<b>" not in html + ended and "<script>" not in html


def test_a_shard_says_that_it_is_unfinished(tmp_path):
    cli(SMALL, "--steps 2 --reps 4 --shard 0/2 --out", tmp_path)
    assert "unfinished sweep" in henad.load(tmp_path)._repr_html_()


def test_a_search_shows_its_best(tmp_path):
    spec = henad.Spec.from_file(ROOT / "specs/sir_search_hill_climb.toml").to_dict()
    spec["search"]["max_evaluations"], spec["run"]["steps"] = 8, 3
    assert "Best score" in henad.run(spec, tmp_path)._repr_html_()
    results = henad.load(tmp_path)
    header, first, *_ = rows_of(results._repr_html_())
    assert float(first[header.index("infection_rate")]) == pytest.approx(results.best["infection_rate"][0], rel=1e-5)


@pytest.mark.parametrize(
    "manifest", sorted(ROOT.glob("tests/stored/0.?.0/*/manifest.json")), ids=lambda path: path.parent.name
)
def test_every_kind_of_stored_study_shows_a_table(manifest):
    header, first, *_ = rows_of(henad.load(manifest.parent)._repr_html_())
    assert len(header) == len(first) > 2


def test_an_agent_is_drawn_in_the_middle_of_its_cell():
    agent = {"points": np.array([[1.0, 0.0]]), "point_palette": ((1, 2, 3, 255),), "is_on_cells": True}
    view = View(grid=np.zeros((2, 2), int), extent=(2, 2), **agent)
    rows, columns = np.nonzero((np.array(draw(view, 100)) == (1, 2, 3)).all(axis=2))
    assert (columns.mean(), rows.mean()) == (75, 25)
