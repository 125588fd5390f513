"""What a click on each kind of mark tells the app."""

import pytest

import henad
from henad.plan.report_table import Choices
from henad.report.page import made_page
from tests.analysis.studies import search, span, study
from tests.explore.test_recorded_searches import search as recorded_search

# Clicks each mark, and gives its row with what was picked.
CLICK_ALL = """async (selector) => {
  const found = [];
  for (const mark of document.querySelectorAll(selector)) {
    const picked = new Promise((done) => (window.onmessage = ({ data }) => data.type === "picked" && done(data.runs)));
    mark.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    found.push([mark.__data__?.datum, await picked]);
  }
  return found;
}"""


@pytest.fixture
def clicks_in(browser):
    """`clicks_in(results)(view, mark)` gives pairs of a row and its pick."""
    context = browser.new_context()

    def open_(results):
        page = context.new_page()
        page.set_content(made_page(results, Choices(["Position:final"]), for_app=True)[0].decode(), timeout=120_000)
        page.wait_for_function("!document.querySelector('[aria-busy=true]')", polling=50, timeout=120_000)

        def clicks(view, mark="symbol"):
            marks = "tbody tr" if mark == "row" else f"figure:first-child .mark-{mark}.role-mark > *"
            found = page.evaluate(CLICK_ALL, f"#{view} {marks}")
            assert found
            return found

        return clicks

    yield open_
    context.close()


def test_the_marks_of_a_sweep(tmp_path, clicks_in):
    grid = [{"param": "drift", "values": [0, 1 / 3]}, {"param": "mirrored", "levels": "all"}]
    sample = {"design": "lhs", "samples": 3, "factors": [span("drift", -1, 1), span("noise", 0, 1)]}
    run = {"steps": 3, "replicates": 2}
    results = henad.load(study(tmp_path / "out", model="walk", run=run, block=[{"factors": grid}, sample]))
    clicks, runs = clicks_in(results), results.runs

    def mean_of(pick):
        own = runs[runs["config_id"].isin(pick.get("configs", [])) | (runs["run_id"] == pick.get("run"))]
        return pytest.approx(own["Position:final"].mean(), abs=1e-5), len(own)

    for view, mark, count in [
        ("spread", "symbol", 1),
        ("response", "symbol", 4),
        ("heatmap", "rect", 2),
        ("heatmap", "text", 2),
        ("scatter", "symbol", 2),
        ("map", "symbol", 2),
    ]:
        for row, pick in clicks(view, mark):
            assert mean_of(pick) == (row["value"], count), view


def test_a_leader_and_a_cell_of_a_pattern_space(tmp_path, clicks_in):
    results = henad.load(search(tmp_path / "best", "genetic"))
    clicks, expected = clicks_in(results), [{"configs": [id]} for id in results.best["candidate_id"][:10]]
    assert [pick for _, pick in clicks("leaders")] == [pick for _, pick in clicks("leaders", "row")] == expected

    results = henad.load(search(tmp_path / "pse", "pse"))
    cells = results.archive.set_index("candidate_id")
    for row, pick in clicks_in(results)("search", "rect"):
        cell = cells.loc[pick["configs"][0]]
        assert (row["x_min"], row["y_min"]) == pytest.approx((cell["x_min"], cell["y_min"]), rel=1e-5)


def test_a_member_of_a_front_and_a_particle(tmp_path, clicks_in):
    results = henad.load(
        recorded_search(tmp_path / "front", "nsga2", budget=32, space=[span("drift", -2, 2)], status=0)
    )
    scores = results.evaluations.set_index("candidate_id")["Position:final"]
    for row, pick in clicks_in(results)("front"):
        assert scores[pick["configs"]].tolist() == pytest.approx([row["y"]], rel=1e-5)

    results = henad.load(recorded_search(tmp_path / "abc", "abc"))
    clicks, configs = clicks_in(results), results.runs.set_index("config_id")
    for row, pick in clicks("pairs"):
        assert configs.loc[pick["configs"][0], ["drift", "p"]].tolist() == pytest.approx([row["x"], row["y"]], rel=1e-5)
    [(_, pick)] = clicks("posterior", "area")
    assert configs.loc[pick["configs"], "drift"].tolist() == results.posterior["drift"].tolist()
