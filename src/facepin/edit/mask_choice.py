"""Which detections get a mask.

A missed face costs the same whatever its size, but a false mask costs the picture that it hides.
So the larger a box is, the surer the detector must be of it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Floats, box_sides

RECALL_SETTINGS: dict[str, Any] = {
    "detector": "accurate",
    "landmarker": None,
    "min_face": 8,
    "threshold": 0.09,
}
"""`Finder` settings for when a missed face costs more than a false one."""

_SMALL_SHARE = 0.0015  # of the picture; a box up to this large needs only the threshold
_ODDS_EXPONENT = 0.55  # beyond it, the odds that are needed grow with this power of the area
ALWAYS_MASKED = 0.5  # as likely a face as not


def needed_scores(boxes: Floats, size: tuple[int, int], threshold: float) -> Floats:
    """(N,): what each of (N, 4) boxes must score, in a picture of this width and height.

    `threshold` is the finder's, and is what a small box needs. A lower one lowers them all.
    """
    shares = box_sides(boxes).prod(axis=1) / (size[0] * size[1])
    weighted = threshold * np.maximum(shares / _SMALL_SHARE, 1) ** _ODDS_EXPONENT
    scores: Floats = np.minimum(weighted / (weighted + (1 - threshold)), ALWAYS_MASKED)
    return scores


def worth_masking(
    boxes: Floats, scores: Floats, size: tuple[int, int], threshold: float
) -> NDArray[np.bool_]:
    """(N,): which of a photo's detections reach their `needed_scores`."""
    return scores >= needed_scores(boxes, size, threshold)
