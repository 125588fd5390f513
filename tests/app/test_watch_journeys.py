import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import expect

import henad
from tests.app.conftest import ROOT

EXAMPLES = Path(ROOT, "examples")
HENAD_CLI = [
    sys.executable,
    "-c",
    f"import sys; sys.path.insert(0, {ROOT!r}); from henad.cli import *; henad_cli_main()",
]
RISING = """import henad


class Rising(henad.GridModel):
    id = "rising"
    grid_width, grid_height = 8, 4
    palette = [(10, 20, 30, 255), (200, 100, 0, 255)]
    flooded = henad.Int(2, min=0, max=8, label="<img src=x onerror=alert(1)> columns")
    stats = {"Wet <b>&amp; cold": henad.count(1)}

    def init(self):
        return 0

    def step(self, x):
        return x < self.flooded
"""

expect.set_options(timeout=120_000)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def clock(page, tick):
    expect(page.locator(".clock")).to_have_text(re.compile(rf"Tick {tick}( |$)"))


def exported(page, item):
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_text(item, exact=True).click()
    return download.value.path()


def test_the_copied_command_gives_the_watched_numbers(start_app, open_page, tmp_path):
    shutil.copy(EXAMPLES / "forest_fire.py", tmp_path)
    model = next(iter(henad.load_models(tmp_path / "forest_fire.py").values()))
    page = open_page(start_app("forest_fire.py"))
    clock(page, 0)
    page.get_by_label("Speed").select_option("5 ticks/s")
    press(page, "Play")
    clock(page, r"([3-9]|\d\d+)")
    page.get_by_role("slider").first.press("PageDown")
    expect(page.get_by_label("Spread")).not_to_have_value("1")
    press(page, "Cut firebreak")
    press(page, "Pause")
    page.get_by_role("button", name="Play").wait_for()
    press(page, "Step")
    press(page, "Step")

    def copied():
        press(page, "Copy command")
        return page.locator("pre", has_text="henad-cli").inner_text()

    while True:  # until the steps have been made
        command, stats = copied(), pd.read_csv(exported(page, "Stats"), index_col="tick")
        if f"--steps {stats.index[-1]} " in command:
            break
    assert "--change" in command and "--act" in command
    page.wait_for_function("text => navigator.clipboard.readText().then(held => held == text)", arg=command)
    subprocess.run([*HENAD_CLI, *shlex.split(command)[1:], "--export", "state.txt"], cwd=tmp_path, check=True)
    pd.testing.assert_frame_equal(stats, pd.read_csv(tmp_path / "run.csv", index_col="tick").loc[stats.index])
    assert exported(page, "State as text").read_bytes() == (tmp_path / "state.txt").read_bytes()
    assert henad.Simulation.load(exported(page, "Saved run"), model).sample() == stats.iloc[-1].to_dict()
    clock(page, f"{stats.index[-1]:,}")
    expect(page.locator("data").first).to_have_text(f"{stats.iloc[-1, 0]:,}")


def test_a_broken_file_leaves_the_last_model_running_until_it_is_mended(start_app, open_page, tmp_path):
    (file := tmp_path / "rising.py").write_text(RISING)
    page = open_page(start_app("rising.py"))
    wet = page.locator(".readout span")
    clock(page, 0)
    page.get_by_label("<img src=x onerror=alert(1)> columns").fill("9")
    page.keyboard.press("Enter")
    expect(page.get_by_text("9 is outside 0..=8")).to_be_visible()
    press(page, "Play")
    expect(wet).to_have_text("Wet <b>&amp; cold 8")

    file.write_text(RISING.replace("x < self.flooded", "x < self.floded"))
    expect(page.get_by_text("rising.py:15:")).to_contain_text("return x < self.floded")
    page.get_by_label("columns").fill("3")
    page.keyboard.press("Enter")
    expect(wet).to_have_text("Wet <b>&amp; cold 12")

    file.write_text(RISING.replace("x < self.flooded", "x <= self.flooded"))
    expect(wet).to_have_text("Wet <b>&amp; cold 16")
    expect(page.get_by_text("rising.py:15:")).to_have_count(0)

    canvas = page.get_by_role("img", name="The run")
    box = canvas.bounding_box()
    canvas.click(position={"x": box["width"] * 0.45, "y": box["height"] * 0.49})
    expect(page.locator(".inspector")).to_contain_text("Cell 3, 1")
    expect(page.locator(".inspector td").last).to_have_text("1")
    press(page, "Stop inspecting")
    expect(page.locator(".inspector")).to_be_hidden()
    picture = np.array(Image.open(io.BytesIO(exported(page, "Picture").read_bytes())))
    middle = picture[len(picture) // 2]
    assert middle[len(middle) // 4].tolist() == [200, 100, 0, 255]
    assert middle[3 * len(middle) // 4].tolist() == [10, 20, 30, 255]

    # Zoomed in at the left edge, the middle of the picture is wet too.
    canvas.hover(position={"x": 20, "y": box["height"] / 2})
    page.mouse.wheel(0, -900)
    page.get_by_role("button", name="Show all").wait_for()
    page.wait_for_function(
        "c => c.getContext('2d').getImageData(c.width - 5, c.height / 2, 1, 1).data[0] == 200",
        arg=canvas.element_handle(),
    )
