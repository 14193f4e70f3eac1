"""An upright picture, and the shrunken views and crops that models look at."""

import copy
import math
from collections.abc import Callable
from functools import cached_property
from typing import cast

import cv2
import numpy as np

from facepin.geometry import Pixels, Similarity, similarity_matrix
from facepin.media.contrast import ContrastStretch

_LEAST_DETAIL = 0.75  # decoded pixels for each of a crop's, below which a JPEG is decoded in full


class Picture:
    """An upright picture: its own pixels in `rgb`, and views for models in `resized` and `crops`.

    The views of a very dark or pale picture have their contrast stretched. Coordinates are those
    of the whole picture, even if it was decoded smaller.

    Args:
        pixels: (H, W, 3) uint8. They are never changed.
        bgr: whether they are in OpenCV's channel order.
        size: the true (width, height), if `pixels` are reduced.
        decode_whole: gives the pixels at that size, once they are needed.
        brightened: pixels to make the views from, if a dark file holds more than 8 bits show.

    Example:
        >>> picture = Picture(np.zeros((480, 640, 3), np.uint8))
        >>> picture.resized(64, 48).shape
        (48, 64, 3)
    """

    def __init__(
        self,
        pixels: Pixels,
        *,
        bgr: bool = False,
        size: tuple[int, int] | None = None,
        decode_whole: Callable[[], Pixels] | None = None,
        brightened: Pixels | None = None,
    ) -> None:
        self.width, self.height = size or pixels.shape[1::-1]
        self._pixels, self._bgr, self._decode_whole = pixels, bgr, decode_whole
        self._brightened = brightened

    def __repr__(self) -> str:
        return f"Picture({self.width} x {self.height})"

    @property
    def rgb(self) -> Pixels:
        """(H, W, 3) at full size. It may be the caller's own array, so copy before drawing."""
        self._decode_in_full()
        return self._in_rgb(self._pixels)

    def as_decoded(self) -> "Picture":
        """A view whose crops make do with the pixels at hand; itself if those are all there are."""
        if self._decode_whole is None:
            return self
        reduced = copy.copy(self)
        reduced._decode_whole = None
        return reduced

    def unstretched(self) -> "Picture":
        """The same picture with views at its own brightness, for pixels that are to be written."""
        if self._brightened is None and self._stretch is None:
            return self  # so that a JPEG is decoded in full only once
        plain = copy.copy(self)
        plain._stretch = plain._brightened = None
        return plain

    def resized(self, width: int, height: int) -> Pixels:
        """The whole picture as (height, width, 3) RGB. It may be the caller's own array."""
        view = resize(self._viewed, width, height)
        if self._stretch:
            to_picture = np.array([[1, 0, 0.5], [0, 1, 0.5]]) / [[width], [height]]
            view = self._stretch.apply(view, to_picture)
        return self._in_rgb(view)

    def crops(self, frames: Similarity, side: int, margin: float = 1.0) -> Pixels:
        """(N, side, side, 3) RGB squares, each `margin` times its frame, black past the edges."""
        axes = frames.axes.tolist()
        if self._decode_whole and axes:
            smallest = min(map(abs, axes)) * margin * self._pixels.shape[1] / self.width
            if smallest < _LEAST_DETAIL * side:
                self._decode_in_full()
        crops = np.zeros((len(axes), side, side, 3), np.uint8)
        for crop, centre, axis in zip(crops, frames.centres.tolist(), axes, strict=True):
            step = axis * margin / side
            self._cut(crop, centre, step)
            if self._stretch:
                to_picture = _crop_matrix(centre + (0.5 + 0.5j), step, side)
                crop[:] = self._stretch.apply(crop, to_picture / [[self.width], [self.height]])
            if self._bgr:
                cv2.cvtColor(crop, cv2.COLOR_BGR2RGB, crop)
        return crops

    @property
    def _viewed(self) -> Pixels:
        return self._pixels if self._brightened is None else self._brightened

    @cached_property
    def _stretch(self) -> ContrastStretch | None:
        return ContrastStretch.measure(self._viewed)

    def _cut(self, crop: Pixels, centre: complex, step: complex) -> None:
        """Fill `crop`; `step` is the way from one of its pixels to the next, in the picture."""
        pixels, side = self._viewed, len(crop)
        zoom_x, zoom_y = pixels.shape[1] / self.width, pixels.shape[0] / self.height
        x, y = (centre.real + 0.5) * zoom_x, (centre.imag + 0.5) * zoom_y
        step *= zoom_x
        # Bilinear sampling aliases past a step of 2, so the part under the crop is halved first.
        halvings = max(0, math.floor(math.log2(abs(step) + 1e-9) + 0.25))
        block = 2**halvings
        reach = (abs(step.real) + abs(step.imag)) * side / 2 + 2 * block
        left, top = (max(0, int(edge - reach) // block * block) for edge in (x, y))
        part = pixels[top : max(0, int(y + reach)), left : max(0, int(x + reach))]
        if min(part.shape[:2]) < block:
            return
        for _ in range(halvings):
            part = halved(part)
        if not halvings:  # a warp waits on each row that is not in the cache; a copy streams them
            part = part.copy()
        centre_in_part = complex(x - left, y - top) / block - (0.5 + 0.5j)
        matrix = _crop_matrix(centre_in_part, step / block, side)
        cv2.warpAffine(part, matrix, (side, side), crop, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def _decode_in_full(self) -> None:
        if self._decode_whole:
            self._pixels, self._decode_whole = self._decode_whole(), None

    def _in_rgb(self, pixels: Pixels) -> Pixels:
        return cast(Pixels, cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)) if self._bgr else pixels


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Resize without aliasing. Halving, then bilinear, is several times quicker than by area."""
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        half = (pixels.shape[1] // 2, pixels.shape[0] // 2)
        pixels = cast(Pixels, cv2.resize(pixels, half))
    if pixels.shape[:2] == (height, width):
        return pixels
    return cast(Pixels, cv2.resize(pixels, (width, height)))


def halved(pixels: Pixels) -> Pixels:
    """The mean of each 2 x 2 block. An odd last row or column is dropped."""
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    return resize(pixels[: 2 * height, : 2 * width], width, height)


def _crop_matrix(centre: complex, step: complex, side: int) -> np.ndarray:
    """(2, 3): from the pixels of a square crop to those of what it is cut from."""
    return similarity_matrix(step, centre - step * (0.5 + 0.5j) * (side - 1))
