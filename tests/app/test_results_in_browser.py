"""Journeys through the Results tab."""

import shutil
from pathlib import Path

from playwright.sync_api import expect

import henad
from tests.analysis.models import MARKUP
from tests.analysis.studies import MODELS, interrupt, sweep
from tests.support import cli

expect.set_options(timeout=120_000)

# The last level waits at a gate, if there is one. Loading the file leaves a trace of which copy it was.
GATED = """
import pathlib
import time

import henad

pathlib.Path(__file__).with_suffix(".ran").touch()


class Gated(henad.PlainModel):
    id = "gated"
    level = henad.Int(0)
    stats = {"Total": "total"}

    def init(self, rng):
        self.total = 1000 * self.level + rng.integers(0, 100)
        while self.level == 3 and pathlib.Path("GATE").exists():
            time.sleep(0.05)

    def step(self):
        self.total += 1
"""


def report_of(page):
    return page.frame_locator("iframe[title=Report]")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_resume_once_trusted_follow_the_runs_and_watch_one(start_app, open_page, tmp_path):
    gate, directory, model = tmp_path / "gate", tmp_path / "out", tmp_path / "gated.py"
    model.write_text(GATED.replace("GATE", str(gate)))
    cli("gated --vary level=0,1,2,3 --reps 2 --steps 5 --concurrent 1 --models", model, "--out", directory)
    runs, ran = henad.load(directory).runs, directory / "model/gated.ran"
    interrupt(directory, 3)
    gate.touch()

    page = open_page(start_app("out"))
    report = report_of(page)
    expect(page.get_by_text("This study is unfinished, and is not running.")).to_be_visible()
    report.locator("#series").get_by_label("Band").select_option("mean ± SD")
    report.locator("#series").get_by_role("button", name="0: level=0").click()
    report.locator("#spread").get_by_label("Output").select_option("Total:min")
    report.locator("#runs").get_by_role("button", name="run_id").click()
    expect(report.locator("[aria-busy=true]")).to_have_count(0)
    top = "section => Math.round(section.getBoundingClientRect().top)"
    report.locator("#spread").evaluate("section => scrollTo(0, section.offsetTop + 40)")

    press(page, "Resume")
    expect(page.get_by_text("This would run out/model/gated.py.")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("This would run")).to_be_hidden()
    assert not ran.exists()
    press(page, "Resume")
    press(page, "Trust and run it")
    expect(page.get_by_text("Running. The report follows")).to_be_visible()
    gate.unlink()
    expect(report.locator(".counts b").first).to_have_text("8")
    expect(report.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_text("Running. The report follows")).to_be_hidden()
    expect(page.get_by_role("button", name="Resume")).to_be_hidden()

    assert report.locator("#spread").evaluate(top) == -40
    expect(report.locator("#series").get_by_label("Band")).to_have_value("mean ± SD")
    expect(report.locator("#response").get_by_label("Output")).to_have_value("Total:min")
    expect(report.locator(".chip")).to_have_text(["1: level=1"])
    expect(report.locator("#runs tbody td").first).to_have_text("7")

    report.locator("#response .mark-symbol.role-mark path").last.click()
    expect(page.get_by_text("That stands for 2 runs.")).to_be_visible()
    page.get_by_label("Run", exact=True).select_option(label="Run 7: config 3, replicate 1")
    press(page, "Watch the end")
    expect(page.get_by_text("run 7 of out")).to_be_visible()
    expect(page.get_by_text("Tick 5")).to_be_visible()
    expect(page.get_by_text(f"{runs['Total:final'][7]:,.0f}", exact=True)).to_be_visible()


def test_labels_stay_text_an_opened_model_needs_no_trust_and_links_are_refused(start_app, open_page, tmp_path):
    folder, name = tmp_path / "work", "<img src=x onerror='window.injected=1'>"
    sweep(folder / name, "awkward --vary level=0,2 --vary option=all --steps 1", status=3)
    linked = shutil.copytree(Path(__file__).parents[1] / "stored/0.1.0/sweep", folder / "linked")
    (linked / "runs.csv").symlink_to((linked / "runs.csv").rename(tmp_path / "secret.csv"))
    page = open_page(start_app(shutil.copy(MODELS, folder), folder=folder))
    report = report_of(page)
    page.get_by_role("tab", name="Results").click()

    page.get_by_label("Result directory").select_option(label="linked")
    expect(page.get_by_text("runs.csv' is outside")).to_be_visible()
    expect(page.locator("iframe")).to_have_count(0)

    page.get_by_label("Result directory").select_option(label=name)
    expect(report.locator("h1")).to_have_text(f"Name {MARKUP}")
    assert report.locator("html").evaluate("() => [window.origin, window.injected]") == ["null", None]
    report.locator("#failures tbody tr").first.click()
    expect(page.locator("dd", has_text=f"=cmd {MARKUP}")).to_be_visible()
    report.locator("#runs tbody tr").nth(1).click()
    expect(page.locator("dd", has_text=f"$(touch pwned) {MARKUP}")).to_be_visible()
    expect(page.locator("dt", has_text=f"=SUM(A1) {MARKUP}:final")).to_be_visible()
    press(page, "Watch the start")
    expect(page.get_by_text(f"run 1 of {name}")).to_be_visible()
    expect(page.get_by_text("Tick 0")).to_be_visible()
    assert page.evaluate("window.injected") is None
