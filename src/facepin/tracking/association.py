"""Matching the faces of one frame with tracks, for ids and masks alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Floats, box_iou, box_sides


def match_boxes(
    detected: Floats,
    tracked: Floats,
    min_iou: float,
    *,
    buffer: float = 0.0,
    likeness: Callable[[int, int], float] | None = None,
) -> dict[int, int]:
    """Pair boxes by intersection over union, best first.

    Args:
        detected: (N, 4).
        tracked: (M, 4), where the tracks are expected.
        min_iou: the least overlap of a pair.
        buffer: how far every box is first widened each way, in its own sides, so that a face
            that has moved fast still overlaps (buffered IoU).
        likeness: asked about each pair that overlaps enough. It is added to the overlap, or if
            it is negative it forbids the pair.

    Returns:
        For each row of `detected` that has a match, its row in `tracked`.
    """
    if buffer:
        detected, tracked = buffered(detected, buffer), buffered(tracked, buffer)
    affinities = box_iou(detected, tracked)
    if likeness:
        for i, j in np.argwhere(affinities >= min_iou).tolist():
            alike = likeness(i, j)
            affinities[i, j] += alike if alike >= 0 else -np.inf
    return dict(best_pairs(affinities, min_iou))


def buffered(boxes: Floats, share: float) -> Floats:
    """(N, 4) boxes, widened each way by a `share` of their sides."""
    margins = share * box_sides(boxes)
    return boxes + np.hstack([-margins, margins])


def best_pairs(affinities: NDArray[Any], minimum: float) -> list[tuple[int, int]]:
    """Greedy assignment: (row, column) pairs, best first, that share no row or column."""
    rows, columns = np.nonzero(affinities >= minimum)
    order = np.argsort(-affinities[rows, columns], kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return list(pairs.items())
