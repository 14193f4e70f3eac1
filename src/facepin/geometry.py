"""Boxes, and the similarity transforms that tie a face to its picture.

Transforms treat a point as the complex number x + iy, so that turning and scaling are one product.
A box is x0, y0, x1, y1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Complexes = NDArray[np.complex64]
Pixels = NDArray[np.uint8]
Indices = NDArray[np.intp]
Box = tuple[float, float, float, float]

# Eyes, nose and mouth corners times these give a vector to the face's right in the picture. It
# adds the eye-to-mouth line, turned, because in profile the eyes nearly coincide.
_RIGHTWARD = np.array([-1 + 1j, 1 + 1j, 0, -1 - 1j, 1 - 1j], np.complex64)
RIGHTWARD_AND_MEAN = np.stack([_RIGHTWARD, np.full_like(_RIGHTWARD, 1 / 5)], axis=1)

# `from_detections`: fitted by `recipes/detection/frames.py`.
_SIZE_PER_RIGHTWARD, _SIZE_PER_DIAGONAL = 0.333, 0.261
_BOX_SHARE_OF_CENTRE = 0.5  # the mean of the five points has the rest
_CENTRE_DROP = 0.125  # towards the chin, in face sizes

# `from_boxes`.
_SIZE_PER_WIDTH, _SIZE_PER_HEIGHT = 0.96, 0.74
_CHIN_TO_CENTRE = 0.49  # in face sizes


def to_complex(points: ArrayLike) -> Complexes:
    """(..., 2) points as (...) complex numbers, sharing their memory if possible."""
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def to_points(values: ArrayLike) -> Floats:
    """(...) complex numbers as (..., 2) points, sharing their memory if possible."""
    return np.ascontiguousarray(values, np.complex64)[..., None].view(np.float32)


def similarity_matrix(axis: complex, origin: complex) -> Doubles:
    """The 2 x 3 matrix, as `cv2.warpAffine` takes it, that maps z to `axis` * z + `origin`."""
    return np.array([[axis.real, -axis.imag, origin.real], [axis.imag, axis.real, origin.imag]])


@dataclass(frozen=True, slots=True)
class Similarity:
    """N similarity transforms, each of which maps a point z to `axis` * z + `centre`.

    A face's *frame* is the one from face coordinates to the picture's. In face coordinates a face
    is upright and spans about -0.5 to 0.5, from ear to ear and from brows to chin. The length of a
    frame's axis is thus the face's size, and its angle the face's roll.

    Example:
        ```python
        frames = Similarity.from_boxes(faces.boxes)
        in_face_coordinates = frames.inverse().apply(faces.landmarks)
        ```
    """

    centres: Complexes
    """(N,): where the origin goes."""
    axes: Complexes
    """(N,): what a step of 1 along x becomes."""

    @classmethod
    def from_boxes(cls, boxes: Floats) -> Self:
        """Upright frames for (N, 4) boxes of any convention: a tall one holds the forehead."""
        width, height = box_sides(boxes).T
        size = np.maximum(_SIZE_PER_WIDTH * width, _SIZE_PER_HEIGHT * height)
        left, chin = boxes[:, 0], boxes[:, 3]
        y = chin - np.minimum(size, height) * _CHIN_TO_CENTRE
        return cls(left + width / 2 + 1j * y, size.astype(np.complex64))

    @classmethod
    def squares_on(cls, boxes: Floats) -> Self:
        """Upright squares with the centres and the areas of (N, 4) boxes."""
        return cls(to_complex(box_centres(boxes)), box_sizes(boxes).astype(np.complex64))

    @classmethod
    def from_detections(cls, boxes: Floats, five_points: Floats) -> Self:
        """Frames at any roll, for (N, 4) boxes that hold the forehead and (N, 5, 2) points."""
        low, high = to_complex(boxes.reshape(-1, 2, 2)).T
        rightward, mean_point = (to_complex(five_points) @ RIGHTWARD_AND_MEAN).T
        rightward = rightward + 1e-6  # five points that coincide still get a direction
        diagonals = abs(high - low)
        axes = rightward * (_SIZE_PER_RIGHTWARD + _SIZE_PER_DIAGONAL * diagonals / abs(rightward))
        middles = _BOX_SHARE_OF_CENTRE / 2 * (low + high) + (1 - _BOX_SHARE_OF_CENTRE) * mean_point
        return cls(middles + 1j * _CENTRE_DROP * axes, axes)

    @classmethod
    def fit(cls, source: ArrayLike, targets: ArrayLike) -> Self:
        """The least-squares similarities that take (K, 2) or (N, K, 2) points to (N or 1, K, 2)."""
        starts, ends = to_complex(source), to_complex(targets)
        mean_start = starts.mean(axis=-1, keepdims=True)
        centred = starts - mean_start
        axes = np.vecdot(centred, ends) / np.vecdot(centred, centred).real
        return cls(ends.mean(axis=1) - axes * mean_start[..., 0], axes)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The rows of one or more `parts`, in order."""
        centres = np.concatenate([part.centres for part in parts])
        return cls(centres, np.concatenate([part.axes for part in parts]))

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, rows: Any) -> "Similarity":
        return Similarity(self.centres[rows], self.axes[rows])

    def __setitem__(self, rows: Any, new: "Similarity") -> None:
        self.centres[rows], self.axes[rows] = new.centres, new.axes

    def copy(self) -> "Similarity":
        """The same transforms in arrays of their own."""
        return Similarity(self.centres.copy(), self.axes.copy())

    @property
    def sizes(self) -> Floats:
        """(N,): the scale of each."""
        return np.abs(self.axes)

    @property
    def rolls(self) -> Floats:
        """(N,): the clockwise turn of each, in radians."""
        return np.arctan2(self.axes.imag, self.axes.real)

    def apply(self, points: ArrayLike) -> Floats:
        """Map (N, K, 2) points, or the same (K, 2) for every transform, to (N, K, 2)."""
        return to_points(to_complex(points) * self.axes[:, None] + self.centres[:, None])

    def inverse(self) -> "Similarity":
        """The transforms that undo these."""
        return Similarity(-self.centres / self.axes, 1 / self.axes)

    def __matmul__(self, inner: "Similarity") -> "Similarity":
        """The transforms that apply `inner` first."""
        return Similarity(self.centres + self.axes * inner.centres, self.axes * inner.axes)


def box_sides(boxes: Floats) -> Floats:
    """The (N, 2) widths and heights of (N, 4) boxes."""
    return boxes[:, 2:] - boxes[:, :2]


def box_sizes(boxes: Floats) -> Floats:
    """(N,): the square roots of the areas of (N, 4) boxes."""
    sizes: Floats = np.sqrt(np.abs(box_sides(boxes).prod(axis=1)))
    return sizes


def box_centres(boxes: Floats) -> Floats:
    """The (N, 2) centres of (N, 4) boxes."""
    centres: Floats = (boxes[:, :2] + boxes[:, 2:]) / 2
    return centres


def bounding_boxes(points: Floats) -> Floats:
    """The (..., 4) boxes round (..., K, 2) points, of which some may be NaN."""
    return np.concatenate([np.nanmin(points, axis=-2), np.nanmax(points, axis=-2)], axis=-1)


def box_iou(a: Floats, b: Floats) -> Floats:
    """(N, M): the intersection over union of each of (N, 4) boxes with each of (M, 4)."""
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    intersections = np.maximum(sides, 0).prod(axis=-1)
    unions = box_sides(a).prod(axis=1)[:, None] + box_sides(b).prod(axis=1) - intersections
    ratios: Floats = intersections / np.maximum(unions, 1e-9)
    return ratios


def pairs_within(points: Complexes, radii: Floats) -> tuple[Indices, Indices]:
    """Every (i, j), as two arrays, where another point j lies within `radii[i]` of point i.

    It sweeps along x, so a crowd needs no N x N table.
    """
    order = np.argsort(points.real)
    xs = points.real[order]
    starts = xs.searchsorted(points.real - radii)
    counts = xs.searchsorted(points.real + radii, "right") - starts
    # Each point i is paired with each of the `counts[i]` points from `starts[i]` on, in `order`.
    i = np.arange(len(points)).repeat(counts)
    first_pairs = counts.cumsum() - counts
    places_in_range = np.arange(len(i)) - first_pairs[i]
    j = order[starts[i] + places_in_range]
    near = (abs(points[i] - points[j]) < radii[i]) & (i != j)
    return i[near], j[near]
