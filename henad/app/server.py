"""Serves the page on loopback."""

import asyncio
import errno
import logging
import secrets
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from panel.io.application import build_applications
from panel.io.resources import LOCAL_DIST
from panel.io.server import get_static_routes
from panel.io.state import state
from panel.viewable import Viewable
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets
from tornado.websocket import WebSocketClosedError

from henad.app.guard import Guard
from henad.errors import HenadError

# Not "localhost", which a browser tries at ::1 first, where another user could listen on the same port.
HOST = "127.0.0.1"
_CLOSED_PAGE_KEPT_MS = 10_000


class _PromptTornado(BokehTornado):
    def new_connection(self, protocol: Any, socket: Any, *others: Any) -> Any:
        if socket.ws_connection:  # or it has closed already
            socket.set_nodelay(True)  # a message's last part would wait 40 ms for an acknowledgement
        return super().new_connection(protocol, socket, *others)


def listen(port: int) -> socket.socket:
    """On any free port if `port` is 0."""
    try:
        return bind_sockets(port, HOST)[0]
    except OSError as error:
        reason = "it is in use" if error.errno == errno.EADDRINUSE else str(error.strerror).lower()
        raise HenadError(f"cannot listen on port {port}: {reason}. Without --port, the app finds a free one") from None


async def serve(listener: socket.socket, new_page: Callable[[], Viewable], announce: Callable[[str], None]) -> None:
    """Until SIGINT, SIGTERM or SIGHUP. `announce` is given the page's address, once that answers."""
    token = secrets.token_hex(24)
    _keep_out_of_logs(token)
    for name in ("asyncio", "tornado.application"):
        logging.getLogger(name).addFilter(_is_a_fault)

    def offline_page() -> Viewable:
        # Or a page that loads so slowly that its session has to be made again would take its styles from a CDN.
        state.curdoc.template_variables["dist_url"] = LOCAL_DIST
        return new_page()

    application = _PromptTornado(
        build_applications({"/": offline_page}, title="henad", location=False),
        prefix=token,
        extra_patterns=get_static_routes({}),
        extra_websocket_origins=["*"],  # the guard checks them
        use_index=False,
        ico_path="none",
        unused_session_lifetime_milliseconds=_CLOSED_PAGE_KEPT_MS,
        check_unused_sessions_milliseconds=1000,
        session_token_expiration=3600,
        log_function=lambda handler: None,
    )
    http = HTTPServer(Guard(application, token))
    http.add_socket(listener)
    server = BaseServer(IOLoop.current(), application, http)
    server.start()
    try:
        with _stop_signal() as stopped:
            announce(f"http://{HOST}:{listener.getsockname()[1]}/{token}/")
            await stopped.wait()
    finally:
        server.stop()
        # Ending the loop cancels any of Bokeh's periodic calls that is under way, which Bokeh would log as an error.
        logging.getLogger("bokeh.util.tornado").disabled = True


def _is_a_fault(record: logging.LogRecord) -> bool:
    """A message that is under way when its page closes, or when the app ends, needs no traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], WebSocketClosedError | asyncio.CancelledError))


@contextmanager
def _stop_signal() -> Iterator[asyncio.Event]:
    """The earlier handlers come back, so that a second Ctrl-C cuts a slow ending short."""
    stopped, loop = asyncio.Event(), asyncio.get_running_loop()
    hangup = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]  # as under nohup
    before = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopped.set))
        for number in (signal.SIGINT, signal.SIGTERM, *hangup)
    }
    try:
        yield stopped
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _keep_out_of_logs(token: str) -> None:
    """Tornado names a request's path in its warnings, and a job's log may be readable by others."""
    new_record = logging.getLogRecordFactory()

    def without_token(*args: object, **kwargs: object) -> logging.LogRecord:
        record = new_record(*args, **kwargs)
        with suppress(TypeError, ValueError):  # a model's own mistake in a format, which its handler reports
            if token in (message := record.getMessage()):
                record.msg, record.args = message.replace(token, "TOKEN"), None
        return record

    logging.setLogRecordFactory(without_token)
