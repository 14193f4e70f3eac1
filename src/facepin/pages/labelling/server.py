"""The page's server, which listens on this computer alone and answers only its own page."""

import json
import socket
import time
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path
from threading import Thread
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from facepin.errors import FacepinError
from facepin.media.decoding import decode, orientation
from facepin.media.images import encode
from facepin.media.opening import open_image
from facepin.pages.labelling.guard import OwnPageOnly
from facepin.pages.labelling.session import Session
from facepin.pages.labelling.store import ConflictError

USUAL_PORT = 8765
_FIRST_WAIT = 1.5  # seconds for a small folder to be ranked, so that its order is right at once
_MOST_ROWS = 200
_LOSSLESS_BELOW = 4_000_000  # pixels; larger pictures take too long as PNG

Body = dict[str, Any]


def application(session: Session) -> Starlette:
    patience_ends = time.monotonic() + _FIRST_WAIT

    def about(key: str, body: Body) -> Body:
        session.ranked.wait(max(0, patience_ends - time.monotonic()))
        scheme = session.store.scheme
        return {
            "command": session.training_command,
            "scheme": {"points": scheme.points, "edges": scheme.edges, "groups": scheme.groups},
        }

    def listing(key: str, body: Body) -> Body:
        skip, most = set(body.get("skip", ())), min(int(body.get("most", _MOST_ROWS)), _MOST_ROWS)
        return session.listing(body.get("done") is True, str(body.get("query", "")), skip, most)

    def save(key: str, body: Body) -> Body:
        faces, confirmed = list(body["faces"]), body.get("confirmed") is True
        return {"version": session.save(key, body["version"], faces, confirmed)}

    def propose(key: str, body: Body) -> Body:
        return {"faces": session.propose(key, body.get("box"))}

    handlers: list[tuple[str, str, Callable[[str, Body], Body | Response]]] = [
        ("GET", "about", about),
        ("POST", "list", listing),
        ("GET", "photos/{key}", lambda key, _: session.open(key)),
        ("PUT", "photos/{key}", save),
        ("POST", "photos/{key}/propose", propose),
        ("GET", "photos/{key}/image", lambda key, _: _picture(session.path(key))),
    ]
    routes = [
        Route(f"/api/{path}", _endpoint(session, handler), methods=[method])
        for method, path, handler in handlers
    ]
    page = StaticFiles(directory=str(files(__package__) / "static"), html=True)
    return Starlette(routes=[*routes, Mount("/", page)], middleware=[Middleware(OwnPageOnly)])


def _endpoint(
    session: Session, handler: Callable[[str, Body], Body | Response]
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        key = request.path_params.get("key", "")
        if key and key not in session.photos:
            return _json({"error": "this server has no such photo: reload the page"}, 404)
        try:
            body = json.loads(await request.body() or "{}", parse_constant=_refuse_constant)
            answer = await run_in_threadpool(handler, key, dict(body))
        except FacepinError as error:
            return _json({"error": str(error)}, 409 if isinstance(error, ConflictError) else 422)
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
            return _json({"error": f"bad request: {error}"}, 400)
        except OSError as error:  # such as a full disk
            return _json({"error": str(error)}, 507)
        return answer if isinstance(answer, Response) else _json(answer)

    return endpoint


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def _json(data: Body, status: int = 200) -> Response:
    """In ASCII, which also carries file names that are not valid UTF-8."""
    return Response(json.dumps(data), status, media_type="application/json")


def _picture(path: Path) -> Response:
    """The pixels that models see. Only a plain upright JPEG is left for the browser to decode."""
    with open_image(path) as opened:
        upright = orientation(opened) == 1
        if opened.format in ("JPEG", "MPO") and opened.mode in ("RGB", "L") and upright:
            return Response(path.read_bytes(), media_type="image/jpeg")
        pixels = decode(opened, close=True).picture().rgb
    if pixels.size < 3 * _LOSSLESS_BELOW:
        return Response(encode(pixels, "PNG"), media_type="image/png")
    return Response(encode(pixels, "JPEG"), media_type="image/jpeg")


def listen(port: int | None) -> socket.socket:
    """Without a `port`: the usual one, so that an open page finds a restarted server, or any."""
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise FacepinError(f"cannot listen on port {port}: {error.strerror}") from None


def serve(session: Session, listener: socket.socket) -> None:
    """Until interrupted."""
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    ranker = Thread(target=session.rank)
    ranker.start()
    config = uvicorn.Config(application(session), log_level="error", ws="none", lifespan="off")
    try:
        uvicorn.Server(config).run([listener])
    finally:
        session.closing.set()
        ranker.join()
