"""Stage two: making one face of the many detections round it."""

import numpy as np

from facepin.classic.rowley.detections import Detections, Squares
from facepin.geometry import Floats

_MAX_OVERLAP = 0.25  # of the smaller window: faces in a crowd do touch


def threshold(found: Detections, distance: int, count: int) -> tuple[Squares, Floats]:
    """The paper's threshold(distance, count): squares and their scores, best first.

    Round each detection lies a cube in x, y and scale. One that holds `count` detections is
    collapsed to their centroid. Its score is its `count`th best: the highest threshold at which it
    still has enough.
    """
    cubes, members = found.neighbours(distance)
    members = members[np.lexsort((-found.scores[members], cubes))]  # by cube, then best first
    bounds = np.searchsorted(cubes, np.arange(len(found) + 1))
    starts, ends = bounds[:-1], bounds[1:]
    votes = np.bincount(cubes, found.scores[members], len(found))

    full_cubes = np.flatnonzero(ends - starts >= count)
    scores = found.scores[members[starts[full_cubes] + count - 1]]
    merged, kept = np.zeros(len(found), bool), []
    for i in np.lexsort((-votes[full_cubes], -scores)).tolist():
        cube = full_cubes[i]
        if not merged[cube]:
            merged[members[starts[cube] : ends[cube]]] = True
            kept.append(i)

    def centroids(values: Floats) -> Floats:
        """For each kept cube, the mean of its members' `values`, weighted by their scores."""
        sums = np.add.reduceat((values * found.scores)[members], starts)
        means: Floats = (sums / votes)[full_cubes[kept]].astype(np.float32)
        return means

    windows = found.squares
    x, y = windows.centres.T
    centres = np.column_stack([centroids(x), centroids(y)])
    return Squares(centres, centroids(windows.sides)), scores[kept]


def eliminate_overlaps(squares: Squares) -> list[int]:
    """Non-maximum suppression: the rows to keep of `squares`, which come best first."""
    half_sides = squares.sides[:, None] / 2
    lows, highs = squares.centres - half_sides, squares.centres + half_sides
    areas = squares.sides**2
    remaining, kept = np.arange(len(areas)), []
    while len(remaining):
        best, others = remaining[0], remaining[1:]
        kept.append(int(best))
        sides = np.minimum(highs[others], highs[best]) - np.maximum(lows[others], lows[best])
        intersections = np.maximum(sides, 0).prod(axis=1)
        remaining = others[intersections <= _MAX_OVERLAP * np.minimum(areas[others], areas[best])]
    return kept
