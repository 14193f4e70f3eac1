"""The frame that a face's 68 points give: its centre, size and roll."""

import numpy as np
import torch
from torch import Tensor

from facepin.geometry import Floats, Similarity, to_complex

# In profile a face has no width, but its crop must still hold it from brows to chin.
_LEAST_SIZE_PER_HEIGHT = 0.95


def as_real_matrix(weights: np.ndarray) -> Tensor:
    """(2A, 2B): what complex (A, B) `weights` do to points laid out as x, y, x, y."""
    products = np.ascontiguousarray(np.stack([weights, 1j * weights], axis=1), np.complex64)
    return torch.from_numpy(products.view(np.float32).reshape(2 * len(weights), -1))


def _frame_weights() -> Tensor:
    """The centre, the axis and the least size, as weighted sums of the points as complex numbers.

    The axis averages the width from ear to ear and the height from brows to chin, turned.
    """
    centre, width, height = np.zeros((3, 68), np.complex64)
    centre[[2, 14, 19, 24, 8]] = 0.19, 0.19, 0.15, 0.15, 0.32
    width[[0, 16]] = -1, 1
    height[[19, 24, 8]] = 0.5j, 0.5j, -1j
    sums = centre, 0.4 * width + 0.6 * height, _LEAST_SIZE_PER_HEIGHT * height
    return as_real_matrix(np.column_stack(sums))


_WEIGHTS = _frame_weights()


def frame_vectors(points: Tensor) -> Tensor:
    """(N, 68, 2) points to (N, 2, 2): each frame's centre and axis."""
    sums = (points.reshape(-1, 136) @ _WEIGHTS).reshape(-1, 3, 2)
    centre, axis, _ = sums.split([1, 1, 1], dim=1)
    _, size, least_size = sums.norm(dim=2, keepdim=True).split([1, 1, 1], dim=1)
    return torch.cat([centre, axis * (least_size / size).clamp_min(1)], dim=1)


def frames_of(points: Floats) -> Similarity:
    """The frames of (N, 68, 2) points."""
    vectors = frame_vectors(torch.tensor(points, dtype=torch.float32))
    return Similarity(*to_complex(vectors.numpy()).T)
