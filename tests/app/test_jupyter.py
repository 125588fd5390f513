import contextlib
import json
import os
import re
import secrets
import subprocess
import sys

import playwright.sync_api
import psutil
import pytest
from playwright.sync_api import expect

import henad
from tests.app.conftest import ROOT
from tests.timing import patiently

MODEL = """import henad

class Tide(henad.GridModel):
    id = "tide"
    grid_width, grid_height = 8, 4
    reach = henad.Int(2, min=0, max=8)
    stats = {"Wet": henad.count(1)}

    def init(self):
        return 0

    def step(self, x):
        return x < self.reach

view = henad.watch(Tide, seed=5)
view"""


@contextlib.contextmanager
def jupyter_lab(tmp_path):
    """The address of a notebook in a JupyterLab of the test's own."""
    cells = ["6 * 7", MODEL, "print('copied at', view.simulation().tick, view.simulation().sample())"]
    cells = [
        {"cell_type": "code", "source": each, "metadata": {}, "outputs": [], "execution_count": None} for each in cells
    ]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    (tmp_path / "tide.ipynb").write_text(
        json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4})
    )
    token = secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = (
        os.environ | {name: str(tmp_path / name) for name in folders} | {"PYTHONPATH": ROOT, "JUPYTER_TOKEN": token}
    )
    offline = [
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        *offline,
    ]
    log = tmp_path / "lab.log"
    with (
        log.open("w") as file,
        subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=file, stderr=file) as server,
    ):
        try:
            while not (found := re.search(r"http://127\.0\.0\.1:[1-9]\d+(?=/)", log.read_text())):
                with pytest.raises(subprocess.TimeoutExpired):
                    server.wait(0.1)
            yield f"{found[0]}/doc/tree/tide.ipynb?token={token}"
        finally:
            with contextlib.suppress(psutil.Error):
                for process in [*psutil.Process(server.pid).children(recursive=True), server]:
                    process.kill()


@contextlib.contextmanager
def timeouts_as_failures():
    try:
        yield
    except playwright.sync_api.TimeoutError as error:
        raise AssertionError(str(error)) from error


@patiently(60, 60, 90, 90, 180, 400)
@timeouts_as_failures()
def test_a_cells_model_is_watched_in_jupyter(browser, tmp_path, seconds):
    def shown(locator):
        expect(locator).to_be_visible(timeout=1000 * seconds)
        return locator

    def run(cell):
        page.locator(".jp-InputPrompt").nth(cell).click()
        page.keyboard.press("Control+Enter")

    with jupyter_lab(tmp_path) as address, browser.new_context(viewport={"width": 1366, "height": 900}) as context:
        context.set_default_timeout(1000 * seconds)
        page, elsewhere = context.new_page(), []
        context.route(
            re.compile(r"^https?://(?!127\.0\.0\.1:)"),
            lambda route: (elsewhere.append(route.request.url), route.abort()),
        )
        # It may ask something if a cell is run while its kernel starts.
        page.add_locator_handler(page.locator(".jp-Dialog .jp-mod-accept").first, lambda button: button.click())
        page.goto(address)
        shown(page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]"))
        for _ in range(seconds // 2):  # JupyterLab loses requests while its kernel starts
            run(0)
            page.wait_for_timeout(2000)
            if page.locator(".jp-OutputArea-output", has_text="42").count():
                break
        run(1)
        shown(page.get_by_text("Tick 0"))
        page.get_by_role("button", name="Step", exact=True).click()
        shown(page.get_by_text("Wet 8"))
        page.get_by_label("Reach").fill("5")
        page.keyboard.press("Enter")
        shown(page.locator("[role=slider][aria-valuenow='5.0']"))
        page.get_by_role("button", name="Step", exact=True).click()
        shown(page.get_by_text("Wet 20"))
        shown(page.get_by_text("Tick 2"))
        page.get_by_role("button", name="Copy command").click()
        code = shown(page.locator("pre", has_text="henad.Simulation(")).inner_text()
        run(2)
        shown(page.get_by_text("copied at 2 {'Wet': 20.0}"))
    assert "'param': 'reach'" in code and "seed=5" in code and "run_to(2)" in code
    assert not elsewhere


def test_outside_a_notebook_it_names_the_app():
    with pytest.raises(henad.HenadError, match="henad app"):
        henad.watch("sir")
