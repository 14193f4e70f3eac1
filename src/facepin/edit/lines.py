"""Lines that start and end between pixels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Pixels

SHIFT = 4
"""OpenCV takes fractions of a pixel as this many binary places."""


def fixed_point(values: np.ndarray) -> NDArray[np.int32]:
    """Pixels as OpenCV takes them with `SHIFT`."""
    rounded: NDArray[np.int32] = np.rint(values * 2**SHIFT).astype(np.int32)
    return rounded


def draw_segments(
    canvas: Pixels, segments: np.ndarray, colour: tuple[int, int, int], width: int
) -> None:
    """Draw (S, 2, 2) segments, in place."""
    cv2.polylines(canvas, list(fixed_point(segments)), False, colour, width, cv2.LINE_AA, SHIFT)
