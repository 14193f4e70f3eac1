"""Detections in the pyramid, and their neighbourhoods."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from facepin.classic.rowley import kernels
from facepin.classic.rowley.preprocessing import Indices
from facepin.geometry import Floats

LEAST_SCORE = 0.1
"""Windows that every network scores lower are forgotten, so a threshold of 0 acts as this."""


@dataclass(frozen=True)
class Detections:
    places: Indices
    """(N, 3): level, y and x, sorted."""
    scores: Floats
    """(N, networks), or (N,) after arbitration."""
    zooms: NDArray[np.float64]
    """(levels, 2): the width and height of each level's pixels, in the picture's."""

    @classmethod
    def join(cls, parts: Iterable[tuple[Indices, Floats]], networks: int, zooms: Any) -> Self:
        nothing = np.empty((0, 3), np.int64), np.empty((0, networks), np.float32)
        places, scores = map(np.concatenate, zip(nothing, *parts, strict=True))
        order = np.lexsort(places.T[::-1])
        return cls(places[order], scores[order], zooms)

    def __len__(self) -> int:
        return len(self.places)

    def rescored(self, scores: Floats) -> Self:
        """Those that still count with these scores."""
        kept = scores >= LEAST_SCORE
        return replace(self, places=self.places[kept], scores=scores[kept])

    def neighbours(self, distance: int) -> tuple[Indices, Indices]:
        """Each row, in order, paired with every row within `distance` in x, y and scale."""
        centres, members = kernels.neighbours(self.places, self.zooms, distance).T
        return centres, members

    @property
    def squares(self) -> Floats:
        """(N, 3): each window's centre and side, measured from the picture's corner."""
        zooms = self.zooms[self.places[:, 0]]
        sides = kernels.SIDE * zooms.mean(axis=1)
        return np.column_stack([self.places[:, :0:-1] * zooms, sides]).astype(np.float32)
