"""An upright picture, and the shrunken views and crops that models look at."""

import math
from collections.abc import Callable
from typing import cast

import cv2
import numpy as np

from facepin.geometry import Pixels, Similarity, similarity_matrix


class Picture:
    """Coordinates are those of the whole upright picture, even if it was decoded smaller."""

    def __init__(
        self,
        pixels: Pixels,
        *,
        bgr: bool = False,
        size: tuple[int, int] | None = None,
        decode_whole: Callable[[], Pixels] | None = None,
    ) -> None:
        """If `pixels` are reduced, `size` is the true (width, height)."""
        self.width, self.height = size or pixels.shape[1::-1]
        self._pixels, self._bgr, self._decode_whole = pixels, bgr, decode_whole

    @property
    def rgb(self) -> Pixels:
        """(H, W, 3) at full size. It may be the caller's own array, so copy before drawing."""
        self._restore()
        return self._in_rgb(self._pixels)

    def as_decoded(self) -> "Picture":
        """A view whose crops make do with the pixels at hand; itself if those are all there are."""
        if self._decode_whole is None:
            return self
        return Picture(self._pixels, bgr=self._bgr, size=(self.width, self.height))

    def resized(self, width: int, height: int) -> Pixels:
        """The whole picture at another size, in RGB."""
        return self._in_rgb(resize(self._pixels, width, height))

    def crops(self, frames: Similarity, side: int, margin: float = 1.0) -> Pixels:
        """(N, side, side, 3) RGB squares, each `margin` times its frame, black past the edges."""
        sizes = frames.axes.tolist()
        if self._decode_whole and sizes:
            smallest = min(map(abs, sizes)) * margin * self._pixels.shape[1] / self.width
            if smallest < 0.75 * side:
                self._restore()
        crops = np.zeros((len(sizes), side, side, 3), np.uint8)
        for crop, centre, axis in zip(crops, frames.centres.tolist(), sizes, strict=True):
            self._cut(crop, centre, axis * margin / side)
        return crops

    def _cut(self, crop: Pixels, centre: complex, step: complex) -> None:
        """Fill `crop`; `step` is the way from one of its pixels to the next, in the picture."""
        side, (height, width) = len(crop), self._pixels.shape[:2]
        zoom_x, zoom_y = width / self.width, height / self.height
        x, y = (centre.real + 0.5) * zoom_x, (centre.imag + 0.5) * zoom_y
        step *= zoom_x
        # Bilinear sampling aliases past a step of 2, so the part under the crop is halved first.
        halvings = max(0, math.floor(math.log2(abs(step) + 1e-9) + 0.25))
        block = 2**halvings
        reach = (abs(step.real) + abs(step.imag)) * side / 2 + 2 * block
        left, top = (max(0, int(edge - reach) // block * block) for edge in (x, y))
        part = self._pixels[top : max(0, int(y + reach)), left : max(0, int(x + reach))]
        if min(part.shape[:2]) < block:
            return
        for _ in range(halvings):
            part = halved(part)
        if not halvings:  # a warp waits on each row that is not in the cache; a copy streams them
            part = part.copy()
        step /= block
        corner = complex(x - left, y - top) / block - (0.5 + 0.5j) * (1 + step * (side - 1))
        matrix = similarity_matrix(step, corner)
        cv2.warpAffine(part, matrix, (side, side), crop, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        if self._bgr:
            cv2.cvtColor(crop, cv2.COLOR_BGR2RGB, crop)

    def _restore(self) -> None:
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
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    return resize(pixels[: 2 * height, : 2 * width], width, height)
