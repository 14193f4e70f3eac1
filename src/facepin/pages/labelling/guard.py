"""Keeping other web sites away from a server on this computer."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 32_000_000
# A site can point its own name at 127.0.0.1, but cannot make a browser send one of these.
_LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # photos of faces stay out of the browser's cache
}


class OwnPageOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(Headers(scope=scope), scope["method"])
        await (refusal or self._app)(scope, receive, send_guarded)


def _refusal(headers: Headers, method: str) -> PlainTextResponse | None:
    host = headers.get("host", "")
    if not _LOCAL.fullmatch(host):
        return PlainTextResponse("Open this page at 127.0.0.1 or localhost.", 403)
    own_origin = headers.get("origin") in (None, f"http://{host}")
    if not own_origin or headers.get("sec-fetch-site") not in (None, "none", "same-origin"):
        return PlainTextResponse("Other sites may not use this page: type its address.", 403)
    if method not in ("GET", "HEAD"):
        if not headers.get("content-type", "").startswith("application/json"):
            return PlainTextResponse("Send application/json.", 415)
        length = headers.get("content-length", "")
        if not length.isdecimal() or int(length) > MOST_BYTES:
            return PlainTextResponse(f"Send a stated length of {MOST_BYTES:,} bytes at most.", 413)
    return None
