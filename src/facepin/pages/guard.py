"""Keeping web sites and other accounts away from a server on this computer."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facepin.pages.access import Access

MOST_BYTES = 32_000_000
# A site can point its own name at 127.0.0.1, but cannot make a browser send one of these.
_LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # photos of faces stay out of the browser's cache
}


class OwnPageOnly:
    """Middleware that lets through only what the server's own page asks for."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._intercept(scope) or self._app)(scope, receive, send_guarded)

    def _intercept(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOCAL.fullmatch(host):
            return _refusal("open this page at 127.0.0.1 or localhost", 403)
        own_origin = headers.get("origin") in (None, f"http://{host}")
        if not own_origin or headers.get("sec-fetch-site") not in (None, "none", "same-origin"):
            return _refusal("other sites may not use this page: paste its address", 403)
        secret = scope["path"].removeprefix("/").partition("/")[0]
        if self._access.redeem(secret):
            return RedirectResponse(f"/{self._access.token}/")
        if not self._access.admits(secret):
            return _refusal("open the whole address that facepin printed when it started", 403)
        if scope["method"] not in ("GET", "HEAD"):
            if not headers.get("content-type", "").startswith("application/json"):
                return _refusal("send application/json", 415)
            length = headers.get("content-length", "")
            if not length.isdecimal() or int(length) > MOST_BYTES:
                return _refusal(f"send a stated length of {MOST_BYTES:,} bytes at most", 413)
        return None


def _refusal(reason: str, status: int) -> Response:
    return JSONResponse({"error": reason}, status)
