"""The Watch view in headless Chromium, on loopback and at 1366 by 768. A frame counts if it shows a new tick."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks.cases import Case
from benchmarks.timers import OURS, Timer, TimingFailed, after_an_edit, stepping

WALKERS, WOLVES = "benchmarks/_app_models.py", "examples/wolves_and_sheep.py"
SECONDS, MEMORY_SECONDS = 5, 360
_CHROMIUM_FLAGS = (
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--window-size=1366,907",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
)
THIRTY = Timer("30 frames a second", lambda: 1 / 30)
# From the first new tick that an element shows until a limit: the seconds, the frames and the ticks, as the title.
_FOLLOW = """(clock, { seconds, ticks }) => {
  const tick = () => Number(clock.textContent.match(/[\\d,]+/)[0].replaceAll(",", ""));
  let [first, last, frames] = [null, tick(), 0];
  document.title = "playing";
  const observer = new MutationObserver(() => {
    if (tick() === last) return;
    frames += Boolean(first);
    first ??= [performance.now(), tick()];
    last = tick();
    const passed = (performance.now() - first[0]) / 1000;
    if (!frames || !(passed > seconds || last >= ticks)) return;
    document.title = JSON.stringify([passed, frames, last - first[1]]);
    observer.disconnect();
  });
  observer.observe(clock, { childList: true, characterData: true, subtree: true });
}"""


class Browser:
    """Playwright copies each message that a page gets, which costs more than drawing it. So it lets go for a timing."""

    def __init__(self, playwright: Any, address: str) -> None:
        self._playwright, self._address = playwright, address
        self._attach()

    def _attach(self) -> None:
        self._connection = self._playwright.chromium.connect_over_cdp(self._address)
        self.page = self._connection.contexts[0].pages[0]
        self.page.set_default_timeout(300_000)

    def press(self, name: str) -> None:
        self.page.get_by_role("button", name=name, exact=True).click()

    def played(self, button: str = "Play", clock: str = ".clock", **limit: float) -> list[float]:
        self.page.locator(clock).evaluate(_FOLLOW, limit)
        self.page.get_by_role("button", name=button).evaluate("button => { setTimeout(() => button.click(), 1000) }")
        self._connection.close()
        title = ""
        while not title.startswith("["):
            time.sleep(0.5)
            with urllib.request.urlopen(f"{self._address}/json") as listing:
                title = next(each["title"] for each in json.load(listing) if each["type"] == "page")
        self._attach()
        figures: list[float] = json.loads(title)
        return figures


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        raise TimingFailed("no chromium on the PATH")
    port = free_port()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile, sync_playwright() as playwright:
        flags = (f"--remote-debugging-port={port}", f"--user-data-dir={profile}", *_CHROMIUM_FLAGS)
        with serving(program, *flags, "about:blank") as process:
            await_listening(process)
            yield Browser(playwright, f"http://127.0.0.1:{port}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


def await_listening(server: subprocess.Popen[str]) -> None:
    while server.poll() is None and not any(
        each.status == "LISTEN" for each in psutil.Process(server.pid).net_connections()
    ):
        time.sleep(0.1)


@contextlib.contextmanager
def serving(*command: str) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield server
        finally:
            server.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.wait(10)
            server.kill()


@contextlib.contextmanager
def watching(target: str, speed: str, **params: str) -> Iterator[tuple[Browser, int]]:
    """The browser at tick 0, and the app's process id. `params` are by label."""
    command = (sys.executable, "-c", "from henad.cli import henad_main; henad_main()", "app", target)
    with serving(*command, "--no-browser", "--threads", "1") as app, chromium() as browser:
        assert app.stdout
        page = browser.page
        page.goto(app.stdout.readline().strip())
        page.get_by_text("Tick 0").wait_for()
        page.get_by_label("Speed", exact=True).select_option(speed)
        for label, value in params.items():
            page.get_by_label(label).fill(value)
            page.keyboard.press("Enter")
        page.wait_for_timeout(2000)
        yield browser, app.pid


def frame_time(target: str, **params: str) -> Timer:
    def seconds() -> float:
        with watching(target, "60 ticks/s", **params) as (browser, _):
            passed, frames, _ = browser.played(seconds=SECONDS)
        return passed / frames

    return Timer(OURS.label, seconds)


def mesa_frame_time() -> float:
    if not (python := os.environ.get("HENAD_MESA_PAGE")):
        raise TimingFailed("HENAD_MESA_PAGE does not name a Python with Mesa and Solara")
    port = str(free_port())
    arguments = ("run", "benchmarks/_mesa_page.py", "--production", "--no-open", "--host", "127.0.0.1", "--port", port)
    with serving(python, "-m", "solara", *arguments) as server, chromium() as browser:
        await_listening(server)
        browser.page.goto(f"http://127.0.0.1:{port}")
        browser.page.locator("img").first.wait_for()
        passed, frames, _ = browser.played("▶", "text=Step: ", seconds=4 * SECONDS)
    return passed / frames


def full_speed(name: str, work: str, target: str, arguments: str, ticks: int) -> Case:
    def seconds() -> float:
        with watching(target, "Full speed") as (browser, _):
            passed, _, stepped = browser.played(ticks=ticks)
        return passed * ticks / stepped

    unwatched = stepping(OURS, f"{arguments} --steps {ticks} --seed 1 --threads 1", "unwatched")
    return Case(
        name, f"{work}, {ticks:,} steps at full speed", Timer("watched", seconds), unwatched, 0.8, warm_up=False
    )


def edit_to_frame() -> float:
    with tempfile.TemporaryDirectory(prefix="henad-benchmark-") as folder:
        file = Path(shutil.copy(WOLVES, folder))
        with watching(str(file), "30 ticks/s") as (browser, _):
            page = browser.page
            browser.press("Step")
            page.get_by_text("Tick 1").wait_for()
            clock, began = page.locator(".clock").element_handle(), time.perf_counter()
            file.write_text(file.read_text().replace("energy -= 1", f"energy -= 1.{time.time_ns() % 10**9}"))
            page.wait_for_function("clock => clock.textContent == 'Tick 0'", arg=clock)
            return time.perf_counter() - began


def long_play() -> float:
    """The time of a frame late in a long play. It fails if memory has grown."""
    with watching("examples/schelling.py", "1000 ticks/s", Homophily="0.9") as (browser, pid):
        page, sizes, counts = browser.page, [], []
        session = page.context.new_cdp_session(page)  # which stays, since each new one takes memory in the page
        browser.press("Play")
        for seconds in (MEMORY_SECONDS / 5, MEMORY_SECONDS):
            page.wait_for_timeout(1000 * seconds)
            session.send("HeapProfiler.collectGarbage")
            heap = session.send("Runtime.getHeapUsage")
            sizes.append((psutil.Process(pid).memory_info().rss, heap["usedSize"] + heap.get("backingStorageSize", 0)))
            tick = page.locator(".clock").inner_text().split()[1].replace(",", "")
            counts.append((int(tick), int(page.get_by_role("img", name="The run").get_attribute("data-frames"))))
    ticks, frames = (after - before for before, after in zip(*counts, strict=True))
    changes = [f"{before / 1e6:.1f} to {after / 1e6:.1f} MB" for before, after in zip(*sizes, strict=True)]
    print(f"over {ticks:,} ticks and {frames:,} frames: app {changes[0]}, page {changes[1]}", file=sys.stderr)
    if any(after > 1.1 * before for before, after in zip(*sizes, strict=True)):
        raise TimingFailed("memory grows while it plays")
    return MEMORY_SECONDS / frames


CASES = [
    Case("app-grid", "A frame of `game_of_life` 1024²", frame_time("game_of_life"), THIRTY, 1, warm_up=False),
    Case("app-agents", "A frame of 100,000 agents", frame_time(WALKERS), THIRTY, 1, warm_up=False),
    Case(
        "app-mesa",
        "A frame of Schelling 100²",
        frame_time("examples/schelling.py", **{"Grid Width": "100", "Grid Height": "100", "Homophily": "0.9"}),
        Timer("Mesa's page", mesa_frame_time),
        10,
        rounds=1,
        warm_up=False,
    ),
    full_speed("app-speed-life", "`game_of_life` 1024²", "game_of_life", "game_of_life", 1_000_000),
    full_speed("app-speed-agents", "100,000 agents", WALKERS, f"--models {WALKERS} walkers", 10_000),
    full_speed("app-speed-network", "`virus_network`", "virus_network", "virus_network", 1_000_000),
    Case(
        "app-edit",
        "From saving an edit of the `wolves_and_sheep` example to its first frame",
        Timer(OURS.label, edit_to_frame),
        Timer(
            "one step on the command line",
            after_an_edit(WOLVES, "energy -= 1", "energy -= 1.{}", "wolves_and_sheep --steps 1").seconds,
        ),
        2,
        at_most=True,
    ),
    Case(
        "app-memory",
        "A frame of Schelling 20², late in a long play",
        Timer(OURS.label, long_play),
        THIRTY,
        rounds=1,
        warm_up=False,
    ),
]
