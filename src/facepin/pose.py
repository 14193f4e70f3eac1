"""Head pose: the turn of an average 3D head whose shadow best fits the points.

The head's axes are the picture's: x to the right, y down and z away from the camera.
"""

import json
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from facepin.geometry import Floats

Doubles = NDArray[np.float64]

HEADS = Path(__file__).with_name("pose.json")
_MOST_STEPS, _SETTLED = 6, 1e-3  # the latter in radians
_DAMPING = 1e-6 * np.eye(4)
# Cross products as matrices, since `np.cross` takes longer than all else in a step.
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3)
_SPINS = _CROSS.reshape(3, 3, 3).mT[:, :2].reshape(3, 6)
_SLOPES = np.vstack([_SPINS.reshape(6, 3), np.eye(2, 3)])


def head_angles(points: Floats, scheme: Literal["ibug68", "five"]) -> Floats:
    """(N, K, 2) points to (N, 3) yaw, pitch and roll in degrees; NaN if a point is missing."""
    shape, weights = average_head(scheme)
    used = points[:, weights > 0].astype(np.float64)
    usable = np.isfinite(used).all(axis=(1, 2)) & np.ptp(used, axis=1).any(axis=1)
    turns = fit_rotations(shape[weights > 0], weights[weights > 0], used[usable])
    angles = np.full((len(points), 3), np.nan, np.float32)
    angles[usable] = euler_angles(turns)
    return angles


def euler_angles(rotations: Floats | Doubles) -> Floats:
    """(N, 3, 3) rotations to (N, 3) yaw, pitch and roll in degrees.

    Roll is taken off first, so that turning the picture changes neither yaw nor pitch.
    """
    yaw = np.arcsin(np.clip(rotations[:, 2, 0], -1, 1))
    pitch = np.arctan2(-rotations[:, 2, 1], rotations[:, 2, 2])
    roll = np.arctan2(rotations[:, 1, 0], rotations[:, 0, 0])
    return np.asarray(np.degrees(np.stack([yaw, pitch, roll], axis=1)), np.float32)


@cache
def average_head(scheme: str) -> tuple[Doubles, Doubles]:
    """(K, 3) points, and (K,) weights: how firmly each keeps its place from face to face."""
    rows = np.array(json.loads(HEADS.read_bytes())[scheme])
    return rows[:, :3], rows[:, 3]


def fit_rotations(shape: Doubles, weights: Doubles, points: Doubles) -> Doubles:
    """The (N, 3, 3) rotations whose scaled shadows of `shape` lie nearest (N, K, 2) `points`."""
    shares = weights / weights.sum()
    shape = shape - shares @ shape
    weighted = shape.T * shares
    # The fit depends only on these moments, so three stand-in points do for all K.
    basis = np.linalg.cholesky(weighted @ shape)
    targets = (np.linalg.solve(basis, weighted) @ points).mT
    # The best linear map gives a start, but trusts the head's shallow depth too much.
    turns, goals = _nearest_rotations(targets @ np.linalg.inv(basis)), targets.reshape(-1, 6, 1)
    for _ in range(_MOST_STEPS):  # Gauss-Newton, over a small turn about each axis and the scale
        slopes = (_SLOPES @ (turns @ basis)).reshape(-1, 4, 6)
        step = np.linalg.solve(slopes @ slopes.mT + _DAMPING, slopes @ goals)
        spins = step[:, :3, 0] / np.maximum(abs(step[:, 3]), 1e-9)
        turns = _nearest_rotations(turns[:, :2] + (spins @ _SPINS).reshape(-1, 2, 3) @ turns)
        if abs(spins).max(initial=0) < _SETTLED:
            break
    return turns


def _nearest_rotations(projections: Doubles) -> Doubles:
    """(N, 2, 3) to (N, 3, 3)."""
    left, _, right = np.linalg.svd(projections, full_matrices=False)
    rows = left @ right
    products = (rows[:, 0, :, None] * rows[:, 1, None]).reshape(-1, 1, 9)
    return np.concatenate([rows, products @ _CROSS], axis=1)
