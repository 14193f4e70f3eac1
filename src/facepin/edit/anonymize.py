"""Hiding the faces in one picture."""

import math
from collections.abc import Iterator
from typing import Any, Literal, get_args

import cv2
import numpy as np

from facepin.engine.finder import shared_finder
from facepin.errors import FacepinError
from facepin.faces import Face, Faces, as_faces
from facepin.geometry import Floats, Pixels, bounding_boxes
from facepin.media.images import ImageLike, load

Method = Literal["solid", "mosaic", "blur"]
METHODS: tuple[Method, ...] = get_args(Method)

RECALL_SETTINGS: dict[str, Any] = {"landmarker": None, "min_face": 8, "threshold": 0.08}
"""`Finder` settings for when a missed face costs more than a false one."""

_MARGIN = 0.2  # on each side, as a share of the box: ears, hairline and a box that is a little off
_CELLS = 5  # along a mask's longer side, whatever its size, which leaves under four for the face
_LEAST_CELL = 4  # pixels


def anonymize(
    image: ImageLike,
    faces: Faces | Face | None = None,
    method: Method = "solid",
    *,
    bgr: bool = False,
) -> Pixels:
    """A copy of the upright picture with `faces` hidden; RGB, or BGR with `bgr`.

    Without `faces`, they are found with `RECALL_SETTINGS`.
    """
    check_method(method)
    picture = load(image, bgr=bgr)
    if faces is None:
        faces = shared_finder(**RECALL_SETTINGS).find(picture)
    faces = as_faces(faces)
    canvas = picture.rgb.copy()
    hide(canvas, mask_boxes(faces), method)
    if bgr:
        cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR, canvas)
    return canvas


def check_method(method: str) -> None:
    if method not in METHODS:
        raise FacepinError(f"method must be one of {', '.join(METHODS)}; got {method!r}")


def mask_boxes(faces: Faces) -> Floats:
    """(N, 4): each face's box and points, with a margin."""
    points = np.concatenate([faces.boxes.reshape(-1, 2, 2), faces.landmarks], axis=1)
    if not np.isfinite(faces.boxes).all():
        raise FacepinError("a face cannot be hidden, because its box is not finite")
    low, high = bounding_boxes(points).reshape(-1, 2, 2).transpose(1, 0, 2)
    margins = _MARGIN * (high - low).max(axis=1, keepdims=True)
    return np.hstack([low - margins, high + margins])


def hide(pixels: Pixels, boxes: Floats, method: Method) -> None:
    """Cover the boxes, in place."""
    for region, size in regions(pixels, boxes):
        if method == "solid":
            region[:] = 0
            continue
        height, width = region.shape[:2]
        cell = max(size / _CELLS, _LEAST_CELL)
        grid = max(1, round(width / cell)), max(1, round(height / cell))
        cells = cv2.resize(region, grid, interpolation=cv2.INTER_AREA)
        spread = cv2.INTER_NEAREST_EXACT if method == "mosaic" else cv2.INTER_CUBIC
        region[:] = cv2.resize(cells, (width, height), interpolation=spread)


def regions(pixels: Pixels, boxes: Floats) -> Iterator[tuple[Pixels, float]]:
    """The part of `pixels` under each box that touches them, and the whole box's longer side."""
    for x0, y0, x1, y1 in boxes.tolist():
        rows = slice(max(0, math.floor(y0)), max(0, math.ceil(y1) + 1))
        region = pixels[rows, max(0, math.floor(x0)) : max(0, math.ceil(x1) + 1)]
        if region.size:
            yield region, max(x1 - x0, y1 - y0)
