"""Dates in specs, observations and results."""

import datetime
import json
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import henad
from henad.errors import HenadError
from henad.plan.calendar import calendar_of
from henad.plan.observations import read_observations, within_run
from henad.plan.spec_tables import Fit, Run
from henad.report.scripts import engine_with
from tests.support import cli, manifest, subcommand

START = datetime.date(2031, 5, 1)
LENGTHS = ["90 seconds", "6 hours", "0.5 days", "day", "1 week", "1 month", "3 months", "2 years"]
CALENDARS = st.builds(
    calendar_of, st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1)), st.sampled_from(LENGTHS)
)
SPEC = """
model = "sir"
set = { grid_width = 8, grid_height = 8 }
[run]
start_date = 2031-05-01
steps = 3
[[change]]
param = "infection_rate"
value = 1.0
tick = 2031-05-02
[[measure.fit]]
column = "Susceptible"
file = "cases.csv"
compare = "changes"
scale = -1
"""


@given(CALENDARS, st.integers(-500, 500))
def test_a_tick_comes_back_from_its_date(calendar, tick):
    assert calendar.tick_of(calendar.time_of(tick)) == tick
    with pytest.raises(HenadError, match=f"between the ticks of {calendar.text(tick - 1)} and {calendar.text(tick)}"):
        calendar.tick_of(calendar.time_of(tick) - datetime.timedelta(seconds=1))


@given(CALENDARS, st.integers(0, 500), st.integers(2, 2000))
def test_the_page_has_the_same_dates(calendar, first, span):
    study = {"calendar": vars(calendar) | {"start": str(calendar.start.date())}}
    page = engine_with("assets/dates.js", study=json.dumps(study))
    assert page.evaljs(f"timeOf({first}).toISOString()") == f"{calendar.time_of(first).isoformat()}.000Z"
    marks = page.evaljs(f"dateMarks({first}, {first + span}).marks")
    assert 1 <= len(marks) <= 9
    for mark in marks:
        assert first <= mark["tick"] <= first + span
        assert calendar.time_of(int(mark["tick"])).isoformat()[:7] <= mark["time"][:7]
        assert mark["time"][:19] < calendar.time_of(int(mark["tick"]) + 1).isoformat()


@pytest.mark.parametrize(
    ("cells", "length", "form", "ticks"),
    [
        (["30.04.2031", "13.05.2031"], None, None, [-1, 12]),
        (["5/1/2031 0:00", "5/15/2031 0:00"], "1 week", None, [0, 2]),
        (["1/5/31", "2/5/31"], None, "%d/%m/%y", [0, 1]),
        (["2031-05-01T06:00:00", "2031-05-02"], "3 hours", None, [2, 8]),
        (["2031-05", "2032-01"], "1 month", "%Y-%m", [0, 8]),
    ],
)
def test_observations_in_dates(cells, length, form, ticks):
    text = "Date;cases\n" + "".join(f"{cell};1\n" for cell in cells)
    assert read_observations(text, Fit(column="cases", date_format=form), calendar_of(START, length))[0] == ticks


@pytest.mark.parametrize(
    ("ticks", "kept"),
    [([2, 4, 9], ["", 2]), ([1, 3, 5], ["", 3]), ([3, 5, 7], [1, 2]), ([0, 2, 3], ["", 3])],
)
def test_a_change_counts_only_if_the_run_has_all_its_interval(ticks, kept):
    fit = Fit(column="cases", compare="changes", ticks=ticks, values=[1, 2, 3])
    assert within_run(fit, Run(warmup=2, steps=4)).values == kept


@pytest.mark.parametrize(
    ("right", "wrong", "cases", "message"),
    [
        ("start_date = 2031-05-01", "", "1,4", "change.tick: 2031-05-02 is a date, so give .* start_date"),
        ("tick = 2031-05-02", "tick = 2031-04-02", "1,4", "before the start_date"),
        ("steps = 3", 'tick_length = "1.5 months"', "1,4", "tick_length is a whole number"),
        ("steps = 3", "steps = 2031-05-04", "1,4", "run.steps: expected int"),
        ("grid_width = 8", "grid_width = 2031-05-09", "1,4", "set.grid_width: 'grid_width' takes no date"),
        ("scale = -1", '[[block]]\nfactors = [{param = "grid_width", values = [2031-05-09]}]', "1,4", "takes no date"),
        ("scale = -1", '[[scenario]]\nname = "A"\nset.change.infection_rate.value = 2031-05-02', "1,4", "no date"),
        ("scale = -1", '[[scenario]]\nname = "A"\nset.change.infection_rate.tick = 2031-04-02', "1,4", "before the"),
        ('file = "cases.csv"', "ticks = [1]\nvalues = [2031-05-09]", "1,4", "values.*expected"),
        ("= 2031-05-01", '= "1 May"', "1,4", "run.start_date"),
        (
            "",
            "",
            "02/05/2031,4",
            'line 2: .* may be 2031-05-02 or 2031-02-05. Say which, with date_format = "%d/%m/%Y"',
        ),
        ("", "", "2031-05-02 12:00,4", "line 2: .* falls between"),
        ("", "", "2031-05-02,4\n2031-05-02,5", "line 3: 2031-05-02 appears twice"),
        ("", "", "47970,4", "line 2: '47970' is not a date"),
        ("", "", "2032-05-02,4", "no observation lies within the run"),
    ],
)
def test_a_mistake_is_named(tmp_path, right, wrong, cases, message):
    (tmp_path / "s.toml").write_text(SPEC.replace(right, wrong))
    (tmp_path / "cases.csv").write_text(f"date,cases\n{cases}\n")
    done = cli("--spec", tmp_path / "s.toml", "--dry-run", status=1)
    assert re.search(message, done.err)


def test_a_study_in_dates_is_the_one_in_ticks(tmp_path):
    def run(out, spec, cases, *flags):
        (tmp_path / "s.toml").write_text(spec)
        (tmp_path / "cases.csv").write_text(cases)
        return cli("--spec", tmp_path / "s.toml", "--out", tmp_path / out, *flags).err

    in_ticks = SPEC.replace("start_date = 2031-05-01", "").replace("2031-05-02", "1")
    run("ticks", in_ticks, "tick,cases\n1,\n2,6\n3,5\n")
    dated = "date,cases\n2031-05-03,6\n2031-05-04,5\n2031-05-05,2\n"
    assert "Susceptible:rmse leaves out 1 of 3 observations" in run("dates", SPEC, dated)
    ticks, dates = (henad.load(tmp_path / name) for name in ("ticks", "dates"))
    columns = ["run_key", "Susceptible:rmse"]
    assert dates.runs[columns].equals(ticks.runs[columns])
    assert dates.series["date"].tolist() == pd.date_range(START, periods=4).tolist()
    assert dates.dates(pd.Series([2, None])).tolist() == [pd.Timestamp("2031-05-03"), pd.NaT]
    assert "start_date" not in manifest(tmp_path / "dates")["spec"]["run"]  # Henad would refuse it

    run("ticks", SPEC, dated, "--resume")
    subcommand("report", tmp_path / "ticks")
    page = (tmp_path / "ticks/report.html").read_text()
    assert "2 observations, leaving out 1 outside the run" in page
    assert "from tick 1 (2031-05-02)" in page


def test_a_factor_of_dates_is_drawn_in_dates(tmp_path):
    factors = '[{change = "infection_rate.tick", values = [2031-05-02, 2031-05-04]}]'
    (tmp_path / "s.toml").write_text(f"{SPEC}[[block]]\nfactors = {factors}")
    (tmp_path / "cases.csv").write_text("date,cases\n2031-05-03,6\n")
    cli("--spec", tmp_path / "s.toml", "--out", tmp_path / "out")
    assert henad.load(tmp_path / "out").runs["change.infection_rate.tick"].tolist() == [1, 3]
    subcommand("report", tmp_path / "out")
    assert "infection_rate.tick=2031-05-04" in (tmp_path / "out/report.html").read_text()


def test_a_reducer_takes_dates(tmp_path):
    reducers = '[[measure.reducers]]\ncolumn = "Infected"\nkinds = ["at@2031-05-03", "sum@2031-05-02..2031-05-04"]'
    (tmp_path / "s.toml").write_text(SPEC + reducers)
    (tmp_path / "cases.csv").write_text("date,cases\n2031-05-03,6\n")
    cli("--spec", tmp_path / "s.toml", "--out", tmp_path / "out")
    results = henad.load(tmp_path / "out")
    infected = results.series.set_index("date")["Infected"]
    assert results.runs["Infected:at@2"].item() == infected["2031-05-03"]
    assert results.runs["Infected:sum@1..3"].item() == infected["2031-05-02":"2031-05-04"].sum()


def test_flags_give_dates(tmp_path):
    cli("sir --set grid_width=8 --steps 2 --start-date 2031-01-31 --tick-length month --out", tmp_path / "out")
    assert henad.load(tmp_path / "out").series["date"].astype(str).tolist() == [
        "2031-01-31",
        "2031-02-28",
        "2031-03-31",
    ]
