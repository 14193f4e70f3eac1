"""One frame of a video as it is stored, and as a viewer sees it."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import cv2
import numpy as np

from facepin.geometry import Floats, Pixels

_NEARLY_SQUARE = 0.02  # pixels this close to square change no result


class Interlacing(NamedTuple):
    """Where the earlier of a frame's two fields lies."""

    first_line: int
    """0 or 1."""
    in_columns: bool = False
    """The lines of a video that is stored on its side are the upright frame's columns."""


class VideoFrame(NamedTuple):
    """Cropped and upright, but otherwise in the file's own pixels."""

    pixels: Pixels
    """(H, W, 3) RGB, the caller's to change."""
    time: float
    """The timestamp in seconds."""
    pts: int
    """The timestamp in the stream's time base."""
    duration: int
    pixel_aspect: float = 1.0
    """A pixel's width over its height."""
    interlacing: Interlacing | None = None

    @property
    def view_size(self) -> tuple[int, int]:
        """The width and height in square pixels. A side only ever grows, so no detail is lost."""
        height, width = self.pixels.shape[:2]
        if abs(self.pixel_aspect - 1) < _NEARLY_SQUARE:
            return width, height
        if self.pixel_aspect > 1:
            return round(width * self.pixel_aspect), height
        return width, round(height / self.pixel_aspect)

    def views(self) -> Iterator[Pixels]:
        """What to search for faces: `moments` at `view_size`."""
        size = self.view_size
        for pixels in self.moments():
            yield pixels if pixels.shape[1::-1] == size else cast(Pixels, cv2.resize(pixels, size))

    def moments(self) -> Iterator[Pixels]:
        """The frame itself, or each of its two fields in turn, filled out to the frame's size."""
        if self.interlacing is None:
            yield self.pixels
            return
        first_line, in_columns = self.interlacing
        pixels = cv2.transpose(self.pixels) if in_columns else self.pixels
        for line in first_line, 1 - first_line:
            field = _filled_out(cast(Pixels, pixels), line)
            yield cast(Pixels, cv2.transpose(field)) if in_columns else field

    def to_stored(self, coordinates: Floats) -> Floats:
        """Points (..., 2) or boxes (..., 4) in the views, to the same in `pixels`."""
        size = self.pixels.shape[1::-1]
        if size == self.view_size:
            return coordinates
        zoom = np.tile(np.divide(size, self.view_size), coordinates.shape[-1] // 2)
        return np.asarray((coordinates + 0.5) * zoom - 0.5, np.float32)


def _filled_out(pixels: Pixels, line: int) -> Pixels:
    """Every other row from `line`, with the mean of its neighbours in each row between."""
    rows, whole = pixels[line::2], pixels.copy()
    if len(rows) > 1:
        between = whole[line + 1 :: 2]
        cv2.addWeighted(rows[:-1], 0.5, rows[1:], 0.5, 0, between[: len(rows) - 1])
        between[len(rows) - 1 :] = rows[-1]
        whole[:line] = rows[0]
    return whole
