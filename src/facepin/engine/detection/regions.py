"""Coarse-to-fine search: the regions in which a pass at half size leaves something to see.

Most of a picture holds no face, and a face too small to be found at half size still leaves a trace.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from facepin.engine.detection import cells
from facepin.engine.detection.candidates import Candidates
from facepin.engine.detection.levels import Level
from facepin.geometry import Floats, box_sizes

FAINTEST_TRACE = 0.008
"""The score from which a tiny detection at half size is looked at again."""
_TRACE, _SETTLED_SCORE = 0.04, 0.9  # the same for a larger one, and the score that needs no look
# In the fine level's pixels.
_TINY_SIZE = 16
_BLURRED_SIZE = 48  # at half size, the box and points of a smaller face are too rough to keep
_CLEAR_SIZE = 80  # more pixels say nothing new of a larger one
_CONTEXT = 24
# Regions are given up for the whole level once they cost this share of it. Each counts as so many
# more pixels, for its own run, and since among many faces some leave no trace.
_MOST_COST, _PIXELS_A_REGION = 0.7, 40_000
_BLOCK = cells.STRIDES[-1]
_OUTWARD = np.array([-1, -1, 1, 1], np.float32)


class Region(NamedTuple):
    """A rectangle of a level's pixels. The right and the bottom are just past it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def whole(cls, level: Level) -> "Region":
        height, width = level.pixels.shape[:2]
        return cls(0, 0, width, height)

    def holds(self, boxes: Floats, level: Level) -> NDArray[np.bool_]:
        """(N,): which of the picture's boxes it does not cut, unless the picture does too."""
        height, width = level.pixels.shape[:2]
        at_edge = self.left == 0, self.top == 0, self.right >= width, self.bottom >= height
        limits = np.where(at_edge, np.inf, _OUTWARD * self - 1)
        inside: NDArray[np.bool_] = np.all(_OUTWARD * _on_level(boxes, level) < limits, axis=1)
        return inside


def are_settled(found: Candidates, level: Level) -> NDArray[np.bool_]:
    """(N,): which of those `found` at half the size of `level` it would not see any better."""
    least_sizes = np.where(found.scores < _SETTLED_SCORE, _CLEAR_SIZE, _BLURRED_SIZE)
    settled: NDArray[np.bool_] = box_sizes(found.boxes) >= least_sizes * level.zoom[0]
    return settled


def regions_round(traces: Candidates, level: Level) -> list[Region]:
    """Parts of `level` that do not overlap, and hold each trace that is not too faint."""
    boxes = _on_level(traces.boxes, level)
    boxes = boxes[traces.scores >= np.where(box_sizes(boxes) < _TINY_SIZE, FAINTEST_TRACE, _TRACE)]
    if not len(boxes):
        return []
    wanted = np.zeros([-(-side // _BLOCK) for side in level.pixels.shape[:2]], np.uint8)
    blocks = np.maximum((boxes + _CONTEXT * _OUTWARD) // _BLOCK, 0).astype(int)
    blocks[:, 2:] += 1
    rectangles = blocks.tolist()
    while True:  # the rectangles round touching ones may touch others in turn
        for left, top, right, bottom in rectangles:
            wanted[top:bottom, left:right] = 1
        groups = cv2.connectedComponentsWithStats(wanted, connectivity=4)[2][1:].tolist()
        rectangles = [(x, y, x + width, y + height) for x, y, width, height, _ in groups]
        if all(width * height == area for _, _, width, height, area in groups):
            break
    cost = _BLOCK**2 * np.count_nonzero(wanted) + _PIXELS_A_REGION * len(rectangles)
    if cost > _MOST_COST * _BLOCK**2 * wanted.size:
        return [Region.whole(level)]
    return [Region(*(_BLOCK * edge for edge in edges)) for edges in rectangles]


def _on_level(boxes: Floats, level: Level) -> Floats:
    """Measured from the corner of its first pixel."""
    corners: Floats = (boxes.reshape(-1, 2, 2) + 0.5) / level.zoom
    return corners.reshape(-1, 4)
