"""Hiding the faces in one picture."""

import math
from collections.abc import Iterator
from typing import Literal, get_args

import cv2
import numpy as np

from facepin.edit.mask_choice import RECALL_SETTINGS as RECALL_SETTINGS
from facepin.engine.finder import shared_finder
from facepin.errors import FacepinError
from facepin.faces import Face, Faces, as_faces
from facepin.geometry import Floats, Pixels, bounding_boxes
from facepin.media.images import ImageLike, load

Method = Literal["solid", "mosaic", "blur"]
METHODS: tuple[Method, ...] = get_args(Method)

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
    """A copy of the upright picture with its faces hidden.

    Args:
        image: a path, bytes, a binary file, a PIL image or an array. It is never changed.
        faces: those to hide; by default all that are found with `RECALL_SETTINGS`.
        method: "solid" for black, "mosaic" or "blur".
        bgr: whether an array, and the result, are in OpenCV's channel order.

    Returns:
        (H, W, 3) uint8 pixels.

    Raises:
        FacepinError: the picture cannot be read, the method is unknown, or a given face's box is
            inverted, not finite, or wholly outside the picture.

    Example:
        >>> hidden = facepin.anonymize("examples/photos/grace_hopper.jpg")
        >>> hidden[240, 260].tolist()
        [0, 0, 0]
    """
    check_method(method)
    picture = load(image, bgr=bgr)
    if faces is None:
        faces = shared_finder(**RECALL_SETTINGS).find(picture)
    else:
        faces = as_faces(faces)
        _check_boxes(faces.boxes, picture.width, picture.height)
    canvas = picture.rgb.copy()
    hide(canvas, mask_boxes(faces), method)
    if bgr:
        cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR, canvas)
    return canvas


def check_method(method: str) -> None:
    """Raise a `FacepinError` unless `method` is one of `METHODS`."""
    if method not in METHODS:
        raise FacepinError(f"method must be one of {', '.join(METHODS)}; got {method!r}")


def mask_boxes(faces: Faces) -> Floats:
    """(N, 4): each face's box and points, with a margin."""
    points = np.concatenate([faces.boxes.reshape(-1, 2, 2), faces.landmarks], axis=1)
    low, high = bounding_boxes(points).reshape(-1, 2, 2).transpose(1, 0, 2)
    margins = _MARGIN * (high - low).max(axis=1, keepdims=True)
    return np.hstack([low - margins, high + margins])


def hide(pixels: Pixels, boxes: Floats, method: Method) -> None:
    """Cover (N, 4) boxes, in place."""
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


def _check_boxes(boxes: Floats, width: int, height: int) -> None:
    """Boxes in another convention, or from another picture, would leave the faces clear."""
    for box in boxes.tolist():
        x0, y0, x1, y1 = box
        if not all(map(math.isfinite, box)):
            fault = "is not finite"
        elif x1 < x0 or y1 < y0:
            fault = "is inverted"
        elif x1 <= -0.5 or y1 <= -0.5 or x0 >= width - 0.5 or y0 >= height - 0.5:
            fault = f"lies outside the picture of {width} x {height}"
        elif min(box) >= 0 and max(box) <= 1:
            fault = "seems to be in shares of the picture"
        else:
            continue
        raise FacepinError(f"the box {box} {fault}: expected x0, y0, x1, y1 in pixels")
