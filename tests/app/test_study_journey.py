import re

from playwright.sync_api import expect

import henad
from tests.app.studying import GATED, wait_for_a_run
from tests.support import cli, manifest, tables

PATIENCE = {"timeout": 120_000}


def test_build_a_sweep_run_it_pause_resume_and_open_a_run_from_a_figure(start_app, open_page, tmp_path):
    (tmp_path / "gated.py").write_text(GATED)
    (gate := tmp_path / "gate").touch()
    app = start_app(environment={"GATE": str(gate)})
    page = open_page(app)
    page.get_by_role("tab", name="Study").click()
    page.get_by_label("New study of").select_option("gated.py")
    plan = page.get_by_role("region", name="Plan")
    expect(plan).to_contain_text("= 5 runs", **PATIENCE)

    page.get_by_role("button", name="Add a block").click()
    values = page.get_by_label("Values", exact=True)
    values.clear()
    values.press_sequentially("1, 2, 3, 400")
    expect(plan).to_contain_text("400 is outside 0..=100", **PATIENCE)
    values.press("Backspace")
    page.get_by_label("Steps").fill("6")
    expect(plan).to_contain_text("4 configs \u00d7 5 replicates = 20 runs", **PATIENCE)
    toml = page.get_by_label("TOML")
    expect(toml).to_have_value(re.compile("steps = 6"), **PATIENCE)
    toml.fill("# <b>mine</b>\n" + toml.input_value().replace("replicates = 5", "replicates = 3"))
    expect(page.get_by_label("Replicates", exact=True)).to_have_value("3", **PATIENCE)
    page.get_by_label("File", exact=True).fill("sizes.toml")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Results folder")).to_have_value("out/sizes", **PATIENCE)
    page.get_by_role("button", name="Start").click()

    out = tmp_path / "out/sizes"
    wait_for_a_run(out)
    page.close()
    page = open_page(app)
    page.get_by_role("tab", name="Study").click()
    job = page.get_by_role("group", name="out/sizes")
    job.get_by_role("button", name="Pause").click()
    expect(job.get_by_role("status")).to_have_text("Paused", **PATIENCE)
    assert manifest(out)["status"] == "aborted" and 0 < manifest(out)["results"]["rows"] < 12
    gate.unlink()
    job.get_by_role("button", name="Resume").click()
    expect(job).to_contain_text("12 runs: 12 ok", **PATIENCE)

    assert (tmp_path / "sizes.toml").read_text().startswith("# <b>mine</b>\n")
    cli("--spec", tmp_path / "sizes.toml", "--out", tmp_path / "unbroken")
    assert tables(out) == tables(tmp_path / "unbroken") and len(manifest(out)["sessions"]) == 2

    job.get_by_role("button", name="Open in Results").click()
    report = page.frame_locator("iframe[title=Report]")
    expect(report.locator(".counts b").first).to_have_text("12", **PATIENCE)
    report.locator("#response .mark-symbol.role-mark path").last.click()
    page.get_by_label("Run", exact=True).select_option(label="Run 10: config 3, replicate 1")
    page.get_by_role("button", name="Watch the end").click()
    expect(page.get_by_text("run 10 of out/sizes")).to_be_visible(**PATIENCE)
    expect(page.get_by_text("Tick 6")).to_be_visible(**PATIENCE)
    total = henad.load(out).runs["Total:final"][10]
    expect(page.get_by_text(f"{total:,.5g}", exact=True)).to_be_visible(**PATIENCE)


def test_the_commands_spec_opens_with_its_plan_and_its_edits_survive_a_reload(start_app, open_page, tmp_path):
    (tmp_path / "a.toml").write_text('model = "sir"\nrun = { steps = 5, replicates = 7 }')
    page = open_page(start_app("a.toml"))
    expect(page.get_by_role("region", name="Plan")).to_contain_text("= 7 runs", **PATIENCE)

    page.get_by_label("Replicates", exact=True).fill("9")
    expect(page.get_by_role("region", name="Plan")).to_contain_text("= 9 runs", **PATIENCE)
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.get_by_label("TOML")).to_have_value(re.compile("replicates = 9"), **PATIENCE)
