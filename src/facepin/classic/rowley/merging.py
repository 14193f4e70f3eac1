"""Stage two: making one face of the many detections round it."""

import numpy as np

from facepin.classic.rowley.detections import Detections
from facepin.geometry import Floats

_MOST_OVERLAP = 0.25  # of the smaller window: faces in a crowd do touch


def threshold(found: Detections, distance: int, count: int) -> tuple[Floats, Floats]:
    """Collapse each cube that holds `count` detections to its centroid: squares and scores.

    A cube's score is its `count`th best: the highest threshold at which it still has enough.
    """
    centres, members = found.neighbours(distance)
    members = members[np.lexsort((-found.scores[members], centres))]
    bounds = np.searchsorted(centres, np.arange(len(found) + 1))
    enough = np.flatnonzero(np.diff(bounds) >= count)
    scores = found.scores[members[bounds[enough] + count - 1]]
    votes = np.bincount(centres, found.scores[members], len(found))
    weighted = (found.squares * found.scores[:, None])[members]
    centroids = np.add.reduceat(weighted, bounds[:-1]) / votes[:, None]
    taken, kept = np.zeros(len(found), bool), []
    for i in np.lexsort((-votes[enough], -scores)).tolist():
        if not taken[centre := enough[i]]:
            taken[members[bounds[centre] : bounds[centre + 1]]] = True
            kept.append(i)
    return centroids[enough[kept]].astype(np.float32), scores[kept]


def eliminate_overlaps(squares: Floats) -> list[int]:
    """The rows to keep of (N, 3) squares, which come most dominant first."""
    half = squares[:, 2:] / 2
    lows, highs, areas = squares[:, :2] - half, squares[:, :2] + half, squares[:, 2] ** 2
    left, kept = np.arange(len(squares)), []
    while len(left):
        best, left = left[0], left[1:]
        kept.append(int(best))
        sides = np.minimum(highs[left], highs[best]) - np.maximum(lows[left], lows[best])
        shared = np.maximum(sides, 0).prod(axis=1)
        left = left[shared <= _MOST_OVERLAP * np.minimum(areas[left], areas[best])]
    return kept
