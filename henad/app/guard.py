"""Who may talk to the app: only a page on this machine, or at the end of a tunnel, that knows the token.

The token is the first part of every path. A cookie would not do: browsers send it to every port of a host, so to the
servers of a login node's other users too.
"""

import re
import secrets
from typing import Any

from tornado.httputil import HTTPHeaders, HTTPMessageDelegate, HTTPServerRequest
from tornado.routing import Router
from tornado.web import Application, OutputTransform, RequestHandler, stream_request_body

# Any port, since a tunnel's may differ from the server's.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard(Router):
    """Stands before all of `application`'s routes, whose paths start with `/token`."""

    def __init__(self, application: Application, token: str) -> None:
        self._application = application
        self._token = token
        self._refusals = Application(log_function=lambda handler: None)
        for each in (application, self._refusals):
            each.add_transform(_SafeHeaders)

    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> HTTPMessageDelegate:
        if objection := self._objection_to(request):
            return self._refusals.get_handler_delegate(request, _Refusal, {"objection": objection})
        return self._application.find_handler(request, **kwargs)

    def _objection_to(self, request: HTTPServerRequest) -> str | None:
        host = request.headers.get("Host", "")
        if not _LOOPBACK.fullmatch(host):
            return "The app answers only at 127.0.0.1 or localhost. From another machine, use an SSH tunnel."
        if request.headers.get("Origin", f"http://{host}").lower() != f"http://{host}".lower():
            return "The app answers only its own page."
        start = "/".join(request.path.split("/")[:2])
        if not secrets.compare_digest(start.encode(), f"/{self._token}".encode()):
            return "This address lacks the app's token. Open the whole address that `henad app` printed."
        return None


@stream_request_body  # so that no body is read
class _Refusal(RequestHandler):
    def initialize(self, objection: str) -> None:
        self._objection = objection

    def prepare(self) -> None:
        self.send_error(403)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        self.set_status(403)  # also for an unknown method
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(f"{self._objection}\n")


class _SafeHeaders(OutputTransform):
    def transform_first_chunk(
        self, status_code: int, headers: HTTPHeaders, chunk: bytes, finishing: bool
    ) -> tuple[int, HTTPHeaders, bytes]:
        headers.update(_HEADERS)
        return status_code, headers, chunk
