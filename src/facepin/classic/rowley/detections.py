"""Detections in the pyramid, and their neighbourhoods."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from facepin.classic.rowley import kernels
from facepin.classic.rowley.preprocessing import Indices
from facepin.geometry import Floats

MIN_SCORE = 0.1
"""Windows that every network scores lower are forgotten, so a threshold of 0 acts as this."""


class Squares(NamedTuple):
    """N square windows, in the picture's pixels and measured from its corner."""

    centres: Floats
    """(N, 2): x and y."""
    sides: Floats
    """(N,)."""


@dataclass(frozen=True)
class Detections:
    """The windows of a pyramid that some network responded to."""

    places: Indices
    """(N, 3): level, y and x, sorted."""
    scores: Floats
    """(N, networks), or (N,) after arbitration."""
    zooms: NDArray[np.float64]
    """(levels, 2): the width and height of each level's pixels, in the picture's."""

    @classmethod
    def join(
        cls, parts: Iterable[tuple[Indices, Floats]], networks: int, zooms: NDArray[np.float64]
    ) -> Self:
        """The batches of places and scores that a scan yields, as one sorted whole."""
        nothing = np.empty((0, 3), np.int64), np.empty((0, networks), np.float32)
        places, scores = map(np.concatenate, zip(nothing, *parts, strict=True))
        levels, y, x = places.T
        order = np.lexsort((x, y, levels))
        return cls(places[order], scores[order], zooms)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def levels(self) -> Indices:
        """(N,): each window's level of the pyramid."""
        return self.places[:, 0]

    def rescored(self, scores: Floats) -> Self:
        """Those that still count with these scores."""
        kept = scores >= MIN_SCORE
        return replace(self, places=self.places[kept], scores=scores[kept])

    def neighbours(self, distance: int) -> tuple[Indices, Indices]:
        """Each row, in order, paired with every row within `distance` in x, y and scale."""
        centres, members = kernels.neighbours(self.places, self.zooms, distance).T
        return centres, members

    @property
    def squares(self) -> Squares:
        """Where the windows lie in the picture."""
        levels, y, x = self.places.T
        zooms = self.zooms[levels]
        centres = np.column_stack([x, y]) * zooms
        sides = kernels.SIDE * zooms.mean(axis=1)
        return Squares(centres.astype(np.float32), sides.astype(np.float32))
