"""Which way up a video's frames are stored, and which of their fields comes first."""

from fractions import Fraction
from typing import Any, NamedTuple, Self

import av
import cv2
import numpy as np

from facepin.geometry import Pixels
from facepin.media.video_frame import Interlacing


class Orientation(NamedTuple):
    """What a player does to the stored frames, in this order."""

    transposes: bool = False
    reverses_x: bool = False
    reverses_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        """From the display matrix, by which (x, y) is shown at (ax + cy, bx + dy)."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def upright(self, pixels: Any) -> Pixels:
        """Stored (H, W, 3) pixels as they are shown."""
        if self.transposes:
            pixels = cv2.transpose(pixels)
        if self.reverses_x and self.reverses_y:
            pixels = cv2.rotate(pixels, cv2.ROTATE_180)
        elif self.reverses_x or self.reverses_y:
            pixels = cv2.flip(pixels, 1 if self.reverses_x else 0)
        return np.ascontiguousarray(pixels)

    def interlacing(self, frame: av.VideoFrame, top: int, lines: int) -> Interlacing:
        """That of an interlaced frame, once it is cropped to `lines` from `top` and is upright."""
        line = _first_line(frame) - top
        if self.reverses_x if self.transposes else self.reverses_y:
            line = lines - 1 - line
        return Interlacing(line % 2, in_columns=self.transposes)


def _first_line(frame: av.VideoFrame) -> int:
    """The stored line at which the earlier field starts.

    Headers often have it wrong, and PyAV shows the frame's own flag only through a filter.
    """
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1))
    bottom_first = graph.add("select", "eq(interlace_type,BOTTOMFIRST)")
    graph.link_nodes(source, bottom_first, graph.add("buffersink")).vpush(frame)
    try:
        graph.vpull()
    except av.BlockingIOError:
        return 0
    return 1
