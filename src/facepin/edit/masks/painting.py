"""Covering parts of a picture."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, get_args

import cv2
import numpy as np

from facepin.edit.masks.frames import longer_side
from facepin.errors import FacepinError
from facepin.geometry import Box, Pixels

Method = Literal["solid", "mosaic", "blur"]
METHODS: tuple[Method, ...] = get_args(Method)
Shape = Literal["rectangle", "ellipse"]
SHAPES: tuple[Shape, ...] = get_args(Shape)

# For ears, the hairline and a box that is a little off. An ellipse bulges past its box, so it
# covers the same area with less.
_USUAL_MARGINS = {"rectangle": 0.2, "ellipse": 0.07}
_LARGEST_MARGIN = 2
_CELLS = 5  # along a mask's longer side, whatever its size, which leaves under four for the face
_LEAST_CELL = 4  # pixels


class Cover(NamedTuple):
    """What one frame is covered with."""

    masks: list[Box]
    kept_faces: list[Box]
    """No mask is painted in these."""
    other_faces: list[Box]
    """Except in these."""


def check_style(method: str, shape: str | None, margin: float | None) -> None:
    """Raise a `FacepinError` unless each is valid. None stands for the default."""
    if method not in METHODS:
        raise FacepinError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    if shape is not None and shape not in SHAPES:
        raise FacepinError(f"shape must be one of {', '.join(SHAPES)}; got {shape!r}")
    is_number = isinstance(margin, int | float | np.floating)
    if margin is not None and not (is_number and 0 <= margin <= _LARGEST_MARGIN):
        raise FacepinError(
            f"margin is a share of the face's size, from 0 to {_LARGEST_MARGIN}; got {margin!r}"
        )


def margin_for(shape: Shape, margin: float | None) -> float:
    """`margin`, or the shape's default for None."""
    return _USUAL_MARGINS[shape] if margin is None else float(margin)


def hide(pixels: Pixels, cover: Cover, method: Method, shape: Shape) -> None:
    """Paint the masks, in place. An ellipse passes through its box's corners."""

    def fill(region: Pixels, mask_size: float) -> Any:
        if method == "solid":
            return np.uint8(0)
        height, width = region.shape[:2]
        cell = max(mask_size / _CELLS, _LEAST_CELL)
        grid = max(1, round(width / cell)), max(1, round(height / cell))
        cells = cv2.resize(region, grid, interpolation=cv2.INTER_AREA)
        spread = cv2.INTER_NEAREST_EXACT if method == "mosaic" else cv2.INTER_CUBIC
        return cv2.resize(cells, (width, height), interpolation=spread)

    _paint(pixels, cover, shape, fill)


def make_opaque(alpha: Pixels, cover: Cover, shape: Shape) -> None:
    """Under the masks, in place: transparency alone can draw a face."""
    _paint(alpha[..., None], cover, shape, lambda *_: np.uint8(255))


def _paint(
    pixels: Pixels, cover: Cover, shape: Shape, fill: Callable[[Pixels, float], Any]
) -> None:
    kept = [(box, pixels[_slices(box)].copy()) for box in cover.kept_faces]
    for box in cover.masks:
        bounds = _ellipse_bounds(box) if shape == "ellipse" else box
        region = pixels[_slices(bounds)]
        if region.size:
            inside = _in_ellipse(bounds, region) if shape == "ellipse" else True
            np.copyto(region, fill(region, longer_side(bounds)), where=inside)
    others = [(box, pixels[_slices(box)].copy()) for box in cover.other_faces if kept]
    for box, content in kept + others:
        pixels[_slices(box)] = content


def _slices(box: Box) -> tuple[slice, slice]:
    x0, y0, x1, y1 = box
    rows = slice(max(0, math.floor(y0)), max(0, math.ceil(y1) + 1))
    return rows, slice(max(0, math.floor(x0)), max(0, math.ceil(x1) + 1))


def _ellipse_bounds(box: Box) -> Box:
    x0, y0, x1, y1 = box
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    # One pixel more, since a box's edges are rounded outwards.
    half_width, half_height = math.sqrt(2) * (x1 - x + 1), math.sqrt(2) * (y1 - y + 1)
    return x - half_width, y - half_height, x + half_width, y + half_height


def _in_ellipse(bounds: Box, region: Pixels) -> Any:
    """(H, W, 1): which pixels of the region under `bounds` lie in the ellipse that fills them."""
    x0, y0, x1, y1 = bounds
    rows, columns = _slices(bounds)
    xs = (columns.start + np.arange(region.shape[1]) - x0) / (x1 - x0) - 0.5
    ys = (rows.start + np.arange(region.shape[0]) - y0) / (y1 - y0) - 0.5
    return (xs**2 <= 0.25 - ys[:, None] ** 2)[..., None]
