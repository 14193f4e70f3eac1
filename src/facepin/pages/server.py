"""The pages' server, which listens on this computer alone and answers only its own page."""

import socket
import webbrowser
from collections.abc import Sequence
from pathlib import Path
from threading import Thread

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from facepin.errors import FacepinError
from facepin.pages.access import Access
from facepin.pages.guard import OwnPageOnly

USUAL_PORT = 8765
_SHARED = Path(__file__).parent / "static"
# Not from `mimetypes`: on Windows that follows the registry, where .js is often plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


class LocalServer:
    """Serves one page. It listens from the start, and answers once it is `run`.

    Args:
        page: the folder with the page's `index.html`. The shared files appear in `shared/`.
        endpoints: made by `endpoint`.
        subject: the file or folder that the page works on, which decides its address.
        port: 0 takes any. None takes the usual one if it is free, so that a page that was left open
            finds a restarted server.

    Raises:
        FacepinError: the port is taken.
    """

    def __init__(
        self, page: Path, endpoints: Sequence[Route], subject: Path, port: int | None = None
    ) -> None:
        self._access = Access(subject)
        self._listener = _listen(port)
        routes = [*endpoints, *_file_routes(page, "/"), *_file_routes(_SHARED, "/shared/")]
        application = Starlette(
            routes=[Mount(f"/{self._access.token}", routes=routes)],
            middleware=[Middleware(OwnPageOnly, self._access)],
        )
        config = uvicorn.Config(application, log_level="error", ws="none", lifespan="off")
        self._server = uvicorn.Server(config)
        self._origin = f"http://127.0.0.1:{self._listener.getsockname()[1]}"

    @property
    def address(self) -> str:
        """The page's, with the token that admits its user."""
        return f"{self._origin}/{self._access.token}/"

    def open_browser(self) -> None:
        """Show the page, without waiting for the browser."""
        address = f"{self._origin}/{self._access.ticket}/"
        Thread(target=webbrowser.open, args=[address], daemon=True).start()

    def run(self) -> None:
        """Answer requests until Ctrl-C, or until `stop` is called from another thread."""
        self._server.run([self._listener])

    def stop(self) -> None:
        self._server.should_exit = True


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise FacepinError(f"cannot listen on port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _file_routes(folder: Path, prefix: str) -> list[Route]:
    """One for each file, so that no request can name another."""

    def route(file: Path) -> Route:
        def respond(request: Request) -> Response:
            return Response(file.read_bytes(), media_type=_MEDIA_TYPES[file.suffix])

        return Route(prefix if file.name == "index.html" else prefix + file.name, respond)

    return [route(file) for file in sorted(folder.iterdir()) if file.suffix in _MEDIA_TYPES]
