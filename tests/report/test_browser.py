import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import henad
from tests.analysis.models import MARKUP
from tests.analysis.studies import SMALL_SIR, command, interrupt, search, span, study, sweep
from tests.explore.test_recorded_searches import search as recorded_search
from tests.report.drawn import drawn

VIEWS = ["series", "spread", "contrasts", "response", "heatmap", "scatter", "map"]


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    """Configs 0 to 11 are a factorial, 12 to 14 a zip with far more noise, and 15 to 24 a sample."""
    drifts = {"param": "drift", "values": [0, 0.5, 1]}
    return study(
        tmp_path_factory.mktemp("report") / "blocks",
        model="walk",
        run={"steps": 20, "replicates": 6, "stop": {"condition": "Position >= 8"}},
        measure={"series_every": 4, "reducers": [{"column": "Position", "kinds": ["mean", "first>=8"]}]},
        block=[
            {"factors": [drifts, {"param": "noise", "values": [1, 2]}, {"param": "mirrored", "levels": "all"}]},
            {"design": "zip", "factors": [drifts, {"param": "noise", "values": [1, 9, 10]}]},
            {"design": "lhs", "samples": 10, "factors": [span("drift", -1, 1), span("noise", 0, 1)]},
        ],
    )


def rows(report, section, figure=0):
    return pd.read_csv(report.save(section, "CSV", figure))


def drawn_sections(report):
    return report.page.evaluate(
        "[...document.querySelectorAll('section')].filter(s => s.querySelector('svg .role-mark > *')).map(s => s.id)"
    )


def test_every_view_draws_and_every_control_changes_it(blocks, open_report):
    report = open_report(blocks)
    assert drawn_sections(report) == VIEWS
    links = report.page.locator("nav a").evaluate_all("all => all.map(link => link.hash.slice(1))")
    assert links == ["overview", *VIEWS, "runs", "methods"]
    for section in VIEWS:
        selects = report.page.locator(f"#{section} .controls select")
        for name in reversed([select.get_attribute("name") for select in selects.all()]):
            select = report.page.locator(f'#{section} select[name="{name}"]')
            chosen = select.evaluate("s => s.selectedIndex")
            shapes = "figures => [...figures.querySelectorAll('path, line, text')].map(mark => mark.outerHTML).join()"
            before = report.page.locator(f"#{section} .figures").evaluate(shapes)
            select.select_option(index=(chosen + 1) % select.locator("option").count())
            report.settle()
            assert report.page.locator(f"#{section} .figures").evaluate(shapes) != before, (section, name)
    assert report.save("series", "PNG").read_bytes().startswith(b"\x89PNG")
    assert "Runs left" in report.save("series", "SVG").read_text()


@pytest.mark.quick
def test_the_pdfs_data_is_what_the_page_draws(blocks, open_report):
    report = open_report(blocks, "--figures", "--output", "Position:first>=8")
    name = "position-first-8"
    figures = {
        "series": "series-position",
        "spread": f"spread-{name}",
        "contrasts": f"contrasts-{name}",
        "response": f"response-{name}-block-0-drift",
        "heatmap": f"heatmap-{name}-block-0-drift-noise",
        "scatter": f"scatter-{name}-block-2-drift",
        "map": f"map-{name}-block-2-drift-noise",
    }
    for section, stem in figures.items():
        assert (blocks / "figures" / f"{stem}.pdf").read_bytes().startswith(b"%PDF")
        in_page, saved = rows(report, section), pd.read_csv(blocks / "figures" / f"{stem}.csv")
        pd.testing.assert_frame_equal(in_page, saved, check_dtype=False, atol=1e-4)


def test_a_curve_counts_its_runs_and_takes_no_mean_of_one_last_sample(blocks, open_report):
    report = open_report(blocks, "--config", 8)
    report.choose("series", **{"Band": "mean ± SD", "Single runs": "shown"})
    found, results = rows(report, "series"), henad.load(blocks)
    curve, singles = found[found["run_id"].isna()].set_index("tick"), found.dropna(subset="run_id")
    runs = results.runs.query("config_id == 8")
    series = results.series[results.series["run_id"].isin(runs["run_id"])]
    assert (runs["ticks"] % 4 != 0).any()
    assert (curve.index % 4 == 0).all()
    assert curve["runs"].tolist() == [(runs["ticks"] >= tick).sum() for tick in curve.index]
    assert curve["runs"].iloc[-1] == 0
    held = series.pivot(index="tick", columns="run_id", values="Position").ffill().reindex(curve.index, method="ffill")
    expected = held.agg(["mean", "std"], axis=1)
    np.testing.assert_allclose(curve["high"], expected["mean"] + expected["std"], atol=1e-5)
    np.testing.assert_allclose(singles["value"], series["Position"], atol=1e-5)


def test_blocks_are_pooled_only_on_request_and_a_shared_config_counts_once(blocks, open_report):
    report, runs = open_report(blocks), henad.load(blocks).runs

    def check(configs, statistic="mean", section="response", by="drift"):
        expected = runs.query(configs).groupby(by)["Position:mean"].agg(statistic)
        assert rows(report, section)["value"].tolist() == pytest.approx(expected.tolist(), abs=1e-5)

    check("block == 0")
    report.choose("response", Axis="Drift", **{"Hold Noise": "2", "Hold Mirrored": "true"})
    check("block == 0 and noise == 2 and mirrored")
    report.choose(
        "response", **{"Hold Noise": "pooled", "Hold Mirrored": "pooled", "Block": "All that vary the axis, pooled"}
    )
    check("block < 2 and config_id != 12")
    report.choose("heatmap", Colour="SD")
    check("block == 0", "std", "heatmap", ["drift", "noise"])


def test_configs_can_be_added_up_to_ten_and_removed(blocks, open_report):
    report = open_report(blocks)
    for count in range(6, 11):
        report.page.select_option("#picker select", index=1)
        report.settle()
        assert report.marks("series", "area") == count
    assert report.page.locator("#picker select").is_disabled()
    report.page.locator("#picker .chip").first.click()
    report.settle()
    assert report.marks("spread", "symbol") == 9 * 6
    report.choose("runs", Show="chosen configs")
    assert "of 54" in report.text("#runs .pager")


def test_a_narrow_screen_shows_every_figure_whole(blocks, open_report):
    report = open_report(blocks, width=380)
    ends = report.page.locator("figure svg").evaluate_all("all => all.map(svg => svg.getBoundingClientRect().right)")
    assert len(ends) > len(VIEWS)
    assert max(ends) <= report.page.evaluate("document.documentElement.scrollWidth") == 380


def test_runs_sort_by_exact_seed_and_a_listed_command_repeats_its_run(tmp_path, open_report, monkeypatch):
    directory = sweep(
        tmp_path / "out",
        f"{SMALL_SIR} --vary infection_rate=0.1,0.3 --act seed_outbreak@4 --reps 10 --steps 9 --independent-seeds",
    )
    report, results = open_report(directory), henad.load(directory)
    for _ in range(2):
        report.page.get_by_role("button", name="seed").click()
    report.page.get_by_role("button", name="Next").click()
    by_seed = results.runs.sort_values("seed", ascending=False)[15:]
    assert report.page.locator("#runs td:last-child").all_text_contents() == list(map(str, by_seed["seed"]))

    report.page.locator("#runs tbody tr").first.click()
    replay, repeat = map(shlex.split, report.page.locator("#runs pre").all_text_contents())
    run_id = by_seed["run_id"].iloc[0]
    assert replay == ["henad", "replay", str(directory), str(run_id)]
    monkeypatch.chdir(tmp_path)
    assert henad.cli.run(arguments=repeat[1:]) == 0
    assert (
        pd.read_csv("run.csv")["Infected"].tolist() == results.series.query(f"run_id == {run_id}")["Infected"].tolist()
    )


def test_failures_come_first_and_can_be_listed(tmp_path, open_report):
    report = open_report(sweep(tmp_path / "out", "walk --vary p=0.2,0.7,0.8 --reps 2 --steps 9", status=3))
    assert report.page.locator("section").evaluate_all("all => all.map(s => s.id)")[:2] == ["overview", "failures"]
    status, count, first, note, where = report.page.locator("#failures td").all_text_contents()
    assert (status, count, first, where) == ("panicked", "4", "2", "p 0.7 to 0.8")
    assert "p is 0.7" in note
    assert rows(report, "response")[["n", "failed"]].to_numpy().tolist() == [[2, 0], [0, 2], [0, 2]]
    assert "Failed" in report.text("#response svg")
    assert "p=0.7 (2 of 2 failed)" in report.text("#spread svg")
    report.choose("runs", Show="failed")
    assert report.page.locator("#runs td:first-child").all_text_contents() == ["2", "3", "4", "5"]


def test_a_condition_that_never_held_is_reported_as_such(tmp_path, open_report):
    directory = sweep(tmp_path / "out", f"{SMALL_SIR} --reduce 'Infected:first<0' --reps 3 --steps 20")
    report = open_report(directory, "--figures")
    assert "Infected:first<0: 0 of 3 runs reached it" in report.text("#overview")
    assert "0 of 3 reached it" in report.text("#spread svg")


def test_an_output_that_is_a_tick_is_drawn_as_a_date(tmp_path, open_report):
    flags = "--vary infection_rate=0.2,0.9 --vary recovery_rate=0.05,0.1 --start-date 2031-05-01 --reps 2 --steps 25"
    report = open_report(sweep(tmp_path / "out", f"{SMALL_SIR} {flags} --reduce Infected:argmax"))
    assert "May" in report.text("#response svg >> nth=0")
    assert "May" in report.text("#spread svg")
    assert "2031-05-" in report.text("#heatmap svg")
    report.choose("heatmap", Colour="SD")
    assert "2031" not in report.text("#heatmap svg")


def test_a_tooltip_speaks_in_the_words_of_its_axes(blocks, open_report):
    report = open_report(blocks, "--output", "Position:mean")
    report.page.locator("#response svg .mark-symbol.role-mark path").first.hover(force=True)
    tooltip = report.page.locator("#vg-tooltip-element")
    tooltip.wait_for()
    lines = dict(zip(*(tooltip.locator(f".{kind}").all_text_contents() for kind in ("key", "value")), strict=True))
    assert list(lines) == ["Drift", "Position:mean (mean, 95% CI)", "Interval", "Sample size"]
    first = rows(report, "response").iloc[0]
    assert [float(end) for end in lines["Interval"].split(" to ")] == pytest.approx([first["low"], first["high"]], 1e-4)


def test_text_from_a_study_stays_text(tmp_path, open_report):
    directory = sweep(
        tmp_path / "it's $(touch pwned)", "awkward --vary level=0,1,2 --vary option=all --reps 2 --steps 1", status=3
    )
    report = open_report(directory, "--figures")
    assert report.text("h1") == f"Name {MARKUP}"
    assert f"=cmd {MARKUP}" in report.text("#failures")
    assert f"@y Level {MARKUP} \\" in report.text("#heatmap svg")
    report.page.locator("#heatmap svg .mark-rect.role-mark path").nth(1).hover(position={"x": 5, "y": 5})
    assert MARKUP in report.text("#vg-tooltip-element")
    assert report.page.evaluate("[window.injected, document.images.length]") == [None, 0]

    saved = [report.save("heatmap", "CSV"), *(directory / "figures").glob("heatmap*.csv")]
    assert [pd.read_csv(path)["y"][0] for path in saved] == ["'=1+1"] * 2

    options = report.page.locator("#response .role-axis-label text[opacity='1']").all_text_contents()
    assert {"=1+1", "constructor"} < set(options)

    report.page.locator("#runs tbody tr").nth(1).click()
    replay, repeat = report.page.locator("#runs pre").all_text_contents()
    assert shlex.split(replay)[2] == str(directory)
    subprocess.run(
        str(Path(sys.executable).parent / "henad-cli") + repeat.removeprefix("henad-cli"),
        shell=True,
        cwd=tmp_path,
        check=True,
    )
    assert pd.read_csv(tmp_path / "run.csv").iloc[-1, 1] == pytest.approx(henad.load(directory).runs.iloc[1, -2])
    assert not (tmp_path / "pwned").exists()


@pytest.mark.parametrize(
    ("algorithm", "sections"),
    [
        ("hill_climb", ["leaders", "search"]),
        ("genetic", ["leaders", "search", "generations"]),
        ("pse", ["search", "coverage"]),
    ],
)
def test_a_search_draws_its_own_views_finished_or_not(tmp_path, open_report, algorithm, sections):
    directory = search(tmp_path / "out", algorithm, status=3, space=[span("drift", -1, 1), span("p", 0, 0.7)])
    expected = [*sections, "series", "spread", "scatter", "map"]
    report = open_report(directory)
    assert drawn_sections(report) == expected
    if algorithm == "pse":
        assert report.marks("search", "rect") == len(henad.load(directory).archive)
    report = open_report(interrupt(directory, 50))
    assert drawn_sections(report) == expected
    assert "unfinished" in report.text(".warning[role=alert] >> nth=0")


@pytest.mark.parametrize(
    ("algorithm", "sections"),
    [("nsga2", ["front"]), ("abc", ["posterior", "pairs", "predictive", "tolerances"])],
)
def test_a_front_and_a_posterior_draw(tmp_path, open_report, algorithm, sections):
    directory = recorded_search(tmp_path / "out", algorithm)
    report, results = open_report(directory), henad.load(directory)
    assert drawn_sections(report)[: len(sections)] == sections
    if algorithm == "abc":
        assert "spread" not in drawn_sections(report)
        assert rows(report, "pairs")["weight"].tolist() == pytest.approx(results.posterior["weight"].tolist(), rel=1e-5)
    else:
        members = rows(report, "front").query("group == 'Front in the search'")
        assert set(members["candidate_id"]) == set(results.front["candidate_id"])


def test_leaders_are_those_of_best_csv_with_their_confirmed_scores(tmp_path, open_report):
    directory = search(tmp_path / "out", "genetic")
    assert "not confirmed" in drawn(henad.load(directory))["leaders"].caption
    assert command("confirm", directory, "--trust-stored-model") == 0
    report, results = open_report(directory, "--figures"), henad.load(directory)
    table = [row.locator("td").all_text_contents() for row in report.page.locator("#leaders tbody tr").all()]
    best, confirmed = results.best[:10], results.confirmation
    assert best["pooled_replicates"].max() > 2
    assert [(int(row[1]), row[-1], int(row[3])) for row in table] == list(
        zip(best["candidate_id"], best["mode"], best["pooled_replicates"], strict=True)
    )
    assert [float(row[4]) for row in table if row[4]] == pytest.approx(confirmed["confirmed_score"].tolist(), rel=1e-3)
    assert "On new seeds" in report.text("#leaders svg")


def test_a_fit_and_a_sobol_design_draw(tmp_path, open_report):
    block = {
        "design": "sobol",
        "samples": 16,
        "second_order": True,
        "factors": [span("drift", 0, 1), span("noise", 0, 1)],
    }
    measure = {"fit": [{"column": "Position", "ticks": [2, 4], "values": [1.0, 2.0]}]}
    directory = study(tmp_path / "out", model="walk", run={"steps": 4, "replicates": 2}, measure=measure, block=[block])
    report = open_report(directory, "--figures")
    assert drawn_sections(report)[:2] == ["sensitivity", "fit"]
    assert (report.marks("sensitivity", "rect"), report.marks("fit", "symbol"), report.marks("fit", "line")) == (
        5,
        2,
        3,
    )
    assert "Replicate noise is" in report.text("#sensitivity .caption")
    report.choose("sensitivity", Output="Position:max")
    assert "Sobol index of Position:max" in report.text("#sensitivity .figures")
    assert (directory / "figures" / "sobol-convergence-position-rmse.pdf").exists()


@pytest.mark.parametrize(
    ("flags", "status", "sections"),
    [
        ("walk --steps 3", 0, ["series", "spread"]),
        ("walk --steps 3 --vary drift=0,1 --no-default-reducers --series-every 0", 0, []),
        ("walk --steps 9 --set p=1 --vary drift=0,1 --vary noise=1,2", 3, None),
    ],
)
def test_a_study_with_little_to_show_has_a_sound_page(tmp_path, open_report, flags, status, sections):
    report = open_report(sweep(tmp_path / "out", flags, status), "--figures")
    assert sections is None or drawn_sections(report) == sections
    assert report.page.locator("#runs tbody tr").count() == len(henad.load(tmp_path / "out").runs)


def test_scenarios_are_compared_under_their_names(tmp_path, open_report):
    scenarios = [{"name": MARKUP}, {"name": "Halved", "change": [{"param": "drift", "times": 0.5, "tick": 0}]}]
    results = study(
        tmp_path / "out",
        model="walk",
        run={"steps": 4},
        draws={"table_text": "drift\n0.5\n1\n"},
        block=[{"factors": [{"param": "noise", "values": [0, 1]}]}],
        scenario=scenarios,
    )
    report = open_report(results, "--output", "Position:final")
    assert drawn_sections(report)[:3] == ["scenarios", "best-scenario", "series"]
    assert f"Difference from {MARKUP}" in report.text("#scenarios thead")
    assert rows(report, "scenarios", 2)[["scenario", "value"]].to_numpy().tolist() == [["Halved", 50]]
    assert report.text("#scenarios tbody tr:last-child td:nth-child(5)") == "-1.5 (-1.975 to -1.025)"  # of the draws
    quiet = list(rows(report, "scenarios")["value"])
    report.choose("scenarios", Setting="noise=1")
    assert quiet == [3, 1.5] != list(rows(report, "scenarios")["value"])
