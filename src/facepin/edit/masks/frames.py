"""The masks of one frame or page, and their margins."""

import math
from typing import NamedTuple

import numpy as np

from facepin.geometry import Box, Floats

Track = int | str
"""A number from the scan, or the name of something that the user added."""

CONFIDENT_SCORE = 0.5
"""From here up, a detection is taken for a real face, as `find` takes it."""


class Mask(NamedTuple):
    """A box to cover, in the square pixels of the upright picture."""

    track: Track
    box: Box
    """With its margin."""
    score: float | None = None
    """None where nothing was detected, as in a gap."""
    face: Box | None = None
    """The detection that has this score."""
    by_user: bool = False
    """Whether the user placed it."""

    @property
    def core(self) -> Box:
        """The part that holds the face, as far as that is known."""
        return self.box if self.by_user or self.face is None else self.face

    @property
    def is_confident(self) -> bool:
        return self.score is not None and self.score >= CONFIDENT_SCORE


class WeakDetection(NamedTuple):
    """One that was left unmasked."""

    box: Box
    score: float


class FrameMasks(NamedTuple):
    """What the scan found in one frame, or on one page."""

    frame: int
    time: float | None
    """None for a still picture."""
    size: tuple[int, int]
    """Width and height."""
    cut: bool
    """Whether a new shot starts here."""
    masks: list[Mask]
    weak: list[WeakDetection]


def box_array(boxes: list[Box]) -> Floats:
    """(N, 4), also if there are none."""
    return np.array(boxes, np.float32).reshape(-1, 4)


def longer_side(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1])


def with_margin(box: Box, margin: float) -> Box:
    """Grown all round by a share of its longer side, and then to whole pixels."""
    (x0, y0, x1, y1), by = box, margin * longer_side(box)
    return math.floor(x0 - by), math.floor(y0 - by), math.ceil(x1 + by), math.ceil(y1 + by)


def without_margin(box: Box, margin: float) -> Box:
    """About the box that `with_margin` was given."""
    x0, y0, x1, y1 = box
    by = min(longer_side(box) * margin / (1 + 2 * margin), (x1 - x0) / 3, (y1 - y0) / 3)
    return x0 + by, y0 + by, x1 - by, y1 - by


def holds_centre_of(box: Box, other: Box) -> bool:
    x, y = (other[0] + other[2]) / 2, (other[1] + other[3]) / 2
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


def touches_picture(box: Box, size: tuple[int, int]) -> bool:
    return box[2] > -0.5 and box[3] > -0.5 and box[0] < size[0] - 0.5 and box[1] < size[1] - 0.5


def box_fault(box: Box, size: tuple[int, int]) -> str | None:
    """A box in another convention, or from another picture, would leave its face clear."""
    x0, y0, x1, y1 = box
    if not all(map(math.isfinite, box)):
        fault = "is not finite"
    elif x1 < x0 or y1 < y0:
        fault = "is inverted"
    elif not touches_picture(box, size):
        fault = f"lies outside the picture of {size[0]} x {size[1]}"
    elif min(box) >= 0 and max(box) <= 1:
        fault = "seems to be in shares of the picture"
    else:
        return None
    return f"the box {list(box)} {fault}: expected x0, y0, x1, y1 in pixels"
