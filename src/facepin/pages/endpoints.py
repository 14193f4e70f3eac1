"""A page's requests to its server: JSON in, and JSON or a picture out."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from facepin.encoding import json_line
from facepin.errors import FacepinError
from facepin.media.decoding import orientation
from facepin.media.images import encode, load
from facepin.media.opening import open_image

Body = dict[str, Any]

_LOSSLESS_BELOW = 4_000_000  # pixels; larger pictures take too long as PNG


class NotFoundError(FacepinError):
    """The request names something that this server does not have."""


class ConflictError(FacepinError):
    """Something was changed after the version that an edit started from."""


_STATUS = {NotFoundError: 404, ConflictError: 409}


def endpoint(method: str, path: str, handler: Callable[..., Body | Response]) -> Route:
    """The route `api/PATH`.

    Args:
        method: such as "GET".
        path: with `{name}` for each part that varies.
        handler: runs in a thread, on the request's JSON object and then those parts by name. The
            page receives its errors as `{"error": ...}`.
    """

    async def respond(request: Request) -> Response:
        try:
            text = await request.body() or b"{}"
            body = dict(json.loads(text, parse_float=_finite, parse_constant=_finite))
            answer = await run_in_threadpool(handler, body, **request.path_params)
        except FacepinError as error:
            return _json({"error": str(error)}, _STATUS.get(type(error), 422))
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
            return _json({"error": f"bad request: {error}"}, 400)
        except OSError as error:  # such as a full disk
            return _json({"error": str(error)}, 507)
        return answer if isinstance(answer, Response) else _json(answer)

    return Route(f"/api/{path}", respond, methods=[method])


def picture_response(path: Path) -> Response:
    """The pixels that models see. Only a plain upright JPEG is left for the browser to decode."""
    with open_image(path) as opened:
        upright = orientation(opened) == 1
        if opened.format in ("JPEG", "MPO") and opened.mode in ("RGB", "L") and upright:
            return Response(path.read_bytes(), media_type="image/jpeg")
    pixels = load(path).rgb
    height, width = pixels.shape[:2]
    if width * height < _LOSSLESS_BELOW:
        return Response(encode(pixels, "PNG"), media_type="image/png")
    return Response(encode(pixels, "JPEG"), media_type="image/jpeg")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number


def _json(data: Body, status: int = 200) -> Response:
    return Response(json_line(data), status, media_type="application/json")
