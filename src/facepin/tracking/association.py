"""Matching the faces of one frame with tracks, for ids and masks alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Floats, box_iou


def match_boxes(detected: Floats, tracked: Floats, min_iou: float) -> dict[int, int]:
    """For each of the (N, 4) `detected` boxes that has one, its row in the (M, 4) `tracked`."""
    return dict(best_pairs(box_iou(detected, tracked), min_iou))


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
