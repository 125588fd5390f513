"""Titles, units, a column's width, and figures from Python."""

import re
import xml.etree.ElementTree as ET

import pytest
from hypothesis import given
from hypothesis import strategies as st

import henad
from henad.errors import HenadError
from henad.model.data import plain_text
from henad.model.labels import without_labels
from tests.test_manual import run_page
from tests.workflow.project import ROOT, rows

MODEL = """\
import henad


class Decay(henad.PlainModel):
    id = "decay"
    rate = henad.Float(0.2, min=0, max=1)
    stats = {{"Left": "left"}}
{labels}
    def init(self, seed):
        self.left = 100

    def step(self, rng):
        self.left -= self.rate * self.left * rng.random()
"""
LABELS = '    labels = henad.Labels(\n        tick="Day", units={"Left": "mg", "rate": "per day"}\n    )\n'
SPEC = """\
model = "decay"
models = ["decay.py"]
run = { steps = 6, replicates = 3 }
block = [{ factors = [{ param = "rate", values = [0.1, 0.3] }] }]
"""


def run(folder, labels="", report="", **options):
    (folder / "decay.py").write_text(MODEL.format(labels=labels))
    (folder / "spec.toml").write_text(f"{SPEC}[report]\n{report}")
    henad.run(folder / "spec.toml", folder / "out", threads=1, **options)
    return henad.load(folder / "out")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    report = 'titles = { Left = "Drug <left> & \'free\'" }\noutputs = ["Left:final"]\nbaseline = 1\nwidth_mm = 85'
    return run(tmp_path_factory.mktemp("labelled"), LABELS, report)


def texts(plot):
    elements = ET.fromstring(plot._repr_svg_()).iter("{http://www.w3.org/2000/svg}text")
    return [" ".join(element.itertext()) for element in elements]


def test_the_model_and_the_spec_name_the_axes(results):
    assert {"Day", "Drug <left> & 'free' (mg; median, 10\u201390%)", "Rate = 0.1"} <= set(texts(results.plot("series")))
    assert {"Rate (per day)", "Final drug <left> & 'free' (mg; mean, 95% CI)"} <= set(texts(results.plot("response")))
    assert "Hour" in texts(results.plot("series", tick="Hour"))


def test_the_baseline_is_the_specs_unless_another_is_given(results):
    assert results.plot("contrasts").data.set_index("config_id")["value"][0] > 0
    assert results.plot("contrasts", baseline=0).data.set_index("config_id")["value"][1] < 0


@pytest.mark.parametrize("width", [60, 85, 180])
def test_a_figure_has_the_columns_width_and_text_that_can_be_read(results, width):
    svg = ET.fromstring(results.plot("series", width_mm=width)._repr_svg_())
    points = float(svg.get("width").removesuffix("pt"))
    assert points == pytest.approx(width * 72 / 25.4, abs=0.01)
    assert 7 < 11 * points / float(svg.get("viewBox").split()[2]) < 8


def test_a_long_legend_is_broken_into_lines_and_leaves_the_plot_its_room(results):
    title = 'Share of the "drug" that the liver\'s enzymes clear \\ on each day, at most'
    short, long = (results.plot("series", titles={"rate": each}) for each in ("Rate", title))
    assert f"{title} = 0.3" in texts(long)
    short_axis, long_axis = (
        max(map(float, re.findall(r'<line[^>]* x2="([\d.]+)"', each._repr_svg_()))) for each in (short, long)
    )
    assert long_axis > 0.9 * short_axis > 100


def test_a_scenarios_long_name_takes_two_lines_in_a_column(tmp_path):
    name = "Closure of all schools and masks from the third day"
    scenarios = f'[[scenario]]\nname = "Nothing"\n[[scenario]]\nname = "{name}"\n'
    plot = run(tmp_path, report=f"width_mm = 85\n{scenarios}").plot("scenarios")
    assert name in texts(plot)
    assert f">{name}<" not in plot._repr_svg_()


def test_menus_are_set_by_their_labels_and_a_wrong_choice_is_named(results, tmp_path):
    final = results.plot("series", band="mean ± SD").data.query("tick == 6 and config_id == 0")
    assert final["value"].item() == pytest.approx(results.runs.query("config_id == 0")["Left:final"].mean())
    for arguments, message in [
        ({"figure": "serie"}, "series-left"),
        ({"figure": "series", "stat": "Right"}, "Left"),
        ({"figure": "series", "bnad": "x"}, "band"),
        ({"output": "Left:peak"}, "Left:max"),
        ({"width_mm": 3.4}, "width_mm"),
    ]:
        with pytest.raises(HenadError, match=message):
            results.plot(**arguments)
    with pytest.raises(HenadError, match="result file"):
        results.plot().save(results.directories[0] / "runs.csv")


def test_new_labels_reach_a_finished_study_and_repeat_no_run(tmp_path):
    before = run(tmp_path).runs
    after = run(tmp_path, LABELS, 'title = "Dosing"', resume=True)
    assert after.runs.equals(before)
    assert [session.ran for session in after.manifest.sessions] == [6, 0]
    assert (after.manifest.choices.title, after.manifest.choices.tick) == ("Dosing", "Day")


@pytest.mark.parametrize(
    ("labels", "report", "message"),
    [
        ("", 'units = { left = "mg" }', "report: units: .*'left'"),
        ("", "baseline = 2", "no config 2"),
        ("", 'baseline = "None"', "no scenarios"),
        (LABELS.replace('"Left"', '"Gone"'), "", "labels of Decay: units: .*'Gone'"),
    ],
)
def test_a_wrong_name_is_refused_before_any_run(tmp_path, labels, report, message):
    with pytest.raises(HenadError, match=message):
        run(tmp_path, labels, report)
    assert not (tmp_path / "out" / "runs.csv").exists()


@given(st.text(max_size=8), st.sampled_from(["", "\n"]), st.sampled_from(["\n", "\r\n"]))
def test_only_labels_that_are_spelt_out_leave_the_source_as_it_was(text, blank, line_end):
    def hashed(labels):
        return plain_text(without_labels(MODEL.format(labels=labels).replace("\n", line_end).encode()))

    assert hashed(f"{blank}    labels = henad.Labels(titles={{'Left': {text!r}}})  # note\n") == hashed("")
    for other in ("labels = henad.Labels(tick=grow())", "labels = henad.Labels(); size = 2", "labels = Labels()"):
        assert hashed(f"    {other}\n") != hashed("")


def test_the_report_draws_inside_a_notebooks_page(results, browser):
    page = browser.new_page()
    page.set_content(f"<h1>Notebook</h1>{results.report(title='Dosing <b>')._repr_html_()}")
    frame = page.frame_locator("iframe")
    frame.locator("#series svg").get_by_text("Day", exact=True).wait_for(timeout=60_000)
    assert frame.locator("h1").text_content() == "Dosing <b>"
    frame.locator("nav").get_by_text("Methods").click()
    frame.locator("#methods:target").wait_for(timeout=60_000)
    page.close()


def test_the_manuals_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page("figures.md", tmp_path)
    averted = rows(tmp_path / "paper/figures/scenarios-averted-infected-max.csv")
    assert [row[next(iter(row))] for row in averted] == ["Closure"]
    assert set(henad.load("paper").scenarios["baseline_id"]) == {1}
    assert re.match(rb"%PDF", (tmp_path / "figure-2.pdf").read_bytes())


@pytest.mark.parametrize("file", ["wolves_and_sheep.py", "forest_fire.py"])
def test_labels_leave_a_compiled_model_its_digest_and_its_runs(tmp_path, file):
    source, tables = (ROOT / "examples" / file).read_text(), []
    for name, labels in (("plain", ""), ("labelled", '\n    labels = henad.Labels(tick="Year")')):
        (tmp_path / name).mkdir()
        (path := tmp_path / name / file).write_text(re.sub(r'\n    id = ".*', r"\g<0>" + labels, source))
        henad.run({"model": path.stem, "models": [path], "run": {"steps": 2}}, tmp_path / name / "out", threads=1)
        tables.append((results := henad.load(tmp_path / name / "out")).runs[["run_key", *results.outputs]])
    assert tables[0].equals(tables[1])
    assert results.manifest.choices.tick == "Year"
