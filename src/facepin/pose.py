"""Head pose: the rotation of an average 3D head whose projection best fits the points.

The camera is weak-perspective. The head's axes are the picture's: x to the right, y down and z
away from the camera.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from facepin.geometry import Doubles, Floats

HEADS = Path(__file__).with_name("pose.json")
_MAX_STEPS = 6
_CONVERGED = 1e-3  # radians
_DAMPING = 1e-6 * np.eye(4)
# The Levi-Civita symbol turns cross products into matrix products; `np.cross` takes longer than
# all else in a step.
_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3))
# (3, 2, 3): how a rotation's first two rows change with a small turn about each axis.
_GENERATORS = _LEVI_CIVITA.mT[:, :2]
# (8, 3): the same, followed by those two rows themselves, which is their change with the scale.
_DERIVATIVES = np.vstack([*_GENERATORS, np.eye(2, 3)])


def head_rotations(points: Floats, scheme: str) -> Doubles:
    """(N, K, 2) points to (N, 3, 3) rotations; NaN if a point is missing."""
    shape, weights = average_head(scheme)
    rigid = weights > 0
    used = points[:, rigid].astype(np.float64)
    complete = np.isfinite(used).all(axis=(1, 2))
    spread_out = np.ptp(used, axis=1).any(axis=1)
    usable = complete & spread_out
    rotations = np.full((len(points), 3, 3), np.nan)
    rotations[usable] = fit_rotations(shape[rigid], weights[rigid], used[usable])
    return rotations


def euler_angles(rotations: Floats | Doubles) -> Floats:
    """(N, 3, 3) rotations to (N, 3) yaw, pitch and roll in degrees.

    Roll is taken off first, so that turning the picture changes neither yaw nor pitch.
    """
    yaw = np.arcsin(np.clip(rotations[:, 2, 0], -1, 1))
    pitch = np.arctan2(-rotations[:, 2, 1], rotations[:, 2, 2])
    roll = np.arctan2(rotations[:, 1, 0], rotations[:, 0, 0])
    return np.asarray(np.degrees(np.stack([yaw, pitch, roll], axis=1)), np.float32)


def rotation_matrices(angles: Floats) -> Doubles:
    """The inverse of `euler_angles`."""
    (cos_yaw, cos_pitch, cos_roll), (sin_yaw, sin_pitch, sin_roll) = (
        function(np.radians(angles.T, dtype=np.float64)) for function in (np.cos, np.sin)
    )
    unrolled_x = np.stack([cos_yaw, sin_yaw * sin_pitch, -sin_yaw * cos_pitch], axis=1)
    unrolled_y = np.stack([np.zeros_like(cos_yaw), cos_pitch, sin_pitch], axis=1)
    z = np.stack([sin_yaw, -cos_yaw * sin_pitch, cos_yaw * cos_pitch], axis=1)
    x = cos_roll[:, None] * unrolled_x - sin_roll[:, None] * unrolled_y
    y = sin_roll[:, None] * unrolled_x + cos_roll[:, None] * unrolled_y
    return np.stack([x, y, z], axis=1)


@cache
def average_head(scheme: str) -> tuple[Doubles, Doubles]:
    """(K, 3) points, and (K,) weights: how firmly each keeps its place from face to face.

    The points are in centimetres from midway between the eyes.
    """
    rows = np.array(json.loads(HEADS.read_bytes())[scheme])
    return rows[:, :3], rows[:, 3]


def fit_rotations(shape: Doubles, weights: Doubles, points: Doubles) -> Doubles:
    """The (N, 3, 3) rotations under which `shape`, scaled and projected, best fits `points`.

    Args:
        shape: (K, 3).
        weights: (K,), of each point's squared error.
        points: (N, K, 2).
    """
    shares = weights / weights.sum()
    shape = shape - shares @ shape
    weighted = shape.T * shares
    # The fit depends only on the second moments, so three stand-in points do for all K.
    stand_ins = np.linalg.cholesky(weighted @ shape)
    targets = (np.linalg.solve(stand_ins, weighted) @ points).mT
    # The best affine camera gives a start, but trusts the head's shallow depth too much.
    rotations = nearest_rotations(targets @ np.linalg.inv(stand_ins))
    targets = targets.reshape(-1, 6, 1)
    for _ in range(_MAX_STEPS):  # Gauss-Newton, over a small turn about each axis and the scale
        jacobians = (_DERIVATIVES @ (rotations @ stand_ins)).reshape(-1, 4, 6)
        steps = np.linalg.solve(jacobians @ jacobians.mT + _DAMPING, jacobians @ targets)[..., 0]
        scaled_turns, scales = steps[:, :3], steps[:, 3:]
        turns = scaled_turns / np.maximum(abs(scales), 1e-9)
        changes = (turns @ _GENERATORS.reshape(3, 6)).reshape(-1, 2, 3) @ rotations
        rotations = nearest_rotations(rotations[:, :2] + changes)
        if abs(turns).max(initial=0) < _CONVERGED:
            break
    return rotations


def nearest_rotations(projections: Doubles) -> Doubles:
    """(N, 2, 3) to (N, 3, 3): the rows made orthonormal, and their cross product as the third."""
    left, _, right = np.linalg.svd(projections, full_matrices=False)
    rows = left @ right
    outer_products = (rows[:, 0, :, None] * rows[:, 1, None]).reshape(-1, 1, 9)
    return np.concatenate([rows, outer_products @ _LEVI_CIVITA.reshape(9, 3)], axis=1)
