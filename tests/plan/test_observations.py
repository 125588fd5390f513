import pytest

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
