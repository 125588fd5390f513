"""The views' numbers and words, and the files that --figures leaves."""

import json
import re
import resource
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import vl_convert

import henad
from henad.report import scripts
from henad.report.cells import PAGE_DIGITS, to_json
from henad.report.pdf import svg_of
from tests.analysis.studies import command, span, study, sweep
from tests.report.drawn import drawn
from tests.support import ROOT, SMALL, cli

FINAL = "Position:final"


def figures(tmp_path, flags, status=0, **choices):
    return drawn(henad.load(sweep(tmp_path / "out", f"walk {flags}", status)), **choices)


def channel(figure, name):
    """As the first panel, or else its last layer, encodes it."""
    panel = figure.panels[0]
    return (panel["layer"][-1]["encoding"] | panel["encoding"])[name]


def test_the_responses_to_a_blocks_axes_share_one_scale(tmp_path):
    found = figures(tmp_path, "--vary drift=0,5 --vary mode=all --reps 3 --steps 4", outputs=[FINAL])
    strong, idle = (found[f"response {FINAL} block 0 {axis}"] for axis in ("drift", "mode"))
    ends = [strong.rows["low"].min(), strong.rows["high"].max()]
    assert channel(idle, "y")["scale"]["domain"] == pytest.approx(ends)
    assert "pools the levels of the other axes" in idle.caption


def test_one_replicate_claims_no_interval(tmp_path):
    found = figures(tmp_path, "--vary drift=0,1 --vary noise=1,2 --steps 4")
    assert len(found) == 6
    for figure in found.values():
        assert "95% CI" not in json.dumps(figure.panels)
        assert "90%" not in json.dumps(figure.panels)


@pytest.mark.parametrize(("levels", "scale"), [("0.001,0.01,0.1,1", "log"), ("0.02:1:0.02", None), ("0,0.01,1", None)])
def test_geometric_levels_get_a_log_axis(tmp_path, levels, scale):
    found = figures(tmp_path, f"--vary drift={levels} --steps 1", outputs=[FINAL])
    assert channel(found[f"response {FINAL} block 0 drift"], "x")["scale"].get("type") == scale


def test_a_contrast_says_how_few_pairs_it_rests_on(tmp_path):
    output = "Position:first>2"
    figure = figures(tmp_path, f"--vary drift=0,1 --reps 8 --steps 6 --reduce '{output}'")[f"contrasts {output}"]
    pairs = len(henad.load(tmp_path / "out").runs.pivot(index="rep", columns="config_id", values=output).dropna())
    assert 1 < pairs < 8
    assert [lines[-1] for lines in figure.params["labels"]] == ["(the baseline)", f"from {pairs} pairs"]


def test_a_heatmap_has_numbers_for_levels_and_digits_to_tell_its_cells_apart(tmp_path):
    flags = "--vary drift=-1,-1.0001 --vary noise=0,0.000001 --steps 1"
    rows = figures(tmp_path, flags, outputs=[FINAL])[f"heatmap {FINAL} block 0 drift noise"].rows
    assert set(rows["x"]) == {-1, -1.0001}
    assert set(rows.query("y == 0")["text"]) == {"'-1", "'-1.0001"}


def test_a_map_pools_the_configs_that_would_hide_each_other(tmp_path):
    factors = [{"param": "mode", "levels": "all"}, {"param": "mirrored", "levels": "all"}, span("drift", 0, 9)]
    block = {"design": "lhs", "samples": 30, "factors": factors}
    results = henad.load(study(tmp_path / "out", model="walk", run={"steps": 2}, block=[block]))
    rows = drawn(results, outputs=[FINAL])[f"map {FINAL} block 0 mode mirrored"].rows
    expected = results.runs.groupby(["mode", "mirrored"], observed=True)[FINAL].mean()
    assert rows.set_index(["x", "y"])["value"].to_dict() == pytest.approx(expected.to_dict())


def test_a_label_has_the_level_that_its_block_holds_fixed(tmp_path):
    drifts = {"param": "drift", "values": [0, 1]}
    blocks = [{"factors": [drifts, {"param": "noise", "values": [noise]}]} for noise in (1, 5)]
    found = drawn(henad.load(study(tmp_path / "out", model="walk", run={"steps": 1}, block=blocks)))
    assert {"0: drift=0, noise=1", "2: drift=0, noise=5"} < set(found["series Position"].rows["group"])


def test_factors_that_share_a_label_stay_apart(tmp_path):
    block = {"design": "sobol", "samples": 8, "factors": [span("drift", 0, 1), span("noise", 0, 1)]}
    manifest = study(tmp_path / "out", model="walk", run={"steps": 1}, block=[block]) / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"Noise"', '"Drift"'))
    rows = drawn(henad.load(manifest.parent), outputs=[FINAL])[f"sobol {FINAL}"].rows
    assert set(rows["factor"]) == {"Drift (drift)", "Drift (noise)"}


def test_the_page_keeps_small_differences_between_large_numbers():
    found = json.loads(to_json({"far": pd.Series([1e9 + 0.25, 1e9 + 1.5]), "near": pd.Series([1 / 3, 2])}, PAGE_DIGITS))
    assert found == {"far": [1e9 + 0.25, 1e9 + 1.5], "near": [0.3333333, 2]}


def test_a_constant_is_labelled_with_its_value(tmp_path):
    results = henad.load(sweep(tmp_path / "out", "walk --set drift=1.67 --set noise=0 --vary mode=all --steps 1"))
    svg = svg_of(drawn(results, outputs=[FINAL])[f"response {FINAL} block 0 mode"].vega_lite)
    assert ">1.67<" in svg


def test_a_view_is_one_file(tmp_path, monkeypatch):
    folder = shutil.copytree(scripts._ROOT, tmp_path / "report")
    (folder / "views/99-lengths.js").write_text("""
        import { layer, number, panel, view } from "assets/charts.js";
        import { runs } from "assets/configs.js";
        const rows = runs.map(({ ticks }) => ({ ticks }));
        const panels = [panel(300, 50, { x: number("ticks", "Ticks") }, layer("tick"))];
        const build = () => ({ figures: [{ name: "lengths", rows, panels }], caption: ["A mark is one run."] });
        view({ id: "lengths", title: "Lengths", shown: true, build });
    """)
    monkeypatch.setattr(scripts, "_ROOT", folder)
    assert figures(tmp_path, "--reps 2 --steps 3")["lengths"].rows["ticks"].tolist() == [3, 3]


def test_earlier_figures_go_but_not_a_users_files_nor_another_pages(tmp_path, capsys):
    directory = sweep(tmp_path / "out", "walk --steps 2 --series-every 0")
    folder = directory / "figures"

    def saved(kind, *flags):
        assert command("report", directory, "--figures", "--output", f"Position:{kind}", *flags) == 0
        return {path.name.removeprefix("spread-position-") for path in folder.glob("spread*")}

    saved("min", "--out", directory / "other.html")
    saved("max")
    (folder / "spread-position-max.csv").write_text("edited")
    (folder / "spread-position-mine.pdf").write_text("mine")
    assert saved("mean") == {"min.pdf", "min.csv", "max.csv", "mine.pdf", "mean.pdf", "mean.csv"}
    (listed,) = json.loads((folder / "report.figures.json").read_text())
    assert listed["caption"] == "A dot is one run."

    (folder / "report.figures.json").write_text('{"mine": 1}')
    assert command("report", directory, "--figures") == 1
    assert "is not an index of figures" in capsys.readouterr().err


def test_figures_are_laid_out_as_vl_convert_does(tmp_path):
    found = figures(tmp_path, "--vary drift=0,1,2 --vary mode=all --reps 3 --steps 9")
    assert len(found) >= 5
    for figure in found.values():
        ours, theirs = svg_of(figure.vega_lite), vl_convert.vegalite_to_svg(figure.vega_lite)
        assert re.sub("<[^>]*>", "|", ours) == re.sub("<[^>]*>", "|", theirs)
        sizes = [list(map(float, re.search('viewBox="([^"]*)', svg)[1].split())) for svg in (ours, theirs)]
        assert sizes[0] == pytest.approx(sizes[1], rel=0.02)


def test_a_chart_that_fails_is_an_error():
    with pytest.raises(henad.HenadError, match=r"could not be drawn: .*TypeError"):
        svg_of({"mark": "point", "data": {"values": [{}]}, "transform": [{"filter": "datum.a.b"}]})
    assert "mark-symbol" in svg_of({"mark": "point", "data": {"values": [{}]}})


def test_figures_are_made_under_a_login_nodes_ulimit(tmp_path):
    cli(SMALL, "--steps 5 --reps 2 --out", tmp_path / "o")
    subprocess.run(
        [sys.executable, "-m", "henad", "report", tmp_path / "o", "--figures"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2),
        check=True,
    )
    assert (tmp_path / "o/figures/series-infected.pdf").read_bytes().startswith(b"%PDF")


def test_facets_keep_their_axes_and_a_stratum_that_is_an_output_is_drawn_alone(tmp_path):
    cli("--models", ROOT / "examples/town/town.py", "town --steps 5 --reps 2 --out", tmp_path / "town")
    found = drawn(henad.load(tmp_path / "town"), outputs=["People.H:max"])
    six, five = found["strata People"].panels[0], found["strata Deaths"].panels[0]
    assert (six["columns"], six["resolve"]["axis"]["x"]) == (3, "shared")
    assert (five["columns"], five["resolve"]["axis"]["x"]) == (4, "independent")
    assert "series People.H" in found and "series People.I" not in found
