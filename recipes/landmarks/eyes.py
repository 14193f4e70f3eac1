"""Measuring and setting how far labelled eyes are open."""

import numpy as np

from facepin import Scheme
from facepin.geometry import to_complex

# For each eye a corner, two upper points, the other corner and two lower points.
_SIX = {len(scheme): np.array(scheme.five[:2]) for scheme in map(Scheme.load, ("ibug68", "mesh"))}
_UPPER_LID_SHARE = 0.75  # of the way that the lids go to meet


def aspect_ratios(points: np.ndarray) -> np.ndarray:
    """(..., K, 2 or 3) points to (..., 2): each eye's height over its width."""
    eyes = to_complex(points[..., :2])[..., _SIX[points.shape[-2]]]
    heights = abs(eyes[..., [1, 2]] - eyes[..., [5, 4]]).mean(axis=-1)
    return (heights + 1e-6) / (abs(eyes[..., 0] - eyes[..., 3]) + 1e-6)


def with_opening(points: np.ndarray, outline, factor: float) -> np.ndarray:
    """A copy in which the gap between the lids of one eye's `outline` is `factor` times as wide."""
    half = len(outline) // 2
    upper, lower = list(outline[1:half]), list(outline[:half:-1])
    closing = (points[lower] - points[upper]) * (1 - factor)
    points = points.copy()
    points[upper] += _UPPER_LID_SHARE * closing
    points[lower] -= (1 - _UPPER_LID_SHARE) * closing
    return points
