"""Runs the models on the manual's pages about agents and networks."""

import re

import henad
from tests.support import ROOT, cli, rows


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


def simulation(code, name, params=None):
    names = {"__name__": "page"}
    exec(code, names)
    return henad.Simulation(names[name], params, seed=1, jit=False)


def test_the_market_is_swept_as_the_page_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "market.py").write_text(blocks("agents.md", "python")[0])
    cli(blocks("agents.md", "sh")[0].removeprefix("henad-cli "))
    runs = rows("market/runs.csv")
    assert [run["status"] for run in runs] == ["ok"] * 100
    assert {run["Wealth.total:final"] for run in runs} == {"100"}
    assert float(runs[-1]["Gifts:final"]) > 3 * float(runs[0]["Gifts:final"]) > 0


def test_the_sandpile_has_avalanches_of_many_sizes():
    sizes = {sample["Avalanche"] for _, sample in simulation(blocks("agents.md", "python")[1], "Sandpile").samples(300)}
    assert {0, 1, 2} < sizes and max(sizes) > 50


def test_the_flock_aligns():
    flock = simulation(blocks("agents.md", "python")[2], "Flock")
    before = flock.sample()["Heading.magnitude"]
    flock.step(40)
    assert before < 0.3 < 0.8 < flock.sample()["Heading.magnitude"]


def test_shortcuts_speed_the_rumour():
    informed = []
    for shortcuts in (0, 0.3):
        rumour = simulation(blocks("networks.md", "python")[0], "Rumour", {"shortcuts": shortcuts})
        rumour.step(15)
        informed.append(rumour.sample()["Informed"])
    assert 1 < informed[0] < informed[1] / 1.5
