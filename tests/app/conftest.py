import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

HENAD = [sys.executable, "-c", "from henad.cli import henad_main; henad_main()"]
ROOT = str(Path(__file__).parents[2])


class RunningApp:
    """`henad app` in a process of its own. `log` is the file that takes its stderr."""

    def __init__(self, arguments, folder, log, environment):
        self.log, self.is_stopped = log, False
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [*HENAD, "app", *map(str, arguments)],
                cwd=folder,
                env={**os.environ, "PYTHONPATH": ROOT, **environment},
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        self.address = self.process.stdout.readline().strip()
        assert self.address.startswith("http://"), log.read_text()
        self.port, self.token = urlsplit(self.address).port, urlsplit(self.address).path.strip("/")

    def stop(self):
        self.is_stopped = True
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()
            self.process.stdout.close()


def _starter(tmp_path_factory, default_folder):
    apps = []

    def start(*arguments, folder=default_folder, environment=None, flags=("--no-browser", "--port", "0")):
        log = tmp_path_factory.mktemp("log") / "stderr"
        apps.append(RunningApp([*flags, *arguments], folder, log, environment or {}))
        return apps[-1]

    yield start
    for app in apps:
        app.stop()
    for app in apps:
        assert "Traceback" not in app.log.read_text(), app.log.read_text()


@pytest.fixture
def start_app(tmp_path_factory, tmp_path):
    """`start_app(*arguments, folder=tmp_path)` gives a `RunningApp`. A traceback on its stderr fails the test."""
    yield from _starter(tmp_path_factory, tmp_path)


@pytest.fixture(scope="module")
def start_shared_app(tmp_path_factory):
    """The same, for an app that serves all of a file's tests."""
    yield from _starter(tmp_path_factory, tmp_path_factory.mktemp("folder"))


@pytest.fixture
def open_page(browser, start_app):
    """`open_page(app)` gives a playwright page. A console error or a request to another host fails the test."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    context.set_default_timeout(60_000)
    complaints = []

    def open_(app, address=None):
        address = address or app.address
        page, own = context.new_page(), (f"http://{urlsplit(address).netloc}/", "blob:", "data:", "about:")
        page.on("console", lambda line: line.type == "error" and not app.is_stopped and complaints.append(line.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("request", lambda request: request.url.startswith(own) or complaints.append(request.url))
        page.goto(address)
        page.get_by_role("tab", name="Watch").wait_for()
        return page

    yield open_
    seen = list(complaints)
    context.close()
    assert not seen
