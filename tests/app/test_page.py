import contextlib
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.support import SMALL, cli, wait_until

# As a model's file, so that it runs in the app's process.
COUNTS_PAGES = """
import gc, pathlib, threading, time
import henad, henad.app.server

class Idle(henad.PlainModel):
    id = "idle"
    stats = {"Tick": "tick"}
    def init(self): pass
    def step(self): pass

def count():
    while True:
        wanted = pathlib.Path("count")
        if wanted.exists():
            gc.collect()
            wanted.rename(f"{sum(type(each).__name__ == 'WatchTab' for each in gc.get_objects())} open")
        time.sleep(1)

if henad.app.server._CLOSED_PAGE_KEPT_MS != 1000:
    henad.app.server._CLOSED_PAGE_KEPT_MS = 1000
    threading.Thread(target=count, daemon=True).start()
"""


@contextlib.contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def tunnel_to(port):
    """Passes bytes on, as `ssh -L` does."""

    def copy(source, target):
        with contextlib.suppress(OSError):
            while piece := source.recv(1 << 16):
                target.sendall(piece)
            target.shutdown(socket.SHUT_WR)

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
                threading.Thread(target=copy, args=(self.request, far), daemon=True).start()
                copy(far, self.request)

    return serving(Forward)


@pytest.mark.quick
def test_through_a_tunnel_it_opens_on_a_directory_and_says_when_the_app_is_gone(start_app, open_page, tmp_path):
    cli(SMALL, "--steps 2 --out", tmp_path / "study")
    app = start_app("study")
    with tunnel_to(app.port) as port:
        page = open_page(app, f"http://localhost:{port}/{app.token}/")
        expect(page.get_by_role("tab", selected=True)).to_have_text("Results")
        page.get_by_role("tab", name="Watch").click()
        page.get_by_role("button", name="Play").wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 1366
        assert not page.context.cookies()

        assert app.stop() == 0
        page.get_by_role("alert").filter(has_text="This page has lost the app").wait_for()


def test_a_closed_page_is_freed_and_another_origin_cannot_frame_one(start_app, open_page, browser, tmp_path):
    def is_open(count):
        (tmp_path / "count").touch()
        return (tmp_path / f"{count} open").exists()

    (tmp_path / "idle.py").write_text(COUNTS_PAGES)
    app = start_app("--models", "idle.py", "idle")
    page = open_page(app)
    expect(page.get_by_role("tab", selected=True)).to_have_text("Watch")
    wait_until(lambda: is_open(1))
    page.close()
    wait_until(lambda: is_open(0))

    class Framing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<iframe src="{app.address}"></iframe>'.encode())

    with serving(Framing) as port, browser.new_page() as outer:
        with outer.expect_event("requestfailed", timeout=60_000) as failed:
            outer.goto(f"http://127.0.0.1:{port}/")
        assert failed.value.url == app.address and "BLOCKED_BY_RESPONSE" in failed.value.failure
