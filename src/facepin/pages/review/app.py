"""The review page on the local server."""

from pathlib import Path

import numpy as np
from starlette.responses import Response
from starlette.routing import Route

from facepin.edit.masks.frames import without_margin
from facepin.edit.masks.lines import as_box, as_track
from facepin.geometry import Pixels
from facepin.media.images import encode
from facepin.media.picture import resize
from facepin.pages.endpoints import Body, endpoint
from facepin.pages.review import answers, editing
from facepin.pages.review.rendering import Renderer
from facepin.pages.review.session import Session
from facepin.pages.server import LocalServer

_PAGE = Path(__file__).parent / "static"
_THUMBNAIL_SIDE, _DRAFT_SIDE = 96, 960
_QUALITY = 85


def server_for(session: Session, renderer: Renderer, port: int | None = None) -> LocalServer:
    """Run it inside `with session:`, which searches the files meanwhile."""
    return LocalServer(_PAGE, _endpoints(session, renderer), session.store.path, port)


def _endpoints(session: Session, renderer: Renderer) -> list[Route]:
    def about(body: Body) -> Body:
        sources = session.sources
        return {"files": list(sources.names.items()), "output": str(sources.output)}

    def status(body: Body) -> Body:
        return answers.files(session) | {"render": renderer.status()}

    def stand_in(body: Body, key: str, number: int) -> Body:
        return {"number": session.footage_at(key, number).stand_in(number)}

    def picture(body: Body, key: str, number: int, side: int) -> Response:
        with session.viewing():
            return _jpeg(session.footage_at(key, number).frame(number, "viewer"), side)

    def draft(body: Body, key: str, number: int) -> Response:
        with session.viewing():
            return _jpeg(session.footage_at(key, number).draft(number, "drafts"), _DRAFT_SIDE)

    def thumbnail(body: Body, key: str, number: int, box: str) -> Response:
        footage, scanned = session.footage_at(key, number), session.scanned(key, number)
        pixels = footage.draft(number, "helper")
        size = np.array(pixels.shape[1::-1])
        corners = np.array(box.split(","), int).reshape(2, 2) * size
        (x0, y0), (x1, y1) = (corners // (scanned or footage).size).clip(0, size - 1)
        return _jpeg(pixels[y0 : max(y0, y1) + 1, x0 : max(x0, x1) + 1], _THUMBNAIL_SIDE)

    def timeline(body: Body, key: str, first: int, last: int) -> Body:
        return answers.timeline(session, key, first, last)

    def track(body: Body, key: str) -> Body:
        return answers.track(session, key, as_track(body["track"]))

    def save(body: Body, key: str) -> Body:
        return editing.save(session, key, list(body["changes"]), str(body["version"]))

    def draw(body: Body, key: str) -> Body:
        track, first, last = as_track(body["track"]), int(body["from"]), int(body["to"])
        face = as_box(body["box"])
        if body.get("hasMargin") is True:
            face = without_margin(face, session.section(key).margin)
        with session.viewing():
            return editing.draw(session, key, track, face, first, last)

    def extend(body: Body, key: str) -> Body:
        track, first, last = as_track(body["track"]), int(body["from"]), int(body["to"])
        with session.viewing():
            return editing.extend(session, key, track, first, last, body.get("hold") is True)

    def render(body: Body) -> Body:
        renderer.start(body.get("replace") is True)
        return {}

    def cancel(body: Body) -> Body:
        renderer.close()
        return {}

    frame = "files/{key}/frames/{number:int}"
    return [
        endpoint("GET", "about", about),
        endpoint("GET", "status", status),
        endpoint("POST", "render", render),
        endpoint("POST", "render/cancel", cancel),
        endpoint("GET", "files/{key}", lambda _, key: answers.file(session, key)),
        endpoint("PUT", "files/{key}", save),
        endpoint("POST", "files/{key}/track", track),
        endpoint("POST", "files/{key}/draw", draw),
        endpoint("POST", "files/{key}/extend", extend),
        endpoint("GET", "files/{key}/timeline/{first:int}/{last:int}", timeline),
        endpoint("GET", frame, lambda _, key, number: answers.frame(session, key, number)),
        endpoint(
            "GET", frame + "/preview", lambda _, key, number: answers.preview(session, key, number)
        ),
        endpoint("GET", frame + "/stand-in", stand_in),
        endpoint("GET", frame + "/draft", draft),
        endpoint("GET", frame + "/picture/{side:int}", picture),
        endpoint("GET", frame + "/thumbnail/{box}", thumbnail),
    ]


def _jpeg(pixels: Pixels, longest_side: int) -> Response:
    height, width = pixels.shape[:2]
    scale = min(1, longest_side / max(width, height))
    reduced = resize(pixels, max(1, round(width * scale)), max(1, round(height * scale)))
    return Response(encode(reduced, "JPEG", _QUALITY), media_type="image/jpeg")
