"""The town of examples/town, and its tutorial."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

import henad
from examples.town import make_people
from tests.model.agents.town_by_hand import Covid
from tests.support import ROOT, cli, subcommand

FOLDER = ROOT / "examples/town"
SAME_STATS = {"People.I": "Infectious", "People.H": "Hospital", "Deaths.total": "Deaths"}
SAME_TOTALS = {"New.E": "Infections", "New.H": "Admissions"}
POLICIES = {
    "none": ({}, []),
    "masks": (
        {"npi_start": 10, "npi_end": 40, "npi_factor": 0.6},
        [{"param": "beta", "times": 0.6, "tick": 10, "until": 40}],
    ),
    "lockdown": ({"lock_above": 3, "lock_days": 60}, [{"param": "closed", "value": True, "when": "People.H > 3"}]),
    "vaccines": ({"vaccine_start": 5, "vaccine_rate": 0.02}, [{"param": "vaccine_rate", "value": 0.02, "tick": 5}]),
}


@pytest.fixture(scope="module")
def town():
    return henad.load_models(FOLDER / "town.py")["town"]


def series_of(spec, folder):
    henad.run(spec | {"run": {"steps": 60, "replicates": 200}}, folder)
    return henad.load(folder).series.set_index(["tick", "run_id"])


@pytest.mark.parametrize("policy", POLICIES)
def test_it_agrees_with_the_epidemic_written_by_hand(town, policy, tmp_path):
    switches, changes = POLICIES[policy]
    ours = series_of({"model": town, "change": changes}, tmp_path / "ours")
    ours = pd.concat([ours[list(SAME_STATS)], ours[list(SAME_TOTALS)].groupby("run_id").cumsum()], axis=1)
    ours = ours.rename(columns=SAME_STATS | SAME_TOTALS)
    theirs = series_of({"model": Covid, "set": switches}, tmp_path / "theirs")[ours.columns]
    for tick in (25, 40, 60):
        one, other = ours.loc[tick], theirs.loc[tick]
        error = np.sqrt((one.var() + other.var()) / len(one))
        assert (abs(one.mean() - other.mean()) < 3.5 * error).all()
        assert (abs(np.log(one.std() / other.std())) < 0.4).all()


@pytest.mark.slow
def test_compiled_code_and_python_give_the_same_tables(tmp_path):
    flags = "--steps 40 --reps 2 --log infections --log history --agents Person --set vaccine_rate=0.01"
    for name, more in (("compiled", ""), ("python", "--no-jit")):
        cli(
            "--models",
            FOLDER / "town.py",
            f"town {flags} --change 'closed=true@People.H > 1 for 9' {more} --out",
            tmp_path / name,
        )
    compiled, python = henad.load(tmp_path / "compiled"), henad.load(tmp_path / "python")
    assert set(compiled.logs["infections"]["layer"]) == {"seed", "home", "school", "work", "community"}
    assert compiled.runs["change.closed:fired"].notna().all()
    pd.testing.assert_frame_equal(compiled.series, python.series)
    pd.testing.assert_frame_equal(compiled.agents["Person"], python.agents["Person"])
    for log in ("infections", "history"):
        pd.testing.assert_frame_equal(compiled.logs[log], python.logs[log])


def test_the_people_are_those_that_the_script_makes(tmp_path):
    make_people.write(2000, tmp_path / "people.csv")
    assert (tmp_path / "people.csv").read_text() == (FOLDER / "people.csv").read_text()


@pytest.mark.slow
def test_the_tutorial_works_as_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path / "town", ignore=shutil.ignore_patterns("results")))
    page, printed, names = (ROOT / "docs/town.md").read_text(), {}, {}
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if named := re.match(r"# (town\.\w+).*\n", text):
            printed[named[1]] = printed.get(named[1], "") + text[named.end() :]
        elif language == "text":
            assert (FOLDER / "people.csv").read_text().startswith(text)
        elif language == "python":
            exec(text, names)
        else:
            program, arguments = text.split(" ", 1)
            {"henad-cli": cli, "henad": subcommand}[program](arguments)
    for file in ("town.py", "town.toml"):
        assert _filled_lines(printed[file]) == _filled_lines((FOLDER / file).read_text())
    assert [
        name for name in re.findall(r"`(\S+\.pdf)`", page) if not (tmp_path / "town/results/figures" / name).exists()
    ] == []

    assert (names["deaths"]["averted_ci95_low"].drop("No measures") > 20).all()
    assert names["layers"].loc["Lockdown", "home"] > names["layers"].loc["No measures", "home"]
    unchecked = names["reproduction"]["No measures"]
    assert unchecked.index[0] == pd.Timestamp("2020-03-01") and unchecked.iloc[0] > 2 and unchecked.iloc[7] < 1
    assert len(names["infections"]) == names["results"].series["New.E"].sum()
    assert names["cases"]["caused"].sum() == names["infections"]["source"].count()


def _filled_lines(text):
    return [line for line in text.splitlines() if line]
