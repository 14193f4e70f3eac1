"""Where heads are in front of a pinhole camera.

The camera's axes are the picture's: x to the right, y down and z away from it.
"""

import math

import numpy as np

from facepin.errors import FacepinError
from facepin.geometry import Doubles, Floats

FIELD_OF_VIEW = 63.0
"""From the picture's top to its bottom, in degrees. MediaPipe assumes the same."""


def camera_matrix(image_size: tuple[int, int], field_of_view: float = FIELD_OF_VIEW) -> Doubles:
    """The (3, 3) intrinsic matrix, as OpenCV takes it.

    Args:
        image_size: the picture's width and height.
        field_of_view: from its top to its bottom, in degrees.

    Raises:
        FacepinError: the size is not two positive numbers, or the angle is not between 0 and 180.

    Example:
        >>> camera_matrix((640, 480), 90).round().tolist()
        [[240.0, 0.0, 320.0], [0.0, 240.0, 240.0], [0.0, 0.0, 1.0]]
    """
    if np.shape(image_size) != (2,) or not min(image_size) > 0:
        raise FacepinError(f"expected image_size as (width, height); got {image_size!r}")
    if not 0 < field_of_view < 180:
        raise FacepinError(f"field_of_view must be between 0 and 180; got {field_of_view!r}")
    width, height = image_size
    focal = height / 2 / math.tan(math.radians(field_of_view) / 2)
    return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])


def place_heads(
    shape: Doubles, weights: Doubles, points: Floats, rotations: Floats | Doubles, camera: Doubles
) -> Floats:
    """The (N, 4, 4) rigid transforms under which the camera sees `shape` nearest to `points`.

    Args:
        shape: (K, 3).
        weights: (K,), of each point's squared error.
        points: (N, K, 2).
        rotations: (N, 3, 3), against the line of sight to each head.
        camera: (3, 3).
    """
    used = weights > 0
    shares = weights[used] / weights.sum()
    slopes = (points[:, used] - camera[:2, 2]) / camera[0, 0]  # x / z and y / z of each ray
    mean_slopes = shares @ slopes
    turns = _towards(mean_slopes) @ rotations
    turned = shape[used] @ turns.mT
    # A point lies on its ray if (x + tx) = slope * (z + tz), which is linear in the translation.
    gaps = slopes * turned[..., 2:] - turned[..., :2]
    spreads = slopes - mean_slopes[:, None]
    distances = -((spreads * gaps).sum(axis=2) @ shares) / ((spreads**2).sum(axis=2) @ shares)
    transforms = np.tile(np.eye(4, dtype=np.float32), (len(points), 1, 1))
    transforms[:, :3, :3] = turns
    transforms[:, :2, 3] = shares @ gaps + mean_slopes * distances[:, None]
    transforms[:, 2, 3] = distances
    return transforms


def _towards(slopes: Doubles) -> Doubles:
    """(N, 3, 3): the smallest rotations that turn the camera's axis onto rays of (N, 2) slopes."""
    z = 1 / np.sqrt(1 + (slopes**2).sum(axis=1))
    x, y = slopes.T * z
    rows = [
        [1 - x * x / (1 + z), -x * y / (1 + z), x],
        [-x * y / (1 + z), 1 - y * y / (1 + z), y],
        [-x, -y, z],
    ]
    return np.moveaxis(np.array(rows), 2, 0)
