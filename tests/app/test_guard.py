"""Each refusal, from an app that these tests start."""

import http.client
import re
from contextlib import closing

import psutil
import pytest

SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
ROUTES = ["", "metadata", "autoload.js?bokeh-autoload-element=a", "static/js/bokeh.min.js"]
ROUTES += ["static/extensions/panel/panel.min.js"]


@pytest.fixture(scope="module")
def app(start_shared_app):
    return start_shared_app()


def ask(app, path, method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", app.port, timeout=120)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.text = "" if response.status == 101 else response.read().decode(errors="replace")
        return response


@pytest.fixture(scope="module")
def handshake(app):
    """The headers with which a page opens its socket."""
    session = re.search(r'"token":"([^"]+)"', ask(app, f"/{app.token}/").text)[1]
    return {**SOCKET, "Sec-WebSocket-Protocol": f"bokeh, {session}", "Origin": f"http://127.0.0.1:{app.port}"}


def test_it_listens_on_loopback_alone(app):
    sockets = psutil.Process(app.process.pid).net_connections()
    assert [tuple(each.laddr) for each in sockets if each.status == "LISTEN"] == [("127.0.0.1", app.port)]


@pytest.mark.parametrize("route", ROUTES)
def test_each_route_needs_the_token(app, route):
    assert ask(app, f"/{app.token}/{route}").status == 200
    for prefix in (
        "",
        f"/{app.token[:-1]}",
        f"/{app.token}0",
        f"/{'0' * len(app.token)}",
        f"/x/{app.token}",
        "/%C3%A9",
    ):
        refusal = ask(app, f"{prefix}/{route}")
        assert refusal.status == 403 and "lacks the app's token" in refusal.text and app.token not in refusal.text


@pytest.mark.parametrize("method", ["GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "PATCH", "TRACE"])
@pytest.mark.parametrize("path", ["/", "/favicon.ico", "/components/a/b/c/d", "/nothing"])
def test_nothing_else_answers_without_it(app, method, path):
    assert ask(app, path, method).status == 403


def test_a_socket_needs_the_token_and_the_pages_origin(app, handshake):
    assert ask(app, f"/{app.token}/ws", **handshake).status == 101
    assert ask(app, "/ws", **handshake).status == 403
    for origin in ("http://example.org", "null", f"http://127.0.0.1:{app.port + 1}", f"https://127.0.0.1:{app.port}"):
        assert ask(app, f"/{app.token}/ws", **{**handshake, "Origin": origin}).status == 403
        assert ask(app, f"/{app.token}/", Origin=origin).status == 403


@pytest.mark.parametrize("host", ["example.org", "127.0.0.1.example.org", "localhost.example.org:80", "login1:8000"])
def test_another_hosts_name_is_refused(app, handshake, host):
    assert ask(app, f"/{app.token}/", Host=host).status == 403
    assert ask(app, f"/{app.token}/ws", **{**handshake, "Host": host, "Origin": f"http://{host}"}).status == 403


@pytest.mark.parametrize("host", ["localhost:9", "127.0.0.1:9", "[::1]:9"])
def test_a_tunnels_end_is_accepted(app, handshake, host):
    assert ask(app, f"/{app.token}/ws", **{**handshake, "Host": host, "Origin": f"http://{host}"}).status == 101


def test_the_page_sets_no_cookie_sends_no_referrer_and_cannot_be_framed(app):
    headers = ask(app, f"/{app.token}/").headers
    assert "Set-Cookie" not in headers and headers["Referrer-Policy"] == "no-referrer"
    assert "frame-ancestors 'self'" in headers["Content-Security-Policy"]


def test_no_route_serves_a_file_of_the_users(app, tmp_path):
    (tmp_path / "private.css").write_text("private words")
    absolute = f"{tmp_path}/private.css"
    folders = ["static/", "static/extensions/panel/", "components/henad.app.page/Header/_stylesheets/"]
    for folder in (*folders, "components/panel.widgets.button/Button/_stylesheets/"):
        for path in (absolute, "../" * 16 + absolute[1:], "%2e%2e%2f" * 16 + absolute[1:]):
            answer = ask(app, f"/{app.token}/{folder}{path}")
            assert answer.status in (403, 404) and "private words" not in answer.text
    log = app.log.read_text()
    assert "/TOKEN/static" in log and app.token not in log


def test_two_apps_answer_only_their_own_tokens(app, start_app):
    other = start_app()
    statuses = [ask(asked, f"/{owner.token}/metadata").status for asked in (app, other) for owner in (app, other)]
    assert statuses == [200, 403, 403, 200]
