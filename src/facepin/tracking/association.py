"""Matching the faces of one frame with those of another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def best_pairs(merits: NDArray[Any], least: float) -> list[tuple[int, int]]:
    """(row, column) pairs, the best first, that share no row or column and merit `least`."""
    rows, columns = np.nonzero(merits >= least)
    order = np.argsort(-merits[rows, columns], kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return list(pairs.items())
