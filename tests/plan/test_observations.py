import datetime

import pytest

import henad
from henad.errors import HenadError
from henad.plan.observations import read_observations
from henad.plan.spec_tables import Fit


@pytest.mark.parametrize(
    "text",
    [
        "tick,cases\n0,1.5\n7,\n1400,1200\n",
        "Weekly cases\r\n\r\nTick;Cases\r\n1 400;1'200\r\n7;#NV\r\n0;1,5\r\n",
        '"","tick","cases"\n"1",0,1.5\n"2",7,#N/A\n"3",1400,1.2e3\n',
    ],
)
def test_observations_as_people_save_them(text):
    assert read_observations(text, Fit(column="cases")) == ([0, 7, 1400], [1.5, "", 1200])


@pytest.mark.parametrize("cell", ["#DIV/0!", "####"])
def test_a_spreadsheets_failure_is_no_gap(cell):
    with pytest.raises(HenadError, match=f"line 2: '{cell}' is not a number"):
        read_observations(f"tick,cases\n0,{cell}\n", Fit(column="cases"))


def test_a_column_may_have_underscores_for_the_stats_spaces():
    text = '"","tick","in_bed","convalescent"\n"1",1,3,0\n"2",2,8,0\n'
    assert read_observations(text, Fit(column="In bed")) == ([1, 2], [3, 8])


def test_a_name_that_begins_like_a_comment_stays_the_header():
    text = "# cases,tick,ward\n3,1,east\n"
    assert read_observations(text, Fit(column="Cases", value_column="# cases")) == ([1], [3])


def test_dates_that_do_not_suit_are_named_as_dates():
    spec = {"model": "sir", "run": {"steps": 4, "start_date": datetime.date(1978, 1, 21)}}
    with pytest.raises(HenadError, match=r"line 2: '28512' is not a date. If it is from a spreadsheet"):
        read_observations("date,cases\n28512,3\n", Fit(column="cases"), henad.Spec.from_dict(spec).run.calendar)
    fit = {"column": "Infected", "ticks": [datetime.date(2024, 3, 5)], "values": [2]}
    with pytest.raises(HenadError, match=r"they span .*2024-03-05.* it spans tick 0 .1978-01-21. to tick 4"):
        henad.run(spec | {"measure": {"fit": [fit]}}, dry_run=True)
