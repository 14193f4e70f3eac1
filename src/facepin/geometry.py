"""Boxes, and the similarity transforms that tie a face to its picture.

Transforms treat a point as the complex number x + iy, so that turning and scaling are one product.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Complexes = NDArray[np.complex64]
Pixels = NDArray[np.uint8]

# Eyes, nose and mouth corners times these give a vector to the face's right in the picture. It
# adds the eye-to-mouth line, turned, because in profile the eyes nearly coincide.
_RIGHTWARD = np.array([-1 + 1j, 1 + 1j, 0, -1 - 1j, 1 - 1j], np.complex64)
_RIGHTWARD_AND_MEAN = np.stack([_RIGHTWARD, np.full_like(_RIGHTWARD, 0.2)], axis=1)


def to_complex(points: ArrayLike) -> Complexes:
    """(..., 2) to (...)."""
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def to_points(values: ArrayLike) -> Floats:
    """(...) to (..., 2)."""
    return np.ascontiguousarray(values, np.complex64)[..., None].view(np.float32)


@dataclass(frozen=True, slots=True)
class Similarity:
    """Where N faces lie: each maps face coordinates to the picture's.

    In face coordinates a face is upright and spans about -0.5 to 0.5, from ear to ear and from
    brows to chin. An axis's length is thus the face's size and its angle the face's roll.
    """

    centres: Complexes
    axes: Complexes

    @classmethod
    def from_boxes(cls, boxes: Floats) -> Self:
        """Upright frames for boxes of any convention: a tall box is taken to hold the forehead."""
        width, height = (boxes[:, 2:] - boxes[:, :2]).T
        size = np.maximum(0.96 * width, 0.74 * height)
        y = boxes[:, 3] - np.minimum(size, height) * 0.49
        return cls(boxes[:, 0] + width / 2 + 1j * y, size.astype(np.complex64))

    @classmethod
    def from_detections(cls, boxes: Floats, five_points: Floats) -> Self:
        """Frames at any roll, for boxes that hold the forehead, as WIDER FACE's do."""
        low, high = boxes.view(np.complex64).T
        rightward, middle = (to_complex(five_points) @ _RIGHTWARD_AND_MEAN).T
        # The factors are a least-squares fit to the frames of 68 points.
        axes = (rightward + 1e-6) * (0.318 + 0.258 * abs(high - low) / abs(rightward + 1e-6))
        return cls(0.235 * (low + high) + 0.53 * middle + 0.133j * axes, axes)

    @classmethod
    def fit(cls, source: ArrayLike, targets: ArrayLike) -> Self:
        """The least-squares similarities that take (K, 2) or (N, K, 2) points to (N or 1, K, 2)."""
        start, ends = to_complex(source), to_complex(targets)
        middle = start.mean(axis=-1, keepdims=True)
        centred = start - middle
        axes = np.vecdot(centred, ends) / np.vecdot(centred, centred).real
        return cls(ends.mean(axis=1) - axes * middle[..., 0], axes)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        centres = np.concatenate([part.centres for part in parts])
        return cls(centres, np.concatenate([part.axes for part in parts]))

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, index: Any) -> "Similarity":
        return Similarity(self.centres[index], self.axes[index])

    @property
    def sizes(self) -> Floats:
        return np.abs(self.axes)

    def apply(self, points: ArrayLike) -> Floats:
        """(N, K, 2) or (K, 2) in face coordinates to (N, K, 2) in the picture's."""
        return to_points(to_complex(points) * self.axes[:, None] + self.centres[:, None])

    def inverse(self) -> "Similarity":
        return Similarity(-self.centres / self.axes, 1 / self.axes)

    def __matmul__(self, inner: "Similarity") -> "Similarity":
        """The transforms that apply `inner` first."""
        return Similarity(self.centres + self.axes * inner.centres, self.axes * inner.axes)


def bounding_boxes(points: Floats) -> Floats:
    """The (..., 4) boxes round (..., K, 2) points, of which some may be NaN."""
    return np.concatenate([np.nanmin(points, axis=-2), np.nanmax(points, axis=-2)], axis=-1)


def box_iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union of each of (N, 4) boxes with each of (M, 4)."""
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    shared = np.maximum(sides, 0).prod(axis=-1)
    union = (a[:, 2:] - a[:, :2]).prod(axis=1)[:, None] + (b[:, 2:] - b[:, :2]).prod(axis=1)
    ratios: Floats = shared / np.maximum(union - shared, 1e-9)
    return ratios
