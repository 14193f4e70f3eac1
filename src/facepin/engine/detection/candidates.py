"""The detector's boxes before non-maximum suppression."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from facepin.engine.detection import cells
from facepin.geometry import Floats

_UNITS = np.array(cells.UNITS, np.float32)


@dataclass(frozen=True, slots=True)
class Candidates:
    """N cells that may each have seen a face."""

    scores: Floats
    """(N,), 0 to 1."""
    boxes: Floats
    """(N, 4): x0, y0, x1, y1."""
    keypoints: Floats
    """(N, 5, 2)."""

    @classmethod
    def decode(cls, outputs: Floats, cell_centres: Floats, strides: Floats, zoom: Floats) -> Self:
        """Read cells as `cells` describes them, into the picture's coordinates.

        Args:
            outputs: (N, 16), as the network gave them.
            cell_centres: (N, 2), in strides from the top-left corner of the network's input.
            strides: (N, 1).
            zoom: the width and height of one of the network's pixels in the picture's.
        """
        values = outputs * _UNITS
        centres = ((values[:, cells.CENTRE] + cell_centres) * strides)[:, None]
        sizes = (np.exp(values[:, cells.LOG_SIZE]) * (cells.TYPICAL_SIZE * strides))[:, None]
        corners = np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=1)
        keypoints = centres + sizes * values[:, cells.KEYPOINTS].reshape(-1, 5, 2)
        # The picture's origin is the centre of its first pixel, half a pixel from the corner.
        boxes = (corners * zoom - 0.5).reshape(-1, 4)
        scores = 1 / (1 + np.exp(-cells.LOGIT_SCALE * values[:, cells.LOGIT]))
        return cls(scores, boxes, keypoints * zoom - 0.5)

    @classmethod
    def empty(cls) -> Self:
        """No candidates."""
        return cls(*(np.empty((0, *row), np.float32) for row in ((), (4,), (5, 2))))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The rows of one or more `parts`, in order."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.keypoints for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Any) -> "Candidates":
        return Candidates(self.scores[rows], self.boxes[rows], self.keypoints[rows])
